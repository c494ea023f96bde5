package files

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/plan"
	tables "github.com/dfd-sql/dfd/internal/table"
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

// openText writes a file, and opens it with a new Format.
func (f *folder) openText(name, text string, o options) (plan.Table, error) {
	f.put(name, []byte(text))
	return NewFormat(tables.NewCache(nil)).Open(f.Context(), tables.Spec{Location: f.path(name), Options: o})
}

func (f *folder) readText(name, text string, o options) error {
	table, err := f.openText(name, text, o)
	if err == nil {
		_, err = f.scan(table, f.splits(table, plan.SplitRequest{}), nil, 1)
	}
	return err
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
			"a bigint, b numeric, c numeric, d text", "9223372036854775807,9223372036854775808,1000.0,10.100.200.100|-1,1,0.1,1.100.200.100"},
		{"floats.csv", "a,b,c\n0.30000000000000004,1e-30,NaN\n12.5,1,-inf\n", nil,
			"a double precision, b double precision, c double precision", "0.30000000000000004,1e-30,NaN|12.5,1,-Infinity"},
		{"leap.csv", "a,b\n2024-02-28,2024-02-28 00:00:00\n2024-02-29,2024-02-29 23:59:59\n", nil,
			"a date, b timestamp without time zone", "2024-02-28,2024-02-28 00:00:00|2024-02-29,2024-02-29 23:59:59"},
		{"no such day.csv", "a,b\n2023-02-28,2024-02-28 00:00:00\n2023-02-29,2024-02-28 00:60:00\n", nil,
			"a text, b text", "2023-02-28,2024-02-28 00:00:00|2023-02-29,2024-02-28 00:60:00"},
		{"offsets.csv", "a,b,c\n1890-01-01 20:30-03:30,2024-01-02 10:00+123,2024-01-02 10:00Z+01\n", nil,
			"a timestamp with time zone, b text, c text", "1890-01-02 00:00:00+00,2024-01-02 10:00+123,2024-01-02 10:00Z+01"},
		{"three decimals.csv", "a,b\nx,1.234\n", nil, "a text, b numeric", "x,1.234"},
		{"one column.csv", "price\n1,5\n2,25\n", nil, "price numeric", "1.50|2.25"},
		{"proven order.csv", "a\n03/04/2024\n25/12/2024\n", nil, "a date", "2024-04-03|2024-12-25"},
		{"year first.csv", "a\n24.03.25\n", options{"date_order": "ymd"}, "a date", "2024-03-25"},
		{"not numbers.csv", "version,phone,money\n10.11.12,555 010 999,$5\n1.2.30,555 010 998,€5\n", nil,
			"version text, phone text, money text", "10.11.12,555 010 999,$5|1.2.30,555 010 998,€5"},
		{"headless codes.csv", "01234,5\n99999,6\n", nil, "column1 text, column2 bigint", "01234,5|99999,6"},
		{"header of dates.csv", "who,2024-01-01\nx,5\n", nil, "who text, 2024-01-01 bigint", "x,5"},
		{"spaces.csv", "a,b\n x ,y\n", nil, "a text, b text", " x ,y"},
		{"trim.csv", "a,b\n x ,y\n", options{"trim": "true"}, "a text, b text", "x,y"},
		{"no quoting.tsv", "a\tb\n\"Big\" Joe\t1\n", nil, "a text, b bigint", `"Big" Joe,1`},
		{"totals as data.csv", "a,b\nx,1\nTotal,1\ny,2\nTotal,2\n", nil, "a text, b bigint", "x,1|Total,1|y,2|Total,2"},
		{"kept total.csv", "a,b\nx,1\nTotal,1\n", options{"footer": "0"}, "a text, b bigint", "x,1|Total,1"},
		{"footer.csv.gz", gzipped("a,b\nx,1\n\n(1 row)\nBye\n\n"), options{"footer": "2"}, "a text, b bigint", "x,1"},
		{"russian.csv", "city\n\xcc\xee\xf1\xea\xe2\xe0\n", options{"encoding": "windows-1251"}, "city text", "Москва"},
		{"japanese.csv", "a|b\n\x95\x5c\x83\x7c|1\n", options{"encoding": "shift_jis"}, "a text, b bigint", "表ポ,1"},
		{"whole.csv", "a\n12.0\n1.2E+01\n", options{"types": "a smallint"}, "a smallint", "12|12"},
		{"python.json", `{"a":NaN}{"a":-Infinity}{"a":1.5}`, nil, "a double precision", "NaN|-Infinity|1.5"},
		{"times.csv", "a,b,c,d\n2024-01-02,2024-01-02T03:04:05.5+01:00,1:30 PM,TRUE\n2024/1/2 12:05 AM,2024-01-02 00:00:00Z,00:00:01,false\n", nil,
			"a timestamp without time zone, b timestamp with time zone, c time without time zone, d boolean",
			"2024-01-02 00:00:00,2024-01-02 02:04:05.5+00,13:30:00,t|2024-01-02 00:05:00,2024-01-02 00:00:00+00,00:00:01,f"},
		{"proven mark.csv", "a;b\n1,234;x\n0,5;y\n", nil, "a numeric, b text", "1.234,x|0.500,y"},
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
		{"words.csv", "a,b\nfoo,bar\n1,2\n", options{"types": "a bigint"}, "22P02", `line 2: column "a"`},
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
		{"point.csv", "a;b\nx;12\ny;1.234\n", nil, "22P02", `line 3: column "b"|ambiguous|"decimal"`},
		{"dots.csv", "day\n03.04.2024\n", nil, "22007", `line 2: column "day"|ambiguous|date_order`},
		{"short dots.csv", "day\n24.03.25\n", options{"types": "day date"}, "22007", `line 2|ambiguous|'ymd'`},
		{"serial.csv", "day\n45355\n", options{"types": "day date"}, "22007", `line 2|serial number`},
		{"not skipped.csv", "day\n03/04/2024\n", options{"on_error": "skip"}, "22007", `date_order`},
		{"mark.csv", "a;b\n1.5;x\n", options{"decimal": ","}, "22P02", `line 2: column "a"|"decimal"`},
		{"total.csv", "firm,n\nShell,5\nTotal,7\n", nil, "22P04", `line 3|"footer"`},
		{"source.csv", "a,b\n1,2\n3,4\nSource: census\n", nil, "22P04", `line 4|"footer"|on_error`},
		{"names.csv", "name\nSmith, John\nDoe, Jane\n", nil, "22P04", `line 2|"delimiter"`},
		{"fence.csv", "```csv\na,b\n1,2\n```\n", nil, "22P04", `line 1|code fence`},
		{"zero.csv", "a,b\n1,x\x00\n", nil, "22021", `line 2|zero byte`},
		{"russian.csv", "city\n\xcc\xee\xf1\xea\xe2\xe0\n", nil, "22021", `line 2|"encoding"`},
		{"book.csv", "PK\x03\x04", nil, "0A000", `book.csv|Excel`},
		{"comment.json", "// today\n{}", nil, "22P04", `line 1|a comment`},
		{"comma.json", "{}\n{\"a\":1,}", nil, "22P04", `line 2|trailing comma`},
		{"deep.json", `{"a":` + strings.Repeat("[", 100_000), nil, "22P04", `nested`},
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

