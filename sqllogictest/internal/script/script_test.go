package script

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func mustParse(t *testing.T, text string) *Script {
	t.Helper()
	s, err := Parse("f", text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestParse(t *testing.T) {
	s := mustParse(t, strings.Join([]string{
		"hash-threshold 8",
		"skipif postgresql # why", "# comment", "statement ok", "skipped", "",
		"onlyif mysql", "halt", "",
		"onlyif postgresql", "statement error 22012", "a", "b", "",
		"query TT rowsort label", "c", "----", "# data", " ", "",
		"halt", "nonsense",
	}, "\r\n"))
	if len(s.Records) != 2 {
		t.Fatalf("got %+v, want two records", s.Records)
	}
	if r := s.Records[0]; r.Line != 11 || r.Kind != StatementError || r.Code != "22012" || r.SQL != "a\nb" {
		t.Errorf("statement: got %+v", r)
	}
	if r := s.Records[1]; r.Line != 15 || r.Sort != RowSort || r.SQL != "c" || !slices.Equal(r.Expected, []string{"# data", " "}) {
		t.Errorf("query: got %+v", r)
	}
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"\nselect 1":              `f:2: unknown head line "select 1"`,
		"statement ok\n\nx":       "f:1: the record has no SQL",
		"statement error oops\nx": `f:1: "oops" is not a SQLSTATE`,
		"query X\nx":              `f:1: column types "X"`,
		"query I sorted\nx":       `f:1: sort mode "sorted"`,
	} {
		if _, err := Parse("f", text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestRender(t *testing.T) {
	for _, tt := range []struct {
		letter      byte
		value, want string
	}{
		{'I', "-0.5", "0"},
		{'I', "-.5", "0"},
		{'I', "-1e-3", "0"},
		{'I', "1.99e2", "199"},
		{'I', "123456789012345678901234.9", "123456789012345678901234"},
		{'I', "abc", "abc"},
		{'R', "2", "2.000"},
		{'R', "NaN", "NaN"},
		{'D', "1.50", "1.50"},
		{'T', "", "(empty)"},
		{'T', "é\n\x7f", "é@@"},
	} {
		if got := Render(tt.letter, []byte(tt.value)); got != tt.want {
			t.Errorf("%q under %c: got %q, want %q", tt.value, tt.letter, got, tt.want)
		}
	}
	if got := Render('I', nil); got != "NULL" {
		t.Errorf("NULL: got %q", got)
	}
}

func TestCheck(t *testing.T) {
	const oneTwo = "2 values hashing to 6ddb4095eb719e2a9f0a3f95677d24e0"
	for _, tt := range []struct {
		head, got, expected string // commas separate values
		pass                bool
	}{
		{"I", "1,2", "1,2", true},
		{"I", "2,1", "1,2", false},
		{"I", "1", "1,2", false},
		{"I rowsort", "9,10", "10,9", true},
		{"II valuesort", "4,1,3,2", "1,2,3,4", true},
		{"I rowsort", "2,1", oneTwo, true},
		{"I", "2,1", oneTwo, false},
		{"F", "1.000001", "1", true},
		{"D", "1.000001", "1", false},
		{"T", "1.0", "1", false},
		{"D", "1e-13", "0", true},
		{"D", "0", "1e-13", false},
		{"D valuesort", "1.0", "1", false},
		{"DT rowsort", "9.9999999999,a,5,b", "10,a,5,b", true},
		{"D rowsort", "1,2", "1,1", false},
	} {
		r := mustParse(t, "query "+tt.head+"\nx\n----\n"+strings.ReplaceAll(tt.expected, ",", "\n")).Records[0]
		rows := slices.Collect(slices.Chunk(strings.Split(tt.got, ","), len(r.Types)))
		if err := r.Check(rows); (err == nil) != tt.pass {
			t.Errorf("%+v: got %v", tt, err)
		}
	}
}

func TestSaveKeepsAllButTheEdits(t *testing.T) {
	const (
		before = "# kept\nquery I rowsort\na\n\nstatement error 11111\nb\n\nquery I\nc\n----\n9 values hashing to 00000000000000000000000000000000\n"
		after  = "# kept\nquery I rowsort\na\n----\n1\n2\n\nstatement error 22012\nb\n\nquery I\nc\n----\n2 values hashing to 6ddb4095eb719e2a9f0a3f95677d24e0\n"
	)
	s := mustParse(t, before)
	s.ExpectRows(s.Records[2], [][]string{{"1"}, {"2"}})
	s.ExpectRows(s.Records[0], [][]string{{"2"}, {"1"}})
	s.ExpectError(s.Records[1], "22012")
	for _, name := range []string{"f.slt", "f.slt.gz"} {
		path := filepath.Join(t.TempDir(), name)
		if err := s.Save(path); err != nil {
			t.Fatal(err)
		}
		loaded, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		if got := loaded.String(); got != after {
			t.Errorf("%s: got %q, want %q", name, got, after)
		}
	}
}
