package window

import (
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// ranking computes the functions that depend only on a row's place.
type ranking struct {
	*segment
	name string
}

func (r *ranking) compute(_ *pipe.Thread, rows span, out *vector.Vector) error {
	out.Reset(rows.len())
	ints, floats := out.Int64s(), out.Float64s()
	switch r.name {
	case "row_number":
		for row := rows.from; row < rows.to; row++ {
			ints[row-rows.from] = int64(row-r.partitions.around(row).from) + 1
		}
	case "rank":
		for row := rows.from; row < rows.to; row++ {
			ints[row-rows.from] = int64(r.peers.around(row).from-r.partitions.around(row).from) + 1
		}
	case "dense_rank":
		for row := rows.from; row < rows.to; row++ {
			ints[row-rows.from] = int64(r.peers.of[row]-r.peers.of[r.partitions.around(row).from]) + 1
		}
	case "percent_rank":
		for row := rows.from; row < rows.to; row++ {
			partition := r.partitions.around(row)
			floats[row-rows.from] = float64(r.peers.around(row).from-partition.from) / float64(max(partition.len()-1, 1))
		}
	case "cume_dist":
		for row := rows.from; row < rows.to; row++ {
			partition := r.partitions.around(row)
			floats[row-rows.from] = float64(r.peers.around(row).to-partition.from) / float64(partition.len())
		}
	}
	return nil
}

// ntile reads its number of parts from the first row of each partition that
// has one, and starts counting there.
type ntile struct {
	*segment
	parts *vector.Vector
	first int32
}

func (n *ntile) compute(_ *pipe.Thread, rows span, out *vector.Vector) error {
	out.Reset(rows.len())
	for i, tiles := 0, out.Int32s(); i < len(tiles); i++ {
		row := rows.from + int32(i)
		partition := n.partitions.around(row)
		if row == partition.from || n.parts.IsNull(int(n.first)) {
			n.first = row
		}
		parts := n.parts.Int32s()[n.first]
		if n.parts.IsNull(int(n.first)) {
			out.Set(i, types.Null)
			continue
		}
		if parts <= 0 {
			return pgerror.New(pgerror.InvalidArgumentForNtile, "argument of ntile must be greater than zero")
		}
		tiles[i] = tileOf(int64(row-n.first), int64(partition.len()), int64(parts))
	}
	return nil
}

// tileOf gives the first parts one more row each, until the rest come out even.
func tileOf(place, rows, parts int64) int32 {
	size, larger := rows/parts, rows%parts
	if place < larger*(size+1) {
		return int32(place/(size+1) + 1)
	}
	return int32((place-larger)/size + 1)
}
