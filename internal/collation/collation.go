// Package collation names the collations that dfd has, and says which
// characters they give a case and a class.
//
// Under every collation only the same bytes are equal, so joins, groups and keys
// never ask which one holds. Most also order by bytes, and differ only in their
// [Ctype]: the default knows all of Unicode, as PostgreSQL's built-in C.UTF-8
// locale does, and "C" knows ASCII alone. The [Linguistic] ones order text as a
// language does. The binder derives the collation of each expression. A plan shows
// it only in which variant of a function it calls, and in casts of what it orders.
package collation

import "slices"

// Name names a collation. A column whose Name is empty has that of its type.
type Name string

// The collations.
const (
	Default  Name = "default"
	C        Name = "C"
	POSIX    Name = "POSIX"
	UCSBasic Name = "ucs_basic"
	PGCUTF8  Name = "pg_c_utf8"
	CUTF8    Name = "C.utf8"
)

// Lookup returns the collation that a COLLATE clause names.
func Lookup(name string) (_ Name, found bool) {
	return Name(name), slices.Contains([]Name{Default, C, POSIX, UCSBasic, PGCUTF8, CUTF8}, Name(name)) ||
		slices.Contains(Linguistic(), Name(name))
}

// Ctype returns the characters that have a case and a class under n.
func (n Name) Ctype() Ctype {
	if n == C || n == POSIX || n == UCSBasic {
		return ASCII
	}
	return Unicode
}
