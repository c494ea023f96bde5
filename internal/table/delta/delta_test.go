package delta_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/s3mock"
	"github.com/dfd-sql/dfd/pgerror"
)

func TestEachStatementSeesTheLatestCommit(t *testing.T) {
	w := create(t, numbers...)
	w.expect("SELECT count(*) FROM t", "0")
	w.expect("PREPARE total AS SELECT sum(n) FROM t", "")
	w.commit(w.add("a", "SELECT 1 AS n"), w.add("b", "SELECT 2 AS n"))
	w.expect("EXECUTE total", "3")
	w.commit(w.add("c", "SELECT 4 AS n"), action("remove", "a"), `{"futureAction":{}}`)
	w.expect("EXECUTE total", "6")
	w.expect("SELECT n, _file LIKE '%/b' FROM '"+w.root+"/' ORDER BY n", "2 t, 4 f")
	w.expect("CREATE EXTERNAL TABLE old STORED AS delta LOCATION '"+w.root+"' OPTIONS (version '1')", "")
	w.expect("SELECT sum(n) FROM old", "3")

	// The table is made anew, with as many versions.
	w.check(os.RemoveAll(w.root))
	w.version = 0
	w.commit(numbers...)
	w.commit(w.add("d", "SELECT 8 AS n"))
	w.commit(w.add("e", "SELECT 16 AS n"))
	w.expect("EXECUTE total", "24")
	w.expect("SELECT sum(n) FROM old", "8")

	w.check(os.RemoveAll(w.root))
	w.expectError("TABLE t", pgerror.UndefinedFile, "_delta_log")
	w.save("plain.parquet", "SELECT 32 AS n")
	w.expect("SELECT * FROM '"+w.root+"'", "32")
}

func TestCheckpoints(t *testing.T) {
	const id = "checkpoint.6374b053-df23-479b-b2cf-c9c550132b49"
	for kind, write := range map[string]func(w *writer, a, b string){
		"classic": func(w *writer, a, b string) {
			w.checkpoint(logName(5, "checkpoint.parquet"), numbers[0], numbers[1], a, b, action("remove", "a"))
			w.put("_delta_log/_last_checkpoint", []byte(`{"version":5}`))
		},
		"in parts": func(w *writer, a, b string) {
			w.checkpoint(logName(5, "checkpoint.0000000001.0000000002.parquet"), numbers[0], a)
			w.checkpoint(logName(5, "checkpoint.0000000002.0000000002.parquet"), numbers[1], b)
			w.checkpoint(logName(6, "checkpoint.0000000001.0000000002.parquet"), numbers...) // It is unfinished.
			w.put("_delta_log/_last_checkpoint", []byte(`{"version":6}`))
		},
		"JSON with a sidecar": func(w *writer, a, b string) {
			w.checkpoint("_delta_log/_sidecars/s.parquet", a, b)
			w.put(logName(5, id+".json"), []byte(numbers[0]+"\n"+numbers[1]+"\n"+action("sidecar", "s.parquet")))
			w.put("_delta_log/_last_checkpoint", []byte(`{"vers`))
		},
		"Parquet with a sidecar": func(w *writer, a, b string) {
			w.checkpoint("_delta_log/_sidecars/s.parquet", a, b)
			w.checkpoint(logName(5, id+".parquet"), numbers[0], numbers[1], action("sidecar", "s.parquet"))
		},
	} {
		t.Run(kind, func(t *testing.T) {
			w := create(t, numbers...)
			w.check(os.Remove(w.path(logName(0, "json"))))
			write(w, w.add("a", "SELECT 1 AS n"), w.add("b", "SELECT 2 AS n"))
			w.version = 6
			w.commit(w.add("c", "SELECT 4 AS n"), action("remove", "b"))
			w.expect("SELECT sum(n) FROM t", "5")
			w.expect("ALTER TABLE t OPTIONS (ADD version '5')", "")
			w.expect("SELECT sum(n) FROM t", "3")
			w.expectError("ALTER TABLE t OPTIONS (SET version '4')", pgerror.UndefinedFile, logName(0, "json"))
		})
	}
}

