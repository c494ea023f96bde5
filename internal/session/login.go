package session

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/scram"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/pgerror"
)

func needsPassword(c catalog.Snapshot) bool { return c.Cluster().Configured != "" }

// Verifier returns what checks a user's password, or nil if none is needed. A
// user who does not exist, or has no valid password, gets one that nothing fits.
func (e *Engine) Verifier(ctx context.Context, user string) (*scram.Verifier, error) {
	c, err := e.database.Catalog(ctx)
	if err != nil || !needsPassword(c) {
		return nil, err
	}
	verifier := scram.Decoy(c.Cluster().Decoy, user)
	if r := c.RoleNamed(user); r != nil && (r.ValidUntil == nil || time.Now().UnixMicro() <= *r.ValidUntil) {
		if own, ok := scram.Decode(r.Verifier); ok {
			verifier = own
		}
	}
	return &verifier, nil
}

// CheckPassword is for the front doors that are sent the password itself. The client's address may be empty.
func (e *Engine) CheckPassword(ctx context.Context, user, address, password string) error {
	verifier, err := e.Verifier(ctx, user)
	switch {
	case verifier == nil:
		return err
	case password == "":
		return errWrongPassword(user) // No role has that one, and clients try it to learn whether they must ask.
	}
	return e.TryPassword(ctx, user, address, func() bool { return verifier.Fits(password) })
}

// TryPassword calls fits, after a pause if the user's last passwords from that address were wrong.
func (e *Engine) TryPassword(ctx context.Context, user, address string, fits func() bool) error {
	right, err := e.throttle.try(ctx, user, address, fits)
	if err == nil && !right {
		return errWrongPassword(user)
	}
	return err
}

// errWrongPassword returns the one error of every failed attempt, whatever its cause.
func errWrongPassword(user string) error {
	return pgerror.New(pgerror.InvalidPassword, "password authentication failed for user \"%s\"", user)
}

// logIn finds the session's role and database, and gives the session its first settings.
func (s *Session) logIn(ctx context.Context) error {
	c, err := s.engine.database.Catalog(ctx)
	if err != nil {
		return err
	}
	role := c.RoleNamed(s.login.User)
	switch {
	case role == nil && s.login.User != "" && needsPassword(c):
		return pgerror.New(pgerror.InvalidAuthorization, "role \"%s\" does not exist", s.login.User)
	case role == nil:
		role, s.alias = c.Role(catalog.FirstSuperuser), s.login.User
	case !role.Login:
		return pgerror.New(pgerror.InvalidAuthorization, "role \"%s\" is not permitted to log in", role.Name)
	}
	db, err := findDatabase(c, s.login)
	if err != nil {
		return err
	}
	c = c.In(db.OID)
	if err := mayConnect(c, role); err != nil {
		return err
	}
	s.database = sessionDatabase{oid: db.OID, name: db.Name, connectionLimit: db.ConnectionLimit}
	s.user, s.connectionLimit = s.userOf(c, role), role.ConnectionLimit
	s.login.User = s.user.Name

	values := s.engine.defaults.As(settings.Identity{Session: s.user})
	// The more specific defaults come later, and so win.
	values = s.withDefaults(c, values, slices.Concat(c.Cluster().CommonSettings, db.Settings))
	values = values.Inheriting(groupSettings(c, db, role.OID))
	values = s.withDefaults(c, values, slices.Concat(role.Settings, db.RoleSettings[role.OID]))
	defaults := values
	for _, a := range s.login.Settings {
		if err := values.MaySet(a.Name, a.Value, defaults); err != nil {
			return err
		}
		if values, err = s.startingWith(c, values, a); err != nil {
			return err
		}
	}
	s.settings = settings.NewState(values.As(values.Identity))
	return nil
}

func (s *Session) withDefaults(c catalog.Snapshot, values *settings.Values, stored []catalog.Setting) *settings.Values {
	for _, setting := range stored {
		// A default that has gone bad must not lock its role out.
		if next, err := s.startingWith(c, values, Assignment(setting)); err == nil {
			values = next
		} else {
			slog.Warn("ignored a default of a role or of the database", "role", s.user.Name, "cause", err)
		}
	}
	return values
}

func (s *Session) startingWith(c catalog.Snapshot, values *settings.Values, a Assignment) (*settings.Values, error) {
	if !strings.EqualFold(a.Name, settings.RoleSetting) {
		return values.With(a.Name, a.Value)
	}
	role, err := s.roleToTake(c, s.user, a.Value)
	return values.As(settings.Identity{Session: s.user, Role: role}), err
}

// checkConnectionLimits counts the sessions of the role and of the database on every node, this one among them.
func (s *Session) checkConnectionLimits(ctx context.Context) error {
	roleLimited := s.connectionLimit != catalog.NoConnectionLimit
	databaseLimited := s.database.connectionLimit != nil
	if s.user.Superuser || !roleLimited && !databaseLimited {
		return nil
	}
	var ofRole, inDatabase int32
	for _, a := range s.engine.clusterActivity(ctx) {
		if a.Role == s.user.OID {
			ofRole++
		}
		if a.Database == s.database.oid {
			inDatabase++
		}
	}
	switch {
	case roleLimited && ofRole > s.connectionLimit:
		return pgerror.New(pgerror.TooManyConnections, "too many connections for role \"%s\"", s.user.Name)
	case databaseLimited && inDatabase > *s.database.connectionLimit:
		return pgerror.New(pgerror.TooManyConnections, "too many connections for database \"%s\"", s.database.name)
	}
	return nil
}
