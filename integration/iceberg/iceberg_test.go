package iceberg

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

// lake is three engines on one catalog. Each Iceberg table has a managed twin of the same name, which says what is right.
type lake struct {
	*testing.T
	nodes []*nodes.Node
	conn  *pgx.Conn
	py    *pyiceberg
	// trino is empty under -short, since it takes most of the time.
	trino trino
}

func (l lake) in(t *testing.T) lake {
	l.T = t
	return l
}

func (l lake) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l lake) sql(format string, args ...any) string {
	l.Helper()
	sql := fmt.Sprintf(format, args...)
	rows, err := query(l.Context(), l.conn, sql)
	if err != nil {
		l.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// both runs a statement on a table and on its twin. Each @ stands for the schema.
func (l lake) both(sql string) {
	l.Helper()
	l.sql("%s", strings.ReplaceAll(sql, "@", "sales."))
	l.sql("%s", strings.ReplaceAll(sql, "@", ""))
}

// file returns the path of one that has a query's rows.
func (l lake) file(query string) string {
	path := filepath.Join(l.TempDir(), "rows.parquet")
	l.sql("COPY (%s) TO '%s' (FORMAT parquet)", query, path)
	return path
}

func (l lake) expectSame(reader, got, want string) {
	l.Helper()
	if got != want {
		l.Errorf("%s reads %d rows\n%.600s\nwant %d\n%.600s", reader, strings.Count(got, "\n")+1, got, strings.Count(want, "\n")+1, want)
	}
}

// expectRead checks that every engine finds the twin's rows, of which Trino shows the given expressions.
func (l lake) expectRead(table, condition string, shown ...string) {
	l.Helper()
	const all = "SELECT t::text FROM %s t WHERE %s ORDER BY 1"
	want := l.sql(all, table, condition)
	l.expectSame("dfd", l.sql(all, "sales."+table, condition), want)

	path := filepath.Join(l.TempDir(), "rows.parquet")
	if err := l.py.call("read", table, condition, path); err != nil {
		l.Error(err)
	} else {
		l.expectSame("pyiceberg", l.sql(all, "'"+path+"'", "true"), want)
	}

	if l.trino == "" {
		return
	}
	list := "CAST(" + strings.Join(shown, " AS varchar), CAST(") + " AS varchar)"
	some := "SELECT " + list + " FROM %s t WHERE " + condition + " ORDER BY t.id, 1, 2"
	got, err := l.trino.query(l.Context(), fmt.Sprintf(some, "sales."+table))
	if err != nil {
		l.Error(err)
	} else {
		l.expectSame("Trino", got, l.sql(some, table))
	}
}

func startLake(t *testing.T) lake {
	catalog, _ := startSeaweedFS(t)
	catalog = oneCommitAtATime(t, catalog)
	store := startMinIO(t)
	l := lake{T: t, py: startPyiceberg(t, catalog, store)}
	l.nodes = nodes.Start(t, nodes.Options{Count: 3, Env: awsSettings(store), Args: []string{"--set", "dfd.distribute=always"}})
	l.conn = l.nodes[0].Connect(t)
	l.sql("CREATE EXTERNAL SCHEMA sales STORED AS iceberg LOCATION '%s' OPTIONS (create_namespace 'true')", catalog)
	if testing.Short() {
		return l
	}
	l.trino = startTrino(t, catalog, store)
	await(t, "Trino", func() error {
		_, err := l.trino.query(t.Context(), "SHOW SCHEMAS")
		return err
	})
	return l
}

func TestEnginesShareTables(t *testing.T) {
	l := startLake(t)
	t.Run("each kind of write", func(t *testing.T) { l.in(t).eachWrite() })
	t.Run("each type and transform", func(t *testing.T) { l.in(t).eachType() })
	t.Run("the others' writes", func(t *testing.T) { l.in(t).othersWrites() })
	t.Run("appends at once", func(t *testing.T) { l.in(t).appendsAtOnce() })
}

// orders returns a query for the rows that have some IDs.
func orders(from, to int) string {
	return fmt.Sprintf(`SELECT n::int8 id, '1969-12-30'::timestamp + n * interval '1 hour' ts, nullif('é' || mod(n, 7), 'é0') label,
		(n * 1.25 - 50)::numeric(9,2) price FROM generate_series(%d, %d) n`, from, to)
}

var shownOfOrders = []string{"id", "extract(day FROM ts)", "label", "price"}

func (l lake) eachWrite() {
	l.sql("CREATE TABLE sales.a WITH (partitioned_by = 'day(ts), bucket(2, id)', sorted_by = 'label') AS %s", orders(1, 80))
	l.sql("CREATE TABLE a AS %s", orders(1, 80))
	l.expectRead("a", "true", shownOfOrders...)
	for _, write := range []string{
		"INSERT INTO @a " + orders(81, 100),
		"DELETE FROM @a WHERE mod(id, 5) = 0 OR id < 24",
		"UPDATE @a SET price = -price, ts = ts + interval '1 day' WHERE mod(id, 3) = 0",
		"MERGE INTO @a a USING (" + orders(70, 110) + `) s ON a.id = s.id WHEN MATCHED AND s.id < 80 THEN DELETE
			WHEN MATCHED THEN UPDATE SET label = 'merged' WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.ts, s.label, s.price)`,
		"BEGIN; INSERT INTO @a " + orders(200, 210) + "; DELETE FROM @a WHERE id IN (26, 205); COMMIT",
		"ALTER TABLE @a ADD note text, ALTER price TYPE numeric(20,2); ALTER TABLE @a RENAME note TO remark; UPDATE @a SET remark = 'r' WHERE id = 31",
		"ALTER TABLE @a DROP remark",
		"ALTER TABLE sales.a SET (partitioned_by = 'truncate(1, label), month(ts)')",
		"VACUUM sales.a",
		"PURGE HISTORY OF sales.a",
		"TRUNCATE @a",
		"INSERT INTO @a " + orders(1, 9),
	} {
		l.Log(write)
		l.both(write)
		l.expectRead("a", "true", shownOfOrders...)
		if strings.HasPrefix(write, "UPDATE") || strings.HasPrefix(write, "VACUUM") {
			l.expectRead("a", "id = 33", shownOfOrders...)
		}
	}
	l.both("DROP TABLE @a")
	if l.py.call("read", "a", "true", filepath.Join(l.TempDir(), "rows.parquet")) == nil {
		l.Error("pyiceberg still finds a table that was dropped")
	}
}

func (l lake) eachType() {
	l.sql(`CREATE TABLE every AS SELECT n id, n = 1 b, n * -5000000000 i8, n * 1.5::real::float4 f, (n * -1.25)::numeric(9,2) d9,
		(n * 1e25)::numeric(30,3) d30, repeat('é', 19) || n s, '\x00ff'::bytea y, '1969-12-30'::date + n d, '01:02:03.5'::time tm,
		'1969-12-31 22:59:59.9'::timestamp + n * interval '1 hour' ts, '2024-02-29 12:00+02'::timestamptz tz, ARRAY[n, NULL] a
		FROM generate_series(0, 2) n`)
	l.sql("INSERT INTO every (id) VALUES (3)")
	for i, by := range []string{
		"b, i8, d9, d30, s, d, ts, tz",
		"year(d), hour(ts), day(tz), bucket(7, d30), bucket(5, d9), bucket(9, s), truncate(1000, i8), truncate(50, d9), bucket(3, y)",
	} {
		table := fmt.Sprint("every", i)
		l.sql("CREATE TABLE sales.%s WITH (partitioned_by = '%s') AS TABLE every", table, by)
		l.sql("CREATE TABLE %s AS TABLE every", table)
		for _, condition := range []string{"true", "d9 = -1.25", "i8 = -5000000000", "s = '" + strings.Repeat("é", 19) + "2'", "s IS NULL"} {
			l.expectRead(table, condition, "id", "b", "i8", "d9", "d30", "s", "d", "extract(hour FROM ts)", "a[1]")
		}
	}

	visits, err := filepath.Abs("../../docs/testdata/data/visits.parquet")
	l.check(err)
	l.both("CREATE TABLE @visits AS SELECT row_number() OVER (ORDER BY geo.country) id, geo, items FROM '" + visits + "'")
	l.both("DELETE FROM @visits WHERE id = 2")
	l.expectRead("visits", "true", "id", "geo.country", "cardinality(ARRAY[geo.lat])")
}

func (l lake) othersWrites() {
	first := l.file(orders(1, 60))
	l.check(l.py.call("create", "p", first))
	l.check(l.py.call("append", "p", first))
	l.sql("CREATE TABLE p AS %s", orders(1, 60))
	l.both("DELETE FROM @p WHERE mod(id, 4) = 0")
	l.check(l.py.call("delete", "p", "id < 10"))
	l.sql("DELETE FROM p WHERE id < 10")
	l.expectRead("p", "true", shownOfOrders...)
	if l.trino == "" {
		return
	}

	for _, write := range []string{
		"INSERT INTO @p (id, label) VALUES (100, 'trino')",
		"UPDATE @p SET label = 'changed' WHERE mod(id, 3) = 0",
		"DELETE FROM @p WHERE id IN (11, 13)",
	} {
		_, err := l.trino.query(l.Context(), strings.ReplaceAll(write, "@", "sales."))
		l.check(err)
		l.sql("%s", strings.ReplaceAll(write, "@", ""))
		l.both("UPDATE @p SET price = price + 1 WHERE mod(id, 7) = 0")
		l.expectRead("p", "true", shownOfOrders...)
	}

	// A commit fails if another engine has deleted one of its rows.
	l.sql("BEGIN; UPDATE sales.p SET label = 'late' WHERE id = 17")
	_, err := l.trino.query(l.Context(), "DELETE FROM sales.p WHERE id = 17")
	l.check(err)
	if _, err := query(l.Context(), l.conn, "COMMIT"); err == nil || !strings.Contains(err.Error(), "40001") {
		l.Errorf("a commit that contradicts Trino's gave %v", err)
	}
	l.sql("DELETE FROM p WHERE id = 17")
	l.sql("VACUUM sales.p")
	l.sql("PURGE HISTORY OF sales.p")
	l.expectRead("p", "true", shownOfOrders...)
}

func (l lake) appendsAtOnce() {
	const rounds = 12
	l.both("CREATE TABLE @race AS " + orders(0, 0))
	rows := l.file(orders(1, 3))
	var writers sync.WaitGroup
	write := func(once func() error) {
		writers.Go(func() {
			for range rounds {
				if err := once(); err != nil {
					l.Error(err)
				}
			}
		})
	}
	write(func() error { return l.py.call("append", "race", rows) })
	for _, node := range l.nodes[1:] {
		conn := node.Connect(l)
		write(func() error {
			_, err := query(l.Context(), conn, "INSERT INTO sales.race "+orders(1, 3))
			return err
		})
	}
	writers.Wait()
	l.sql("INSERT INTO race SELECT o.* FROM (%s) o, generate_series(1, %d)", orders(1, 3), len(l.nodes)*rounds)
	l.expectRead("race", "true", shownOfOrders...)
}

// Two nodes commit straight to the catalog, with signed requests, and keep the files in its own store.
func TestACatalogWithItsOwnStore(t *testing.T) {
	catalog, store := startSeaweedFS(t, "AWS_ACCESS_KEY_ID="+accessKey, "AWS_SECRET_ACCESS_KEY="+secretKey)
	cluster := nodes.Start(t, nodes.Options{Count: 2, Env: awsSettings(store)})
	l := lake{T: t, conn: cluster[0].Connect(t)}
	l.sql("CREATE EXTERNAL SCHEMA sales STORED AS iceberg LOCATION '%s' OPTIONS (create_namespace 'true', signing_name 's3')", catalog)
	l.sql("CREATE TABLE sales.t AS %s", orders(1, 10))
	l.sql("DELETE FROM sales.t WHERE id > 4")
	var writers sync.WaitGroup
	for _, node := range cluster {
		conn := node.Connect(t)
		writers.Go(func() {
			for range 10 {
				if _, err := query(t.Context(), conn, "INSERT INTO sales.t (id) VALUES (100)"); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	l.expectSame("dfd", l.sql("SELECT sum(id) FROM sales.t"), "2010")
}
