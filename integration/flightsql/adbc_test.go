package flightsql

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func sqlOf(query string) func(adbc.Statement) error {
	return func(s adbc.Statement) error { return s.SetSqlQuery(query) }
}

// await waits until a query gives true.
func (c cluster) await(t *testing.T, condition string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); c.overPostgres(condition)[0][0] != "t"; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still not true: %s", condition)
		}
	}
}

func TestADBC(t *testing.T) {
	data, queries := tpch(t)
	c := start(t, data)

	t.Run("lists tables", func(t *testing.T) {
		objects := must(c.flight.GetObjects(t.Context(), adbc.ObjectDepthAll, nil, new("public"), nil, nil, nil))
		defer objects.Release()
		if !objects.Next() {
			t.Fatal("no catalog: ", objects.Err())
		}
		var catalogs []struct {
			Schemas []struct {
				Tables []struct {
					Name    string     `json:"table_name"`
					Columns []struct{} `json:"table_columns"`
				} `json:"db_schema_tables"`
			} `json:"catalog_db_schemas"`
		}
		if err := json.Unmarshal(must(objects.RecordBatch().MarshalJSON()), &catalogs); err != nil {
			t.Fatal(err)
		}
		columns := map[string]int{}
		for _, table := range catalogs[0].Schemas[0].Tables {
			columns[table.Name] = len(table.Columns)
		}
		for name, want := range map[string]int{"customer": 8, "lineitem": 16, "nation": 4, "orders": 9, "part": 9, "partsupp": 5, "region": 3, "supplier": 7} {
			if columns[name] != want {
				t.Errorf("%s has %d columns, want %d", name, columns[name], want)
			}
		}
		if schema := must(c.flight.GetTableSchema(t.Context(), nil, nil, "orders")); schema.Field(4).Type.ID() != arrow.DATE32 {
			t.Errorf("orders is %v", schema)
		}
		must(c.flight.GetInfo(t.Context(), nil)).Release()
	})

	t.Run("runs TPC-H", func(t *testing.T) {
		for name, query := range queries {
			if err := difference(must(c.overFlight(t.Context(), sqlOf(query))), c.overPostgres(query)); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	})

	t.Run("binds parameters", func(t *testing.T) {
		c.overPostgres("CREATE TABLE picks (k int)")
		keys := arrow.NewSchema([]arrow.Field{{Name: "k", Type: arrow.PrimitiveTypes.Int64}}, nil)
		with := func(query, rows string) func(adbc.Statement) error {
			return func(s adbc.Statement) error {
				batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, keys, strings.NewReader(rows))
				return errors.Join(err, s.SetSqlQuery(query), s.Prepare(t.Context()), s.Bind(t.Context(), batch))
			}
		}
		insert := must(c.flight.NewStatement())
		defer insert.Close()
		if err := with("INSERT INTO picks VALUES ($1)", `[{"k": 1}, {"k": 3}]`)(insert); err != nil || must(insert.ExecuteUpdate(t.Context())) != 2 {
			t.Fatal("two rows were not inserted: ", err)
		}
		got := must(c.overFlight(t.Context(), with("SELECT r_name FROM region JOIN picks ON k = r_regionkey WHERE k > $1", `[{"k": 2}]`)))
		if !slices.Equal(slices.Concat(got...), []string{"EUROPE"}) {
			t.Errorf("got %q", got)
		}
	})

	t.Run("cancels a query", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		failed := make(chan error)
		go func() {
			_, err := c.overFlight(ctx, sqlOf("SELECT count(*) FROM lineitem a, lineitem b WHERE a.l_comment || b.l_comment LIKE '%zz%'"))
			failed <- err
		}()
		c.await(t, "SELECT count(DISTINCT node) = 3 FROM dfd.tasks")
		cancel()
		if err, ok := errors.AsType[adbc.Error](<-failed); !ok || err.Code != adbc.StatusCancelled {
			t.Errorf("the query ended with %v", err)
		}
		c.await(t, "SELECT NOT EXISTS (TABLE dfd.tasks) AND sum(memory_used) = 0 FROM dfd.nodes")
		must(c.overFlight(t.Context(), sqlOf("SELECT 1")))
	})

	t.Run("needs the password", func(t *testing.T) {
		_, err := c.logIn("dfd", "wrong")
		if failure, ok := errors.AsType[adbc.Error](err); !ok || failure.Code != adbc.StatusUnauthenticated {
			t.Errorf("got %v", err)
		}
	})

	t.Run("leaves no session behind", func(t *testing.T) {
		c.flight.Close()
		c.await(t, "SELECT count(*) = 1 FROM pg_stat_activity")
	})
}
