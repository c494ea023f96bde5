package table

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// The shares of a file are cut before anybody has seen its footer.
func TestSharesHoldEachPartOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		footer := &format.File{}
		var first int64
		for _, rows := range rapid.SliceOf(rapid.Int64Range(1, 1<<30)).Draw(t, "parts") {
			footer.Parts = append(footer.Parts, format.Part{First: first, Rows: rows})
			first += rows
		}
		shares := rapid.Int64Range(1, 50).Draw(t, "shares")
		var pieces []Piece
		for share := range shares {
			whole := Piece{File: &FileHeader{}, Share: share, Shares: shares}
			pieces = whole.appendParts(pieces, footer)
		}
		if len(pieces) != len(footer.Parts) {
			t.Fatalf("%d pieces for %d parts", len(pieces), len(footer.Parts))
		}
		for i, p := range pieces {
			if p.Part != &footer.Parts[i] || p.rows() != p.Part.Rows {
				t.Fatalf("piece %d is %+v", i, p)
			}
		}
	})
}

func TestDistinctCounter(t *testing.T) {
	const rows = 100 * vector.BatchSize
	for _, want := range []int{1, 16, 3000, rows} {
		var c DistinctCounter
		v := vector.New(types.Int8)
		for first := 0; first < rows; first += vector.BatchSize {
			v.Reset(vector.BatchSize)
			for i := range v.Int64s() {
				v.Int64s()[i] = int64((first + i) % want)
			}
			c.Add(v)
		}
		if got := int(c.Estimate()); got < want*2/3 || got > want*3/2 {
			t.Errorf("got %d, want about %d", got, want)
		}
	}
}
