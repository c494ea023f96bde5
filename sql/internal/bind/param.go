package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func (b *binder) param(ref *pg.ParamRef) plan.Expr {
	if b.active != nil {
		return b.routineParam(ref)
	}
	n := int(ref.Number)
	if !b.prepared || n < 1 || n > maxParams {
		return b.fail(ref.Location, pgerror.UndefinedParameter, "there is no parameter $%d", n)
	}
	if missing := n - len(b.params); missing > 0 {
		b.params = append(b.params, make([]types.Type, missing)...)
	}
	param := &plan.Param{Number: n, T: b.params[n-1]}
	if isUntyped(param) {
		b.untyped = append(b.untyped, param)
	}
	return param
}

// infer gives an untyped parameter the type that its surroundings call for.
// It keeps the modifier of a domain, so that an argument which is too long is refused before a cast can cut it.
func (b *binder) infer(param *plan.Param, wanted types.Type) plan.Expr {
	t := bare(wanted).Unchecked()
	known := &b.params[param.Number-1]
	if !known.Is(types.KindUnknown) && !sameKind(*known, t) {
		return b.report(pgerror.New(pgerror.AmbiguousParameter, "inconsistent types deduced for parameter $%d", param.Number).
			WithDetail("%s versus %s", *known, t), b.locate(param))
	}
	mod := known.Mod
	if mod == 0 && wanted.IsDomainOrArrayOfOne() {
		mod = wanted.Mod
	}
	*known = t
	known.Mod = mod
	typed := &plan.Param{Number: param.Number, T: t}
	b.sources[typed] = b.sources[param]
	return typed
}

// settleParams checks that every parameter has a type, and gives it to the
// uses that needed none of their own, such as $1 IS NULL.
func (b *binder) settleParams() {
	for i, t := range b.params {
		if t.Is(types.KindUnknown) {
			b.fail(nowhere, pgerror.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
		}
	}
	for _, param := range b.untyped {
		param.T = b.params[param.Number-1]
	}
}
