package bind

import (
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/array"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Builder lends the binder's rules to a front end that has no parse tree, so
// that its queries get the types, the lowering and the limits that SQL's do.
// Like the binder, it keeps the first error and returns stand-ins from then on.
type Builder struct{ b *binder }

// NewBuilder starts a query.
func NewBuilder(ctx context.Context, scope Scope) Builder {
	b := newBinder(ctx, scope, &plan.IDs{})
	b.push()
	return Builder{b}
}

// Finish returns the query that yields rows, with a name for each column.
func (u Builder) Finish(rows Rows, names []string) (*Query, error) {
	b := u.b
	if b.settleParams(); b.err != nil {
		return nil, b.err
	}
	rel := u.exactly(rows)
	if b.err != nil {
		return nil, b.err
	}
	for i, name := range names {
		rel.columns[i].name = name
	}
	return b.finishQuery(rel), nil
}

// Fail keeps err, unless an error is kept already, and returns a stand-in.
func (u Builder) Fail(err error) plan.Expr { return u.b.report(err, nowhere) }

// Failed reports whether an error is kept.
func (u Builder) Failed() bool { return u.b.err != nil }

// Enter goes one step deeper into the caller's tree, and reports whether to go
// on. If it does, the caller must call Leave.
func (u Builder) Enter() bool { return u.b.enter() }

// Leave undoes Enter.
func (u Builder) Leave() { u.b.leave() }

// Grow counts parts of the plan that the input does not spell out, and reports whether to go on.
func (u Builder) Grow(parts int) bool { return u.b.grow(parts) }

// IDs returns what numbers the plan's columns.
func (u Builder) IDs() *plan.IDs { return u.b.ids }

// Param returns the parameter $number, which is of type t.
func (u Builder) Param(number int32, t types.Type) plan.Expr {
	e := u.b.param(&pg.ParamRef{Number: number, Location: nowhere})
	if param, ok := e.(*plan.Param); ok && isUntyped(e) {
		e = u.b.infer(param, t)
	}
	return u.Cast(e, t)
}

// Typed makes e text if nothing gave it a type.
func (u Builder) Typed(e plan.Expr) plan.Expr { return u.b.typed(e) }

// Cast is CAST.
func (u Builder) Cast(e plan.Expr, to types.Type) plan.Expr { return u.b.cast(e, to, nowhere) }

// TryCast is TRY_CAST.
func (u Builder) TryCast(e plan.Expr, to types.Type) plan.Expr { return u.b.castOrNull(e, to, nowhere) }

// Condition converts e to a boolean, for the named construct.
func (u Builder) Condition(construct string, e plan.Expr) plan.Expr {
	return u.b.condition(construct, e)
}

// Unify converts one or more exprs to one type, as the branches of the named construct.
func (u Builder) Unify(construct string, exprs []plan.Expr) ([]plan.Expr, types.Type) {
	return u.b.unify(construct, exprs)
}

// Compare binds a comparison.
func (u Builder) Compare(op plan.CompareOp, left, right plan.Expr) plan.Expr {
	return u.b.compare(op, left, right, nowhere)
}

// Operator binds an operator of one or two arguments that is no comparison.
func (u Builder) Operator(symbol string, args ...plan.Expr) plan.Expr {
	return u.b.applyOperator(symbol, args, nowhere)
}

// Knows reports whether a query can call a function of the given name.
func (u Builder) Knows(name string) bool {
	return !isInternal(name) && len(u.b.env.Functions.Named(name)) > 0
}

// Accepts reports whether some overload of a function takes args.
func (u Builder) Accepts(name string, args []plan.Expr) bool {
	return len(u.b.overloads(name, args, nil)) > 0
}

// Call binds a call of a scalar function.
func (u Builder) Call(name string, args ...plan.Expr) plan.Expr {
	if name == "extract" && len(args) == 2 {
		name, args = fastExtract(args)
	}
	return u.resolve(name, args, "a scalar", func(f *function.Func) bool { return f.Row != nil || f.Compile != nil }).call()
}

// resolve chooses an overload, which must be of the named kind.
func (u Builder) resolve(name string, args []plan.Expr, kind string, isOfKind func(*function.Func) bool) resolved {
	if len(args) > maxArguments {
		u.b.fail(nowhere, tooManyArguments, "cannot pass more than %d arguments to a function", maxArguments)
	}
	r := u.b.resolve(name, args, nil, nowhere)
	if r.f != nil && !isOfKind(r.f) {
		u.b.fail(nowhere, pgerror.WrongObjectType, "%s is not %s function", name, kind)
	}
	if u.Failed() {
		return resolved{}
	}
	return r
}

// Reusing returns what body makes of args. It may use each many times, but each is computed once.
func (u Builder) Reusing(args []plan.Expr, body func(args []plan.Expr) plan.Expr) plan.Expr {
	var uses repeater
	args = uses.repeatAll(u.b, args)
	return uses.around(body(args))
}

// In is IN with a list, which may be empty.
func (u Builder) In(value plan.Expr, items []plan.Expr) plan.Expr {
	if len(items) == 0 {
		return plan.Bool(false)
	}
	if list, ok := u.b.inList(value, items); ok {
		return list
	}
	return u.Reusing([]plan.Expr{value}, func(value []plan.Expr) plan.Expr {
		return anyOf(mapSlice(items, func(item plan.Expr) plan.Expr { return u.Compare(plan.Eq, value[0], item) })...)
	})
}

// Case is CASE.
func (u Builder) Case(whens []plan.When, otherwise plan.Expr) plan.Expr {
	if len(whens) == 0 {
		return otherwise
	}
	results, t := u.b.unify("CASE", slices.Insert(mapSlice(whens, func(w plan.When) plan.Expr { return w.Result }), 0, otherwise))
	e := &plan.Case{Else: results[0], T: t}
	for i, when := range whens {
		e.Whens = append(e.Whens, plan.When{Cond: u.Condition("CASE/WHEN", when.Cond), Result: results[i+1]})
	}
	return e
}

// NullIf is NULLIF.
func (u Builder) NullIf(value, other plan.Expr) plan.Expr {
	return u.b.nullIfEqual(value, other, nowhere)
}

// Extreme is GREATEST or LEAST of one or more args, as name says.
func (u Builder) Extreme(name string, args []plan.Expr) plan.Expr { return u.b.extreme(name, args) }

// Record is ROW.
func (u Builder) Record(fields []plan.Expr) plan.Expr { return u.b.record(anonymous(fields)) }

// Field returns the field of a record at an index that it has.
func (u Builder) Field(record plan.Expr, index int) plan.Expr { return u.b.field(record, index) }

// Array is ARRAY of one or more elements.
func (u Builder) Array(elements []plan.Expr) plan.Expr {
	return u.b.arrayOf(u.b.unifyKinds("ARRAY", elements))
}

// Element is the subscript of an array, counted from 1.
func (u Builder) Element(list, index plan.Expr) plan.Expr {
	return u.b.builtinCall(array.Subscript, list.Type().Element(), list, u.b.argumentOf("a subscript", index, types.Int4))
}
