package dfd_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/operator"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/udf"
)

var (
	bigint = arrow.PrimitiveTypes.Int64
	text   = arrow.BinaryTypes.String
)

// onIntegers returns a function of one bigint.
func onIntegers(name string, f func(int64) int64) udf.Scalar {
	return udf.Scalar{Name: name, Args: []arrow.DataType{bigint}, Result: bigint, Eval: func(_ context.Context, args arrow.RecordBatch, out array.Builder) error {
		for _, n := range args.Column(0).(*array.Int64).Int64Values() {
			if n != 13 { // so that it can be made to return too few
				out.(*array.Int64Builder).Append(f(n))
			}
		}
		return nil
	}}
}

// identity returns its argument, by way of Arrow's text for it.
func identity(dt arrow.DataType) udf.Scalar {
	return udf.Scalar{Name: "same", Args: []arrow.DataType{dt}, Result: dt, CalledOnNull: true, Eval: func(_ context.Context, args arrow.RecordBatch, out array.Builder) (err error) {
		for i := 0; i < int(args.NumRows()) && err == nil; i++ {
			err = out.AppendValueFromString(args.Column(0).ValueStr(i))
		}
		return err
	}}
}

// squares adds up squares, and can be merged.
type squares struct{ sum int64 }

func (s *squares) Add(_ context.Context, args arrow.RecordBatch, row int) error {
	n := args.Column(0).(*array.Int64).Value(row)
	s.sum += n * n
	return nil
}

func (s *squares) Result(_ context.Context, out array.Builder) error {
	out.(*array.Int64Builder).Append(s.sum)
	return nil
}

func (s *squares) AppendState(dst []byte) ([]byte, error) {
	return binary.AppendVarint(dst, s.sum), nil
}

func (s *squares) Merge(state []byte) error {
	n, _ := binary.Varint(state)
	s.sum += n
	return nil
}

// trail lists its arguments in order, and cannot be merged.
type trail struct{ seen []string }

func (t *trail) Add(_ context.Context, args arrow.RecordBatch, row int) error {
	t.seen = append(t.seen, args.Column(0).ValueStr(row))
	return nil
}

func (t *trail) Result(_ context.Context, out array.Builder) error {
	return out.AppendValueFromString(strings.Join(t.seen, ">"))
}

func countdown(name string, columns ...string) udf.Table {
	return udf.Table{Name: name, Args: []arrow.DataType{bigint}, Columns: integers(columns...), Rows: func(_ context.Context, args arrow.RecordBatch) (array.RecordReader, error) {
		var rows [][]int64
		for n := args.Column(0).(*array.Int64).Value(0); n > 0; n-- {
			rows = append(rows, slices.Repeat([]int64{n}, len(columns)))
		}
		return readerOf(integers(columns...), rows)
	}}
}

func functions() dfd.Extension {
	return dfd.Extension{
		Name: "maths",
		Scalars: []udf.Scalar{
			onIntegers("into_60", func(n int64) int64 { return 60 / n }),
			identity(text), identity(&arrow.Decimal128Type{Precision: 6, Scale: 2}), identity(arrow.ListOf(bigint)),
		},
		Aggregates: []udf.Aggregate{
			{Name: "squares", Args: []arrow.DataType{bigint}, Result: bigint, New: func() udf.Accumulator { return &squares{} }},
			{Name: "trail", Args: []arrow.DataType{bigint}, Result: text, CalledOnNull: true, New: func() udf.Accumulator { return &trail{} }},
		},
		TableFuncs: []udf.Table{countdown("countdown", "n"), countdown("pairs", "a", "b")},
	}
}

const smallTable = "CREATE TABLE t AS SELECT nullif(generate_series(0, 6), 0) AS a"

func TestFunctions(t *testing.T) {
	onOneAndThree(t, functions(), func(t *testing.T, s *dfd.Session) {
		must(s.Exec(t.Context(), smallTable))
		for sql, want := range map[string]string{
			"SELECT sum(into_60(a)), count(*) - count(into_60(a)) FROM t":                                                       "147 1",
			"SELECT same('a long enough string'), same(1.005), same('{1,NULL}'::int8[])":                                        "a long enough string 1.01 {1,NULL}",
			"SELECT same(a / 4.0) FROM t WHERE a = 1 OR a IS NULL ORDER BY 1":                                                   "0.25, (null)",
			"SELECT squares(a), squares(DISTINCT a / 2), squares(a) FILTER (WHERE false) FROM t":                                "91 14 0",
			"SELECT a % 2, squares(a), trail(a ORDER BY a DESC) FROM t GROUP BY 1 ORDER BY 1":                                   "0 56 6>4>2, 1 35 5>3>1, (null) 0 (null)",
			"SELECT trail(a) FROM (SELECT a FROM t WHERE a < 4 ORDER BY a DESC) s":                                              "3>2>1",
			"SELECT squares(a) OVER w, trail(a) OVER w FROM t WHERE a < 4 WINDOW w AS (ORDER BY a ROWS 1 PRECEDING) ORDER BY a": "1 1, 5 1>2, 13 2>3",
			"SELECT count(*), sum(n) FROM t, countdown(a)":                                                                      "21 56",
			"SELECT sum(a + b) FROM pairs(5000)":                                                                                "25005000",
			"SELECT pairs(2), countdown(1)":                                                                                     "(2,2) 1, (1,1) (null)",
			"SELECT count(*) FROM pg_proc WHERE proname = 'same'":                                                               "3",
		} {
			expect(t, s, sql, want)
		}
		const name = `function "into_60" of extension "maths" `
		expectIn(t, s, "SELECT into_60(a - 1) FROM t", "XX000", name+"panicked: runtime error: integer divide by zero")
		expectIn(t, s, "SELECT into_60(13)", "39000", name+"returned 0 values instead of 1")
		expectIn(t, s, "SELECT same(1e9)", "22003")
		expect(t, s, "SELECT count(CASE WHEN a > 1 THEN into_60(a - 1) END) FROM t", "5")
	})
}

