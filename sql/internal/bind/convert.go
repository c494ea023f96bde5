package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/array"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func isUntyped(e plan.Expr) bool { return e.Type().Is(types.KindUnknown) }

func isNull(e plan.Expr) bool {
	c, ok := e.(*plan.Const)
	return ok && c.Value.Null
}

func isFloat(t types.Type) bool { return t.Is(types.KindFloat4) || t.Is(types.KindFloat8) }

func isExact(t types.Type) bool { return t.IsInteger() || t.Is(types.KindNumeric) }

// sameKind reports whether PostgreSQL would call a and b one type.
func sameKind(a, b types.Type) bool { return a.SameKind(b) }

// isShapeless reports whether t is a record whose fields are not known, or an array of such.
func isShapeless(t types.Type) bool {
	return t.Element().Is(types.KindRecord) && len(t.Element().Fields()) == 0 && t.Element().Definition() == nil
}

// withFields returns t, which is a record or an array of records, with other fields.
func withFields(t types.Type, fields []types.Field) types.Type {
	if t.IsArray() {
		return types.ArrayOf(types.RecordOf(fields...))
	}
	return types.RecordOf(fields...)
}

// bare returns t without a modifier, a shape, a domain or a numeric's fixed form.
func bare(t types.Type) types.Type { return withoutDomain(t).Plain().Dynamic().WithTypmod(-1) }

// typed makes e text if nothing gave it a type.
func (b *binder) typed(e plan.Expr) plan.Expr { return b.fitUntyped(e, types.Text) }

// fitUntyped is like fit, but leaves alone what has a type.
func (b *binder) fitUntyped(e plan.Expr, to types.Type) plan.Expr {
	if isUntyped(e) {
		return b.fit(e, to)
	}
	return e
}

// castable reports whether from converts to to in the given context.
func (b *binder) castable(from, to types.Type, context function.CastContext) bool {
	if from.Is(types.KindUnknown) || sameKind(from, to) && len(to.Element().Fields()) == 0 {
		return true
	}
	cast, ok := b.env.Functions.Cast(from, to)
	return ok && cast.Context <= context
}

// fit converts e, which must be castable, so that its values are values of to.
// The result's type may differ from to in what needs no work.
func (b *binder) fit(e plan.Expr, to types.Type) plan.Expr { return b.convert(e, to, false) }

func (b *binder) convert(e plan.Expr, to types.Type, explicit bool) plan.Expr {
	if row, ok := constructorFor(e, to); ok && isComposite(to) {
		return b.rebuild(row, to, func(arg plan.Expr, t types.Type) plan.Expr { return b.convert(arg, t, explicit) })
	}
	converted := b.convertValue(e, to, explicit)
	if !to.HasDomain() || b.err != nil {
		return converted
	}
	return b.intoDomains(b.relabel(converted, to), e.Type())
}

// convertValue is convert without the constraints of domains.
func (b *binder) convertValue(e plan.Expr, to types.Type, explicit bool) plan.Expr {
	if param, ok := e.(*plan.Param); ok && isUntyped(e) {
		e = b.like(param, b.infer(param, to))
	}
	if c, ok := e.(*plan.Const); ok && isUntyped(e) {
		e = b.parseLiteral(c, to)
	}
	from := e.Type()
	if from.Interchangeable(to) && from.Digits <= to.Digits && (to.Mod == 0 || to.Mod == from.Mod) ||
		sameKind(from, to) && isShapeless(to) {
		return e
	}
	if c, ok := e.(*plan.Const); ok {
		if value, ok := convertConstant(c, to, explicit); ok {
			return b.like(e, &plan.Const{T: to, Value: value})
		}
	}
	// A constructor is converted field by field, so that a NULL can take any type.
	if row, ok := e.(*plan.Call); ok && row.Func.Name == array.Row && to.Is(types.KindRecord) && !isComposite(to) &&
		len(row.Args) == len(to.Fields()) {
		args := make([]plan.Expr, len(row.Args))
		for i, arg := range row.Args {
			args[i] = b.convert(arg, to.Fields()[i].Type, explicit)
		}
		return &plan.Call{Func: row.Func, Args: args, T: to}
	}
	return &plan.Cast{Arg: e, T: to, Explicit: explicit}
}

