package pipe

import (
	"errors"
	"sync/atomic"

	"github.com/dfd-sql/dfd/internal/vector"
)

// Range returns the rows of input from number first up to end, which is
// greater. It stops input as soon as it has them.
func Range(task *Task, input Operator, first, end int64) Operator {
	return OperatorFunc(func(out Sink) error {
		enough := errors.New("the range has its rows")
		parts := make([]*vector.Batch, task.Threads())
		// Stopping the input would also stop a thread that is still passing its
		// rows on, so the last such thread to finish is the one that does it.
		var seen, delivered atomic.Int64
		err := input.Run(func(t *Thread, b *vector.Batch) error {
			start := seen.Add(int64(b.Rows)) - int64(b.Rows)
			from, to := max(first-start, 0), min(end-start, int64(b.Rows))
			if from >= to {
				return nil
			}
			if parts[t.ID] == nil {
				parts[t.ID] = b.Like()
			}
			parts[t.ID].Slice(b, int(from), int(to))
			if err := out(t, parts[t.ID]); err != nil || delivered.Add(to-from) < end-first {
				return err
			}
			return enough
		})
		if errors.Is(err, enough) {
			return nil
		}
		return err
	})
}
