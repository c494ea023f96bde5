package pipe

import "github.com/dfd-sql/dfd/internal/vector"

// A batch only points at its long strings, so it costs nothing to pass on however wide its rows
// are, or however often a join has repeated one. Whatever copies or makes such strings works in
// pieces, so that it takes little memory between two looks at its account.

// PieceBytes is about the most that an operator copies or makes at a time.
const PieceBytes = 2 << 20

// LongBytes returns the size that copies of the strings in some columns would have, beside their views.
func LongBytes(columns []*vector.Vector) (bytes int) {
	for _, c := range columns {
		switch {
		case c.Dict != nil && len(c.Dict.Values.Buffers) > 0:
			views := c.Dict.Values.Views()
			for _, code := range c.Codes() {
				bytes += views[code].Len()
			}
		case c.Dict == nil && len(c.Buffers) > 0:
			views := c.Views()
			for i := range views {
				bytes += views[i].Len()
			}
		}
	}
	return bytes
}

// InPieces pushes b into out, cut so that each piece has one row or at most limit [LongBytes].
func InPieces(t *Thread, b *vector.Batch, limit int, out Sink) error {
	if b.Rows == 1 || LongBytes(b.Columns) <= limit {
		return out(t, b)
	}
	half := b.Like()
	half.Slice(b, 0, b.Rows/2)
	if err := InPieces(t, half, limit, out); err != nil {
		return err
	}
	if err := t.Check(); err != nil {
		return err
	}
	half.Slice(b, b.Rows/2, b.Rows)
	return InPieces(t, half, limit, out)
}

// Pacer cuts up batches for work whose size is known only when it is done. It starts with a few
// rows, and judges by each piece how many the next may have. The zero value is ready for use.
type Pacer struct {
	rows  int
	piece *vector.Batch
}

// Each calls work for consecutive pieces of b. It returns how many bytes it has made of each.
func (p *Pacer) Each(b *vector.Batch, work func(piece *vector.Batch) (bytes int, err error)) error {
	const firstRows, mostGrowth = 32, 8
	if p.rows == 0 {
		p.rows = firstRows
	}
	for from := 0; from < b.Rows; {
		piece := b
		if from > 0 || b.Rows > p.rows {
			if p.piece == nil {
				p.piece = b.Like()
			}
			piece = p.piece
			piece.Slice(b, from, min(from+p.rows, b.Rows))
		}
		bytes, err := work(piece)
		if err != nil {
			return err
		}
		from += piece.Rows
		fitting := int64(piece.Rows) * PieceBytes / int64(bytes+1)
		p.rows = int(max(1, min(fitting, int64(mostGrowth*p.rows), vector.BatchSize)))
	}
	return nil
}
