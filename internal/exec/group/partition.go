package group

import (
	"github.com/dfd-sql/dfd/internal/exec/hashing"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

const (
	partitionBits = 6
	partitions    = 1 << partitionBits
	// maxUnsplitRows is how many rows are not worth dividing among threads.
	maxUnsplitRows = 8 * vector.BatchSize
)

// partitioner keeps one thread's rows, whose first columns are keys. Once there
// are many, it splits them by the hash of the keys, so that each partition can
// be finished by itself, by one thread and within its cache. Rows stay in order.
type partitioner struct {
	account *memory.Account
	columns []types.Type
	keys    int

	// parts has one store until the rows are split.
	parts  []*vector.Store
	hasher hashing.Hasher
	rows   [partitions][]int32
}

func newPartitioner(account *memory.Account, columns []types.Type, keys int) *partitioner {
	return &partitioner{account: account, columns: columns, keys: keys, parts: []*vector.Store{vector.NewStore(account, columns)}}
}

func (p *partitioner) isSplit() bool { return len(p.parts) > 1 }

// add is a pipe.Sink.
func (p *partitioner) add(t *pipe.Thread, b *vector.Batch) error {
	if !p.isSplit() {
		if p.keys == 0 || p.parts[0].Rows+b.Rows <= maxUnsplitRows {
			return p.parts[0].Append(b)
		}
		if err := p.split(t); err != nil {
			return err
		}
	}
	for row, hash := range p.hasher.Hash(b.Columns[:p.keys], b.Rows) {
		rows := &p.rows[hash>>(64-partitionBits)]
		*rows = append(*rows, int32(row))
	}
	for i, part := range p.parts {
		if err := part.AppendRows(b, p.rows[i]); err != nil {
			return err
		}
		p.rows[i] = p.rows[i][:0]
	}
	return nil
}

func (p *partitioner) split(t *pipe.Thread) error {
	if p.isSplit() {
		return nil
	}
	whole := p.parts[0]
	defer whole.Free()
	p.parts = make([]*vector.Store, partitions)
	for i := range p.parts {
		p.parts[i] = vector.NewStore(p.account, p.columns)
	}
	return pipe.Emit(t, &whole.Batch, p.add)
}

// drain pushes one partition into out, and frees it.
func (p *partitioner) drain(t *pipe.Thread, partition int, out pipe.Sink) error {
	defer p.parts[partition].Free()
	return pipe.Emit(t, &p.parts[partition].Batch, out)
}

func (p *partitioner) empty() bool { return !p.isSplit() && p.parts[0].Rows == 0 }
