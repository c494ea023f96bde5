package rawjson

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
	"unicode/utf8"
)

func TestCheckAndFieldAgreeWithPackageJSON(t *testing.T) {
	const sound = ` {"a" : [1.5e+3,-0,true,{"a":null},"]}"], ` +
		`"long key here":"x\"\\y\u00e9 and é more", "\u0061":false,"b":{},"b":1} `
	const marks = "{}[]\",:\\ \t\x01-+.0eEuat"
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		text := sound
		for range r.IntN(3) {
			at := r.IntN(len(text))
			text = text[:at] + marks[r.IntN(len(marks)):][:r.IntN(2)] + text[min(at+r.IntN(1+r.IntN(9)), len(text)):]
		}
		if err := Check(text); (err == nil) != json.Valid([]byte(text)) {
			t.Fatalf("%s: %v", text, err)
		}
		var members map[string]json.RawMessage
		if json.Unmarshal([]byte(text), &members) != nil || !utf8.ValidString(text) ||
			Value(text).CheckEscapes() != nil {
			continue
		}
		for _, name := range []string{"a", "b", "long key here", "c"} {
			if got, _ := Value(text).Field(name); string(got) != string(members[name]) {
				t.Fatalf("field %s of %s is %s", name, text, got)
			}
		}
	}
}

func TestCursorMovesBothWays(t *testing.T) {
	cursor := NewCursor(`[0, [1] ,"2"]`)
	for _, i := range []int{1, 1, 2, 3, 5, 2, 0, -1} {
		if got, _ := cursor.Seek(i); got != map[int]Value{0: "0", 1: "[1]", 2: `"2"`}[i] {
			t.Errorf("element %d is %s", i, got)
		}
	}
}