func TestFunctionsThatAreRefused(t *testing.T) {
	f := onIntegers("f", nil)
	for want, scalars := range map[string][]udf.Scalar{
		`function "abs" is claimed by both the engine itself and extension "b"`:                        {onIntegers("abs", nil)},
		`function "same" is claimed by both extension "maths" and extension "b"`:                       {identity(bigint)},
		`function "f" of extension "b" is there twice with the same arguments`:                         {f, f},
		`function "f" of extension "b" is incomplete`:                                                  {{Name: "f"}},
		`function "f" of extension "b": column "result" has no Arrow type`:                             {{Name: "f", Eval: f.Eval}},
		`function "f" of extension "b" takes uint8, which would arrive as int16: declare that instead`: {{Name: "f", Args: []arrow.DataType{arrow.PrimitiveTypes.Uint8}, Eval: f.Eval}},
	} {
		_, err := dfd.Open(t.Context(), dfd.Options{Warehouse: t.TempDir(), Extensions: []dfd.Extension{functions(), {Name: "b", Scalars: scalars}}})
		if fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

type tenantKey struct{}

func TestSessionHookRunsOnEveryNode(t *testing.T) {
	c := startCluster(t, 3, func(node int) dfd.Extension {
		tenant := udf.Scalar{Name: "tenant", Result: text, Volatile: true, Eval: func(ctx context.Context, args arrow.RecordBatch, out array.Builder) error {
			out.(*array.StringBuilder).AppendValues(slices.Repeat([]string{ctx.Value(tenantKey{}).(string)}, int(args.NumRows())), nil)
			return nil
		}}
		return dfd.Extension{Name: "tenants", Scalars: []udf.Scalar{tenant}, SessionHook: func(ctx context.Context, s dfd.SessionInfo) (context.Context, error) {
			switch tenant := s.Settings["app.tenant"]; {
			case tenant == "":
				return nil, pgerror.New(pgerror.InsufficientPrivilege, "no tenant")
			case tenant == "stranger" && node == 1:
				return nil, errors.New("unknown here")
			case tenant == "deaf":
				return context.WithoutCancel(ctx), nil
			default:
				return context.WithValue(ctx, tenantKey{}, fmt.Sprint(s.User, "/", tenant, "@", node)), nil
			}
		}}
	})
	s := connect(t, c.engines[0], asText)
	expect(t, s, "SELECT 1", "42501 no tenant")
	must(s.Exec(t.Context(), "SET app.tenant = acme; "+smallTable))
	expect(t, s, "SELECT DISTINCT tenant() FROM t ORDER BY 1", "dfd/acme@0, dfd/acme@1, dfd/acme@2")
	must(s.Exec(t.Context(), "SET app.tenant = stranger"))
	expect(t, s, "SELECT sum(a) FROM t", `38000 on node n1: the session hook of extension "tenants" failed: unknown here`)
	must(s.Exec(t.Context(), "SET app.tenant = deaf"))
	expectIn(t, s, "SELECT 1", "39000", "nothing added but values")
}

func TestExtensionThatOneWorkerLacks(t *testing.T) {
	c := startCluster(t, 3, func(node int) dfd.Extension {
		e := new(numbers).extension()
		nodes := plansExtension(func() *operator.Plan { return operator.Over(&ownMethod{part{Own: []int{0, 1, 2}}}) })
		e.Scalars, e.Nodes, e.Rules = functions().Scalars, nodes.Nodes, nodes.Rules
		if node == 1 {
			return dfd.Extension{Name: "other"}
		}
		return e
	})
	s := connect(t, c.engines[0], asText)
	must(s.Exec(t.Context(), smallTable+"; CREATE EXTERNAL TABLE e STORED AS numbers LOCATION 'plain'"))
	clearJournal(nil)
	for sql, what := range map[string]string{
		"SELECT into_60(a) FROM t": "the function into_60(bigint) bigint",
		"TABLE e":                  `format "numbers" of extension "maths"`,
		"TABLE live.plain":         `schema "live" of extension "maths"`,
		"TABLE live.replaced":      `plan node "own method"`,
	} {
		expect(t, s, sql, "55000 on node n1: "+what+" is not registered")
	}
	expectIn(t, connect(t, c.engines[1], asText), "TABLE e", "0A000 STORED AS numbers")
}
