package dfd_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/restmock"
)

// lakehouse is a cluster whose schema sales is a REST catalog, with its tables in a folder.
type lakehouse struct {
	*testing.T
	*restmock.Server
	folder  string
	engines []*dfd.Engine
	// one and other are sessions, on different nodes if there are several.
	one, other *dfd.Session
}

func startLakehouse(t *testing.T, nodes int) *lakehouse {
	l := &lakehouse{T: t, folder: t.TempDir()}
	l.Server = restmock.Start(t, l.folder)
	l.engines = startCluster(t, nodes, func(int) dfd.Extension { return dfd.Extension{Name: "none"} }).engines
	l.one, l.other = connect(t, l.engines[0], asText), connect(t, l.engines[nodes-1], asText)
	l.run(l.one, "CREATE EXTERNAL SCHEMA sales STORED AS iceberg LOCATION '"+l.URL+"'")
	return l
}

// run runs each statement as a transaction of its own, unless the session is in a block.
func (l *lakehouse) run(s *dfd.Session, statements ...string) {
	l.Helper()
	for _, sql := range statements {
		if _, err := s.Exec(l.Context(), sql); err != nil {
			l.Fatalf("%s: %v", sql, err)
		}
	}
}

func (l *lakehouse) expect(sql, want string) {
	l.Helper()
	expect(l, l.one, sql, want)
}

// files counts those in the folder whose names end so.
func (l *lakehouse) files(suffix string) (n int) {
	_ = filepath.WalkDir(l.folder, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && strings.HasSuffix(path, suffix) {
			n++
		}
		return err
	})
	return n
}

const sameRows = "SELECT count(*) FROM ((TABLE sales.t EXCEPT ALL TABLE twin) UNION ALL (TABLE twin EXCEPT ALL TABLE sales.t)) d"

// Random writes must leave an Iceberg table with the rows of a managed one, within transactions too.
func TestIcebergWritesAgreeWithAManagedTable(t *testing.T) {
	for i, options := range []string{
		`"commit.manifest.min-count-to-merge" = 3`,
		"partitioned_by = 'month(day), bucket(2, id)', sorted_by = 'label'",
		"partitioned_by = 'truncate(1, label), truncate(2000, price)'",
	} {
		t.Run(options, func(t *testing.T) {
			l, random := startLakehouse(t, 1+2*(i%2)), rand.New(rand.NewPCG(uint64(i), 0))
			const columns = "(id int NOT NULL, day date, label text, price numeric(9,2))"
			l.run(l.one, "CREATE TABLE sales.t "+columns+" WITH ("+options+")", "CREATE TEMP TABLE twin "+columns)
			for round := range 10 {
				l.run(l.one, "BEGIN")
				for range 1 + random.IntN(3) {
					write := randomWrite(random)
					got, want := must(l.one.Exec(t.Context(), fmt.Sprintf(write, "sales.t"))), must(l.one.Exec(t.Context(), fmt.Sprintf(write, "twin")))
					if got != want {
						t.Errorf("%s: %v, want %v", write, got, want)
					}
				}
				l.expect(sameRows, "0")
				l.run(l.one, []string{"COMMIT", "COMMIT", "ROLLBACK"}[random.IntN(3)])
				if round%4 == 3 {
					l.run(l.other, "VACUUM sales.t", "PURGE HISTORY OF sales.t")
				}
				l.expect(sameRows, "0")
				for _, where := range []string{"id = 17", "day > '1970-01-10'", "label = 'é1'", "price < -3", "day IS NULL"} {
					const count = "SELECT count(*) FROM %s WHERE %s"
					l.expect(fmt.Sprintf(count, "sales.t", where), ask(t, l.one, fmt.Sprintf(count, "twin", where)))
				}
			}
		})
	}
}

