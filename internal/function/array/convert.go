package array

import (
	"strings"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

func convertFuncs() []*function.Func {
	text, texts := types.Text, types.ArrayOf(types.Text)
	return []*function.Func{
		{Name: "unnest", Args: params(types.AnyArray), Result: types.AnyElement, Set: unnest, ListsElements: true,
			Infallible: true,
			Doc:        "Lists the elements of an array as rows."},
		{Name: "distinct elements", Args: params(types.AnyArray), Result: types.AnyElement, Set: distinctElements,
			Infallible: true},
		{Name: "array_to_string", Args: params(types.AnyArray, text), Result: text, Row: join, Volatility: function.Stable,
			Doc: "Joins the elements of an array with a delimiter, leaving NULLs out or writing the last argument for them."},
		{Name: "array_to_string", Args: params(types.AnyArray, text, text), Result: text, Row: join,
			Volatility: function.Stable, CalledOnNull: true},
		{Name: "string_to_array", Args: params(text, text), Result: texts, Compile: building(splitToArray),
			CalledOnNull: true,
			Doc:          "Splits a string at a delimiter into an array, in which fields that equal the last argument are NULL."},
		{Name: "string_to_array", Args: params(text, text, text), Result: texts, Compile: building(splitToArray),
			CalledOnNull: true},
		{Name: "string_to_table", Args: params(text, text), Result: text, Set: splitToTable, CalledOnNull: true,
			Doc: "Splits a string as string_to_array does, into rows."},
		{Name: "string_to_table", Args: params(text, text, text), Result: text, Set: splitToTable, CalledOnNull: true},
	}
}

func unnest(_ *function.Call, args []types.Value, out function.SetWriter) error {
	for _, element := range args[0].Elements().All() {
		if err := out.Write(element); err != nil {
			return err
		}
	}
	return nil
}

func join(c *function.Call, args []types.Value) (types.Value, error) {
	if args[0].Null || args[1].Null {
		return types.Null, nil
	}
	text, delimiter, codec := c.Buffer(), "", types.CodecOf(c.Args[0].Element())
	for _, e := range args[0].Elements().All() {
		switch {
		case !e.Null:
			text = codec.AppendText(append(text, delimiter...), e, &c.Env.Settings)
		case len(args) > 2 && !args[2].Null:
			text = append(append(text, delimiter...), args[2].S...)
		default:
			continue
		}
		if err := types.CheckSize(len(text)); err != nil {
			return types.Null, err
		}
		delimiter = args[1].S
	}
	return c.Built(text)
}

// splitter cuts a string into fields, by a string, a delimiter, and perhaps the text that
// means NULL. A NULL delimiter splits between characters, and an empty one nowhere.
type splitter struct {
	rest            string
	delimiter, null types.Value
}

// newSplitter also returns the number of fields.
func newSplitter(args []types.Value) (splitter, int) {
	s := splitter{rest: args[0].S, delimiter: args[1], null: types.Null}
	if len(args) > 2 {
		s.null = args[2]
	}
	switch {
	case s.rest == "" || s.delimiter.Null:
		return s, utf8.RuneCountInString(s.rest)
	case s.delimiter.S == "":
		return s, 1
	}
	return s, strings.Count(s.rest, s.delimiter.S) + 1
}

func (s *splitter) next() types.Value {
	field := s.rest
	if s.delimiter.Null {
		_, size := utf8.DecodeRuneInString(field)
		field, s.rest = field[:size], field[size:]
	} else if s.delimiter.S != "" {
		field, s.rest, _ = strings.Cut(field, s.delimiter.S)
	}
	if !s.null.Null && field == s.null.S {
		return types.Null
	}
	return types.TextValue(field)
}

func splitToArray(w *types.ItemWriter, args []types.Value) (types.Value, error) {
	if args[0].Null {
		return types.Null, nil
	}
	fields, count := newSplitter(args)
	if err := startList(w, 1, count); err != nil {
		return types.Null, err
	}
	for range count {
		w.Add(fields.next())
	}
	return w.Value()
}

func splitToTable(_ *function.Call, args []types.Value, out function.SetWriter) error {
	fields, count := newSplitter(args)
	row := make([]types.Value, 1)
	for range count {
		row[0] = fields.next()
		if err := out.Write(row...); err != nil {
			return err
		}
	}
	return nil
}
