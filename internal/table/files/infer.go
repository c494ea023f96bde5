package files

import (
	"github.com/dfd-sql/dfd/internal/table/evolve"
	"github.com/dfd-sql/dfd/internal/table/files/layout"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/pgerror"
)

// names returns the names of a file's columns.
func (f *file) names() []string {
	names := make([]string, len(f.Columns))
	for i := range f.Columns {
		names[i] = f.Columns[i].Name
	}
	return names
}

// keys returns the keys of a file's partitions.
func (f *file) keys() []string {
	keys := make([]string, len(f.partitions))
	for i, p := range f.partitions {
		keys[i] = p.Key
	}
	return keys
}

// isEmpty reports whether a column has no value that shows its type.
func (f *file) isEmpty(column int) bool { return f.Columns[column].Untyped || f.OnlyNulls(column) }

// inference is the columns seen so far.
type inference struct {
	names []string
	types []types.Type
	paths []string // of the file that gave each its type
}

// place returns the position of each name, adding those that are new.
func (in *inference) place(names []string) []int {
	positions := evolve.MatchNames(names, in.names)
	for i, position := range positions {
		if position < 0 {
			positions[i] = len(in.names)
			in.names, in.types, in.paths = append(in.names, names[i]), append(in.types, types.Unknown), append(in.paths, "")
		}
	}
	return positions
}

// inferColumns returns every column that any file has, and then the partitions' keys.
func inferColumns(location string, files []file) ([]types.Field, error) {
	if len(files) == 0 {
		return nil, pgerror.New(pgerror.UndefinedFile, "there are no data files at \"%s\"", location)
	}
	var in inference
	// A column without values has whatever type its writer fell back on, so that
	// type counts only if no file has a value.
	fallbacks := map[int]types.Type{}
	for _, f := range files {
		for i, at := range in.place(f.names()) {
			c := &f.Columns[i]
			if !c.Guessed && f.isEmpty(i) {
				fallbacks[at] = widenFallbacks(fallbacks[at], c.Type)
				continue
			}
			t, ok := evolve.Widen(in.types[at], c.Type)
			if c.Guessed && t.Is(types.KindNumeric) {
				t = types.Numeric // with no limits, so that files can grow without rounding
			}
			if !ok {
				return nil, pgerror.New(pgerror.DatatypeMismatch, "column \"%s\" is of type %s in file \"%s\" but of type %s in file \"%s\"",
					in.names[at], in.types[at], in.paths[at], f.Columns[i].Type, f.Path).
					WithHint("Declare the column, as text for example, in CREATE EXTERNAL TABLE.")
			}
			if !t.Equal(in.types[at]) {
				in.types[at], in.paths[at] = t, f.Path
			}
		}
	}
	for at, t := range fallbacks {
		if in.types[at].Is(types.KindUnknown) {
			in.types[at] = t
		}
	}
	for _, f := range files {
		for i, at := range in.place(f.keys()) {
			if in.paths[at] != "" && keeps(in.types[at], f.partitions[i]) {
				continue // the files hold the column too, and know its type
			}
			var ok bool
			if in.types[at], ok = evolve.Widen(in.types[at], f.partitions[i].GuessType()); !ok {
				in.types[at] = types.Text
			}
		}
	}
	fields := make([]types.Field, len(in.names))
	for i, t := range in.types {
		fields[i] = types.Field{Name: in.names[i], Type: nested.Settle(t)}
	}
	return fields, nil
}

// keeps reports whether a type holds a partition's value as it is. A cast would
// also take 007 for a bigint, and cut a timestamp down to a date.
func keeps(t types.Type, p layout.Partition) bool {
	switch t.Kind {
	case types.KindInt8, types.KindBool, types.KindDate, types.KindTimestamp, types.KindTimestampTZ:
		if wider, ok := evolve.Widen(t, p.GuessType()); !ok || wider.Kind != t.Kind {
			return false
		}
	}
	return p.Fits(t)
}

// widenFallbacks is widen for columns without values, which never conflict. A
// list wins, since an empty list is not NULL.
func widenFallbacks(a, b types.Type) types.Type {
	switch t, ok := evolve.Widen(a, b); {
	case ok:
		return t
	case b.IsArray():
		return b
	}
	return a
}
