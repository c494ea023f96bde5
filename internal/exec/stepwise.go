package exec

import (
	"sync"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// needsSteps reports whether a plan has a function such as currval, which must
// see what nextval did for the same row and not for the last of its batch, or
// one that takes a lock, which must leave alone the rows after a LIMIT.
func needsSteps(root plan.Node) bool {
	return plan.Calls(root, func(f *function.Func) bool { return f.Stepwise })
}

// stepwise returns the rows of input one at a time, and from one thread at a time.
func stepwise(input pipe.Operator) pipe.Operator {
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		var turn sync.Mutex
		// stopped keeps the threads that were waiting from taking another step after a LIMIT has its rows.
		var stopped error
		return input.Run(func(t *pipe.Thread, b *vector.Batch) error {
			err := t.Block(func() error {
				turn.Lock()
				return nil
			})
			defer turn.Unlock()
			if err != nil {
				return err
			}
			row := b.Like()
			for i := 0; i < b.Rows && stopped == nil; i++ {
				row.Slice(b, i, i+1)
				stopped = out(t, row)
			}
			return stopped
		})
	})
}
