package files

import (
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// matchNames returns the position in have of each name in want, or -1. A name
// with no exact match takes one in another letter case, if only one fits.
func matchNames(want, have []string) []int {
	const ambiguous = -1
	exact := make(map[string]int, len(have))
	for i, name := range have {
		exact[name] = i + 1
	}
	positions := make([]int, len(want))
	for i, name := range want {
		positions[i] = exact[name] - 1
		delete(exact, name)
	}
	folded := make(map[string]int, len(exact))
	for name, position := range exact {
		if name = strings.ToLower(name); folded[name] != 0 {
			position = ambiguous
		}
		folded[name] = position
	}
	for i, name := range want {
		if positions[i] >= 0 {
			continue
		}
		if name = strings.ToLower(name); folded[name] > 0 {
			positions[i], folded[name] = folded[name]-1, 0
		}
	}
	return positions
}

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
		keys[i] = p.key
	}
	return keys
}

// onlyNulls reports whether the file's statistics say that a column is all NULL.
func (f *file) onlyNulls(column int) bool {
	return !slices.ContainsFunc(f.Parts, func(p format.Part) bool { return p.Rows > 0 && !p.Chunks[column].OnlyNulls })
}

// isEmpty reports whether a column has no value that shows its type.
func (f *file) isEmpty(column int) bool { return f.Columns[column].Untyped || f.onlyNulls(column) }

// inference is the columns seen so far.
type inference struct {
	names []string
	types []types.Type
	paths []string // of the file that gave each its type
}

// place returns the position of each name, adding those that are new.
func (in *inference) place(names []string) []int {
	positions := matchNames(names, in.names)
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
			t, ok := widen(in.types[at], c.Type)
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
			if in.paths[at] != "" && f.partitions[i].fits(in.types[at]) {
				continue // the files hold the column too, and know its type
			}
			var ok bool
			if in.types[at], ok = widen(in.types[at], f.partitions[i].guessType()); !ok {
				in.types[at] = types.Text
			}
		}
	}
	fields := make([]types.Field, len(in.names))
	for i, t := range in.types {
		if t.Is(types.KindUnknown) {
			t = types.Text
		}
		fields[i] = types.Field{Name: in.names[i], Type: t}
	}
	return fields, nil
}

// widen returns a type that holds the values of both a and b, if there is one.
func widen(a, b types.Type) (types.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	both := func(c types.Category) bool { return a.Category() == c && b.Category() == c }
	switch {
	case a.Is(types.KindUnknown), a.Equal(b), a.IsInteger() && b.IsInteger():
		return b, true
	case a.Array && b.Array:
		element, ok := widen(a.Element(), b.Element())
		return types.ArrayOf(element), ok
	case both(types.CategoryNumeric) && b.Is(types.KindNumeric):
		return widenNumerics(a, b), true
	case both(types.CategoryNumeric):
		return types.Float8, true
	case both(types.CategoryString):
		return types.Text, true
	case a.Category() == types.CategoryString && b.Is(types.KindBytea):
		return a, true // older writers leave strings unmarked
	case isDay(a) && isDay(b):
		return b.WithTypmod(-1), true
	}
	return a, false
}

// widenFallbacks is widen for columns without values, which never conflict. A
// list wins, since an empty list is not NULL.
func widenFallbacks(a, b types.Type) types.Type {
	switch t, ok := widen(a, b); {
	case ok:
		return t
	case b.Array:
		return b
	}
	return a
}

func isDay(t types.Type) bool {
	return t.Is(types.KindDate) || t.Is(types.KindTimestamp) || t.Is(types.KindTimestampTZ)
}

func widenNumerics(a, b types.Type) types.Type {
	a, aFixed := types.AsFixed(a)
	b, bFixed := types.AsFixed(b)
	scale := int(max(a.Scale, b.Scale))
	typmod, err := types.NumericTypmod(int(max(a.Digits-a.Scale, b.Digits-b.Scale))+scale, scale)
	if !aFixed || !bFixed || err != nil {
		return types.Numeric
	}
	return types.NumericFor(typmod)
}
