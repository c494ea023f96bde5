package session

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/distributed"
	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

func (s *Session) directory(c catalog.Snapshot) access.Directory {
	return access.Directory{Catalog: c, Alias: s.alias}
}

func (s *Session) userOf(c catalog.Snapshot, r *catalog.Role) settings.User {
	return settings.User{OID: r.OID, Name: s.directory(c).Name(r.OID), Superuser: r.Superuser}
}

func (x *execution) identity() access.Identity {
	who := x.settings.Identity
	return access.Identity{Role: who.Current().OID, Session: who.Session.OID, Login: x.session.user.OID, Alias: x.session.alias}
}

// become makes the rest of the statement run as a role.
func (x *execution) become(r *catalog.Role) {
	values := *x.settings
	values.Identity.Role = settings.User{OID: r.OID, Name: r.Name, Superuser: r.Superuser}
	x.settings, x.env.User, x.borrowed = &values, r.Name, true
}

// superuser reports whether the current role was a superuser when the session
// took it on. That is enough to choose a message by, but not to grant a right.
func (x *execution) superuser() bool { return x.settings.Identity.Current().Superuser }

// findUser returns the role that is the value of a setting.
func (s *Session) findUser(c catalog.Snapshot, name string) (settings.User, error) {
	r, err := s.directory(c).Find(name)
	if err != nil {
		return settings.User{}, pgerror.New(pgerror.InvalidParameterValue, "%v", err)
	}
	return s.userOf(c, r), nil
}

// roleToTake returns the role that SET ROLE names, if the session's user may become it.
func (s *Session) roleToTake(c catalog.Snapshot, user settings.User, name string) (settings.User, error) {
	if name == settings.NoRole {
		return settings.User{}, nil
	}
	role, err := s.findUser(c, name)
	if err == nil && !access.As(c, user.OID).MayBecome(role.OID) {
		err = access.Denied("to set role \"%s\"", name)
	}
	return role, err
}

// setRole is SET ROLE or, if name is nil, RESET ROLE.
func (x *execution) setRole(ctx context.Context, name *string, local bool) error {
	s := x.session
	state := s.settingsState()
	var role settings.User
	if user := state.Current.Identity.Session; name != nil {
		view, err := x.stored.View(ctx)
		if err != nil {
			return err
		}
		if role, err = s.roleToTake(view.Catalog, user, *name); err != nil {
			return err
		}
	} else if user.OID == s.user.OID {
		role = state.Initial.Identity.Role
	}
	s.changeSettings(func(state *settings.State) {
		state.ChangeIdentity(func(i *settings.Identity) { i.Role = role }, local)
	})
	return nil
}

// setSessionUser is SET SESSION AUTHORIZATION or, if name is nil, its RESET.
func (x *execution) setSessionUser(ctx context.Context, name *string, local bool) error {
	s := x.session
	identity := s.settingsState().Initial.Identity
	if name != nil {
		view, err := x.stored.View(ctx)
		if err != nil {
			return err
		}
		user, err := s.findUser(view.Catalog, *name)
		if err != nil {
			return err
		}
		if user.OID != s.user.OID && !access.As(view.Catalog, s.user.OID).Superuser {
			return access.Denied("to set session authorization \"%s\"", *name)
		}
		identity = settings.Identity{Session: user}
	}
	s.changeSettings(func(state *settings.State) {
		state.ChangeIdentity(func(i *settings.Identity) { *i = identity }, local)
	})
	return nil
}

// storedSetting returns what ALTER ROLE or ALTER DATABASE is to keep of a SET.
// Whether a role may take on another is checked each time that it logs in.
func (x *execution) storedSetting(ctx context.Context, set *pg.VariableSetStmt) (catalog.Setting, error) {
	definition, err := settings.Lookup(set.Name)
	if err != nil {
		return catalog.Setting{}, err
	}
	value, err := x.assignedText(ctx, set)
	if err == nil && !strings.EqualFold(set.Name, settings.RoleSetting) {
		_, err = x.settings.With(set.Name, value)
	}
	return catalog.Setting{Name: definition.Name, Value: value}, err
}

// guardSystem returns one of the system's relations, if the statement may read it.
func (x *execution) guardSystem(ctx context.Context, r *sql.Relation) (*sql.Relation, error) {
	denied := access.Denied("for table %s", r.Name)
	r.Permit = func(command string, _ int) error {
		if command == "SELECT" || x.superuser() { // who learns that it cannot be written
			return nil
		}
		return denied
	}
	if !access.HoldsVerifiers(r.Name) {
		return r, nil
	}
	if subject, err := x.stored.Subject(ctx); err != nil || !subject.Superuser {
		return nil, cmp.Or[error](err, denied)
	}
	return r, nil
}

// mayNameFiles says why the statement cannot name a path or a URL.
func (x *execution) mayNameFiles(ctx context.Context) error {
	subject, err := x.stored.Subject(ctx)
	if err != nil {
		return err
	}
	return subject.DemandFiles()
}

// maySignal says why the statement cannot cancel or end the sessions of a role.
func maySignal(subject access.Subject, target *catalog.Role, terminate bool) error {
	action, things := "cancel query", "cancel queries"
	whose := "whose query is being canceled or with privileges of the \"pg_signal_backend\" role may cancel this query"
	if terminate {
		action, things = "terminate process", "terminate processes"
		whose = "whose process is being terminated or with privileges of the \"pg_signal_backend\" role may terminate this process"
	}
	switch {
	case target.Superuser && !subject.Superuser:
		return access.Denied("to %s", action).WithDetail("Only roles with the SUPERUSER attribute may %s of roles with the SUPERUSER attribute.", things)
	case !subject.ActsAs(target.OID) && !subject.ActsAs(catalog.SignalBackend):
		return access.Denied("to %s", action).WithDetail("Only roles with privileges of the role %s.", whose)
	}
	return nil
}

// Signal implements [function.Session].
func (x *execution) Signal(ctx context.Context, pid int32, terminate bool) (bool, error) {
	view, err := x.stored.View(ctx)
	if err != nil {
		return false, err
	}
	e, sig := x.session.engine, signal{PID: uint32(pid), Terminate: terminate}
	subject := access.As(view.Catalog, x.identity().Role)
	if subject.Superuser {
		return e.send(ctx, sig), nil
	}
	for _, a := range e.clusterActivity(ctx) {
		if a.PID == sig.PID {
			target := access.As(view.Catalog, a.Role)
			if err := maySignal(subject, &target.Role, terminate); err != nil {
				return false, err
			}
			sig.Role = &a.Role
			return e.send(ctx, sig), nil
		}
	}
	return false, nil
}

// watcher returns what says whose queries the statement may see. A superuser
// can still look at the cluster when the warehouse is out of reach.
func (x *execution) watcher() distributed.Watcher {
	var unreachable atomic.Bool
	return func(ctx context.Context, user string) bool {
		if unreachable.Load() {
			return x.superuser()
		}
		view, err := x.stored.View(ctx)
		if err != nil {
			unreachable.Store(true)
			return x.superuser()
		}
		subject := access.As(view.Catalog, x.identity().Role)
		if r := view.Catalog.RoleNamed(user); r != nil {
			return subject.Watches(r.OID)
		}
		return subject.Watches(catalog.FirstSuperuser)
	}
}
