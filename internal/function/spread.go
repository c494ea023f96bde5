package function

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
)

// SpreadName returns the name under which a call that says VARIADIC is resolved.
func SpreadName(name string) string { return name + "..." }

// Spread returns the twin of a variadic Row function that takes the repeated
// arguments as one array. A NULL array gives NULL.
func Spread(f *Func) *Func {
	last := len(f.Args) - 1
	twin := *f
	twin.Name, twin.Variadic, twin.Doc = SpreadName(f.Name), false, ""
	twin.Args = append(slices.Clone(f.Args[:last]), types.ArrayOf(f.Args[last]))
	if f.Args[last].Polymorphic() {
		twin.Args[last] = types.AnyArray
	}
	twin.Row = func(c *Call, args []types.Value) (types.Value, error) {
		if args[last].Null {
			return types.Null, nil
		}
		elements := args[last].Elements().Values()
		if !f.CalledOnNull && slices.Contains(elements, types.Null) {
			return types.Null, nil
		}
		spread := *c
		spread.Args = slices.Concat(c.Args[:last], slices.Repeat([]types.Type{c.Args[last].Element()}, len(elements)))
		return f.Row(&spread, slices.Concat(args[:last], elements))
	}
	return &twin
}
