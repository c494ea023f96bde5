package plan

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// Expr is a scalar expression. Every conversion in it is spelled out as a
// Cast, so the arguments of a node have just the types that it needs.
type Expr interface {
	Type() types.Type
}

// ExprTypes returns an empty expression of each type.
func ExprTypes() []Expr {
	return []Expr{
		&Ref{}, &Const{}, &Param{}, &Call{}, &Cast{}, &Compare{}, &And{}, &Or{}, &Not{}, &IsNull{},
		&InList{}, &Case{}, &Coalesce{}, &Let{}, &AnyElement{}, &Subquery{},
	}
}

// Ref reads a column of the node's input or, within a subquery, of an outer query.
type Ref struct{ Column }

// Const is a literal.
type Const struct {
	T     types.Type
	Value types.Value
}

// Param is the parameter $Number. [BindParams] replaces it before planning.
type Param struct {
	Number int
	T      types.Type
}

// Call applies a scalar function or operator.
type Call struct {
	Func *function.Func
	Args []Expr
	T    types.Type
}

// Cast converts Arg to T. Where the types are interchangeable and T has no new
// modifier, it changes nothing but the label.
type Cast struct {
	Arg Expr
	T   types.Type
	// Explicit says that the query spelled the cast out.
	Explicit bool
	// Try makes a value that does not convert NULL instead of an error.
	Try bool
}

// CompareOp is a comparison operator.
type CompareOp uint8

// The comparisons. The last two treat NULL as an ordinary value.
const (
	Eq CompareOp = iota
	Ne
	Lt
	Le
	Gt
	Ge
	Distinct
	NotDistinct
)

// Flipped returns the operator that gives the same result with the sides swapped.
func (op CompareOp) Flipped() CompareOp {
	return [...]CompareOp{Eq, Ne, Gt, Ge, Lt, Le, Distinct, NotDistinct}[op]
}

// Negated returns the operator that gives the opposite result.
func (op CompareOp) Negated() CompareOp {
	return [...]CompareOp{Ne, Eq, Ge, Gt, Le, Lt, NotDistinct, Distinct}[op]
}

// IsInequality reports whether op is one of the four that ask about order.
func (op CompareOp) IsInequality() bool { return op >= Lt && op <= Ge }

func (op CompareOp) String() string {
	return [...]string{"=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"}[op]
}

// Compare compares two values whose types are comparable and interchangeable.
type Compare struct {
	Op          CompareOp
	Left, Right Expr
}

// And is true if all of Args are. An argument runs only on the rows that the
// ones before it left undecided.
type And struct{ Args []Expr }

// Or is true if any of Args is, and runs them as And does.
type Or struct{ Args []Expr }

// Not negates a boolean.
type Not struct{ Arg Expr }

// IsNull is true where Arg itself is NULL, whatever a record's fields hold.
type IsNull struct{ Arg Expr }

// InList compares Arg with constants of its type, as IN does.
type InList struct {
	Arg    Expr
	Values []types.Value
}

// Case gives the result of the first true condition, or Else, which is never
// nil. Each part runs only on the rows that reach it.
type Case struct {
	Whens []When
	Else  Expr
	T     types.Type
}

// When is one branch of a Case.
type When struct{ Cond, Result Expr }

// Coalesce gives the first of Args that is not NULL, and runs no later one.
type Coalesce struct {
	Args []Expr
	T    types.Type
}

// Let computes Value once and makes it the column Name within Body. It keeps
// syntax that uses an operand twice, such as NULLIF, from repeating one that is
// volatile or large. So does an inlined function, whose subqueries may read Name.
type Let struct {
	Name  Column
	Value Expr
	Body  Expr
}

// AnyElement is the OR of Test over the elements of Array, each in turn being
// the column Element. ALL is written as NOT ANY NOT.
type AnyElement struct {
	Array   Expr
	Element Column
	Test    Expr
}

// SubqueryKind says what a Subquery makes of its rows.
type SubqueryKind uint8

// The kinds of subquery.
const (
	// ScalarSubquery is the column Result of the only row, or NULL if there is none.
	ScalarSubquery SubqueryKind = iota
	// ExistsSubquery is whether there is a row.
	ExistsSubquery
	// AnySubquery is the OR of Test over the rows.
	AnySubquery
)

// Subquery is a query inside an expression. It may appear in a Filter, a
// Project, Values or a join's condition. The planner turns it into a join.
type Subquery struct {
	Kind   SubqueryKind
	Input  Node
	Result Column
	// Test reads both the columns of Input and those of the outer query. It may
	// hold further subqueries only in operands that read no column of Input.
	Test Expr
}

// Type returns the column's type.
func (e *Ref) Type() types.Type { return e.T }

// Type returns T.
func (e *Const) Type() types.Type { return e.T }

// Type returns T.
func (e *Param) Type() types.Type { return e.T }

// Type returns T.
func (e *Call) Type() types.Type { return e.T }

// Type returns T.
func (e *Cast) Type() types.Type { return e.T }

// Type returns T.
func (e *Case) Type() types.Type { return e.T }

// Type returns T.
func (e *Coalesce) Type() types.Type { return e.T }

// Type returns the type of Body.
func (e *Let) Type() types.Type { return e.Body.Type() }

// Type returns boolean.
func (*Compare) Type() types.Type { return types.Bool }

// Type returns boolean.
func (*And) Type() types.Type { return types.Bool }

// Type returns boolean.
func (*Or) Type() types.Type { return types.Bool }

// Type returns boolean.
func (*Not) Type() types.Type { return types.Bool }

// Type returns boolean.
func (*IsNull) Type() types.Type { return types.Bool }

// Type returns boolean.
func (*InList) Type() types.Type { return types.Bool }

// Type returns boolean.
func (*AnyElement) Type() types.Type { return types.Bool }

// Type returns the type of Result for a scalar subquery, and otherwise boolean.
func (e *Subquery) Type() types.Type {
	if e.Kind == ScalarSubquery {
		return e.Result.T
	}
	return types.Bool
}

// Bool returns the constant b.
func Bool(b bool) *Const { return &Const{T: types.Bool, Value: types.BoolValue(b)} }

// Int8 returns n as a bigint constant.
func Int8(n int64) *Const { return &Const{T: types.Int8, Value: types.IntValue(n)} }

// Null returns the NULL of type t.
func Null(t types.Type) *Const { return &Const{T: t, Value: types.Null} }

// Conjuncts returns the terms that must all be true for e to be.
func Conjuncts(e Expr) []Expr {
	and, ok := e.(*And)
	if !ok {
		return []Expr{e}
	}
	var terms []Expr
	for _, arg := range and.Args {
		terms = append(terms, Conjuncts(arg)...)
	}
	return terms
}

// AllOf returns the conjunction of terms, which is true if there are none.
func AllOf(terms []Expr) Expr {
	switch len(terms) {
	case 0:
		return Bool(true)
	case 1:
		return terms[0]
	}
	return &And{Args: terms}
}
