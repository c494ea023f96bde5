package session

// Status returns the state that the session was in when it was last idle. Any goroutine may call it.
func (s *Session) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.activity.status
}

// Setting returns a setting's value as SHOW would. Any goroutine may call it.
func (s *Session) Setting(name string) (string, error) { return s.values().Show(name) }
