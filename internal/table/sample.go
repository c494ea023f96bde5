package table

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// A sample is drawn from a few windows of the table, which bounds what it
// costs to decompress.
const (
	sampleRows    = vector.BatchSize
	sampleWindows = 16
	windowRows    = 1 << 17
	// A sample of long strings is given up, so that it does not fill the cache.
	maxSampleBytes = 4 << 20
)

var errNoSample = errors.New("the field cannot be sampled")

// sample is some of a field's values.
type sample struct {
	values *vector.Vector
	// coveredRows counts the rows of the windows.
	coveredRows float64
	// changeRate is the share of some consecutive values that differ from the one before.
	changeRate float64
}

// windows returns the pieces to sample from some files that have footers: all of
// them if they are small, and otherwise those at even steps through them.
func windows(files []*DataFile) []Piece {
	var pieces []Piece
	var rows int64
	for _, file := range files {
		for _, p := range piecesOf(file) {
			// The draw must know how many rows a piece yields.
			p.File.EqualityDeletes = nil
			if file.PositionID != 0 {
				p.Deleted = nil
			}
			pieces, rows = append(pieces, p), rows+p.rows()
		}
	}
	if rows <= sampleRows {
		return pieces
	}
	var windows []Piece
	step := rows / sampleWindows
	next, start := step/2, int64(0)
	for i, p := range pieces {
		if p.File.Sequential {
			// Only the start of such a file is cheap to read.
			start += p.rows()
			if p.Part.First == 0 && (i == 0 || next < start) {
				windows, next = append(windows, p), start+step
			}
			continue
		}
		// A window is a whole part if that is small, and one of its equal shares if not.
		for _, w := range cut([]Piece{p}, func(n int64) int64 { return min((n+windowRows-1)/windowRows, 1<<10) }) {
			start += w.rows()
			if next < start {
				w.To = min(w.To, w.From+windowRows)
				windows = append(windows, w)
				next += (start - next + step - 1) / step * step
			}
		}
	}
	return windows
}

// sample draws the same rows of some files whatever the field.
func (t *Table) sample(ctx context.Context, files []*DataFile, field int) (*sample, error) {
	fieldType := t.fields[field].Type
	account := memory.NewPool(math.MaxInt32).Open()
	defer account.Close()
	r, err := t.source.NewReader(plan.ReadRequest{
		Fields: []int{field}, Types: []types.Type{fieldType}, Memory: account, Stores: t.def.Stores,
	})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	split := &Split{Pieces: windows(files)}
	if _, err := r.Open(ctx, split, nil); err != nil {
		return nil, err
	}
	s := &sample{values: vector.New(fieldType), coveredRows: float64(split.Rows()), changeRate: 1}
	positions := drawPositions(split.Rows())
	s.values.Reset(len(positions))
	var rows []int32
	for first, done, size := int64(0), 0, 0; done < len(positions); done += len(rows) {
		n, err := r.Next()
		if err != nil {
			return nil, err
		}
		if n == 0 || size > maxSampleBytes {
			return nil, errNoSample
		}
		rows = rows[:0]
		for _, position := range positions[done:] {
			if position >= first+int64(n) {
				break
			}
			rows = append(rows, int32(position-first))
		}
		first += int64(n)
		if len(rows) == 0 {
			continue
		}
		v, err := s.read(r, rows, done == 0)
		if err != nil {
			return nil, err
		}
		for i := range rows {
			s.values.Set(done+i, v.Value(i))
			size += len(v.Value(i).S)
		}
	}
	return s, nil
}

// read returns some rows of the current run. With measure, it looks at all of
// the run for repeats, which scattered rows would not show.
func (s *sample) read(r plan.Reader, rows []int32, measure bool) (*vector.Vector, error) {
	if !measure {
		return r.Column(0, rows)
	}
	all, err := r.Column(0, nil)
	if err != nil {
		return nil, err
	}
	values, changes, previous := 0, 0, types.Null
	for i := range all.Len() {
		if v := all.Value(i); !v.Null {
			values, changes, previous = values+1, changes+vector.Bit(v != previous), v
		}
	}
	if values > 0 {
		s.changeRate = float64(changes) / float64(values)
	}
	some := vector.New(all.Type)
	some.Gather(all, rows)
	return some, nil
}

// drawPositions picks one of so many rows from each of equal strata. A fixed
// stride would fall in step with data that repeats.
func drawPositions(rows int64) []int64 {
	random, n := rand.New(rand.NewPCG(1, 1)), min(rows, sampleRows)
	positions := make([]int64, n)
	for i := range n {
		from, to := rows*i/n, rows*(i+1)/n
		positions[i] = from + random.Int64N(to-from)
	}
	return positions
}
