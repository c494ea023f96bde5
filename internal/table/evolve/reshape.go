package evolve

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Member says how files know a struct's field, a list's element, or a map's key or value.
// Only a struct's fields need more than Members.
type Member struct {
	// ID and Names are as in a [Label].
	ID    int32
	Names []string
	// Default, if set, is the jsonb of the value in the files that lack the field.
	Default jsonb.Value
	// Members has one for each member of the type, if that is nested or an array.
	Members []Member
}

// Reshape turns the values of a file's column, or of a part of it, into a table's.
// A nil Reshape leaves them as they are.
type Reshape struct {
	from, to types.Type
	// members has one for each member of to.
	members []source
}

// source is where a member of the table's type comes from.
type source struct {
	// name is that of a struct's field in the file. If the field is missing, it has the fallback.
	name     string
	missing  bool
	fallback jsonb.Value
	reshape  *Reshape
}

// NewReshape returns how to read a column as a type that has the given members, if it can be.
func NewReshape(column format.Column, to types.Type, members []Member, byName bool) (_ *Reshape, ok bool) {
	return reshaper{byName}.plan(column.Type, column.MemberIDs, to, members)
}

type reshaper struct{ byName bool }

// plan takes the [format.Column.MemberIDs] of from, which others may follow.
func (p reshaper) plan(from types.Type, ids []int32, to types.Type, members []Member) (*Reshape, bool) {
	r := &Reshape{from: from, to: to}
	held, wanted := membersOf(from), membersOf(to)
	switch {
	case to == types.JSONB && isBareVariant(from):
		return nil, false
	case from.Is(types.KindUnknown), wanted == nil && from == to, to == types.JSONB && from.IsNested():
		return nil, true
	case formOf(from) != formOf(to):
		return nil, false
	case wanted == nil:
		return r, Castable(from, to)
	case members == nil:
		members = make([]Member, len(wanted))
	}
	labels, inner := splitIDs(from, ids)
	positions := []int{0, 1}
	if to.Form() == types.FormStruct {
		sought := make([]Label, len(wanted))
		for i, m := range members {
			sought[i] = Label{Name: wanted[i].Name, ID: m.ID, Names: m.Names}
		}
		positions = Match(sought, labels, p.byName)
	}
	same := len(held) == len(wanted) && from.IsArray() == to.IsArray()
	for i, field := range wanted {
		s := source{missing: true, fallback: members[i].Default}
		if at := positions[i]; at >= 0 {
			reshape, ok := p.plan(held[at].Type, inner[at], field.Type, members[i].Members)
			if !ok {
				return nil, false
			}
			s = source{name: held[at].Name, reshape: reshape}
		}
		same = same && !s.missing && s.name == field.Name && s.reshape == nil
		r.members = append(r.members, s)
	}
	if same && (!to.IsArray() || from == to) {
		return nil, true
	}
	return r, true
}

// formOf and membersOf take an array for a list.
func formOf(t types.Type) types.Form {
	if t.IsArray() {
		return types.FormList
	}
	return t.Form()
}

func membersOf(t types.Type) []types.Field {
	if element, isList := t.ListElement(); isList {
		return []types.Field{{Name: "element", Type: element}}
	}
	return t.Members()
}

// splitIDs returns the label of each member of t, and the IDs from its own members' on.
func splitIDs(t types.Type, ids []int32) (labels []Label, inner [][]int32) {
	for _, member := range membersOf(t) {
		label := Label{Name: member.Name}
		if t.Form() == types.FormStruct && len(ids) > 0 {
			label.ID, ids = ids[0], ids[1:]
		}
		labels, inner = append(labels, label), append(inner, ids)
		ids = ids[min(countIDs(member.Type), len(ids)):]
	}
	return labels, inner
}

func countIDs(t types.Type) (count int) {
	for _, member := range t.Members() {
		count += vector.Bit(t.Form() == types.FormStruct) + countIDs(member.Type)
	}
	return count
}

// Follow returns a path of the table's in the file's names. If the values there are not yet the
// table's, left is what they need. It reports false if the file has only NULLs there.
func (r *Reshape) Follow(path nested.Path) (inFile nested.Path, left *Reshape, found bool) {
	if r == nil {
		return path, nil, true
	}
	inFile = slices.Clone(path)
	for i, step := range path {
		if r == nil || step.Op == nested.Exists || step.Op == nested.Length {
			return inFile, nil, true
		}
		s := r.sourceOf(step)
		switch {
		case s == nil || s.fallback != "":
			return inFile, r, true
		case s.missing:
			return nil, nil, false
		case r.to.Form() == types.FormStruct:
			inFile[i].Name = s.name
		}
		r = s.reshape
	}
	return inFile, r, true
}

