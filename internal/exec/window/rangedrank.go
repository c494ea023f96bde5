package window

import (
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// IsRank reports whether a call depends only on a row's place among the others.
func IsRank(call plan.WindowCall) bool {
	switch call.Func.Name {
	case "row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile":
		return call.Func.Aggregate == nil
	}
	return false
}

// rangedRanking is [ranking] and [ntile] for a range. The number of tiles is a positive constant.
type rangedRanking struct {
	*segment
	call plan.WindowCall
	// These count from the first row of all. Other ranges have so many more peers of the rows on either side.
	first, firstGroup, total int64
	peersBefore, peersAfter  int64
}

func (w *ranged) newRanking(rows *segment, call plan.WindowCall, at int) evaluator {
	s := w.summaries[at]
	return &rangedRanking{
		segment: rows, call: call, first: s.first, firstGroup: s.firstGroup, total: w.totalRows(),
		peersBefore: s.first - w.summaries[s.firstPeer].first, peersAfter: w.summaries[s.lastPeer].end - s.end,
	}
}

func (r *rangedRanking) compute(_ *pipe.Thread, rows span, out *vector.Vector) error {
	out.Reset(rows.len())
	ints, floats := out.Int64s(), out.Float64s()
	lesser := r.first - r.peersBefore
	switch r.call.Func.Name {
	case "row_number":
		for i := range ints {
			ints[i] = r.first + int64(rows.from) + int64(i) + 1
		}
	case "rank":
		for i := range ints {
			ints[i] = lesser + int64(r.peers.around(rows.from+int32(i)).from) + 1
		}
	case "dense_rank":
		for i, group := range r.peers.of[rows.from:rows.to] {
			ints[i] = r.firstGroup + int64(group) + 1
		}
	case "percent_rank":
		for i := range floats {
			floats[i] = float64(lesser+int64(r.peers.around(rows.from+int32(i)).from)) / float64(max(r.total-1, 1))
		}
	case "cume_dist":
		for i := range floats {
			floats[i] = float64(r.first+int64(r.peers.around(rows.from+int32(i)).to)+r.peersAfter) / float64(r.total)
		}
	case "ntile":
		parts := int64(r.column(r.call.Args[0]).Int32s()[0])
		for i, tiles := 0, out.Int32s(); i < len(tiles); i++ {
			tiles[i] = tileOf(r.first+int64(rows.from)+int64(i), r.total, parts)
		}
	}
	return nil
}
