package access

import (
	"iter"
	"strings"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
)

// Identity says whose statement it is. The zero value may do only what PUBLIC may.
type Identity struct {
	// Role is the OID of the current role, Session that of session_user, and
	// Login that of the role that connected.
	Role, Session, Login uint32
	// Alias is as in [Directory].
	Alias string
}

// Directory finds roles and databases by name, for one session.
type Directory struct {
	Catalog catalog.Snapshot
	// Alias, if set, is a name that the client logged in with although no role
	// has it. For that session it is the name of the first superuser.
	Alias string
}

// Find returns a role, or fails with 42704.
func (d Directory) Find(name string) (*catalog.Role, error) {
	if r := d.Catalog.RoleNamed(name); r != nil {
		return r, nil
	}
	if name != "" && name == d.Alias {
		return d.Catalog.Role(catalog.FirstSuperuser), nil
	}
	return nil, pgerror.New(pgerror.UndefinedObject, "role \"%s\" does not exist", name)
}

// FindDatabase returns a database, or fails with 3D000.
func (d Directory) FindDatabase(name string) (*catalog.Database, error) {
	if db := d.Catalog.DatabaseNamed(name); db != nil {
		return db, nil
	}
	return nil, NoDatabase(name)
}

// NoDatabase returns the error for a name that no database has.
func NoDatabase(name string) *pgerror.Error {
	return pgerror.New(pgerror.InvalidCatalogName, "database \"%s\" does not exist", name)
}

// Name returns a role's name, or "" if there is no such role.
func (d Directory) Name(oid uint32) string {
	if oid == catalog.FirstSuperuser && d.Alias != "" && d.Catalog.RoleNamed(d.Alias) == nil {
		return d.Alias
	}
	if r := d.Catalog.Role(oid); r != nil {
		return r.Name
	}
	return ""
}

// Privilege is one privilege with its spellings.
type Privilege struct {
	Bit catalog.Privileges
	// Keyword is what GRANT calls it, and Letter what an aclitem does.
	Keyword string
	Letter  byte
}

var privileges = []Privilege{
	{catalog.Insert, "INSERT", 'a'}, {catalog.Select, "SELECT", 'r'}, {catalog.Update, "UPDATE", 'w'}, {catalog.Delete, "DELETE", 'd'},
	{catalog.Truncate, "TRUNCATE", 'D'}, {catalog.References, "REFERENCES", 'x'}, {catalog.Trigger, "TRIGGER", 't'},
	{catalog.Execute, "EXECUTE", 'X'}, {catalog.Usage, "USAGE", 'U'}, {catalog.Create, "CREATE", 'C'},
	{catalog.Temporary, "TEMPORARY", 'T'}, {catalog.Connect, "CONNECT", 'c'}, {catalog.Maintain, "MAINTAIN", 'm'},
}

// Each yields the members of a set, in PostgreSQL's order.
func Each(set catalog.Privileges) iter.Seq[Privilege] {
	return func(yield func(Privilege) bool) {
		for _, p := range privileges {
			if set&p.Bit != 0 && !yield(p) {
				return
			}
		}
	}
}

// PrivilegeNamed returns the privilege that a keyword means in any letter case, or none.
func PrivilegeNamed(keyword string) catalog.Privileges {
	for _, p := range privileges {
		if strings.EqualFold(keyword, p.Keyword) || p.Bit == catalog.Temporary && strings.EqualFold(keyword, "TEMP") {
			return p.Bit
		}
	}
	return 0
}
