package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/pgerror"
)

func isFunction(object pg.ObjectType) bool {
	return object == pg.ObjectType_OBJECT_FUNCTION || object == pg.ObjectType_OBJECT_ROUTINE
}

// functionChange is like [definer.change], for the statements on functions.
func (d *definer) functionChange(statement *pg.Node) (tag string, run func() error) {
	alter := func(
		object pg.ObjectType, name *pg.ObjectWithArgs, change func(*catalog.Relation) error,
	) (string, func() error) {
		if !isFunction(object) {
			return "", nil
		}
		return "ALTER " + pgtree.ObjectWords(object), func() error { return d.alterFunction(name, change) }
	}
	switch n := statement.GetNode().(type) {
	case *pg.Node_CreateFunctionStmt:
		if !n.CreateFunctionStmt.IsProcedure {
			return "CREATE FUNCTION", with(d.createFunction, n.CreateFunctionStmt)
		}
	case *pg.Node_AlterFunctionStmt:
		st := n.AlterFunctionStmt
		return alter(st.Objtype, st.Func, func(r *catalog.Relation) error {
			return d.setFunctionOptions(r, st.Actions)
		})
	case *pg.Node_RenameStmt:
		st := n.RenameStmt
		return alter(st.RenameType, st.Object.GetObjectWithArgs(), func(r *catalog.Relation) error {
			return d.moveFunction(r, r.Schema, st.Newname)
		})
	case *pg.Node_AlterObjectSchemaStmt:
		st := n.AlterObjectSchemaStmt
		return alter(st.ObjectType, st.Object.GetObjectWithArgs(), func(r *catalog.Relation) error {
			return d.setFunctionSchema(r, st.Newschema)
		})
	case *pg.Node_AlterOwnerStmt:
		st := n.AlterOwnerStmt
		return alter(st.ObjectType, st.Object.GetObjectWithArgs(), func(r *catalog.Relation) error {
			return d.roles().AlterRelationOwner(r, st.Newowner)
		})
	case *pg.Node_CommentStmt:
		st := n.CommentStmt
		_, run := alter(st.Objtype, st.Object.GetObjectWithArgs(), func(r *catalog.Relation) error {
			r.Comment = st.Comment
			return d.put(r)
		})
		return "COMMENT", run
	case *pg.Node_DropStmt:
		if isFunction(n.DropStmt.RemoveType) {
			return "DROP " + pgtree.ObjectWords(n.DropStmt.RemoveType), with(d.dropFunctions, n.DropStmt)
		}
	}
	return "", nil
}

// alterFunction gives change a copy of a function that the role owns.
func (d *definer) alterFunction(name *pg.ObjectWithArgs, change func(*catalog.Relation) error) error {
	r, err := d.FindFunction(name)
	if err != nil {
		return err
	}
	if err := d.subject().DemandOwner(access.Relation(r)); err != nil {
		return err
	}
	return change(r.Clone())
}

func (d *definer) setFunctionOptions(r *catalog.Relation, options []*pg.Node) error {
	if _, err := functionOptionsOf(options); err != nil {
		return err
	}
	r.Function = new(*r.Function)
	if err := d.applyFunctionOptions(r.Function, options); err != nil {
		return err
	}
	return d.put(r)
}