func TestDeletionVectors(t *testing.T) {
	w := create(t, numbers...)
	size := fmt.Sprintf(`"size":%d`, w.save("a b", "SELECT generate_series(0, 99999)::bigint AS n"))
	const missing = "SELECT g FROM generate_series(0, 99999) g EXCEPT TABLE t ORDER BY 1"
	inline := vector("i", z85(bitmap(0, 70000)), 0, 70000)
	w.commit(action("add", "a%20b", size, inline))
	w.expect(missing, "0, 70000")

	const name = "ab/deletion_vector_30313233-3435-3637-3839-616263646566.bin"
	w.put(name, vectorFile(1, 2, 99999))
	relative := vector("u", "ab"+z85([]byte("0123456789abcdef")), 1, 2, 99999)
	w.commit(action("add", "a%20b", size, relative), action("remove", "a%20b", inline))
	w.expect(missing, "1, 2, 99999")
	w.expect("SELECT count(*) FROM t", "99997")
	w.expect("SELECT right(path, 3), records, deleted_records FROM table_files('"+w.root+"')", "a b (null) 3")

	absolute := vector("p", "file:"+w.path("v.bin"), 5)
	w.commit(action("remove", "a%20b", relative), action("add", "a%20b", size, absolute))
	w.expectError(missing, pgerror.UndefinedFile, "v.bin")
	for i := 1; i < len(vectorFile(5)); i++ {
		flipped := vectorFile(5)
		flipped[i] ^= 1
		for _, data := range [][]byte{flipped, vectorFile(5)[:i]} {
			w.put("v.bin", data)
			w.expectError("TABLE t", pgerror.DataCorrupted, "v.bin")
		}
	}
	w.put("v.bin", vectorFile(5))
	w.expect(missing, "5")

	// Some writers mark the bytes that the last five digits lack, and others pad them.
	whole := z85(bitmap(3))
	marked := vector("i", whole[:len(whole)-5]+"##093", 3)
	w.commit(action("remove", "a%20b", absolute), action("add", "a%20b", size, marked))
	w.expect(missing, "3")

	w.commit(action("add", "a%20b", size))
	w.expectError("TABLE t", pgerror.DataCorrupted, logName(5, "json"))
}

func TestColumnsFollowTheTable(t *testing.T) {
	const mapped = `"configuration":{"delta.columnMapping.mode":"name"}`
	w := create(t, protocol("columnMapping", "typeWidening"),
		metadata(structOf(field("a", "integer", "p1"), field("b", "string", "p2"), field("c", "float", "p3")), mapped))
	w.commit(w.add("1", "SELECT 1 AS p1, 'one' AS p2, 0.1::real AS p3",
		stats(`{"numRecords":1,"minValues":{"p3":0.1},"maxValues":{"p3":0.1}}`)))
	w.expect("CREATE VIEW without_b AS SELECT a FROM t", "")
	w.expect("CREATE VIEW with_b AS SELECT b FROM t", "")
	w.expect("CREATE VIEW on_path AS SELECT b FROM '"+w.root+"'", "")

	widened := strings.Replace(field("c", "double", "p3"), `"metadata":{`, `"metadata":{"delta.typeChanges":[{}],`, 1)
	w.commit(metadata(structOf(field("renamed", "string", "p2"), field("a", "long", "p1"), widened,
		field("p1", "date", "p4")), mapped),
		w.add("2", "SELECT 5000000000 AS p1, 'two' AS p2, date '2020-02-02' AS p4"))
	w.expect("TABLE t ORDER BY a", "one 1 0.10000000149011612 (null), two 5000000000 (null) 2020-02-02")
	w.expect("SELECT a FROM t WHERE c > 0.1", "1")
	w.expect("TABLE without_b ORDER BY 1", "1, 5000000000")
	w.expectError("TABLE with_b", pgerror.UndefinedColumn, `"b"`)
	w.expectError("TABLE on_path", pgerror.UndefinedColumn, `"b"`)
	w.expect("CREATE VIEW later AS SELECT * FROM t WHERE a = 1", "")
	w.expect("SELECT renamed, a FROM later", "one 1")
	w.expect("SELECT * FROM t FOR SYSTEM_TIME AS OF '2020-01-02 12:00+00'", "1 one 0.1")

	const columns = "SELECT column_name FROM information_schema.columns WHERE table_name = 't' ORDER BY ordinal_position"
	w.expect("REFRESH TABLE t", "")
	w.expect(columns, "renamed, a, c, p1")
}

