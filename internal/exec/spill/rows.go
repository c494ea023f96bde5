package spill

import (
	"cmp"
	"slices"

	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/vector"
)

// FileFor returns scratch space that counts towards what task has spilled.
func FileFor(task *pipe.Task) *File {
	return NewFile(task.SpillDir, task.Spilled).Within(budget.From(task.Context))
}

// Rows is a list of rows, of which the first may be on disk. One thread adds
// to it, and afterwards any number read it.
type Rows struct {
	// The list is the blocks, then the chunks, and then Held.
	Held   *vector.Store
	file   *File
	blocks []block
	// chunks are stores that filled up. Starting another copies nothing, as growing one would.
	chunks               []*vector.Store
	chunkRows, chunkSize int
}

// batchesPerChunk makes a chunk large enough to allocate seldom, and small
// enough that every partition can have one half empty.
const batchesPerChunk = 4

// NewRows returns the list of the rows in held, which will spill to file.
func NewRows(file *File, held *vector.Store) *Rows { return &Rows{Held: held, file: file} }

// append adds the given rows of b, or all of them if rows is nil.
func (r *Rows) append(b *vector.Batch, rows []int32) error {
	const capacity = batchesPerChunk * vector.BatchSize
	n := b.Rows
	if rows != nil {
		n = len(rows)
	}
	if r.Held.Rows+n > capacity {
		r.chunks, r.chunkRows, r.chunkSize = append(r.chunks, r.Held), r.chunkRows+r.Held.Rows, r.chunkSize+r.Held.Size()
		r.Held = r.Held.Sibling()
		if err := r.Held.Reserve(capacity); err != nil {
			return err
		}
	}
	if rows == nil {
		return r.Held.Append(b)
	}
	return r.Held.AppendRows(b, rows)
}

func (r *Rows) stores() []*vector.Store { return append(slices.Clip(r.chunks), r.Held) }

// heldSize returns about how many bytes of the list are in memory.
func (r *Rows) heldSize() int { return r.chunkSize + r.Held.Size() }

// Len returns the number of rows.
func (r *Rows) Len() int {
	n := r.chunkRows + r.Held.Rows
	for _, b := range r.blocks {
		n += b.rows
	}
	return n
}

// Size returns about how many bytes all the rows would take in memory.
func (r *Rows) Size() int {
	size := r.heldSize()
	for _, b := range r.blocks {
		size += int(b.Length)
	}
	return size
}

// Evict moves the rows that are in memory to disk.
func (r *Rows) Evict(t *pipe.Thread) error {
	defer r.free()
	write := r.Writer()
	for _, store := range r.stores() {
		if err := pipe.Emit(t, &store.Batch, write); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rows) free() {
	for _, store := range r.stores() {
		store.Free()
	}
	r.chunks, r.chunkRows, r.chunkSize = nil, 0, 0
}

// blockBytes bounds the long strings of a block, since a merge holds a block of each of its runs.
const blockBytes = 256 << 10

// Writer returns a sink that adds flat batches straight to the part on disk.
func (r *Rows) Writer() pipe.Sink {
	var data []byte
	write := func(_ *pipe.Thread, b *vector.Batch) error {
		data = appendBlock(data[:0], b)
		at, err := r.file.Write(data)
		r.blocks = append(r.blocks, block{at, b.Rows})
		return err
	}
	return func(t *pipe.Thread, b *vector.Batch) error { return pipe.InPieces(t, b, blockBytes, write) }
}

func (r *Rows) batches() int {
	return len(r.blocks) + len(r.chunks)*batchesPerChunk + (r.Held.Rows+vector.BatchSize-1)/vector.BatchSize
}

func (r *Rows) newReader() *blockReader { return &blockReader{batch: r.Held.Like()} }

func (r *Rows) batch(reader *blockReader, i int) (*vector.Batch, error) {
	if i < len(r.blocks) {
		return reader.read(r.file, r.blocks[i])
	}
	store, i := r.Held, i-len(r.blocks)
	if chunk := i / batchesPerChunk; chunk < len(r.chunks) {
		store, i = r.chunks[chunk], i%batchesPerChunk
	} else {
		i -= len(r.chunks) * batchesPerChunk
	}
	reader.batch.Slice(&store.Batch, i*vector.BatchSize, min((i+1)*vector.BatchSize, store.Rows))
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
	defer p.Free()
	if len(p) > 1 || len(p) == 1 && p[0].Len() > p[0].Held.Rows {
		if err := store.Reserve(p.Len()); err != nil {
			return err
		}
	}
	for _, r := range p {
		onDisk := Part{{Held: r.Held.Sibling(), file: r.file, blocks: r.blocks}}
		if err := onDisk.Emit(t, func(_ *pipe.Thread, b *vector.Batch) error { return store.Append(b) }); err != nil {
			return err
		}
		for _, chunk := range r.stores() {
			if err := cmp.Or(t.Check(), store.Absorb(chunk)); err != nil {
				return err
			}
		}
	}
	return nil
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

// Chunks cuts rows that are all on disk into parts that each take about size bytes,
// if each row counts for perRow more than its own.
func (p Part) Chunks(size, perRow int) []Part {
	var chunks []Part
	for _, r := range p {
		for from := 0; from < len(r.blocks); {
			to, bytes := from, 0
			for ; to < len(r.blocks) && (to == from || bytes < size); to++ {
				bytes += int(r.blocks[to].Length) + perRow*r.blocks[to].rows
			}
			chunks, from = append(chunks, Part{{Held: r.Held, file: r.file, blocks: r.blocks[from:to]}}), to
		}
	}
	return chunks
}

// Free returns the memory of the held rows.
func (p Part) Free() {
	for _, r := range p {
		r.free()
	}
}
