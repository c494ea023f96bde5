package s3

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

func TestNodesThatRaceToCommitLoseNothing(t *testing.T) {
	s := startServer(t)
	cluster := s.startNodes(t, 3)
	query(t, cluster[0].Connect(t), "CREATE TABLE counter AS SELECT 0 AS n")
	var clients sync.WaitGroup
	for _, node := range cluster {
		conn := node.Connect(t)
		clients.Go(func() {
			for range 20 {
				if _, err := tryQuery(t.Context(), conn, "UPDATE counter SET n = n + 1"); err != nil {
					t.Error(err)
				}
			}
		})
	}
	clients.Wait()
	for _, node := range cluster {
		node.Kill()
	}
	expect(t, s.startNodes(t, 1)[0].Connect(t), "TABLE counter", "60")
}

func TestLargeWritesAndOddNames(t *testing.T) {
	cluster := startServer(t).startNodes(t, 3, "--set=dfd.distribute=always")
	writer, reader := cluster[0].Connect(t), cluster[1].Connect(t)
	query(t, writer, "CREATE TABLE t AS SELECT n, md5(n::text) AS hash, 'a b+é/' || n % 3 AS k FROM generate_series(1, 600000) n")
	const summary = "SELECT count(*), sum(n), max(hash), count(DISTINCT k), min(k) FROM "
	want := query(t, reader, summary+"t")
	for _, c := range []struct{ name, options string }{
		{"one file.parquet", "FORMAT parquet"}, {"one.csv", "FORMAT csv, HEADER"},
		{"folder/", "FORMAT json, COMPRESSION zstd"}, {"parts", "PARTITION_BY k"}, {"parts", "PARTITION_BY k, OVERWRITE"},
	} {
		query(t, writer, fmt.Sprintf("COPY t TO 's3://lake/out/%s' (%s)", c.name, c.options))
		expect(t, writer, summary+"'s3://lake/out/"+c.name+"'", want)
	}
}

func TestRefusalsSayWhichBucketAndWhy(t *testing.T) {
	conn := startServer(t).startNodes(t, 1)[0].Connect(t)
	for sql, want := range map[string]string{
		"SELECT * FROM 's3://absent/f.parquet'":                                  `bucket "absent" does not exist`,
		"COPY (SELECT 1) TO 's3://absent/f.parquet'":                             `bucket "absent" does not exist`,
		"SELECT * FROM 's3://lake/f.parquet'":                                    `"s3://lake/f.parquet": file does not exist`,
		"SELECT * FROM read_parquet('s3://lake/f.parquet', anonymous => 'true')": `access to bucket "lake" is denied`,
	} {
		if _, err := tryQuery(t.Context(), conn, sql); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