// like returns e, having noted that it has the syntax and the collation of original.
func (b *binder) like(original, e plan.Expr) plan.Expr {
	if source, ok := b.sources[original]; ok {
		b.sources[e] = source
	}
	return b.derived(e, b.derive(original))
}

// relabel gives e, whose values already fit to, exactly that type.
func (b *binder) relabel(e plan.Expr, to types.Type) plan.Expr {
	if e.Type().Equal(to) {
		return e
	}
	if c, ok := e.(*plan.Const); ok {
		return b.like(e, &plan.Const{T: to, Value: c.Value})
	}
	return &plan.Cast{Arg: e, T: to}
}

// parseLiteral reads an untyped literal as the kind of to. Fitting it to a
// modifier is left to a cast, except where the modifier steers the reading,
// or belongs to the domain of an array's elements, which no cast may cut.
func (b *binder) parseLiteral(c *plan.Const, to types.Type) plan.Expr {
	if c.Value.Null {
		return b.like(c, plan.Null(to))
	}
	var value types.Value
	var err error
	switch {
	case to.Is(types.KindNumeric):
		to, value, err = types.NumericLiteral(c.Value.S)
	case to.Category() == types.CategoryDatetime || to.Category() == types.CategoryTimespan:
		value, err = types.Parse(to, c.Value.S, &b.env.Settings)
	case isDomainArray(to):
		to = withoutDomain(to)
		value, err = b.parseAsPrepared(c, to)
	default:
		to = bare(to)
		value, err = b.parseAsPrepared(c, to)
	}
	if err == nil && to.UserOID() != 0 {
		err = b.readLiteral(c, to, value)
	}
	if err != nil {
		b.report(err, b.locate(c))
		return plan.Null(to)
	}
	return b.like(c, &plan.Const{T: to, Value: value})
}

// convertConstant does the commonest conversions of constants at once. It
// leaves one that fails to a cast, which raises the error only if it is reached.
func convertConstant(c *plan.Const, to types.Type, explicit bool) (types.Value, bool) {
	switch from := c.T; {
	case c.Value.Null:
		return types.Null, true
	case from.IsInteger() && to.IsInteger():
		least, greatest := types.IntegerRange(to)
		return c.Value, least <= c.Value.N && c.Value.N <= greatest
	case isExact(from) && to.Is(types.KindNumeric):
		value, err := types.NumericValue(to, types.DecimalOf(from, c.Value))
		return value, err == nil
	case (from.Is(types.KindText) || from.Is(types.KindVarchar) || sameKind(from, to)) && to.Category() == types.CategoryString:
		s, err := types.FitString(to, c.Value.S, explicit)
		return types.TextValue(s), err == nil
	}
	return types.Null, false
}

// naturalType returns the type of e once it is converted to the kind of to and
// no further. A number keeps its scale, in as few digits as it is known to need.
func naturalType(e plan.Expr, to types.Type) types.Type {
	from := e.Type()
	if c, ok := e.(*plan.Const); ok && to.Is(types.KindNumeric) && !c.Value.Null {
		if from.IsInteger() {
			t, _ := types.NarrowestNumeric(types.DecimalOf(from, c.Value))
			return t
		}
		if from.Is(types.KindUnknown) {
			if t, _, err := types.NumericLiteral(c.Value.S); err == nil {
				return t
			}
		}
	}
	switch {
	case sameKind(from, to):
		return withoutDomain(from)
	case to.Is(types.KindNumeric):
		return types.NumericCast(from, -1)
	}
	return bare(to)
}

