package exchange

import (
	"cmp"
	"slices"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/exec/hashing"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Bucket returns which of so many buckets a hash falls into.
func Bucket(hash uint64, buckets int) int { return hashing.Route(hash, buckets) }

// Owner returns the partition that a hash belongs to. Every shuffle routes by this formula.
func Owner(hash uint64, owners []int32, partitions int) int {
	if len(owners) == 0 {
		return Bucket(hash, partitions)
	}
	return int(owners[Bucket(hash, len(owners))])
}

// Assign returns an owner for each bucket, such that the owners' loads are about equal.
// The heaviest bucket goes first, and each to the owner that has the least so far.
func Assign(loads []float64, owners int) []int32 {
	heaviest := make([]int, len(loads))
	for i := range heaviest {
		heaviest[i] = i
	}
	slices.SortStableFunc(heaviest, func(a, b int) int { return cmp.Compare(loads[b], loads[a]) })
	assigned, totals := make([]int32, len(loads)), make([]float64, owners)
	for _, bucket := range heaviest {
		owner := slices.Index(totals, slices.Min(totals))
		assigned[bucket] = int32(owner)
		totals[owner] += loads[bucket] + 1 // so that empty buckets are shared out too
	}
	return assigned
}

// Reroute makes a shuffle follow routing. Each consumer reads perConsumer
// adjacent partitions. It must be called before the first row.
func (w *Writer) Reroute(routing stage.Routing, perConsumer int) {
	w.routing, w.perConsumer = routing, perConsumer
}

// Watch shows the hashes of each batch to see, which threads call concurrently.
func (w *Writer) Watch(see func(hashes []uint64)) { w.see = see }

// hotRows is one thread's state for the rows that do not just go to their owner.
type hotRows struct {
	// dealt counts the rows of each hash in Routing.Spread.
	dealt []int
	// nulls marks the rows of the current batch that can match nothing.
	nulls []bool
	// copied has the rows of the current batch that every consumer needs.
	copied []ownedRow
	marked vector.Batch
	mark   *vector.Vector
}

type ownedRow struct {
	row   int32
	owner int
}

// routeByHash adds each row of b to one of f.rows, which are empty.
func (w *Writer) routeByHash(f *filler, b *vector.Batch) {
	routing := &w.routing
	hasExceptions := len(routing.Spread)+len(routing.Copied)+len(routing.Strict) > 0
	if len(routing.Owners) == 1 && !hasExceptions {
		f.rows[routing.Owners[0]] = vector.AllRows(b.Rows)
		return
	}
	hashes := f.hasher.Hash(f.keys.Pick(b, w.keys).Columns, b.Rows)
	if w.see != nil {
		w.see(hashes)
	}
	if hasExceptions {
		w.routeSkewed(f, b, hashes)
		return
	}
	if len(f.rows) <= fewPartitions {
		f.routeAmongFew(hashes, routing.Owners)
		return
	}
	for row, hash := range hashes {
		rows := &f.rows[Owner(hash, routing.Owners, len(f.rows))]
		*rows = append(*rows, int32(row))
	}
}

// fewPartitions is up to how many it is quicker to pick each one's rows in a pass of its own.
// Appending to so few lists makes nearly every row wait for the one before.
const fewPartitions = 4

func (f *filler) routeAmongFew(hashes []uint64, owners []int32) {
	f.targets = vector.Sized(f.targets, len(hashes))
	targets, partitions := f.targets[:len(hashes)], len(f.rows)
	for row, hash := range hashes {
		targets[row] = uint8(Owner(hash, owners, partitions))
	}
	for partition := range partitions {
		rows, count := vector.Sized(f.rows[partition], len(hashes)), 0
		for row, target := range targets {
			rows[count] = int32(row)
			count += vector.Bit(target == uint8(partition))
		}
		f.rows[partition] = rows[:count]
	}
}

func (w *Writer) routeSkewed(f *filler, b *vector.Batch, hashes []uint64) {
	routing, hot, n := &w.routing, &f.hot, len(f.rows)
	if hot.dealt == nil {
		hot.dealt = make([]int, len(routing.Spread))
	}
	hot.nulls = vector.Sized(hot.nulls, b.Rows)
	clear(hot.nulls)
	for _, column := range routing.Strict {
		if nulls := b.Columns[column].Nulls; nulls != nil {
			vector.Or(hot.nulls, nulls)
		}
	}
	for row, hash := range hashes {
		target := Owner(hash, routing.Owners, n)
		if hot.nulls[row] {
			target = f.turn
			f.turn = (f.turn + 1) % n
		} else if key, spread := slices.BinarySearch(routing.Spread, hash); spread {
			// The turns start at the owner, so that it has a row of the key if anybody has.
			target = (target + hot.dealt[key]) % n
			hot.dealt[key]++
		} else if _, copied := slices.BinarySearch(routing.Copied, hash); copied {
			hot.copied = append(hot.copied, ownedRow{int32(row), target})
		}
		f.rows[target] = append(f.rows[target], int32(row))
	}
}

// routeCopies sets f.rows to the rows of b that others than their owners need
// too, and returns the batch to take them from.
func (w *Writer) routeCopies(f *filler, b *vector.Batch) *vector.Batch {
	hot := &f.hot
	for partition := range f.rows {
		rows := f.rows[partition][:0]
		for _, c := range hot.copied {
			if partition%w.perConsumer == 0 && partition/w.perConsumer != c.owner/w.perConsumer {
				rows = append(rows, c.row)
			}
		}
		f.rows[partition] = rows
	}
	hot.copied = hot.copied[:0]
	if !w.routing.Marked {
		return b
	}
	if hot.mark == nil {
		hot.mark = vector.New(types.Bool)
	}
	hot.mark.Fill(types.BoolValue(true), b.Rows)
	hot.marked.Rows = b.Rows
	hot.marked.Columns = append(hot.marked.Columns[:0], b.Columns...)
	hot.marked.Columns[len(b.Columns)-1] = hot.mark
	return &hot.marked
}
