package exec

import (
	"slices"
	"sync/atomic"

	"github.com/dfd-sql/dfd/internal/exec/hashing"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// rowsPerTask keeps the labels of one task's rows from those of the next.
const rowsPerTask = 1 << 44

func (b builder) label(n *plan.Label, want []plan.Column) (pipe.Operator, []plan.Column, error) {
	columns := inputColumns(n, n.Input, want)
	input, err := b.build(n.Input, columns)
	keys := plan.Positions(columns, n.Keys)
	type local struct {
		hasher       hashing.Hasher
		keys, output vector.Batch
		labels       *vector.Vector
	}
	locals := pipe.NewLocals(b.task, func() (*local, error) { return &local{labels: vector.New(n.Column.T)}, nil })
	var labelled atomic.Int64
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		return input.Run(locals.Sink(func(l *local, t *pipe.Thread, batch *vector.Batch) error {
			l.labels.Reset(batch.Rows)
			if len(keys) > 0 {
				buckets := l.labels.Int32s()
				for i, hash := range l.hasher.Hash(l.keys.Pick(batch, keys).Columns, batch.Rows) {
					buckets[i] = int32(hashing.Route(hash, n.Buckets))
				}
			} else {
				first := int64(n.Task)*rowsPerTask + labelled.Add(int64(batch.Rows)) - int64(batch.Rows)
				for i, labels := 0, l.labels.Int64s(); i < len(labels); i++ {
					labels[i] = first + int64(i)
				}
			}
			l.output.Rows = batch.Rows
			l.output.Columns = append(append(l.output.Columns[:0], batch.Columns...), l.labels)
			return out(t, &l.output)
		}))
	}), append(slices.Clip(columns), n.Column), err
}