// randomWrite returns a statement that has a verb for the name of its table.
func randomWrite(random *rand.Rand) string {
	from, step := random.IntN(60), 2+random.IntN(5)
	rows := fmt.Sprintf(`SELECT n, '1969-12-01'::date + nullif(n, 20), (ARRAY['a', 'é', NULL])[1 + mod(n, 3)] || mod(n, 2), n / 2.0 - 10
		FROM generate_series(%d, %d) n`, from, from+25)
	switch random.IntN(12) {
	case 0, 1, 2, 3:
		return "INSERT INTO %s " + rows
	case 4, 5:
		return fmt.Sprintf("DELETE FROM %%s WHERE mod(id, %d) = 0 AND id > %d", step, from)
	case 6:
		return fmt.Sprintf("DELETE FROM %%s WHERE id < %d", from)
	case 7, 8:
		return fmt.Sprintf("UPDATE %%s SET day = day + 30, price = price + 1 WHERE mod(id, %d) = 1", step)
	case 9, 10:
		return "MERGE INTO %s t USING (" + rows + `) s (id, day, label, price) ON t.id = s.id
			WHEN MATCHED AND mod(s.id, 2) = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET label = 'm'
			WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.day, s.label, s.price)`
	}
	return "TRUNCATE %s"
}

func TestIcebergKeepsEveryType(t *testing.T) {
	l := startLakehouse(t, 1)
	l.run(l.one, `CREATE TABLE source AS SELECT true b, 1::int2 i2, -2 i4, 3::int8 i8, 1.5::real f4, 'NaN'::float8 f8,
			(-12.34)::numeric(9,2) d9, 1e25::numeric(30,3) d30, repeat('é', 20)::varchar(30) s, '\x00ff'::bytea y,
			gen_random_uuid() u, '1900-02-03'::date d, '01:02:03.5'::time t, '1969-12-31 23:59:59.9'::timestamp ts, now() tz,
			ARRAY[1, NULL]::int2[] a`,
		"INSERT INTO source DEFAULT VALUES")
	for i, by := range []string{"b, i4, i8, f4, f8, d9, d30, s, y, u, d, t, ts, tz", "year(d), hour(ts), day(tz), bucket(d30, 7), bucket(3, u)"} {
		table := fmt.Sprint("sales.t", i)
		l.run(l.one, "CREATE TABLE "+table+" WITH (partitioned_by = '"+by+"') AS TABLE source", "VACUUM FULL "+table)
		l.expect("SELECT * FROM "+table+" ORDER BY b", ask(t, l.one, "SELECT * FROM source ORDER BY b"))
		l.expect("SELECT count(*) FROM "+table+" WHERE s = repeat('é', 20) AND f8 > 1 AND d30 = 1e25 AND ts < '1970-01-01'", "1")
	}
	file := "'" + filepath.Join(t.TempDir(), "rows.csv") + "' (FORMAT csv)"
	l.run(l.one, "COPY source TO "+file, "CREATE TABLE sales.copied (LIKE source)", "COPY sales.copied FROM "+file)
	l.expect("TABLE sales.copied ORDER BY b", ask(t, l.one, "TABLE source ORDER BY b"))
	l.run(l.one, "CREATE TABLE sales.visits AS SELECT * FROM 'docs/testdata/data/visits.parquet'")
	l.expect("TABLE sales.visits", ask(t, l.one, "SELECT * FROM 'docs/testdata/data/visits.parquet'"))
	l.expect("UPDATE sales.visits SET geo.country = 'XX' WHERE geo.country = 'FR' RETURNING 1 AS one",
		ask(t, l.one, "SELECT 1 FROM 'docs/testdata/data/visits.parquet' WHERE geo.country = 'FR'"))
}

