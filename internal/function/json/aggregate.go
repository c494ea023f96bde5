package json

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/aggregate"
	"github.com/dfd-sql/dfd/internal/types"
)

// gatherer is one variant of the aggregates that make arrays and objects.
type gatherer struct {
	flavour
	skipNulls, uniqueKeys bool
}

func (f flavour) aggregateFuncs() []*function.Func {
	var funcs []*function.Func
	for _, variant := range []struct {
		suffix, doc string
		gatherer
	}{
		{"", ".", gatherer{f, false, false}},
		{"_strict", ", skipping NULL values.", gatherer{f, true, false}},
		{"_unique", ", and fails if a key repeats.", gatherer{f, false, true}},
		{"_unique_strict", ", skipping NULL values, and fails if a key repeats.", gatherer{f, true, true}},
	} {
		funcs = append(funcs, &function.Func{Name: f.name("object_agg" + variant.suffix), Args: params(types.Any, types.Any),
			Aggregate: aggregate.Collect(variant.object), Doc: "Gathers keys and values into a JSON object" + variant.doc})
		if !variant.uniqueKeys {
			funcs = append(funcs, &function.Func{Name: f.name("agg" + variant.suffix), Args: params(types.AnyElement),
				Aggregate: aggregate.Collect(variant.array), Doc: "Gathers values into a JSON array" + variant.doc})
		}
	}
	for _, fn := range funcs {
		fn.Result, fn.CalledOnNull, fn.Volatility = f.sqlType(), true, function.Stable
	}
	return funcs
}

func (g gatherer) array(c *function.Call, rows aggregate.Rows) (types.Value, error) {
	e, t, text := newEncoder(c, g.flavour), c.Args[0], []byte("[")
	for i := 0; i < rows.Len() && len(text) <= types.MaxValueSize; i++ {
		v := rows.Value(i, 0)
		if v.Null && g.skipNulls {
			continue
		}
		if len(text) > 1 {
			text = append(text, ", "...)
			if !v.Null && (t.IsArray() || t.Kind == types.KindRecord) {
				text = append(text, "\n "...)
			}
		}
		text = e.append(text, t, v, ",")
	}
	return g.value(append(text, ']'), nil)
}

func (g gatherer) object(c *function.Call, rows aggregate.Rows) (_ types.Value, err error) {
	const opening = "{ "
	e, text, seen := newEncoder(c, g.flavour), []byte(opening), keySet{}
	var key []byte
	for i := range rows.Len() {
		pair := []types.Value{rows.Value(i, 0), rows.Value(i, 1)}
		if key, err = e.appendKey(key[:0], c.Args[0], pair[0]); err != nil {
			return types.Null, err
		}
		if g.uniqueKeys {
			if err := seen.add(key, nil); err != nil {
				return types.Null, err
			}
		}
		if pair[1].Null && g.skipNulls {
			continue
		}
		if len(text) > len(opening) {
			text = append(text, ", "...)
		}
		if text, err = e.appendMember(text, c.Args, pair); err != nil {
			return types.Null, err
		}
	}
	return g.value(append(text, " }"...), nil)
}
