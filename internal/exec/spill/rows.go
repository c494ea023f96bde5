package spill

import (
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/vector"
)

// FileFor returns scratch space that counts towards what task has spilled.
func FileFor(task *pipe.Task) *File { return NewFile(task.SpillDir, task.Spilled) }

// Rows is a list of rows, of which the first may be on disk. One thread adds
// to it, and afterwards any number read it.
type Rows struct {
	// Held is the rest of the list. Rows are added by appending to it.
	Held   *vector.Store
	file   *File
	blocks []block
}

// NewRows returns the list of the rows in held, which will spill to file.
func NewRows(file *File, held *vector.Store) *Rows { return &Rows{Held: held, file: file} }

// Len returns the number of rows.
func (r *Rows) Len() int {
	n := r.Held.Rows
	for _, b := range r.blocks {
		n += b.rows
	}
	return n
}

// Size returns about how many bytes all the rows would take in memory.
func (r *Rows) Size() int {
	size := r.Held.Size()
	for _, b := range r.blocks {
		size += int(b.Length)
	}
	return size
}

// Evict moves the held rows to disk.
func (r *Rows) Evict(t *pipe.Thread) error {
	defer r.Held.Free()
	return pipe.Emit(t, &r.Held.Batch, r.Writer())
}

// Writer returns a sink that adds flat batches straight to the part on disk.
func (r *Rows) Writer() pipe.Sink {
	var data []byte
	return func(_ *pipe.Thread, b *vector.Batch) error {
		data = appendBlock(data[:0], b)
		at, err := r.file.Write(data)
		r.blocks = append(r.blocks, block{at, b.Rows})
		return err
	}
}

func (r *Rows) batches() int {
	return len(r.blocks) + (r.Held.Rows+vector.BatchSize-1)/vector.BatchSize
}

func (r *Rows) newReader() *blockReader { return &blockReader{batch: r.Held.Like()} }

func (r *Rows) batch(reader *blockReader, i int) (*vector.Batch, error) {
	if i < len(r.blocks) {
		return reader.read(r.file, r.blocks[i])
	}
	first := (i - len(r.blocks)) * vector.BatchSize
	reader.batch.Slice(&r.Held.Batch, first, min(first+vector.BatchSize, r.Held.Rows))
	return reader.batch, nil
}

// Cursor returns a function that gives the batches in order, and then nil.
func (r *Rows) Cursor() func(*pipe.Thread) (*vector.Batch, error) {
	reader, next := r.newReader(), 0
	return func(t *pipe.Thread) (*vector.Batch, error) {
		if err := t.Check(); err != nil || next == r.batches() {
			return nil, err
		}
		next++
		return r.batch(reader, next-1)
	}
}

// Part is some lists of rows with the same columns.
type Part []*Rows

// Len returns the number of rows.
func (p Part) Len() (n int) {
	for _, r := range p {
		n += r.Len()
	}
	return n
}

// Size returns about how many bytes the rows would take in memory.
func (p Part) Size() (size int) {
	for _, r := range p {
		size += r.Size()
	}
	return size
}

// Emit pushes the rows into out, in order.
func (p Part) Emit(t *pipe.Thread, out pipe.Sink) error {
	for _, r := range p {
		next := r.Cursor()
		b, err := next(t)
		for ; b != nil && err == nil; b, err = next(t) {
			if err := out(t, b); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// MoveTo appends the rows to a store on their own account, and frees them.
func (p Part) MoveTo(t *pipe.Thread, store *vector.Store) error {
	for _, r := range p {
		var err error
		if len(r.blocks) == 0 {
			err = store.Absorb(r.Held)
		} else {
			err = Part{r}.Emit(t, func(_ *pipe.Thread, b *vector.Batch) error { return store.Append(b) })
		}
		if r.Held.Free(); err != nil {
			return err
		}
	}
	return t.Check()
}

// Source returns an operator that yields the rows: in order from one thread, or
// else from all. Unlike others, it can run many times.
func (p Part) Source(task *pipe.Task, inOrder bool) pipe.Operator {
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		if inOrder {
			return task.Serial(func(t *pipe.Thread) error { return p.Emit(t, out) })
		}
		readers := pipe.NewLocals(task, func() (*blockReader, error) { return p[0].newReader(), nil })
		for _, r := range p {
			err := task.Each(r.batches(), func(t *pipe.Thread, i int) error {
				reader, _ := readers.Get(t)
				b, err := r.batch(reader, i)
				if err != nil {
					return err
				}
				return out(t, b)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Chunks cuts rows that are all on disk into parts that each take about size bytes.
func (p Part) Chunks(size int) []Part {
	var chunks []Part
	for _, r := range p {
		for from := 0; from < len(r.blocks); {
			to, bytes := from, 0
			for ; to < len(r.blocks) && (to == from || bytes < size); to++ {
				bytes += int(r.blocks[to].Length)
			}
			chunks, from = append(chunks, Part{{Held: r.Held, file: r.file, blocks: r.blocks[from:to]}}), to
		}
	}
	return chunks
}

// Free returns the memory of the held rows.
func (p Part) Free() {
	for _, r := range p {
		r.Held.Free()
	}
}
