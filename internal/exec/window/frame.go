package window

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// framer finds the frames of a segment's rows, a batch at a time and in order.
type framer struct {
	*segment
	exclude    plan.FrameExclusion
	start, end edge
	first      int32 // row of the batch
}

// edge is one end of the frames.
type edge struct {
	plan.FrameBound
	unit plan.FrameUnit
	// past is 1 for the end, which lies past the rows that the bound names.
	past int32
	// rows holds the edge of each frame of the batch.
	rows []int32
	// reached is how far a RANGE edge has moved. It never moves back.
	reached int32
}

func newFramer(s *segment, frame plan.Frame) *framer {
	return &framer{
		segment: s, exclude: frame.Exclude,
		start: edge{FrameBound: frame.Start, unit: frame.Unit},
		end:   edge{FrameBound: frame.End, unit: frame.Unit, past: 1},
	}
}

func (f *framer) find(rows span) error {
	f.first = rows.from
	if err := f.start.find(f.segment, rows); err != nil {
		return err
	}
	return f.end.find(f.segment, rows)
}

// maxPieces is the most stretches of rows that an exclusion leaves of a frame.
const maxPieces = 3

// pieceCount returns how many of a frame's pieces can hold rows.
func (f *framer) pieceCount() int {
	if f.exclude == plan.ExcludeNothing {
		return 1
	}
	return maxPieces
}

// pieces returns the frame of row i of the batch, in order. Any piece may be empty.
func (f *framer) pieces(i int) (pieces [maxPieces]span) {
	from, to, row := f.start.rows[i], f.end.rows[i], f.first+int32(i)
	hole := span{row, row + 1}
	switch f.exclude {
	case plan.ExcludeNothing:
		pieces[0] = span{from, to}
		return pieces
	case plan.ExcludeTies:
		pieces[1], hole = span{max(from, row), min(to, row+1)}, f.peers.around(row)
	case plan.ExcludeGroup:
		hole = f.peers.around(row)
	}
	pieces[0], pieces[2] = span{from, min(to, hole.from)}, span{max(from, hole.to), to}
	return pieces
}

func (e *edge) find(s *segment, rows span) error {
	e.rows = vector.Sized(e.rows, rows.len())
	if e.Kind == plan.UnboundedPreceding || e.Kind == plan.UnboundedFollowing {
		for i, partition := range s.partitions.of[rows.from:rows.to] {
			e.rows[i] = s.partitions.starts[partition+e.past]
		}
		return nil
	}
	var distance int64
	if e.Kind != plan.CurrentRow {
		offset, which := s.column(e.Offset).Value(0), [...]string{"starting", "ending"}[e.past]
		switch {
		case offset.Null:
			return pgerror.New(pgerror.NullValueNotAllowed, "frame %s offset must not be null", which)
		case e.unit == plan.FrameRange:
			return e.findRange(s, rows, offset)
		case offset.N < 0:
			return pgerror.New(pgerror.InvalidPrecedingOrFollowingSize, "frame %s offset must not be negative", which)
		}
		if distance = min(offset.N, int64(s.rows.Rows)); e.Kind == plan.Preceding {
			distance = -distance
		}
	}
	distance += int64(e.past)
	for i := range e.rows {
		row := rows.from + int32(i)
		partition := s.partitions.around(row)
		if e.unit == plan.FrameRows {
			e.rows[i] = clamp(int64(row)+distance, partition.from, partition.to)
		} else {
			group := s.peers.of
			e.rows[i] = s.peers.starts[clamp(int64(group[row])+distance, group[partition.from], group[partition.to-1]+1)]
		}
	}
	return nil
}

func clamp(n int64, least, most int32) int32 { return int32(min(max(n, int64(least)), int64(most))) }

func (e *edge) findRange(s *segment, rows span, offset types.Value) error {
	key := s.node.OrderBy[0]
	values := s.column(key.Column)
	target := newTarget(values, s.zone, e.Offset.T, offset, (e.Kind == plan.Preceding) != key.Descending)
	direction := 1 - 2*vector.Bit(key.Descending)
	if rows.from == 0 {
		e.reached = 0
	}
	for i := range e.rows {
		row := rows.from + int32(i)
		partition, peers := s.partitions.around(row), s.peers.around(row)
		switch {
		case values.IsNull(int(row)):
			// No distance leads from NULL to a value.
			e.rows[i] = s.peers.starts[s.peers.of[row]+e.past]
			continue
		case row > peers.from:
			e.rows[i] = e.reached
			continue
		case values.IsNull(int(partition.from)):
			partition.from = s.peers.around(partition.from).to
		}
		if err := target.aim(row); err != nil {
			return err
		}
		for e.reached = max(e.reached, partition.from); e.reached < partition.to && !values.IsNull(int(e.reached)); e.reached++ {
			// A start passes the rows before the target, and an end those at it too.
			if target.compare(e.reached)*direction >= int(e.past) {
				break
			}
		}
		e.rows[i] = e.reached
	}
	return nil
}
