package catalog

// Database holds what concerns the catalog as a whole. It has no name, since
// any name that a client asks for leads to it.
type Database struct {
	Protection
	Comment  string              `json:"comment,omitempty"`
	Defaults []DefaultPrivileges `json:"defaults,omitempty"`
	// Settings are what every role's sessions start with.
	Settings []Setting `json:"settings,omitempty"`

	// Configured is the verifier of the last password that a node was started
	// with. Once there is one, every client must give a password.
	Configured string `json:"configured,omitempty"`
	// Decoy is a random key, from which every node derives the same salt for a
	// user that does not exist.
	Decoy string `json:"decoy,omitempty"`
}

// Database returns the database, which is never nil.
func (s Snapshot) Database() *Database {
	if stored := s.objects.Get(DatabaseOID).Database; stored != nil {
		return stored
	}
	return &Database{}
}