func TestSkippingBadRows(t *testing.T) {
	many := strings.Repeat("1,"+strings.Repeat("x", 500)+"\n", 3000)
	for _, c := range []struct{ name, text, rows, remark string }{
		{"value.csv", "a,b\n1,x\noops,y\n3,z\n", "1,x|3,z", `skipped 1 bad row: file|line 3: column "a"|oops`},
		{"fields.csv", "a,b\n1,x\n2\n3,y,z\n4,\"p\"q\n5,w\n6,\"open\n7,v", "1,x|5,w|7,v", `skipped 4 bad rows|line 3`},
		{"bytes.csv", "a,b\n1,é\n2,\xe9\n3,\x00\n4,x\n", "1,é|4,x", `skipped 2 bad rows|line 3|0xe9`},
		{"range.csv.gz", gzipped("a,b\n" + many + "99999999999,x\n2\n"), strings.ReplaceAll(strings.TrimSpace(many), "\n", "|"), `skipped 2 bad rows|line 3003`},
		{"lines.json", `{"a":1,"b":"x"}` + "\n" + `{"new":2,"b` + "\n[1]\n" + `{"a":"?"}` + "\n" + `{"a":5}` + "\n" + `{"a":`, "1,x|5,NULL", `skipped 4 bad rows|line 2`},
		{"array.json", `[{"a":1,"b":"x"},7,{"a":,"c":[{}]},{"a":3}]`, "1,x|3,NULL", `skipped 2 bad rows`},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFolder(t)
			table, err := f.openText(c.name, c.text, options{"on_error": "skip", "types": "a integer"})
			f.check(err)
			f.expect(table, "a integer, b text", c.rows)
			f.expectRemark(table, c.remark)
		})
	}
}

