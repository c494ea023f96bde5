package window

import (
	"sync"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/sort"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Run implements pipe.Operator.
func (w *operator) Run(out pipe.Sink) error { return w.runParts(w.input, 0, out) }

// runParts splits rows that were split level times before. A small part is one
// thread's work, and stays in its cache. The others follow, one at a time.
func (w *operator) runParts(input pipe.Operator, level int, out pipe.Sink) error {
	file := spill.FileFor(w.task)
	defer file.Close()
	parts, spilled, err := spill.Collect(spill.Spec{
		Task: w.task, File: file, Columns: plan.TypesOf(w.columns), Keys: plan.Positions(w.columns, w.node.PartitionBy),
		Level: level, SplitAbove: 4 * w.segmentRows, PerRow: sort.BytesPerRow,
	}, input, false)
	if err != nil {
		return err
	}
	total := 0
	for _, part := range parts {
		total += part.Len()
	}
	tooLarge := func(part spill.Part, threads int) bool {
		return spilled && w.task.IsTight((part.Size()+sort.BytesPerRow*part.Len())*threads)
	}
	var small, large []spill.Part
	for _, part := range parts {
		if threads := w.task.Threads(); part.Len() > total/(2*threads) || tooLarge(part, threads) {
			large = append(large, part)
		} else if part.Len() > 0 {
			small = append(small, part)
		}
	}
	err = w.onWorkers(len(small), func(t *pipe.Thread, k *worker, i int) error { return k.runSmall(t, small[i], out) })
	for _, part := range large {
		switch source := part.Source(w.task, len(part) == 1); {
		case err != nil:
		case !tooLarge(part, 1):
			err = w.runLarge(part, out)
		case level < spill.MaxLevel && part.Len() <= total/2:
			err = w.runParts(source, level+1, out)
		default:
			err = w.runOnDisk(source, out)
		}
	}
	return err
}

func (w *operator) onWorkers(n int, work func(t *pipe.Thread, k *worker, i int) error) error {
	workers := pipe.NewLocals(w.task, w.newWorker)
	err := w.task.Each(n, func(t *pipe.Thread, i int) error {
		k, err := workers.Get(t)
		if err != nil {
			return err
		}
		return work(t, k, i)
	})
	for _, k := range workers.All() {
		k.segment.free()
	}
	return err
}

func (w *operator) sortKeys() (keys []plan.SortKey) {
	for _, c := range w.node.PartitionBy {
		keys = append(keys, plan.SortKey{Column: c})
	}
	return append(keys, w.node.OrderBy...)
}

func (k *worker) runSmall(t *pipe.Thread, part spill.Part, out pipe.Sink) error {
	rows := vector.NewStore(k.task.Memory, plan.TypesOf(k.columns))
	defer rows.Free()
	if err := part.MoveTo(t, rows); err != nil {
		return err
	}
	order, err := sort.Order(t, k.task.Memory, &rows.Batch, sort.KeysOf(k.columns, k.sortKeys()))
	defer memory.Free(k.task.Memory, order)
	s := sorted{&rows.Batch, order}
	for i := 0; i < k.segments(s) && err == nil; i++ {
		err = k.run(t, s, i, out)
	}
	return err
}

func (w *operator) runLarge(part spill.Part, out pipe.Sink) error {
	rows := vector.NewStore(w.task.Memory, plan.TypesOf(w.columns))
	defer rows.Free()
	if err := w.task.Serial(func(t *pipe.Thread) error { return part.MoveTo(t, rows) }); err != nil {
		return err
	}
	order, err := sort.ParallelOrder(w.task, &rows.Batch, sort.KeysOf(w.columns, w.sortKeys()))
	if err != nil {
		return err
	}
	defer memory.Free(w.task.Memory, order)
	return w.runSorted(sorted{&rows.Batch, order}, out)
}

func (w *operator) runSorted(s sorted, out pipe.Sink) error {
	return w.onWorkers(w.segments(s), func(t *pipe.Thread, k *worker, i int) error { return k.run(t, s, i, out) })
}

// runOnDisk is for a partition that does not fit in memory. Once an external
// sort has put its rows in order, evaluators read them mostly from first to last.
func (w *operator) runOnDisk(input pipe.Operator, out pipe.Sink) error {
	if keys := w.sortKeys(); len(keys) > 0 {
		input = sort.New(w.task, &plan.Sort{Keys: keys}, w.columns, nil, input)
	}
	return spill.Paged(w.task, func(task *pipe.Task) error {
		rows := vector.NewStore(task.Memory, plan.TypesOf(w.columns))
		var mu sync.Mutex
		if err := input.Run(func(_ *pipe.Thread, b *vector.Batch) error {
			mu.Lock()
			defer mu.Unlock()
			return rows.Append(b)
		}); err != nil {
			return err
		}
		order, err := memory.Alloc[int32](task.Memory, rows.Rows)
		if err != nil {
			return err
		}
		for i := range order {
			order[i] = int32(i)
		}
		paged := *w
		paged.task = task
		return paged.runSorted(sorted{&rows.Batch, order}, out)
	})
}
