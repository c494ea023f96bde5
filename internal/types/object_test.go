package types

import (
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
)

// oneTable is a catalog that holds only the table t, with the OID 7.
type oneTable struct{}

func (oneTable) FindType(string) (Type, error) { return Int4, nil }

func (oneTable) FindObject(_ Kind, name string) (uint32, error) {
	if name != "t" && name != "public.t" {
		return 0, pgerror.New(pgerror.UndefinedTable, "no such table")
	}
	return 7, nil
}

func (oneTable) NameObject(_ Kind, oid uint32) (string, error) {
	return map[uint32]string{7: "t"}[oid], nil
}

func TestCatalogTypesReadAndWrite(t *testing.T) {
	var s Settings
	s.SetObjectNames(oneTable{})
	for _, test := range []struct {
		t          Type
		text, want string
	}{
		{RegClass, "public.t", "t"}, {RegClass, "7", "t"}, {RegClass, "8", "8"},
		{RegClass, "0", "-"}, {RegClass, "u", "42P01"},
		{ArrayOf(RegClass), "{7,t,9}", "{t,t,9}"},
		{Int2Vector, " 1  2", "1 2"}, {Int2Vector, "", ""},
		{Int2Vector, "70000", "22003"}, {OIDVector, "23 25", "23 25"},
		{XID, "4294967295", "4294967295"},
	} {
		v, err := Parse(test.t, test.text, &s)
		got := string(pgerror.CodeOf(err))
		if err == nil {
			got = Format(test.t, v, &s)
		}
		if got != test.want {
			t.Errorf("%q as %s: got %q, want %q", test.text, test.t, got, test.want)
		}
	}
	if Compare(RegClass, ObjectValue(7, "z"), ObjectValue(8, "a")) >= 0 ||
		Compare(RegClass, ObjectValue(7, "t"), ObjectValue(7, "")) != 0 {
		t.Error("names take part in the order of regclass")
	}
}
