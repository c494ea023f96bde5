package datetime

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// run calls a scalar function as the evaluator does.
func run(ctx context.Context, f *function.Func, zone calendar.Zone, args ...*vector.Vector) (*vector.Vector, error) {
	c := &function.Call{Context: ctx, Env: &function.Env{Settings: types.Settings{TimeZone: zone}}, Args: f.Args, Result: f.Result}
	if f.Resolve != nil {
		_, c.Result, _ = f.Resolve(f.Args)
	}
	kernel, err := f.Kernel(c)
	if err != nil {
		return nil, err
	}
	out := vector.New(c.Result)
	out.Reset(args[0].Len())
	for _, arg := range args {
		for i := range arg.Nulls {
			out.MakeNulls()[i] = out.IsNull(i) || arg.IsNull(i)
		}
	}
	return out, kernel(args, out)
}

func randomArgument(r *rand.Rand, t types.Type) types.Value {
	signed := func(bits int) int64 { return int64(r.Uint64()) >> (63 - r.IntN(bits)) }
	switch t.Kind {
	case types.KindText:
		units := strings.Fields("us ms second minute hour day week month quarter year decade century millennium dow doy isoyear epoch julian timezone nonsense")
		return types.TextValue(units[r.IntN(len(units))])
	case types.KindDate, types.KindInt4:
		return types.IntValue(signed(ordinaryDateBits + 1))
	case types.KindInterval:
		return types.IntervalValue(calendar.Interval{Micros: signed(45), Days: int32(signed(12)), Months: int32(r.IntN(5) / 4)})
	case types.KindTimestamp, types.KindTimestampTZ:
		return types.IntValue(signed(ordinaryTimestampBits + 1))
	}
	return types.IntValue(r.Int64N(calendar.Day))
}

// A batch that has a far-off value, or no constants, takes no shortcut.
func TestShortcutsAgreeWithFullFunctions(t *testing.T) {
	fixed, _ := calendar.ParseZoneSetting("5.5")
	changing, _ := calendar.ParseZoneSetting("Australia/Lord_Howe")
	funcs := Funcs()
	for _, c := range Casts() {
		funcs = append(funcs, c.Func)
	}
	r := rand.New(rand.NewPCG(1, 2))
	for _, f := range funcs {
		if f.Compile == nil || f.Name == "age" ||
			slices.ContainsFunc(f.Args, func(t types.Type) bool { return t.Kind == types.KindTimeTZ }) ||
			strings.HasPrefix(f.Name, "to_") {
			continue
		}
		for range 200 {
			var values []types.Value
			var short, long []*vector.Vector
			for _, arg := range f.Args {
				v := randomArgument(r, arg)
				far := v
				switch arg.Kind {
				case types.KindDate:
					far.N = 1 << ordinaryDateBits
				case types.KindTimestamp, types.KindTimestampTZ:
					far.N = 1 << ordinaryTimestampBits
				}
				values, short, long = append(values, v), append(short, vector.New(arg)), append(long, vector.Of(arg, v, far, types.Null))
				short[len(short)-1].Fill(v, 1)
			}
			zone := []calendar.Zone{fixed, changing}[r.IntN(2)]
			got, err := run(t.Context(), f, zone, short...)
			want, wantErr := run(t.Context(), f, zone, long...)
			if pgerror.CodeOf(err) != pgerror.CodeOf(wantErr) || err == nil && got.Value(0) != want.Value(0) {
				t.Fatalf("%s of %v is %v, %v; want %v, %v", f.Signature(), values, got.Value(0), err, want.Value(0), wantErr)
			}
		}
	}
}

func TestExtractName(t *testing.T) {
	table := function.NewTable(Funcs(), nil)
	for _, c := range []struct {
		field string
		arg   types.Type
		want  string
	}{
		{"YEARS", types.Date, "extract_year"},
		{"epoch", types.Interval, "extract_epoch"},
		{"hour", types.Date, ""},
		{"julian", types.Timestamp, ""},
		{"year", types.ArrayOf(types.Date), ""},
		{"fortnight", types.Date, ""},
	} {
		if name, ok := ExtractName(c.field, c.arg); name != c.want || ok != (len(table.Named(name)) > 0) {
			t.Errorf("%s of %s is computed by %q, want %q", c.field, c.arg, name, c.want)
		}
	}
}

func TestSleepEndsWithItsQuery(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	sleep := function.NewTable(Funcs(), nil).Named("pg_sleep")[0]
	if _, err := run(ctx, sleep, utc, vector.Of(types.Float8, types.FloatValue(1e300))); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}
