package dfd

import (
	"reflect"

	"github.com/dfd-sql/dfd/internal/session"
)

// SessionState says what a session has gained since it was opened. Where it is
// zero, a new session can stand in, and no statement will silently act otherwise.
type SessionState struct {
	// InTransaction says that a transaction is open, and Failed that it can only be rolled back.
	InTransaction, Failed bool
	// ChangedSettings includes the role.
	ChangedSettings  bool
	TemporaryObjects bool
}

// State returns what the last statement to end left behind, also once the
// session is closed. It may be called from any goroutine.
func (s *Session) State() SessionState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// idle notes that a statement has ended.
func (s *Session) idle() {
	status, values := s.core.Idle(), s.core.Settings()
	state := SessionState{
		InTransaction:    status != session.StatusIdle,
		Failed:           status == session.StatusFailed,
		ChangedSettings:  values != s.firstSettings && !reflect.DeepEqual(values, s.firstSettings),
		TemporaryObjects: s.core.HasTemporaryObjects(),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
}
