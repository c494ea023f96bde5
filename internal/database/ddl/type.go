package ddl

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// typeChange is [definer.change] for the statements on types, domains and extensions.
func (d *definer) typeChange(statement *pg.Node) (tag string, run func() error) {
	switch n := statement.GetNode().(type) {
	case *pg.Node_CreateEnumStmt:
		return "CREATE TYPE", with(d.createEnum, n.CreateEnumStmt)
	case *pg.Node_AlterEnumStmt:
		return "ALTER TYPE", with(d.alterEnum, n.AlterEnumStmt)
	case *pg.Node_CompositeTypeStmt:
		return "CREATE TYPE", with(d.createComposite, n.CompositeTypeStmt)
	case *pg.Node_CreateDomainStmt:
		return "CREATE DOMAIN", with(d.createDomain, n.CreateDomainStmt)
	case *pg.Node_AlterDomainStmt:
		return "ALTER DOMAIN", with(d.alterDomain, n.AlterDomainStmt)
	case *pg.Node_CreateExtensionStmt:
		return "CREATE EXTENSION", with(d.createExtension, n.CreateExtensionStmt)
	case *pg.Node_AlterExtensionStmt:
		return "ALTER EXTENSION", with(d.updateExtension, n.AlterExtensionStmt)
	case *pg.Node_AlterTableStmt:
		return onType("ALTER", n.AlterTableStmt.Objtype, with(d.alterComposite, n.AlterTableStmt))
	case *pg.Node_RenameStmt:
		return onType("ALTER", n.RenameStmt.RenameType, with(d.renameInType, n.RenameStmt))
	case *pg.Node_AlterObjectSchemaStmt:
		return onType("ALTER", n.AlterObjectSchemaStmt.ObjectType, with(d.moveType, n.AlterObjectSchemaStmt))
	case *pg.Node_AlterOwnerStmt:
		return onType("ALTER", n.AlterOwnerStmt.ObjectType, with(d.giveType, n.AlterOwnerStmt))
	case *pg.Node_DropStmt:
		return onType("DROP", n.DropStmt.RemoveType, with(d.dropTypes, n.DropStmt))
	case *pg.Node_CommentStmt:
		_, run = onType("", n.CommentStmt.Objtype, with(d.commentOnType, n.CommentStmt))
		return "COMMENT", run
	}
	return "", nil
}

// onType is like onObject.
func onType(verb string, object pg.ObjectType, run func() error) (string, func() error) {
	switch object {
	case pg.ObjectType_OBJECT_TYPE, pg.ObjectType_OBJECT_ATTRIBUTE:
		return verb + " TYPE", run
	case pg.ObjectType_OBJECT_DOMAIN, pg.ObjectType_OBJECT_DOMCONSTRAINT:
		return verb + " DOMAIN", run
	case pg.ObjectType_OBJECT_EXTENSION:
		return verb + " EXTENSION", run
	}
	return "", nil
}

func (d *definer) userTypes() types.UserTypes { return d.req.Scope.Env.Settings.UserTypes() }

func (d *definer) resolveType(name *pg.TypeName) (types.Type, error) {
	return sql.ResolveType(name, &d.req.Scope.Env.Settings)
}

func errTypeExists(name string) *pgerror.Error {
	return pgerror.New(pgerror.DuplicateObject, "type \"%s\" already exists", name)
}

// errTaken returns the error for giving r the name that another relation has.
func errTaken(r, other *catalog.Relation) *pgerror.Error {
	if !other.InClass() || r.IsType() && other.HasType() {
		return errTypeExists(other.Name)
	}
	return errRelationExists(other.Name)
}

// newType returns an empty type to fill in and put.
func (d *definer) newType(names []*pg.Node, kind catalog.Kind) (*catalog.Relation, error) {
	name, err := rangeVarOf(pgtree.Strings(names))
	if err != nil {
		return nil, err
	}
	return d.newRelation(name, kind, false)
}