func TestRemarks(t *testing.T) {
	for _, c := range []struct{ name, text, remark string }{
		{"word.csv", "a,b\nx,1\ny,#DIV/0!\nz,3\n", `line 3: column "b" is text|"#DIV/0!"|"types"`},
		{"unit.csv", "a,b\nx,1.5 kg\ny,12 kg\n", `line 2: column "b" is text|unit`},
		{"orders.csv", "a\n13/01/2024\n01/13/2024\n", `line 3: column "a" is text|"01/13/2024"`},
		{"code.csv", "zip\n12345\n01234\n", `line 3: column "zip" is text|"01234"`},
		{"serial.csv", "order_date\n45355\n", `serial numbers`},
		{"total.csv", "a,b\nx,1\ny,2\nz,3\nTotal,6\n", `line 5|"footer"`},
		{"lists.csv", "a,b\nx,\"12,18\"\n", `column "b" is text|lists|"decimal"`},
		{"spaces.csv", "a,b\nx,1\n x ,2\n", `line 3|"trim"`},
		{"empty.csv", "\n", `is empty`},
		{"header.csv", "a\n", `column "a" is text|no values`},
		{"strings.json", `{"a":"12"}`, `column "a" is text|strings`},
		{"word.json", "{\"a\":1}\n{\"a\":\"none\"}", `line 2: column "a" is jsonb|"none"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFolder(t)
			table, err := f.openText(c.name, c.text, nil)
			f.check(err)
			f.expectRemark(table, c.remark)
		})
	}
}

// expectRemark checks that a table has one remark, with some parts between bars.
func (f *folder) expectRemark(table plan.Table, parts string) {
	f.Helper()
	remarks := table.Traits().Remarks
	for part := range strings.SplitSeq(parts, "|") {
		if len(remarks) != 1 || !strings.Contains(remarks[0].Text, part) {
			f.Fatalf("got the remarks %v, want one with %q", remarks, part)
		}
	}
}

func TestOnlyTheWantedRowsAreConverted(t *testing.T) {
	f := newFolder(t)
	table, err := f.openText("a.csv", "n\n1\nx\n3\ny\n", options{"types": "n integer"})
	f.check(err)
	rows, err := f.scan(table, f.splits(table, plan.SplitRequest{}), nil, 2)
	if err != nil || !slices.Equal(rows, []string{"1", "3"}) {
		t.Errorf("got the rows %q and the error %v, want 1 and 3", rows, err)
	}
}

func TestCompressedTextIsUnpackedOnce(t *testing.T) {
	f := newFolder(t)
	text := "a,b\n" + strings.Repeat("1,"+strings.Repeat("x", 20)+"\n", 150_000)
	for name, c := range map[string]struct {
		text   string
		splits int
	}{"plain.csv": {text, 3}, "packed.csv.zst": {zstandard(text), 1}} {
		table, err := f.openText(name, c.text, nil)
		f.check(err)
		if got := len(f.splits(table, plan.SplitRequest{})); got != c.splits {
			t.Errorf("%s has %d splits, want %d", name, got, c.splits)
		}
	}
}

func TestPlainTextIsDataOnlyWhenAskedFor(t *testing.T) {
	f := newFolder(t)
	f.put("exports/a.txt", []byte("a\tb\n1\t2\n"))
	f.expect(f.open("exports/a.txt"), "a bigint, b bigint", "1,2")
	spec := tables.Spec{Format: tables.CSV, Location: f.path("exports")}
	table, err := f.Open(f.Context(), spec)
	f.check(err)
	f.expect(table, "a bigint, b bigint", "1,2")
	if tables, err := Discover(f.Context(), f.cache, nil, f.root); len(tables) > 0 || err != nil {
		t.Errorf("a folder of notes gave the tables %v and the error %v", tables, err)
	}

	f.put("exports/b.csv", []byte("c\n3\n"))
	table, err = f.Open(f.Context(), spec)
	f.check(err)
	f.expect(table, "c bigint", "3")
}

func TestPaddedPartitionsAreNumbers(t *testing.T) {
	f := newFolder(t)
	f.put("month=01/agent=007/a.csv", []byte("a\n1\n"))
	f.put("month=12/agent=100/a.csv", []byte("a\n2\n"))
	f.expect(f.open(""), "a bigint, month bigint, agent text", "1,1,007", "2,12,100")
}

func TestTextFilesThatDisagree(t *testing.T) {
	f := newFolder(t)
	f.put("t/1.csv", []byte("a,b\n1.50,1\n"))
	f.put("t/2.csv.gz", []byte(gzipped("b;a\n2,5;x\n")))
	f.expect(f.open("t"), "a text, b numeric", "1.50,1.0", "x,2.5")

	f.put("gaps/1.csv", []byte("n,code\nNA,NA\n"))
	f.put("gaps/2.csv", []byte("n,code\n1.5,DE\n"))
	f.expect(f.open("gaps"), "n numeric, code text", "NULL,NA", "1.5,DE")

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
