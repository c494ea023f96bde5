package iceberg

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/evolve"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/pgerror"
)

const maxNesting = 100

type schema struct {
	ID int `json:"schema-id"`
	// Type is always "struct".
	Type   string  `json:"type"`
	Fields []field `json:"fields"`
	// Identifiers are the fields by which some writers tell rows apart. Nobody enforces them.
	Identifiers []int32 `json:"identifier-field-ids,omitempty"`
}

type field struct {
	ID       int32    `json:"id"`
	Name     string   `json:"name"`
	Type     dataType `json:"type"`
	Required bool     `json:"required"`
	Doc      string   `json:"doc,omitempty"`
	// Default is for the rows that are older than the field, and WriteDefault for new ones.
	Default      json.RawMessage `json:"initial-default,omitempty"`
	WriteDefault json.RawMessage `json:"write-default,omitempty"`
}

// dataType is a type of Iceberg's.
type dataType struct {
	// Name is "struct", "list", "map", or all of a primitive type, such as "decimal(9,2)".
	Name    string    `json:"type"`
	Fields  []field   `json:"fields,omitempty"`
	Element *dataType `json:"element,omitempty"`
	Key     *dataType `json:"key,omitempty"`
	Value   *dataType `json:"value,omitempty"`

	ElementID       int32 `json:"element-id,omitempty"`
	KeyID           int32 `json:"key-id,omitempty"`
	ValueID         int32 `json:"value-id,omitempty"`
	ElementRequired *bool `json:"element-required,omitempty"`
	ValueRequired   *bool `json:"value-required,omitempty"`
}

// MarshalJSON undoes UnmarshalJSON.
func (t dataType) MarshalJSON() ([]byte, error) {
	if t.members() == nil {
		return json.Marshal(t.Name)
	}
	type object dataType
	return json.Marshal(object(t))
}

// UnmarshalJSON takes a primitive type's name, or a nested type's object.
func (t *dataType) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &t.Name)
	}
	type object dataType
	if err := json.Unmarshal(data, (*object)(t)); err != nil {
		return err
	}
	if t.Name == "list" && t.Element == nil || t.Name == "map" && (t.Key == nil || t.Value == nil) {
		return fmt.Errorf("a %s lacks the types of its members", t.Name)
	}
	if t.depth() > maxNesting {
		return pgerror.New(pgerror.ProgramLimitExceeded, "a column is nested more than %d deep", maxNesting)
	}
	return nil
}

// members returns a struct's fields, a list's element, or a map's key and value.
func (t *dataType) members() []field {
	switch {
	case t.Name == "list" && t.Element != nil:
		return []field{{Name: "element", Type: *t.Element, ID: noField}}
	case t.Name == "map" && t.Key != nil && t.Value != nil:
		return []field{{Name: "key", Type: *t.Key, ID: noField}, {Name: "value", Type: *t.Value, ID: noField}}
	}
	return t.Fields
}

// declaredMembers is like members, but gives each its own ID, and says whether it is required.
func (t *dataType) declaredMembers() []field {
	members := t.members()
	switch t.Name {
	case "list":
		members[0].ID, members[0].Required = t.ElementID, t.ElementRequired != nil && *t.ElementRequired
	case "map":
		members[0].ID = t.KeyID
		members[1].ID, members[1].Required = t.ValueID, t.ValueRequired != nil && *t.ValueRequired
	}
	return members
}

// noField is the ID of the members that are known by their place.
const noField = -1

func (t *dataType) depth() (depth int) {
	for _, member := range t.members() {
		depth = max(depth, 1+member.Type.depth())
	}
	return depth
}

// lineages yields each field at any depth, after those that hold it.
func lineages(fields []field) iter.Seq[[]*field] {
	return func(yield func([]*field) bool) {
		for i := range fields {
			if !yield([]*field{&fields[i]}) {
				return
			}
			for inner := range lineages(fields[i].Type.members()) {
				if !yield(slices.Insert(inner, 0, &fields[i])) {
					return
				}
			}
		}
	}
}