func TestNestedFieldsAreMapped(t *testing.T) {
	swapped := structOf(field("x", "long", "y"), field("y", "string", "x"), field("z", "long", "new"))
	w := create(t, protocol("columnMapping"),
		metadata(structOf(field("s", swapped, "p")), `"configuration":{"delta.columnMapping.mode":"name"}`))
	held := arrow.StructOf(arrow.Field{Name: "x", Type: arrow.BinaryTypes.String},
		arrow.Field{Name: "y", Type: arrow.PrimitiveTypes.Int32}, arrow.Field{Name: "z", Type: arrow.PrimitiveTypes.Int64})
	rows := w.arrowFile(`[{"p":{"x":"text","y":7,"z":8}}]`, arrow.Field{Name: "p", Type: held})
	w.commit(w.add("a", "SELECT * FROM '"+rows+"'"), w.add("b", "SELECT 1 AS other"))
	w.expect("SELECT s, (s).y FROM t WHERE (s).x = 7", `{"x": 7, "y": "text", "z": null} text`)
}

func TestPruningOpensNoFile(t *testing.T) {
	w := create(t, protocol("deletionVectors"),
		metadata(structOf(field("day", "date"), field("n", "long")), `"partitionColumns":["day"]`))
	day := func(text string) string { return `"partitionValues":{"day":` + text + `}` }
	between := func(least, most int) string {
		const text = `{"numRecords":1,"minValues":{"n":%d},"maxValues":{"n":%d},"tightBounds":false}`
		return stats(fmt.Sprintf(text, least, most))
	}
	w.commit(w.add("a", "SELECT 1 AS n", day(`"2020-01-01"`), between(1, 1)),
		w.add("b", "SELECT 2 AS n", day("null"), between(2, 2)),
		action("add", "absent", `"size":9`, day(`"2020-01-02"`), between(10, 20), vector("p", "absent.bin", 1)))
	w.expect("SELECT n FROM t WHERE day = '2020-01-01'", "1")
	w.expect("SELECT n FROM t WHERE day IS NULL", "2")
	w.expect("SELECT count(day), sum(n) FROM t WHERE n < 10", "1 3")
	w.expectError("SELECT * FROM t WHERE n <= 10", pgerror.UndefinedFile, "absent")
}

func TestInexactStatisticsLoseNoRow(t *testing.T) {
	for _, c := range []struct{ kind, value, said string }{
		{"string", "'abcdef'::text", `"abc"`},
		{"string", "'ab😀'::text", `"ab\ufffd"`},
		{"double", "'NaN'::float8", `1.5`},
		{"float", "0.1::real", `0.10000000149011612`},
		{"long", "9007199254740993", `9007199254740993`},
		{"decimal(30,2)", "12345678901234567890.12::numeric(30,2)", `1.2345678901234567e19`},
		{"decimal(10,2)", "0.29::numeric(10,2)", `0.28999999999999998`},
		{"date", "date '1969-12-31'", `"1969-12-31"`},
		{"date", "date '1500-01-01'", `"1499-12-23"`},
		{"timestamp", "timestamptz '2020-01-01 00:00:00.001999+00'", `"2020-01-01T01:00:00.001+01:00"`},
		{"timestamp_ntz", "timestamp '1969-12-31 23:59:59.999001'", `"1970-01-01T00:00:00.000"`},
	} {
		w := create(t, protocol(), metadata(structOf(field("v", c.kind))))
		said := stats(fmt.Sprintf(`{"numRecords":1,"minValues":{"v":%s},"maxValues":{"v":%[1]s}}`, c.said))
		w.commit(w.add("a", "SELECT "+c.value+" AS v", said), w.add("b", "SELECT "+c.value+" AS v", stats("{")))
		for _, op := range []string{"=", "<=", ">="} {
			w.expect("SELECT count(*) FROM t WHERE v "+op+" "+c.value, "2")
		}
	}
}

