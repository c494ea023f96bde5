package parquet

import (
	"fmt"
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// shredder takes the values of a nested type apart, into the slots of its leaves.
// Every member is optional, but for a map's key.
type shredder struct {
	name    string
	id      int32
	t       types.Type
	members []*shredder
	// leaves are all those at or below this member.
	leaves []*shreddedLeaf
	// At the definition level absent the member is NULL, and repeats adds an element to a list or a map.
	absent, repeats uint16
}

// shreddedLeaf collects the slots of one batch.
type shreddedLeaf struct {
	storedColumn
	path  []string
	most  levels
	slots slotLevels
	// values are those of the slots that have one.
	values []types.Value
}

// newShredder takes the member's path in the file's schema, a field that is named
// by its path in the value, and the levels above it.
func newShredder(path []string, f Field, absent, repeats uint16, store func(Field) storedColumn) *shredder {
	s := &shredder{name: path[len(path)-1], id: f.ID, t: f.Type, absent: absent, repeats: repeats}
	members, below := f.Type.Members(), absent+1
	if element, isList := f.Type.ListElement(); isList {
		members = []types.Field{{Name: "element", Type: element}}
	}
	if len(members) == 0 {
		s.leaves = []*shreddedLeaf{{storedColumn: store(f), path: path, most: levels{uint32(below), uint32(repeats)}}}
		return s
	}
	if f.Type.Form() != types.FormStruct {
		s.repeats, below = repeats+1, below+1
		path = append(slices.Clip(path), entryNames[s.collection()])
	}
	for i, m := range members {
		level := below
		if f.Type.Form() == types.FormMap && i == 0 {
			level-- // A key is there whenever its entry is.
		}
		inner := Field{Name: f.Name + "." + m.Name, Type: m.Type, ID: f.member(i).ID, Members: f.member(i).Members}
		member := newShredder(append(slices.Clip(path), m.Name), inner, level, s.repeats, store)
		s.members, s.leaves = append(s.members, member), append(s.leaves, member.leaves...)
	}
	return s
}

// collection returns the logical type of a member that is a list or a map.
func (s *shredder) collection() logical {
	if s.t.Form() == types.FormMap {
		return logicalMap
	}
	return logicalList
}

// appendSchema appends the member's elements, which lie so deep in the column's.
func (s *shredder) appendSchema(schema []element, own repetition, depth int) (_ []element, err error) {
	switch {
	case depth > maxNesting:
		return nil, pgerror.New(pgerror.ProgramLimitExceeded,
			"column \"%.60s\" would be nested more than %d deep: cast it to jsonb", s.leaves[0].Name, maxNesting)
	case len(s.members) == 0:
		e := leafElement(s.name, s.id, s.leaves[0].value)
		e.repetition = own
		return append(schema, e), nil
	case s.t.Form() == types.FormStruct:
		children := int64(len(s.members))
		schema = append(schema, element{
			name: s.name, id: s.id, physical: physicalGroup, repetition: own, children: children,
		})
	default:
		schema = appendCollection(schema, s.name, s.id, s.collection())
		depth++
	}
	for i, member := range s.members {
		own := optional
		if s.t.Form() == types.FormMap && i == 0 {
			own = required
		}
		if schema, err = member.appendSchema(schema, own, depth+1); err != nil {
			return nil, err
		}
	}
	return schema, nil
}

func (s *shredder) reset() {
	for _, l := range s.leaves {
		clear(l.values)
		l.values = l.values[:0]
		l.slots.reset()
	}
}

// addSlot gives each leaf a slot, in which only a leaf that is s itself can have a value.
func (s *shredder) addSlot(definition, repetition uint16) {
	for _, l := range s.leaves {
		l.slots.add(definition, repetition)
	}
}

// add takes one value apart. Its first slots get the given repetition level.
func (s *shredder) add(doc jsonb.Value, repetition uint16) error {
	switch {
	case doc.Kind() == rawjson.Null:
		s.addSlot(s.absent, repetition)
		return nil
	case len(s.members) == 0:
		v, err := nested.Decode(s.t, doc)
		s.addSlot(s.absent+1, repetition)
		s.leaves[0].values = append(s.leaves[0].values, v)
		return err
	case !nested.Holds(s.t, doc):
		return nested.Misfit(s.t, doc)
	case s.t.Form() == types.FormStruct:
		return s.addFields(doc, repetition)
	case doc.Len() == 0:
		s.addSlot(s.absent+1, repetition)
		return nil
	case s.t.Form() == types.FormMap:
		return s.addEntries(doc, repetition)
	}
	for element := range doc.Elements() {
		if err := s.members[0].add(element, repetition); err != nil {
			return err
		}
		repetition = s.repeats
	}
	return nil
}

func (s *shredder) addFields(doc jsonb.Value, repetition uint16) error {
	found := 0
	for _, field := range s.members {
		member, has := doc.Field(field.name)
		if has {
			found++
		} else {
			member = jsonb.Null
		}
		if err := field.add(member, repetition); err != nil {
			return fmt.Errorf("field \"%s\": %w", field.name, err)
		}
	}
	if found < doc.Len() {
		return nested.CheckFields(s.t, doc)
	}
	return nil
}

func (s *shredder) addEntries(doc jsonb.Value, repetition uint16) error {
	for key, value := range doc.Members() {
		if err := s.members[0].add(key, repetition); err != nil {
			return err
		}
		if err := s.members[1].add(value, repetition); err != nil {
			return err
		}
		repetition = s.repeats
	}
	return nil
}
