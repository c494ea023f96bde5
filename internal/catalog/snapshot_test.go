package catalog

import (
	"encoding/json"
	"iter"
	"reflect"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func put(r Relation) Change { return Change{OID: r.OID, Revision: 1, Relation: &r} }

func names(relations iter.Seq[*Relation]) string {
	var all []string
	for r := range relations {
		all = append(all, r.Name)
	}
	return strings.Join(all, " ")
}

func TestApply(t *testing.T) {
	first, err := Snapshot{}.Apply(
		Change{OID: 1, Schema: &Schema{OID: 1, Name: "one"}}, Change{OID: 2, Schema: &Schema{OID: 2, Name: "two"}},
		put(Relation{OID: 10, Schema: 1, Name: "b"}), put(Relation{OID: 11, Schema: 1, Name: "a"}),
		put(Relation{OID: 12, Schema: 2, Name: "a", View: &View{References: []Reference{{OID: 10}, {OID: 11}}}}),
		put(Relation{OID: 13, Schema: 2, Name: "i", Index: &Index{Table: 10}}),
	)
	if err != nil {
		t.Fatal(err)
	}
	second, err := first.Apply(put(Relation{OID: 10, Schema: 1, Name: "a"}), put(Relation{OID: 11, Schema: 1, Name: "b"}), Change{OID: 12})
	if err != nil {
		t.Fatalf("trading names: %v", err)
	}
	_, clash := second.Apply(put(Relation{OID: 14, Schema: 2, Name: "i"}))
	for _, c := range []struct {
		what      string
		got, want any
	}{
		{"relations", names(first.Relations(1)), "a b"},
		{"dependents", names(first.Dependents(10)), "a i"},
		{"dependents after a drop", names(second.Dependents(10)), "i"},
		{"a name before", first.RelationNamed(1, "a").OID, uint32(11)},
		{"a name after", second.RelationNamed(1, "a").OID, uint32(10)},
		{"a dropped name", second.RelationNamed(2, "a"), (*Relation)(nil)},
		{"a schema", second.SchemaNamed("two").OID, uint32(2)},
		{"a name that is taken", pgerror.CodeOf(clash), pgerror.DuplicateTable},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %v, want %v", c.what, c.got, c.want)
		}
	}
}

func TestStoredColumns(t *testing.T) {
	columns := []Column{
		{Number: 1, Name: "a", Type: types.ArrayOf(types.Varchar).WithTypmod(7)},
		{Number: 3, Name: "b", Type: types.Text, Missing: []byte{}},
	}
	const want = `[{"number":1,"name":"a","type":{"oid":1015,"typmod":7}},{"number":3,"name":"b","missing":"","type":{"oid":25,"typmod":-1}}]`
	stored, err := json.Marshal(columns)
	if err != nil || string(stored) != want {
		t.Fatalf("stored as %s, %v", stored, err)
	}
	var read []Column
	if err := json.Unmarshal(stored, &read); err != nil || !reflect.DeepEqual(read, columns) {
		t.Errorf("read back as %+v, %v", read, err)
	}
}

func TestShowDefault(t *testing.T) {
	c := Column{Default: "nextval('16390'::regclass) + 16390"}
	if got := c.ShowDefault(func(uint32) string { return "it's" }); got != "nextval('it''s'::regclass) + 16390" {
		t.Errorf("got %s", got)
	}
}