func TestHistory(t *testing.T) {
	w := create(t, numbers...)
	w.commit(`{"commitInfo":{"operation":"WRITE"}}`, w.add("a", "SELECT 1 AS n"))
	stamp := func(millis int64) string { return fmt.Sprintf(`{"commitInfo":{"inCommitTimestamp":%d}}`, millis) }
	w.commit(stamp(1609459200000), w.add("b", "SELECT 2 AS n"), metadata(structOf(field("n", "long")),
		`"configuration":{"delta.enableInCommitTimestamps":"true","delta.inCommitTimestampEnablementVersion":"2"}`))
	w.commit(stamp(1640995200000), w.add("c", "SELECT 4 AS n"))
	w.expect("SET timezone = 'UTC'", "")
	w.expect("SELECT version, committed_at::date, operation FROM table_snapshots('"+w.root+"')",
		"0 2020-01-01 (null), 1 2020-01-02 WRITE, 2 2021-01-01 (null), 3 2022-01-01 (null)")
	for at, want := range map[string]string{
		"2020-01-01": "(null)", "2020-01-02": "1", "2020-12-31": "1",
		"2021-01-01": "3", "2022-01-01": "7", "3000-01-01": "7",
	} {
		w.expect("SELECT sum(n) FROM t FOR SYSTEM_TIME AS OF '"+at+"'", want)
	}
	w.expect("SELECT n FROM t EXCEPT SELECT n FROM t FOR SYSTEM_TIME AS OF '2021-06-01'", "4")
	w.expect("SELECT count(*) FROM table_files('"+w.root+"', version => 2)", "2")
	w.expectError("SELECT * FROM t FOR SYSTEM_TIME AS OF '2019-12-31'", pgerror.InvalidParameterValue, "2019-12-31")
	w.expectError("SELECT * FROM table_files('"+t.TempDir()+"')", pgerror.WrongObjectType, "not the folder")

	w.expect("CREATE ROLE guest", "")
	w.expect("GRANT SELECT (n) ON t TO guest", "")
	w.expect("SET ROLE guest", "")
	w.expect("SELECT sum(n) FROM t", "7")
	w.expectError("SELECT n FROM t FOR SYSTEM_TIME AS OF now()", pgerror.InsufficientPrivilege, "t")
	w.expectError("SELECT * FROM table_snapshots('"+w.root+"')", pgerror.InsufficientPrivilege, "file")
}

func TestBadInput(t *testing.T) {
	commit := logName(1, "json")
	for _, c := range []struct {
		commit  string
		code    pgerror.Code
		mention string
	}{
		{protocol("catalogManaged"), pgerror.FeatureNotSupported, "catalogManaged"},
		{`{"protocol":{"minReaderVersion":4}}`, pgerror.FeatureNotSupported, "version 4"},
		{metadata(structOf(field("v", "interval"))), pgerror.FeatureNotSupported, "interval"},
		{metadata(structOf(field("n", "long")), `"format":{"provider":"orc"}`), pgerror.FeatureNotSupported, "orc"},
		{action("add", "a", vector("x", "", 1)), pgerror.FeatureNotSupported, `"x"`},
		{action("add", "hdfs://host/a"), pgerror.FeatureNotSupported, "hdfs"},
		{action("add", "absent", `"size":9`), pgerror.UndefinedFile, "absent"},
		{action("add", "a", vector("i", "00000", 1)), pgerror.DataCorrupted, "deletion vector"},
		{action("add", "a", vector("i", z85(bitmap(1))[:40]+"%%%%%", 1)), pgerror.DataCorrupted, "deletion vector"},
		{"", pgerror.DataCorrupted, commit},
		{`{"add":{"path":"a"`, pgerror.DataCorrupted, commit},
		{action("add", "%zz"), pgerror.DataCorrupted, commit},
		{metadata("{"), pgerror.DataCorrupted, commit},
		{metadata(structOf(field("n", "long"), field("n", "long"))), pgerror.DataCorrupted, commit},
		{metadata(structOf(field("n", "long")), `"partitionColumns":["m"]`), pgerror.DataCorrupted, commit},
		{
			metadata(structOf(field("n", "long")), `"partitionColumns":["n"]`) +
				action("add", "a", `"partitionValues":{"n":"x"}`),
			pgerror.DataCorrupted, commit,
		},
	} {
		w := create(t, numbers...)
		w.commit(c.commit)
		w.expectError("TABLE t", c.code, c.mention)
	}

	w := create(t, numbers...)
	w.commit(w.add("a.parquet", "SELECT 1 AS n"))
	at := " STORED AS delta LOCATION '" + w.root + "'"
	w.expectError("CREATE EXTERNAL TABLE u (n int)"+at, pgerror.FeatureNotSupported, "columns")
	options := map[string]string{"version '2'": "version 2", "version 'x'": `"x"`, "header 't'": "header"}
	for option, mention := range options {
		w.expectError("CREATE EXTERNAL TABLE u"+at+" OPTIONS ("+option+")", pgerror.InvalidParameterValue, mention)
	}
	w.expectError("SELECT * FROM '"+w.root+"/*.parquet'", pgerror.FeatureNotSupported, "Delta Lake")
	w.expectError("SELECT * FROM read_parquet('"+w.root+"')", pgerror.FeatureNotSupported, "Delta Lake")
	w.expectError("COPY t TO '"+w.root+"/b.parquet'", pgerror.FeatureNotSupported, "Delta Lake")
	w.expectError("COPY t TO '"+w.root+"/more/' (FORMAT parquet)", pgerror.FeatureNotSupported, "Delta Lake")
	w.expectError("INSERT INTO t VALUES (1)", pgerror.WrongObjectType, `"t"`)
	w.version++
	w.commit(action("remove", "a.parquet"))
	w.expectError("TABLE t", pgerror.UndefinedFile, logName(2, "json"))
	w.put(logName(3, "checkpoint.parquet"), []byte("not Parquet"))
	w.expectError("TABLE t", pgerror.DataCorrupted, logName(3, "checkpoint.parquet"))
}

