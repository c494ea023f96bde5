package files

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/internal/plan"
	tables "github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func TestFolderHidesNothing(t *testing.T) {
	f := newFolder(t)
	f.write("mixed/jan.parquet", col("n", types.Int8, "1"))
	f.put("mixed/feb.csv", []byte("n\n2\n"))
	for _, location := range []string{"mixed", "mixed/*"} {
		f.expectOutcome(tables.Spec{Location: f.path(location)}, "42804 ...feb.csv...")
	}
	table, err := f.Open(t.Context(), tables.Spec{Format: tables.Parquet, Location: f.path("mixed")})
	f.check(err)
	f.expect(table, "n bigint", "1")
	f.expectRemark(table, "feb.csv|left out")

	f.put("out/q.csv", []byte("n\n2\n"))
	for _, name := range []string{"q.csv.metadata", "manifest", "manifest.json", "README.txt", "LICENSE", "~$q.csv", "q.metadata", "q-manifest.csv"} {
		f.put("out/"+name, []byte("\x00not data"))
	}
	for _, location := range []string{"out", "out/*"} {
		f.expectOutcome(tables.Spec{Location: f.path(location)}, "n bigint: 2")
	}
}

func TestPathInsideATableIsRefused(t *testing.T) {
	f := newFolder(t)
	for log, data := range map[string]string{
		"delta/_delta_log/0.json": "delta/day=1", "hudi/.hoodie/x": "hudi/2024/01", "iceberg/metadata/v1.metadata.json": "iceberg/data/day=1",
	} {
		f.put(log, []byte(`{"n":1}`))
		f.write(data+"/a.parquet", col("n", types.Int8, "1"))
		for _, location := range []string{data, data + "/a.parquet", data + "/*.parquet"} {
			f.expectOutcome(tables.Spec{Location: f.path(location)}, "0A000 ...holds a table of...")
		}
	}
	f.check(os.Symlink(f.path("delta/day=1"), f.path("link")))
	f.expectOutcome(tables.Spec{Location: f.path("link")}, "0A000 ...Delta...")
	f.expectOutcome(tables.Spec{Location: f.path("delta/_delta_log/0.json")}, "n bigint: 1")
}

