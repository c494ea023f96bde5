package bind

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/json"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/pgerror"
)

// This file binds what is typed about structs, lists and maps. To all else they are jsonb.

// memberNamed finds a struct's field. Like a file's column, it also answers to its name in lower case.
func (b *binder) memberNamed(t types.Type, name string, at int32) (types.Field, bool) {
	if i := nested.FieldIndex(t, name); i >= 0 {
		return t.Members()[i], true
	}
	differs := func(f types.Field) bool { return strings.ToLower(f.Name) != name }
	fields := slices.DeleteFunc(slices.Clone(t.Members()), differs)
	if len(fields) > 1 {
		b.fail(at, pgerror.AmbiguousColumn, "field reference \"%s\" is ambiguous", name)
	}
	if len(fields) == 0 {
		return types.Field{}, false
	}
	return fields[0], true
}

func (b *binder) missingMember(t types.Type, name string, at int32) plan.Expr {
	err := pgerror.New(pgerror.UndefinedColumn, "field \"%s\" does not exist", name)
	if !b.guessing() {
		return b.report(err, at)
	}
	g := guessAt(name)
	for _, f := range t.Members() {
		g.offer(f.Name, f.Name)
	}
	names := mapSlice(t.Members(), func(f types.Field) string { return f.Name })
	return b.report(g.hint(err.WithDetail("The struct has the fields %.500s.", strings.Join(names, ", ")), "field"), at)
}

// nestedStep is the use of a name or a subscript on a nested value.
type nestedStep struct {
	// getter names the function that takes the member, which is of the given type, by key.
	getter string
	key    plan.Expr
	member types.Type
}

func (b *binder) takeMember(whole plan.Expr, step nestedStep) plan.Expr {
	if b.err != nil {
		return invalid()
	}
	b.usesShapes = true
	return b.builtinCall(step.getter, step.member, whole, step.key)
}

// nameStep binds .name, which a map whose keys are strings takes for a key.
func (b *binder) nameStep(t types.Type, name string, at int32) nestedStep {
	switch {
	case t.Form() == types.FormStruct:
		if f, ok := b.memberNamed(t, name, at); ok {
			return nestedStep{json.Field, text(f.Name), f.Type}
		}
		b.missingMember(t, name, at)
	case t.Form() == types.FormMap && t.Members()[0].Type.Category() == types.CategoryString:
		return nestedStep{json.Field, text(name), t.Members()[1].Type}
	default:
		err := pgerror.New(pgerror.WrongObjectType,
			"column notation .%s applied to a %s, which has no fields", name, t.Form())
		b.report(err.WithHint("Use a subscript, or unnest a list."), at)
	}
	return nestedStep{}
}

// subscriptStep binds one subscript.
func (b *binder) subscriptStep(t types.Type, index *pg.A_Indices, at int32) nestedStep {
	if index.IsSlice {
		b.unsupported(at, "a slice of a nested %s", t.Form())
		return nestedStep{}
	}
	key, members := b.expr(index.Uidx), t.Members()
	convert := func(to types.Type, context function.CastContext) plan.Expr {
		if !b.castable(key.Type(), to, context) {
			return b.fail(startOf(index.Uidx), pgerror.DatatypeMismatch, "%s subscript must have type %s", t.Form(), to)
		}
		return b.relabel(b.fit(key, to), to)
	}
	switch keyType := members[0].Type; {
	case t.Form() == types.FormList:
		return nestedStep{json.Element, convert(types.Int4, function.Assignment), members[0].Type}
	case t.Form() == types.FormStruct:
		name := convert(types.Text, function.Implicit)
		if c, ok := name.(*plan.Const); ok && !c.Value.Null {
			return b.nameStep(t, c.Value.S, startOf(index.Uidx))
		}
		return nestedStep{json.Field, name, types.JSONB}
	case keyType.Is(types.KindText), keyType.Is(types.KindVarchar):
		return nestedStep{json.Field, convert(types.Text, function.Implicit), members[1].Type}
	case keyType.IsInteger():
		return nestedStep{json.Field, b.fit(convert(types.Int8, function.Implicit), types.Text), members[1].Type}
	case isFloat(keyType):
		return nestedStep{json.Entry, convert(keyType, function.Assignment), members[1].Type}
	default:
		return nestedStep{json.Entry, convert(bare(keyType), function.Implicit), members[1].Type}
	}
}

