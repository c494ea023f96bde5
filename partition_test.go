package dfd_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/objstore"
)

const lakeRoot = "lake://bucket/events"

// lake is a store with one table, whose files all have the same contents. It
// notes which are opened.
type lake struct {
	objstore.Store
	partitions, filesEach int
	contents              []byte

	mu     sync.Mutex
	opened map[string]bool
}

// newLake returns a lake whose files hold the rows of a query.
func newLake(t *testing.T, partitions, filesEach int, query string) *lake {
	file := filepath.Join(t.TempDir(), "rows.parquet")
	s := connect(t, open(t, dfd.Options{Warehouse: t.TempDir()}), dfd.SessionOptions{})
	must(s.Exec(t.Context(), fmt.Sprintf("COPY (%s) TO '%s'", query, file)))
	return &lake{partitions: partitions, filesEach: filesEach, contents: must(os.ReadFile(file))}
}

func (l *lake) Stat(_ context.Context, req objstore.StatRequest) (objstore.Object, error) {
	if req.Path != lakeRoot {
		return objstore.Object{}, fs.ErrNotExist
	}
	return objstore.Object{Path: lakeRoot, Folder: true}, nil
}

func (l *lake) List(_ context.Context, req objstore.ListRequest) (children []objstore.Object, _ error) {
	for i := 0; req.Path == lakeRoot && i < l.partitions; i++ {
		children = append(children, objstore.Object{Path: fmt.Sprintf("%s/k=%d", lakeRoot, i), Folder: true})
	}
	for i := 0; req.Path != lakeRoot && i < l.filesEach; i++ {
		name := fmt.Sprintf("%s/%d.parquet", req.Path, i)
		children = append(children, objstore.Object{Path: name, Size: int64(len(l.contents)), Version: "1"})
	}
	slices.SortFunc(children, func(a, b objstore.Object) int { return strings.Compare(a.Path, b.Path) })
	return children, nil
}

type lakeFile struct{ *bytes.Reader }

func (lakeFile) Close() error { return nil }

func (l *lake) Open(_ context.Context, req objstore.OpenRequest) (objstore.Reader, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.opened[req.Path] = true
	return lakeFile{bytes.NewReader(l.contents)}, nil
}

// coldSession returns a session of a new engine, which has opened nothing yet.
func (l *lake) coldSession(t *testing.T, warehouse string) *dfd.Session {
	l.opened = map[string]bool{}
	connector := func(context.Context, objstore.ResolveRequest) (objstore.Store, error) { return l, nil }
	options := dfd.Options{Warehouse: warehouse, Stores: map[string]objstore.Connector{"lake": connector}}
	engine := must(dfd.Open(t.Context(), options))
	t.Cleanup(func() { engine.Close() })
	return connect(t, engine, dfd.SessionOptions{})
}

// openedPartitions returns the partitions in which any file was opened.
func (l *lake) openedPartitions() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	names := map[string]bool{}
	for file := range l.opened {
		names[path.Base(path.Dir(file))] = true
	}
	return strings.Join(slices.Sorted(maps.Keys(names)), " ")
}

const createEvents = "CREATE EXTERNAL TABLE events STORED AS parquet LOCATION '" + lakeRoot + "'"

func TestAQueryOnOnePartitionOpensOnlyItsFiles(t *testing.T) {
	l := newLake(t, 4000, 5, "SELECT n, n::numeric(9,2) AS price FROM generate_series(1, 10) n")
	warehouse := t.TempDir()
	must(l.coldSession(t, warehouse).Exec(t.Context(), createEvents))
	for query, want := range map[string]string{
		"SELECT count(*), sum(price)::text FROM events WHERE k = 7":                           "50 275.00",
		"SELECT count(*) FROM events WHERE k > 6 AND k < 8 AND n < 3":                         "10",
		"SELECT n FROM events WHERE k = 7 OR k IS NULL ORDER BY n DESC LIMIT 1":               "10",
		"SELECT count(*) FROM events a JOIN events b USING (k, n) WHERE a.k = 7":              "250",
		"SELECT 11 NOT IN (SELECT n FROM events WHERE k = 7)":                                 "true",
		"WITH e AS (TABLE events) SELECT count(DISTINCT n) FROM e WHERE k = 3 + 4 GROUP BY k": "10",
	} {
		t.Run(query, func(t *testing.T) {
			expect(t, l.coldSession(t, warehouse), query, want)
			if got := l.openedPartitions(); got != "k=7" || len(l.opened) != l.filesEach {
				t.Errorf("%d files were opened, in %.100s", len(l.opened), got)
			}
		})
	}
}

func TestATableWithoutItsFootersGivesTheSameAnswers(t *testing.T) {
	l := newLake(t, 50, 2, "SELECT n, n::numeric(9,2) AS price FROM generate_series(1, 100) n")
	warehouse := t.TempDir()
	warm := l.coldSession(t, warehouse)
	must(warm.Exec(t.Context(), createEvents))
	for _, query := range []string{
		"SELECT count(*), sum(n * k), sum(price * price)::text, count(DISTINCT _file) FROM events",
		"SELECT k, n FROM events ORDER BY k DESC, n DESC LIMIT 3",
		"SELECT count(*) FROM events WHERE n = 5 AND k % 2 = 0",
		"SELECT count(*) FROM events WHERE k IN (SELECT generate_series(3, 5))",
		"SELECT count(*) FROM events WHERE k = 77",
	} {
		want := ask(t, warm, query)
		expect(t, l.coldSession(t, warehouse), query, want)
	}
	const explain = "EXPLAIN SELECT n FROM events WHERE k < 40 AND n <= 50"
	for _, s := range []*dfd.Session{warm, l.coldSession(t, warehouse)} {
		if plan := ask(t, s, explain); !strings.Contains(plan, "about 4") && !strings.Contains(plan, "about 39") {
			t.Errorf("want an estimate near 4,000 rows: %s", plan)
		}
	}
}

func TestAFileThatNoLongerFitsIsRefusedByItsReader(t *testing.T) {
	l := newLake(t, 50, 1, "SELECT 1.5::numeric(9,1) AS price")
	warehouse := t.TempDir()
	must(l.coldSession(t, warehouse).Exec(t.Context(), createEvents))
	l.contents = newLake(t, 0, 0, "SELECT 1.25::numeric(9,2) AS price").contents
	expectIn(t, l.coldSession(t, warehouse), "SELECT sum(price) FROM events WHERE k = 3", "42804", "k=3", "REFRESH TABLE")
}
