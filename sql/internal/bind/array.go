package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/array"
	"github.com/dfd-sql/dfd/internal/function/system"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

const maxDimensions = 6

// arrayExpr binds ARRAY[...]. to is the array type that it is cast to, or unknown.
func (b *binder) arrayExpr(syntax *pg.A_ArrayExpr, to types.Type) plan.Expr {
	if !b.enter() {
		return invalid()
	}
	defer b.leave()
	elements := mapSlice(syntax.Elements, func(node *pg.Node) plan.Expr {
		if nested := node.GetAArrayExpr(); nested != nil {
			return b.arrayExpr(nested, to)
		}
		return b.expr(node)
	})
	switch {
	case to.IsArray() && !isShapeless(to):
		part := to.Element()
		if slices.ContainsFunc(elements, func(e plan.Expr) bool { return e.Type().IsArray() }) && !part.IsArray() {
			part = to
		}
		return b.arrayOf(mapSlice(elements, func(e plan.Expr) plan.Expr { return b.cast(e, part, b.locate(e)) }), part)
	case len(elements) == 0:
		return b.report(pgerror.New(pgerror.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[]."), syntax.Location)
	}
	return b.arrayOf(b.unifyKinds("ARRAY", elements))
}

// arrayOf returns the array of parts, which are elements or subarrays of the given type.
func (b *binder) arrayOf(parts []plan.Expr, part types.Type) plan.Expr {
	parts = mapSlice(parts, func(e plan.Expr) plan.Expr { return b.fit(e, withoutDomain(part).Dynamic()) })
	return b.builtinCall(array.Construct, types.ArrayOf(part), parts...)
}

// leadingSubscripts splits the subscripts off the front of steps.
func leadingSubscripts(steps []*pg.Node) (indices []*pg.A_Indices, rest []*pg.Node) {
	for len(steps) > 0 && steps[0].GetAIndices() != nil {
		indices, steps = append(indices, steps[0].GetAIndices()), steps[1:]
	}
	return indices, steps
}

func (b *binder) subscript(e plan.Expr, indices []*pg.A_Indices, at int32) plan.Expr {
	t := e.Type().Base()
	if t.IsNested() {
		return b.nestedSubscripts(e, indices, at)
	}
	if t.Is(types.KindJSONB) {
		path := mapSlice(b.jsonSubscripts(indices), func(key plan.Expr) plan.Expr { return b.cast(key, types.Text, at) })
		return b.call("jsonb_extract_path", at, append([]plan.Expr{e}, path...)...)
	}
	if t.Is(types.KindName) && len(indices) == 1 && !indices[0].IsSlice {
		index, _ := b.arraySubscripts(types.ArrayOf(types.Char), indices, at)
		return b.builtinCall(system.NameSubscript, types.Char, e, index[0])
	}
	bounds, slice := b.arraySubscripts(t, indices, at)
	if slice {
		return b.builtinCall(array.Slice, t, append([]plan.Expr{e}, bounds...)...)
	}
	return b.builtinCall(array.Subscript, t.Element(), append([]plan.Expr{e}, bounds...)...)
}

// arraySubscripts binds the subscripts of an array of type t. If any is a
// slice, all are, and each gives two bounds.
func (b *binder) arraySubscripts(t types.Type, indices []*pg.A_Indices, at int32) (bounds []plan.Expr, slice bool) {
	if !t.IsArray() {
		b.fail(at, pgerror.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", t)
	}
	if len(indices) > maxDimensions {
		b.fail(nowhere, pgerror.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)", len(indices), maxDimensions)
	}
	bound := func(node *pg.Node) plan.Expr {
		if node == nil {
			return &plan.Const{T: types.Int8, Value: array.OpenBound}
		}
		e := b.expr(node)
		if !b.castable(e.Type(), types.Int4, function.Assignment) {
			return b.fail(startOf(node), pgerror.DatatypeMismatch, "array subscript must have type integer")
		}
		return b.fit(e, types.Int4)
	}
	slice = slices.ContainsFunc(indices, (*pg.A_Indices).GetIsSlice)
	for _, index := range indices {
		if index.IsSlice {
			bounds = append(bounds, bound(index.Lidx))
		} else if slice {
			bounds = append(bounds, integer(1))
		}
		bounds = append(bounds, bound(index.Uidx))
	}
	return bounds, slice
}

// jsonSubscripts binds the subscripts of a jsonb value, each an integer or text.
func (b *binder) jsonSubscripts(indices []*pg.A_Indices) []plan.Expr {
	return mapSlice(indices, func(index *pg.A_Indices) plan.Expr {
		if index.IsSlice {
			return b.fail(startOf(cmp.Or(index.Uidx, index.Lidx)), pgerror.DatatypeMismatch, "jsonb subscript does not support slices")
		}
		key := b.expr(index.Uidx)
		for _, t := range [...]types.Type{types.Text, types.Int4} {
			if b.castable(key.Type(), t, function.Implicit) {
				return b.fit(key, t)
			}
		}
		return b.fail(startOf(index.Uidx), pgerror.DatatypeMismatch, "subscript type %s is not supported", key.Type())
	})
}
