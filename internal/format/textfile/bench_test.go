package textfile_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/dfd-sql/dfd/internal/format/csv"
	"github.com/dfd-sql/dfd/internal/format/json"
)

func BenchmarkDescribe(b *testing.B) {
	for name, c := range map[string]struct {
		newFormat   newFormat
		header, row string
	}{
		"csv":  {csv.New, "id,quantity,price,day,at,flag,note\n", "%d,%d,%d.%02d,2024-%02d-%02d,2024-01-02 10:%02d:00,N,\"%s\"\n"},
		"json": {json.New, "", `{"id":%d,"quantity":%d,"price":%d.%02d,"day":"2024-%02d-%02d","at":"2024-01-02 10:%02d:00","flag":"N","note":"%s"}` + "\n"},
	} {
		const note = "some words, and a few more of them"
		text, n := []byte(c.header), rand.New(rand.NewPCG(1, 1)).IntN
		for len(text) < 32<<20 {
			text = fmt.Appendf(text, c.row, n(1e7), n(50), n(1e5), n(100), 1+n(12), 1+n(28), n(60), note[n(len(note)):])
		}
		f, _ := c.newFormat(nil)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := f.Describe(memoryFile{bytes.NewReader(text)}, name); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
