package aggregate

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

func logicFuncs() []*function.Func {
	and := func(a, b int64) int64 { return a & b }
	or := func(a, b int64) int64 { return a | b }
	funcs := []*function.Func{
		reduction("bool_and", "Whether every value that is not NULL is true.", types.Bool, and),
		reduction("every", "The same as bool_and.", types.Bool, and),
		reduction("bool_or", "Whether any value is true.", types.Bool, or),
	}
	for _, t := range []types.Type{types.Int2, types.Int4, types.Int8} {
		funcs = append(funcs,
			reduction("bit_and", "The bitwise AND of the values that are not NULL.", t, and),
			reduction("bit_or", "The bitwise OR of the values that are not NULL.", t, or),
			reduction("bit_xor", "The bitwise exclusive OR of the values that are not NULL.", t, func(a, b int64) int64 { return a ^ b }))
	}
	return funcs
}

type reduced = candidate[int64]

// reduction returns the aggregate that joins booleans or integers with an operator.
func reduction(name, doc string, t types.Type, operator func(a, b int64) int64) *function.Func {
	add := func(r *reduced, n int64) {
		if r.seen {
			n = operator(r.value, n)
		}
		*r = reduced{n, true}
	}
	return &function.Func{
		Name: name, Args: []types.Type{t}, Result: t, Infallible: true, Doc: doc,
		Aggregate: Fold[reduced]{
			Add: func(r *reduced, args []types.Value) error {
				add(r, args[0].N)
				return nil
			},
			Merge: func(r, other *reduced) error {
				if other.seen {
					add(r, other.value)
				}
				return nil
			},
			Result: func(r *reduced) (types.Value, error) { return types.Value{N: r.value, Null: !r.seen}, nil },
		}.Aggregate(),
	}
}
