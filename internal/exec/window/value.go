package window

import (
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// picker is what the functions that return another row's value share.
type picker struct {
	// count is the second argument, and nil where that is 1.
	values, count *vector.Vector
	sources       []int32
	missing       []int32 // the places in the batch that have no source
	// nonNull is set under IGNORE NULLS.
	nonNull *nonNullRows
}

func newPicker(s *segment, call plan.WindowCall) picker {
	p := picker{values: s.column(call.Args[0])}
	if len(call.Args) > 1 {
		p.count = s.column(call.Args[1])
	}
	if call.IgnoreNulls {
		p.nonNull = s.nonNullRowsOf(p.values)
	}
	return p
}

func (p *picker) reset(rows span) {
	p.sources, p.missing = vector.Sized(p.sources, rows.len()), p.missing[:0]
}

func (p *picker) miss(i int) { p.sources[i], p.missing = 0, append(p.missing, int32(i)) }

func (p *picker) countAt(row int32) (n int32, null bool) {
	if p.count == nil {
		return 1, false
	}
	return p.count.Int32s()[row], p.count.IsNull(int(row))
}

func (p *picker) gather(out *vector.Vector) {
	out.Gather(p.values, p.sources)
	for _, i := range p.missing {
		out.MakeNulls()[i] = true
	}
}

// neighbour is lag or lead.
type neighbour struct {
	*segment
	picker
	direction int64
	fallback  *vector.Vector
}

func newNeighbour(s *segment, call plan.WindowCall) *neighbour {
	n := &neighbour{segment: s, picker: newPicker(s, call), direction: 1}
	if call.Func.Name == "lag" {
		n.direction = -1
	}
	if len(call.Args) > 2 {
		n.fallback = s.column(call.Args[2])
	}
	return n
}

func (n *neighbour) compute(_ *pipe.Thread, rows span, out *vector.Vector) error {
	n.reset(rows)
	for i := range n.sources {
		row := rows.from + int32(i)
		distance, null := n.countAt(row)
		source, partition := int64(row)+n.direction*int64(distance), n.partitions.around(row)
		if n.nonNull != nil {
			source = n.nonNull.step(row, n.direction*int64(distance))
		}
		if n.sources[i] = int32(source); null || source < int64(partition.from) || source >= int64(partition.to) {
			n.miss(i)
		}
	}
	if n.gather(out); n.fallback == nil {
		return nil
	}
	for _, i := range n.missing {
		if _, null := n.countAt(rows.from + i); !null {
			out.Set(int(i), n.fallback.Value(int(rows.from+i)))
		}
	}
	return nil
}

// frameValue is first_value, last_value or nth_value.
type frameValue struct {
	picker
	frames *framer
	last   bool
}

func newFrameValue(s *segment, call plan.WindowCall) *frameValue {
	return &frameValue{newPicker(s, call), newFramer(s, call.Frame), call.Func.Name == "last_value"}
}

func (f *frameValue) compute(_ *pipe.Thread, rows span, out *vector.Vector) error {
	if err := f.frames.find(rows); err != nil {
		return err
	}
	f.reset(rows)
	for i := range f.sources {
		nth, null := f.countAt(rows.from + int32(i))
		if nth <= 0 && !null {
			return pgerror.New(pgerror.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")
		}
		if f.nonNull == nil {
			f.sources[i] = f.source(f.frames.pieces(i), nth)
		} else {
			f.sources[i] = f.nonNullSource(f.frames.pieces(i), nth)
		}
		if null || f.sources[i] < 0 {
			f.miss(i)
		}
	}
	f.gather(out)
	return nil
}

// nonNullSource is source for a frame without its NULLs.
func (f *frameValue) nonNullSource(pieces [maxPieces]span, nth int32) int32 {
	for i, piece := range pieces {
		pieces[i] = f.nonNull.within(piece)
	}
	return f.nonNull.row(int64(f.source(pieces, nth)))
}

// source returns the wanted row of a frame, or -1.
func (f *frameValue) source(pieces [maxPieces]span, nth int32) int32 {
	source := int32(-1)
	for _, piece := range pieces {
		switch size := int32(piece.len()); {
		case size == 0:
		case f.last:
			source = piece.to - 1
		case nth <= size:
			return piece.from + nth - 1
		default:
			nth -= size
		}
	}
	return source
}
