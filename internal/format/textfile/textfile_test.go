package textfile_test

import (
	"bytes"
	"context"
	stdcsv "encoding/csv"
	stdjson "encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/csv"
	"github.com/dfd-sql/dfd/internal/format/json"
	"github.com/dfd-sql/dfd/internal/format/textfile"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	options   = map[string]string
	newFormat = func(options) (format.Format, error)
)

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

// table is all that reading a file gave.
type table struct {
	columns []string
	rows    [][]string
	skipped int64
	err     error
}

// read reads a file in blocks of the given size.
func read(newFormat newFormat, o options, text string, blockSize int) (t table) {
	defer textfile.SetBlockSize(blockSize)()
	f, err := newFormat(o)
	if err != nil {
		return table{err: err}
	}
	req := format.OpenRequest{File: memoryFile{bytes.NewReader([]byte(text))}, Path: "file"}
	file, err := f.Describe(req.File, req.Path)
	if err != nil {
		return table{err: err}
	}
	if _, err := f.(format.Guesser).Agree([]*format.File{file}, nil); err != nil {
		return table{err: err}
	}
	columns := make([]format.TableColumn, len(file.Columns))
	for i := range columns {
		columns[i].Positions = []int{i}
	}
	file = f.(format.Guesser).Settle([]*format.File{file}, columns)[0]
	if file.Skipped != nil {
		t.skipped = file.Skipped.Rows
	}
	req.Columns = file.Columns
	for i, c := range file.Columns {
		if t.columns = append(t.columns, c.Name+" "+c.Type.String()); c.Type.Is(types.KindUnknown) {
			c.Type = types.Text
		}
		req.Wanted, req.Types = append(req.Wanted, i), append(req.Types, c.Type)
	}
	r := f.NewReader(memory.NewPool(1 << 30).Open())
	defer r.Close()
	for i := 0; i < len(file.Parts) && t.err == nil; i++ {
		req.Part, req.To = &file.Parts[i], file.Parts[i].Rows
		t.err = t.addPart(r, req)
	}
	return t
}

func (t *table) addPart(r format.Reader, req format.OpenRequest) error {
	if _, err := r.Open(context.Background(), req); err != nil {
		return err
	}
	for {
		_, n, err := r.Next()
		if n == 0 {
			return err
		}
		rows := make([][]string, n)
		for i, columnType := range req.Types {
			v, err := r.Column(i, nil)
			if err != nil {
				return err
			}
			for row := range rows {
				if rows[row] = append(rows[row], ""); !v.IsNull(row) {
					rows[row][i] = types.Format(columnType, v.Value(row), &types.Settings{})
				}
			}
		}
		t.rows = append(t.rows, rows...)
	}
}

