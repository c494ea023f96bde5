package copydata

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

func twoTexts(format Format, change func(*Options)) Options {
	o := Defaults(format)
	o.Table, o.Settings = "t", &types.Settings{}
	o.Columns = []Column{{Name: "a", Type: types.Text}, {Name: "b", Type: types.Text}}
	if change != nil {
		change(&o)
	}
	return o
}

func decodeAll(r io.Reader, o Options) (values []types.Value, err error) {
	for d := NewDecoder(r, o); ; {
		b, err := d.Next()
		if err != nil || b.Rows == 0 {
			return values, err
		}
		for row := range b.Rows {
			for _, v := range b.Columns {
				values = append(values, v.Value(row).Clone())
			}
		}
	}
}

func TestDecode(t *testing.T) {
	long := strings.Repeat("x", 200_000)
	const binaryHeader = signature + "\x00\x00\x00\x00\x00\x00\x00\x00"
	for _, test := range []struct {
		options     Options
		input, want string
	}{
		{twoTexts(Text, nil), "a\tb\r\n\\N\t\\\\N", `a|b|NULL|\N`},
		{twoTexts(Text, nil), "\\101\\x42\\q\\xz\t1\\\t2\\\n3\n\\.\nignored", "ABqxz|1\t2\n3"},
		{twoTexts(Text, nil), long + "\t\\n" + long + "\n", long + "|\n" + long},
		{twoTexts(Text, nil), "a\tb\na\n", "22P04 COPY t, line 2"},
		{twoTexts(Text, nil), "a\tb\tc\n", "22P04 COPY t, line 1"},
		{twoTexts(Text, nil), "a\rb\tc\n", "22P04 COPY t, line 1"},
		{twoTexts(Text, nil), "a\t\\377\n", "22021 COPY t, line 1"},
		{twoTexts(Text, func(o *Options) { o.Columns[1].Type = types.Int4 }), "a\tb\n", "22P02 COPY t, line 1, column b"},
		{twoTexts(Text, func(o *Options) { o.Columns[0].NotNull = true }), "\\N\tb\n", "23502 COPY t, line 1, column a"},
		{twoTexts(CSV, nil), ",\"\"\r\n\"a\"\"\r\n,\"b,c\"d\"e\n", "NULL||a\"\r\n,b|cde"},
		{twoTexts(CSV, nil), "\"a\nb\",c\n\"d,e\n", "22P04 COPY t, line 4"},
		{twoTexts(CSV, func(o *Options) { o.Escape = '\\' }), `"a\"\\","\x"`, `a"\|\x`},
		{twoTexts(CSV, func(o *Options) { o.Columns[0].ForceNotNull, o.Columns[1].ForceNull = true, true }), `,""`, "|NULL"},
		{twoTexts(CSV, func(o *Options) { o.Header = AnyHeader }), "x\n1,2\n", "1|2"},
		{twoTexts(CSV, func(o *Options) { o.Header = MatchHeader }), "b,a\n1,2\n", "22P04 COPY t, line 1"},
		{twoTexts(Binary, nil), "not the signature at all", "22P04 COPY t, line 1"},
		{twoTexts(Binary, nil), binaryHeader + "\x00\x01", "22P04 COPY t, line 1"},
		{twoTexts(Binary, nil), binaryHeader + "\x00\x02\x3f\x00\x00\x00abc", "22P04 COPY t, line 1, column a"},
		{twoTexts(Binary, nil), binaryHeader + "\xff\xffmore", "22P04 COPY t, line 1"},
	} {
		values, err := decodeAll(strings.NewReader(test.input), test.options)
		var texts []string
		for _, v := range values {
			if v.Null {
				v.S = "NULL"
			}
			texts = append(texts, v.S)
		}
		got := strings.Join(texts, "|")
		if err != nil {
			got = string(pgerror.CodeOf(err)) + " " + pgerror.From(err).Where
		}
		if got != test.want {
			t.Errorf("%.80q: got %.80q (%v), want %.80q", test.input, got, err, test.want)
		}
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	text := rapid.Map(rapid.StringOfN(rapid.RuneFrom([]rune("aN.é\\\"',|\t\r\n\b ")), 0, 5, -1), types.TextValue)
	rapid.Check(t, func(t *rapid.T) {
		o := twoTexts(rapid.SampledFrom([]Format{Text, CSV, Binary}).Draw(t, "format"), nil)
		o.Columns = o.Columns[:1]
		o.Delimiter = rapid.SampledFrom([]byte{o.Delimiter, '|'}).Draw(t, "delimiter")
		if o.Format == CSV {
			o.Escape, o.Header = rapid.SampledFrom([]byte(`"\`)).Draw(t, "escape"), MatchHeader
		}
		want := rapid.SliceOf(rapid.OneOf(text, rapid.Just(types.Null))).Draw(t, "values")
		var data bytes.Buffer
		e, _ := NewEncoder(&data, o)
		_ = e.Write(&vector.Batch{Rows: len(want), Columns: []*vector.Vector{vector.Of(types.Text, want...)}})
		_ = e.Close()
		if got, err := decodeAll(iotest.OneByteReader(&data), o); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}