// nestedSubscripts binds subscripts one by one, for as long as they apply to a nested value.
func (b *binder) nestedSubscripts(e plan.Expr, indices []*pg.A_Indices, at int32) plan.Expr {
	for ; len(indices) > 0 && e.Type().IsNested(); indices = indices[1:] {
		e = b.takeMember(e, b.subscriptStep(e.Type(), indices[0], at))
	}
	if len(indices) == 0 || b.err != nil {
		return e
	}
	return b.subscript(e, indices, at)
}

// nestedField binds (e).name. A function whose name starts with jsonb_ can be called so too.
func (b *binder) nestedField(e plan.Expr, name string, at int32) plan.Expr {
	if strings.HasPrefix(name, "jsonb_") && nested.FieldIndex(e.Type(), name) < 0 {
		if call := b.attributeCall(e, name, at); call != nil {
			return call
		}
	}
	return b.takeMember(e, b.nameStep(e.Type(), name, at))
}

// fieldsOfStruct returns each field of a struct.
func (b *binder) fieldsOfStruct(e plan.Expr) []target {
	return mapSlice(e.Type().Members(), func(f types.Field) target {
		field := b.takeMember(b.cloneSubqueries(e), nestedStep{json.Field, text(f.Name), f.Type})
		return target{name: f.Name, expr: field, anyCase: true}
	})
}

// dottedFields binds names as a nested column and fields of it, which a star may follow. It
// returns nil if they start with no such column, or if PostgreSQL has a meaning for them.
func (b *binder) dottedFields(names []string, star bool, at int32) plan.Expr {
	qualifiers := names[:len(names)-1]
	if star {
		qualifiers = names
	}
	// A function that has one column, such as unnest(items) AS item, stands for that column.
	_, table := b.findQualifier(qualifiers, at)
	if table != nil && (!table.scalar || star && !isStructAlias(table)) || !b.seesNested() {
		return nil
	}
	const longest = 3 // a schema, a table and a column
	for length := min(len(names), longest); length > 0; length-- {
		lv, table, c := b.findColumn(names[:length], at)
		switch {
		case c == nil:
		case !c.isNested() || length > len(qualifiers):
			return nil
		default:
			return b.selectFields(b.read(lv, table, c), names[length:], at)
		}
	}
	if lv, table := b.findRange("", names[0], at); table != nil && table.scalar && table.columns[0].T.IsNested() {
		return b.selectFields(b.wholeRow(lv, table), names[1:], at)
	}
	return nil
}

// isStructAlias reports whether a function of one column has that column's name, and yields structs.
func isStructAlias(table *rangeVar) bool {
	return table.columns[0].name == table.name && table.columns[0].T.Form() == types.FormStruct
}

func (c column) isNested() bool {
	if c.merged != nil {
		return c.merged.Type().IsNested()
	}
	return c.T.IsNested()
}

// seesNested reports whether any nested column is in view.
func (b *binder) seesNested() bool {
	for lv := b.level; lv != nil; lv = lv.parent {
		for _, e := range lv.visible {
			if slices.ContainsFunc(e.columns, column.isNested) {
				return true
			}
		}
	}
	return false
}

func (b *binder) selectFields(e plan.Expr, names []string, at int32) plan.Expr {
	for _, name := range names {
		e = b.selectField(e, name, at)
	}
	return e
}

// unnestList resolves unnest of a nested list, which no overload could tell from other jsonb.
func (b *binder) unnestList(list plan.Expr, at int32) resolved {
	element, ok := list.Type().ListElement()
	if !ok {
		err := pgerror.New(pgerror.UndefinedFunction, "function unnest cannot be applied to a %s", list.Type().Form())
		b.report(err.WithHint("Use jsonb_each for its keys and values, or (value).* for the fields of a struct."), at)
		return resolved{}
	}
	b.usesShapes = true
	return resolved{b.builtin(json.Unnest), []plan.Expr{list}, element}
}

