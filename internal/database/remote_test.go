package database_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/s3mock"
)

func TestAWarehouseInABucket(t *testing.T) {
	server := s3mock.Start(t)
	first, second := start(t, "s3://lake/w").connect(), start(t, "s3://lake/w/").connect()
	first.expect("CREATE TABLE t AS SELECT n FROM generate_series(1, 300000) n; INSERT INTO t VALUES (0)", "")
	second.expect("DELETE FROM t WHERE n % 2 = 1; UPDATE t SET n = -n WHERE n > 290000", "")
	first.expect("SELECT count(*), min(n), max(n) FROM t", "150001 -300000 290000")
	first.expect("SELECT sum(memory_used) FROM dfd.nodes", "0")

	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		r.Header.Del("If-None-Match")
		serve(w, r)
	})
	for _, warehouse := range []string{"s3://lake/w", "s3://lake/new"} {
		if _, err := dfd.Open(t.Context(), dfd.Options{Warehouse: warehouse}); err == nil || !strings.Contains(err.Error(), "ignores If-None-Match") {
			t.Errorf("%s: got %v", warehouse, err)
		}
	}
	second.expect("SELECT count(*) FROM t", "150001")
}

func TestRemoteListingsAreKeptUntilARefreshOnAnyNode(t *testing.T) {
	server, warehouse := s3mock.Start(t), t.TempDir()
	for _, key := range []string{"t/k=1/a.csv", "t/k=1/b.csv", "t/k=2/a.csv", "t/k=2.5/a.csv", "t/_temporary/a.csv"} {
		server.Put(key, []byte("n\n1\n"))
	}
	first, second := start(t, warehouse, "s3://lake/t").connect(), start(t, warehouse).connect()
	first.expect("CREATE EXTERNAL TABLE fresh STORED AS csv LOCATION 's3://lake/t/k=?*/*.csv' OPTIONS (listing_seconds '0', region 'local')", "")
	const sums = "SELECT (SELECT sum(n) FROM t), (SELECT sum(n) FROM fresh)"
	second.expect(sums, "4 4")
	server.Put("t/k=3/a.csv", []byte("n\n10\n"))
	second.expect(sums, "4 14")
	first.expect("REFRESH TABLE t", "")
	second.expect(sums, "14 14")

	server.Put("t/k=3/a.csv", []byte("n\n20\n"))
	second.expect(sums, "58030")
	second.expect(sums, "24 24")
	second.expect("COPY (SELECT 4 AS k, 100 AS n) TO 's3://lake/t' (FORMAT csv, PARTITION_BY k, APPEND)", "")
	second.expect(sums, "124 124")
}

func TestAScanAsksForEachRowGroupOnce(t *testing.T) {
	server := s3mock.Start(t)
	c := start(t, t.TempDir()).connect()
	c.expect("COPY (SELECT n, n % 7 AS m FROM generate_series(1, 300000) n) TO 's3://lake/f.parquet'", "")
	const query, answer = "SELECT sum(n + m) FROM 's3://lake/f.parquet'", "45001049998"
	c.expect(query, answer)
	var requests atomic.Int32
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		requests.Add(1)
		serve(w, r)
	})
	if c.expect(query, answer); requests.Load() != 3 {
		t.Errorf("%d requests for three row groups", requests.Load())
	}
}