func TestFilesWithNamesOfTheirOwnAreTablesToo(t *testing.T) {
	for names, want := range map[string]string{
		"buyers.csv sellers.csv manifest.json": "buyers sellers shop",
		"buyers2024.csv sellers2024.csv":       "buyers2024 sellers2024 shop",
		"part-1.csv part-2.csv":                "shop",
		"2024-01.csv shop.csv":                 "shop",
	} {
		f := newFolder(t)
		for name := range strings.FieldsSeq(names) {
			f.put("shop/"+name, []byte("id,name\n1,x\n"))
		}
		tables, err := Discover(t.Context(), f.cache, nil, f.path("shop"))
		f.check(err)
		var got []string
		for _, table := range tables {
			got = append(got, table.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got the tables %q, want %s", names, got, want)
		}
	}
}

func TestChildThatCannotBeListedIsDiscovered(t *testing.T) {
	f := newFolder(t)
	f.check(os.Mkdir(f.path("broken"), 0o777))
	f.check(os.Symlink("loop", f.path("broken/loop")))
	if tables, err := Discover(t.Context(), f.cache, nil, f.root); err != nil || len(tables) != 1 || tables[0].Name != "broken" {
		t.Errorf("got the tables %v and the error %v", tables, err)
	}
}

func TestColumnWithoutValuesTakesItsTypeFromOtherFiles(t *testing.T) {
	f := newFolder(t)
	f.write("1.parquet", col("a", types.Float8, "NULL"), col("b", types.Int4, "NULL"), col("c", types.Date, "NULL"))
	f.write("2.parquet", col("a", types.Int8, "9007199254740993"), col("b", types.Date, "2024-01-02"), col("c", types.Int4, "NULL"))
	f.expect(f.open(""), "a bigint, b date, c date", "NULL,NULL,NULL", "9007199254740993,2024-01-02,NULL")
}

func TestPartitionsOfTimesAndOfColumnsInTheFile(t *testing.T) {
	f := newFolder(t)
	f.write("n=1/at=2024-03-09 23%3A00%3A00/a.parquet", col("n", types.Int4, "9"))
	f.write("n=2/at=2024-03-10/a.parquet", col("n", types.Int4, "9"))
	f.expect(f.open(""), "n integer, at timestamp without time zone", "1,2024-03-09 23:00:00", "2,2024-03-10 00:00:00")
}

func TestKeyThatAPathHasTwice(t *testing.T) {
	f := newFolder(t)
	f.put("k=1/k=2/a.csv", []byte("a\n3\n"))
	f.expect(f.open(""), "a bigint, k bigint, k_1 bigint", "3,1,2")
}

func TestStoredTypesAlterNoLaterPartition(t *testing.T) {
	const refused = `22P02 ...partition "k"...REFRESH TABLE...`
	for _, c := range []struct{ first, later, want string }{
		{"1", "007", refused},
		{"1", "0x10", refused},
		{"true", "y", refused},
		{"2024-01-01", "today", refused},
		{"2024-01-01", "2024-01-02 10%3A30%3A00", refused},
		{"2024-01-01T00:00:00", "2024-01-02T10:30:00+02:00", refused},
		{"01", "02", "a bigint, k bigint: 1,1|2,2"},
		{"1", "NULL", "a bigint, k bigint: 1,1|2,NULL"},
		{"2024-01-01T01:00:00", "2024-01-02", "...1,2024-01-01 01:00:00|2,2024-01-02 00:00:00"},
	} {
		f := newFolder(t)
		f.put("k="+c.first+"/a.csv", []byte("a\n1\n"))
		columns, err := f.Infer(t.Context(), tables.Spec{Location: f.root})
		f.check(err)
		f.put("k="+c.later+"/a.csv", []byte("a\n2\n"))
		f.expectOutcome(tables.Spec{Location: f.root, Columns: columns}, c.want)
	}
}

func TestFloatsOfOneFileRoundNoElementOfAnother(t *testing.T) {
	for elements, want := range map[string]string{
		"{1,NULL,9007199254740993}":  `22003 file "1.parquet": column "v"...numeric[]...`,
		"{1,NULL,10000000000000000}": "v double precision[]: {1,NULL,1e+16}|{0.5}",
	} {
		f := newFolder(t)
		f.write("1.parquet", col("v", types.ArrayOf(types.Int8), elements))
		f.write("2.parquet", col("v", types.ArrayOf(types.Float8), "{0.5}"))
		f.expectOutcome(tables.Spec{Location: f.root}, want)
	}
}

func TestFloatsOfOneFileRoundNoNumberOfAnother(t *testing.T) {
	const refused = `22003 file "1.parquet": column "v"...numeric...`
	for _, c := range []struct {
		exact column
		want  string
	}{
		{col("v", types.Int8, "9007199254740993"), refused},
		{col("v", numeric(30, 20), "0.12345678901234567891"), refused},
		{col("v", types.Int8, "10000000000000000"), "v double precision: 1e+16|0.5"},
		{col("v", numeric(30, 20), "0.1"), "v double precision: 0.1|0.5"},
	} {
		f := newFolder(t)
		f.write("1.parquet", c.exact)
		f.write("2.parquet", col("v", types.Float8, "0.5"))
		f.expectOutcome(tables.Spec{Location: f.root}, c.want)
		declared := []types.Field{{Name: "v", Type: types.Float8}}
		f.expectOutcome(tables.Spec{Location: f.root, Columns: declared, Declared: true}, "v double precision: ...|0.5")
	}
}

// appendTo adds to a file, which then counts as just changed.
func (f *folder) appendTo(name, text string) {
	file, err := os.OpenFile(f.path(name), os.O_APPEND|os.O_WRONLY|os.O_CREATE, 0o666)
	f.check(err)
	_, err = file.WriteString(text)
	f.check(err)
	f.check(file.Close())
}

func (f *folder) age(name string, by time.Duration) {
	f.check(os.Chtimes(f.path(name), time.Time{}, time.Now().Add(-by)))
}

func TestGrowingFile(t *testing.T) {
	f := newFolder(t)
	f.appendTo("log.csv", "a,b\n1,2\n")
	listed := f.open("log.csv")
	f.appendTo("log.csv", "3,4\n5")
	f.expect(listed, "a bigint, b bigint", "1,2")

	spec := tables.Spec{Location: f.path("log.csv")}
	f.expectOutcome(spec, "a bigint, b bigint: 1,2|3,4")
	f.age("log.csv", time.Minute)
	f.expectOutcome(spec, "22P04 ...line 4...")

	// A file that was just saved without a last line break loses no row.
	f.appendTo("log.csv", ",6")
	f.age("log.csv", tables.RestTime-50*time.Millisecond)
	f.expectOutcome(spec, "a bigint, b bigint: 1,2|3,4|5,6")

	f.put("log.csv", []byte("a,b\n7,8\n9,10\n"))
	_, err := f.scan(listed, f.splits(listed, plan.SplitRequest{}), nil, 1)
	f.expectError(err, pgerror.IOError, "changed")
}

func TestNewFileWithHalfAHeader(t *testing.T) {
	f := newFolder(t)
	f.put("1.csv", []byte("name,amount\nx,1\n"))
	f.appendTo("2.csv", "name,am")
	written := make(chan struct{})
	time.AfterFunc(100*time.Millisecond, func() {
		defer close(written)
		f.appendTo("2.csv", "ount\n")
	})
	f.expectOutcome(tables.Spec{Location: f.root}, "name text, amount bigint: x,1")
	<-written
}

func TestFileThatGrowsByteByByteShowsOnlyWholeRecords(t *testing.T) {
	for name, c := range map[string]struct{ start, record string }{
		"log.csv": {"b,a\n", "\"é\n\",12345\n"}, "log.json": {"", `{"b":"é\n","a":12345}` + "\n"},
	} {
		f := newFolder(t)
		f.appendTo(name, c.start+c.record+c.record)
		stop, stopped := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(stopped)
			for i := 0; ; i++ {
				select {
				case <-stop:
					return
				case <-time.After(100 * time.Microsecond):
					f.appendTo(name, c.record[i%len(c.record):][:1])
				}
			}
		}()
		for range 20 {
			got := f.outcome(tables.Spec{Location: f.path(name)})
			rows := strings.Repeat("|é\n,12345", strings.Count(got, "|"))
			if want := fmt.Sprint("b text, a bigint: é\n,12345", rows); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		close(stop)
		<-stopped
	}
}
