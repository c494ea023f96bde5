package roles

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/function/contrib"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/pgerror"
)

// grant is a GRANT or a REVOKE of privileges.
type grant struct {
	*Editor
	*pg.GrantStmt
	grantees []uint32
	// named are the privileges that the statement spells out for whole objects.
	named catalog.Privileges
	// onColumns are those that it gives a list of columns for.
	onColumns []*pg.AccessPriv
}

var classes = map[pg.ObjectType]*access.Class{
	pg.ObjectType_OBJECT_TABLE: access.Tables, pg.ObjectType_OBJECT_SEQUENCE: access.Sequences,
	pg.ObjectType_OBJECT_SCHEMA: access.Schemas, pg.ObjectType_OBJECT_DATABASE: access.Databases,
	pg.ObjectType_OBJECT_FUNCTION: access.Functions, pg.ObjectType_OBJECT_PROCEDURE: access.Functions,
	pg.ObjectType_OBJECT_ROUTINE: access.Functions, pg.ObjectType_OBJECT_TYPE: access.Types,
	pg.ObjectType_OBJECT_DOMAIN: access.Types,
}

func grantTag(isGrant bool) string {
	if isGrant {
		return "GRANT"
	}
	return "REVOKE"
}

// newGrant reads a statement whose privileges must be among valid.
func (e *Editor) newGrant(st *pg.GrantStmt, class *access.Class, valid catalog.Privileges) (g *grant, err error) {
	g = &grant{Editor: e, GrantStmt: st}
	if g.grantees, err = e.grantees(st.Grantees); err != nil {
		return nil, err
	}
	if err := e.checkGrantedBy(st.Grantor); err != nil {
		return nil, err
	}
	for _, node := range st.Privileges {
		given := node.GetAccessPriv()
		switch privilege := access.PrivilegeNamed(given.PrivName); {
		case len(given.Cols) > 0 && st.Objtype != pg.ObjectType_OBJECT_TABLE:
			return nil, pgerror.New(pgerror.InvalidGrantOperation, "column privileges are only valid for relations")
		case len(given.Cols) > 0 && (given.PrivName == "" || privilege&access.Columns.All != 0):
			g.onColumns = append(g.onColumns, given)
		case privilege == 0:
			return nil, pgerror.New(pgerror.SyntaxError, "unrecognized privilege type \"%s\"", given.PrivName)
		case len(given.Cols) > 0:
			return nil, errInvalidPrivilege(strings.ToUpper(given.PrivName), access.Columns.Noun)
		case privilege&valid == 0:
			return nil, errInvalidPrivilege(strings.ToUpper(given.PrivName), class.Noun)
		default:
			g.named |= privilege
		}
	}
	return g, nil
}

func errInvalidPrivilege(keyword, noun string) error {
	return pgerror.New(pgerror.InvalidGrantOperation, "invalid privilege type %s for %s", keyword, noun)
}

func (e *Editor) checkGrantedBy(spec *pg.RoleSpec) error {
	if spec == nil {
		return nil
	}
	grantor, err := e.Holder(spec)
	if err == nil && grantor != e.Role {
		err = pgerror.New(pgerror.FeatureNotSupported, "grantor must be current user")
	}
	return err
}

