package dfd_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/source"
)

// numbers is a format and a provider of tables with the columns n, from 0 to 99,
// and square, in ten splits. A table's location or name chooses how it behaves.
type numbers struct {
	mu   sync.Mutex
	last string // describes the last read
}

type numberTable string

func (*numbers) Open(_ context.Context, req source.OpenRequest) (source.Table, error) {
	switch kind := req.Location + req.Name; kind {
	case "absent":
		return nil, nil
	case "panics in open":
		panic("oh no")
	case "fed", "endless", "stalls", "fails in feed":
		return fedTable{numberTable(kind)}, nil
	default:
		return numberTable(kind), nil
	}
}

func (*numbers) Tables(context.Context) ([]string, error) {
	return []string{"plain", "absent", "fed"}, nil
}

func (numberTable) Schema() *arrow.Schema { return integers("n", "square") }

func (numberTable) Exact(f source.Filter) bool { return f.Op == source.Lt && f.Column == "n" }

func (numberTable) Statistics(context.Context) (source.Statistics, error) {
	return source.Statistics{Splits: 10}, nil
}

// below returns the bound that the exact filters put on n.
func below(scan source.Scan) int64 {
	bound := int64(100)
	for _, f := range scan.Filters {
		if numberTable("").Exact(f) {
			bound = min(bound, f.Values.(*array.Int64).Value(0))
		}
	}
	return bound
}

func (numberTable) Splits(_ context.Context, scan source.Scan) (splits []source.Split, _ error) {
	for first := int64(0); first < below(scan); first += 10 {
		splits = append(splits, source.Split{Data: strconv.AppendInt(nil, first, 10)})
	}
	return splits, nil
}

// fedTable lists its first split, and feeds the rest.
type fedTable struct{ numberTable }

func (fedTable) Splits(context.Context, source.Scan) ([]source.Split, error) {
	return []source.Split{{Data: []byte("0")}}, nil
}

func (t fedTable) Feed(ctx context.Context, _ source.Scan, yield func(source.Split) error) (err error) {
	var data []byte
	for first := int64(10); err == nil && (first < 100 || t.numberTable == "endless"); first += 10 {
		data = strconv.AppendInt(data[:0], first%100, 10)
		err = yield(source.Split{Data: data})
	}
	switch t.numberTable {
	case "stalls":
		<-ctx.Done()
	case "fails in feed":
		return errors.New("the queue is gone")
	}
	return err
}

func (s *numbers) Read(_ context.Context, req source.ReadRequest) (array.RecordReader, error) {
	s.mu.Lock()
	s.last = fmt.Sprint(req.Columns, req.Filters, req.Limit)
	s.mu.Unlock()
	schema := integers("square", "n")
	switch req.Table.Location {
	case "panics":
		panic("oh no")
	case "refuses":
		return nil, pgerror.New(pgerror.DataCorrupted, "bad block")
	case "lacks a column":
		schema = integers("square", "m")
	case "has a wrong type":
		schema = arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.BinaryTypes.String}}, nil)
		return readerOf(schema, nil)
	}
	var rows [][]int64
	first := must(strconv.ParseInt(string(req.Split.Data), 10, 64))
	for n := first; n < min(first+10, below(req.Scan)); n++ {
		rows = append(rows, []int64{n * n, n})
	}
	return readerOf(schema, rows)
}

func (s *numbers) extension() dfd.Extension {
	return dfd.Extension{Name: "maths", Formats: map[string]source.Format{"numbers": s}, Schemas: map[string]source.Provider{"live": s}}
}

func create(t testing.TB, s *dfd.Session, location string) {
	t.Helper()
	must(s.Exec(t.Context(), "DROP TABLE IF EXISTS t; CREATE EXTERNAL TABLE t STORED AS numbers LOCATION '"+location+"'"))
}

func TestWhatASourceIsTold(t *testing.T) {
	format := &numbers{}
	onOneAndThree(t, format.extension(), func(t *testing.T, s *dfd.Session) {
		create(t, s, "plain")
		for _, tt := range []struct{ sql, rows, told string }{
			{"SELECT count(*) FROM t", "100", "[] [] 0"},
			{"SELECT sum(square) FROM t WHERE n < 4", "14", "[square] [n < 4] 0"},
			{"SELECT count(*) FROM t WHERE n::numeric <= 4.5", "5", "[] [n < 5] 0"},
			{"SELECT count(*) FROM t WHERE n IN (1, NULL, 2) OR square = 9 AND n % 2 = 0", "2", "[n square] [(n IN (1, 2) OR (square = 9))] 0"},
			{"SELECT count(*) FROM t WHERE n = 1 OR n % 50 = 0", "3", "[n] [] 0"},
			{"SELECT count(*) FROM t WHERE to_timestamp(n) < '1970-01-01 00:00:02.5Z'", "3", "[n] [n < 3] 0"},
			{"SELECT count(*) FROM t WHERE to_timestamp(n) > '1970-01-01 00:01:37.5Z'", "2", "[n] [n > 97] 0"},
			{"SELECT count(*) FROM (SELECT FROM t WHERE n < 50 LIMIT 2 OFFSET 1) s", "2", "[] [n < 50] 3"},
			{"SELECT count(*) FROM (SELECT FROM t WHERE n > 50 LIMIT 2) s", "2", "[n] [n > 50] 0"},
			{"SELECT n FROM t ORDER BY n DESC LIMIT 1", "99", "[n] [] 0"},
		} {
			if expect(t, s, tt.sql, tt.rows); format.last != tt.told {
				t.Errorf("%s\nthe source was told %s, want %s", tt.sql, format.last, tt.told)
			}
		}
		prepared := must(s.Prepare(t.Context(), "SELECT count(*) FROM t a JOIN t b ON a.n = b.square WHERE a.n < $1"))
		for bound, want := range map[int]string{49: "7", 1: "1", 50: "8"} {
			if got := show(must(prepared.Query(t.Context(), bound))); got != want {
				t.Errorf("below %d there are %s squares, want %s", bound, got, want)
			}
		}
		expectIn(t, s, "EXPLAIN ANALYZE SELECT sum(square) FROM t WHERE n < 25", "at the source n < 25", "pruned 7")
		if plan := ask(t, s, "EXPLAIN SELECT n, count(*) FROM t GROUP BY n"); strings.Contains(plan, "shuffle") {
			t.Errorf("groups of unknown number are shuffled: %s", plan)
		}
	})
}