// primitives has the SQL type of each primitive type but decimal, by its name without parameters.
var primitives = map[string]types.Type{
	"boolean": types.Bool, "int": types.Int4, "long": types.Int8, "float": types.Float4, "double": types.Float8,
	"date": types.Date, "time": types.Time, "timestamp": types.Timestamp, "timestamptz": types.TimestampTZ,
	"timestamp_ns": types.Timestamp, "timestamptz_ns": types.TimestampTZ,
	"string": types.Text, "uuid": types.UUID, "fixed": types.Bytea, "binary": types.Bytea,
	"unknown": types.Text, "variant": types.JSONB, "geometry": types.Bytea, "geography": types.Bytea,
}

// family returns the type's name without its parameters.
func (t *dataType) family() string {
	if i := strings.IndexAny(t.Name, "(["); i >= 0 {
		return t.Name[:i]
	}
	return t.Name
}

func (t *dataType) inNanos() bool { return strings.HasSuffix(t.Name, "_ns") }

func (t *dataType) sqlType() (types.Type, error) {
	if primitive, ok := primitives[t.family()]; ok {
		return primitive, nil
	}
	if t.family() == "decimal" {
		return decimalType(t.Name)
	}
	members, err := columnsOf(t.members())
	switch {
	case err != nil:
		return types.Unknown, err
	case len(members) == 0:
		return types.Unknown, pgerror.Unsupported("the Iceberg type \"%s\"", t.Name)
	case t.Name == "list":
		return types.ListOf(members[0].Type), nil
	case t.Name == "struct":
		return types.StructOf(members...), nil
	case t.Name == "map" && !members[0].Type.Is(types.KindJSONB) && !members[0].Type.IsArray():
		return types.MapOf(members[0].Type, members[1].Type), nil
	}
	return types.Unknown, pgerror.Unsupported("an Iceberg %s of %s", t.Name, t.members()[0].Type.Name)
}

func decimalType(name string) (types.Type, error) {
	var precision, scale int
	_, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &precision, &scale)
	if err != nil || precision > types.MaxDigits128 || scale < 0 || scale > precision {
		return types.Unknown, pgerror.Unsupported("the Iceberg type \"%s\"", name)
	}
	typmod, err := types.NumericTypmod(precision, scale)
	return types.NumericFor(typmod), err
}

func columnsOf(fields []field) ([]types.Field, error) {
	columns, taken := make([]types.Field, len(fields)), map[string]bool{}
	for i, f := range fields {
		if f.Name == "" || taken[f.Name] || types.CheckText(f.Name) != nil {
			return nil, errors.New("a field lacks a name of its own")
		}
		t, err := f.Type.sqlType()
		if err != nil {
			return nil, fmt.Errorf("column \"%s\": %w", f.Name, err)
		}
		columns[i], taken[f.Name] = types.Field{Name: f.Name, Type: t}, true
	}
	return columns, nil
}

// fieldsOf returns some top-level fields as the scan wants them.
func (m *metadata) fieldsOf(fields []field) ([]table.Field, error) {
	columns, err := columnsOf(fields)
	if err != nil {
		return nil, err
	}
	made := make([]table.Field, len(fields))
	for i, f := range fields {
		t := columns[i].Type
		made[i] = table.Field{Name: f.Name, Type: t, ID: f.ID, Names: m.names[f.ID], Lossless: true}
		if made[i].Members, err = m.membersOf(&f.Type); err != nil {
			return nil, err
		}
		value, err := f.Type.parseJSON(f.Default)
		if err != nil {
			return nil, fmt.Errorf("the default of column \"%s\": %w", f.Name, err)
		}
		made[i].Default = dynamic(t, value)
	}
	return made, nil
}

func (m *metadata) membersOf(t *dataType) (members []evolve.Member, err error) {
	for _, f := range t.members() {
		member := evolve.Member{ID: f.ID, Names: m.names[f.ID]}
		if member.Members, err = m.membersOf(&f.Type); err != nil {
			return nil, err
		}
		if !isNull(f.Default) {
			var e nested.Encoder
			if err = f.Type.addJSON(&e, f.Default); err == nil {
				member.Default, err = e.Finish()
			}
			if err != nil {
				return nil, fmt.Errorf("the default of field \"%s\": %w", f.Name, err)
			}
		}
		members = append(members, member)
	}
	return members, nil
}
