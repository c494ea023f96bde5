package files

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// These tests read CSV and JSON as a statement does, through a table.

type options = map[string]string

func gzipped(text string) string {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	w.Close()
	return out.String()
}

func zstandard(text string) string { return string(zstd.EncodeTo(nil, []byte(text))) }

// openText writes a file, and opens it with a new Opener.
func (f *folder) openText(name, text string, o options) (plan.Table, error) {
	f.put(name, []byte(text))
	return NewOpener(nil).Open(f.Context(), Spec{Location: f.path(name), Options: o})
}

func (f *folder) readText(name, text string, o options) error {
	table, err := f.openText(name, text, o)
	if err == nil {
		_, err = f.scan(table, f.splits(table, plan.SplitRequest{}), nil, 1)
	}
	return err
}

func TestWaysOfSavingCSV(t *testing.T) {
	const clean = "zip,name,price,day\n01234,Zoë,1234.50,2024-03-04\n99999,Bob,-2.25,2024-12-25\n"
	encoded := func(e encoding.Encoding) string {
		out, _ := e.NewEncoder().String(clean)
		return out
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":           clean,
		"no last break":   strings.TrimSpace(clean),
		"CRLF":            with("\n", "\r\n"),
		"CR":              with("\n", "\r"),
		"tabs":            with(",", "\t"),
		"bars":            with(",", "|"),
		"German":          with(",", ";", "1234.50", "1.234,5", ".", ",", "2024-03-04", "04.03.2024", "2024-12-25", "25.12.2024"),
		"American":        with("1234.50", `"1,234.50"`, "2024-03-04", "3/4/2024", "2024-12-25", "12/25/24"),
		"British":         with("2024-03-04", "04/03/2024", "2024-12-25", "25/12/2024"),
		"named months":    with("2024-03-04", "4-Mar-24", "2024-12-25", `"December 25, 2024"`),
		"all quoted":      strings.TrimSuffix(`"`+with(",", `","`, "\n", "\"\n\""), `"`),
		"single quotes":   strings.TrimSuffix(`'`+with(",", `','`, "\n", "'\n'"), `'`),
		"spaced numbers":  with("1234.50", " 1234.50 ", "price", " price"),
		"title":           "Sales, by day\n\n" + clean,
		"padded title":    "Sales,,,\n,,,\n" + clean,
		"separator line":  "sep=;\n" + with(",", ";"),
		"empty rows":      "\n" + with("\n", "\n,,,\n \n"),
		"trailing commas": with("04\n", "04,\n", "25\n", "25,,\n"),
		"BOM":             "\uFEFF" + clean,
		"UTF-16LE":        encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE":        encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"Windows-1252":    encoded(charmap.Windows1252),
		"gzip":            gzipped(encoded(charmap.Windows1252)),
		"zstd":            zstandard("\uFEFF" + clean),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.put("a.csv", []byte(text))
			f.expect(f.open("a.csv"), "zip text, name text, price numeric, day date", "01234,Zoë,1234.50,2024-03-04", "99999,Bob,-2.25,2024-12-25")
		})
	}
}

