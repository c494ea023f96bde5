package session

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/database"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/session/pgcatalog"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/sql"
)

// execution is one run of one statement: its arguments, and the settings and
// the catalog as it found them. The binder looks up names through it, and
// functions reach the session through it.
type execution struct {
	session   *Session
	statement *Statement
	args      []types.Value // nil if the statement is only being described
	settings  *settings.Values
	env       function.Env
	catalog   *pgcatalog.Catalog
	stored    *database.Statement
	// borrowed says that it runs as another role than the session has.
	borrowed bool
	// input holds the rows that a COPY is inserting.
	input plan.Table
	// usedCatalog says that something has been looked up in the catalog or among files.
	usedCatalog atomic.Bool
	// warnings wait for the end of the statement.
	warnings warnings
}

func (s *Session) newExecution(st *Statement, args []types.Value) *execution {
	x := &execution{session: s, statement: st, args: args, settings: s.values()}
	x.env = function.Env{
		Functions: s.engine.functions, Settings: x.settings.Types, StatementTime: s.activity.started.UnixMicro(),
		User: x.settings.Identity.Current().Name, Database: s.database.name, Session: x,
		Limits: x.settings.Limits.Budget(),
	}
	x.env.Settings.Now = s.transaction().began.UnixMicro()
	x.stored = s.stored.Statement(x.request())
	x.catalog = pgcatalog.New(&x.env, x)
	x.env.Settings.SetObjectNames(x.catalog)
	x.env.Settings.SetUserTypes(x.catalog)
	return x
}

func (x *execution) scope() sql.Scope {
	return sql.Scope{
		Env: &x.env, Catalog: x, Routines: routines{x}, IsDatabase: x.IsDatabase, Readable: x.readable,
		Prepared: !x.statement.prepared.IsZero(), Params: x.statement.Params, FirstRead: x.statement.firstRead,
	}
}

// searchPath returns the schemas of the setting search_path, existing or not.
// "$user" never means a schema of the system, although the usual user is dfd.
func (x *execution) searchPath() []string {
	var path []string
	for _, schema := range x.settings.SearchPath {
		if schema != "$user" {
			path = append(path, schema)
		} else if !namespace.IsSystem(x.env.User) {
			path = append(path, x.env.User)
		}
	}
	return path
}

// Setting implements [function.Session].
func (x *execution) Setting(name string) (string, error) { return x.session.values().Show(name) }

// Set implements [function.Session].
func (x *execution) Set(name string, value *string, local bool) error {
	if x.borrowed {
		return access.Denied("to set parameter \"%s\" within REFRESH MATERIALIZED VIEW", name)
	}
	switch strings.ToLower(name) {
	case settings.RoleSetting:
		return x.setRole(x.session.ctx, value, local)
	case settings.SessionUserSetting:
		return x.setSessionUser(x.session.ctx, value, local)
	}
	if value != nil {
		if err := x.settings.MaySet(name, *value, x.Settings().Initial); err != nil {
			return err
		}
	}
	return x.session.set(name, value, local)
}

// Backend implements [function.Session].
func (x *execution) Backend() function.Backend {
	e := x.session.engine
	return function.Backend{
		PID:           int32(x.session.key.PID),
		Version:       "PostgreSQL " + settings.ServerVersion + " (dfd " + e.version + ")",
		ServerStarted: e.started.Truncate(time.Microsecond),
	}
}
