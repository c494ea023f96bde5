package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd/internal/plan"
	tables "github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestColumnsAreMatchedByName(t *testing.T) {
	f := newFolder(t)
	f.write("1.parquet", col("id", types.Int4, "1"), col("old", types.Text, "x"))
	f.write("sub/000000_0", col("new", types.Bool, "t"), col("ID", types.Int4, "2"), col("new", types.Int4, "5"))
	for _, marker := range []string{"_SUCCESS", ".1.parquet.crc", "README.md", "_temporary/0/a.parquet"} {
		f.put(marker, []byte("not data"))
	}
	f.put("empty", nil)
	f.expect(f.open(""), "id integer, old text, new boolean, new_1 integer", "1,x,NULL,NULL", "2,NULL,t,5")

	table, err := f.Open(t.Context(), tables.Spec{Location: f.root, Columns: []types.Field{{Name: "OLD", Type: types.Text}}, WithFileColumn: true})
	f.check(err)
	f.expect(table, "OLD text, _file text", "x,"+f.path("1.parquet"), "NULL,"+f.path("sub/000000_0"))
}

func TestTypesWiden(t *testing.T) {
	for _, c := range []struct {
		a, b          types.Type
		in, want, out string
	}{
		{types.Int2, types.Int8, "-1|5000000000", "bigint", "-1|5000000000"},
		{types.Int4, numeric(4, 2), "2000000000|1.50", "numeric(12,2)", "2000000000.00|1.50"},
		{numeric(38, 0), numeric(5, 4), "7|0.1234", "numeric(42,4)", "7.0000|0.1234"},
		{types.Float4, types.Float8, "0.5|0.1", "double precision", "0.5|0.1"},
		{types.Int8, types.Float4, "16777217|0.5", "double precision", "16777217|0.5"},
		{types.Date, types.Timestamp, "2020-02-29|2020-01-01 01:00", "timestamp without time zone", "2020-02-29 00:00:00|2020-01-01 01:00:00"},
		{types.Bytea, types.Text, "some unmarked text|b", "text", "some unmarked text|b"},
		{types.ArrayOf(types.Int4), types.ArrayOf(types.Int8), "{1,NULL}|{}", "bigint[]", "{1,NULL}|{}"},
	} {
		t.Run(c.want, func(t *testing.T) {
			f, in := newFolder(t), strings.Split(c.in, "|")
			f.write("a.parquet", col("c", c.a, "NULL", in[0]))
			f.write("b.parquet", col("c", c.b, in[1]))
			f.expect(f.open(""), "c "+c.want, strings.Split("NULL|"+c.out, "|")...)
		})
	}
}

func TestDeclaredColumns(t *testing.T) {
	f := newFolder(t)
	f.write("a.parquet", col("n", types.Int8, "1", "70000"), col("d", numeric(9, 2), "9.95", "-1.00"), col("s", types.Text, "2020-01-02", "NULL"))
	f.expect(f.open("", types.Field{Name: "s", Type: types.Date}, types.Field{Name: "d", Type: numeric(3, 1).Dynamic()}, types.Field{Name: "n", Type: types.Text}),
		"s date, d numeric(3,1), n text", "2020-01-02,10.0,1", "NULL,-1.0,70000")

	for _, tooSmall := range []types.Field{{Name: "n", Type: types.Int2}, {Name: "d", Type: numeric(2, 2)}} {
		table := f.open("", tooSmall)
		_, err := f.scan(table, f.splits(table, plan.SplitRequest{}), nil, 1)
		f.expectError(err, pgerror.NumericValueOutOfRange, "a.parquet", `column "`+tooSmall.Name)
	}
	_, err := f.Infer(t.Context(), tables.Spec{Location: f.root, Columns: []types.Field{{Name: "n", Type: types.Date}}})
	f.expectError(err, pgerror.DatatypeMismatch, "a.parquet")
	_, err = f.Infer(t.Context(), tables.Spec{Location: f.root, Columns: []types.Field{{Name: "misspelt", Type: types.Date}}})
	f.expectError(err, pgerror.UndefinedColumn, "misspelt")
}

func TestPartitions(t *testing.T) {
	f := newFolder(t)
	f.write("y=2023/day=2023-01-02/zip=01234/a.parquet", col("v", types.Int4, "1"))
	f.write("y=2024/day=__HIVE_DEFAULT_PARTITION__/zip=a%2Fb/a.parquet", col("v", types.Int4, "2"))
	table := f.open("")
	f.expect(table, "v integer, y bigint, day date, zip text", "1,2023,2023-01-02,01234", "2,2024,NULL,a/b")
	for want, bound := range map[string]plan.Bound{
		"2,2024,NULL,a/b":         {Field: 1, Min: types.IntValue(2024), Max: types.Null},
		"1,2023,2023-01-02,01234": {Field: 2, Min: types.Null, Max: types.Null},
	} {
		rows, err := f.scan(table, f.splits(table, within(bound)), nil, 1)
		if err != nil || strings.Join(rows, "|") != want {
			t.Errorf("got %q, %v; want %s", rows, err, want)
		}
	}
}

func TestGlobs(t *testing.T) {
	f := newFolder(t)
	for i, name := range []string{"a1.parquet", "a[2].parquet", "x/a3.parquet", "x/y/b4.parquet"} {
		f.write(name, col("n", types.Int4, fmt.Sprint(i+1)))
	}
	for pattern, want := range map[string]string{
		"*.parquet": "1 2", "a?.parquet": "1", "a[2].parquet": "2", "*/a*": "3", "**/a?.parquet": "1 3", "x/**": "3 4", "**/**/b*": "4", "[x]": "3 4",
	} {
		f.expect(f.open(pattern), "n integer", strings.Fields(want)...)
	}
}