func TestTextValues(t *testing.T) {
	for _, c := range []struct {
		name, text    string
		options       options
		columns, rows string
	}{
		{"quotes.csv", "a,b\n\"x,\"\"y\"\"\nz\",\"\"\n5\" nail,\n", nil, "a text, b text", "x,\"y\"\nz,|5\" nail,NULL"},
		{"backslash.csv", `a,b` + "\n" + `"x\"y",1`, nil, "a text, b bigint", `x"y,1`},
		{"headless.csv", "1,x\n2,y\n", nil, "column1 bigint, column2 text", "1,x|2,y"},
		{"header only.csv", "a,,a\n", nil, "a text, column2 text, a_1 text", ""},
		{"missing.csv", "n,code\nNA,NA\n7,DE\n", nil, "n bigint, code text", "NULL,NA|7,DE"},
		{"numbers.csv", "a,b,c,d\n9223372036854775807,9223372036854775808,1e3,10.100.200.100\n-1,1,0.1,1.100.200.100\n", nil,
			"a bigint, b numeric, c double precision, d text", "9223372036854775807,9223372036854775808,1000,10.100.200.100|-1,1,0.1,1.100.200.100"},
		{"times.csv", "a,b,c,d\n2024-01-02,2024-01-02T03:04:05.5+01:00,1:30 PM,TRUE\n2024/1/2 12:05 AM,2024-01-02 00:00:00Z,00:00:01,false\n", nil,
			"a timestamp without time zone, b timestamp with time zone, c time without time zone, d boolean",
			"2024-01-02 00:00:00,2024-01-02 02:04:05.5+00,13:30:00,t|2024-01-02 00:05:00,2024-01-02 00:00:00+00,00:00:01,f"},
		{"proven mark.csv", "a;b\n1,234;0,5\n", nil, "a numeric, b numeric", "1.234,0.5"},
		{"decimal.csv", "a;b\n1,234;03/04/2024\n", options{"decimal": ".", "date_order": "dmy"}, "a bigint, b date", "1234,2024-04-03"},
		{"dialect.csv", "junk\n'a:b':-\nc\n", options{"skip": "1", "header": "false", "delimiter": ":", "quote": "'", "null": "-", "pad_rows": "true"},
			"column1 text, column2 text", "a:b,NULL|c,NULL"},
		{"types.csv", "a,b c\n007,1.50\n", options{"types": "a integer, b c text"}, "a integer, b c text", "7,1.50"},
		{"all text.csv", "a\n1\n\n2\n", options{"all_text": "true", "keep_empty_rows": "true"}, "a text", "1|NULL|2"},
		{"lines.json", `{"a":1,"b":"x\n\u00e9"}` + "\r\n\n" + `{"c":{"z":[1,"}"],"y":null},"b":null,"a":2.5}`, nil,
			"a numeric, b text, c jsonb", "1.0,x\né,NULL|2.5,NULL,{\"y\": null, \"z\": [1, \"}\"]}"},
		{"array.json", "\uFEFF[\n {\n  \"a\" : \"12\" ,\n  \"\": true\n },\n {}\n]\n", nil, "a text, column2 boolean", "12,t|NULL,NULL"},
		{"mixed.json.gz", gzipped(`{"a":1,"d":"2024-01-02"}{"a":"x","d":null}`), nil, "a jsonb, d date", `1,2024-01-02|"x",NULL`},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFolder(t)
			table, err := f.openText(c.name, c.text, c.options)
			f.check(err)
			f.expect(table, c.columns, c.rows)
		})
	}
}

