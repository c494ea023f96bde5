package json

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// action is what an edit does at the end of its path. Those from create on add
// the last step if it is missing.
type action uint8

const (
	remove action = iota
	replace
	create
	insertBefore
	insertAfter
	// assign also adds the steps before the last, and fills gaps in arrays with null.
	assign
)

// edit changes one part of a jsonb value, by rebuilding the containers on its path.
type edit struct {
	action action
	path   []types.Value
	value  jsonb.Value
}

func emptyContainer(array bool) jsonb.Value {
	if array {
		return jsonb.EmptyArray
	}
	return jsonb.EmptyObject
}

// apply edits v, which lies at the given depth of the path.
func (e edit) apply(v jsonb.Value, depth int) (jsonb.Value, error) {
	switch {
	case depth > jsonb.MaxDepth:
		return "", pgerror.New(pgerror.StatementTooComplex, "a jsonb path cannot have more than %d steps", jsonb.MaxDepth)
	case e.path[depth].Null:
		return "", pgerror.New(pgerror.NullValueNotAllowed, "path element at position %d is null", depth+1)
	case v.Kind() == rawjson.Object:
		return e.applyToObject(v, depth)
	case v.Kind() == rawjson.Array:
		return e.applyToArray(v, depth)
	case e.action == assign:
		return "", badParameter("cannot replace existing key").
			WithDetail("The path assumes key is a composite object, but it is a scalar value.")
	}
	return v, nil
}

// replacement returns what takes the place of old, the child at the given depth
// of the path. Either is empty for no child.
func (e edit) replacement(old jsonb.Value, depth int) (jsonb.Value, error) {
	last := depth == len(e.path)-1
	switch {
	case last && (old != "" || e.action >= create):
		return e.value, nil
	case old != "":
		return e.apply(old, depth+1)
	case e.action == assign:
		_, isIndex := pathIndex(e.path[depth+1].S)
		return e.apply(emptyContainer(isIndex), depth+1)
	}
	return "", nil
}

func (e edit) inserts(depth int) bool {
	return depth == len(e.path)-1 && (e.action == insertBefore || e.action == insertAfter)
}

func (e edit) applyToObject(v jsonb.Value, depth int) (jsonb.Value, error) {
	key := e.path[depth].S
	old, found := v.Field(key)
	if found && e.inserts(depth) {
		return "", badParameter("cannot replace existing key").WithHint("Try using the function jsonb_set to replace key value.")
	}
	child, err := e.replacement(old, depth)
	if err != nil {
		return "", err
	}
	if child == "" {
		return without(v, func(_ int, k jsonb.Value) bool { return k.Scalar() == key })
	}
	var b jsonb.Builder
	b.Open(rawjson.Object)
	b.AddChildren(v)
	b.AddString(key)
	b.Add(child)
	b.Close()
	return b.Finish()
}

func (e edit) applyToArray(v jsonb.Value, depth int) (jsonb.Value, error) {
	i, ok := pathIndex(e.path[depth].S)
	if !ok {
		return "", pgerror.New(pgerror.InvalidTextRepresentation,
			"path element at position %d is not an integer: \"%s\"", depth+1, e.path[depth].S)
	}
	if i < 0 {
		i += v.Len()
	}
	if e.action == assign && (i < 0 || i > maxAssignedIndex) {
		return "", badParameter("path element at position %d is out of range: %s", depth+1, e.path[depth].S)
	}
	old, found := v.Index(i)
	child, err := e.replacement(old, depth)
	if err != nil {
		return "", err
	}
	elements := slices.Collect(v.Elements())
	for e.action == assign && len(elements) < i {
		elements = append(elements, jsonb.Null)
	}
	at := min(max(i, 0), len(elements))
	if found && !e.inserts(depth) {
		elements = slices.Delete(elements, at, at+1)
	} else if found && e.action == insertAfter {
		at++
	}
	if child != "" {
		elements = slices.Insert(elements, at, child)
	}
	return jsonb.ArrayOf(elements...)
}

// maxAssignedIndex bounds the nulls that one assignment can add.
const maxAssignedIndex = 1 << 24
