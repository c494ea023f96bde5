package cache

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
)

func TestConcurrentCallersShareOneLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New[string](100, func(int) int { return 1 })
		loads, proceed := 0, make(chan struct{})
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				got, err := c.Get(t.Context(), "key", func(context.Context) (int, error) {
					loads++
					<-proceed
					return 7, nil
				})
				if got != 7 || err != nil {
					t.Errorf("got %d, %v", got, err)
				}
			})
		}
		synctest.Wait()
		close(proceed)
		callers.Wait()
		if loads != 1 {
			t.Errorf("the value was loaded %d times", loads)
		}
	})
}

func TestACancelledCallerFailsNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New[string](100, func(int) int { return 1 })
		cause := errors.New("the client left")
		ctx, cancel := context.WithCancelCause(t.Context())
		var callers sync.WaitGroup
		callers.Go(func() {
			_, err := c.Get(ctx, "key", func(ctx context.Context) (int, error) {
				<-ctx.Done()
				return 0, ctx.Err()
			})
			if !errors.Is(err, cause) {
				t.Errorf("the cancelled caller got %v", err)
			}
		})
		synctest.Wait()
		callers.Go(func() {
			got, err := c.Get(t.Context(), "key", func(context.Context) (int, error) { return 7, nil })
			if got != 7 || err != nil {
				t.Errorf("the other caller got %d, %v", got, err)
			}
		})
		synctest.Wait()
		cancel(cause)
		callers.Wait()
	})
}

func TestTheBudgetHoldsAndNoValueIsTooLarge(t *testing.T) {
	c := New[int](1000, func(weight int) int { return weight })
	c.Put(-1, 1<<40)
	if _, ok := c.Lookup(-1); !ok {
		t.Error("a value above the budget was not kept")
	}
	for key := range 100 {
		c.Put(key, 100)
	}
	kept := 0
	for key := range 100 {
		if _, ok := c.Lookup(key); ok {
			kept++
		}
	}
	if kept == 0 || kept > 10 {
		t.Errorf("%d values of 100 bytes are kept in 1,000", kept)
	}
}
