package dfd_test

import (
	"path/filepath"
	"testing"

	"github.com/dfd-sql/dfd"
)

func TestASampleHasTheSameRowsOnOneNodeAndOnThree(t *testing.T) {
	const rows = "SELECT n, n * n AS square FROM generate_series(0::bigint, 99) n"
	folder := t.TempDir()
	parquet, csv := filepath.Join(folder, "t.parquet"), filepath.Join(folder, "t.csv")
	writer := connect(t, open(t, dfd.Options{}), asText)
	run(t, writer, "COPY ("+rows+") TO '"+parquet+"' (FORMAT parquet)")
	run(t, writer, "COPY ("+rows+") TO '"+csv+"' (FORMAT csv, HEADER)")

	definitions := map[string]string{
		"managed":   "CREATE TABLE managed AS " + rows,
		"temporary": "CREATE TEMPORARY TABLE temporary AS " + rows,
		"parquet":   "CREATE EXTERNAL TABLE parquet STORED AS parquet LOCATION '" + parquet + "'",
		"csv":       "CREATE EXTERNAL TABLE csv STORED AS csv LOCATION '" + csv + "'",
		"source":    "CREATE EXTERNAL TABLE source STORED AS numbers LOCATION 'plain'",
		"fed":       "CREATE EXTERNAL TABLE fed STORED AS numbers LOCATION 'fed'",
	}
	first := map[string]string{}
	onOneAndThree(t, (&numbers{}).extension(), func(t *testing.T, s *dfd.Session) {
		for name, definition := range definitions {
			run(t, s, definition)
			from := " FROM " + name + " TABLESAMPLE BERNOULLI (50) REPEATABLE (3)"
			all := "SELECT array_agg(n ORDER BY n)" + from
			if first[name] == "" {
				first[name] = ask(t, s, all)
			}
			expect(t, s, all, first[name])
			expect(t, s, "SELECT count(*) BETWEEN 20 AND 80"+from, "t")
			expect(t, s, "SELECT sum(n * n)"+from+" WHERE n < 55 AND n > 12",
				ask(t, s, "SELECT sum(square) FILTER (WHERE n < 55 AND n > 12)"+from))
		}
	})
}