// condition converts e to a boolean, for the named construct.
func (b *binder) condition(construct string, e plan.Expr) plan.Expr {
	return b.argumentOf(construct, e, types.Bool)
}

// argumentOf converts e to the type that a construct of SQL takes.
func (b *binder) argumentOf(construct string, e plan.Expr, to types.Type) plan.Expr {
	if !b.castable(e.Type(), to, function.Assignment) {
		e = b.fail(b.locate(e), pgerror.DatatypeMismatch, "argument of %s must be type %s, not type %s", construct, to, e.Type())
	}
	return b.fit(e, to)
}

// assign converts e to exactly the type of the named column.
func (b *binder) assign(e plan.Expr, to types.Type, column string) plan.Expr {
	if row, ok := constructorFor(e, to); ok && isComposite(to) {
		return b.rebuild(row, to, func(arg plan.Expr, t types.Type) plan.Expr {
			if !b.castable(arg.Type(), t, function.Assignment) && !isComposite(t) {
				return b.fail(b.locate(arg), pgerror.CannotCoerce, "cannot cast type record to %s", to)
			}
			return b.assign(arg, t, column)
		})
	}
	if !b.castable(e.Type(), to, function.Assignment) {
		e = b.report(pgerror.New(pgerror.DatatypeMismatch, "column \"%s\" is of type %s but expression is of type %s", column, to, e.Type()).
			WithHint("You will need to rewrite or cast the expression."), b.locate(e))
	}
	if to.IsNested() {
		return b.conform(b.fit(e, types.JSONB), to, column)
	}
	return b.relabel(b.fit(e, to), to)
}

func (b *binder) typeCast(syntax *pg.TypeCast) plan.Expr {
	to := b.typeName(syntax.TypeName)
	at := syntax.Location
	if at < 0 {
		at = syntax.TypeName.Location
	}
	if elements := syntax.Arg.GetAArrayExpr(); elements != nil && to.IsArray() {
		return b.cast(b.arrayExpr(elements, to.Base()), to, at)
	}
	return b.cast(b.expr(syntax.Arg), to, at)
}

// cast converts e as the query asks.
func (b *binder) cast(e plan.Expr, to types.Type, at int32) plan.Expr {
	if row, ok := constructorFor(e, to); ok {
		return b.rebuild(row, to, func(arg plan.Expr, t types.Type) plan.Expr {
			return b.fit(b.cast(arg, t, at), t.Dynamic())
		})
	}
	from := e.Type()
	switch {
	case to.Domain() != nil:
		return b.castToDomain(e, to, at)
	case to.Is(types.KindUnknown) && isUntyped(e):
		return e
	case to.Polymorphic() || to.Is(types.KindUnknown):
		return b.unsupported(at, "a cast to %s", to)
	case !b.castable(from, to, function.Explicit):
		return b.fail(at, pgerror.CannotCoerce, "cannot cast type %s to %s", from, to)
	case isShapeless(to) && sameKind(from, to):
		return e
	case to.Is(types.KindNumeric) && isNull(e):
		to = types.NumericFor(to.Typmod())
	case to.Is(types.KindNumeric):
		to = types.NumericCast(b.numericSource(e, to), to.Typmod())
	}
	return b.relabel(b.convert(e, to, true), to)
}

// tryCast binds TRY_CAST, which gives NULL for a value that does not convert.
func (b *binder) tryCast(syntax *pg.TypeCast) plan.Expr {
	return b.castOrNull(b.expr(syntax.Arg), b.typeName(syntax.TypeName), syntax.Location)
}

func (b *binder) castOrNull(e plan.Expr, to types.Type, at int32) plan.Expr {
	if e = b.typed(e); isNull(e) {
		e = plan.Null(types.Unknown)
	}
	converted := b.cast(e, to, at)
	if cast, ok := converted.(*plan.Cast); ok && cast.Arg == e {
		cast.Try = true
	}
	return converted
}