// TestAnyBlockSizeGivesTheRowsWritten has values that look like whole records,
// so that a block often seems to start at one where it does not.
func TestAnyBlockSizeGivesTheRowsWritten(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "é", "😀", ",", `"`, "\n", "\n7,x,y\n", "\n{\"n\":1},", `\`, strings.Repeat("z", 40)})
	value := rapid.Map(rapid.SliceOfN(pieces, 0, 6), func(s []string) string { return "x" + strings.Join(s, "") })
	rapid.Check(t, func(t *rapid.T) {
		var want [][]string
		var objects []any
		for i, v := range rapid.SliceOfN(value, 1, 60).Draw(t, "values") {
			want = append(want, []string{fmt.Sprint(i), v, "y"})
			objects = append(objects, struct {
				N    int
				A, B string
			}{i, v, "y"})
		}
		var text bytes.Buffer
		var err error
		f := json.New
		switch rapid.IntRange(0, 3).Draw(t, "format") {
		case 0:
			err = stdjson.NewEncoder(&text).Encode(objects)
		case 1:
			for _, o := range objects {
				err = stdjson.NewEncoder(&text).Encode(o)
			}
		default:
			f, err = csv.New, stdcsv.NewWriter(&text).WriteAll(append([][]string{{"n", "a", "b"}}, want...))
		}
		if err != nil {
			t.Fatal(err)
		}
		saved := text.String()
		if rapid.Bool().Draw(t, "UTF-16") {
			saved, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved)
		}
		got := read(f, nil, saved, rapid.IntRange(1, 700).Draw(t, "block size"))
		if got.err != nil || !slices.EqualFunc(got.rows, want, slices.Equal) {
			t.Fatalf("got %q and error %v, want %q", got.rows, got.err, want)
		}
	})
}

func TestRowsAtTheEdges(t *testing.T) {
	const rows = "a,b\nx,1\ny,2\nz,4\n"
	for text, want := range map[string]string{
		rows + "Total,7\n":                        "[a text b bigint] [[x 1] [y 2] [z 4]]",
		rows + "Total,7\n,\nSource: shop,\n":      `line 5: the row "Total" may be a total`,
		rows + "All,7\n":                          `line 5: the row "All" may be a total`,
		rows + "All,8\n":                          "[All 8]]",
		rows + "Total Recall,1990\n":              "[Total Recall 1990]]",
		"n,a,b\n9,x,1\n9,y,2\n9,z,4\n9,Total,7\n": "[9 z 4]]",
		"a,b,c\nx,1,p\ny,2,q\nz,4,r\n,7,Total\n":  "[z 4 r]]",
		"land,1990,1991,1992\nChad,5,6,7\n":       "[land text 1990 bigint 1991 bigint 1992 bigint] [[Chad 5 6 7]]",
		"x,5,6,7\ny,8,9,3\n":                      "[[x 5 6 7] [y 8 9 3]]",
		"col1,col2\nval1,val2\n":                  "[col1 text col2 text] [[val1 val2]]",
		"a|b\n1|\"x\n2|y\"\n":                     `[[1 "x] [2 y"]]`,
		"t,v\n(s),(m/s)\n1,2\n":                   `line 2: the row is ambiguous: it may hold units`,
	} {
		read := read(csv.New, nil, text, 1<<20)
		if got := fmt.Sprint(read.columns, read.rows, read.err); !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

// checkAnyText checks that no text is an internal error, and that cutting it
// changes nothing.
func checkAnyText(t *testing.T, f newFormat, text string, blockSize uint8, skip bool) table {
	o := options{}
	if skip {
		o["on_error"] = "skip"
	}
	whole, cut := read(f, o, text, 1<<20), read(f, o, text, 1+int(blockSize)+len(text)/64)
	for _, err := range []error{whole.err, cut.err} {
		if code := pgerror.CodeOf(err); code == pgerror.InternalError || code == pgerror.IOError {
			t.Fatal(err)
		}
	}
	if (whole.err == nil) != (cut.err == nil) || whole.err == nil && fmt.Sprint(whole) != fmt.Sprint(cut) {
		t.Fatalf("whole, the file gives\n%v\nbut cut, it gives\n%v", whole, cut)
	}
	return whole
}

func FuzzCSV(f *testing.F) {
	for _, seed := range []string{
		"", "T\n\na;b\r\n1,5;\"x\"\"\"\r\n", "a\n3/14/24 1:02 PM\n", "\xff\xfea\x00", "a,b\nx,1\ny,(2)\nTotal,-1\n",
		"a,b,c\r" + strings.Repeat("1.50,\"x\r\ny\",2024-01-31\r\n-2e1,,2024-02-01\n", 6) + "1,\"z\n2\n",
	} {
		f.Add(seed, uint8(70), false)
		f.Add(seed, uint8(5), true)
	}
	f.Fuzz(func(t *testing.T, text string, blockSize uint8, skip bool) {
		checkAnyText(t, csv.New, text, blockSize, skip)
	})
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		"", `[{"a":[1,{"b":null}],"b":"\u00e9"},{}]`, "{\"a\":-1.5e3}\r\n{\"b\":true,\"a\":NaN}\n{\"a\":\n{\"c\":\"2024-01-02\"}\n",
	} {
		f.Add(seed, uint8(70), false)
		f.Add(seed, uint8(5), true)
	}
	f.Fuzz(func(t *testing.T, text string, blockSize uint8, skip bool) {
		got := checkAnyText(t, json.New, text, blockSize, skip)
		var objects []map[string]stdjson.RawMessage
		if stdjson.Unmarshal([]byte(text), &objects) != nil || slices.ContainsFunc(objects, func(o map[string]stdjson.RawMessage) bool { return o == nil }) {
			return
		}
		if got.err == nil && len(got.rows)+int(got.skipped) != len(objects) {
			t.Fatalf("got %d rows of %d objects", len(got.rows), len(objects))
		}
	})
}
