package files

import (
	"context"
	"runtime"
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
)

const (
	// Pieces share a split up to so many rows.
	smallSplit = 1 << 16
	// A piece is cut to occupy more threads only into pieces of at least so many rows.
	leastCut = 1 << 18
)

// table implements [plan.Table]. Statements share it, so it never changes,
// except that it gathers statistics.
type table struct {
	stores  *objstore.Resolver
	source  Source
	fields  []types.Field
	pieces  []Piece // one for each part of each file
	rows    int64
	remarks []format.Remark

	descriptionsWeight int
	stats              []lazyStats
}

func newTable(stores *objstore.Resolver, l *listing, fields []types.Field, files []file, bindings []*Binding) *table {
	t := &table{stores: stores, source: Source{Format: l.format, Options: l.options}, fields: fields, stats: make([]lazyStats, len(fields))}
	t.source.Remote = len(files) > 0 && isRemote(files[0].Path)
	for _, f := range fields {
		t.source.Types = append(t.source.Types, f.Type)
	}
	for i, f := range files {
		t.descriptionsWeight += weigh(f.File)
		for j := range f.Parts {
			part := &f.Parts[j]
			t.pieces = append(t.pieces, Piece{File: bindings[i], Part: part, To: part.Rows})
			t.rows += part.Rows
		}
	}
	return t
}

// weight returns about how many bytes the table keeps alive, once it is sampled.
func (t *table) weight() int {
	return t.descriptionsWeight + len(t.fields)*(256+24*int(min(t.rows, sampleRows)))
}

func (t *table) Fields() []types.Field { return t.fields }
func (t *table) Source() plan.Source   { return &t.source }
func (t *table) Rows() float64         { return float64(t.rows) }

func (t *table) Splits(_ context.Context, req plan.SplitRequest) ([]plan.Split, error) {
	pieces, rows := make([]Piece, 0, len(t.pieces)), int64(0)
	for _, p := range t.pieces {
		if p.File.admits(p.Part, t.source.Types, req.Bounds) {
			pieces, rows = append(pieces, p), rows+p.rows()
		}
	}
	// Cutting has a price, since a page that spans a cut is decompressed twice.
	packed := int64(smallSplit)
	if wanted := int64(req.AtLeast); wanted > 1 {
		packed = min(packed, rows/wanted)
		if len(pieces) < req.AtLeast {
			pieces = cut(pieces, func(n int64) int64 { return min(n, (n*wanted+rows-1)/rows) })
		}
	}
	// A remote piece may also have to fetch all that comes before it.
	if wanted := int64(4 * runtime.GOMAXPROCS(0)); int64(len(pieces)) < wanted/2 && !t.source.Remote {
		pieces = cut(pieces, func(n int64) int64 { return max(1, min(n/leastCut, n*wanted/rows)) })
	}
	var splits []plan.Split
	for len(pieces) > 0 {
		n, sum := 1, pieces[0].rows()
		for ; n < len(pieces) && (sum+pieces[n].rows() <= packed || pieces[n].follows(&pieces[n-1])); n++ {
			sum += pieces[n].rows()
		}
		splits, pieces = append(splits, &Split{Pieces: pieces[:n:n]}), pieces[n:]
	}
	return splits, nil
}

// cut divides each piece evenly into as many as count says for its rows.
func cut(pieces []Piece, count func(rows int64) int64) (smaller []Piece) {
	for _, p := range pieces {
		for i, n := int64(0), count(p.rows()); i < n; i++ {
			smaller = append(smaller, p.slice(p.From+p.rows()*i/n, p.From+p.rows()*(i+1)/n))
		}
	}
	return smaller
}

// Split implements [plan.Split].
type Split struct {
	Pieces []Piece
}

// Rows implements [plan.Split].
func (s *Split) Rows() (rows int64) {
	for i := range s.Pieces {
		rows += s.Pieces[i].rows() - int64(len(s.Pieces[i].Deleted))
	}
	return rows
}

// Piece is the rows of a part from From up to To.
type Piece struct {
	File     *Binding
	Part     *format.Part
	From, To int64
	// Deleted lists the rows to leave out, by their ascending positions in the file.
	Deleted []int64
}

func (p *Piece) rows() int64 { return p.To - p.From }

// follows reports whether p is best read by whoever has just read previous.
func (p *Piece) follows(previous *Piece) bool { return p.File == previous.File && p.File.Sequential }

func (p *Piece) slice(from, to int64) Piece {
	first, _ := slices.BinarySearch(p.Deleted, p.Part.First+from)
	end, _ := slices.BinarySearch(p.Deleted, p.Part.First+to)
	return Piece{File: p.File, Part: p.Part, From: from, To: to, Deleted: p.Deleted[first:end]}
}