func (e *Editor) grant(st *pg.GrantStmt) error {
	class := classes[st.Objtype]
	namesProcedures := st.Objtype == pg.ObjectType_OBJECT_PROCEDURE &&
		st.Targtype == pg.GrantTargetType_ACL_TARGET_OBJECT
	if class == nil || namesProcedures {
		return pgerror.Unsupported("%s ON %s", grantTag(st.IsGrant), pgtree.ObjectWords(st.Objtype))
	}
	valid := class.All
	if class == access.Tables { // ON TABLE may name a sequence
		valid |= access.Sequences.All
	}
	g, err := e.newGrant(st, class, valid)
	if err != nil {
		return err
	}
	for _, object := range st.Objects {
		switch name := object.GetString_().GetSval(); {
		case st.Targtype == pg.GrantTargetType_ACL_TARGET_ALL_IN_SCHEMA:
			err = g.onAllIn(name, class)
		case class == access.Functions:
			err = g.onFunction(object.GetObjectWithArgs())
		case class == access.Databases:
			err = g.onDatabase(name)
		case class == access.Types:
			err = g.onType(object)
		case class == access.Schemas:
			err = g.onSchema(name)
		default:
			err = g.onNamedRelation(object.GetRangeVar(), class)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// onSystem accepts only a grant of what everybody has on the system's objects anyway.
func (g *grant) onSystem(name string, shared catalog.Privileges) error {
	if g.IsGrant && g.named == shared && !g.GrantOption && !access.HoldsVerifiers(name) {
		return nil
	}
	return pgerror.Unsupported("changing the privileges on \"%s\", which belongs to the system,", name)
}

func (g *grant) onDatabase(name string) error {
	db, err := g.directory().FindDatabase(name)
	if err != nil {
		return err
	}
	acl, err := g.applyTo(access.Database(db))
	if err != nil {
		return err
	}
	return g.changeDatabase(db, func(db *catalog.Database) { db.ACL = acl })
}

func (g *grant) onFunction(name *pg.ObjectWithArgs) error {
	f, err := g.FindFunction(name)
	switch {
	case err == nil:
		return g.onRelation(f)
	case !g.isOfExtension(pgtree.Strings(name.Objname)):
		return err
	case !g.IsGrant && slices.Contains(g.grantees, catalog.Public):
		return pgerror.Unsupported("revoking EXECUTE on an extension's function from PUBLIC")
	}
	return nil // Everybody may call it, whatever else is granted or revoked.
}

// isOfExtension reports whether a dotted name is that of a function of an extension that has been created.
func (g *grant) isOfExtension(names []string) bool {
	schema := ""
	if len(names) > 1 {
		schema = names[len(names)-2]
	}
	e, found := contrib.Declaring(names[len(names)-1])
	return found && g.Names().FindExtension(schema, e.Name) != nil
}

func (g *grant) onSchema(name string) error {
	if namespace.IsSystem(name) {
		return g.onSystem(name, catalog.Usage)
	}
	s, err := g.FindSchema(name)
	if err != nil {
		return err
	}
	acl, err := g.applyTo(access.Schema(s))
	if err != nil {
		return err
	}
	return g.changeSchema(s, func(s *catalog.Schema) { s.ACL = acl })
}

func (g *grant) onAllIn(schema string, class *access.Class) error {
	if namespace.IsSystem(schema) {
		return g.onSystem(schema, catalog.Select)
	}
	s, err := g.FindSchema(schema)
	if err != nil {
		return err
	}
	if err := g.Names().MayUse(s); err != nil {
		return err
	}
	for r := range g.Catalog().Members(s.OID) {
		isNamed := r.Index == nil && r.InClass() || r.Function != nil && g.Objtype != pg.ObjectType_OBJECT_PROCEDURE
		if isNamed && access.Relation(r).Class == class {
			if err := g.onRelation(r); err != nil {
				return err
			}
		}
	}
	if class != access.Tables || g.Names().Outside(s) == nil {
		return nil
	}
	// A provider's tables come and go unseen, so this covers those that it will have too.
	tables := slices.Sorted(maps.Keys(s.Provided))
	if !slices.Contains(tables, catalog.AnyTable) {
		tables = append(tables, catalog.AnyTable)
	}
	return g.onProvided(schema, tables...)
}

// onProvided applies the statement to some tables of a provided schema.
func (g *grant) onProvided(schema string, tables ...string) error {
	switch {
	case g.onColumns != nil:
		return pgerror.Unsupported("a privilege on a column in schema \"%s\"", schema).
			WithHint("Grant it on a view that has those columns.")
	case g.named&^access.Tables.All != 0:
		return errInvalidPrivilege("USAGE", "table")
	}
	s, err := g.FindSchema(schema)
	if err != nil {
		return err
	}
	changed := *s
	for _, name := range tables {
		table := access.ProvidedTable(s, name)
		table.Name = cmp.Or(name, schema+".*")
		acl, err := g.applyTo(table)
		if err != nil {
			return err
		}
		access.SetProvided(&changed, name, acl)
	}
	return g.Edit(catalog.Change{OID: s.OID, Schema: &changed})
}

func (g *grant) onNamedRelation(name *pg.RangeVar, class *access.Class) error {
	found, err := g.FindRelation(name)
	if err != nil {
		return err
	}
	r := found.Stored
	switch {
	case found.IsSystem():
		return g.onSystem(name.Relname, catalog.Select)
	case r != nil && r.Index != nil:
		return pgerror.New(pgerror.WrongObjectType, "\"%s\" is an index", r.Name)
	case class == access.Sequences && (r == nil || r.Sequence == nil):
		return pgerror.New(pgerror.WrongObjectType, "\"%s\" is not a sequence", found.Name)
	case r == nil:
		return g.onProvided(found.Schema.Name, found.Name)
	}
	return g.onRelation(r)
}

func (g *grant) onRelation(r *catalog.Relation) error {
	o := access.Relation(r)
	switch {
	case g.named&^o.Class.All == 0:
	case r.Sequence == nil:
		return errInvalidPrivilege("USAGE", "table")
	default:
		g.Warn(pgerror.New(pgerror.InvalidGrantOperation,
			"sequence \"%s\" only supports USAGE, SELECT, and UPDATE privileges", r.Name))
	}
	r = r.Clone()
	if g.wanted(o.Class) != 0 {
		if err := g.onWhole(r); err != nil {
			return err
		}
	}
	for _, given := range g.onColumns {
		if err := g.onColumnsOf(r, given); err != nil {
			return err
		}
	}
	return g.put(r)
}

// onWhole changes r, which is a copy. What is revoked on a relation is revoked on each column too.
func (g *grant) onWhole(r *catalog.Relation) (err error) {
	if r.ACL, err = g.applyTo(access.Relation(r)); err != nil || g.IsGrant {
		return err
	}
	access.ChangeColumns(r, func(o access.Object) catalog.ACL {
		grantor, allowed := g.subject().Grantor(g.wanted(o.Class), o)
		acl, failure := g.change(o, grantor, allowed)
		err = cmp.Or(err, failure)
		return acl
	})
	return err
}

// onColumnsOf applies one item of the statement to columns of r, which is a copy.
func (g *grant) onColumnsOf(r *catalog.Relation, given *pg.AccessPriv) error {
	item := *g
	item.named = cmp.Or(access.PrivilegeNamed(given.PrivName), access.Columns.All)
	for _, name := range pgtree.Strings(given.Cols) {
		c := r.ColumnNamed(name)
		if c == nil {
			return namespace.NoColumn(r, name)
		}
		acl, err := item.applyTo(access.Column(r, c))
		if err != nil {
			return err
		}
		access.SetColumn(c, acl)
	}
	return nil
}

func (g *grant) wanted(class *access.Class) catalog.Privileges {
	if len(g.Privileges) == 0 { // ALL
		return class.All
	}
	return g.named & class.All
}

// applyTo returns an object's ACL after as much of the statement as its role may carry out.
func (g *grant) applyTo(o access.Object) (catalog.ACL, error) {
	subject, wanted := g.subject(), g.wanted(o.Class)
	grantor, allowed := subject.Grantor(wanted, o)
	if allowed == 0 && !subject.Owns(o) {
		if err := subject.Demand(o.Class.All, o); err != nil {
			return nil, err
		}
	}
	code, outcome := pgerror.PrivilegeNotRevoked, "could be revoked"
	if g.IsGrant {
		code, outcome = pgerror.PrivilegeNotGranted, "were granted"
	}
	if allowed == 0 {
		g.Warn(pgerror.New(code, "no privileges %s for \"%s\"", outcome, o.Name))
	} else if allowed != wanted && g.named != 0 {
		g.Warn(pgerror.New(code, "not all privileges %s for \"%s\"", outcome, o.Name))
	}
	return g.change(o, grantor, allowed)
}

// change returns an object's ACL once grantor has granted or revoked some privileges.
func (g *grant) change(o access.Object, grantor uint32, privileges catalog.Privileges) (catalog.ACL, error) {
	var changes []catalog.Grant
	for _, grantee := range g.grantees {
		c := catalog.Grant{Grantee: grantee, Grantor: grantor, Privileges: privileges}
		switch {
		case !g.GrantOption:
		case !g.IsGrant:
			c.Privileges, c.Grantable = 0, privileges
		case grantee == catalog.Public:
			return nil, pgerror.New(pgerror.InvalidGrantOperation, "grant options can only be granted to roles")
		default:
			c.Grantable = privileges
		}
		changes = append(changes, c)
	}
	if g.IsGrant {
		return o.Granting(changes...), nil
	}
	acl, cascaded := o.Revoking(changes...)
	if cascaded && g.Behavior != pg.DropBehavior_DROP_CASCADE {
		return nil, errDependentPrivileges()
	}
	return acl, nil
}

func errDependentPrivileges() error {
	return pgerror.New(pgerror.DependentObjectsStillExist, "dependent privileges exist").
		WithHint("Use CASCADE to revoke them too.")
}