func TestAlteringAnIcebergTable(t *testing.T) {
	l := startLakehouse(t, 1)
	l.run(l.one, "CREATE TABLE sales.t (id int NOT NULL, gone text, price numeric(5,2)) WITH (partitioned_by = 'price')",
		"INSERT INTO sales.t VALUES (1, 'old', -1.5), (2, 'old', -1.5)",
		"ALTER TABLE sales.t DROP gone, ADD gone text, ALTER id TYPE bigint, ALTER price TYPE numeric(20,2), ALTER id DROP NOT NULL",
		"ALTER TABLE sales.t RENAME id TO n",
		"ALTER TABLE sales.t SET (partitioned_by = 'bucket(4, n)', sorted_by = 'gone')",
		"ALTER TABLE sales.t ADD IF NOT EXISTS n int, DROP IF EXISTS absent",
		"COMMENT ON COLUMN sales.t.n IS 'a number'",
		"INSERT INTO sales.t VALUES (NULL, 1e10, 'new'), (5e9, 0, 'new')",
		"DELETE FROM sales.t WHERE n = 1",
		"ALTER TABLE sales.t RENAME TO u")
	l.expect("SELECT n, price, coalesce(gone, '-') FROM sales.u WHERE n > 0 ORDER BY n", "2 -1.50 -, 5000000000 0.00 new")
	l.expect("SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'u'", "n bigint, price numeric, gone text")
	l.expect("SELECT is_insertable_into FROM information_schema.tables WHERE table_name = 'u'", "YES")
	l.expect("SELECT col_description('sales.u'::regclass, 1)", "a number")
	l.run(l.one, "CREATE VIEW v AS SELECT n FROM sales.u", "UPDATE v SET n = 3 WHERE n > 2", "INSERT INTO v VALUES (4)")
	l.expect("SELECT sum(n), count(price) FROM sales.u", "9 3")
	for sql, want := range map[string]string{
		"ALTER TABLE sales.u DROP price":                         "2BP01",
		"ALTER TABLE sales.u RENAME n TO m":                      "2BP01",
		"DROP TABLE sales.u":                                     "2BP01",
		"ALTER TABLE sales.u ALTER n TYPE int":                   "0A000",
		"ALTER TABLE sales.u ADD PRIMARY KEY (n)":                "0A000",
		"ALTER TABLE sales.u ADD n int":                          "42701",
		"ALTER TABLE sales.u SET (partitioned_by = 'day(n)')":    "42804",
		"CREATE TABLE sales.u (n int)":                           "42P07",
		"CREATE TABLE sales.x (n int PRIMARY KEY)":               "0A000",
		"CREATE TABLE sales.x (n int DEFAULT 1)":                 "0A000",
		"CREATE TABLE sales.x (n interval)":                      "0A000",
		"CREATE TABLE sales.x (n int) WITH (format_version = 3)": "0A000",
		"CREATE TABLE sales.x (n int) WITH (sorted = 'n')":       "22023",
		"CREATE TABLE sales.x (n int) WITH (sorted_by = 'm')":    "42703",
		"CREATE TABLE sales.x AS SELECT 'infinity'::date":        "22008",
		"CREATE TABLE sales.x AS SELECT 1 / (n - 2) FROM v":      "22012",
		"SELECT * FROM sales.u FOR UPDATE":                       "42809",
	} {
		expectIn(t, l.one, sql, want)
	}
	const mapping = `("schema.name-mapping.default" = 'x')`
	expectIn(t, l.one, "ALTER TABLE sales.u SET "+mapping, "22023")
	expectIn(t, l.one, "CREATE TABLE sales.x (n int) WITH "+mapping, "22023")
	l.run(l.one, "DROP TABLE sales.u CASCADE")
	l.expect("SHOW TABLES", "")
}

