package system

import (
	"github.com/dfd-sql/dfd/internal/charset"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

func formatFuncs() []*function.Func {
	return []*function.Func{
		{
			Name: "pg_typeof", Args: args(types.Any), Result: types.RegType, CalledOnNull: true, Infallible: true,
			Doc: "The type of a value.",
			Row: func(c *function.Call, _ []types.Value) (types.Value, error) {
				// The binder answers for users' types, so a domain here is one that the planner has left behind.
				t := c.Args[0].Unchecked()
				return types.ObjectValue(t.OID(), t.String()), nil
			},
		},
		{
			Name: "format_type", Args: args(types.OID, types.Int4), Result: types.Text, CalledOnNull: true, Infallible: true,
			Volatility: function.Stable, Local: true,
			Doc: "The name in SQL of the type with the given OID and modifier.", Row: formatType,
		},
		{Name: NameSubscript, Args: args(types.Name, types.Int4), Result: types.Char, Infallible: true, Row: nameSubscript},
		{
			Name: "pg_encoding_to_char", Args: args(types.Int4), Result: types.Name, Infallible: true,
			Doc: "The name of the encoding with the given number, or the empty string if the server lacks it.",
			Row: func(_ *function.Call, args []types.Value) (types.Value, error) {
				if c := charset.Numbered(int(args[0].N)); c != nil {
					return types.TextValue(c.Name), nil
				}
				return types.TextValue(""), nil
			},
		},
	}
}

// NameSubscript is the function behind name[i], which is the byte at i, from 0.
const NameSubscript = "NAME ELEMENT"

func nameSubscript(_ *function.Call, args []types.Value) (types.Value, error) {
	name, i := args[0].S, int(args[1].N)
	if i < 0 || i >= int(types.Name.Length()) {
		return types.Null, nil
	}
	return types.TextValue(name[min(i, len(name)):min(i+1, len(name))]), nil
}

func formatType(c *function.Call, args []types.Value) (types.Value, error) {
	oid, typmod := args[0], args[1]
	t, known := c.Env.Settings.TypeWithOID(uint32(oid.N))
	switch {
	case oid.Null:
		return types.Null, nil
	case oid.N == 0:
		return types.TextValue("-"), nil
	case !known:
		return types.TextValue("???"), nil
	case t.UserOID() != 0:
		return types.TextValue(c.Env.Settings.UserTypes().ShowType(t)), nil
	case typmod.Null:
		return types.TextValue(t.String()), nil
	}
	return types.TextValue(types.FormatType(t.WithTypmod(max(int32(typmod.N), -1)))), nil
}
