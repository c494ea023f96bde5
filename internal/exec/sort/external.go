package sort

import (
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/memory"
)

// spillRun sorts the rows that a thread holds, and moves them to disk.
func (b *buffer) spillRun(t *pipe.Thread) error {
	order, err := Order(t, b.task.Memory, &b.rows.Batch, b.keys)
	if err != nil {
		return err
	}
	defer memory.Free(b.task.Memory, order)
	defer b.rows.Free()
	run := spill.NewRows(b.file, b.rows.Sibling())
	b.runs = append(b.runs, run)
	return emit(t, &b.rows.Batch, order, run.Writer())
}

// runs spills what the threads still hold, and returns a stream of each run.
func (j job) runs(buffers []*buffer) ([]Stream, error) {
	err := j.task.Each(len(buffers), func(t *pipe.Thread, i int) error { return buffers[i].spillRun(t) })
	var runs []Stream
	for _, b := range buffers {
		runs = append(runs, b.streams()...)
	}
	return runs, err
}

func (b *buffer) streams() (streams []Stream) {
	for _, run := range b.runs {
		streams = append(streams, run.Cursor())
	}
	return streams
}
