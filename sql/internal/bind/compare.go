package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/pgerror"
)

func comparisonOf(symbol string) (plan.CompareOp, bool) {
	for op := plan.Eq; op <= plan.Ge; op++ {
		if op.String() == symbol || op >= plan.Lt && isBytewise(symbol) && op.String() == symbol[1:len(symbol)-1] {
			return op, true
		}
	}
	return 0, false
}

// isBytewise reports whether symbol has the form of ~<~ and its kin. They
// compare text by its bytes, as the plain operators do here.
func isBytewise(symbol string) bool {
	return len(symbol) > 2 && symbol[0] == '~' && symbol[len(symbol)-1] == '~'
}

// compare binds a comparison, with both sides converted to one type.
func (b *binder) compare(op plan.CompareOp, left, right plan.Expr, at int32) plan.Expr {
	e := b.compareBytes(op, left, right, at)
	if c, ok := e.(*plan.Compare); ok && plan.Lt <= op && op <= plan.Ge {
		sides, _ := b.inOrder(c.Left.Type(), c.Left, c.Right)
		c.Left, c.Right = sides[0], sides[1]
	}
	return e
}

// compareBytes is compare without regard to any collation.
func (b *binder) compareBytes(op plan.CompareOp, left, right plan.Expr, at int32) plan.Expr {
	t, ok := b.comparisonType(left, right)
	if !ok {
		symbol := op.String()
		if op >= plan.Distinct {
			symbol = "="
		}
		if l, r := left.Type(), right.Type(); l.Kind == r.Kind && areRecords(l, r) && l.Comparable() && r.Comparable() {
			return b.fail(nowhere, pgerror.DatatypeMismatch, "cannot compare records with dissimilar columns")
		}
		return b.noOperator(symbol, []plan.Expr{left, right}, at)
	}
	return &plan.Compare{Op: op, Left: b.comparand(left, right, t), Right: b.comparand(right, left, t)}
}

// comparand converts e to t, to be compared with other.
func (b *binder) comparand(e, other plan.Expr, t types.Type) plan.Expr {
	// PostgreSQL has no operators for varchar, so clients are told text.
	if _, isParam := e.(*plan.Param); isParam && other.Type().Is(types.KindVarchar) {
		e = b.typed(e)
	}
	// A date beyond the last timestamp does not convert, but still compares.
	if c, ok := e.(*plan.Const); ok && c.T.Is(types.KindDate) && t.Kind != types.KindDate &&
		!c.Value.Null && c.Value.N >= datetime.EndTimestamp/datetime.Day && c.Value.N != datetime.DateInfinity {
		return &plan.Const{T: t, Value: types.IntValue(datetime.EndTimestamp)}
	}
	return b.fit(e, t)
}

// comparisonType returns the type in which two values compare as they would
// under the operator that PostgreSQL chooses for them.
func (b *binder) comparisonType(left, right plan.Expr) (types.Type, bool) {
	l, r := left.Type(), right.Type()
	switch {
	case isUntyped(left) && isUntyped(right):
		return types.Text, true
	case isUntyped(left):
		l = naturalType(left, r)
	case isUntyped(right):
		r = naturalType(right, l)
	}
	either := func(k types.Kind) bool { return l.Is(k) || r.Is(k) }
	switch {
	case isNull(left) && isExact(l) && isExact(r):
		return r.Base().WithTypmod(-1), true
	case isNull(right) && isExact(l) && isExact(r):
		return l.Base().WithTypmod(-1), true
	case isExact(l) && isExact(r) && either(types.KindNumeric):
		return types.ComparableNumeric(exactType(left), exactType(right)), true
	case sameKind(l, r) && types.AreVersions(l, r):
		return bare(b.latestOf(l, r)), l.Comparable()
	case sameKind(l, r), l.Kind == r.Kind && areRecords(l, r):
		return bare(l), l.Comparable() && l.Interchangeable(r)
	case l.IsArray() || r.IsArray():
		return l, false
	case (isFloat(l) || isExact(l)) && (isFloat(r) || isExact(r)) && (isFloat(l) || isFloat(r)):
		return types.Float8, true
	case either(types.KindVarchar) && either(types.KindBpchar):
		return types.Bpchar, true
	// Converting a constant, rather than the column, keeps the comparison usable by scans.
	case l.Is(types.KindVarchar) && r.Is(types.KindText) && plan.Reads(right).Empty(),
		r.Is(types.KindVarchar) && l.Is(types.KindText) && plan.Reads(left).Empty():
		return types.Varchar, true
	case b.castable(l, types.Text, function.Implicit) && b.castable(r, types.Text, function.Implicit):
		return types.Text, true
	case b.castable(l, r, function.Implicit) && (!l.Preferred() || !b.castable(r, l, function.Implicit)):
		return bare(r), true
	case b.castable(r, l, function.Implicit):
		return bare(l), true
	}
	return types.OID, b.castable(l, types.OID, function.Implicit) && b.castable(r, types.OID, function.Implicit)
}

