package files

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/plan"
	tables "github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// These tests check that a guess neither changes a value nor drops a row.

// outcome returns a table's columns and rows as one text, or else its error.
func (f *folder) outcome(spec tables.Spec) string {
	table, err := f.Open(f.Context(), spec)
	var rows []string
	if err == nil {
		rows, err = f.scan(table, f.splits(table, plan.SplitRequest{}), nil, 1)
	}
	if err != nil {
		return fmt.Sprint(pgerror.CodeOf(err), " ", strings.ReplaceAll(err.Error(), f.root+"/", ""))
	}
	var fields []string
	for _, field := range table.Fields() {
		fields = append(fields, field.Name+" "+types.FormatType(field.Type))
	}
	return strings.Join(fields, ", ") + ": " + strings.Join(rows, "|")
}

// expectOutcome compares an outcome with a text in which ... stands for anything.
func (f *folder) expectOutcome(spec tables.Spec, want string) {
	f.Helper()
	got := f.outcome(spec)
	rest, ok := got, true
	for i, part := range strings.Split(want, "...") {
		var before string
		var found bool
		before, rest, found = strings.Cut(rest, part)
		ok = ok && found && (i > 0 || before == "")
	}
	if !ok || rest != "" && !strings.HasSuffix(want, "...") {
		f.Errorf("got  %s\nwant %s", got, want)
	}
}

// putParts writes the texts between the signs § as 0.csv, 1.csv and so on.
func (f *folder) putParts(texts string) {
	for i, text := range strings.Split(texts, "§") {
		f.put(fmt.Sprintf("%d.csv", i), []byte(text))
	}
}

