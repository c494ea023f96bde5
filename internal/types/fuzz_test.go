package types_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// inputTypes returns the types that a client can send, in a fixed order.
func inputTypes() []types.Type {
	all := slices.DeleteFunc(slices.Clone(types.All()), func(t types.Type) bool {
		return t.Element().Category() == types.CategoryPseudo || t.Element().IsObjectName()
	})
	slices.SortFunc(all, func(a, b types.Type) int { return cmp.Compare(a.OID(), b.OID()) })
	money, _ := types.NumericTypmod(12, 2)
	return append(all, types.NumericFor(money), types.Varchar.WithTypmod(9), types.Timestamp.WithTypmod(1),
		types.RecordOf(types.Field{Name: "n", Type: types.Int4},
			types.Field{Name: "s", Type: types.ArrayOf(types.Text)}))
}

// Any bytes, as text or in binary form, are an ordinary error or a value that
// can be written in both forms.
func FuzzInput(f *testing.F) {
	all, settings := inputTypes(), &types.Settings{}
	for i, t := range all {
		for _, text := range []string{
			"t", "-12", "1.5e3", `\x00ff`, "2024-02-29 13:14:15.5+02",
			"1 year -2 days 03:04", "P1Y2DT3H", `{"a": [1, "\u00e9"]}`,
			`$.a[*] ? (@ > 1)`, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", `[0:1][1:1]={{"1"},{NULL}}`, `(1,"{a,b}")`,
		} {
			if v, err := types.Parse(t, text, settings); err == nil {
				f.Add(uint8(i), false, []byte(text))
				f.Add(uint8(i), true, types.AppendBinary(nil, t, v))
			}
		}
	}
	f.Fuzz(func(t *testing.T, choice uint8, isBinary bool, data []byte) {
		typ := all[int(choice)%len(all)]
		var v types.Value
		var err error
		if isBinary {
			v, err = types.ParseBinary(typ, data)
		} else if err = types.CheckText(string(data)); err == nil {
			v, err = types.Parse(typ, string(data), settings)
		}
		if err != nil {
			if pgerror.From(err).Code == pgerror.InternalError {
				t.Fatalf("%s: %v", typ, err)
			}
			return
		}
		text := types.Format(typ, v, settings)
		again, err := types.ParseBinary(typ, types.AppendBinary(nil, typ, v))
		if err != nil {
			t.Fatalf("the binary form of the %s %q is refused: %v", typ, text, err)
		}
		if got := types.Format(typ, again, settings); got != text {
			t.Fatalf("the %s %q came back from its binary form as %q", typ, text, got)
		}
	})
}
