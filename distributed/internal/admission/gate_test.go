package admission

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
)

const limit = 1 << 30

// Three heavy claims fit, and two light ones beside them.
var (
	heavy = Claim{Held: 10 * limit}
	light = Claim{Working: limit / 8}
)

// door is a gate, with the names of the queries that have passed it.
type door struct {
	Gate
	passed  []string
	tickets map[string]*Ticket
}

func newDoor() *door {
	return &door{Gate: Gate{Memory: memory.NewPool(limit), Settling: Settling}, tickets: map[string]*Ticket{}}
}

func (d *door) knock(ctx context.Context, c Claim, names ...string) {
	for _, name := range names {
		go func() {
			if ticket, err := d.Wait(ctx, c, func() {}); err == nil {
				d.mu.Lock()
				defer d.mu.Unlock()
				d.passed, d.tickets[name] = append(d.passed, name), ticket
			}
		}()
		synctest.Wait()
	}
}

func (d *door) expect(t *testing.T, want ...string) {
	t.Helper()
	synctest.Wait()
	if !slices.Equal(d.passed, want) {
		t.Errorf("%v have passed, want %v", d.passed, want)
	}
	d.passed = nil
}

func TestEachLaneIsServedInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDoor()
		impatient, giveUp := context.WithCancel(t.Context())
		d.knock(t.Context(), heavy, "a", "b", "c")
		d.knock(impatient, heavy, "gone")
		d.knock(t.Context(), heavy, "d", "e")
		d.knock(t.Context(), light, "x", "y", "z")
		d.knock(t.Context(), Claim{}, "tiny")
		d.expect(t, "a", "b", "c", "x", "y", "tiny")
		giveUp()
		d.tickets["b"].Leave()
		d.expect(t, "d")
		d.tickets["x"].Leave()
		d.expect(t, "z")
	})
}

func TestPeersNeverWaitButCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDoor()
		peers := []*Ticket{d.Enter(heavy), d.Enter(Claim{Alone: true})}
		d.knock(t.Context(), heavy, "a")
		d.expect(t)
		if !peers[1].Leave() {
			t.Error("the ticket had no company")
		}
		d.expect(t, "a")
	})
}

func TestClaimLapsesWhenItsQueryStopsGrowing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDoor()
		task := &pipe.Task{Memory: d.Memory.Open(), Spilled: new(atomic.Int64)}
		d.Enter(Claim{Alone: true}).Follow(task)
		d.knock(t.Context(), heavy, "a")
		for range 10 {
			task.Spilled.Add(1)
			time.Sleep(Settling / 2)
		}
		d.expect(t)

		_ = task.Memory.Reserve(limit)
		time.Sleep(10 * Settling)
		d.expect(t)
		task.Memory.Release(limit / 2)
		time.Sleep(Settling)
		d.expect(t, "a")
	})
}
