package session

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/session/pgcatalog"
	"github.com/dfd-sql/dfd/pgerror"
)

// sessionDatabase is the database that a session works in, for all its life.
type sessionDatabase struct {
	oid  uint32
	name string
	// connectionLimit is the one that it had when the session began, if any.
	connectionLimit *int32
}

// findDatabase returns the database that a client asks for.
//
// Two names lead to the default database unless another has them, since clients
// send them when their user has named none: tools ask for postgres, and libpq
// for the user's own name. A real role gets no such help, because it may well
// have meant a database of its own.
func findDatabase(c catalog.Snapshot, login Login) (*catalog.Database, error) {
	name := login.Database
	if db := c.DatabaseNamed(name); db != nil {
		return db, nil
	}
	if name == "" || name == "postgres" || name == login.User && c.RoleNamed(name) == nil {
		return c.DatabaseWithOID(catalog.DefaultDatabase), nil
	}
	return nil, access.NoDatabase(name).
		WithHint("Connect to database \"%s\", where CREATE DATABASE can make another.", catalog.DefaultDatabaseName)
}

// mayConnect says why a role cannot start a session in the database that c is in.
func mayConnect(c catalog.Snapshot, role *catalog.Role) error {
	db := c.Database()
	if db.Closed {
		return pgerror.New(pgerror.ObjectNotInPrerequisiteState,
			"database \"%s\" is not currently accepting connections", db.Name)
	}
	if !access.As(c, role.OID).May(catalog.Connect, access.Database(db)) {
		return access.Denied("for database \"%s\"", db.Name).WithDetail("User does not have CONNECT privilege.")
	}
	return nil
}

// IsDatabase implements [pgcatalog.Session]. A client may qualify a relation
// with the name that it connected to, as well as with the database's own.
func (x *execution) IsDatabase(name string) bool {
	return name == x.session.database.name || name == x.session.login.Database
}

// otherSessions implements [ddl.Sessions].
type otherSessions struct{ x *execution }

func (o otherSessions) in(ctx context.Context, database uint32) []pgcatalog.Activity {
	own := o.x.session
	return slices.DeleteFunc(own.engine.clusterActivity(ctx), func(a pgcatalog.Activity) bool {
		return a.Database != database || a.PID == own.key.PID
	})
}

func (o otherSessions) Count(ctx context.Context, database uint32) int {
	return len(o.in(ctx, database))
}

func (o otherSessions) Terminate(ctx context.Context, database uint32) error {
	view, err := o.x.stored.View(ctx)
	if err != nil {
		return err
	}
	subject := access.As(view.Catalog, o.x.identity().Role)
	sessions := o.in(ctx, database)
	for _, a := range sessions {
		target := access.As(view.Catalog, a.Role)
		if err := maySignal(subject, &target.Role, true); err != nil {
			return err
		}
	}
	for _, a := range sessions {
		o.x.session.engine.send(ctx, signal{PID: a.PID, Role: &a.Role, Terminate: true})
	}
	return nil
}

// compileAlone compiles a definition that must be a transaction of its own.
func (x *execution) compileAlone(name string) *command {
	c := utility(func(ctx context.Context) (string, error) {
		if s := x.session; s.transaction().inBlock() || !s.stored.Untouched() {
			return "", pgerror.New(pgerror.ActiveTransaction, "%s cannot run inside a transaction block", name)
		}
		return x.define(ctx)
	})
	c.writes, c.commits = true, true
	return c
}
