package table

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
)

// elementsPerList is a guess, since no format counts the elements of its lists.
const elementsPerList = 3

// Descend implements [plan.NestedTable]. The length of the list, if there is one, is a last field.
func (t *Table) Descend(members []plan.Member, list *plan.Member) plan.NestedTable {
	if list != nil {
		length := plan.Member{Field: list.Field, Path: list.Path.Then(nested.Step{Op: nested.Length}), Type: types.Int4}
		members = append(slices.Clip(members), length)
	}
	def := t.def
	def.Fields, def.unnests = slices.Clone(def.Fields), list != nil
	for _, m := range members {
		name := def.Fields[m.Field].Name + m.Path.String()
		def.Fields = append(def.Fields, Field{Name: name, Type: m.Type, Kind: Member, Root: m.Field, Path: m.Path})
	}
	descended := newTable(t.source.cache, def)
	descended.whole = t
	return descended
}

// memberOrigin finds the smallest part of a file's column that holds a member.
func (b *binding) memberOrigin(field int) origin {
	f := &b.fields[field]
	o := b.origin(f.Root)
	switch {
	case f.Path.Find(nested.Ordinal) >= 0, o.kind == fromUnknown:
		return origin{kind: fromUnknown}
	case o.kind == fromConstant && o.value.Null:
		return o
	}
	o.held, o.rest, o.converts = b.fields[f.Root].Type, f.Path, true
	if o.kind != fromColumn || !b.file.Columns[o.column].Divisible {
		return o
	}
	path, left, found := o.reshape.Follow(f.Path)
	if !found {
		return origin{kind: fromConstant, value: types.Null}
	}
	held, steps := divide(b.file.Columns[o.column].Type, path)
	rest := path[steps:]
	if left != nil && (len(rest) > 0 || !left.IsCastTo(f.Type)) {
		return o
	}
	lacksField := len(rest) > 0 && rest[0].Op == nested.Field && held.Form() == types.FormStruct
	if lacksField || held.Is(types.KindUnknown) {
		return origin{kind: fromConstant, value: types.Null}
	}
	if steps > 0 {
		o.held, o.path, o.rest, o.reshape = held, path[:steps], rest, nil
		o.converts = left == nil && (len(rest) > 0 || !isSameMember(held, f.Type))
		o.column = len(b.file.Columns) + field - b.firstMember
	}
	return o
}

// divide returns how many steps of a path a format can take in a column of type t, and the type there.
func divide(t types.Type, path nested.Path) (types.Type, int) {
	throughStructs := true
	for i, step := range path {
		next, ok := step.Apply(t)
		if !ok || step.Op == nested.Each && !throughStructs {
			return t, i
		}
		t, throughStructs = next, throughStructs && t.Form() == types.FormStruct
	}
	return t, len(path)
}

// isSameMember reports whether a cast between two types gives what a trip through jsonb would.
func isSameMember(from, to types.Type) bool {
	return from.Plain() == to.Plain() ||
		from.IsInteger() && to.IsInteger() ||
		from.IsFixed() && to.IsFixed() && from.Scale == to.Scale ||
		from.Is(types.KindVarchar) && to.Is(types.KindText)
}

// columns returns the file's columns, and then the part of one that holds each member, if any does.
func (b *binding) columns() []format.Column {
	columns := slices.Clip(b.file.Columns)
	for field := b.firstMember; field < len(b.fields); field++ {
		var c format.Column
		if o := b.origin(field); o.path != nil {
			c = b.file.Columns[b.positions[b.fields[field].Root]]
			c.Path, c.Whole, c.Type = o.path, c.Type, o.held
		}
		columns = append(columns, c)
	}
	return columns
}

// withMembers returns a part that has a chunk for each of [binding.columns].
func (b *binding) withMembers(part *format.Part) *format.Part {
	if b.firstMember == len(b.fields) {
		return part
	}
	extended := *part
	extended.Chunks = slices.Clip(part.Chunks)
	for field := b.firstMember; field < len(b.fields); field++ {
		extended.Chunks = append(extended.Chunks, b.memberChunk(part, field, b.origin(field)))
	}
	return &extended
}

func (b *binding) memberChunk(part *format.Part, field int, o origin) format.Chunk {
	if o.path == nil {
		return format.Chunk{}
	}
	root := b.positions[b.fields[field].Root]
	whole := &part.Chunks[root]
	chunk := format.Chunk{Layout: whole.Layout}
	if leaf := nested.Leaf(b.file.Columns[root].Type, o.path); leaf >= 0 && leaf < len(whole.Leaves) {
		chunk.Stats = whole.Leaves[leaf]
	}
	return chunk
}
