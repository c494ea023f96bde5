package dfd_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// shelf is a catalog whose tables have one row, in which each column holds its own name.
type shelf struct {
	mu      sync.Mutex
	columns map[string]string // by table, with spaces between them
	down    bool
}

// shelves has the catalogs of the kind "shelf", by location.
var shelves sync.Map

func init() {
	external.Register("shelf", external.Kind{Connect: func(def external.Definition) (external.Catalog, error) {
		found, _ := shelves.LoadOrStore(def.Location, &shelf{down: true})
		return found.(*shelf), def.CheckOptions("colour")
	}})
}

var errShelfDown = pgerror.New(pgerror.ConnectionFailure, "the shelf is down")

func (s *shelf) Tables(context.Context) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down {
		return nil, errShelfDown
	}
	return slices.Collect(maps.Keys(s.columns)), nil
}

func (s *shelf) Open(_ context.Context, req external.Request) (*external.Table, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down {
		return nil, errShelfDown
	}
	var fields []types.Field
	var row []types.Value
	for name := range strings.FieldsSeq(s.columns[req.Name]) {
		fields = append(fields, types.Field{Name: name, Type: types.Text})
		row = append(row, types.Value{S: name})
	}
	if fields == nil {
		return nil, nil
	}
	return &external.Table{Columns: external.ColumnsOf(fields), Rows: memory.New(fields, [][]types.Value{row})}, nil
}

func (s *shelf) change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// shelved opens an engine whose schema lake is a new shelf.
func shelved(t *testing.T) (*dfd.Engine, *dfd.Session, *shelf) {
	lake := &shelf{columns: map[string]string{"t": "a b", "u": "c"}}
	shelves.Store(t.Name(), lake)
	engine := open(t, dfd.Options{})
	s := connect(t, engine, dfd.SessionOptions{})
	must(s.Exec(t.Context(), "CREATE EXTERNAL SCHEMA Lake STORED AS shelf LOCATION '"+t.Name()+"' OPTIONS (colour 'red')"))
	return engine, s, lake
}

func TestDefiningAnExternalSchema(t *testing.T) {
	_, s, _ := shelved(t)
	expect(t, s, "TABLE lake.t", "a b")
	expect(t, s, "SHOW TABLES", "lake t external table, lake u external table")
	expect(t, s, "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'lake'", "t a, t b, u c")
	const create = "CREATE EXTERNAL SCHEMA "
	for sql, want := range map[string]string{
		create + "lake STORED AS shelf LOCATION 'x'":                    "42P06",
		create + "pg_lake STORED AS shelf LOCATION 'x'":                 "42939",
		create + "x STORED AS cupboard LOCATION 'x'":                    "0A000",
		create + "x STORED AS shelf LOCATION 'x'":                       "08006",
		create + "x STORED AS shelf LOCATION 'x' OPTIONS (size 1)":      "22023",
		create + "x STORED AS shelf LOCATION 'shelf://me:secret@there'": "22023",
		create + "a.b STORED AS shelf LOCATION 'x'":                     "42601",
		create:                           "42601",
		"TABLE lake.absent":              "42P01",
		"DROP TABLE lake.t":              "0A000",
		"CREATE VIEW lake.v AS SELECT 1": "0A000",
		"SELECT * FROM lake.t FOR SYSTEM_TIME AS OF now()": "0A000",
	} {
		expectIn(t, s, sql, want)
	}
	must(s.Exec(t.Context(), create+"IF NOT EXISTS lake STORED AS shelf LOCATION 'x'; DROP SCHEMA lake"))
	expectIn(t, s, "TABLE lake.t", "42P01")
}

func TestAnExternalSchemaObeysAllowedPaths(t *testing.T) {
	shelves.Store("shelf://here/lake", &shelf{})
	s := connect(t, open(t, dfd.Options{AllowPaths: []string{"shelf://here"}}), dfd.SessionOptions{})
	must(s.Exec(t.Context(), "CREATE EXTERNAL SCHEMA a STORED AS shelf LOCATION 'shelf://here/lake'"))
	expectIn(t, s, "CREATE EXTERNAL SCHEMA b STORED AS shelf LOCATION 'shelf://there/lake'", "42501")
}

func TestExternalTablesObeyGrants(t *testing.T) {
	engine, admin, _ := shelved(t)
	must(admin.Exec(t.Context(), "CREATE ROLE ann LOGIN; GRANT CREATE ON DATABASE dfd TO ann"))
	ann := connect(t, engine, dfd.SessionOptions{User: "ann"})
	const denied = "42501"
	expectIn(t, ann, "CREATE EXTERNAL SCHEMA own STORED AS shelf LOCATION '"+t.Name()+"'", denied)
	for _, c := range []struct{ change, table, want string }{
		{"SELECT", "lake.t", denied},
		{"GRANT USAGE ON SCHEMA lake TO ann", "lake.t", denied},
		{"GRANT SELECT ON lake.t TO ann", "lake.t", "1"},
		{"ALTER SCHEMA lake RENAME TO pond", "pond.t", "1"},
		{"SELECT", "pond.u", denied},
		{"GRANT SELECT ON ALL TABLES IN SCHEMA pond TO ann", "pond.u", "1"},
		{"REVOKE SELECT ON ALL TABLES IN SCHEMA pond FROM ann", "pond.t", denied},
		{"CREATE VIEW v AS TABLE pond.t; GRANT SELECT ON v TO ann", "v", "1"},
		{"ALTER VIEW v OWNER TO ann", "v", denied},
		{"ALTER SCHEMA pond OWNER TO ann", "pond.t", "1"},
	} {
		must(admin.Exec(t.Context(), c.change))
		expectIn(t, ann, "SELECT count(*) FROM "+c.table, c.want)
	}
}

func TestAViewOfAnExternalTableKeepsItsColumns(t *testing.T) {
	_, s, lake := shelved(t)
	must(s.Exec(t.Context(), `SET search_path = public, lake; CREATE VIEW whole AS TABLE t;
		CREATE VIEW part AS SELECT lake.t.b FROM lake.t; ALTER SCHEMA lake RENAME TO pond`))
	expect(t, s, "SELECT pg_get_viewdef('whole'::regclass) LIKE '%pond.t%'", "true")
	lake.change(func() { lake.columns["t"] = "z b a" })
	expect(t, s, "TABLE whole", "a b")
	lake.change(func() { lake.columns["t"] = "z b" })
	expect(t, s, "TABLE part", "b")
	expectIn(t, s, "TABLE whole", "42703")
	expectIn(t, s, "DROP SCHEMA pond", "2BP01")
	must(s.Exec(t.Context(), "DROP SCHEMA pond CASCADE"))
	expectIn(t, s, "TABLE part", "42P01")
}

func TestACatalogThatIsDownHidesOnlyItsOwnTables(t *testing.T) {
	_, s, lake := shelved(t)
	must(s.Exec(t.Context(), "CREATE TABLE own (n int)"))
	lake.change(func() { lake.down = true })
	expect(t, s, "SHOW TABLES", "public own table")
	expect(t, s, "SELECT tablename FROM pg_tables WHERE schemaname IN ('public', 'lake')", "own")
	expectIn(t, s, "TABLE lake.t", "08006")
	expectIn(t, s, "TABLE absent", "42P01")
	lake.change(func() { lake.down = false })
	expect(t, s, "SELECT count(*) FROM pg_tables WHERE schemaname = 'lake'", "2")
	lake.change(func() { lake.down = true })
	must(s.Exec(t.Context(), "DROP SCHEMA lake"))
}
