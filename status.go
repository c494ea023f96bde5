package dfd

import "github.com/dfd-sql/dfd/internal/session"

// InFailedTransaction reports whether an error has left the open transaction
// with nothing to do but roll back. It may be called from any goroutine.
func (s *Session) InFailedTransaction() bool { return s.core.Status() == session.StatusFailed }

// PID returns the number by which pg_stat_activity and dfd.queries know the session.
func (s *Session) PID() uint32 { return s.core.Key().PID }

// Setting returns a setting's value as SHOW does, but runs no statement, and so
// works in a failed transaction too. It may be called from any goroutine.
func (s *Session) Setting(name string) (string, error) { return s.core.Setting(name) }
