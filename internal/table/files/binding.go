package files

import (
	"fmt"
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Binding is a file as part of one table.
type Binding struct {
	Path, Version string
	Size          int64
	Columns       []format.Column
	// Sequential says that the file has several parts, which one reader should take in order.
	Sequential bool
	// Origins has an element for each of the table's fields.
	Origins []Origin
}

// Origin says where a field's values come from in one file.
type Origin struct {
	Kind   OriginKind
	Column int
	// Value is in the field's type, and in the dynamic form if that is numeric.
	Value types.Value
}

// OriginKind is a kind of Origin.
type OriginKind uint8

// The kinds of origin.
const (
	OriginColumn   OriginKind = iota // the file's column at position Column
	OriginConstant                   // Value
	OriginAbsent                     // Value, for want of anything else
	OriginPosition                   // the position of the row in the file
)

func newBinding(f *file, fields int) *Binding {
	return &Binding{
		Path: f.Path, Version: f.Version, Size: f.Size, Columns: f.Columns,
		Sequential: f.Sequential && len(f.Parts) > 1, Origins: make([]Origin, fields),
	}
}

func bindByName(files []file, fields []types.Field) ([]*Binding, error) {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	bindings := make([]*Binding, len(files))
	for i := range files {
		f := &files[i]
		b, columns, keys := newBinding(f, len(fields)), matchNames(names, f.names()), matchNames(names, f.keys())
		if f.Unnamed && !slices.ContainsFunc(columns, func(c int) bool { return c >= 0 }) {
			for j := range min(len(columns), len(f.Columns)) {
				columns[j] = j
			}
		}
		for j, field := range fields {
			var err error
			switch {
			case keys[j] >= 0: // the folder's value counts, even if the file has the column too
				b.Origins[j], err = partitionOrigin(f, keys[j], field)
			case columns[j] >= 0:
				b.Origins[j], err = columnOrigin(f, columns[j], field)
			default:
				b.Origins[j] = Origin{Kind: OriginAbsent, Value: types.Null}
			}
			if err != nil {
				return nil, err
			}
		}
		bindings[i] = b
	}
	return bindings, nil
}

func columnOrigin(f *file, column int, field types.Field) (Origin, error) {
	switch t := f.Columns[column].Type; {
	case t.Is(types.KindUnknown) && !f.Columns[column].Guessed:
		return Origin{Kind: OriginConstant, Value: types.Null}, nil
	case f.Columns[column].Untyped && (field.Type.Array || field.Type.Is(types.KindJSONB)):
	case !f.Columns[column].Guessed && !castable(t, field.Type):
		if f.onlyNulls(column) {
			return Origin{Kind: OriginConstant, Value: types.Null}, nil
		}
		return Origin{}, pgerror.New(pgerror.DatatypeMismatch, "column \"%s\" is of type %s, but file \"%s\" holds it as %s",
			field.Name, field.Type, f.Path, t).WithHint("If the files have changed, use REFRESH TABLE.")
	}
	return Origin{Column: column}, nil
}

func partitionOrigin(f *file, key int, field types.Field) (origin Origin, err error) {
	origin = Origin{Kind: OriginConstant, Value: f.partitions[key].value}
	if !origin.Value.Null {
		if origin.Value, err = types.Parse(field.Type.Dynamic(), origin.Value.S, &types.Settings{}); err != nil {
			return origin, fmt.Errorf("file \"%s\": partition \"%s\": %w", f.Path, field.Name, err)
		}
	}
	return origin, nil
}

// constant returns the origin's value in type t.
func (o *Origin) constant(t types.Type) (types.Value, error) {
	if o.Value.Null || !t.IsFixed() {
		return o.Value, nil
	}
	return types.NumericValue(t, types.DecimalOf(types.Numeric, o.Value))
}

// stats returns what is known of a field, of type t, within a part.
func (b *Binding) stats(part *format.Part, field int, t types.Type) format.Stats {
	switch o := &b.Origins[field]; o.Kind {
	case OriginColumn:
		s, from := part.Chunks[o.Column].Stats, b.Columns[o.Column].Type
		var hasMin, hasMax bool
		s.Min, hasMin = translate(s.Min, from, t)
		s.Max, hasMax = translate(s.Max, from, t)
		s.HasRange = s.HasRange && hasMin && hasMax
		return s
	case OriginPosition:
		last := part.First + part.Rows - 1
		return format.Stats{NoNulls: true, HasRange: true, Min: types.IntValue(part.First), Max: types.IntValue(last), Distinct: part.Rows}
	default:
		if v, err := o.constant(t); err == nil {
			return format.StatsOf(t, v)
		}
		return format.Stats{}
	}
}

// admits reports whether a part might have a row within the bounds.
func (b *Binding) admits(part *format.Part, fields []types.Type, bounds []plan.Bound) bool {
	for i := range bounds {
		bound := &bounds[i]
		if s := b.stats(part, bound.Field, fields[bound.Field]); !s.Admits(fields[bound.Field], bound) {
			return false
		}
	}
	return true
}

// ownBounds appends the bounds that can be put in terms of the file's columns.
func (b *Binding) ownBounds(dst []plan.Bound, fields []types.Type, bounds []plan.Bound) []plan.Bound {
	for _, bound := range bounds {
		o := &b.Origins[bound.Field]
		if o.Kind != OriginColumn {
			continue
		}
		// The cast that the rows go through must keep their values too.
		_, exact := translate(types.Value{}, b.Columns[o.Column].Type, fields[bound.Field])
		own := func(v types.Value) types.Value {
			v, ok := translate(v, fields[bound.Field], b.Columns[o.Column].Type)
			exact = exact && ok
			return v
		}
		translated := plan.Bound{Field: o.Column, Min: own(bound.Min), Max: own(bound.Max)}
		for _, v := range bound.Values {
			translated.Values = append(translated.Values, own(v))
		}
		if exact {
			dst = append(dst, translated)
		}
	}
	return dst
}