func TestIcebergTransactions(t *testing.T) {
	l := startLakehouse(t, 3)
	l.run(l.one, "CREATE TABLE own (n int)", "CREATE TABLE sales.u (n int)",
		"BEGIN", "CREATE TABLE sales.t AS SELECT generate_series(1, 3) n", "SAVEPOINT s", "INSERT INTO sales.t VALUES (9)",
		"ROLLBACK TO s", "DELETE FROM sales.t WHERE n = 2")
	l.expect("SELECT tablename FROM pg_tables WHERE schemaname = 'sales'", "t, u")
	expectIn(t, l.other, "TABLE sales.t", "42P01")
	l.run(l.one, "COMMIT")
	expect(t, l.other, "TABLE sales.t ORDER BY n", "1, 3")

	before := l.files("")
	const write = "INSERT INTO sales.t VALUES (4)"
	for _, statements := range [][2]string{
		{write, "INSERT INTO own VALUES (1)"}, {"INSERT INTO own VALUES (1)", write}, {write, "INSERT INTO sales.u VALUES (1)"},
		{write, "CREATE TABLE more ()"}, {write, "DROP TABLE sales.u"},
		{"SELECT", "WITH w AS (" + write + ") INSERT INTO own VALUES (1)"},
		{"SELECT", "WITH w AS (" + write + ") INSERT INTO sales.u VALUES (1)"},
	} {
		l.run(l.one, "BEGIN", statements[0])
		expectIn(t, l.one, statements[1], "0A000", "in one transaction")
		l.run(l.one, "COMMIT")
	}
	l.run(l.one, "BEGIN READ ONLY")
	expectIn(t, l.one, write, "25006")
	l.run(l.one, "ROLLBACK")
	l.expect("SELECT (SELECT count(*) FROM sales.t), (SELECT count(*) FROM own)", "2 0")
	if after := l.files(""); after != before {
		t.Errorf("transactions that failed have left %d files", after-before)
	}

	l.run(l.one, "COMMENT ON TABLE sales.t IS 'old'")
	l.run(l.one, "DROP TABLE sales.t; CREATE TABLE sales.t (word text); INSERT INTO sales.t VALUES ('new')")
	l.expect("SELECT coalesce(obj_description('sales.t'::regclass), 'none')", "none")
	l.run(l.one, "PREPARE add AS INSERT INTO sales.t SELECT max(word) || '!' FROM sales.t", "EXECUTE add", "EXECUTE add")
	expect(t, l.other, "TABLE sales.t ORDER BY 1", "new, new!, new!!")
}

func TestIcebergCommitsAreValidated(t *testing.T) {
	l := startLakehouse(t, 1)
	const conflict = "40001"
	for i, c := range []struct{ first, meanwhile, want string }{
		{"INSERT INTO t VALUES (5)", "DELETE FROM t", "5"},
		{"DELETE FROM t WHERE n = 1", "INSERT INTO t VALUES (1)", "1, 2, 3"},
		{"DELETE FROM t WHERE n = 1", "UPDATE t SET n = 7 WHERE n = 2", "3, 7"},
		{"INSERT INTO t VALUES (5)", "ALTER TABLE t ALTER n TYPE bigint", "1, 2, 3, 5"},
		{"UPDATE t SET n = 8 WHERE n = 1", "UPDATE t SET n = 9 WHERE n = 1", conflict},
		{"UPDATE t SET n = 8 WHERE n = 1", "VACUUM FULL t", conflict},
		{"UPDATE t SET n = 8", "DELETE FROM t WHERE n = 2", conflict},
		{"VACUUM FULL t", "DELETE FROM t WHERE n = 2", conflict},
		{"TRUNCATE t", "INSERT INTO t VALUES (5)", conflict},
		{"ALTER TABLE t ADD a int", "ALTER TABLE t ADD b int", conflict},
		{"INSERT INTO t VALUES (5)", "DROP TABLE t", conflict},
		{"INSERT INTO t VALUES (5)", "DROP TABLE t; CREATE TABLE t (n int)", conflict},
		{"INSERT INTO t VALUES (5)", "ALTER TABLE t ADD m int, ADD o int, DROP m, DROP o", "1, 2, 3, 5"},
	} {
		table := fmt.Sprint(" sales.t", i)
		name := func(sql string) string { return regexp.MustCompile(` t\b`).ReplaceAllString(sql, table) }
		l.run(l.one, name("CREATE TABLE t (n int)"), name("INSERT INTO t VALUES (1), (2), (3)"), "BEGIN", name(c.first))
		l.run(l.other, name(c.meanwhile))
		if c.want == conflict {
			expectIn(t, l.one, "COMMIT", conflict)
			continue
		}
		l.run(l.one, "COMMIT")
		l.expect(name("TABLE t ORDER BY n"), c.want)
	}
}

