// Package nested takes typed values out of structs, lists and maps, and puts them in.
//
// A nested value travels as jsonb, in which each scalar is written as to_jsonb would
// write it in UTC, and a map is an object whose keys are strings. That loses nothing,
// because the type says what each scalar is: [Decode] undoes [Encoder.Add]. A member
// that a value lacks is NULL, so files that have different fields share a type ([Merge]).
//
// A [Path] names a part of a value. [Read] defines what it gives. A file format may
// find the same answer without building the value, by reading only the leaves below it.
package nested

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

// Op is what a step of a path does.
type Op uint8

// The operations. Those from Document on can only end a path.
const (
	Field    Op = iota // takes a struct's field, or a map's value, by Name
	Index              // takes a list's element at Position, counted from zero
	Each               // takes each element of a list in turn, as a row of its own
	Document           // gives the value as jsonb, in which NULL is JSON's null
	Exists             // gives true, unless the value is NULL
	Length             // counts a list's elements, as an integer
	Ordinal            // follows Each, and numbers the elements from 1, as a bigint
)

// Step is one step of a path.
type Step struct {
	Op       Op
	Name     string
	Position int
}

// Path leads from a nested value to a part of it.
type Path []Step

// Then returns a copy of p with more steps.
func (p Path) Then(steps ...Step) Path { return slices.Concat(p, steps) }

// Find returns the position of the first step that does op, or -1.
func (p Path) Find(op Op) int { return slices.IndexFunc(p, func(s Step) bool { return s.Op == op }) }

// String writes the path much as SQL would.
func (p Path) String() string {
	var text strings.Builder
	for _, s := range p {
		switch s.Op {
		case Field:
			text.WriteString("." + s.Name)
		case Index:
			text.WriteString("[" + strconv.Itoa(s.Position+1) + "]")
		default:
			text.WriteString([...]string{
				Each: "[*]", Document: ".json()", Exists: ".exists()", Length: ".length()", Ordinal: ".ordinal()",
			}[s.Op])
		}
	}
	return text.String()
}

// Apply returns the type that a step gives for a value of type t, if t has such a part.
func (s Step) Apply(t types.Type) (types.Type, bool) {
	element, isList := t.ListElement()
	switch s.Op {
	case Field:
		if t.Form() == types.FormMap {
			return t.Members()[1].Type, true
		}
		if i := FieldIndex(t, s.Name); i >= 0 {
			return t.Members()[i].Type, true
		}
		return types.Unknown, false
	case Document:
		return types.JSONB, true
	case Exists:
		return types.Bool, t != types.JSONB
	case Length:
		return types.Int4, isList
	case Ordinal:
		return types.Int8, true
	}
	return element, isList
}

// FieldIndex returns the position of a struct's field among its members, or -1.
func FieldIndex(t types.Type, name string) int {
	if t.Form() != types.FormStruct {
		return -1
	}
	return slices.IndexFunc(t.Members(), func(f types.Field) bool { return f.Name == name })
}

// Leaf returns the position, among the scalars of t from left to right, of the one
// that a path takes. It returns -1 if the path gives anything else.
func Leaf(t types.Type, path Path) int {
	leaf := 0
	for _, s := range path {
		next, ok := s.Apply(t)
		if !ok || s.Op >= Document {
			return -1
		}
		if t.Form() == types.FormMap {
			leaf++
		}
		for _, earlier := range t.Members()[:max(FieldIndex(t, s.Name), 0)] {
			leaf += countLeaves(earlier.Type)
		}
		t = next
	}
	if t.IsArray() || t.Is(types.KindJSONB) {
		return -1
	}
	return leaf
}

func countLeaves(t types.Type) int {
	count := 0
	for _, member := range t.Members() {
		count += countLeaves(member.Type)
	}
	return max(count, 1)
}

// Read returns the part of a value that a path names, in type t, or NULL if there is
// none. A step of [Each] takes the element at the given position. The result may share doc.
func Read(doc jsonb.Value, path Path, position int, t types.Type) (types.Value, error) {
	for _, s := range path {
		found := false
		switch kind := doc.Kind(); {
		case s.Op == Field && kind == rawjson.Object:
			doc, found = doc.Field(s.Name)
		case s.Op == Index && kind == rawjson.Array:
			doc, found = doc.Index(s.Position)
		case s.Op == Each && kind == rawjson.Array:
			doc, found = doc.Index(position)
		case s.Op == Document:
			return types.TextValue(string(doc)), nil
		case s.Op == Exists && kind != rawjson.Null:
			return types.BoolValue(true), nil
		case s.Op == Length && kind == rawjson.Array:
			return types.IntValue(doc.Len()), nil
		case s.Op == Length:
			return types.Null, CheckList(doc)
		}
		if !found {
			return types.Null, nil
		}
	}
	return Decode(t, doc)
}
