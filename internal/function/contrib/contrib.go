// Package contrib holds what CREATE EXTENSION can add: those of PostgreSQL's
// extensions that are only functions.
//
// Every node has the functions all along, under names that no query can spell.
// Creating an extension only lets the binder find them in its schema.
package contrib

import (
	"slices"
	"strings"
	"sync"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// Extension is one that can be created.
type Extension struct {
	Name, Version, Comment string
	funcs                  []*function.Func
	// others are the names of its other functions and operators in PostgreSQL, which dumps grant all the same.
	others []string
}

// PLpgSQL is the extension that every database lists, though dfd runs no code in its language.
const PLpgSQL = "plpgsql"

// All returns the extensions in the order of their names.
var All = sync.OnceValue(func() []Extension {
	return []Extension{
		// These two only let an index be declared.
		{Name: "btree_gin", Version: "1.3", Comment: "support for indexing common datatypes in GIN"},
		{Name: "btree_gist", Version: "1.7", Comment: "support for indexing common datatypes in GiST"},
		// Its view is always there, but tools look for the extension first.
		{
			Name: "pg_stat_statements", Version: "1.11",
			Comment: "track planning and execution statistics of all SQL statements executed",
			others:  []string{"pg_stat_statements", "pg_stat_statements_info", "pg_stat_statements_reset"},
		},
		{
			Name: Trigrams, Version: "1.6", funcs: trigramFuncs(),
			Comment: "text similarity measurement and index searching based on trigrams",
			others: strings.Fields(`set_limit show_limit show_trgm similarity_dist similarity_op
				strict_word_similarity word_similarity % %> <% %>> <<% <-> <->> <<-> <->>> <<<->`),
		},
		{
			Name: "pgcrypto", Version: "1.3", Comment: "cryptographic functions", funcs: cryptoFuncs(),
			others: strings.Fields(`armor crypt dearmor decrypt decrypt_iv encrypt encrypt_iv gen_salt pgp_armor_headers
				pgp_key_id pgp_pub_decrypt pgp_pub_decrypt_bytea pgp_pub_encrypt pgp_pub_encrypt_bytea
				pgp_sym_decrypt pgp_sym_decrypt_bytea pgp_sym_encrypt pgp_sym_encrypt_bytea`),
		},
		{Name: PLpgSQL, Version: "1.0", Comment: "PL/pgSQL procedural language"},
		{
			Name: "unaccent", Version: "1.1", funcs: unaccentFuncs(),
			Comment: "text search dictionary that removes accents",
			others:  []string{"unaccent_init", "unaccent_lexize"},
		},
		{
			Name: "uuid-ossp", Version: "1.1", funcs: uuidFuncs(),
			Comment: "generate universally unique identifiers (UUIDs)",
		},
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

// Declaring returns the extension that has a function in PostgreSQL, whether or not it can be called here.
func Declaring(name string) (_ Extension, found bool) {
	if e, found := Providing(name); found {
		return e, true
	}
	return find(func(e Extension) bool { return slices.Contains(e.others, name) })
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