func TestRepeatableReadKeepsToAnIcebergVersion(t *testing.T) {
	l := startLakehouse(t, 1)
	const begin, add = "BEGIN ISOLATION LEVEL REPEATABLE READ", "UPDATE sales.t SET n = n + 1"
	l.run(l.one, "CREATE TABLE sales.t AS SELECT 1 n", begin, "SAVEPOINT s", "TABLE sales.t", "ROLLBACK TO s")
	l.run(l.other, add)
	l.expect("TABLE sales.t", "1")
	l.run(l.one, "UPDATE sales.t SET n = 10")
	expectIn(t, l.one, "COMMIT", "40001")

	l.run(l.one, begin)
	l.expect("TABLE sales.t", "2")
	l.run(l.other, add)
	l.run(l.one, "INSERT INTO sales.t VALUES (7)", "COMMIT AND CHAIN")
	l.expect("TABLE sales.t ORDER BY n", "3, 7")
	l.run(l.one, "ROLLBACK", "BEGIN", "TABLE sales.t")
	l.run(l.other, add)
	l.expect("TABLE sales.t ORDER BY n", "4, 8")

	l.run(l.one, "COMMIT", "SET default_transaction_isolation = 'repeatable read'", "TABLE sales.t")
	l.run(l.other, add)
	l.expect("TABLE sales.t ORDER BY n", "5, 9")
}

func TestRepeatableReadKeepsToADeltaVersion(t *testing.T) {
	l, folder := startLakehouse(t, 1), t.TempDir()
	commit := func(version int, actions string) {
		file := filepath.Join(t.TempDir(), "rows.parquet")
		l.run(l.other, "COPY (SELECT 1 n) TO '"+file+"' (FORMAT parquet)")
		data := must(os.ReadFile(file))
		actions += fmt.Sprintf(`{"add":{"path":"%d.parquet","size":%d,"partitionValues":{},"dataChange":true}}`, version, len(data))
		if err := errors.Join(
			os.MkdirAll(filepath.Join(folder, "_delta_log"), 0o700),
			os.WriteFile(fmt.Sprintf("%s/%d.parquet", folder, version), data, 0o600),
			os.WriteFile(fmt.Sprintf("%s/_delta_log/%020d.json", folder, version), []byte(actions+"\n"), 0o600),
		); err != nil {
			t.Fatal(err)
		}
	}
	const schema = `{"type":"struct","fields":[{"name":"n","type":"integer","nullable":true,"metadata":{}}]}`
	commit(0, fmt.Sprintf(`{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"d","format":{"provider":"parquet"},"schemaString":%q,"partitionColumns":[],"configuration":{}}}
`, schema))
	l.run(l.one, "CREATE EXTERNAL TABLE d STORED AS delta LOCATION '"+folder+"'", "BEGIN ISOLATION LEVEL REPEATABLE READ", "TABLE d")
	commit(1, "")
	l.expect("SELECT sum(n) FROM d", "1")
	l.run(l.one, "COMMIT")
	l.expect("SELECT sum(n) FROM d", "2")
}

func TestAReplacedIcebergTableHasNoHistory(t *testing.T) {
	for keepsFiles, files := range map[bool]int{false: 1, true: 2} {
		l := startLakehouse(t, 1)
		l.run(l.one, fmt.Sprintf(`CREATE TABLE sales.t WITH ("gc.enabled" = '%t') AS SELECT 'old' word`, !keepsFiles))
		id := ask(t, l.one, "SELECT version FROM table_snapshots('sales.t')")
		l.Put("t", strings.Replace(l.Metadata("t"), `"refs":{`, `"refs":{"a-tag":{"type":"tag","snapshot-id":`+id+`},`, 1))
		past := "SELECT * FROM sales.t FOR SYSTEM_TIME AS OF '" + ask(t, l.one, "SELECT clock_timestamp() FROM pg_sleep(0.01)") + "'"
		const replace = "DROP TABLE sales.t; CREATE TABLE sales.t AS SELECT 'new' word"
		l.run(l.one, "SELECT pg_sleep(0.01)", "BEGIN", replace)
		expectIn(t, l.one, past, "22023")
		l.run(l.one, "ROLLBACK")
		l.expect(past, "old")

		l.run(l.one, replace)
		expectIn(t, l.other, past, "22023")
		l.expect("SELECT word, (SELECT count(*) FROM table_snapshots('sales.t')) FROM sales.t", "new 1")
		if strings.Contains(l.Metadata("t"), "a-tag") || l.files(".parquet") != files {
			t.Errorf("%d data files are left, want %d and no tag in %s", l.files(".parquet"), files, l.Metadata("t"))
		}
	}
}

