package health

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

var nodes = []transport.Node{{Name: "a", Address: "1"}, {Name: "ab", Address: "2"}}

// slowLast returns a monitor whose pings of the last node take so long.
func slowLast(latency time.Duration) *Monitor {
	return &Monitor{Tick: Tick, Ping: func(ctx context.Context, node transport.Node) error {
		if node == nodes[0] {
			return nil
		}
		select {
		case <-time.After(latency):
		case <-ctx.Done():
		}
		return context.Cause(ctx)
	}}
}

func TestSilentNodeIsBlamedAndASlowOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		start := time.Now()
		err := slowLast(time.Minute).Watch(ctx, nodes)
		if node, _ := Blamed(err, nodes); node != nodes[1] || time.Since(start) != 5*time.Second {
			t.Errorf("after %v, got %v", time.Since(start), err)
		}
		if err := slowLast(3500*time.Millisecond).Watch(ctx, nodes); err != nil {
			t.Error(err)
		}
	})
}

func TestWatchingInTurnReachesEveryNodeWithFewPings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var many []transport.Node
		for i := range 100 {
			many = append(many, transport.Node{Name: fmt.Sprint(i)})
		}
		var pings atomic.Int64
		m := &Monitor{Tick: Tick, Ping: func(ctx context.Context, node transport.Node) error {
			pings.Add(1)
			if node == many[42] {
				<-ctx.Done()
			}
			return context.Cause(ctx)
		}}
		start := time.Now()
		node, _ := Blamed(m.WatchInTurn(t.Context(), many), many)
		seconds := int64(time.Since(start) / time.Second)
		if node != many[42] || seconds > 21 || pings.Load() > pingsInTurn*seconds {
			t.Errorf("%v was blamed after %d s and %d pings", node, seconds, pings.Load())
		}
	})
}

func TestSuspectIsTrustedOnceItAnswersOrMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := slowLast(time.Minute)
		for _, node := range nodes {
			m.Suspect(node)
			if m.Trusts(node) {
				t.Errorf("%v is trusted at once", node)
			}
		}
		time.Sleep(time.Hour)
		if !m.Trusts(nodes[0]) || m.Trusts(nodes[1]) || !m.Trusts(transport.Node{Name: "ab", Address: "3"}) {
			t.Errorf("the monitor has %v", m.peers)
		}
		time.Sleep(time.Hour)
	})
}

func TestOnlyTheFirstBlameSticks(t *testing.T) {
	broken := pgerror.New(pgerror.ConnectionFailure, "broken")
	if node, _ := Blamed(Blame(nodes[0], fmt.Errorf("passed on: %w", Blame(nodes[1], broken))), nodes); node != nodes[1] {
		t.Errorf("%v is blamed", node)
	}
	for _, err := range []error{nil, broken, Blame(nodes[0], pgerror.New(pgerror.DivisionByZero, "division by zero"))} {
		if _, lost := Blamed(err, nodes); lost {
			t.Errorf("%v blames a node", err)
		}
	}
}
