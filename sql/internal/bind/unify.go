package bind

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// commonKind returns the type that PostgreSQL chooses for exprs together. If
// there is none, it returns the one chosen so far and the expression that does not fit it.
func (b *binder) commonKind(exprs []plan.Expr) (types.Type, plan.Expr) {
	common := types.Unknown
	for _, e := range exprs {
		switch t := e.Type(); {
		case t.Is(types.KindUnknown) || sameKind(t, common):
		case common.Is(types.KindUnknown):
			common = t
		case t.Category() != common.Category():
			return common, e
		case !common.Preferred() && b.castable(common, t, function.Implicit) && !b.castable(t, common, function.Implicit):
			common = t
		}
	}
	if common.Is(types.KindUnknown) {
		return types.Text, nil
	}
	return bare(common), nil
}

// convertsTo reports whether e converts implicitly to the kind of t. Any record is a record.
func (b *binder) convertsTo(e plan.Expr, t types.Type) bool {
	return sameKind(e.Type(), t) || b.castable(e.Type(), t, function.Implicit)
}

// unify converts exprs to one type, as the branches of the named construct.
func (b *binder) unify(construct string, exprs []plan.Expr) ([]plan.Expr, types.Type) {
	exprs, t := b.unifyKinds(construct, exprs)
	for i, e := range exprs {
		exprs[i] = b.fit(e, t)
	}
	return exprs, t
}

// unifyKinds returns the type that holds all of exprs, and those converted to
// its kind, though not yet to its form.
func (b *binder) unifyKinds(construct string, exprs []plan.Expr) ([]plan.Expr, types.Type) {
	kind, misfit := b.commonKind(exprs)
	if misfit != nil {
		b.fail(b.locate(misfit), pgerror.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, kind, misfit.Type())
	}
	converted := make([]plan.Expr, len(exprs))
	common, first := kind, true
	mod := exprs[0].Type().Mod
	for i, e := range exprs {
		if !b.convertsTo(e, kind) {
			e = b.fail(b.locate(e), pgerror.CannotCoerce, "%s could not convert type %s to %s", construct, e.Type(), kind)
		}
		converted[i] = b.fit(e, naturalType(e, kind))
		if t := e.Type(); !sameKind(t, kind) || t.Mod != mod {
			mod = 0
		}
		switch t := converted[i].Type(); {
		case isNull(e) && (first || !t.IsFixed()):
		case first:
			common, first = t, false
		default:
			common = b.commonForm(construct, common, t, e)
		}
	}
	if common.Mod = mod; first && common.Is(types.KindNumeric) {
		common = types.NumericFor(common.Typmod())
	}
	return converted, common
}

// commonForm returns the type that holds the values of two types of one kind.
func (b *binder) commonForm(construct string, x, y types.Type, e plan.Expr) types.Type {
	switch {
	case x.Is(types.KindNumeric):
		return types.CommonNumeric(x, y)
	case x.Kind != types.KindRecord:
		return x
	case len(x.Fields) != len(y.Fields):
		b.unsupported(b.locate(e), "%s of records with different numbers of columns", construct)
		return x
	}
	x.Fields = slices.Clone(x.Fields)
	for i := range x.Fields {
		field, other := &x.Fields[i].Type, y.Fields[i].Type
		kind, misfit := b.commonKind([]plan.Expr{plan.Null(*field), plan.Null(other)})
		switch {
		case misfit != nil || !b.convertsTo(plan.Null(other), kind):
			b.unsupported(b.locate(e), "%s of records with columns of types %s and %s", construct, *field, other)
		case kind.Kind == types.KindRecord:
			*field = b.commonForm(construct, *field, other, e)
		case !field.Equal(other):
			*field = kind
		}
	}
	return x
}
