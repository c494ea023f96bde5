package session

import "github.com/dfd-sql/dfd/internal/session/settings"

// Settings returns the values that the next statement would see.
func (s *Session) Settings() *settings.Values { return s.values() }

// HasTemporaryObjects reports whether a transaction that has ended left any.
func (s *Session) HasTemporaryObjects() bool { return s.stored.HasTemporaryObjects() }
