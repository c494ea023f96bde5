package csv

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/format/textfile"
)

func TestFindMarks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOfN(rapid.SampledFrom([]byte(";\"\r\n:a\x00\x80\xbb\xff")), 2*markSpan, 2*markSpan).Draw(t, "text")
		var want, portable, got [2]marks
		for i, b := range text {
			m := &want[i/markSpan]
			if word := map[byte]*uint64{';': &m.delimiters, '"': &m.quotes, '\r': &m.returns, '\n': &m.feeds}[b]; word != nil {
				*word |= 1 << (i % markSpan)
			}
		}
		findMarksPortable(portable[:], text, ';', '"')
		if findMarks(got[:], text, ';', '"'); got != want || portable != want {
			t.Fatalf("got %x, and portably %x, want %x", got, portable, want)
		}
	})
}

// A run of one row is split without the index.
func TestIndexChangesNoCell(t *testing.T) {
	field := rapid.SampledFrom([]string{"a", "", " ", `""`, `"x,y"`, "\"x\r\n\"", `"""x"""`, `5"`, ` "x" `, `"\""`, strings.Repeat("z", 61)})
	record := rapid.Custom(func(t *rapid.T) string {
		fields := rapid.SliceOfN(field, 1, 3).Draw(t, "fields")
		return strings.Join(fields, ",") + rapid.SampledFrom([]string{"\n", "\r\n", "\r", ",\n"}).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(strings.Repeat(strings.Join(rapid.SliceOfN(record, 1, 20).Draw(t, "records"), ""), 30))
		d := textfile.Dialect{',', '"', rapid.SampledFrom([]byte(`""\`)).Draw(t, "escape"), rapid.SampledFrom([]byte{0, allQuoted}).Draw(t, "flags")}
		split := func(limit int) (cells []textfile.Cell) {
			s := (&grammar{padRows: true}).NewSplitter(d, []string{"a", "b"})
			run := textfile.Run{Columns: []*textfile.Cells{{}, {}}}
			for at, err := 0, error(nil); at < len(text); run.Rows = 0 {
				if at, err = s.Split(text, at, true, &run, limit); err != nil {
					at = s.Skip(text, at, true)
				}
				for row := range run.Rows {
					for _, column := range run.Columns {
						if column[row].Kind == textfile.Absent {
							column[row] = textfile.Cell{}
						}
						cells = append(cells, column[row])
					}
				}
			}
			return cells
		}
		if got, want := split(100), split(1); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
