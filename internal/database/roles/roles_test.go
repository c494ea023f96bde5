package roles_test

import (
	"testing"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/roles"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// statement edits a catalog in memory, which has no schemas.
type statement struct {
	roles.Statement
	catalog catalog.Snapshot
	oids    uint32
}

func (s *statement) Catalog() catalog.Snapshot { return s.catalog }

func (s *statement) Edit(c catalog.Change) (err error) {
	s.catalog, err = s.catalog.Apply(c)
	return err
}

func (s *statement) NewOID() (uint32, error) {
	s.oids++
	return catalog.FirstOID + s.oids, nil
}

// run runs one statement as a role, and undoes it if it fails.
func (s *statement) run(t *testing.T, role, text string) (sqlstate string) {
	parsed, err := sql.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	before := s.catalog
	editor := roles.Editor{Statement: s, Identity: access.Identity{Role: s.catalog.RoleNamed(role).OID}}
	_, run := editor.Command(parsed[0].Node)
	if err := run(); err != nil {
		s.catalog = before
		return string(pgerror.CodeOf(err))
	}
	return ""
}

func TestRightsLastAsLongAsWhatTheyRestOn(t *testing.T) {
	s := new(statement)
	for _, step := range []struct {
		role, text, sqlstate string
		bobMayCreate         bool
	}{
		{"dfd", "CREATE ROLE bob", "", false},
		{"dfd", "CREATE ROLE staff", "", false},
		{"dfd", "CREATE ROLE ann", "", false},
		{"dfd", "GRANT CREATE ON DATABASE dfd TO staff", "", false},
		{"ann", "GRANT staff TO bob", "42501", false},
		{"dfd", "GRANT staff TO ann WITH ADMIN OPTION", "", false},
		{"ann", "GRANT staff TO bob", "", true},
		{"dfd", "GRANT bob TO staff", "0LP01", true},
		{"dfd", "DROP ROLE ann", "2BP01", true},
		{"dfd", "REVOKE staff FROM ann", "2BP01", true},
		{"dfd", "REVOKE staff FROM ann CASCADE", "", false},
		{"dfd", "DROP ROLE ann", "", false},
	} {
		got := s.run(t, step.role, step.text)
		bob := access.As(s.catalog, s.catalog.RoleNamed("bob").OID)
		may := bob.May(catalog.Create, access.Database(s.catalog.Database()))
		if got != step.sqlstate || may != step.bobMayCreate {
			t.Fatalf("%+v: got %q and %t", step, got, may)
		}
	}
}