// FindType implements [roles.Statement].
func (d *definer) FindType(name *pg.Node, object pg.ObjectType) (*catalog.Relation, error) {
	if object == pg.ObjectType_OBJECT_EXTENSION {
		return d.findExtension(name.GetString_().GetSval())
	}
	t, err := d.resolveType(cmp.Or(name.GetTypeName(), &pg.TypeName{Names: name.GetList().GetItems(), Location: -1}))
	if err != nil {
		return nil, err
	}
	r := d.catalog().Relation(t.UserOID())
	switch wantsDomain := object == pg.ObjectType_OBJECT_DOMAIN || object == pg.ObjectType_OBJECT_DOMCONSTRAINT; {
	case wantsDomain && t.Domain() == nil:
		return nil, pgerror.New(pgerror.WrongObjectType, "\"%s\" is not a domain", t)
	case r == nil:
		return nil, pgerror.New(pgerror.DependentObjectsStillExist,
			"cannot change type %s because it is required by the database system", t)
	case t.OID() != r.OID:
		return nil, pgerror.New(pgerror.WrongObjectType, "cannot change array type %s", t).
			WithHint("Change type %s, and its array type follows.", r.Name)
	case !r.IsType():
		return nil, pgerror.New(pgerror.WrongObjectType, "%s is a %s's row type", r.Name, noun(r.Kind)).
			WithHint("Use a statement on the %s instead.", noun(r.Kind))
	}
	return r, nil
}

// alteredType returns a copy of a type that the role owns, once nobody else is defining anything with it.
func (d *definer) alteredType(name *pg.Node, object pg.ObjectType) (*catalog.Relation, error) {
	r, err := d.FindType(name, object)
	if err != nil {
		return nil, err
	}
	if err := d.subject().DemandOwner(access.Relation(r)); err != nil {
		return nil, err
	}
	if err := d.lock(r, lock.AccessExclusive); err != nil {
		return nil, err
	}
	return r.Clone(), nil
}

func (d *definer) renameInType(st *pg.RenameStmt) error {
	if st.RenameType == pg.ObjectType_OBJECT_ATTRIBUTE {
		return d.renameAttribute(st)
	}
	r, err := d.alteredType(st.Object, st.RenameType)
	switch {
	case err != nil:
		return err
	case st.RenameType == pg.ObjectType_OBJECT_DOMCONSTRAINT:
		return d.renameConstraint(r, st.Subname, st.Newname)
	}
	return d.renameRelation(r, st.Newname)
}

func (d *definer) moveType(st *pg.AlterObjectSchemaStmt) error {
	r, err := d.alteredType(st.Object, st.ObjectType)
	if err != nil {
		return err
	}
	return d.moveRelation(r, st.Newschema)
}

func (d *definer) giveType(st *pg.AlterOwnerStmt) error {
	r, err := d.alteredType(st.Object, st.ObjectType)
	if err != nil {
		return err
	}
	return d.roles().AlterRelationOwner(r, st.Newowner)
}

func (d *definer) commentOnType(st *pg.CommentStmt) error {
	name, constraint := st.Object, ""
	switch {
	case st.Objtype == pg.ObjectType_OBJECT_DOMCONSTRAINT:
		parts := st.Object.GetList().GetItems()
		name, constraint = parts[0], parts[1].GetString_().GetSval()
	case isAlwaysThere(name):
		return nil // Old dumps give it the comment that it has.
	}
	r, err := d.alteredType(name, st.Objtype)
	if err != nil {
		return err
	}
	if constraint == "" {
		r.Comment = st.Comment
	} else if c := r.ConstraintNamed(constraint); c != nil {
		c.Comment = st.Comment
	} else {
		return errNoDomainConstraint(r, constraint)
	}
	return d.put(r)
}

func (d *definer) dropTypes(st *pg.DropStmt) error {
	drop := d.newDrop()
	var named []string
	for _, name := range st.Objects {
		r, err := d.droppedType(name, st.RemoveType)
		if code := pgerror.CodeOf(err); code == pgerror.UndefinedObject || code == pgerror.InvalidSchemaName {
			err = d.skipping(st.MissingOk, pgerror.From(err))
		}
		if err != nil {
			return err
		}
		if r != nil {
			drop.mark(r)
			named = append(named, describe(r))
		}
	}
	return drop.finish(st.Behavior, strings.Join(named, ", "))
}

func (d *definer) droppedType(name *pg.Node, object pg.ObjectType) (*catalog.Relation, error) {
	if object == pg.ObjectType_OBJECT_TYPE {
		t, err := d.resolveType(name.GetTypeName())
		if r := d.catalog().Relation(t.UserOID()); err == nil && r != nil && (!r.IsType() || t.OID() != r.OID) {
			return nil, pgerror.New(pgerror.DependentObjectsStillExist,
				"cannot drop type %s because %s requires it", t, describe(r))
		}
	}
	r, err := d.FindType(name, object)
	if err != nil || d.subject().Owns(access.Schema(d.catalog().Schema(r.Schema))) {
		return r, err
	}
	return r, d.subject().DemandOwner(access.Relation(r))
}
