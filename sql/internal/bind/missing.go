package bind

import (
	_ "embed" // for the list of functions
	"slices"
	"strings"
)

// These lists name what PostgreSQL has and dfd may lack, so that a statement
// that uses it is told "not supported" rather than "does not exist". They are
// consulted only for a name that dfd does not know.
var (
	//go:embed missing_functions.txt
	missingFunctions string
	//go:embed missing_types.txt
	missingTypes string
)

func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

// isMissing reports whether name is a function or operator that only PostgreSQL has.
func (b *binder) isMissing(name string) bool {
	return len(b.env.Functions.Named(name)) == 0 && listed(missingFunctions, name)
}

// OtherDatabaseHint goes with the refusal of PostgreSQL's own ways to reach another server.
const OtherDatabaseHint = "To read another PostgreSQL, use " +
	"CREATE EXTERNAL SCHEMA name STORED AS postgres LOCATION 'postgres://user@host/database'."
