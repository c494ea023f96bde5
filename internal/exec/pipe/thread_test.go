package pipe

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/pgerror"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func spin(t *Thread) error {
	for {
		if err := t.Check(); err != nil {
			return err
		}
	}
}

func TestAPanicFailsItsPipelineAndFreesTheSlots(t *testing.T) {
	task := &Task{Context: t.Context(), Scheduler: NewScheduler(3)}
	err := task.Parallel(3, func(thread *Thread) error {
		if thread.ID == 1 {
			panic("broken")
		}
		return spin(thread)
	})
	if pgerror.CodeOf(err) != pgerror.InternalError || task.Scheduler.free != 3 {
		t.Fatalf("got %v, with %d slots free", err, task.Scheduler.free)
	}
}

func TestAnEndlessQueryLetsAnotherRunAndEndsWithItsCause(t *testing.T) {
	scheduler, cause := NewScheduler(1), errors.New("stop")
	ctx, cancel := context.WithCancelCause(t.Context())
	started, ended := make(chan struct{}), make(chan error)
	go func() {
		ended <- (&Task{Context: ctx, Scheduler: scheduler}).Serial(func(thread *Thread) error {
			close(started)
			return spin(thread)
		})
	}()
	<-started
	if err := (&Task{Context: t.Context(), Scheduler: scheduler}).Serial(func(*Thread) error { cancel(cause); return nil }); err != nil {
		t.Fatal(err)
	}
	if err := <-ended; !errors.Is(err, cause) {
		t.Fatalf("got %v, want %v", err, cause)
	}
}

func TestBlockedThreadsHoldNoSlot(t *testing.T) {
	const queries = 8
	scheduler := NewScheduler(2)
	var blocked, all sync.WaitGroup
	var computing, resumed atomic.Int32
	blocked.Add(queries)
	for range queries {
		all.Go(func() {
			err := (&Task{Context: t.Context(), Scheduler: scheduler}).Serial(func(thread *Thread) error {
				err := thread.Block(func() error { blocked.Done(); blocked.Wait(); return nil })
				defer computing.Add(-1)
				if computing.Add(1) <= 2 {
					resumed.Add(1)
				}
				return err
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	if all.Wait(); resumed.Load() != queries {
		t.Fatalf("%d of %d queries resumed within the limit", resumed.Load(), queries)
	}
}

func TestFreshThreadsOvertakeButStarveNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, order := NewScheduler(1), ""
		impatient, giveUp := context.WithCancel(t.Context())
		_ = s.acquire(t.Context(), "", true)
		for _, name := range "LLxssssssssss" {
			go func() {
				ctx := t.Context()
				if name == 'x' {
					ctx = impatient
				}
				if s.acquire(ctx, "", name != 'L') == nil {
					order += string(name)
					s.release()
				}
			}()
			synctest.Wait()
		}
		giveUp()
		synctest.Wait()
		s.release()
		if synctest.Wait(); order != "ssssssssLssL" || s.free != 1 || s.waiting.Load() != 0 {
			t.Errorf("the order was %s, and %d slots are free", order, s.free)
		}
	})
}

func TestUsersTakeTurnsHoweverManyThreadsTheyHave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, order := NewScheduler(1), ""
		_ = s.acquire(t.Context(), "", false)
		for _, user := range "aaaaabbc" {
			go func() {
				_ = s.acquire(t.Context(), string(user), false)
				order += string(user)
				s.release()
			}()
			synctest.Wait()
		}
		s.release()
		if synctest.Wait(); order != "abcabaaa" {
			t.Errorf("the order was %s", order)
		}
	})
}

func TestANewStatementBorrowsASlotThatTheNextReleasePaysBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewScheduler(1)
		_ = s.Acquire(t.Context())
		var running atomic.Int32
		finish := make(chan struct{})
		start := func(used time.Duration) {
			statement := budget.New(budget.Limits{})
			statement.AddCPU(used)
			task := &Task{Context: budget.Into(t.Context(), statement), Scheduler: s}
			go func() {
				_ = task.Serial(func(*Thread) error {
					running.Add(1)
					<-finish
					return nil
				})
			}()
			synctest.Wait()
		}
		var seen []int32
		for _, used := range []time.Duration{time.Second, 0, 0} {
			start(used)
			seen = append(seen, running.Load())
		}
		s.Release()
		synctest.Wait()
		if seen = append(seen, running.Load()); !slices.Equal(seen, []int32{0, 1, 1, 1}) {
			t.Errorf("so many threads had begun after each step: %v", seen)
		}
		close(finish)
		if synctest.Wait(); running.Load() != 3 || s.free != 1 || s.waiting.Load() != 0 {
			t.Errorf("%d threads ran, and %d slots are free", running.Load(), s.free)
		}
	})
}
