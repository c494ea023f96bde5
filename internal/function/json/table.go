package json

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/json/query"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
)

// Table names the function that makes the rows of JSON_TABLE. It takes a jsonb value, an object of
// variables, and whether a path's error fails the query. Then come the paths, each parent before its
// children, and each with the index of its parent or -1. For every path, a row has an item and that
// item's number, which are NULL if the row does not stem from that path.
const Table = "JSON TABLE"

const tableOptions = 3

func tableFunc() *function.Func {
	return &function.Func{
		Name: Table, Args: params(types.Any), Variadic: true, Result: types.Any,
		Volatility: function.Stable, Set: tableRows,
	}
}

// tablePath is the path of JSON_TABLE, or one of its NESTED PATHs.
type tablePath struct {
	*query.Query
	// column is where its item goes in a row.
	column int
	nested []*tablePath
}

// tableWriter writes the rows of one document after another.
type tableWriter struct {
	root      *tablePath
	variables jsonb.Value
	fails     bool
	row       []types.Value
	out       function.SetWriter
}

func newTableWriter(c *function.Call, args []types.Value) (*tableWriter, error) {
	w := &tableWriter{row: make([]types.Value, len(args))}
	var paths []*tablePath
	for i := 0; i < len(args); i += 2 {
		q, err := query.Compile(c.Context, args[i].Clone().S)
		if err != nil {
			return nil, err
		}
		q.UseZone, q.Settings = true, c.Env.Settings
		path := &tablePath{Query: q, column: i}
		if parent := args[i+1].N; parent >= 0 {
			paths[parent].nested = append(paths[parent].nested, path)
		}
		paths = append(paths, path)
	}
	w.root = paths[0]
	return w, nil
}

func tableRows(c *function.Call, args []types.Value, out function.SetWriter) (err error) {
	w, ok := c.State.(*tableWriter)
	if !ok { // The paths are constants.
		if w, err = newTableWriter(c, args[tableOptions:]); err != nil {
			return err
		}
		c.State = w
	}
	w.variables, w.fails, w.out = jsonb.Value(args[1].S), args[2].Bool(), out
	for i := range w.row {
		w.row[i] = types.Null
	}
	_, err = w.write(w.root, jsonb.Value(args[0].S))
	return err
}

// write writes the rows that a path makes of a value, and reports whether there were any.
// Nested paths follow one another, and an item for which none has a row gets one of its own.
func (w *tableWriter) write(path *tablePath, value jsonb.Value) (bool, error) {
	items, err := path.Run(value, w.variables)
	if err != nil {
		if query.IsFault(err) && !w.fails {
			return false, nil
		}
		return false, err
	}
	for i, item := range items {
		w.row[path.column], w.row[path.column+1] = types.TextValue(string(item)), types.IntValue(i+1)
		written := false
		for _, nested := range path.nested {
			some, err := w.write(nested, item)
			if err != nil {
				return false, err
			}
			written = written || some
		}
		if written {
			continue
		}
		if err := w.out.Write(w.row...); err != nil {
			return false, err
		}
	}
	w.row[path.column], w.row[path.column+1] = types.Null, types.Null
	return len(items) > 0, nil
}
