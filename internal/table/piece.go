package table

import (
	"iter"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
)

// Split implements [plan.Split]. Its pieces are read in order.
type Split struct {
	Pieces []Piece
}

// Rows implements [plan.Split].
func (s *Split) Rows() int64 {
	var rows int64
	for i := range s.Pieces {
		rows += s.Pieces[i].liveRows()
	}
	return rows
}

// Piece is some consecutive rows of one [DataFile].
type Piece struct {
	File *FileHeader
	// If the file is described, the piece is the rows of Part from From up to To.
	Part     *format.Part
	From, To int64
	// Otherwise To is a guess at the number of rows. Think of the file's rows as cut
	// into so many equal Shares: the piece is the parts that start in one Share.
	Share, Shares int64
	// Deleted holds positions in the file, which may lie outside the piece.
	Deleted *roaring.Bitmap

	// Inline is set, with To as its length, in place of a file.
	Inline [][]types.Value
}

func (p *Piece) rows() int64 { return p.To - p.From }

func (p *Piece) liveRows() int64 {
	switch {
	case p.Deleted == nil:
		return p.rows()
	case p.Part == nil:
		return max(p.rows()-int64(p.Deleted.GetCardinality())/p.Shares, 1)
	case p.File.PositionID != 0:
		return max(p.rows()-p.rows()*int64(p.Deleted.GetCardinality())/p.File.Rows, 1)
	}
	return p.rows() - int64(p.Deleted.CardinalityInRange(p.positions()))
}

// positions returns where a piece of a part starts and ends in its file, as far
// as a bitmap can say.
func (p *Piece) positions() (start, end uint64) {
	const limit = roaring.MaxRange
	return min(uint64(p.Part.First+p.From), limit), min(uint64(p.Part.First+p.To), limit)
}

// trimDeleted drops the positions outside the piece, so that they do not travel with it.
func (p *Piece) trimDeleted() {
	if p.Deleted == nil || p.Part == nil || p.rows() == p.File.Rows || p.File.PositionID != 0 {
		return
	}
	within := roaring.New()
	within.AddRange(p.positions())
	within.And(p.Deleted)
	p.Deleted = within
}

// follows reports whether p is best read by whoever has just read previous.
func (p *Piece) follows(previous *Piece) bool {
	return p.File != nil && p.File == previous.File && p.File.Sequential
}

// cut divides each piece evenly into as many as count says for its rows. Only a
// footer tells where a file can be cut, so a piece without one stays whole.
func cut(pieces []Piece, count func(rows int64) int64) []Piece {
	var smaller []Piece
	for _, whole := range pieces {
		if whole.Shares > 0 {
			smaller = append(smaller, whole)
			continue
		}
		n := count(whole.rows())
		for i := range n {
			p := whole
			p.From, p.To = whole.From+whole.rows()*i/n, whole.From+whole.rows()*(i+1)/n
			if p.Inline != nil {
				p = inlinePiece(p.Inline[p.From:p.To])
			}
			smaller = append(smaller, p)
		}
	}
	return smaller
}

func inlinePiece(rows [][]types.Value) Piece { return Piece{Inline: rows, To: int64(len(rows))} }

// piecesOf returns a piece for each part of a file that has a footer.
func piecesOf(file *DataFile) []Piece {
	if file.Footer == nil {
		return nil
	}
	header := headerOf(file)
	var pieces []Piece
	for part := range partsOf(file) {
		pieces = append(pieces, Piece{File: &header, Part: part, To: part.Rows, Deleted: file.Deleted})
	}
	return pieces
}

// appendParts appends a piece for each part in a share of a file, given its footer.
func (p *Piece) appendParts(pieces []Piece, footer *format.File) []Piece {
	described := *p.File
	described.describe(footer)
	total := rowsOf(footer)
	for i := range footer.Parts {
		part := &footer.Parts[i]
		if part.Rows > 0 && shareOf(part, p.Shares, total) == p.Share {
			pieces = append(pieces, Piece{File: &described, Part: part, To: part.Rows, Deleted: p.Deleted})
		}
	}
	return pieces
}

// shareOf returns the share that a part starts in, in a file of so many shares and rows.
func shareOf(part *format.Part, shares, rows int64) int64 { return part.First * shares / rows }

func rowsOf(footer *format.File) int64 {
	var rows int64
	for i := range footer.Parts {
		rows += footer.Parts[i].Rows
	}
	return rows
}

// partsOf yields the parts of a file that has a footer, and otherwise one nil
// part, which stands for all of the file.
func partsOf(file *DataFile) iter.Seq[*format.Part] {
	return func(yield func(*format.Part) bool) {
		if file.Footer == nil {
			yield(nil)
			return
		}
		for i := range file.Footer.Parts {
			if !yield(&file.Footer.Parts[i]) {
				return
			}
		}
	}
}

// A file that says nothing of its rows is taken to have one for so many bytes,
// and to cost as much to open as so many rows cost to read.
const (
	bytesPerRow = 32
	rowsPerOpen = 2048
)

// guessRows returns the rows of a file, deleted ones included, or a guess at them.
func guessRows(file *DataFile) int64 {
	switch {
	case file.Inline != nil:
		return int64(len(file.Inline))
	case file.Footer != nil:
		return rowsOf(file.Footer)
	case file.Rows > 0:
		return file.Rows
	}
	return max(file.Object.Size/bytesPerRow, rowsPerOpen)
}