func TestGuesses(t *testing.T) {
	for _, c := range []struct {
		name, texts string
		options     options
		want        string
	}{
		{"a list in another column", "p,l\n2.499,\"1,2\"\n", nil, "p numeric, l text: 2.499,1,2"},
		{"a mark in another column", "a;b\n1,234;0,5\n", nil, `22P02 ...column "a"..."decimal"...`},
		{"an order in another column", "a,b\n03/04/2024,25/12/2024\n", nil, `22007 ...column "a"...date_order...`},
		{"lists", "n,l\n1,\"7,31\"\n2,9\n", nil, "n bigint, l text: 1,7,31|2,9"},
		{"lists as numbers", "n,l\n1,\"7,31\"\n", options{"decimal": ","}, "n bigint, l numeric: 1,7.31"},
		{"decimal commas between commas", "n,p\n1,\"7,31\"\n2,\"9,05\"\n", nil, "n bigint, p numeric: 1,7.31|2,9.05"},
		{"dollars", "n,p\n1,\"$7,310\"\n", nil, "n bigint, p bigint: 1,7310"},
		{"thousands or not", "n,p\n1,\"7,310\"\n", nil, `22P02 ...ambiguous...`},
		{"part numbers", "a\n12E3\n7\n", nil, "a text: 12E3|7"},
		{"beyond a float", "a\n9007199254740993\nNaN\n", nil, "a numeric: 9007199254740993|NaN"},
		{"digits beyond a float", "a,b\n9007199254740993.5,1.00000000000000000001e0\nNaN,NaN\n", nil,
			"a numeric, b numeric: 9007199254740993.5,1.00000000000000000001|NaN,NaN"},
		{"backslash N", "a\tb\n\\N\t1\n\"\\N\"\t\\N\n", nil, `a text, b bigint: NULL,1|\N,NULL`},
		{"backslash N as text", "a,b\n\\N,1\n", options{"null": ""}, `a text, b bigint: \N,1`},

		{"short years", "d\n3/25/24\n1/2/98\n", nil, "d date: 2024-03-25|1998-01-02"},
		{"open century", "d\n3/25/24\n1/2/55\n", nil, `22007 ...line 2...first_year...`},
		{"given century", "d\n3/25/24\n1/2/55\n", options{"first_year": "1920"}, "d date: 1924-03-25|1955-01-02"},
		{"year or day first", "d\n23/04/15\n", nil, `22007 ...date_order...`},
		{"day first as given", "d\n31/03/15\n", options{"date_order": "dmy"}, "d date: 2015-03-31"},
		{"year first", "d\n99/04/15\n01/02/03\n", nil, "d date: 1999-04-15|2001-02-03"},

		{"a mark among numbers", "1,?,7\n2,5,8\n", nil, "column1 bigint, column2 text, column3 bigint: 1,?,7|2,5,8"},
		{"a word among numbers", "1,none\n2,5\n", nil, `22P04 ...line 1..."header"`},
		{"a gap above numbers", "Eve,\nFay,5\n", nil, `22P04 ..."header"`},
		{"a value that recurs", "Eve,NZ\nFay,NZ\n", nil, `22P04 ..."header"`},
		{"codes above codes", "K17,Eve\nK18,Fay\n", nil, `22P04 ..."header"`},
		{"numbers in words", "10.0.0.1,GET\n10.0.0.22,PUT\n", nil, `22P04 ..."header"`},
		{"shares above shares", "Eve,5%\nFay,12%\n", nil, `22P04 ..."header"`},
		{"another currency first", "Eve,$5\nFay,€6\n", nil, "column1 text, column2 text: Eve,$5|Fay,€6"},
		{"another mark first", "Eve;1,5\nFay;2.5\n", nil, "column1 text, column2 text: Eve,1,5|Fay,2.5"},
		{"another order first", "Eve,13/01/2024\nFay,01/13/2024\n", nil, "column1 text, column2 text: Eve,13/01/2024|..."},
		{"a name with digits", "who,pm25\nEve,12.5\n", nil, "who text, pm25 numeric: Eve,12.5"},
		{"a repeated header", "a,b\nx,y\na,b\n", nil, "a text, b text: x,y|a,b"},
		{"pandas", ",0,1\n0,5,6\n", nil, "column1 bigint, 0 bigint, 1 bigint: 0,5,6"},
		{"pandas without an index", "0,1,2\n5,6,7\n", nil, `22P04 ..."header"`},
		{"a title or a header", "who,,\nEve,Rome,IT\nFay,Bonn,DE\n", nil, `22P04 ...line 1..."skip"...`},
		{"a header after all", "who,,\nEve,Rome,IT\n", options{"skip": "0"}, "who text, column2 text, column3 text: Eve,Rome,IT"},
		{"a title above words", "Staff\nwho,city,land\nEve,Rome,IT\n", nil, "who text, city text, land text: Eve,Rome,IT"},
		{"row labels", "\"a\",\"b\"\n\"1\",5,\"x\"\n\"2\",6,\"y\"\n", nil, "column1 bigint, a bigint, b text: 1,5,x|2,6,y"},
		{"row labels and tabs", "a\nEve\t5\nFay\t6\n", nil, "column1 text, a bigint: Eve,5|Fay,6"},
		{"no row labels", "who,price\nEve,1,50\nFay,2,25\n", nil, `22P04 ...line 2...row_labels...`},
		{"units or data", "a,b\n,kg\ny,2\n", nil, `22P04 ...line 2..."units"...`},
		{"units and a dash", "a,b\n-,$\n1,2\n", nil, `22P04 ...line 2..."units"...`},
		{"units as given", "a,b\n,kg\ny,2\n", options{"units": "true"}, "a text, b bigint: y,2"},

		{"a total with words", "a,b,c\nx,1,p\ny,2,q\nz,4,r\nTotal,7,all\n", nil, "a text, b bigint, c text: x,1,p|y,2,q|z,4,r"},
		{"a total of shares", "a,b\nx,20%\ny,30%\nz,50%\nTotal,100%\n", nil, "a text, b text: x,20%|y,30%|z,50%"},
		{"a sum by chance", "a,b\nx,1\ny,2\nTotal,3\n", nil, `22P04 ...line 4..."footer"...`},
		{"a row named sum", "a,b\nx,1\ny,2\nz,4\nsum,7\n", nil, `22P04 ..."footer"...`},
		{"an ID that adds up", "id,a,b\n1,x,5\n2,y,5\n3,z,5\n6,Total,9\n", nil, `22P04 ...line 5..."footer"...`},
		{"a firm named Total", "a,b,c\nx,1,UK\nTotal,7,FR\n", nil, "a text, b bigint, c text: x,1,UK|Total,7,FR"},

		{"stray quotes", "a\tb\n1\t\"x\n2\ty\"\n", nil, `a bigint, b text: 1,"x|2,y"`},
		{"late stray quotes", "a\tb\n" + strings.Repeat("1\tx\n", 2000) + "1\t\"x\n2\ty\"\n" + strings.Repeat("1\tx\n", 99), nil,
			`22P04 ...line 2002..."quote"...`},
		{"a quoted line break", "a\tb\n1\t\"x\ny\"\n", nil, "a bigint, b text: 1,x\ny"},

		{"another encoding", "a\nBrno \xe8\n", nil, `22021 ...line 2..."encoding"...`},
		{"the encoding as given", "a\nBrno \xe8\n§\uFEFFa\nč\n", options{"encoding": "windows-1250"}, "a text: Brno č|č"},
		{"the wrong encoding", "a\nx\xff\n", options{"encoding": "shift_jis"}, `22021 ...line 2..."encoding"...`},

		{"an order in another file", "d\n02/03/2024\n§d\n30/03/2024\n", nil, "d date: 2024-03-02|2024-03-30"},
		{"orders that conflict", "d\n03/30/2024\n§d\n30/03/2024\n", nil, "d text: 03/30/2024|30/03/2024"},
		{"conflicting orders, declared", "d\n03/30/2024\n§d\n30/03/2024\n", options{"types": "d date"}, "d date: 2024-03-30|2024-03-30"},
		{"marks that conflict", "a,p\nx,1.659\n§a;p\ny;2,5\n", nil, "a text, p text: x,1.659|y,2,5"},
		{"two currencies", "p\n£3.50\n§p\n$3.50\n", nil, "p text: £3.50|$3.50"},
		{"no header in any part", "Eve,\nFay,5\n§Gus,6\n", nil, "column1 text, column2 bigint: Eve,NULL|Fay,5|Gus,6"},
		{"a header in one part", "a,b\nEve,5\n§Gus,6\n", nil, `22P04 ...0.csv...1.csv..."header"...`},
		{"a word in one part", "a,b\nEve,5\n§Fay,none\nGus,6\n", nil, `22P04 ...1.csv...0.csv..."header"`},
		{"other columns as given", "a\n1\n§b\n2\n", options{"header": "true"}, "a bigint, b bigint: 1,NULL|NULL,2"},
		{"an escape as given", "a\tb\n\"x\t1\n§a\tb\n\"y\"\t2\n", options{"escape": `\`}, `a text, b bigint: "x,1|y,2`},
		{"parts of words", "Eve,Rome\nFay,Bonn\n§Gus,Oslo\n", nil, `22P04 ..."header"`},
		{"one header of years", "a,2023\nx,5\n§a,2023\ny,6\n", nil, "a text, 2023 bigint: x,5|y,6"},
		{"a delimiter in another file", "1,a|b\n§2,c\n", nil, "column1 bigint, column2 text: 1,a|b|2,c"},
		{"spaces in another file", "1, a\n§2,b\n", nil, "column1 bigint, column2 text: 1, a|2,b"},
		{"a type for one file's column", "a\n1\n§a,b\n2,3\n", options{"types": "b text"}, "a bigint, b text: 1,NULL|2,3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFolder(t)
			f.putParts(c.texts)
			f.expectOutcome(tables.Spec{Location: f.root, Options: c.options}, c.want)
		})
	}
}

func TestVerdictDoesNotDependOnHowRowsFallIntoFiles(t *testing.T) {
	families := [][]string{
		{"7", "-12", "1,5", "1.234", "2.5", "1.234,50", "007", "$3", "€4", "NA", "1e30", "x"},
		{"2024-01-02", "01/02/2024", "25/02/2024", "02/25/2024", "1/2/55", "3/25/24", "2024-01-02 03:04:05", ""},
	}
	rapid.Check(t, func(r *rapid.T) {
		family := rapid.SampledFrom(families).Draw(r, "family")
		const header = "n;v\n"
		whole, parts := header, header
		for i, value := range rapid.SliceOfN(rapid.SampledFrom(family), 1, 5).Draw(r, "values") {
			if i > 0 && rapid.Bool().Draw(r, "cut") {
				parts += "§" + header
			}
			whole, parts = whole+"1;"+value+"\n", parts+"1;"+value+"\n"
		}
		var outcomes [2]string
		for i, texts := range []string{whole, parts} {
			f := newFolder(t)
			f.putParts(texts)
			outcomes[i], _, _ = strings.Cut(f.outcome(tables.Spec{Location: f.root}), " file ")
		}
		if outcomes[0] != outcomes[1] {
			r.Fatalf("one file gives %s, but several give %s", outcomes[0], outcomes[1])
		}
	})
}

func TestStoredTypesAlterNoLaterValue(t *testing.T) {
	const refused = `... file "1.csv", line 2: column "v"...REFRESH TABLE...`
	for _, c := range []struct{ first, later, want string }{
		{"2024-01-01", "2024-01-02 10:30:00", refused},
		{"2024-01-01 01:00", "2024-01-02 10:30:00+02", refused},
		{"12", "007", refused},
		{"12", "1.5", refused},
		{"1.5", `"12,18"`, refused},
		{"$1.50", "€1.50", refused},
		{"1e-30", "9007199254740993", refused},
		{"true", "no", refused},
		{"12", "13.0", "k text, v bigint: a,12|b,13"},
		{"1.5", "2.125", "k text, v numeric: a,1.500|b,2.125"},
		{"2024-01-01 01:00", "2024-01-02", "...a,2024-01-01 01:00:00|b,2024-01-02 00:00:00"},
	} {
		t.Run(c.first+" then "+c.later, func(t *testing.T) {
			f := newFolder(t)
			f.put("0.csv", []byte("k,v\na,"+c.first+"\n"))
			columns, err := f.Infer(t.Context(), tables.Spec{Location: f.root})
			f.check(err)
			f.put("1.csv", []byte("k,v\nb,"+c.later+"\n"))
			f.expectOutcome(tables.Spec{Location: f.root, Columns: columns}, c.want)
		})
	}
	for _, c := range [][2]column{
		{col("v", types.Date, "2024-01-01"), col("v", types.Timestamp, "2024-01-01 10:30")},
		{col("v", numeric(5, 1), "1.5"), col("v", numeric(5, 2), "1.25")},
		{col("v", types.Float4, "1.5"), col("v", types.Float8, "0.1")},
		{col("v", types.Int8, "7"), col("v", types.Text, "007")},
	} {
		f := newFolder(t)
		f.write("1.parquet", c[1])
		f.expectOutcome(tables.Spec{Location: f.root, Columns: []types.Field{{Name: "v", Type: c[0].Type}}}, "42804 ...1.parquet...REFRESH TABLE...")
	}
}

func TestColumnListHidesNoFirstRow(t *testing.T) {
	f := newFolder(t)
	f.putParts("Eve,none\nFay,5\n§Gus,6\n")
	columns := []types.Field{{Name: "a", Type: types.Text}, {Name: "b", Type: types.Text}}
	f.expectOutcome(tables.Spec{Location: f.root, Columns: columns, Declared: true}, `22P04 ...0.csv..."header"`)
}

func TestZeroBytesInJSON(t *testing.T) {
	for _, text := range []string{`{"a":"x\u0000y"}`, `{"a\u0000":1}`, `{"a":["\u0000"]}`} {
		f := newFolder(t)
		f.put("a.json", []byte(text))
		f.expectOutcome(tables.Spec{Location: f.root}, "22P05 ...line 1...")
	}
}
