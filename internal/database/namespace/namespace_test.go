package namespace_test

import (
	"context"
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// tables is a namespace that has the tables which it lists.
type tables []string

func (t tables) Tables(context.Context) ([]string, error) { return t, nil }

func (t tables) Open(_ context.Context, name string) (*sql.Relation, error) {
	if !slices.Contains(t, name) {
		return nil, nil
	}
	return &sql.Relation{Name: name}, nil
}

func TestFind(t *testing.T) {
	const public, stranger = catalog.PublicSchema, catalog.FirstOID
	table := func(oid, schema uint32, name string) catalog.Change {
		r := &catalog.Relation{OID: oid, Schema: schema, Name: name, Kind: catalog.KindTable}
		return catalog.Change{OID: oid, Relation: r}
	}
	c, err := catalog.Snapshot{}.Apply(
		catalog.Change{OID: public, Schema: access.PublicSchema(public, catalog.DefaultDatabase)},
		catalog.Change{OID: catalog.TemporarySchema, Schema: &catalog.Schema{OID: catalog.TemporarySchema, Name: "pg_temp"}},
		table(20001, public, "a"), table(20002, public, "b"), table(20003, public, "pg_class"),
		table(20004, catalog.TemporarySchema, "b"),
	)
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		role               uint32
		path               []string
		schema, name, want string
	}{
		{catalog.FirstSuperuser, []string{"public", "live"}, "", "a", "public"},
		{catalog.FirstSuperuser, []string{"missing", "live", "public"}, "", "a", "live"},
		{stranger, []string{"live", "public"}, "", "a", "public"},
		{stranger, nil, "live", "a", "42501"},
		{stranger, nil, "public", "c", "nothing"},
		{stranger, []string{"public"}, "", "b", "pg_temp"},
		{stranger, []string{"public", "pg_temp"}, "", "b", "public"},
		{stranger, []string{"public"}, "", "pg_class", "the system"},
		{stranger, []string{"public", "pg_catalog"}, "", "pg_class", "public"},
	} {
		names := namespace.Resolver{
			Catalog: c, Role: tt.role, SearchPath: tt.path,
			System:   func(string) namespace.Namespace { return tables{"pg_class"} },
			Provided: map[string]namespace.Namespace{"live": tables{"a"}},
		}
		got := "nothing"
		switch found, err := names.Find(t.Context(), tt.schema, tt.name); {
		case err != nil:
			got = string(pgerror.CodeOf(err))
		case found == nil:
		case found.IsSystem():
			got = "the system"
		default:
			got = found.Schema.Name
		}
		if got != tt.want {
			t.Errorf("%+v: got %s", tt, got)
		}
	}
}