func TestAnUnknownIcebergCodecIsRefused(t *testing.T) {
	l := startLakehouse(t, 1)
	const codec = `"write.parquet.compression-codec"`
	expectIn(t, l.one, "CREATE TABLE sales.t (n int) WITH ("+codec+" = 'zsdt')", "22023", "zsdt")
	l.run(l.one, "CREATE TABLE sales.t (n int) WITH ("+codec+" = 'ZSTD')")
	expectIn(t, l.one, "ALTER TABLE sales.t SET ("+codec+" = 'brotli')", "22023", "brotli")
	l.run(l.one, "ALTER TABLE sales.t SET ("+codec+" = 'uncompressed')", "ALTER TABLE sales.t RESET ("+codec+")")
}

func TestVacuumTakesOneIcebergTable(t *testing.T) {
	l := startLakehouse(t, 1)
	l.run(l.one, "CREATE TABLE own ()", "CREATE TABLE sales.a AS SELECT 1 n", "CREATE TABLE sales.b AS SELECT 1 n")
	expectIn(t, l.one, "VACUUM sales.a, sales.b", "0A000")
	l.run(l.one, "INSERT INTO sales.a VALUES (2)", "INSERT INTO sales.b VALUES (2)")
	expectIn(t, l.one, "VACUUM sales.a, sales.b", "0A000")
	l.run(l.one, "VACUUM FULL sales.a, own, sales.a")
	l.expect("SELECT sum(n), count(DISTINCT _file) FROM sales.a", "3 1")
}

func TestRowsAreNotCommittedToAForgottenIcebergSpec(t *testing.T) {
	l := startLakehouse(t, 1)
	l.run(l.one, "CREATE TABLE sales.t (n int)", "BEGIN", "INSERT INTO sales.t VALUES (1)")
	l.Put("t", strings.ReplaceAll(l.Metadata("t"), `spec-id":0`, `spec-id":1`))
	expectIn(t, l.one, "COMMIT", "40001")
}

func TestAnIcebergTableThatHasTakenANameIsLeftAlone(t *testing.T) {
	l := startLakehouse(t, 1)
	l.run(l.one, "CREATE TABLE sales.t (n int)")
	for i, sql := range []string{"DROP TABLE sales.t", "ALTER TABLE sales.t RENAME TO u"} {
		l.run(l.one, "BEGIN", sql)
		l.run(l.other, fmt.Sprint("ALTER TABLE sales.t RENAME TO old", i), "CREATE TABLE sales.t AS SELECT 7 n")
		expectIn(t, l.one, "COMMIT", "40001")
		l.expect("TABLE sales.t", "7")
	}
}

func TestDroppingAnIcebergTableObeysTheLatestProperties(t *testing.T) {
	l := startLakehouse(t, 1)
	purges := make(chan string, 1)
	l.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if r.Method == http.MethodDelete {
			purges <- r.FormValue("purgeRequested")
		}
		serve(w, r)
	})
	const keep = `ALTER TABLE sales.t SET ("gc.enabled" = 'false')`
	for _, c := range []struct{ own, others, want string }{
		{"SELECT", "SELECT", "true"}, {keep, "SELECT", "false"}, {"SELECT", keep, "false"},
	} {
		l.run(l.one, "CREATE TABLE sales.t (n int)", "BEGIN", c.own, "DROP TABLE sales.t")
		l.run(l.other, c.others)
		l.run(l.one, "COMMIT")
		if got := <-purges; got != c.want {
			t.Errorf("with %s, and %s meanwhile, purgeRequested is %s", c.own, c.others, got)
		}
	}
}

