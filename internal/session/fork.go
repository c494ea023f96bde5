package session

import (
	"context"

	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/pgerror"
)

// Fork opens a session with the login and the settings of s. Any goroutine may call it.
func (s *Session) Fork(ctx context.Context, client Client) (*Session, error) {
	fork, err := s.engine.Connect(ctx, s.login, client)
	if err != nil {
		return nil, err
	}
	if fork.user.OID != s.user.OID { // the name has since been given to another role
		fork.Close()
		return nil, pgerror.New(pgerror.InvalidAuthorization, "the role that logged in as \"%s\" no longer has that name", s.user.Name)
	}
	if fork.database.oid != s.database.oid {
		fork.Close()
		return nil, pgerror.New(pgerror.InvalidCatalogName, "the name \"%s\" now means another database", s.login.Database)
	}
	inherited := s.settingsState()
	inherited.Commit()
	fork.changeSettings(func(state *settings.State) { *state = inherited })
	return fork, nil
}

// InTransaction reports whether the session was in a transaction block when it
// was last idle. Any goroutine may call it.
func (s *Session) InTransaction() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.activity.status != StatusIdle
}
