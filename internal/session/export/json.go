package export

import (
	"context"
	"io"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/session/copydata"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// jsonEncoder writes each row as row_to_json would, on one line.
type jsonEncoder struct {
	w       io.Writer
	convert function.RowFunc
	call    function.Call
	keys    []string
	line    []byte
}

func newJSONEncoder(ctx context.Context, env *function.Env, w io.Writer, columns []copydata.Column) (Encoder, error) {
	e := &jsonEncoder{w: w, convert: env.Functions.Named("to_json")[0].Row}
	e.call = function.Call{Context: ctx, Env: env, Args: make([]types.Type, 1), Result: types.JSON}
	for _, c := range columns {
		key, err := e.text(types.Text, types.TextValue(c.Name))
		if err != nil {
			return nil, err
		}
		e.keys = append(e.keys, key)
	}
	return e, nil
}

func (e *jsonEncoder) text(t types.Type, v types.Value) (string, error) {
	if v.Null {
		return "null", nil
	}
	e.call.Args[0] = t
	converted, err := e.convert(&e.call, []types.Value{v})
	return converted.S, err
}

func (e *jsonEncoder) Write(b *vector.Batch) error {
	for row := range b.Rows {
		e.line = append(e.line[:0], '{')
		for i, column := range b.Columns {
			value, err := e.text(column.Type, column.Value(row))
			if err != nil {
				return err
			}
			if i > 0 {
				e.line = append(e.line, ',')
			}
			e.line = append(append(append(e.line, e.keys[i]...), ':'), value...)
		}
		// A value of type json keeps its white space, and only that has bare line ends.
		for i, c := range e.line {
			if c == '\n' || c == '\r' {
				e.line[i] = ' '
			}
		}
		e.line = append(e.line, '}', '\n')
		if _, err := e.w.Write(e.line); err != nil {
			return err
		}
	}
	return nil
}

func (e *jsonEncoder) Close() error { return nil }
