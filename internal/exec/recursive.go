package exec

import (
	"context"
	"sync"

	"github.com/dfd-sql/dfd/internal/exec/group"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// recursive is the operator for a plan.Recursive. It yields each round before it
// starts the next, so a LIMIT above it can end a recursion that has no end.
type recursive struct {
	builder
	node *plan.Recursive
}

// round is the rows of one round, with the file that takes those that do not fit in memory.
type round struct {
	rows spill.Part
	file *spill.File
}

func (r round) free() {
	r.rows.Free()
	r.file.Close()
}

func (r *recursive) Run(out pipe.Sink) error {
	columns := plan.TypesOf(r.node.Cols)
	seen := &seenRows{task: r.task, columns: columns, table: group.NewTable(r.task.Memory, columns)}
	defer seen.free()
	last := round{file: spill.FileFor(r.task)}
	defer func() { last.free() }()

	step := r.builder
	step.shared = &sharedRows{
		key: r.node.Key, columns: r.node.Cols, outer: r.shared,
		rows: func() (spill.Part, error) { return last.rows, nil },
	}
	input, err := r.build(r.node.Seed, r.node.SeedFrom)
	for ; err == nil; input, err = step.repeated().build(r.node.Step, r.node.StepFrom) {
		if r.node.Distinct {
			input = seen.without(input)
		}
		file := spill.FileFor(r.task)
		parts, _, err := spill.Collect(spill.Spec{Task: r.task, File: file, Columns: columns}, input, false)
		last.free()
		last = round{file: file}
		if err != nil {
			return err
		}
		last.rows = parts[0]
		if last.rows.Len() == 0 {
			return nil
		}
		if err := last.rows.Source(r.task, true).Run(out); err != nil {
			return err
		}
	}
	return err
}

// seenRows is all that a recursive UNION has yielded. Every round looks all over
// it, so it cannot be partitioned. If it grows too large, its rows move to paged memory. The
// slots of its table, which are touched at random, follow only if they grow too large themselves.
type seenRows struct {
	task    *pipe.Task
	columns []types.Type

	mu    sync.Mutex
	table *group.Table
	// paged is nil until the rows have moved.
	paged      *pipe.Task
	closePaged func()
	slotsMoved bool
}

// without returns the rows of input that have not been seen, which then have.
func (s *seenRows) without(input pipe.Operator) pipe.Operator {
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		locals := pipe.NewLocals(s.task, func() (*vector.Batch, error) { return vector.NewBatch(s.columns), nil })
		pass := locals.Sink(func(fresh *vector.Batch, t *pipe.Thread, b *vector.Batch) error {
			if err := s.insert(b, fresh); err != nil || fresh.Rows == 0 {
				return err
			}
			return out(t, fresh)
		})
		return input.Run(func(t *pipe.Thread, b *vector.Batch) error {
			return pipe.InPieces(t, b, pipe.PieceBytes, pass)
		})
	})
}

// insert makes fresh the rows of b that are new.
func (s *seenRows) insert(b, fresh *vector.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.slotsMoved && s.task.IsTight(s.resident()) {
		if err := s.page(); err != nil {
			return err
		}
	}
	rows, err := s.table.Insert(b)
	if err == nil {
		fresh.Gather(b, rows)
	}
	return err
}

func (s *seenRows) resident() int {
	if s.paged == nil {
		return s.table.Size()
	}
	return s.table.Size() - s.table.Keys.Size()
}

// page moves the rows, or if they have moved, the slots.
func (s *seenRows) page() (err error) {
	slots := s.task.Memory
	if s.paged != nil {
		slots, s.slotsMoved = s.paged.Memory, true
	} else if s.paged, s.closePaged, err = spill.OpenPaged(s.task); err != nil {
		return err
	}
	old, slice := s.table, vector.NewBatch(s.columns)
	defer old.Free()
	s.table = group.NewTable(slots, s.columns)
	s.table.Keys = vector.NewStore(s.paged.Memory, s.columns)
	for from := 0; from < old.Len(); from += vector.BatchSize {
		slice.Slice(&old.Keys.Batch, from, min(from+vector.BatchSize, old.Len()))
		if _, err := s.table.Assign(slice); err != nil {
			return err
		}
		if err := context.Cause(s.task.Context); err != nil {
			return err
		}
	}
	return nil
}

func (s *seenRows) free() {
	s.table.Free()
	if s.closePaged != nil {
		s.closePaged()
	}
}