func TestDeclaredColumnsOfASource(t *testing.T) {
	onOneAndThree(t, new(numbers).extension(), func(t *testing.T, s *dfd.Session) {
		const rest = " STORED AS NUMBERS LOCATION 'plain'"
		must(s.Exec(t.Context(), "CREATE EXTERNAL TABLE t (square bigint)"+rest+"; REFRESH TABLE t; CREATE VIEW v AS TABLE t"))
		expect(t, s, "SELECT * FROM v ORDER BY 1 DESC LIMIT 1", "9801")
		expect(t, s, "CREATE EXTERNAL TABLE u (cube int)"+rest, `42703 format "numbers" of extension "maths" has no column "cube"`)
		expectIn(t, s, "CREATE EXTERNAL TABLE u (n date)"+rest, "42804", "has int64 in it")
		expectIn(t, s, "CREATE EXTERNAL TABLE u STORED AS orc LOCATION 'x'", "0A000 STORED AS orc is not supported")
	})
}

func TestFeed(t *testing.T) {
	onOneAndThree(t, new(numbers).extension(), func(t *testing.T, s *dfd.Session) {
		create(t, s, "fed")
		expect(t, s, "SELECT count(*), count(DISTINCT n) FROM (TABLE t UNION ALL TABLE t) u", "200 100")
		create(t, s, "endless")
		expect(t, s, "SELECT count(*) FROM (TABLE t LIMIT 500) s", "500")
		create(t, s, "stalls")
		_, err := s.Exec(t.Context(), "SET statement_timeout = 20; SELECT count(*) FROM t")
		if pgerror.CodeOf(err) != pgerror.QueryCanceled {
			t.Errorf("a feed that was stopped gave %v", err)
		}
		expect(t, s, "SET dfd.distribute = never", "")
		expect(t, s, "SELECT count(*) FROM (TABLE t LIMIT 100) s", "100")
	})
}

func TestSourcesThatMisbehave(t *testing.T) {
	const name = `format "numbers" of extension "maths" `
	onOneAndThree(t, new(numbers).extension(), func(t *testing.T, s *dfd.Session) {
		for location, want := range map[string][]string{
			"panics":           {"XX000", name + "panicked: oh no"},
			"refuses":          {"XX001", "bad block"},
			"lacks a column":   {"39000", name + `returned no column "n"`},
			"has a wrong type": {"39000", name + `returned utf8 for column "n", which has the type bigint`},
			"fails in feed":    {"38000", name + "failed: the queue is gone"},
		} {
			create(t, s, location)
			expectIn(t, s, "SELECT sum(n) FROM t", want...)
		}
		expectIn(t, s, "CREATE EXTERNAL TABLE u STORED AS numbers LOCATION 'panics in open'", name+"panicked")
		expectIn(t, s, "CREATE EXTERNAL TABLE u STORED AS numbers LOCATION 'absent'", name+"returned neither")
	})
}

func TestProvider(t *testing.T) {
	onOneAndThree(t, new(numbers).extension(), func(t *testing.T, s *dfd.Session) {
		expect(t, s, "SELECT sum(a.n) FROM live.unlisted a JOIN live.fed USING (square)", "4950")
		expect(t, s, "TABLE live.absent", `42P01 relation "live.absent" does not exist`)
		expect(t, s, "SELECT table_name, column_name, data_type FROM information_schema.columns WHERE table_schema = 'live' ORDER BY 1, 2",
			"fed n bigint, fed square bigint, plain n bigint, plain square bigint")
		expect(t, s, "SHOW TABLES", "live absent external table, live fed external table, live plain external table")
		expect(t, s, "SELECT 'live.fed'::regclass, pg_relation_size('live.fed')", "live.fed 0")
		expectIn(t, s, "DELETE FROM live.plain", "42809")
		must(s.Exec(t.Context(), "SET search_path = public, live; CREATE VIEW v AS TABLE live.plain"))
		expect(t, s, "SELECT count(*) FROM plain, v", "10000")
	})
}

func TestNamesThatClash(t *testing.T) {
	first := new(numbers).extension()
	for want, second := range map[string]dfd.Extension{
		`format "numbers" is claimed by both extension "maths" and extension "b"`: {Formats: first.Formats},
		`schema "live" is claimed by both extension "maths" and extension "b"`:    {Schemas: first.Schemas},
		`format "csv" is claimed by both the engine itself and extension "b"`:     {Formats: map[string]source.Format{"CSV": &numbers{}}},
	} {
		second.Name = "b"
		if _, err := dfd.Open(t.Context(), dfd.Options{Warehouse: t.TempDir(), Extensions: []dfd.Extension{first, second}}); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
