package spill

import (
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// spoolBytes is how much of a spool stays in memory. It is read once and in
// order, so the disk costs it little.
const spoolBytes = 4 << 20

// Spool keeps the rows of a result until it is known that they count. Its
// callers hold no thread's slot, and take turns.
type Spool struct {
	task *pipe.Task
	file *File
	rows *Rows // nil until there are any
}

// NewSpool returns an empty spool that takes over task's memory. The caller closes it.
func NewSpool(task *pipe.Task) *Spool { return &Spool{task: task, file: FileFor(task)} }

// Append keeps a copy of a batch.
func (s *Spool) Append(b *vector.Batch) error {
	if s.rows == nil {
		columns := make([]types.Type, len(b.Columns))
		for i, column := range b.Columns {
			columns[i] = column.Type
		}
		s.rows = NewRows(s.file, vector.NewStore(s.task.Memory, columns))
	}
	if err := s.rows.Held.Append(b); err != nil || s.rows.Held.Size() < spoolBytes {
		return err
	}
	return s.task.Serial(s.rows.Evict)
}

// Replay gives out the rows, in order.
func (s *Spool) Replay(out func(*vector.Batch) error) error {
	if s.rows == nil {
		return nil
	}
	reader := s.rows.newReader()
	for i := range s.rows.batches() {
		b, err := s.rows.batch(reader, i)
		if err != nil {
			return err
		}
		if err := out(b); err != nil {
			return err
		}
	}
	return nil
}

// Close frees the rows.
func (s *Spool) Close() {
	s.file.Close()
	s.task.Memory.Close()
}