// sourceOf returns the member that a step leads to, or nil if the file cannot take that step.
func (r *Reshape) sourceOf(step nested.Step) *source {
	switch form := formOf(r.to); {
	case form == types.FormList && (step.Op == nested.Index || step.Op == nested.Each):
		return &r.members[0]
	case form == types.FormMap && step.Op == nested.Field && r.members[0].reshape == nil:
		return &r.members[1]
	case form == types.FormStruct && step.Op == nested.Field:
		if i := nested.FieldIndex(r.to, step.Name); i >= 0 {
			return &r.members[i]
		}
	}
	return nil
}

// IsCastTo reports whether r only casts a scalar to type t.
func (r *Reshape) IsCastTo(t types.Type) bool { return r.members == nil && r.to == t }

// Reshape returns the values of src in the table's type.
func (c *Caster) Reshape(src *vector.Vector, r *Reshape) (*vector.Vector, error) {
	c.out.Type = r.to
	c.out.Reset(src.Len())
	for i := range src.Len() {
		v, err := c.reshapeValue(src.Value(i), r)
		if err != nil {
			return nil, err
		}
		c.out.Set(i, v)
	}
	return &c.out, nil
}

func (c *Caster) reshapeValue(v types.Value, r *Reshape) (types.Value, error) {
	if v.Null {
		return v, nil
	}
	doc, err := c.held.Encode(r.from, v)
	if err != nil {
		return v, err
	}
	c.made.Reset()
	if err := c.add(doc, r); err != nil {
		return v, err
	}
	if doc, err = c.made.Finish(); err != nil {
		return v, err
	}
	return nested.Decode(r.to, doc)
}

// add writes a part of the value that is being reshaped.
func (c *Caster) add(doc jsonb.Value, r *Reshape) error {
	if r == nil || doc == jsonb.Null {
		c.made.Builder.Add(doc)
		return nil
	}
	switch formOf(r.to) {
	case types.FormStruct:
		return c.addStruct(doc, r)
	case types.FormList:
		return c.addList(doc, r.members[0].reshape)
	case types.FormMap:
		return c.addMap(doc, r.members[0].reshape, r.members[1].reshape)
	}
	v, err := nested.Decode(r.from, doc)
	if err == nil {
		v, err = c.castScalar(v, r)
	}
	if err == nil {
		c.made.Add(r.to, v)
	}
	return err
}

func (c *Caster) castScalar(v types.Value, r *Reshape) (types.Value, error) {
	if v.Null || relabels(r.from, r.to) {
		return v, nil
	}
	return c.castValue(v, r.from, r.to)
}

func (c *Caster) addStruct(doc jsonb.Value, r *Reshape) error {
	c.made.Open(rawjson.Object)
	for i, field := range r.to.Members() {
		s, value := &r.members[i], jsonb.Null
		if !s.missing {
			value = nested.FieldOf(doc, s.name)
		} else if s.fallback != "" {
			value = s.fallback
		}
		c.made.AddString(field.Name)
		if err := c.add(value, s.reshape); err != nil {
			return err
		}
	}
	c.made.Close()
	return nil
}

func (c *Caster) addList(doc jsonb.Value, element *Reshape) error {
	c.made.Open(rawjson.Array)
	for value := range doc.Elements() {
		if err := c.add(value, element); err != nil {
			return err
		}
	}
	c.made.Close()
	return nil
}

func (c *Caster) addMap(doc jsonb.Value, keys, values *Reshape) error {
	c.made.Open(rawjson.Object)
	for held, value := range doc.Members() {
		key, err := c.castKey(held.Scalar(), keys)
		if err != nil {
			return err
		}
		c.made.AddString(key)
		if err := c.add(value, values); err != nil {
			return err
		}
	}
	c.made.Close()
	return nil
}

func (c *Caster) castKey(key string, r *Reshape) (string, error) {
	if r == nil {
		return key, nil
	}
	v, err := types.Parse(r.from, key, &types.Settings{})
	if err == nil {
		v, err = c.castScalar(v, r)
	}
	if err != nil {
		return "", err
	}
	return nested.Key(r.to, v), nil
}
