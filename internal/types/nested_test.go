package types_test

import (
	"encoding/json"
	"runtime"
	"testing"
	"unsafe"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/typestest"
	"github.com/dfd-sql/dfd/pgerror"
)

func storedText(t types.Type) string {
	text, _ := json.Marshal(t.Stored())
	return string(text)
}

func readStored(text string) (types.Type, error) {
	var stored types.Stored
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return types.Type{}, err
	}
	return stored.Type()
}

func TestTypesSurviveStorageAndBeingTakenApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := typestest.Any().Draw(t, "type")
		if got, err := readStored(storedText(want)); got != want.Dynamic() || err != nil {
			t.Fatalf("%s comes back as %s, %v", storedText(want), storedText(got), err)
		}
		if got, err := want.Parts().Type(); got != want || err != nil {
			t.Fatalf("the parts of %s make %s, %v", storedText(want), storedText(got), err)
		}
	})
}

func TestTypesAreEqualExactlyIfTheyAreWrittenAlike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		byText, byType := map[string]types.Type{}, map[types.Type]string{}
		for _, drawn := range rapid.SliceOfN(typestest.Any(), 20, 20).Draw(t, "types") {
			drawn = drawn.Dynamic()
			text := storedText(drawn)
			if other, ok := byText[text]; ok && other != drawn {
				t.Fatalf("two types are written %s", text)
			}
			if other, ok := byType[drawn]; ok && other != text {
				t.Fatalf("%s equals %s", text, other)
			}
			byText[text], byType[drawn] = drawn, text
		}
	})
}

func TestStoredForms(t *testing.T) {
	mood := types.EnumOf(types.Definition{OID: 20000, ArrayOID: 20001, Name: "mood", Labels: []string{"sad"}})
	for text, want := range map[string]types.Type{
		// The first four are all the forms that format version 1 has.
		`{"oid":23,"typmod":-1}`:   types.Int4,
		`{"oid":1015,"typmod":9}`:  types.ArrayOf(types.Varchar.WithTypmod(9)),
		`{"oid":22,"typmod":-1}`:   types.Int2Vector,
		`{"oid":2287,"typmod":-1}`: types.ArrayOf(types.Record),

		`{"oid":0,"typmod":-1,"element":{"oid":2249,"typmod":-1,` +
			`"fields":[{"name":"n","type":{"oid":23,"typmod":-1}}]}}`: types.ArrayOf(
			types.RecordOf(types.Field{Name: "n", Type: types.Int4})),
		`{"oid":3500,"typmod":-1,"definition":{"oid":20000,"arrayOID":20001,"name":"mood","labels":["sad"]}}`: mood,
	} {
		if got, err := readStored(text); got != want || err != nil || storedText(want) != text {
			t.Errorf("%s reads as %s, %v, and is written as %s", text, got, err, storedText(want))
		}
	}
	for _, text := range []string{`{}`, `{"oid":3501}`, `{"element":{"oid":7}}`, `{"fields":[{"name":"n"}]}`} {
		if _, err := readStored(text); pgerror.CodeOf(err) != pgerror.UndefinedObject {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestTypesAreSmallAndKeepTheirIdentity(t *testing.T) {
	if size := unsafe.Sizeof(types.Type{}); size > 16 {
		t.Errorf("a type takes %d bytes", size)
	}
	// Written out, this type would have 2^100 fields.
	deep := func() types.Type {
		nested := types.Int4
		for range 100 {
			nested = types.RecordOf(types.Field{Name: "a", Type: nested},
				types.Field{Name: "b", Type: types.ArrayOf(nested)})
		}
		return nested
	}
	first := deep()
	runtime.GC()
	if deep() != first {
		t.Error("the same type differs when it is made again")
	}
}

func TestEnumsOrderByTheirLabels(t *testing.T) {
	size := types.EnumOf(types.Definition{
		OID: 20000, ArrayOID: 20001, Name: "size", Labels: []string{"small", "large"},
	})
	sizes, settings := types.ArrayOf(size), &types.Settings{}
	if types.Compare(size, types.TextValue("small"), types.TextValue("large")) >= 0 {
		t.Error("small is not less than large")
	}
	if sizes.OID() != 20001 || types.FormatType(sizes) != "size[]" {
		t.Errorf("the array is %s, with OID %d", types.FormatType(sizes), sizes.OID())
	}
	v, err := types.Parse(sizes, "{large, small}", settings)
	if err == nil {
		v, err = types.ParseBinary(sizes, types.AppendBinary(nil, sizes, v))
	}
	if err != nil || types.Format(sizes, v, settings) != "{large,small}" {
		t.Errorf("got %q, %v", v.S, err)
	}
	if _, err := types.Parse(size, "huge", settings); pgerror.CodeOf(err) != pgerror.InvalidTextRepresentation {
		t.Errorf("an unknown label gave %v", err)
	}
	if size.Interchangeable(types.EnumOf(types.Definition{OID: 20002, Labels: size.Definition().Labels})) {
		t.Error("two enums are interchangeable")
	}
}
