package dfd_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd"
)

// step has those keys of a plan's node that PostgreSQL's tools count on.
type step struct {
	Type     string `json:"Node Type"`
	Relation string `json:"Relation Name"`
	Rows     int    `json:"Actual Rows"`
	Plans    []step
}

func (s step) leaf() step {
	if len(s.Plans) == 0 {
		return s
	}
	return s.Plans[0].leaf()
}

func TestExplainAsJSON(t *testing.T) {
	onOneAndThree(t, noExtension(0), func(t *testing.T, s *dfd.Session) {
		run(t, s, "CREATE TABLE t AS SELECT generate_series(1, 100) AS a")
		text := ask(t, s, "EXPLAIN (ANALYZE, FORMAT JSON) SELECT a % 3, count(*) FROM t WHERE a > 10 GROUP BY 1")
		var documents []struct {
			Plan step
			Time *float64 `json:"Execution Time"`
		}
		if err := json.Unmarshal([]byte(text), &documents); err != nil {
			t.Fatal(err, text)
		}
		d, scan := documents[0], documents[0].Plan.leaf()
		if d.Time == nil || d.Plan.Rows != 3 || scan.Type != "Seq Scan" || scan.Relation != "t" || scan.Rows != 90 {
			t.Error(text)
		}
		if text := ask(t, s, "EXPLAIN (FORMAT JSON) SELECT 1"); strings.Contains(text, "Actual") || text[0] != '[' {
			t.Error(text)
		}
	})
}
