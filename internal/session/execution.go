package session

import (
	"context"
	"slices"
	"time"

	"github.com/dfd-sql/dfd/internal/function"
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
	// usedCatalog says that binding looked up a relation or files.
	usedCatalog bool
}

func (s *Session) newExecution(st *Statement, args []types.Value) *execution {
	x := &execution{session: s, statement: st, args: args, settings: s.values()}
	x.env = function.Env{
		Functions: s.engine.functions, Settings: s.typeSettings(), StatementTime: s.activity.started.UnixMicro(),
		User: s.login.User, Database: s.login.Database, Session: x,
	}
	return x
}

// typeSettings returns what reading a value depends on, in the current transaction.
func (s *Session) typeSettings() types.Settings {
	settings := s.values().Types
	settings.Now = s.transaction().began.UnixMicro()
	return settings
}

func (x *execution) scope() sql.Scope {
	return sql.Scope{Env: &x.env, Catalog: x, Prepared: !x.statement.prepared.IsZero(), Params: x.statement.Params}
}

// searchPath returns the schemas of the setting search_path, existing or not.
func (x *execution) searchPath() []string {
	path := slices.Clone(x.settings.SearchPath)
	for i, schema := range path {
		if schema == "$user" {
			path[i] = x.env.User
		}
	}
	return path
}

// Setting implements [function.Session].
func (x *execution) Setting(name string) (string, error) { return x.session.values().Show(name) }

// Set implements [function.Session].
func (x *execution) Set(name string, value *string, local bool) error {
	return x.session.set(name, value, local)
}

// Signal implements [function.Session].
func (x *execution) Signal(ctx context.Context, pid int32, terminate bool) bool {
	return x.session.engine.send(ctx, signal{PID: uint32(pid), Terminate: terminate})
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
