package sqllogictest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/sqllogictest/internal/runner"
	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/inmem"
)

// filesScript needs a folder of its own, which DIR stands for.
const filesScript = `statement ok
COPY (SELECT n AS "Id", n * 1.5 AS price FROM generate_series(1, 100) n) TO 'DIR/t/year=2023/a.parquet' (FORMAT parquet)

statement ok
COPY (SELECT 5000000000 AS "Id", 'new' AS note) TO 'DIR/t/year=2024/a.parquet' (FORMAT parquet)

query TTTT
SELECT sum(id), sum(price), count(note), max(year) FROM 'DIR/t'
----
5000005050
7575.0
1
2024

query TTT
SELECT *, _file FROM read_parquet('DIR/t/year=2024/*.parquet')
----
5000000000
new
DIR/t/year=2024/a.parquet

statement ok
COPY (SELECT 'own' AS _file) TO 'DIR/own.parquet' (FORMAT parquet)

query TT
SELECT *, _file FROM 'DIR/own.parquet'
----
own
own

statement ok
CREATE VIEW v AS SELECT *, _file AS path FROM 'DIR/t/year=2024'

query TTT
SELECT * FROM v
----
5000000000
new
DIR/t/year=2024/a.parquet

statement ok
CREATE EXTERNAL TABLE t (id bigint, year text) STORED AS parquet LOCATION 'DIR/t'

query TTT
SELECT *, _file FROM t WHERE year = '2023' AND id = 7
----
7
2023
DIR/t/year=2023/a.parquet

statement ok
COPY (SELECT n, n * 0.25 AS price, E'two\nlines' AS note FROM generate_series(1, 1000) n) TO 'DIR/a.csv' (FORMAT csv, HEADER, DELIMITER ';')

query TTT
SELECT sum(n), sum(price), max(length(note)) FROM 'DIR/a.csv' WHERE n > 1
----
500499
125124.75
9

statement ok
CREATE EXTERNAL TABLE c (price numeric(5,1), n text) STORED AS csv LOCATION 'DIR/a.csv' OPTIONS (delimiter ';')

query T
SELECT price FROM c WHERE n = '7'
----
1.8

statement ok
COPY (SELECT json_build_object('n', n, 'tags', ARRAY[n, 2]) FROM generate_series(1, 100) n) TO 'DIR/a.json'

query TT
SELECT n + 1, tags ->> 0 FROM read_json('DIR/a.json', types => 'n integer') WHERE n = 42
----
43
42
`

func TestFilesOnThreeNodes(t *testing.T) {
	dir, network := t.TempDir(), inmem.NewNetwork()
	dsn := serveCluster(t, func(name string) endpoint {
		return endpoint{name, network, func(w transport.Worker) { network.Register(name, w) }}
	})
	path := filepath.Join(dir, "files.slt")
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(filesScript, "DIR", dir)), 0o666); err != nil {
		t.Fatal(err)
	}
	result, err := runner.RunFile(t.Context(), dsn, path, runner.Options{})
	if err != nil || len(result.Failures) > 0 {
		t.Error(err, result.Failures)
	}
}
