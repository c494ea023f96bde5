package system

import (
	"context"
	"math"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// objectTypes returns regclass and its kin.
func objectTypes() []types.Type {
	var kin []types.Type
	for _, t := range types.All() {
		if t.IsObjectName() {
			kin = append(kin, t)
		}
	}
	return kin
}

// Casts returns the conversions of regclass and its kin. Those that make such
// a value look up its name, which only the session's node can do.
func Casts() []function.Cast {
	var casts []function.Cast
	add := func(context function.CastContext, from, to types.Type, row function.RowFunc) {
		f := &function.Func{Name: function.CastName, Args: args(from), Result: to, Row: row, Infallible: true}
		if to.IsObjectName() {
			f.Volatility, f.Local, f.Infallible = function.Stable, true, false
		}
		casts = append(casts, function.Cast{Context: context, Func: f})
	}
	for _, t := range objectTypes() {
		for _, number := range args(types.OID, types.Int2, types.Int4, types.Int8) {
			add(function.Implicit, number, t, numberToObject)
		}
		for _, text := range args(types.Text, types.Varchar, types.Name) {
			if t.Is(types.KindRegClass) {
				add(function.Implicit, text, t, textToObject)
			} else {
				add(function.Explicit, text, t, textToObject)
			}
		}
		add(function.Implicit, t, types.OID, objectToNumber)
		add(function.Assignment, t, types.Int4, objectToNumber)
		add(function.Assignment, t, types.Int8, objectToNumber)
	}
	return casts
}

func numberToObject(c *function.Call, args []types.Value) (types.Value, error) {
	if c.Args[0].Is(types.KindInt8) && uint64(args[0].N) > math.MaxUint32 {
		return types.Null, pgerror.New(pgerror.NumericValueOutOfRange, "OID out of range")
	}
	return c.Env.Settings.Object(c.Result, uint32(args[0].N))
}

func textToObject(c *function.Call, args []types.Value) (types.Value, error) {
	return types.Parse(c.Result, args[0].S, &c.Env.Settings)
}

func objectToNumber(c *function.Call, args []types.Value) (types.Value, error) {
	if c.Result.Is(types.KindInt4) {
		return types.IntValue(int32(args[0].ObjectID())), nil
	}
	return types.IntValue(args[0].ObjectID()), nil
}

// objectFuncs returns to_regclass and its kin.
func objectFuncs() []*function.Func {
	var funcs []*function.Func
	for _, t := range objectTypes() {
		funcs = append(funcs, &function.Func{
			Name: "to_" + t.Name(), Args: args(types.Text), Result: t, Volatility: function.Stable, Local: true,
			Doc: "The " + t.Name() + " of the given name, or NULL if there is none.",
			Row: func(c *function.Call, args []types.Value) (types.Value, error) {
				value, err := textToObject(c, args)
				if code := pgerror.CodeOf(err); code == pgerror.InvalidSchemaName || code != "" && code[:2] == "42" {
					return types.Null, context.Cause(c.Context)
				}
				return value, err
			},
		})
	}
	return funcs
}
