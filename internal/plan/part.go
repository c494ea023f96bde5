package plan

import (
	"strconv"

	"github.com/dfd-sql/dfd/internal/function/json"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
)

// Part is an expression that takes a part of a nested column by constant keys.
type Part struct {
	Of   Column
	Path nested.Path
	// Shape is the type that the column has for the part.
	Shape types.Type
	As    Rendering
}

// Rendering says in what form an expression gives a [Part].
type Rendering uint8

// The renderings.
const (
	AsTyped Rendering = iota // in its own type
	AsText                   // as ->> gives it
	AsJSON                   // as -> gives it: a NULL is JSON's null
	// AsFirst is AsJSON for the element 0 of what may be JSON's null. The operator -> gives
	// that null, where no path does, so it can only be stepped through.
	AsFirst
)

// PartOf returns the part that e is, if it is one. known tells which columns are parts.
func PartOf(e Expr, known func(Column) (Part, bool)) (Part, bool) {
	switch e := e.(type) {
	case *Ref:
		return known(e.Column)
	case *Cast:
		if e.T.Is(types.KindJSONB) && e.Arg.Type().Is(types.KindJSONB) {
			return PartOf(e.Arg, known)
		}
	case *Call:
		if _, takesPart := renderings[e.Func.Name]; !takesPart || !e.Args[0].Type().Is(types.KindJSONB) {
			break
		}
		if whole, ok := PartOf(e.Args[0], known); ok {
			return whole.apply(e)
		}
	}
	return Part{}, false
}

// renderings has the functions that take a part of their first argument.
var renderings = map[string]Rendering{
	json.Field: AsTyped, json.Element: AsTyped, "jsonb_array_length": AsTyped,
	"->": AsJSON, "#>": AsJSON, "jsonb_extract_path": AsJSON,
	"->>": AsText, "#>>": AsText, "jsonb_extract_path_text": AsText,
}

func (p Part) apply(call *Call) (_ Part, ok bool) {
	name, before := call.Func.Name, p.As
	p.As = renderings[name]
	if name == "jsonb_array_length" {
		// Of JSON's null it is an error.
		p, ok = p.Step(nested.Step{Op: nested.Length})
		return p, ok && before == AsTyped
	}
	keys, ok := constantKeys(call.Args[1:])
	if !ok {
		return p, false
	}
	switch isIndex := call.Args[1].Type().IsInteger(); {
	case name == json.Element:
		p, ok = p.index(keys[0].N - 1)
	case isIndex:
		p, ok = p.index(keys[0].N)
		if name == "->" && keys[0].N == 0 && before != AsTyped {
			p.As = AsFirst
		}
	case name == json.Field || name == "->" || name == "->>":
		p, ok = p.Step(nested.Step{Op: nested.Field, Name: keys[0].S})
	default:
		p, ok = p.follow(keys)
	}
	return p, ok && (p.As != AsTyped || p.Shape == call.T)
}

// constantKeys returns the values of some constants, or the elements of one that is an array.
func constantKeys(args []Expr) (keys []types.Value, ok bool) {
	for _, arg := range args {
		switch c, isConst := arg.(*Const); {
		case !isConst || c.Value.Null:
			return nil, false
		case c.T.IsArray():
			keys = append(keys, c.Value.Elements().Values()...)
		default:
			keys = append(keys, c.Value)
		}
	}
	return keys, len(keys) > 0
}

// follow takes the steps of #>, in which a number is a key or an index.
func (p Part) follow(keys []types.Value) (_ Part, ok bool) {
	for _, key := range keys {
		position, err := strconv.ParseInt(key.S, 10, 32)
		if _, isList := p.Shape.ListElement(); isList && err == nil {
			p, ok = p.index(position)
		} else {
			p, ok = p.Step(nested.Step{Op: nested.Field, Name: key.S})
		}
		if !ok || key.Null {
			return p, false
		}
	}
	return p, true
}

func (p Part) index(position int64) (_ Part, ok bool) {
	p, ok = p.Step(nested.Step{Op: nested.Index, Position: int(position)})
	return p, ok && position >= 0
}

// Step returns the part that one more step leads to, if the shape has it.
func (p Part) Step(step nested.Step) (_ Part, ok bool) {
	p.Shape, ok = step.Apply(p.Shape)
	p.Path = p.Path.Then(step)
	return p, ok
}

// Elements returns the part that a set-returning function lists, if it lists the elements of p.
func (p Part) Elements(function string) (Part, bool) {
	as, lists := map[string]Rendering{
		json.Unnest: AsTyped, "unnest": AsTyped, "jsonb_array_elements": AsJSON, "jsonb_array_elements_text": AsText,
	}[function]
	if !lists || p.As == AsText {
		return p, false
	}
	p.As = as
	return p.Step(nested.Step{Op: nested.Each})
}
