package copydata

import (
	"bytes"
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Any data is an error that names its line, or rows that survive being written and read again.
func FuzzDecoder(f *testing.F) {
	f.Add(uint8(Text), false, []byte("a\\tb\t\\N\r\n\\x41\t\\101\n\\.\n"))
	f.Add(uint8(CSV), false, []byte("\"a\"\"\nb\",\nc,\"\"\n"))
	f.Add(uint8(CSV), true, []byte("a,b\n\"\\\"\",x"))
	f.Add(uint8(Binary), false, []byte(signature+"\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x01a\xff\xff\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, format uint8, unusual bool, data []byte) {
		options := twoTexts(Format(format%3), func(o *Options) {
			if unusual && o.Format != Binary {
				o.Header, o.Escape = MatchHeader, '\\'
			}
		})
		values, err := decodeAll(bytes.NewReader(data), options)
		if err != nil {
			if e := pgerror.From(err); e.Code == pgerror.InternalError || e.Where == "" {
				t.Fatalf("got %#v", e)
			}
			return
		}
		var written bytes.Buffer
		encoder, err := NewEncoder(&written, options)
		for i := 0; err == nil && i < len(values); i += 2 {
			err = encoder.Write(&vector.Batch{Rows: 1, Columns: []*vector.Vector{vector.Of(types.Text, values[i]), vector.Of(types.Text, values[i+1])}})
		}
		if err != nil || encoder.Close() != nil {
			t.Fatalf("cannot write %v: %v", values, err)
		}
		if again, err := decodeAll(&written, options); err != nil || !slices.Equal(again, values) {
			t.Fatalf("%v came back as %v, with the error %v", values, again, err)
		}
	})
}
