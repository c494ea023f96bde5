package session

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/scram"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/pgerror"
)

func needsPassword(c catalog.Snapshot) bool { return c.Database().Configured != "" }

// Verifier returns what checks a user's password, or nil if none is needed. A
// user who does not exist, or has no valid password, gets one that nothing fits.
func (e *Engine) Verifier(ctx context.Context, user string) (*scram.Verifier, error) {
	c, err := e.database.Catalog(ctx)
	if err != nil || !needsPassword(c) {
		return nil, err
	}
	verifier := scram.Decoy(c.Database().Decoy, user)
	if r := c.RoleNamed(user); r != nil && (r.ValidUntil == nil || time.Now().UnixMicro() <= *r.ValidUntil) {
		if own, ok := scram.Decode(r.Verifier); ok {
			verifier = own
		}
	}
	return &verifier, nil
}

// CheckPassword is for the front doors that are sent the password itself.
func (e *Engine) CheckPassword(ctx context.Context, user, password string) error {
	verifier, err := e.Verifier(ctx, user)
	if verifier != nil && !verifier.Fits(password) {
		return WrongPassword(user)
	}
	return err
}

// WrongPassword returns the one error of every failed attempt, whatever its cause.
func WrongPassword(user string) error {
	return pgerror.New(pgerror.InvalidPassword, "password authentication failed for user \"%s\"", user)
}

// logIn finds the session's role, and gives the session its first settings.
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
	if !access.As(c, role.OID).May(catalog.Connect, access.Database(c, s.login.Database)) {
		return access.Denied("for database \"%s\"", s.login.Database).WithDetail("User does not have CONNECT privilege.")
	}
	s.user, s.connectionLimit = s.userOf(c, role), role.ConnectionLimit
	s.login.User = s.user.Name

	values := s.engine.defaults.As(settings.Identity{Session: s.user})
	for _, stored := range [][]catalog.Setting{c.Database().Settings, role.Settings} {
		for _, setting := range stored {
			// A default that has gone bad must not lock its role out.
			if next, err := s.startingWith(c, values, Assignment(setting)); err == nil {
				values = next
			} else {
				slog.Warn("ignored a default of a role or of the database", "role", role.Name, "cause", err)
			}
		}
	}
	for _, a := range s.login.Settings {
		if values, err = s.startingWith(c, values, a); err != nil {
			return err
		}
	}
	s.settings = settings.NewState(values.As(values.Identity))
	return nil
}

func (s *Session) startingWith(c catalog.Snapshot, values *settings.Values, a Assignment) (*settings.Values, error) {
	if !strings.EqualFold(a.Name, settings.RoleSetting) {
		return values.With(a.Name, a.Value)
	}
	role, err := s.roleToTake(c, s.user, a.Value)
	return values.As(settings.Identity{Session: s.user, Role: role}), err
}

// checkConnectionLimit counts the role's sessions on every node, this one among them.
func (s *Session) checkConnectionLimit(ctx context.Context) error {
	if s.user.Superuser || s.connectionLimit == catalog.NoConnectionLimit {
		return nil
	}
	var count int32
	for _, a := range s.engine.clusterActivity(ctx) {
		if a.Role == s.user.OID {
			count++
		}
	}
	if count > s.connectionLimit {
		return pgerror.New(pgerror.TooManyConnections, "too many connections for role \"%s\"", s.user.Name)
	}
	return nil
}
