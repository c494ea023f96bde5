// Package system holds the functions that tell a client about its session, its
// server and the types of values.
package system

import (
	"cmp"
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Funcs returns the family.
func Funcs() []*function.Func {
	return slices.Concat(identityFuncs(), controlFuncs(), advisoryFuncs(), formatFuncs(), objectFuncs(), sequenceFuncs())
}

func args(ts ...types.Type) []types.Type { return ts }

// fact returns a function of no arguments that holds for a whole statement.
func fact(name string, result types.Type, doc string, value func(env *function.Env) types.Value) *function.Func {
	return &function.Func{
		Name: name, Result: result, Volatility: function.Stable, Infallible: true, Local: true, Doc: doc,
		Row: func(c *function.Call, _ []types.Value) (types.Value, error) { return value(c.Env), nil },
	}
}

func identityFuncs() []*function.Func {
	return []*function.Func{
		fact("current_user", types.Name, "The name of the role whose rights count.",
			func(env *function.Env) types.Value { return types.TextValue(env.User) }),
		fact("session_user", types.Name, "The name of the session's user, whatever SET ROLE has chosen.",
			func(env *function.Env) types.Value {
				name, _ := env.Session.Setting("session_authorization") // it exists
				return types.TextValue(name)
			}),
		fact("current_database", types.Name, "The name of the session's database.",
			func(env *function.Env) types.Value { return types.TextValue(env.Database) }),
		fact("version", types.Text, "The release of PostgreSQL that the server behaves as, and its own.",
			func(env *function.Env) types.Value { return types.TextValue(env.Session.Backend().Version) }),
		fact("pg_backend_pid", types.Int4, "The number that identifies the session in the cluster.",
			func(env *function.Env) types.Value { return types.IntValue(env.Session.Backend().PID) }),
		fact("pg_postmaster_start_time", types.TimestampTZ, "When the session's node started.",
			func(env *function.Env) types.Value {
				return types.IntValue(env.Session.Backend().ServerStarted.UnixMicro())
			}),
		fact("pg_is_in_recovery", types.Bool, "False, since every node accepts writes.",
			func(*function.Env) types.Value { return types.BoolValue(false) }),
		fact("pg_client_encoding", types.Name, "The encoding of the text that the client is sent.",
			func(env *function.Env) types.Value {
				name, _ := env.Session.Setting("client_encoding") // it exists
				return types.TextValue(name)
			}),
		fact("getdatabaseencoding", types.Name, "The encoding of stored text.",
			func(*function.Env) types.Value { return types.TextValue("UTF8") }),
		{
			Name: "current_schema", Result: types.Name, Volatility: function.Stable, Local: true, Row: currentSchema,
			Doc: "The first schema of the search path that exists.",
		},
		{
			Name: "current_schemas", Args: args(types.Bool), Result: types.ArrayOf(types.Name),
			Volatility: function.Stable, Local: true, Row: currentSchemas,
			Doc: "The schemas of the search path that exist, with the implicit ones if the argument is true.",
		},
		{
			Name: "current_setting", Args: args(types.Text, types.Bool), Defaults: []string{"false"}, Result: types.Text,
			Volatility: function.Stable, Local: true, Row: currentSetting,
			Doc: "The value of a setting, or NULL if there is none and the second argument is true.",
		},
	}
}

func controlFuncs() []*function.Func {
	return []*function.Func{
		{
			Name: "set_config", Args: args(types.Text, types.Text, types.Bool), Result: types.Text,
			Volatility: function.Volatile, Local: true, CalledOnNull: true, Row: setConfig,
			Doc: "Changes a setting, only for the transaction if the last argument is true, and returns its value.",
		},
		{
			Name: "pg_cancel_backend", Args: args(types.Int4), Result: types.Bool,
			Volatility: function.Volatile, Local: true, Row: signal(false),
			Doc: "Cancels the statement of the session with the given PID, on any node.",
		},
		{
			Name: "pg_terminate_backend", Args: args(types.Int4), Result: types.Bool,
			Volatility: function.Volatile, Local: true, Row: signal(true),
			Doc: "Ends the session with the given PID, on any node.",
		},
	}
}

func currentSchema(c *function.Call, _ []types.Value) (types.Value, error) {
	schemas, err := c.Env.Session.Schemas(c.Context, false)
	if len(schemas) == 0 {
		return types.Null, err
	}
	return types.TextValue(schemas[0]), nil
}

func currentSchemas(c *function.Call, args []types.Value) (types.Value, error) {
	schemas, err := c.Env.Session.Schemas(c.Context, args[0].Bool())
	if err != nil {
		return types.Value{}, err
	}
	names := make([]types.Value, len(schemas))
	for i, schema := range schemas {
		names[i] = types.TextValue(schema)
	}
	return types.ArrayValue(names)
}

func currentSetting(c *function.Call, args []types.Value) (types.Value, error) {
	value, err := c.Env.Session.Setting(args[0].S)
	if missingOK := args[1].Bool(); err != nil && missingOK {
		return types.Null, nil
	}
	return types.TextValue(value), err
}

func setConfig(c *function.Call, args []types.Value) (types.Value, error) {
	if args[0].Null {
		return types.Value{}, pgerror.New(pgerror.NullValueNotAllowed, "SET requires parameter name")
	}
	name := args[0].Clone().S
	var value *string
	if !args[1].Null {
		value = new(args[1].Clone().S)
	}
	if err := c.Env.Session.Set(name, value, args[2].Bool()); err != nil {
		return types.Value{}, err
	}
	shown, err := c.Env.Session.Setting(name)
	return types.TextValue(shown), err
}

func signal(terminate bool) function.RowFunc {
	return func(c *function.Call, args []types.Value) (types.Value, error) {
		found, err := c.Env.Session.Signal(c.Context, int32(args[0].N), terminate)
		return types.BoolValue(found), cmp.Or(err, context.Cause(c.Context))
	}
}
