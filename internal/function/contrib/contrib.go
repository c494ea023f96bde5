// Package contrib holds what CREATE EXTENSION can add: those of PostgreSQL's
// extensions that are only functions.
//
// Every node has the functions all along, under names that no query can spell.
// Creating an extension only lets the binder find them in its schema.
package contrib

import (
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// Extension is one that can be created.
type Extension struct {
	Name, Version, Comment string
	funcs                  []*function.Func
}

// PLpgSQL is the extension that every database lists, though dfd runs no code in its language.
const PLpgSQL = "plpgsql"

// All returns the extensions in the order of their names.
var All = sync.OnceValue(func() []Extension {
	return []Extension{
		// Its view is always there, but tools look for the extension first.
		{"pg_stat_statements", "1.11", "track planning and execution statistics of all SQL statements executed", nil},
		{"pgcrypto", "1.3", "cryptographic functions", cryptoFuncs()},
		{PLpgSQL, "1.0", "PL/pgSQL procedural language", nil},
		{"unaccent", "1.1", "text search dictionary that removes accents", unaccentFuncs()},
		{"uuid-ossp", "1.1", "generate universally unique identifiers (UUIDs)", uuidFuncs()},
	}
})

// Named returns an extension.
func Named(name string) (_ Extension, found bool) {
	return find(func(e Extension) bool { return e.Name == name })
}

// Providing returns the extension that has a function.
func Providing(name string) (_ Extension, found bool) {
	return find(func(e Extension) bool {
		return slices.ContainsFunc(e.funcs, func(f *function.Func) bool { return f.Name == name })
	})
}

func find(wanted func(Extension) bool) (Extension, bool) {
	if i := slices.IndexFunc(All(), wanted); i >= 0 {
		return All()[i], true
	}
	return Extension{}, false
}

// TableName returns the name that one of the extension's functions has in the function table.
func (e Extension) TableName(name string) string { return e.Name + "." + name }

// Funcs returns the functions of all the extensions.
func Funcs() []*function.Func {
	var funcs []*function.Func
	for _, e := range All() {
		for _, f := range e.funcs {
			listed := *f
			listed.Name = e.TableName(f.Name)
			funcs = append(funcs, &listed)
		}
	}
	return funcs
}

func params(all ...types.Type) []types.Type { return all }
