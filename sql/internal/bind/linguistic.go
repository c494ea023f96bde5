package bind

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/function/array"
	textfunc "github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Text under a linguistic collation is cast to [types.Collated] wherever its order counts.

// orderType returns the type in which exprs, all of type t, order as their collation says. That may be t.
func (b *binder) orderType(t types.Type, exprs ...plan.Expr) types.Type {
	if isCollatable(t) {
		d := b.deriveCommon(exprs...)
		if d.strength == indeterminate && d.name.IsLinguistic() {
			b.report(pgerror.New(indeterminateCollation, "could not determine which collation to order by").
				WithHint("Use the COLLATE clause to set the collation explicitly."), nowhere)
		}
		return collatedAs(t, d.name)
	}
	if !t.Is(types.KindRecord) || isComposite(t) {
		return collatedAs(t, "")
	}
	return withOrderedFields(t, func(i int, field types.Type) types.Type {
		var values []plan.Expr
		for _, e := range exprs {
			if row, ok := e.(*plan.Call); ok && row.Func.Name == array.Row {
				values = append(values, row.Args[i])
			}
		}
		return b.orderType(field, values...)
	})
}

// collatedAs returns the type in which values of t order under a collation, or under those of their fields.
func collatedAs(t types.Type, name collation.Name) types.Type {
	switch {
	case t.IsArray():
		if element := collatedAs(t.Element(), name); element != t.Element() {
			return types.ArrayOf(element)
		}
	case isCollatable(t) && name.IsLinguistic():
		return types.Collated(name)
	case t.Is(types.KindRecord):
		return withOrderedFields(t, func(i int, field types.Type) types.Type {
			return collatedAs(field, fieldCollation(t, i))
		})
	}
	return t
}

// withOrderedFields returns a record with other types for its fields, or t itself if they are the same.
func withOrderedFields(t types.Type, typeOf func(i int, field types.Type) types.Type) types.Type {
	fields := slices.Clone(t.Fields())
	for i := range fields {
		fields[i].Type = typeOf(i, fields[i].Type)
	}
	if slices.Equal(fields, t.Fields()) {
		return t
	}
	return types.RecordOf(fields...)
}

// fieldCollation returns the collation that a field of a composite type was declared with, if any.
func fieldCollation(t types.Type, i int) collation.Name {
	if d := t.Element().Definition(); d != nil && len(d.Collations) > 0 {
		return d.Collations[i]
	}
	return ""
}

// inOrder returns exprs, all of type t, in their order's type, and that type.
func (b *binder) inOrder(t types.Type, exprs ...plan.Expr) ([]plan.Expr, types.Type) {
	ordered := b.orderType(t, exprs...)
	if ordered == t {
		return exprs, t
	}
	return mapSlice(exprs, func(e plan.Expr) plan.Expr { return &plan.Cast{Arg: e, T: ordered} }), ordered
}

// outOfOrder undoes inOrder for a value that has been chosen among exprs.
func (b *binder) outOfOrder(e plan.Expr, t types.Type, exprs ...plan.Expr) plan.Expr {
	if e.Type() == t || b.err != nil {
		return e
	}
	return b.derived(&plan.Cast{Arg: e, T: t}, b.deriveCommon(exprs...))
}

// orderingAggregates order rows by their last argument. Those that are true here return values of it.
var orderingAggregates = map[string]bool{
	"min": true, "max": true, "mode": true, "percentile_disc": true, "arg_min": false, "arg_max": false,
}

// inOrderOf returns a call that follows the collation of the argument that it orders by, if it has one.
func (b *binder) inOrderOf(r resolved) resolved {
	returnsKey, orders := orderingAggregates[r.f.Name]
	if !orders || r.f.Aggregate == nil {
		return r
	}
	last := len(r.args) - 1
	key, t := b.inOrder(r.args[last].Type(), r.args[last])
	if key[0] == r.args[last] {
		return r
	}
	r.args = append(slices.Clone(r.args[:last]), key[0])
	switch {
	case returnsKey && r.result.IsArray():
		r.result = types.ArrayOf(t)
	case returnsKey:
		r.result = t
	}
	return r
}

// distinctOrder returns the order in which an aggregate with DISTINCT meets its arguments, unless that is of bytes.
func (b *binder) distinctOrder(args []plan.Expr) []sortKey {
	if t := args[0].Type(); b.orderType(t, args[0]) != t {
		return []sortKey{{expr: args[0], collated: b.orderType(t, args[0])}}
	}
	return nil
}

// inLanguage returns a call of upper, lower or initcap that follows the language of its collation, if it has one.
func (b *binder) inLanguage(r resolved) resolved {
	if !r.f.UsesCtype || len(r.args) != 1 {
		return r
	}
	twins, locale := b.env.Functions.Named(textfunc.InLanguage(r.f.Name)), b.derive(r.args[0]).name.Locale()
	if len(twins) > 0 && locale != "" {
		r.f, r.args = twins[0], []plan.Expr{r.args[0], text(locale)}
	}
	return r
}