func TestTextErrors(t *testing.T) {
	long := "a,b\r\n" + strings.Repeat("1,\"two\r\nlines\"\r\n", 100_000)
	for _, c := range []struct {
		name, text string
		options    options
		code       pgerror.Code
		mentions   string
	}{
		{"misfit.csv", long + "x,y\r\n", options{"types": "a bigint"}, "22P02", `misfit.csv", line 200002: column "a"|"x"|"types"`},
		{"date.csv", "Title\n\nn,day\n1,01/01/2024\n2,03/04/2024\n", nil, "22007", `line 5: column "day"|date_order`},
		{"order.csv", "day\n12/25/2024\n", options{"date_order": "dmy"}, "22007", `line 2|date_order`},
		{"comma.csv", "a;b\nx;1,234\n", nil, "22P02", `line 2: column "b"|"decimal"`},
		{"years.csv", "name,2023\nx,5\n", nil, "22P04", `line 1|"header"`},
		{"short.csv", "a,b\n1,2\n3\n", nil, "22P04", `line 3|"b"|pad_rows`},
		{"long.csv", "a,b\n1,2\n3,4,5\n", nil, "22P04", `line 3|delimiter`},
		{"open.csv", "a,b\n1,2\n3,\"x\n", nil, "22P04", `line 3|never closed`},
		{"mixed.csv", "a\né\n\xe9\n", nil, "22021", `line 3|encoding`},
		{"cut.csv.gz", gzipped(long)[:200], nil, "XX001", `cut.csv.gz`},
		{"option.csv", "a\n", options{"nope": "1"}, "22023", `"nope"`},
		{"value.csv", "a\n", options{"delimiter": "ab"}, "22023", `"delimiter"`},
		{"column.csv", "a\n1\n", options{"types": "b text"}, "42703", `"b"`},
		{"skip.csv", "a\n", options{"on_error": "skip"}, "0A000", `on_error`},
		{"option.json", "{}", options{"header": "true"}, "22023", `"header"`},
		{"invalid.json", "{\"a\":1}\n{\"a\":}\n", nil, "22P04", `line 2`},
		{"cut.json", "[{\"a\":1},\n", nil, "22P04", `never closed`},
		{"scalars.json", "[1]", nil, "22P04", `array of objects`},
		{"misfit.json", "{\"a\":1}\n{\"a\":\"x\"}", options{"types": "a bigint"}, "22P02", `line 2: column "a"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFolder(t)
			err := f.readText(c.name, c.text, c.options)
			f.expectError(err, c.code, strings.Split(c.mentions, "|")...)
		})
	}
}

func TestTextFilesThatDisagree(t *testing.T) {
	f := newFolder(t)
	f.put("t/1.csv", []byte("a,b\n1.50,1\n"))
	f.put("t/2.csv.gz", []byte(gzipped("b;a\n2,5;x\n")))
	f.expect(f.open("t"), "a text, b numeric", "1.50,1", "x,2.5")

	f.put("headless.csv", []byte("1,1.005\n"))
	f.expect(f.open("headless.csv", types.Field{Name: "id", Type: types.Int2}, types.Field{Name: "n", Type: numeric(4, 2)}),
		"id smallint, n numeric(4,2)", "1,1.01")
}

func TestAnyCutOfTextYieldsEachRowOnce(t *testing.T) {
	f := newFolder(t)
	rapid.Check(t, func(t *rapid.T) {
		notes := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aé,\"\r\n}]\\")), 1, 9, -1), 1, 5).Draw(t, "notes")
		lineEnd := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end")
		// A few files are large enough to have several parts, of several runs each.
		shape := rapid.SampledFrom([][2]int{{1, 0}, {9, 0}, {40, 3}, {300, 9}}).Draw(t, "rows and padding")
		if rapid.IntRange(0, 19).Draw(t, "size") == 7 {
			shape = [2]int{6000, 360}
		}
		name, text, want := rapid.SampledFrom([]string{"a.csv", "a.json"}).Draw(t, "name"), []byte(nil), []string(nil)
		if name == "a.csv" {
			text = append(text, "id,note"+lineEnd...)
		}
		for i := range shape[0] {
			note := "x" + notes[i%len(notes)] + strings.Repeat("-", shape[1])
			if want = append(want, fmt.Sprint(i, ",", note)); name == "a.csv" {
				text = fmt.Appendf(text, `%d,"%s"%s`, i, strings.ReplaceAll(note, `"`, `""`), lineEnd)
			} else {
				text = fmt.Appendf(text, `{"id":%d,"note":%q}%s`, i, note, lineEnd)
			}
		}
		if rapid.Bool().Draw(t, "compressed") {
			text = []byte(gzipped(string(text)))
		}
		table, err := f.openText(name, string(text), nil)
		if err != nil {
			t.Fatal(err)
		}
		splits := f.splits(table, plan.SplitRequest{AtLeast: rapid.IntRange(1, 8).Draw(t, "splits")})
		got, err := f.scan(table, rapid.Permutation(splits).Draw(t, "order"), nil, 1)
		slices.Sort(got)
		if slices.Sort(want); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %d rows that differ from the %d written, and error %v", len(got), len(want), err)
		}
	})
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"", "T\n\na;b\r\n1,5;\"x\"\"\"\r\n", "a\n3/4/24 1:02 PM\n", `[{"a":[1],"b":"\u00e9"},{}]`, "\xff\xfea\x00", gzipped("a\n1e3\n")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		dir := newFolder(t)
		for _, name := range []string{"a.csv", "a.json"} {
			if err := dir.readText(name, text, nil); pgerror.CodeOf(err) == pgerror.InternalError || pgerror.CodeOf(err) == pgerror.IOError {
				t.Fatalf("%s: %v", name, err)
			}
		}
	})
}
