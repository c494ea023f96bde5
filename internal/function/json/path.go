package json

import (
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/json/query"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// pathRunner runs JSON paths, with or without leave to use the session's time zone.
type pathRunner struct{ useZone, onlyExistence bool }

func pathFuncs() []*function.Func {
	var p pathRunner
	operands := params(types.JSONB, types.JSONPath)
	funcs := append(p.funcs(),
		&function.Func{Name: "@?", Args: operands, Result: types.Bool, Row: p.exists, Doc: "Is jsonb_path_exists, made silent."},
		&function.Func{Name: "@@", Args: operands, Result: types.Bool, Row: p.match, Doc: "Is jsonb_path_match, made silent."})
	for _, f := range (pathRunner{useZone: true}).funcs() {
		f.Name, f.Doc = f.Name+"_tz", "Is "+f.Name+", but may use the session's time zone to compare and convert times."
		f.Volatility, funcs = function.Stable, append(funcs, f)
	}
	return funcs
}

func (p pathRunner) funcs() []*function.Func {
	funcs := []*function.Func{
		{Name: "jsonb_path_exists", Result: types.Bool, Row: p.exists, Doc: "Tests whether a JSON path gives any item."},
		{Name: "jsonb_path_match", Result: types.Bool, Row: p.match, Doc: "Returns the result of a JSON path that is a predicate."},
		{Name: "jsonb_path_query", Result: types.JSONB, Set: p.items, Doc: "Lists the items that a JSON path gives."},
		{Name: "jsonb_path_query_array", Result: types.JSONB, Row: p.array, Doc: "Returns the items that a JSON path gives, as an array."},
		{Name: "jsonb_path_query_first", Result: types.JSONB, Row: p.first, Doc: "Returns the first item that a JSON path gives."},
	}
	for _, f := range funcs {
		f.Args, f.Defaults = params(types.JSONB, types.JSONPath, types.JSONB, types.Bool), []string{"{}", "false"}
		f.ArgNames = []string{"target", "path", "vars", "silent"}
	}
	return funcs
}

// pathResult is what a path gave before it ended, or met an error that was silenced.
type pathResult struct {
	items          []jsonb.Value
	strict, silent bool
	// fault is the error in the document, if the path met one.
	fault error
}

// err returns the fault, unless it is silenced.
func (r pathResult) err() error {
	if r.silent && query.IsFault(r.fault) {
		return nil
	}
	return r.fault
}

// run takes a target and a path. Unless it serves an operator, which is
// silent, it also takes variables and whether to be silent.
func (p pathRunner) run(c *function.Call, args []types.Value) pathResult {
	variables, silent := jsonb.EmptyObject, true
	if len(args) > 2 {
		variables, silent = jsonb.Value(args[2].S), args[3].Bool()
	}
	if variables.Kind() != rawjson.Object {
		return pathResult{fault: badParameter(`"vars" argument is not an object`)}
	}
	q, ok := c.State.(*query.Query)
	if !ok || q.Text != args[1].S {
		var err error
		if q, err = query.Compile(c.Context, strings.Clone(args[1].S)); err != nil {
			return pathResult{fault: err}
		}
		c.State, q.UseZone, q.Settings = q, p.useZone, c.Env.Settings
		q.OnlyExistence = p.onlyExistence
	}
	items, err := q.Run(jsonb.Value(args[0].S), variables)
	return pathResult{items, q.Strict, silent, err}
}

func (p pathRunner) exists(c *function.Call, args []types.Value) (types.Value, error) {
	p.onlyExistence = true
	r := p.run(c, args)
	// A lax path needs nothing after its first item, so a later fault does not count.
	if r.fault == nil || len(r.items) > 0 && !r.strict {
		return types.BoolValue(len(r.items) > 0), nil
	}
	return types.Null, r.err()
}

func (p pathRunner) match(c *function.Call, args []types.Value) (types.Value, error) {
	switch r := p.run(c, args); {
	case r.err() != nil:
		return types.Null, r.err()
	case len(r.items) == 1 && r.items[0].Kind() == rawjson.Bool:
		return types.BoolValue(r.items[0] == jsonb.True), nil
	case len(r.items) == 1 && r.items[0] == jsonb.Null, r.silent:
		return types.Null, nil
	}
	return types.Null, pgerror.New(pgerror.SingletonJSONItemRequired, "single boolean result is expected")
}

func (p pathRunner) items(c *function.Call, args []types.Value, out function.SetWriter) error {
	r := p.run(c, args)
	if r.err() != nil {
		return r.err()
	}
	for _, item := range r.items {
		if err := out.Write(types.TextValue(string(item))); err != nil {
			return err
		}
	}
	return nil
}

func (p pathRunner) array(c *function.Call, args []types.Value) (types.Value, error) {
	r := p.run(c, args)
	if r.err() != nil {
		return types.Null, r.err()
	}
	return binaryValue(jsonb.ArrayOf(r.items...))
}

func (p pathRunner) first(c *function.Call, args []types.Value) (types.Value, error) {
	r := p.run(c, args)
	if r.err() != nil || len(r.items) == 0 {
		return types.Null, r.err()
	}
	return binaryValue(r.items[0], nil)
}
