package system

import (
	"strconv"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

func formatFuncs() []*function.Func {
	return []*function.Func{
		{
			Name: "pg_typeof", Args: args(types.Any), Result: types.RegType, CalledOnNull: true, Infallible: true,
			Doc: "The type of a value.",
			Row: func(c *function.Call, _ []types.Value) (types.Value, error) {
				return types.ObjectValue(c.Args[0].OID(), c.Args[0].String()), nil
			},
		},
		{
			Name: "format_type", Args: args(types.OID, types.Int4), Result: types.Text, CalledOnNull: true, Infallible: true,
			Doc: "The name in SQL of the type with the given OID and modifier.", Row: formatType,
		},
		{
			Name: "pg_size_pretty", Args: args(types.Int8), Result: types.Text, Infallible: true,
			Doc: "A number of bytes, in a unit that suits it.",
			Row: func(_ *function.Call, args []types.Value) (types.Value, error) {
				return types.TextValue(prettySize(args[0].N)), nil
			},
		},
		{
			Name: "pg_encoding_to_char", Args: args(types.Int4), Result: types.Name, Infallible: true,
			Doc: "The name of the encoding with the given number, or the empty string if the server lacks it.",
			Row: func(_ *function.Call, args []types.Value) (types.Value, error) {
				return types.TextValue(map[int64]string{0: "SQL_ASCII", UTF8: "UTF8"}[args[0].N]), nil
			},
		},
	}
}

// UTF8 is PostgreSQL's number for the encoding.
const UTF8 = 6

func formatType(_ *function.Call, args []types.Value) (types.Value, error) {
	oid, typmod := args[0], args[1]
	t, known := types.ByOID(uint32(oid.N))
	switch {
	case oid.Null:
		return types.Null, nil
	case oid.N == 0:
		return types.TextValue("-"), nil
	case !known:
		return types.TextValue("???"), nil
	case typmod.Null:
		return types.TextValue(t.String()), nil
	}
	return types.TextValue(types.FormatType(t.WithTypmod(max(int32(typmod.N), -1)))), nil
}

// prettySize moves to the next unit once a number would reach 10,240.
func prettySize(bytes int64) string {
	const limit = 10 << 10
	if -limit < bytes && bytes < limit {
		return strconv.FormatInt(bytes, 10) + " bytes"
	}
	units := []string{"kB", "MB", "GB", "TB", "PB"}
	for halves := bytes / 512; ; halves, units = halves/1024, units[1:] {
		if rounded := halves/2 + halves%2; -limit < rounded && rounded < limit || len(units) == 1 {
			return strconv.FormatInt(rounded, 10) + " " + units[0]
		}
	}
}