func TestSecretsStayOutOfErrorsPlansAndViews(t *testing.T) {
	server := s3mock.Start(t)
	server.Put("good.csv", []byte("n\n1\n"))
	server.Put("bad.parquet", []byte("no Parquet"))
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if r.FormValue("signature") == "hush" {
			serve(w, r)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	at := func(name string) string { return server.URL + "/lake/" + name + "?signature=hush" }
	c := start(t, t.TempDir(), at("good.csv")).connect()
	c.expect(fmt.Sprintf("CREATE VIEW v AS SELECT n FROM '%s'; CREATE TABLE copied (n int); COPY copied FROM '%[1]s' (FORMAT csv, HEADER)", at("good.csv")), "")
	c.expect("SELECT * FROM good, v, copied", "1 1 1")
	for _, sql := range []string{
		"SELECT _file, * FROM '" + at("good.csv") + "'", "EXPLAIN (VERBOSE) SELECT * FROM '" + at("good.csv") + "'",
		"EXPLAIN ANALYZE SELECT * FROM good, v", "SELECT missing FROM '" + at("good.csv") + "'",
		"TABLE pg_views", "TABLE information_schema.views", "TABLE pg_foreign_table", "SELECT reloptions FROM pg_class",
		"SELECT * FROM '" + at("bad.parquet") + "'", "SELECT * FROM '" + at("absent") + "'", "COPY copied FROM '" + at("absent") + "'",
		"COPY copied TO '" + at("out") + "'", "SELECT * FROM 's3://id:hush@lake/good.csv'",
		"CREATE EXTERNAL TABLE e STORED AS csv LOCATION 's3://lake/good.csv' OPTIONS (secret_access_key 'hush')",
		"SELECT * FROM read_csv('s3://lake/good.csv', session_token => 'hush')", "TABLE dfd.queries",
	} {
		results, err := c.conn.Exec(t.Context(), sql).ReadAll()
		shown := fmt.Sprintf("%#v", err)
		for _, result := range results {
			shown += fmt.Sprintf("%s %s", result.Rows, fmt.Sprint(result.FieldDescriptions))
		}
		if i := strings.Index(shown, "hush"); i >= 0 {
			t.Errorf("%s shows %s", sql, shown[max(0, i-200):i+4])
		}
	}
}

// The server answers only once both files are being asked for.
func TestTheScansOfAJoinStartFetchingTogether(t *testing.T) {
	server := s3mock.Start(t)
	c := start(t, t.TempDir()).connect()
	c.save("s3://lake/a.parquet", "generate_series(1, 10) AS n")
	c.save("s3://lake/b.parquet", "generate_series(6, 100) AS n")
	const query = "SELECT count(*) FROM 's3://lake/a.parquet' JOIN 's3://lake/b.parquet' USING (n)"
	c.expect(query, "5")
	meeting := make(chan bool)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		select {
		case meeting <- true:
		case <-meeting:
		case <-r.Context().Done():
		}
		serve(w, r)
	})
	c.expect("SET statement_timeout = '1min'; "+query, "5")
}

func TestCopyTakesTheOptionsOfAStore(t *testing.T) {
	named, usual := s3mock.Start(t), s3mock.Start(t)
	named.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if r.Header.Get("X-Amz-Request-Payer") == "" || !strings.Contains(r.Header.Get("Authorization"), "/north/") {
			s3mock.Fail(w, http.StatusForbidden, "AccessDenied")
			return
		}
		serve(w, r)
	})
	c := start(t, t.TempDir()).connect()
	options := "endpoint '" + named.URL + "', region 'north', requester_pays"
	c.expect("CREATE TABLE t AS SELECT n, n % 2 AS k FROM generate_series(1, 10) n", "")
	c.expect("COPY t TO 's3://lake/t.csv' (FORMAT csv, "+options+")", "")
	c.expect("COPY t FROM 's3://lake/t.csv' (FORMAT csv, "+options+" on)", "")
	c.expect("COPY t TO 's3://lake/out' (PARTITION_BY k, "+options+")", "")
	c.expect("CREATE EXTERNAL TABLE back STORED AS parquet LOCATION 's3://lake/out' OPTIONS ("+options+" 'true')", "")
	c.expect("SELECT count(*), sum(n) FROM back", "20 110")
	if keys, _ := usual.Keys(); len(keys) > 0 {
		t.Errorf("the default store got %v", keys)
	}
	c.expect("COPY t TO 's3://lake/f' (endpoint '"+named.URL+"')", "42501")
	c.expect("COPY t TO 's3://lake/f' (secret_access_key 'x')", "22023")
	c.expect("COPY t TO 's3://lake/f' (region 'a', region 'b')", "42601")
	c.expect("COPY t TO '"+t.TempDir()+"/f' (region 'north')", "22023")
}

func TestAPolicyThatIsScopedToAPrefix(t *testing.T) {
	s3mock.Start(t).Intercept(s3mock.ScopedTo("events/"))
	c := start(t, "s3://lake/events/.warehouse").connect()
	c.expect("CREATE TABLE t AS SELECT n, n % 2 AS k FROM generate_series(1, 10) n", "")
	c.expect("COPY t TO 's3://lake/events/' (PARTITION_BY k, APPEND)", "")
	c.expect("COPY t TO 's3://lake/events' (PARTITION_BY k, APPEND)", "")
	c.expect("SELECT sum(n) FROM 's3://lake/events'", "110")
	c.expect("SELECT sum(n) FROM 's3://lake/events/k=1/*.parquet'", "50")
	c.expect("SELECT * FROM 's3://lake/events/absent.csv'", "58P01")
	c.expect("SELECT * FROM 's3://lake/other'", "42501")
}
