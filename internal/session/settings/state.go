package settings

import "strings"

// State is a session's settings at one moment. To roll back, keep a copy.
type State struct {
	// Current is what statements see.
	Current *Values
	// Initial is what RESET returns to.
	Initial *Values
	// lasting is Current without what SET LOCAL did.
	lasting *Values
}

// NewState returns the state of a session that starts with the given values.
func NewState(initial *Values) State {
	return State{Current: initial, Initial: initial, lasting: initial}
}

// Set changes a setting for the session or, if local, for the transaction.
func (s *State) Set(name, text string, local bool) error {
	current, err := s.Current.With(name, text)
	switch {
	case err != nil:
		return err
	case local:
	case s.lasting == s.Current:
		s.lasting = current
	default:
		lasting, err := s.lasting.With(name, text)
		if err != nil {
			return err
		}
		s.lasting = lasting
	}
	s.Current = current
	return nil
}

// InitialValue returns what resetting a setting sets it to.
func (s *State) InitialValue(name string) (string, error) {
	d, err := Lookup(name)
	if err != nil {
		return "", err
	}
	return s.Initial.Of(d), nil
}

// ResetAll returns every setting to its initial value, except for the identity and
// the mode of the current transaction. Custom settings stay defined, and become empty.
func (s *State) ResetAll() {
	reset := s.Initial.clone()
	reset.Mode, reset.Identity = s.Current.Mode, s.Current.Identity
	for name := range s.Current.changed {
		if _, ok := reset.changed[name]; !ok && isCustom(name) {
			reset.changed[name] = ""
		}
	}
	lasting := *reset
	lasting.Identity = s.lasting.Identity
	s.Current, s.lasting = reset, &lasting
}

// Commit drops what lasted only for the transaction.
func (s *State) Commit() {
	s.lasting = s.lasting.atStart()
	s.Current = s.lasting
}

// isCustom reports whether a name is one that applications may invent.
func isCustom(name string) bool {
	prefix, rest, qualified := strings.Cut(name, ".")
	return qualified && prefix != "" && rest != "" && !strings.EqualFold(prefix, "dfd")
}

// SetMode gives the current transaction a mode.
func (s *State) SetMode(mode Mode) {
	current := *s.Current
	current.Mode = mode
	s.Current = &current
}
