package types

import (
	"encoding/json"
	"testing"
)

func TestShapesSurviveStorageAndShowAsJSONB(t *testing.T) {
	typmod, _ := NumericTypmod(9, 2)
	item := StructOf(Field{"price", Numeric.WithTypmod(typmod)}, Field{"tags", ListOf(Text)})
	seen := map[Type]bool{JSONB: true}
	for _, shaped := range []Type{
		item, ListOf(item), ListOf(ListOf(Int4)), MapOf(Date, item), StructOf(MapOf(Date, item).Members()...),
	} {
		if seen[shaped] || shaped.OID() != JSONB.OID() || !shaped.Interchangeable(JSONB) || shaped.Plain() != JSONB {
			t.Errorf("%v is not a jsonb of its own", shaped.Members())
		}
		seen[shaped] = true

		var stored Stored
		text, _ := json.Marshal(shaped.Stored())
		if err := json.Unmarshal(text, &stored); err != nil {
			t.Fatal(err)
		}
		if back, err := stored.Type(); back != shaped || err != nil {
			t.Errorf("%s comes back as %v, %v", text, back.Members(), err)
		}
		if back, err := shaped.Parts().Type(); back != shaped || err != nil {
			t.Errorf("the parts of %s make %v, %v", text, back.Members(), err)
		}
	}
}

func TestMalformedShapesAreRefused(t *testing.T) {
	for _, form := range []string{"map", "tree"} {
		stored := Stored{OID: JSONB.OID(), Form: form, Fields: []StoredField{{"key", Text.Stored()}}}
		if _, err := stored.Type(); err == nil {
			t.Errorf("a %s of one member is taken", form)
		}
	}
}
