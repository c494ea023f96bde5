package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function/array"
	"github.com/dfd-sql/dfd/internal/function/contrib"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// isComposite reports whether t is a composite type or a table's row type, as opposed to an anonymous record.
func isComposite(t types.Type) bool { return t.Is(types.KindRecord) && t.Definition() != nil }

// constructorFor returns e if it is a row constructor that can be converted to a record type field by field.
func constructorFor(e plan.Expr, to types.Type) (*plan.Call, bool) {
	row, ok := e.(*plan.Call)
	return row, ok && row.Func.Name == array.Row && to.Is(types.KindRecord) && !isShapeless(to) &&
		row.T.Domain() == nil && row.T != to
}

// rebuild returns a row constructor as a record of another type. A literal in it is still free to take any type.
func (b *binder) rebuild(row *plan.Call, to types.Type, convert func(plan.Expr, types.Type) plan.Expr) plan.Expr {
	if len(row.Args) != len(to.Fields()) {
		detail := "Input has too few columns."
		if len(row.Args) > len(to.Fields()) {
			detail = "Input has too many columns."
		}
		return b.report(pgerror.New(pgerror.CannotCoerce, "cannot cast type record to %s", to).
			WithDetail("%s", detail), b.locate(row))
	}
	args := slices.Clone(row.Args)
	for i, arg := range args {
		if literal := b.literals[arg]; literal != nil {
			arg = literal
		}
		args[i] = convert(arg, to.Fields()[i].Type)
	}
	var rebuilt plan.Expr = &plan.Call{Func: row.Func, Args: args, T: to.Base()}
	if to.Domain() != nil {
		return b.enterDomain(rebuilt, to)
	}
	return rebuilt
}

// noteLiteral remembers that a field of a row constructor was an untyped literal before it was made text.
func (b *binder) noteLiteral(field, literal plan.Expr) {
	if _, isConst := literal.(*plan.Const); !isConst || !isUntyped(literal) {
		return
	}
	if b.literals == nil {
		b.literals = map[plan.Expr]plan.Expr{}
	}
	b.literals[field] = literal
}

// asRowOf gives the whole row of a relation that relation's type, if it has just today's columns.
func (b *binder) asRowOf(relation uint32, row plan.Expr) plan.Expr {
	call, ok := row.(*plan.Call)
	if !ok || relation == 0 {
		return row
	}
	t, found := b.env.Settings.UserTypes().TypeWithOID(relation)
	same := func(a, b types.Field) bool { return a.Name == b.Name && a.Type.Interchangeable(b.Type) }
	if !found || !slices.EqualFunc(t.Fields(), call.T.Fields(), same) {
		return row
	}
	return &plan.Call{Func: call.Func, Args: call.Args, T: t}
}

// latestOf returns the type in which two versions of an enum or a composite type can meet: today's.
func (b *binder) latestOf(t, u types.Type) types.Type {
	if !types.AreVersions(t, u) || !sameKind(t, u) || t.Interchangeable(u) {
		return t
	}
	if latest, found := b.env.Settings.TypeWithOID(bare(t).OID()); found {
		return latest
	}
	return t
}

// parseAsPrepared reads a literal as the value that it was when the statement was first bound.
// A label that has been renamed since is still the same value, even if another has taken its name.
func (b *binder) parseAsPrepared(c *plan.Const, t types.Type) (types.Value, error) {
	text, syntax := c.Value.S, b.sources[c].GetAConst()
	isOwnText := syntax != nil && syntax.Location >= 0 && !b.stored && b.active == nil
	if t.UserOID() != 0 && b.firstRead != nil && isOwnText {
		if was, found := b.firstRead[syntax.Location]; found && was.OID() == t.OID() {
			text = types.MigrateText(was, t, text, &b.env.Settings)
		} else {
			b.firstRead[syntax.Location] = t
		}
	}
	return types.Parse(t, text, &b.env.Settings)
}

// readLiteral is told of each untyped literal that has been read as a user's type.
func (b *binder) readLiteral(c *plan.Const, t types.Type, value types.Value) error {
	if syntax := b.sources[c].GetAConst(); syntax != nil && b.onLiteral != nil {
		b.onLiteral(syntax, t)
	}
	if t.Is(types.KindEnum) {
		return b.env.Settings.UserTypes().CheckLabel(t, value.S)
	}
	return nil
}

// userTypeOf binds pg_typeof of a user's type, whose name depends on the search path.
func (b *binder) userTypeOf(t types.Type, at int32) plan.Expr {
	name, err := b.env.Settings.Object(types.RegType, t.OID())
	if err != nil {
		return b.report(err, at)
	}
	return &plan.Const{T: types.RegType, Value: name}
}

func (b *binder) bitString(c *pg.A_Const) plan.Expr {
	value, err := types.Parse(types.Bit, c.GetBsval().Bsval, &b.env.Settings)
	if err != nil {
		return b.report(err, c.Location)
	}
	return &plan.Const{T: types.Bit, Value: value}
}

// ExtensionOf returns the OID of the extension whose function a call names, and that function's name in the table.
func ExtensionOf(names []string, user types.UserTypes) (oid uint32, tableName string) {
	schema, name := splitName(names)
	e, found := contrib.Providing(name)
	if !found || schema == "pg_catalog" {
		return 0, ""
	}
	return user.FindExtension(schema, e.Name), e.TableName(name)
}

// splitName returns the last two parts of a dotted name. The first may be empty.
func splitName(names []string) (schema, name string) {
	if len(names) > 1 {
		schema = names[len(names)-2]
	}
	return schema, names[len(names)-1]
}

// hintAtExtension says how to get a function that an extension has.
func hintAtExtension(missing *pgerror.Error, name string) *pgerror.Error {
	if e, found := contrib.Providing(name); found {
		return missing.WithHint("It comes with CREATE EXTENSION \"%s\", in a schema on the search path.", e.Name)
	}
	return missing
}