func areRecords(a, b types.Type) bool {
	return a.Element().Is(types.KindRecord) && b.Element().Is(types.KindRecord)
}

func exactType(e plan.Expr) types.Type { return naturalType(e, types.Numeric) }

// compareRows binds a comparison of two row constructors, field by field.
func (b *binder) compareRows(symbol string, left, right []plan.Expr, at int32) plan.Expr {
	if !b.checkRowLengths(left, right, at) {
		return invalid()
	}
	if len(left) == 0 {
		return b.fail(at, pgerror.FeatureNotSupported, "cannot compare rows of zero length")
	}
	op, ok := comparisonOf(symbol)
	switch {
	case len(left) == 1:
		return b.predicate(symbol, left[0], right[0], at)
	case !ok:
		b.predicate(symbol, left[0], right[0], at)
		return b.fail(at, pgerror.FeatureNotSupported, "could not determine interpretation of row comparison operator %s", symbol)
	case op == plan.Eq:
		return plan.AllOf(b.comparePairs(op, left, right, at))
	case op == plan.Ne:
		return anyOf(b.comparePairs(op, left, right, at)...)
	}
	// The first pair that is not equal decides, and gives NULL if it holds a NULL.
	var uses repeater
	last := len(left) - 1
	left, right = append(uses.repeatAll(b, left[:last]), left[last]), append(uses.repeatAll(b, right[:last]), right[last])
	results := b.comparePairs(op, left, right, at)
	e := &plan.Case{Else: results[last], T: types.Bool}
	for i, differs := range b.comparePairs(plan.Ne, left[:last], right[:last], at) {
		e.Whens = append(e.Whens, plan.When{Cond: isNotFalse(differs), Result: results[i]})
	}
	return uses.around(e)
}

func (b *binder) checkRowLengths(left, right []plan.Expr, at int32) bool {
	if len(left) != len(right) {
		b.fail(at, pgerror.SyntaxError, "unequal number of entries in row expressions")
	}
	return b.err == nil
}

func (b *binder) comparePairs(op plan.CompareOp, left, right []plan.Expr, at int32) []plan.Expr {
	pairs := make([]plan.Expr, len(left))
	for i := range left {
		pairs[i] = b.compare(op, left[i], right[i], at)
	}
	return pairs
}