func TestPathsInTheLogMustBeAllowed(t *testing.T) {
	w := create(t, numbers...)
	w.commit(w.add("a", "SELECT 1 AS n"))
	// Workers may read the warehouse, and a table must not.
	warehouse := filepath.Join(filepath.Dir(w.root), "warehouse")
	asPath := connect(t, dfd.Options{Warehouse: warehouse, Paths: []string{w.root}, AllowPaths: []string{t.TempDir()}})
	named := connect(t, dfd.Options{AllowPaths: []string{w.root}})
	asPath.expect("TABLE orders", "1")
	named.expect("SELECT * FROM '"+w.root+"'", "1")

	w.save("../warehouse/private", "SELECT 2 AS n")
	private := filepath.Join(warehouse, "private")
	w.check(os.Symlink(private, w.path("link")))
	for _, add := range []string{
		action("add", "../warehouse/private"), action("add", "%2E%2E/warehouse/private"), action("add", "file://"+private),
		action("add", "link"), action("add", "b", vector("p", "file:"+private, 1)),
	} {
		w.commit(add)
		asPath.expectError("TABLE orders", pgerror.InsufficientPrivilege, "outside the allowed paths")
		named.expectError("SELECT * FROM '"+w.root+"'", pgerror.InsufficientPrivilege, "outside the allowed paths")
		w.commit(strings.Replace(add, "add", "remove", 1))
	}
	connect(t, dfd.Options{Paths: []string{filepath.Dir(w.root)}}).expect("TABLE orders", "1")
}

func TestInABucket(t *testing.T) {
	server := s3mock.Start(t)
	w := create(t, numbers...)
	uploaded := map[string]bool{}
	upload := func() {
		w.check(fs.WalkDir(os.DirFS(w.root), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || uploaded[name] {
				return err
			}
			data, err := os.ReadFile(w.path(name))
			server.Put("gold/orders/"+name, data)
			uploaded[name] = true
			return err
		}))
	}
	w.commit(w.add("a", "SELECT 1 AS n"))
	w.checkpoint(logName(1, "checkpoint.parquet"), numbers[0], numbers[1], w.add("a", "SELECT 1 AS n"))
	upload()
	c := connect(t, dfd.Options{Paths: []string{"s3://lake/gold"}})
	c.expect("SELECT * FROM orders, 's3://lake/gold/orders' again", "1 1")

	// Another engine commits as soon as the statement has first listed the log.
	w.commit(w.add("b", "SELECT 2 AS n"))
	var (
		mu   sync.Mutex
		read []string
	)
	server.Intercept(func(out http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		mu.Lock()
		defer mu.Unlock()
		serve(out, r)
		if strings.Contains(r.URL.Query().Get("prefix"), "_delta_log") {
			upload()
		} else if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "_delta_log") {
			read = append(read, path.Base(r.URL.Path))
		}
	})
	const twice = "SELECT (SELECT sum(n) FROM orders), (SELECT sum(n) FROM 's3://lake/gold/orders')"
	c.expect(twice, "1 1")
	c.expect(twice, "3 3")
	c.expect(twice, "3 3")
	mu.Lock()
	defer mu.Unlock()
	if got, want := strings.Join(read, " "), path.Base(logName(2, "json")); got != want {
		t.Errorf("warm statements read %q of the log, want only %q", got, want)
	}
}

func TestAFileIsReplacedByOneOfItsNameAndSize(t *testing.T) {
	w := create(t, numbers...)
	for i, c := range []struct{ id, modified string }{{"a", "1"}, {"b", "1"}, {"b", "2"}} {
		w.check(os.RemoveAll(w.root))
		w.version = 0
		w.commit(numbers[0], metadata(structOf(field("n", "long")), `"id":`+quote(c.id)),
			w.add("a", fmt.Sprintf("SELECT %d::bigint AS n", i), `"modificationTime":`+c.modified))
		w.check(os.Chtimes(w.path(logName(0, "json")), time.Time{}, time.Unix(int64(i), 0)))
		w.expect(fmt.Sprint("SELECT n FROM t WHERE n = ", i), fmt.Sprint(i))
	}
}