func TestConcurrentIcebergWritersLoseNothing(t *testing.T) {
	l := startLakehouse(t, 3)
	l.run(l.one, "CREATE TABLE sales.t AS SELECT 0 id, 0 n")
	var writers sync.WaitGroup
	for _, engine := range l.engines {
		s := connect(t, engine, asText)
		writers.Go(func() {
			for range 4 {
				expect(t, s, "INSERT INTO sales.t VALUES (1, 1)", "")
				expect(t, s, "UPDATE sales.t SET n = n + 1 WHERE id = 0", "")
			}
		})
	}
	writers.Wait()
	l.expect("SELECT id, sum(n) FROM sales.t GROUP BY id ORDER BY id", "0 12, 1 12")
}

func TestAnIcebergCommitWithoutAnAnswer(t *testing.T) {
	l := startLakehouse(t, 1)
	l.run(l.one, "CREATE TABLE sales.t (n int)")
	failCommits := func(status int, applies bool) {
		l.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			if r.Method != http.MethodPost {
				serve(w, r)
				return
			}
			if applies {
				serve(httptest.NewRecorder(), r)
			}
			w.WriteHeader(status)
		})
	}
	for _, status := range []int{http.StatusGatewayTimeout, http.StatusConflict} {
		failCommits(status, true)
		l.run(l.one, "INSERT INTO sales.t VALUES (1)")
	}
	failCommits(http.StatusForbidden, false)
	expectIn(t, l.one, "INSERT INTO sales.t VALUES (2)", "42501")
	failCommits(http.StatusInternalServerError, false)
	expectIn(t, l.one, "INSERT INTO sales.t VALUES (3)", "40003")
	l.expect("TABLE sales.t", "1, 1")
	if data, metadata := l.files(".parquet"), l.files(".avro"); data != 3 || metadata != 6 {
		t.Errorf("there are %d data files and %d of metadata, want those of the commits that were or may be made", data, metadata)
	}
}

// Some catalogs accept two commits that arrive at once, and keep only the later.
func TestAnIcebergCommitThatIsOverwrittenIsMadeAgain(t *testing.T) {
	l := startLakehouse(t, 1)
	l.run(l.one, "CREATE TABLE sales.t (n int)")
	empty := l.Metadata("t")
	l.run(l.one, "INSERT INTO sales.t VALUES (1)")
	rivals := l.Metadata("t")
	l.Put("t", empty)
	l.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if serve(w, r); r.Method == http.MethodPost {
			l.Intercept(nil)
			l.Put("t", rivals)
		}
	})
	l.run(l.one, "INSERT INTO sales.t VALUES (2)")
	l.expect("TABLE sales.t ORDER BY n", "1, 2")
}

func TestMaintainingAnIcebergTable(t *testing.T) {
	l := startLakehouse(t, 1)
	l.run(l.one, "CREATE TABLE sales.t (n int, odd bool) WITH (partitioned_by = 'odd')")
	for i := range 3 {
		l.run(l.one, fmt.Sprintf("INSERT INTO sales.t SELECT n, mod(n, 2) = 1 FROM generate_series(%d1, %[1]d4) n", i))
	}
	then := "'" + ask(t, l.one, "SELECT clock_timestamp() FROM pg_sleep(0.01)") + "'"
	l.run(l.one, "SELECT pg_sleep(0.01)", "DELETE FROM sales.t WHERE n = 1", "VACUUM sales.t", "VACUUM sales.t")
	l.run(l.one, "CREATE VIEW history AS SELECT * FROM table_snapshots('sales.t')")
	l.expect("SELECT operation FROM history", "append, append, append, delete, replace")
	l.expect("SELECT records, deleted_records FROM table_files('sales.t') ORDER BY 1", "5 0, 6 0")
	l.expect("SELECT count(*), count(DISTINCT _file) FROM sales.t", "11 2")

	l.run(l.one, "PURGE HISTORY OF sales.t BEFORE TIMESTAMP "+then)
	l.expect("SELECT count(*) FROM sales.t FOR SYSTEM_TIME AS OF "+then, "12")
	l.run(l.one, "PURGE HISTORY OF sales.t")
	expectIn(t, l.one, "SELECT count(*) FROM sales.t FOR SYSTEM_TIME AS OF "+then, "22023")
	l.expect("SELECT sum(n) FROM sales.t", "149")
	if n := l.files(".parquet"); n != 2 {
		t.Errorf("%d files of data and deletes are left, want 2", n)
	}
}

