package pgcatalog

import (
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/function/builtin"
	"github.com/dfd-sql/dfd/internal/types"
)

func TestEveryTableHasAnOIDAndKnownTypes(t *testing.T) {
	seen := map[uint32]bool{0: true}
	for name, table := range systemTables() {
		if seen[table.oid] {
			t.Errorf("%s has the OID %d", name, table.oid)
		}
		seen[table.oid] = true
		for _, f := range table.fields {
			if f.Type.Kind == types.KindUnknown {
				t.Errorf("%s.%s has no type", name, f.Name)
			}
		}
	}
}

func TestEveryFunctionIsNewAndHasKnownTypes(t *testing.T) {
	seen := map[string]bool{}
	for _, p := range listProcs(builtin.Table().With(Funcs())) {
		if seen[p.signature()] {
			t.Errorf("%s is defined twice", p.signature())
		}
		seen[p.signature()] = true
	}
	for _, f := range Funcs() {
		if slices.ContainsFunc(append(f.Args, f.Result), func(t types.Type) bool { return t.Kind == types.KindUnknown }) {
			t.Errorf("%s has a type that does not exist", f.Signature())
		}
	}
}
