package parquet

import (
	"fmt"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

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
	t       types.Type
	members []*shredder
	// leaves are all those at or below this member.
	leaves []*shreddedLeaf
	// At the definition level absent the member is NULL, and repeats adds an element to a list or a map.
	absent, repeats int16
}

// shreddedLeaf collects the slots of one batch.
type shreddedLeaf struct {
	storedColumn
	definitions, repetitions []int16
	// values are those of the slots that have one.
	values []types.Value
}

// newShredder takes a field whose name is its whole path, and the levels above it.
func newShredder(name string, f Field, absent, repeats int16, store func(Field) storedColumn) *shredder {
	s := &shredder{name: name, t: f.Type, absent: absent, repeats: repeats}
	members, below := f.Type.Members(), absent+1
	if element, isList := f.Type.ListElement(); isList {
		members = []types.Field{{Name: "element", Type: element}}
	}
	if len(members) == 0 {
		s.leaves = []*shreddedLeaf{{storedColumn: store(f)}}
		return s
	}
	if f.Type.Form() != types.FormStruct {
		s.repeats, below = repeats+1, below+1
	}
	for i, m := range members {
		level := below
		if f.Type.Form() == types.FormMap && i == 0 {
			level-- // A key is there whenever its entry is.
		}
		member := newShredder(m.Name, Field{Name: f.Name + "." + m.Name, Type: m.Type}, level, s.repeats, store)
		s.members, s.leaves = append(s.members, member), append(s.leaves, member.leaves...)
	}
	return s
}

// node returns the member's schema, which lies so deep in the column's.
func (s *shredder) node(repetition arrow.Repetition, id int32, depth int) (schema.Node, error) {
	if depth > maxNesting {
		return nil, pgerror.New(pgerror.ProgramLimitExceeded,
			"column \"%.60s\" would be nested more than %d deep: cast it to jsonb", s.leaves[0].Name, maxNesting)
	}
	if len(s.members) == 0 {
		return primitiveNode(s.name, repetition, s.leaves[0].value, id)
	}
	isStruct, isMap := s.t.Form() == types.FormStruct, s.t.Form() == types.FormMap
	if !isStruct {
		depth++
	}
	fields := make(schema.FieldList, len(s.members))
	for i, member := range s.members {
		own := arrow.Repetitions.Optional
		if isMap && i == 0 {
			own = arrow.Repetitions.Required
		}
		var err error
		if fields[i], err = member.node(own, noID, depth+1); err != nil {
			return nil, err
		}
	}
	switch {
	case isStruct:
		return schema.NewGroupNode(s.name, repetition, fields, id)
	case isMap:
		return collectionNode(s.name, "key_value", schema.MapLogicalType{}, fields, id)
	}
	return collectionNode(s.name, "list", schema.NewListLogicalType(), fields, id)
}

func (s *shredder) reset() {
	for _, l := range s.leaves {
		clear(l.values)
		l.definitions, l.repetitions, l.values = l.definitions[:0], l.repetitions[:0], l.values[:0]
	}
}

// addSlot gives each leaf a slot, in which only a leaf that is s itself can have a value.
func (s *shredder) addSlot(definition, repetition int16) {
	for _, l := range s.leaves {
		l.definitions, l.repetitions = append(l.definitions, definition), append(l.repetitions, repetition)
	}
}

// add takes one value apart. Its first slots get the given repetition level.
func (s *shredder) add(doc jsonb.Value, repetition int16) error {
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

func (s *shredder) addFields(doc jsonb.Value, repetition int16) error {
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

func (s *shredder) addEntries(doc jsonb.Value, repetition int16) error {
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