func TestIcebergTablesThatCannotBeWritten(t *testing.T) {
	l := startLakehouse(t, 1)
	l.run(l.one, "CREATE TABLE sales.t (n int, y bytea, a int[]) WITH (partitioned_by = 'n')")
	metadata := l.Metadata("t")
	for _, c := range []struct{ from, to, want string }{
		{`"format-version":2`, `"format-version":1`, "0A000 writing table \"t\", of Iceberg format version 1"},
		{`"format-version":2`, `"format-version":3`, "0A000 writing table \"t\", of Iceberg format version 3"},
		{`"binary"`, `"fixed[2]"`, "0A000 writing \"y\", of the Iceberg type fixed[2]"},
		{`"identity"`, `"zorder"`, "0A000 the Iceberg partition transform \"zorder\""},
		{`"element-required":false`, `"element-required":true`, "23502"},
	} {
		l.Put("t", strings.Replace(metadata, c.from, c.to, 1))
		expectIn(t, l.one, "INSERT INTO sales.t VALUES (1, 'ab', '{NULL}')", c.want)
		l.expect("SELECT count(*) FROM sales.t", "0")
	}
}

func TestWritingIcebergObeysGrants(t *testing.T) {
	l := startLakehouse(t, 1)
	l.run(l.one, "CREATE TABLE sales.t (n int)", "CREATE ROLE ann LOGIN; GRANT USAGE ON SCHEMA sales TO ann; GRANT INSERT ON sales.t TO ann")
	ann := connect(t, l.engines[0], dfd.SessionOptions{User: "ann"})
	l.run(ann, "INSERT INTO sales.t VALUES (1)")
	for _, sql := range []string{
		"INSERT INTO sales.t VALUES (1) RETURNING n", "DELETE FROM sales.t", "UPDATE sales.t SET n = 2", "TRUNCATE sales.t",
		"DROP TABLE sales.t", "ALTER TABLE sales.t ADD m int", "VACUUM sales.t", "PURGE HISTORY OF sales.t", "CREATE TABLE sales.u (n int)",
	} {
		expectIn(t, ann, sql, "42501")
	}
	l.run(l.one, "GRANT CREATE ON SCHEMA sales TO ann")
	expectIn(t, ann, "CREATE TABLE sales.u (n int) WITH (location = '/elsewhere')", "42501")
	l.run(ann, "CREATE TABLE sales.u AS SELECT 1 n", "ALTER TABLE sales.u RENAME TO w", "UPDATE sales.w SET n = n + 1", "DROP TABLE sales.w")
	l.run(l.one, "CREATE TABLE sales.w (n int)")
	expectIn(t, ann, "TABLE sales.w", "42501")
}

func TestAJoinSkipsTheBucketsOfOtherKeys(t *testing.T) {
	l := startLakehouse(t, 1)
	l.run(l.one, "CREATE TABLE sales.t WITH (partitioned_by = 'bucket(8, n)') AS SELECT generate_series(1, 80000) n",
		"CREATE TABLE keys AS SELECT 40000 n")
	const join = "SELECT count(*) FROM sales.t JOIN keys USING (n)"
	l.expect(join, "1")
	// Planning has read what it needs of them, so only a scan would now miss the other files.
	for path := range strings.SplitSeq(ask(t, l.one, "SELECT DISTINCT _file FROM sales.t EXCEPT SELECT _file FROM sales.t WHERE n = 40000"), ", ") {
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
	}
	l.expect(join, "1")
}
