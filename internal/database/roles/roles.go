// Package roles runs the statements on roles and their rights: CREATE, ALTER
// and DROP ROLE, GRANT and REVOKE, default privileges, and changes of owner.
//
// Package access decides what a role may do. This package stores what those
// decisions rest on, by PostgreSQL's rules for who may change it. An [Editor]
// only reads a snapshot of the catalog and puts changed copies of objects, so
// its [Statement] alone knows of transactions.
package roles

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Statement is the running statement, as far as an [Editor] needs it.
type Statement interface {
	// Catalog returns the session's database, with all the edits so far.
	Catalog() catalog.Snapshot
	// Edit changes the catalog as part of the transaction.
	Edit(catalog.Change) error
	NewOID() (uint32, error)

	// FindRelation and FindSchema fail if a name means nothing. The latter
	// also refuses the system's schemas, and returns one that has an OID.
	FindRelation(name *pg.RangeVar) (*namespace.Entry, error)
	FindSchema(name string) (*catalog.Schema, error)
	// FindType returns the user's type that a statement on an object of some kind names.
	FindType(name *pg.Node, object pg.ObjectType) (*catalog.Relation, error)
	// FindFunction fails unless a name means one SQL function.
	FindFunction(name *pg.ObjectWithArgs) (*catalog.Relation, error)
	// Names returns what finds names for the statement.
	Names() namespace.Resolver

	// Setting checks a SET that is to be stored.
	Setting(*pg.VariableSetStmt) (catalog.Setting, error)
	// MayStore says why the role can neither store nor remove a setting.
	MayStore(name string) error
	Notice(*pgerror.Error)
	Warn(*pgerror.Error)
}

// Editor changes roles and rights on behalf of one statement.
type Editor struct {
	Statement
	access.Identity
	// Formats say how to read the time of VALID UNTIL.
	Formats *types.Settings
}

// Command returns the tag of a statement on roles or privileges and what runs
// it, which is nil for any other statement.
func (e *Editor) Command(statement *pg.Node) (tag string, run func() error) {
	switch n := statement.GetNode().(type) {
	case *pg.Node_CreateRoleStmt:
		return "CREATE ROLE", func() error { return e.createRole(n.CreateRoleStmt) }
	case *pg.Node_AlterRoleStmt:
		return "ALTER ROLE", func() error { return e.alterRole(n.AlterRoleStmt) }
	case *pg.Node_AlterRoleSetStmt:
		return "ALTER ROLE", func() error { return e.alterRoleSet(n.AlterRoleSetStmt) }
	case *pg.Node_AlterDatabaseSetStmt:
		st := n.AlterDatabaseSetStmt
		return "ALTER DATABASE", func() error { return e.alterDatabaseSettings(st.Dbname, st.Setstmt) }
	case *pg.Node_DropRoleStmt:
		return "DROP ROLE", func() error { return e.dropRoles(n.DropRoleStmt) }
	case *pg.Node_GrantRoleStmt:
		return grantTag(n.GrantRoleStmt.IsGrant) + " ROLE", func() error { return e.grantRole(n.GrantRoleStmt) }
	case *pg.Node_GrantStmt:
		return grantTag(n.GrantStmt.IsGrant), func() error { return e.grant(n.GrantStmt) }
	case *pg.Node_AlterDefaultPrivilegesStmt:
		st := n.AlterDefaultPrivilegesStmt
		return "ALTER DEFAULT PRIVILEGES", func() error { return e.alterDefaultPrivileges(st) }
	case *pg.Node_ReassignOwnedStmt:
		return "REASSIGN OWNED", func() error { return e.reassignOwned(n.ReassignOwnedStmt) }
	}
	return "", nil
}

func (e *Editor) subject() access.Subject { return access.As(e.Catalog(), e.Role) }

func (e *Editor) directory() access.Directory {
	return access.Directory{Catalog: e.Catalog(), Alias: e.Alias}
}

func (e *Editor) nameOf(role uint32) string { return e.directory().Name(role) }

func (e *Editor) notice(format string, args ...any) {
	e.Notice(pgerror.New(pgerror.SuccessfulCompletion, format, args...))
}

func (e *Editor) putRole(r *catalog.Role) error { return e.Edit(catalog.Change{OID: r.OID, Role: r}) }

func (e *Editor) put(r *catalog.Relation) error {
	return e.Edit(catalog.Change{OID: r.OID, Relation: r})
}

// changeSchema puts a changed copy of a schema.
func (e *Editor) changeSchema(s *catalog.Schema, change func(*catalog.Schema)) error {
	changed := *s
	change(&changed)
	return e.Edit(catalog.Change{OID: s.OID, Schema: &changed})
}

// changeDatabase puts a changed copy of a database.
func (e *Editor) changeDatabase(db *catalog.Database, change func(*catalog.Database)) error {
	db = db.Clone()
	change(db)
	return e.Edit(catalog.Change{OID: db.OID, Database: db})
}

// changeCluster changes what concerns all the databases together.
func (e *Editor) changeCluster(change func(*catalog.Cluster)) error {
	holder := e.Catalog().DatabaseWithOID(catalog.DefaultDatabase)
	return e.changeDatabase(holder, func(db *catalog.Database) { change(&db.Cluster) })
}

func invalidOption(format string, args ...any) error {
	return pgerror.New(pgerror.InvalidParameterValue, format, args...)
}
