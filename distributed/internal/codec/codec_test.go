package codec

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/typestest"
	"github.com/dfd-sql/dfd/pgerror"
)

func newFunc(name string, arg types.Type) *function.Func {
	return &function.Func{Name: name, Args: []types.Type{arg}, Result: arg}
}

func newCodec(funcs ...*function.Func) *Codec {
	return New(function.NewTable(funcs, nil), memory.Source{}, memory.Split{})
}

func samplePlan(f *function.Func, table plan.Table) plan.Node {
	a := plan.Column{ID: 1, Name: "a", T: types.RecordOf(types.Field{Name: "f", Type: types.ArrayOf(types.Text)})}
	scan := &plan.Scan{Info: plan.Info{ID: 3, Estimate: 0.5}, Table: table,
		Source: memory.Source{}, Cols: []plan.Column{a}, Fields: []int{0}}
	return &plan.Limit{Count: plan.Int8(-1 << 63), Input: &plan.Join{
		Kind: plan.MarkJoin, Left: scan, Right: plan.OneRow(), NullAware: true,
		On: []plan.Expr{&plan.InList{
			Arg: &plan.Call{Func: f, Args: []plan.Expr{a.Ref()}}, Values: []types.Value{types.Null, {S: "\xFF"}},
		}},
	}}
}

func mustEncode[T any](t testing.TB, c *Codec, value T) []byte {
	t.Helper()
	data, err := Encode(c, value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestPlanArrivesRelinkedAndWithoutItsTable(t *testing.T) {
	here, there := newFunc("abs", types.Int8), newFunc("abs", types.Int8)
	data := mustEncode(t, newCodec(here), samplePlan(here, memory.New(nil, nil)))
	got, err := Decode[plan.Node](newCodec(newFunc("abs", types.Int4), there), data)
	if err != nil || !reflect.DeepEqual(got, samplePlan(there, nil)) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if !plan.Calls(got, func(f *function.Func) bool { return f == there }) {
		t.Error("the plan does not call the receiver's own function")
	}
}

func TestPlainDataSurvives(t *testing.T) {
	type data struct {
		Bytes, NoBytes, Empty []byte
		Words                 []uint64
		Array                 [2]int16
		Map                   map[string]*float32
		Time                  time.Time
		Split                 plan.Split
	}
	want := data{
		Bytes: []byte{0, 255}, Empty: []byte{}, Words: []uint64{1 << 63, 0}, Array: [2]int16{-3, 4},
		Map: map[string]*float32{"": nil, "x": new(float32(1.5))}, Time: time.Unix(5, 6).UTC(),
		Split: memory.Split{Values: [][]types.Value{{types.Null}, {}}},
	}
	c := newCodec()
	if got, err := Decode[data](c, mustEncode(t, c, want)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTypesArriveTheSame(t *testing.T) {
	c := newCodec()
	rapid.Check(t, func(t *rapid.T) {
		want := typestest.Any().Draw(t, "type")
		data, err := Encode(c, want)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Decode[types.Type](c, data); got != want || err != nil {
			t.Fatalf("got %+v, %v", got.Stored(), err)
		}
	})
}

func TestWhatCannotTravelIsNamed(t *testing.T) {
	f := newFunc("abs", types.Int8)
	data := mustEncode(t, newCodec(f), samplePlan(f, nil))
	decode := func(c *Codec, data []byte) error { _, err := Decode[plan.Node](c, data); return err }
	encode := func(c *Codec, n plan.Node) error { _, err := Encode(c, n); return err }
	var deep plan.Node = plan.OneRow()
	for range maxDepth {
		deep = &plan.Filter{Input: deep}
	}
	bare := New(function.NewTable([]*function.Func{f}, nil))
	for want, err := range map[string]error{
		"function abs(bigint) bigint is not registered": decode(newCodec(), data),
		"table/memory.Source is not registered":         decode(bare, data),
		"memory.Source is not registered for sending":   encode(bare, samplePlan(f, nil)),
		"protocol version 99":                           decode(newCodec(f), append([]byte{99}, data[1:]...)),
		"nested too deeply":                             encode(bare, deep),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	for length := range data {
		if err := decode(newCodec(f), data[:length]); pgerror.CodeOf(err) != pgerror.ProtocolViolation {
			t.Fatalf("the first %d bytes gave %v", length, err)
		}
	}
}

func TestTravels(t *testing.T) {
	plain, local := newFunc("abs", types.Int8), newFunc("nextval", types.Int8)
	local.Local = true
	calling := func(f *function.Func) plan.Node {
		return &plan.Filter{Input: plan.OneRow(), Conds: []plan.Expr{&plan.IsNull{Arg: &plan.Call{Func: f}}}}
	}
	c := newCodec(plain, local)
	for name, test := range map[string]struct {
		node plan.Node
		want bool
	}{
		"plain function":    {calling(plain), true},
		"local function":    {calling(local), false},
		"unlisted function": {calling(newFunc("abs", types.Int8)), false},
		"inline rows":       {&plan.Scan{Source: memory.New(nil, nil).Source()}, true},
		"system view":       {&plan.Scan{Source: memory.Local(nil, nil).Source()}, false},
		"cast to regclass": {&plan.Filter{Conds: []plan.Expr{&plan.Cast{Arg: plan.Int8(1),
			T: types.RegClass}}}, false},
	} {
		if got := c.Travels(test.node); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

// FuzzDecode checks that whatever decodes can be encoded again, and that nothing panics.
func FuzzDecode(f *testing.F) {
	abs := newFunc("abs", types.Int8)
	c := newCodec(abs)
	f.Add(mustEncode(f, c, samplePlan(abs, nil)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if n, err := Decode[plan.Node](c, data); err == nil {
			mustEncode(t, c, n)
		}
	})
}
