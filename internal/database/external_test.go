package database_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd"
)

// save writes a file of one row.
func (c *client) save(path, selected string) {
	c.t.Helper()
	c.expect("COPY (SELECT "+selected+") TO '"+path+"' (FORMAT parquet)", "")
}

func TestExternalTables(t *testing.T) {
	folder := t.TempDir()
	c := start(t, t.TempDir()).connect()
	c.save(filepath.Join(folder, "2.parquet"), `1 AS "Id", 'one' AS name`)
	at := " STORED AS parquet LOCATION '" + folder + "'"
	c.expect("CREATE EXTERNAL TABLE t"+at+"; CREATE EXTERNAL TABLE declared (id bigint)"+at, "")
	c.expect("CREATE VIEW v AS TABLE t; CREATE VIEW bare AS SELECT * FROM '"+folder+"'", "")
	c.expect("SELECT id, _file LIKE '%/2.parquet' FROM t", "1 t")
	c.expect("CREATE EXTERNAL TABLE t"+at, "42P07")
	c.expect("CREATE EXTERNAL TABLE IF NOT EXISTS t"+at, "")
	c.expect("CREATE EXTERNAL TABLE bad (absent int)"+at, "42703")
	c.expect("CREATE EXTERNAL TABLE bad STORED AS parquet LOCATION '"+folder+"/absent'", "58P01")
	c.expect("INSERT INTO t VALUES (2)", "42809")
	c.expect("ALTER TABLE t ADD extra int", "0A000")
	c.expect("REFRESH TABLE v", "42809")

	// New files show at once, and their columns after REFRESH. Views keep theirs.
	c.save(filepath.Join(folder, "1.parquet"), `'x' AS extra, 2 AS "Id", 'two' AS name`)
	c.expect("TABLE t ORDER BY 1", "1 one 2 two")
	c.expect("REFRESH TABLE t; REFRESH TABLE declared; SELECT max(extra) FROM t", "x")
	c.expect("TABLE declared ORDER BY 1", "1 2")
	c.expect("TABLE v ORDER BY 1", "1 one 2 two")
	c.expect("TABLE bare ORDER BY 1", "1 one 2 two")
	c.expect("CREATE VIEW origins AS SELECT _file LIKE '%/1.parquet' FROM '"+folder+"'; TABLE origins ORDER BY 1", "f t")
	c.expect("DROP TABLE t CASCADE; SELECT count(*) FROM declared", "2")
}

func TestPathsBecomeTables(t *testing.T) {
	warehouse, lake, elsewhere := t.TempDir(), t.TempDir(), t.TempDir()
	c := start(t, warehouse).connect()
	c.save(filepath.Join(lake, "people.parquet"), "'ann' AS name, 30 AS age")
	c.save(filepath.Join(lake, "orders", "1.parquet"), "1 AS id, 5 AS total")
	must(t, os.WriteFile(filepath.Join(lake, "broken.parquet"), []byte("not Parquet"), 0o600))
	first := start(t, warehouse, lake)
	c.expect("CREATE VIEW names AS SELECT name FROM people; CREATE TABLE mine (); TABLE orders", "1 5")
	first.stop()

	moved := filepath.Join(elsewhere, "people.parquet")
	c.save(moved, "'ely' AS town, 'bob' AS name")
	start(t, warehouse, moved)
	c.expect("SELECT * FROM names, people", "bob ely bob")

	c.save(filepath.Join(elsewhere, "mine.parquet"), "1 AS a")
	for want, paths := range map[string][]string{
		"absent.parquet": {filepath.Join(lake, "absent.parquet")},
		"broken.parquet": {filepath.Join(lake, "broken.parquet")},
		`table "mine"`:   {filepath.Join(elsewhere, "mine.parquet")},
		`table "people"`: {filepath.Join(lake, "people.parquet"), moved},
	} {
		if _, err := dfd.Open(t.Context(), dfd.Options{Warehouse: warehouse, Paths: paths}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("starting with %v: got %v, want an error about %s", paths, err, want)
		}
	}
	if leases, _ := os.ReadDir(filepath.Join(warehouse, "leases")); len(leases) != 2 {
		t.Errorf("two nodes hold %d leases", len(leases))
	}
}
