package usertype

import (
	"cmp"
	"math"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// imageFuncs returns *= and its kin, under which records are equal only if they cannot be told apart.
func imageFuncs() []*function.Func {
	operator := func(symbol string, holds func(order int) bool) *function.Func {
		return &function.Func{
			Name: symbol, Args: []types.Type{types.Record, types.Record}, Result: types.Bool,
			Doc: "Compares two records by how their fields are stored, so that 1.0 differs from 1.00.",
			Row: func(c *function.Call, args []types.Value) (types.Value, error) {
				order, err := compareImages(c.Args[0].Fields(), c.Args[1].Fields(), args[0].Fields(), args[1].Fields())
				return types.BoolValue(holds(order)), err
			},
		}
	}
	return []*function.Func{
		operator("*=", func(order int) bool { return order == 0 }),
		operator("*<>", func(order int) bool { return order != 0 }),
		operator("*<", func(order int) bool { return order < 0 }),
		operator("*<=", func(order int) bool { return order <= 0 }),
		operator("*>", func(order int) bool { return order > 0 }),
		operator("*>=", func(order int) bool { return order >= 0 }),
	}
}

func compareImages(left, right []types.Field, a, b types.Items) (int, error) {
	for i := range min(len(left), len(right)) {
		if t, u := left[i].Type, right[i].Type; !t.SameKind(u) {
			return 0, pgerror.New(pgerror.DatatypeMismatch,
				"cannot compare dissimilar column types %s and %s at record column %d", t, u, i+1)
		}
		if order := compareImage(left[i].Type, a.At(i), b.At(i)); order != 0 {
			return order, nil
		}
	}
	if len(left) != len(right) {
		return 0, pgerror.New(pgerror.DatatypeMismatch, "cannot compare record types with different numbers of columns")
	}
	return 0, nil
}

// compareImage orders numbers by their bits, as PostgreSQL does, so the negative ones come last.
func compareImage(t types.Type, a, b types.Value) int {
	if a.Null || b.Null {
		return cmp.Compare(types.BoolValue(a.Null).N, types.BoolValue(b.Null).N)
	}
	if t.Is(types.KindFloat4) {
		return cmp.Compare(math.Float32bits(float32(a.Float())), math.Float32bits(float32(b.Float())))
	}
	return cmp.Or(cmp.Compare(uint64(a.N), uint64(b.N)), strings.Compare(a.S, b.S))
}