func TestRefusals(t *testing.T) {
	f := newFolder(t)
	for _, name := range []string{"delta/a.parquet", "hudi/a.parquet", "iceberg/data/a.parquet", "clash/a.parquet"} {
		f.write(name, col("c", types.Int4, "1"))
	}
	f.write("clash/b.parquet", col("c", types.Date, "2020-01-01"))
	for _, name := range []string{"delta/_delta_log/0.json", "hudi/.hoodie/x", "iceberg/metadata/v1.metadata.json", "bad/a.parquet", "a.orc", "empty/_SUCCESS"} {
		f.put(name, []byte("not data"))
	}
	for _, c := range []struct {
		spec     tables.Spec
		code     pgerror.Code
		mentions string
	}{
		{tables.Spec{Location: f.path("delta")}, pgerror.FeatureNotSupported, "Delta"},
		{tables.Spec{Location: f.path("delta/*.parquet")}, pgerror.FeatureNotSupported, "Delta"},
		{tables.Spec{Location: f.path("hudi")}, pgerror.FeatureNotSupported, "Hudi"},
		{tables.Spec{Location: f.path("iceberg")}, pgerror.FeatureNotSupported, "Iceberg"},
		{tables.Spec{Location: f.path("a.orc")}, pgerror.FeatureNotSupported, "orc"},
		{tables.Spec{Location: "other://bucket/a.parquet"}, pgerror.FeatureNotSupported, "other"},
		{tables.Spec{Location: f.path("missing.parquet")}, pgerror.UndefinedFile, "missing.parquet"},
		{tables.Spec{Location: f.path("empty")}, pgerror.UndefinedFile, "empty"},
		{tables.Spec{Location: f.path("bad/z*")}, pgerror.UndefinedFile, "z*"},
		{tables.Spec{Location: f.path("bad/[")}, pgerror.InvalidParameterValue, "["},
		{tables.Spec{Location: f.path("bad")}, pgerror.DataCorrupted, "bad/a.parquet"},
		{tables.Spec{Location: f.path("clash")}, pgerror.DatatypeMismatch, "a.parquet b.parquet"},
		{tables.Spec{Location: f.path("clash"), Options: map[string]string{"header": "true"}}, pgerror.InvalidParameterValue, "header"},
	} {
		_, err := f.Open(t.Context(), c.spec)
		f.expectError(err, c.code, strings.Fields(c.mentions)...)
	}
	f.expect(f.open("empty", types.Field{Name: "c", Type: numeric(5, 2)}), "c numeric(5,2)")
}

func TestChangedFiles(t *testing.T) {
	f := newFolder(t)
	f.write("a.parquet", col("n", types.Int4, "1"))
	before := f.open("")
	if f.open("") != before {
		t.Error("an unchanged table was made again")
	}
	f.write("a.parquet", col("n", types.Int4, "2", "3"))
	f.write("b.parquet", col("n", types.Int4, "4"))
	f.expect(f.open(""), "n integer", "2", "3", "4")

	splits := f.splits(before, plan.SplitRequest{})
	_, err := f.scan(before, splits, nil, 1)
	f.expectError(err, pgerror.IOError, f.path("a.parquet"))
	f.check(os.Remove(f.path("a.parquet")))
	_, err = f.scan(before, splits, nil, 1)
	f.expectError(err, pgerror.UndefinedFile, f.path("a.parquet"))
}

func TestDiscover(t *testing.T) {
	f := newFolder(t)
	id, a, b := col("id", types.Int4, "1"), col("a", types.Int4, "1"), col("b", types.Int4, "1")
	f.write("lake/Users.snappy.parquet", id, a)
	f.write("lake/events/1.parquet", id, a)
	f.write("lake/events/2.parquet", id, a, b)
	f.write("lake/hive/k=1/0", id)
	f.put("lake/queries/1.sql", []byte("select 1"))
	f.put("lake/LICENSE", []byte("text"))
	f.write("loose/x.parquet", id, a)
	f.write("loose/y.parquet", id, b)
	f.write("mixed/good.parquet", id)
	f.write("mixed/delta/a.parquet", id)
	f.put("mixed/delta/_delta_log/0.json", []byte("{}"))
	f.write("office/sales.parquet", id)
	f.put("office/sales.xlsx", []byte("not read"))
	f.put("office/~$sales.xlsx", []byte("the mark of an open workbook"))
	for _, name := range []string{"a.arrows", "a.csv", "b.orc", "b.tsv", "c.avro", "c.json"} {
		f.put("copies/"+name, []byte("1\n"))
	}
	for location, want := range map[string]string{
		"copies":           "a.arrows:a.arrows a:a.csv b.orc:b.orc b:b.tsv c.avro:c.avro c:c.json",
		"lake":             "users:Users.snappy.parquet events:events hive:hive",
		"lake/events/":     "events:events",
		"lake/events/1.p*": "events:1.p*",
		"lake/hive":        "hive:hive",
		"loose":            "x:x.parquet y:y.parquet",
		"office":           "sales:sales.parquet sales.xlsx:sales.xlsx",
		"loose/x.parquet":  "x:x.parquet",
		"mixed":            "delta:delta good:good.parquet",
	} {
		tables, err := Discover(t.Context(), f.cache, nil, f.root+"/"+location)
		var got []string
		for _, table := range tables {
			got = append(got, table.Name+":"+filepath.Base(table.Spec.Location))
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, %v; want %s", location, got, err, want)
		}
	}
}
