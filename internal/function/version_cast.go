package function

import (
	"github.com/dfd-sql/dfd/internal/types"
)

// versionCast converts between two versions of one enum or composite type, which meet
// where a query reads a table as it was before an ALTER TYPE.
func versionCast(from, to types.Type) Cast {
	f := &Func{Name: CastName, Args: []types.Type{from}, Result: to}
	f.Compile = func(c *Call) (Kernel, error) {
		migrate := types.Migrate(from, to)
		return RowKernel(c, func(c *Call, args []types.Value) (v types.Value, err error) {
			v = args[0]
			if migrate != nil {
				v, err = migrate(v)
			}
			if err == nil && to.Is(types.KindEnum) {
				return types.Parse(to, v.S, &c.Env.Settings)
			}
			return v, err
		}), nil
	}
	return Cast{Implicit, f}
}