func (d *definer) setFunctionSchema(r *catalog.Relation, name string) error {
	if r.Temporary() || name == namespace.Temporary {
		return pgerror.New(pgerror.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
	}
	to, err := d.anySchema(name, false)
	if err != nil || to.OID == r.Schema {
		return err
	}
	return cmp.Or(d.checkNotProvided(to), d.moveFunction(r, to.OID, r.Name))
}

func (d *definer) moveFunction(r *catalog.Relation, schema uint32, name string) error {
	if err := d.mayCreateIn(schema); err != nil {
		return err
	}
	if other := d.catalog().FunctionLike(schema, name, r.Function); other != nil {
		return pgerror.New(pgerror.DuplicateFunction, "function %s already exists in schema \"%s\"",
			signatureOf(d.catalog(), other), d.catalog().Schema(schema).Name)
	}
	r.Schema, r.Name = schema, name
	return d.put(r)
}

func (d *definer) dropFunctions(st *pg.DropStmt) error {
	drop := d.newDrop()
	var named []string
	for _, object := range st.Objects {
		r, err := d.FindFunction(object.GetObjectWithArgs())
		switch pgerror.CodeOf(err) {
		case pgerror.UndefinedFunction, pgerror.UndefinedObject, pgerror.InvalidSchemaName:
			if err := d.skipping(st.MissingOk, pgerror.From(err)); err != nil {
				return err
			}
			continue
		}
		if err != nil {
			return err
		}
		home := access.Schema(d.catalog().Schema(r.Schema))
		if err := d.subject().DemandOwner(access.Relation(r)); err != nil && !d.subject().Owns(home) {
			return err
		}
		drop.mark(r)
		named = append(named, "function "+signatureOf(d.catalog(), r))
	}
	return drop.finish(st.Behavior, strings.Join(named, ", "))
}

// FindFunction implements [roles.Statement].
func (d *definer) FindFunction(object *pg.ObjectWithArgs) (*catalog.Relation, error) {
	parts := pgtree.Strings(object.Objname)
	name, err := rangeVarOf(parts)
	if err != nil {
		return nil, err
	}
	if err := d.req.Scope.CheckDatabase(name); err != nil {
		return nil, err
	}
	var inputs []catalog.Parameter
	for _, arg := range object.Objargs {
		t, err := d.declaredType(arg.GetTypeName())
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, catalog.Parameter{Mode: catalog.In, Type: t})
	}
	found, err := d.Names().Functions(name.Schemaname, name.Relname, false)
	if err != nil {
		return nil, err
	}
	if object.ArgsUnspecified && len(found) > 0 {
		inputs = found[0].Function.Inputs()
	}
	differs := func(r *catalog.Relation) bool {
		return !slices.EqualFunc(r.Function.Inputs(), inputs, func(a, b catalog.Parameter) bool {
			return a.Type == b.Type
		})
	}
	spelled := strings.Join(parts, ".")
	if object.ArgsUnspecified && slices.ContainsFunc(found, differs) {
		return nil, pgerror.New(pgerror.AmbiguousFunction, "function name \"%s\" is not unique", spelled).
			WithHint("Specify the argument list to select the function unambiguously.")
	}
	if found = slices.DeleteFunc(found, differs); len(found) > 0 {
		return found[0], nil
	}
	if d.isBuiltin(name, inputs, object.ArgsUnspecified) {
		return nil, pgerror.Unsupported("changing built-in function %s or its privileges", spelled)
	}
	return nil, pgerror.New(pgerror.UndefinedFunction, "function %s(%s) does not exist",
		spelled, typeList(d.catalog(), inputs))
}

func (d *definer) isBuiltin(name *pg.RangeVar, inputs []catalog.Parameter, anyInputs bool) bool {
	if name.Schemaname != "" && name.Schemaname != namespace.PgCatalog {
		return false
	}
	for _, f := range d.req.Scope.Env.Functions.Named(name.Relname) {
		matches := len(f.Args) == len(inputs)
		for i := 0; matches && i < len(inputs); i++ {
			matches = f.Args[i].OID() == uint32(inputs[i].Type)
		}
		if matches || anyInputs {
			return true
		}
	}
	return false
}

// signatureOf returns a function's name with the types of its inputs.
func signatureOf(c catalog.Snapshot, r *catalog.Relation) string {
	return r.Name + "(" + typeList(c, r.Function.Inputs()) + ")"
}

func typeList(c catalog.Snapshot, parameters []catalog.Parameter) string {
	names := make([]string, len(parameters))
	for i, p := range parameters {
		names[i] = p.Type.In(c).String()
	}
	return strings.Join(names, ",")
}