// conform returns a jsonb value as the named column of a nested type holds it.
func (b *binder) conform(e plan.Expr, to types.Type, column string) plan.Expr {
	return b.builtinCall(json.Conform, to, e, text(column))
}

// assignMember is [writer.assignPart] for a nested type.
func (w *writer) assignMember(
	whole plan.Expr, t types.Type, steps []*pg.Node, value plan.Expr, item *pg.ResTarget,
) plan.Expr {
	var step nestedStep
	if index := steps[0].GetAIndices(); index != nil {
		step = w.subscriptStep(t, index, item.Location)
	} else {
		step = w.nameStep(t, stringOf(steps[0]), item.Location)
	}
	if w.err != nil {
		return invalid()
	}
	current := w.cloneSubqueries(w.takeMember(whole, step))
	part := w.call("to_jsonb", item.Location, w.assignPart(current, step.member, steps[1:], value, item))
	key := step.key
	switch step.getter {
	case json.Element:
		key = w.builtinCall(json.Position, types.Int4, key)
	case json.Entry:
		return w.unsupported(item.Location, "assigning to a map whose keys are of type %s", key.Type())
	}
	return w.conform(w.builtinCall(json.AssignSubscript, types.JSONB, whole, part, key), t, item.Name)
}

// commonShape returns the jsonb type of some values together. One that is not nested leaves no
// shape, unless it is a constant that has the shape of the others, as in coalesce(items, '[]').
func commonShape(exprs []plan.Expr) types.Type {
	var common types.Type
	for _, e := range exprs {
		if t := e.Type(); t.IsNested() {
			common = nested.Merge(cmp.Or(common, t), t)
		}
	}
	for _, e := range exprs {
		if e.Type().IsNested() || isNull(e) {
			continue
		}
		c, ok := e.(*plan.Const)
		if !ok || !c.T.Is(types.KindJSONB) || !common.IsNested() || !nested.Fits(common, jsonb.Value(c.Value.S)) {
			return types.JSONB
		}
	}
	return cmp.Or(common, types.JSONB)
}

// resultShape returns the type of a polymorphic function, such as lag, that gives a jsonb from among its arguments.
func resultShape(params []types.Type, args []plan.Expr) types.Type {
	var sources []plan.Expr
	for i, param := range params {
		if param.Polymorphic() {
			sources = append(sources, args[i])
		}
	}
	return commonShape(sources)
}

// withDeclaredShapes keeps a column of a view plain if it was jsonb without a shape to whatever
// reads it, whose subscripts would otherwise change their meaning.
func (b *binder) withDeclaredShapes(rel relation, declared []Column) relation {
	for i := range min(len(declared), len(rel.columns)) {
		if c := &rel.columns[i]; c.T.IsNested() && declared[i].Type == types.JSONB {
			p := b.project(rel.node)
			c.Column = p.fresh(c.name, b.relabel(c.Ref(), types.JSONB))
			rel.node = only(p.node(), planColumns(rel.columns))
		}
	}
	return rel
}

// partOf returns the part of a nested column that e is, if it is one.
func (b *binder) partOf(e plan.Expr) (plan.Part, bool) {
	return plan.PartOf(e, func(c plan.Column) (plan.Part, bool) {
		if part, ok := b.parts[c.ID]; ok {
			return part, true
		}
		return plan.Part{Of: c, Shape: c.T}, c.T.IsNested()
	})
}

// notePart remembers that a column holds a part, where its type does not show that.
func (b *binder) notePart(c plan.Column, part plan.Part) {
	if part.As == plan.AsTyped {
		return
	}
	if b.parts == nil {
		b.parts = map[plan.ColumnID]plan.Part{}
	}
	b.parts[c.ID] = part
}

// numericSource returns the type that bounds the digits of e as a numeric. The
// text of a nested number has the digits of that number.
func (b *binder) numericSource(e plan.Expr, to types.Type) types.Type {
	if part, ok := b.partOf(e); ok && part.As == plan.AsText && isExact(part.Shape) {
		return part.Shape
	}
	return naturalType(e, to)
}
