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
		case t.Is(types.KindUnknown):
		case sameKind(t, common):
			common = b.latestOf(common, t)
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
	_, isConstructor := constructorFor(e, t)
	return sameKind(e.Type(), t) && (isConstructor || !isComposite(t)) || b.castable(e.Type(), t, function.Implicit)
}

// unify converts exprs to one type, as the branches of the named construct.
func (b *binder) unify(construct string, exprs []plan.Expr) ([]plan.Expr, types.Type) {
	exprs, t := b.unifyKinds(construct, exprs)
	for i, e := range exprs {
		exprs[i] = b.fit(e, withoutDomain(t))
	}
	return exprs, t
}

// unifyKinds returns the type that holds all of exprs, and those converted to
// its kind, though not yet to its form.
func (b *binder) unifyKinds(construct string, exprs []plan.Expr) ([]plan.Expr, types.Type) {
	exprs = b.adoptDomainArray(exprs)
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
		case t.Is(types.KindNumeric):
			common = types.CommonNumeric(common, t)
		}
	}
	if common.Mod = mod; first && common.Is(types.KindNumeric) {
		common = types.NumericFor(common.Typmod())
	}
	if common.Is(types.KindJSONB) {
		common = commonShape(converted)
	}
	if kind.UserOID() != 0 && !kind.Element().IsArray() {
		common = kind
	} else if common.Element().Is(types.KindRecord) && b.err == nil {
		common = withFields(common, b.commonFields(construct, common.Element().Fields(), converted))
	}
	return converted, commonDomain(common, exprs)
}

// commonFields returns fields with types that hold those of all the records.
// PostgreSQL lets each value have its own, but a column here has one type.
func (b *binder) commonFields(construct string, fields []types.Field, records []plan.Expr) []types.Field {
	samples := make([][]plan.Expr, len(fields))
	for _, record := range records {
		own := record.Type().Element().Fields()
		if isNull(record) {
			continue
		} else if len(own) != len(fields) {
			b.unsupported(b.locate(record), "%s of records with different numbers of columns", construct)
			return fields
		}
		for i := range own {
			// Only the types of the samples matter, so a field of an array's elements can be one too.
			if field := b.field(record, i); !isNull(field) {
				samples[i] = append(samples[i], field)
			}
		}
	}
	fields = slices.Clone(fields)
	for i, sample := range samples {
		if kind, misfit := b.commonKind(sample); misfit != nil {
			b.unsupported(b.locate(misfit), "%s of records with columns of types %s and %s", construct, kind, misfit.Type())
		} else if len(sample) > 0 {
			_, t := b.unifyKinds(construct, sample)
			fields[i].Type = t.Dynamic()
		}
	}
	return fields
}