// predicate binds an operator that must give a boolean.
func (b *binder) predicate(symbol string, left, right plan.Expr, at int32) plan.Expr {
	e := b.operator(symbol, left, right, at)
	if !e.Type().Is(types.KindBool) {
		return b.fail(at, pgerror.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", e.Type())
	}
	return e
}

// operand is one side of a comparison: the fields of a row constructor, or one value.
type operand struct {
	exprs []plan.Expr
	isRow bool
}

func (b *binder) operandOf(node *pg.Node) operand {
	if row := node.GetRowExpr(); row != nil {
		return operand{exprsOf(b.rowFields(row)), true}
	}
	return operand{exprs: []plan.Expr{b.expr(node)}}
}

func (b *binder) whole(o operand) plan.Expr {
	if o.isRow {
		return b.record(anonymous(o.exprs))
	}
	return o.exprs[0]
}

func (b *binder) applyTo(symbol string, left, right operand, at int32) plan.Expr {
	if left.isRow && right.isRow {
		return b.compareRows(symbol, left.exprs, right.exprs, at)
	}
	return b.operator(symbol, b.whole(left), b.whole(right), at)
}

func (b *binder) distinctFrom(op plan.CompareOp, syntax *pg.A_Expr) plan.Expr {
	// A bare NULL on either side needs no operator for the other's type.
	for _, sides := range [][2]*pg.Node{{syntax.Lexpr, syntax.Rexpr}, {syntax.Rexpr, syntax.Lexpr}} {
		if sides[1].GetAConst().GetIsnull() {
			e := b.typed(b.expr(sides[0]))
			if op == plan.Distinct {
				return isNotNull(e)
			}
			return &plan.IsNull{Arg: e}
		}
	}
	left, right := b.operandOf(syntax.Lexpr), b.operandOf(syntax.Rexpr)
	switch {
	case !left.isRow || !right.isRow:
		return b.compare(op, b.whole(left), b.whole(right), syntax.Location)
	case !b.checkRowLengths(left.exprs, right.exprs, syntax.Location):
		return invalid()
	}
	same := plan.AllOf(b.comparePairs(plan.NotDistinct, left.exprs, right.exprs, syntax.Location))
	if op == plan.Distinct {
		return not(same)
	}
	return same
}

func (b *binder) between(syntax *pg.A_Expr) plan.Expr {
	kind, at := syntax.Kind, syntax.Location
	symmetric := kind == pg.A_Expr_Kind_AEXPR_BETWEEN_SYM || kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM
	negated := kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN || kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM
	var uses repeater
	bounds := syntax.Rexpr.GetList().Items
	value, low, high := b.operandOf(syntax.Lexpr), b.operandOf(bounds[0]), b.operandOf(bounds[1])
	value.exprs = uses.repeatAll(b, value.exprs)
	within := func(low, high operand) plan.Expr {
		if negated {
			return anyOf(b.applyTo("<", value, low, at), b.applyTo(">", value, high, at))
		}
		return &plan.And{Args: []plan.Expr{b.applyTo(">=", value, low, at), b.applyTo("<=", value, high, at)}}
	}
	if !symmetric {
		return uses.around(within(low, high))
	}
	low.exprs, high.exprs = uses.repeatAll(b, low.exprs), uses.repeatAll(b, high.exprs)
	bothWays := []plan.Expr{within(low, high), within(high, low)}
	if negated {
		return uses.around(plan.AllOf(bothWays))
	}
	return uses.around(anyOf(bothWays...))
}

func (b *binder) nullIf(syntax *pg.A_Expr) plan.Expr {
	return b.nullIfEqual(b.expr(syntax.Lexpr), b.expr(syntax.Rexpr), syntax.Location)
}

func (b *binder) nullIfEqual(value, other plan.Expr, at int32) plan.Expr {
	var uses repeater
	value = uses.repeat(b, value)
	equal, ok := b.compare(plan.Eq, value, other, at).(*plan.Compare)
	if !ok {
		return invalid()
	}
	// The result has the type that PostgreSQL's operator takes on its left. It
	// has operators across integers, across floats and across dates and timestamps.
	from, compared := value.Type(), equal.Left.Type()
	switch {
	case from.Is(types.KindVarchar) && !compared.Is(types.KindBpchar):
		value = b.fit(value, types.Text)
	case from.IsInteger() && compared.IsInteger(), isFloat(from), from.Is(types.KindName),
		from.Category() == types.CategoryDatetime && (compared.Is(types.KindTimestamp) || compared.Is(types.KindTimestampTZ)):
	default:
		value = b.fit(value, naturalType(value, compared))
	}
	t := value.Type().Base()
	result := &plan.Case{Whens: []plan.When{{Cond: equal, Result: plan.Null(t)}}, Else: value, T: t}
	return uses.around(b.derived(result, b.deriveCommon(value, other)))
}
