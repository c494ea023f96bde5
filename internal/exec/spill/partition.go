package spill

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/hashing"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

const (
	partitionBits = 6
	partitions    = 1 << partitionBits
	// MaxLevel is the deepest that rows are split. What is still too large by
	// then has few distinct keys.
	MaxLevel = 2
)

// Spec says how to partition rows.
type Spec struct {
	Task *pipe.Task
	// File is nil if the rows must stay in memory.
	File    *File
	Columns []types.Type
	// Keys are the positions of the columns to hash. With none, rows are never split.
	Keys []int
	// Level is how many times the rows have been split before.
	Level int
	// SplitAbove, if positive, is the number of rows above which they are split
	// even though they fit in memory.
	SplitAbove int
	// PerRow is bytes to count for each row beside its own, for what the operator will build over them.
	PerRow int
}

// Partitioner keeps one thread's rows, in their order. They stay together until
// there are too many, and in memory until that gets tight.
type Partitioner struct {
	Spec
	parts   []*Rows
	spilled bool

	hasher hashing.Hasher
	keys   vector.Batch
	rows   [][]int32
}

// NewPartitioner returns a partitioner with no rows.
func NewPartitioner(spec Spec) *Partitioner {
	p := &Partitioner{Spec: spec}
	p.parts = []*Rows{p.newRows()}
	return p
}

func (p *Partitioner) newRows() *Rows {
	return NewRows(p.File, vector.NewStore(p.Task.Memory, p.Columns))
}

func (p *Partitioner) isSplit() bool { return len(p.parts) > 1 }

// Empty reports whether no row was added.
func (p *Partitioner) Empty() bool { return !p.isSplit() && p.parts[0].Len() == 0 }

// Add is a pipe.Sink.
func (p *Partitioner) Add(t *pipe.Thread, b *vector.Batch) error {
	return pipe.InPieces(t, b, pipe.PieceBytes, p.add)
}

func (p *Partitioner) add(t *pipe.Thread, b *vector.Batch) error {
	if err := p.keep(t, b); err != nil {
		return err
	}
	held := 0
	for _, part := range p.parts {
		held += part.heldSize() + p.PerRow*(part.chunkRows+part.Held.Rows)
	}
	switch {
	case p.File != nil && p.Task.IsTight(held*p.Task.Threads()):
		return p.Evict(t)
	case p.SplitAbove > 0 && !p.isSplit() && p.parts[0].chunkRows+p.parts[0].Held.Rows > p.SplitAbove:
		return p.split(t)
	}
	return nil
}

func (p *Partitioner) keep(_ *pipe.Thread, b *vector.Batch) error {
	if !p.isSplit() {
		return p.parts[0].append(b, nil)
	}
	shift := 64 - partitionBits*(p.Level+1)
	for row, hash := range p.hasher.Hash(p.keys.Pick(b, p.Keys).Columns, b.Rows) {
		rows := &p.rows[hash>>shift%partitions]
		*rows = append(*rows, int32(row))
	}
	for i, part := range p.parts {
		if len(p.rows[i]) == 0 {
			continue
		}
		if err := part.append(b, p.rows[i]); err != nil {
			return err
		}
		p.rows[i] = p.rows[i][:0]
	}
	return nil
}

func (p *Partitioner) split(t *pipe.Thread) error {
	if p.isSplit() || len(p.Keys) == 0 {
		return nil
	}
	whole := Part(p.parts)
	defer whole.Free()
	p.parts, p.rows = make([]*Rows, partitions), make([][]int32, partitions)
	for i := range p.parts {
		p.parts[i] = p.newRows()
	}
	return whole.Emit(t, p.keep)
}

// Evict splits the rows, and moves them to disk.
func (p *Partitioner) Evict(t *pipe.Thread) error {
	p.spilled = true
	if err := p.split(t); err != nil {
		return err
	}
	for _, part := range p.parts {
		if err := part.Evict(t); err != nil {
			return err
		}
	}
	return nil
}

// Align makes several partitioners agree: if one has split its rows then all
// do, and likewise for spilling. It returns the number of partitions.
func Align(task *pipe.Task, all []*Partitioner) (count int, spilled bool, err error) {
	spilled = slices.ContainsFunc(all, func(p *Partitioner) bool { return p.spilled })
	if spilled {
		err = task.Each(len(all), func(t *pipe.Thread, i int) error { return all[i].Evict(t) })
	} else if slices.ContainsFunc(all, (*Partitioner).isSplit) {
		err = task.Each(len(all), func(t *pipe.Thread, i int) error { return all[i].split(t) })
	}
	return len(all[0].parts), spilled, err
}

// PartOf returns one partition of aligned partitioners.
func PartOf(all []*Partitioner, partition int) Part {
	part := make(Part, len(all))
	for i, p := range all {
		part[i] = p.parts[partition]
	}
	return part
}

// Collect runs input and returns its rows: as one part in memory if they fit,
// and otherwise, or if toDisk is set, partitioned on disk.
func Collect(spec Spec, input pipe.Operator, toDisk bool) (parts []Part, spilled bool, err error) {
	create := func() (*Partitioner, error) {
		p := NewPartitioner(spec)
		p.spilled = toDisk
		return p, nil
	}
	locals := pipe.NewLocals(spec.Task, create)
	if err := input.Run(locals.Sink((*Partitioner).Add)); err != nil {
		return nil, false, err
	}
	all := locals.All()
	if len(all) == 0 {
		empty, _ := create()
		all = append(all, empty)
	}
	count, spilled, err := Align(spec.Task, all)
	if err != nil {
		return nil, false, err
	}
	parts = make([]Part, count)
	for i := range parts {
		parts[i] = PartOf(all, i)
	}
	return parts, spilled, nil
}
