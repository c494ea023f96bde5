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

func pathFuncs() []*function.Func {
	const existsDoc, matchDoc = "Tests whether a JSON path gives any item.", "Returns the result of a JSON path that is a predicate."
	operands := params(types.JSONB, types.JSONPath)
	funcs := []*function.Func{
		{Name: "@?", Args: operands, Result: types.Bool, Row: pathExists, Doc: existsDoc},
		{Name: "@@", Args: operands, Result: types.Bool, Row: pathMatch, Doc: matchDoc},
	}
	for _, f := range []function.Func{
		{Name: "jsonb_path_exists", Result: types.Bool, Row: pathExists, Doc: existsDoc},
		{Name: "jsonb_path_match", Result: types.Bool, Row: pathMatch, Doc: matchDoc},
		{Name: "jsonb_path_query", Result: types.JSONB, Set: pathItems, Doc: "Lists the items that a JSON path gives."},
		{Name: "jsonb_path_query_array", Result: types.JSONB, Row: pathArray, Doc: "Returns the items that a JSON path gives, as an array."},
		{Name: "jsonb_path_query_first", Result: types.JSONB, Row: pathFirst, Doc: "Returns the first item that a JSON path gives."},
	} {
		f.Args, f.Defaults = params(types.JSONB, types.JSONPath, types.JSONB, types.Bool), []string{"{}", "false"}
		f.ArgNames = []string{"target", "path", "vars", "silent"}
		zoned := f
		zoned.Name, zoned.Doc = f.Name+"_tz", "Is "+f.Name+"."
		funcs = append(funcs, &f, &zoned)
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

// runPath takes a target and a path. Unless it serves an operator, which is
// silent, it also takes variables and whether to be silent.
func runPath(c *function.Call, args []types.Value) pathResult {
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
		c.State = q
	}
	items, err := q.Run(jsonb.Value(args[0].S), variables)
	return pathResult{items, q.Strict, silent, err}
}

func pathExists(c *function.Call, args []types.Value) (types.Value, error) {
	r := runPath(c, args)
	// A lax path needs nothing after its first item, so a later fault does not count.
	if r.fault == nil || len(r.items) > 0 && !r.strict {
		return types.BoolValue(len(r.items) > 0), nil
	}
	return types.Null, r.err()
}

func pathMatch(c *function.Call, args []types.Value) (types.Value, error) {
	switch r := runPath(c, args); {
	case r.err() != nil:
		return types.Null, r.err()
	case len(r.items) == 1 && r.items[0].Kind() == rawjson.Bool:
		return types.BoolValue(r.items[0] == jsonb.True), nil
	case len(r.items) == 1 && r.items[0] == jsonb.Null, r.silent:
		return types.Null, nil
	}
	return types.Null, pgerror.New(pgerror.SingletonJSONItemRequired, "single boolean result is expected")
}

func pathItems(c *function.Call, args []types.Value, out function.SetWriter) error {
	r := runPath(c, args)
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

func pathArray(c *function.Call, args []types.Value) (types.Value, error) {
	r := runPath(c, args)
	if r.err() != nil {
		return types.Null, r.err()
	}
	return binaryValue(jsonb.ArrayOf(r.items...))
}

func pathFirst(c *function.Call, args []types.Value) (types.Value, error) {
	r := runPath(c, args)
	if r.err() != nil || len(r.items) == 0 {
		return types.Null, r.err()
	}
	return binaryValue(r.items[0], nil)
}
