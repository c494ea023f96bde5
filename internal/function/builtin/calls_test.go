package builtin

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
)

// call is a use of a scalar function or a cast, with arguments that suit it.
type call struct {
	name   string
	f      *function.Func
	args   []*vector.Vector
	result types.Type
}

var settings = types.Settings{TimeZone: func() datetime.Zone {
	zone, _ := datetime.ParseZoneSetting("Europe/Berlin")
	return zone
}()}

// sample returns the text of a usual value of a type.
func sample(r *rand.Rand, t types.Type) string {
	date := fmt.Sprintf("%d-%02d-%02d", 2000+r.IntN(30), 1+r.IntN(12), 1+r.IntN(28))
	clock := fmt.Sprintf("%02d:%02d:%02d", r.IntN(24), r.IntN(60), r.IntN(60))
	switch t.Kind {
	case types.KindBool:
		return strconv.FormatBool(r.IntN(2) == 0)
	case types.KindInt2, types.KindInt4, types.KindInt8, types.KindOID:
		return strconv.Itoa(1 + r.IntN(12))
	case types.KindNumeric:
		return fmt.Sprintf("%d.%02d", 1+r.IntN(90), r.IntN(100))
	case types.KindFloat4, types.KindFloat8:
		return fmt.Sprintf("0.%04d", 1+r.IntN(9999))
	case types.KindDate:
		return date
	case types.KindTime, types.KindTimeTZ:
		return clock
	case types.KindTimestamp, types.KindTimestampTZ:
		return date + " " + clock
	case types.KindInterval:
		return fmt.Sprintf("%d days %s", r.IntN(30), clock)
	case types.KindUUID:
		return fmt.Sprintf("%016x%016x", r.Uint64(), r.Uint64())
	case types.KindJSON, types.KindJSONB:
		return fmt.Sprintf(`{"channel":"web","e":{"os":"linux","version":%d},"items":[1,2,%d]}`, r.IntN(18), r.IntN(7))
	case types.KindJSONPath:
		return "$.e.version"
	case types.KindArray:
		return "{" + strings.Repeat(`"`+sample(r, t.Element())+`",`, r.IntN(3)) + `"` + sample(r, t.Element()) + `"}`
	}
	return fmt.Sprintf("%s #%d", []string{"Leave at door", "gift wrap", "Größe"}[r.IntN(3)], r.IntN(900000))
}

// column returns values of type t, as the texts of the values of another are read.
func column(r *rand.Rand, t, like types.Type, rows int) *vector.Vector {
	v := vector.New(t)
	v.Reset(rows)
	for i := range rows {
		value, err := types.Parse(t, sample(r, like), &settings)
		if err != nil {
			return nil
		}
		v.Set(i, value)
	}
	return v
}

// takeText has the polymorphic types that text suits. The functions of any other are left out.
var takeText = []types.Type{types.Any, types.AnyElement, types.AnyNonArray, types.AnyCompatible}

// concrete returns the type with which a parameter is tried.
func concrete(t types.Type) types.Type {
	switch {
	case !slices.Contains(takeText, t.Element()):
		return t
	case t.IsArray():
		return types.ArrayOf(types.Text)
	}
	return types.Text
}

// words are tried in turn for the constant texts of a call, until it does not fail.
var words = []string{"e", "day", "UTC", "hex", "UTF8", "YYYY-MM-DD HH24:MI", "9990.99", ""}

// tryFunc returns a call whose first argument that is no text varies, as do its
// later numbers. If it has only texts and small integers, the first varies.
func tryFunc(ctx context.Context, r *rand.Rand, f *function.Func, rows int) (call, bool) {
	params, result := slices.Clone(f.Args), concrete(f.Result)
	if f.Variadic {
		params = append(params, params[len(params)-1])
	}
	for i, t := range params {
		params[i] = concrete(t)
		if f.Resolve != nil && t.Is(types.KindNumeric) {
			params[i] = types.Fixed(12, 2)
		}
	}
	if f.Resolve != nil {
		var err error
		if params, result, err = f.Resolve(params); err != nil {
			return call{}, false
		}
	}
	subject := max(slices.IndexFunc(params, func(t types.Type) bool { return t != types.Text && t != types.Int4 }), 0)
	for _, word := range words {
		c := call{name: f.Signature(), f: f, result: result}
		for i, t := range params {
			v := column(r, t, t, rows)
			switch {
			case v == nil:
				return call{}, false
			case i != subject && t == types.Text:
				v.Fill(types.TextValue([]string{word, word, "i"}[min(i, 2)]), rows)
			case i != subject && (t == types.Int4 || t == types.Interval || t.Is(types.KindJSONPath)):
				v.Fill(v.Value(0).Clone(), rows)
			}
			c.args = append(c.args, v)
		}
		if _, err := c.run(ctx, c.args); err == nil {
			return c, true
		}
	}
	return call{}, false
}

