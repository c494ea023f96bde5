package session

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dfd-sql/dfd/internal/memory"
)

func TestLongStatementsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const length = 1 << 20
		pool := memory.NewPool(3 * length * treeBytesPerByte)
		budget := newTreeBudget(pool)
		release, err := budget.take(t.Context(), length)
		if err != nil || pool.Used() != length*treeBytesPerByte {
			t.Fatalf("the pool counts %d bytes; error %v", pool.Used(), err)
		}

		hurried, cancel := context.WithTimeout(t.Context(), treePatience/2)
		defer cancel()
		if _, err := budget.take(hurried, length); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a second statement did not wait: %v", err)
		}

		// The first may be waiting for a lock that the second has.
		start := time.Now()
		overdrawn, err := budget.take(t.Context(), length)
		if waited := time.Since(start); err != nil || waited != treePatience {
			t.Fatalf("waited %v; error %v", waited, err)
		}
		overdrawn()
		release()
		if pool.Used() != 0 {
			t.Errorf("the pool still counts %d bytes", pool.Used())
		}
	})
}
