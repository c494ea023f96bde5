package bind

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function/array"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// anonymous names exprs as the fields of a row constructor.
func anonymous(exprs []plan.Expr) []target {
	fields := make([]target, len(exprs))
	for i, e := range exprs {
		fields[i] = target{name: "f" + strconv.Itoa(i+1), expr: e}
	}
	return fields
}

func (b *binder) rowFields(row *pg.RowExpr) []target {
	if !b.enter() {
		return nil
	}
	defer b.leave()
	exprs := b.expandList(row.Args)
	if len(exprs) > maxColumns {
		b.fail(row.Location, pgerror.TooManyColumns, "ROW expressions can have at most %d entries", maxColumns)
	}
	return anonymous(exprs)
}

// record returns the record of the given fields.
func (b *binder) record(fields []target) plan.Expr {
	args := make([]plan.Expr, len(fields))
	described := make([]types.Field, len(fields))
	for i, field := range fields {
		e := b.typed(field.expr)
		args[i] = b.fit(e, e.Type().Dynamic())
		b.noteLiteral(args[i], field.expr)
		described[i] = types.Field{Name: field.name, Type: args[i].Type()}
	}
	if !b.grow(countFields(described)) {
		return invalid()
	}
	return b.builtinCall(array.Row, types.RecordOf(described...), args...)
}

// countFields returns the number of fields nested within fields.
func countFields(fields []types.Field) int {
	n := 0
	for _, f := range fields {
		nested := f.Type.Element().Fields()
		n += len(nested) + countFields(nested)
	}
	return n
}

func fieldIndex(t types.Type, name string) int {
	return slices.IndexFunc(t.Fields(), func(f types.Field) bool { return f.Name == name })
}

// field returns the field at index i of a record.
func (b *binder) field(record plan.Expr, i int) plan.Expr {
	if call, ok := record.(*plan.Call); ok && call.Func.Name == array.Row {
		return call.Args[i]
	}
	field := b.builtinCall(array.Field, record.Type().Element().Fields()[i].Type, record, integer(i))
	return b.derived(field, declaredAs(fieldCollation(record.Type(), i)))
}

// fieldsOfRecord returns each field of a record, which is computed anew for each.
func (b *binder) fieldsOfRecord(record plan.Expr) []target {
	t := record.Type()
	if t.Form() == types.FormStruct {
		return b.fieldsOfStruct(record)
	}
	if !t.Is(types.KindRecord) {
		b.fail(nowhere, pgerror.WrongObjectType, "type %s is not composite", t)
		return nil
	}
	fields := make([]target, len(t.Fields()))
	for i, f := range t.Fields() {
		fields[i] = target{name: f.Name, expr: b.field(record, i)}
		if i > 0 {
			fields[i].expr = b.cloneSubqueries(fields[i].expr)
		}
	}
	return fields
}

// cloneSubqueries returns a copy of e that can be in the same plan as e.
func (b *binder) cloneSubqueries(e plan.Expr) plan.Expr {
	if !b.grow(1) {
		return e
	}
	clone := plan.MapArgs(e, b.cloneSubqueries)
	if sub, ok := clone.(*plan.Subquery); ok {
		clone = b.cloneSubquery(sub)
	}
	// By its source, the copy is still found to be the same as a key of GROUP BY.
	if source, ok := b.sources[e]; ok {
		b.sources[clone] = source
	}
	return clone
}

func (b *binder) cloneSubquery(sub *plan.Subquery) *plan.Subquery {
	before := b.ids.Last
	input, rename := plan.Clone(sub.Input, b.ids)
	b.grow(int(b.ids.Last - before))
	clone := &plan.Subquery{Kind: sub.Kind, Input: input, Result: rename(sub.Result)}
	if sub.Test != nil {
		renamed := map[plan.ColumnID]plan.Expr{}
		for _, c := range sub.Input.Columns() {
			renamed[c.ID] = rename(c).Ref()
		}
		clone.Test = plan.Substitute(sub.Test, renamed)
	}
	return clone
}

// selectField binds (e).name.
func (b *binder) selectField(e plan.Expr, name string, at int32) plan.Expr {
	t := e.Type()
	if t.IsNested() {
		return b.nestedField(e, name, at)
	}
	if i := fieldIndex(t, name); i >= 0 {
		if slices.ContainsFunc(t.Fields()[i+1:], func(f types.Field) bool { return f.Name == name }) {
			return b.fail(at, pgerror.AmbiguousColumn, "column reference \"%s\" is ambiguous", name)
		}
		return b.field(e, i)
	}
	// A jsonb's key "name" must not be taken for a cast, nor "count" for a call.
	if t.Is(types.KindJSONB) && !strings.HasPrefix(name, "jsonb_") {
		err := pgerror.New(pgerror.WrongObjectType,
			"column notation .%s applied to type jsonb, which is not a composite type", name)
		return b.report(err.WithHint("Use the operator -> or ->> to take a field."), at)
	}
	if call := cmp.Or(b.castOrField(name, e, at), b.attributeCall(e, name, at)); call != nil {
		return call
	}
	if isComposite(t) {
		return b.fail(at, pgerror.UndefinedColumn, "column \"%s\" not found in data type %s", name, t)
	}
	if t.Is(types.KindRecord) {
		return b.fail(at, pgerror.UndefinedColumn, "could not identify column \"%s\" in record data type", name)
	}
	return b.fail(at, pgerror.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", name, t)
}

// indirection binds an expression followed by field names and subscripts.
func (b *binder) indirection(arg *pg.Node, steps []*pg.Node) plan.Expr {
	e, at := b.expr(arg), startOf(arg)
	for len(steps) > 0 && b.enter() {
		defer b.leave()
		var indices []*pg.A_Indices
		switch indices, steps = leadingSubscripts(steps); {
		case len(indices) > 0:
			e = b.subscript(e, indices, at)
		case steps[0].GetAStar() != nil:
			return b.fail(at, pgerror.FeatureNotSupported, "row expansion via \"*\" is not supported here")
		default:
			e, steps = b.selectField(e, stringOf(steps[0]), at), steps[1:]
		}
	}
	return e
}