// calls returns one for each pure scalar function and cast that works on the samples.
func calls(ctx context.Context, rows int) (all []call) {
	r := rand.New(rand.NewPCG(1, 2))
	for f := range Table().All() {
		isPure := (f.Row != nil || f.Compile != nil) && !f.Local && f.Volatility != function.Volatile
		// The functions that syntax stands for have capitals, and types that only the binder knows.
		if !isPure || len(f.Args) == 0 || f.Name != strings.ToLower(f.Name) {
			continue
		}
		if c, ok := tryFunc(ctx, r, f, rows); ok {
			all = append(all, c)
		}
	}
	kinds := []types.Type{
		types.Bool, types.Int2, types.Int4, types.Int8, types.Numeric, types.Fixed(12, 2), types.Fixed(30, 4),
		types.Float4, types.Float8, types.Text, types.Bytea, types.UUID, types.JSON, types.JSONB, types.Date,
		types.Time,
		types.Timestamp, types.TimestampTZ, types.Interval, types.ArrayOf(types.Int4), types.ArrayOf(types.Text),
	}
	for _, from := range kinds {
		for _, to := range kinds {
			cast, exists := Table().Cast(from, to)
			like := from
			if from == types.Text {
				like = to
			}
			if !exists || from == to {
				continue
			}
			name := fmt.Sprintf("cast(%s%s) %s%s", from, form(from), to, form(to))
			c := call{name, cast.Func, []*vector.Vector{column(r, from, like, rows)}, to}
			if _, err := c.run(ctx, c.args); err == nil {
				all = append(all, c)
			}
		}
	}
	return all
}

func form(t types.Type) string {
	if t.IsFixed() {
		return fmt.Sprint(t.Digits)
	}
	return ""
}

func (c *call) kernel(ctx context.Context) (function.Kernel, error) {
	env := &function.Env{Functions: Table(), Settings: settings}
	site := &function.Call{Context: ctx, Env: env, Result: c.result}
	for _, arg := range c.args {
		site.Args = append(site.Args, arg.Type)
	}
	return c.f.Kernel(site)
}

// run calls a new kernel as the evaluator does.
func (c *call) run(ctx context.Context, args []*vector.Vector) (*vector.Vector, error) {
	kernel, err := c.kernel(ctx)
	if err != nil {
		return nil, err
	}
	out := vector.New(c.result)
	out.Reset(args[0].Len())
	for _, arg := range args {
		if arg.Nulls != nil && !c.f.CalledOnNull {
			vector.Or(out.MakeNulls(), arg.Nulls)
		}
	}
	return out, kernel(args, out)
}

// A kernel may use constants, keep things between rows and share its arguments' memory. None of that may show.
func TestABatchGivesWhatItsRowsDoAlone(t *testing.T) {
	const rows = 12
	all := calls(t.Context(), rows)
	if len(all) < 650 {
		t.Errorf("only %d calls work on the samples", len(all))
	}
	for _, c := range all {
		// A function that sees NULLs may refuse them.
		if !c.args[0].Const && !c.f.CalledOnNull {
			c.args[0].MakeNulls()[rows/2] = true
		}
		batch, err := c.run(t.Context(), c.args)
		for i := 0; i < rows && err == nil; i++ {
			var args []*vector.Vector
			for _, arg := range c.args {
				args = append(args, vector.Of(arg.Type, arg.Value(i)))
			}
			var alone *vector.Vector
			if alone, err = c.run(t.Context(), args); err == nil && alone.Value(0) != batch.Value(i) {
				t.Errorf("%s of %v is %v in a batch, and %v alone",
					c.name, args[0].Value(0), batch.Value(i), alone.Value(0))
			}
		}
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
	}
}

// BenchmarkCalls times every scalar function and cast over a batch.
func BenchmarkCalls(b *testing.B) {
	// Few rows are enough to find the calls, and only those that are asked for get more.
	for _, c := range calls(b.Context(), vector.BatchSize/8) {
		b.Run(strings.ReplaceAll(c.name, "/", "÷"), func(b *testing.B) {
			kernel, err := c.kernel(b.Context())
			if err != nil {
				b.Fatal(err)
			}
			rows := make([]int32, vector.BatchSize)
			for i := range rows {
				rows[i] = rand.Int32N(int32(c.args[0].Len()))
			}
			batch := (&vector.Batch{Columns: c.args}).Like()
			batch.Gather(&vector.Batch{Columns: c.args}, rows)
			out := vector.New(c.result)
			for b.Loop() {
				out.Reset(batch.Rows)
				if err := kernel(batch.Columns, out); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch.Rows), "ns/row")
		})
	}
}
