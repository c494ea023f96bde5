package iceberg

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// writtenVersion is the format version of the tables that can be written.
	writtenVersion = 2
	// firstPartitionField is the least ID that a partition field can have.
	firstPartitionField = 1000
	// unboundedScale is that of a numeric that declares none. It holds the digits of a usual quotient.
	unboundedScale  = 20
	commentProperty = "comment"
)

// Design is the definition of a new table.
type Design struct {
	Columns       []Column
	PartitionedBy []Partitioning
	SortedBy      []string
	// Location is empty if the catalog is to choose it.
	Location   string
	Properties map[string]string
}

// Partitioning is a transform of a column, such as bucket(16, id).
type Partitioning struct {
	Column string
	// Transform is empty for the column itself. N is the number of buckets, or the width to truncate to.
	Transform string
	N         int64
}

// CreateRequest is what the REST protocol takes to create a table.
type CreateRequest struct {
	Name       string            `json:"name"`
	Location   string            `json:"location,omitempty"`
	Schema     *schema           `json:"schema"`
	Spec       spec              `json:"partition-spec"`
	Order      sortOrder         `json:"write-order"`
	Stage      bool              `json:"stage-create"`
	Properties map[string]string `json:"properties"`
}

// Request returns the request that creates a table of a design.
func (design Design) Request(name string) (*CreateRequest, error) {
	m := &metadata{LastPartitionField: firstPartitionField - 1}
	a := &alterer{metadata: m, known: &metadata{}, table: name}
	if err := a.define(design); err != nil {
		return nil, err
	}
	req := &CreateRequest{
		Name: name, Location: design.Location, Schema: m.Schemas[0], Spec: m.Specs[0], Order: m.SortOrders[0],
		Properties: map[string]string{"format-version": strconv.Itoa(writtenVersion)},
	}
	maps.Copy(req.Properties, design.Properties)
	return req, nil
}

// Replace returns the draft of an empty table of a design, for one that the transaction has dropped.
// A catalog cannot drop and create at once, so this is the old table with a new definition and no history.
func (d *Draft) Replace(design Design) (*Draft, error) {
	if d.newName != "" || design.Location != "" {
		return nil, pgerror.Unsupported("creating another Iceberg table \"%s\" in this transaction", d.home.Name())
	}
	next, err := d.Truncate()
	if err != nil {
		return nil, err
	}
	next.dropped, next.replaced, next.expired = false, true, d.base.snapshotIDs()
	return next.alter(func(a *alterer) error {
		delete(a.Properties, commentProperty)
		maps.Copy(a.Properties, design.Properties)
		return a.define(design)
	})
}

// define gives the table all the columns, the partitioning and the order of a design.
func (a *alterer) define(design Design) error {
	if len(design.Columns) == 0 {
		return pgerror.Unsupported("an Iceberg table with no columns")
	}
	fields := make([]field, len(design.Columns))
	for i, c := range design.Columns {
		t, err := typeOf(c)
		if err != nil {
			return err
		}
		fields[i] = field{Name: c.Name, Type: t, Required: c.NotNull, Doc: c.Comment}
	}
	a.number(fields)
	a.setSchema(&schema{Fields: fields})
	if err := a.partition(design.PartitionedBy); err != nil {
		return err
	}
	return a.sort(design.SortedBy)
}

// number gives fields new IDs, in the order in which catalogs do.
func (a *alterer) number(fields []field) {
	for i := range fields {
		fields[i].ID = a.nextColumn()
	}
	for i := range fields {
		a.numberMembers(&fields[i].Type)
	}
}

func (a *alterer) numberMembers(t *dataType) {
	switch t.Name {
	case "struct":
		a.number(t.Fields)
	case "list":
		t.ElementID = a.nextColumn()
		a.numberMembers(t.Element)
	case "map":
		t.KeyID = a.nextColumn()
		t.ValueID = a.nextColumn()
		a.numberMembers(t.Key)
		a.numberMembers(t.Value)
	}
}

func (a *alterer) nextColumn() int32 {
	a.LastColumn++
	return a.LastColumn
}

// primitiveNames has the type that holds each kind of value, apart from numerics.
var primitiveNames = map[types.Kind]string{
	types.KindBool: "boolean", types.KindInt2: "int", types.KindInt4: "int", types.KindInt8: "long",
	types.KindFloat4: "float", types.KindFloat8: "double", types.KindUUID: "uuid", types.KindBytea: "binary",
	types.KindText: "string", types.KindVarchar: "string", types.KindBpchar: "string", types.KindName: "string",
	types.KindDate: "date", types.KindTime: "time",
	types.KindTimestamp: "timestamp", types.KindTimestampTZ: "timestamptz",
}

// typeOf returns the type that holds the values of a column. Its members have no IDs yet.
func typeOf(c Column) (dataType, error) {
	t, ok := typeFor(c.Type)
	if !ok {
		return t, pgerror.Unsupported("column \"%s\" of type %s in an Iceberg table", c.Name, types.FormatType(c.Type)).
			WithHint("Iceberg has no type for its values. Use another, such as text.")
	}
	return t, nil
}

func typeFor(t types.Type) (dataType, bool) {
	if element, isList := t.ListElement(); isList {
		member, ok := typeFor(element)
		return dataType{Name: "list", Element: &member, ElementRequired: new(false)}, ok
	}
	if t.Is(types.KindNumeric) {
		return decimalFor(t)
	}
	if !t.IsNested() {
		name, ok := primitiveNames[t.Kind]
		return dataType{Name: name}, ok
	}
	var members []field
	for _, m := range t.Members() {
		member, ok := typeFor(m.Type)
		if !ok {
			return member, false
		}
		members = append(members, field{Name: m.Name, Type: member})
	}
	if t.Form() == types.FormMap {
		return dataType{Name: "map", Key: &members[0].Type, Value: &members[1].Type, ValueRequired: new(false)}, true
	}
	return dataType{Name: "struct", Fields: members}, true
}

func decimalFor(t types.Type) (dataType, bool) {
	precision, scale, declared := types.NumericPrecision(t.Typmod())
	switch {
	case declared:
	case t.IsFixed():
		precision, scale = types.MaxDigits128, int(t.Scale)
	default:
		precision, scale = types.MaxDigits128, unboundedScale
	}
	fits := precision <= types.MaxDigits128 && scale >= 0 && scale <= precision
	return dataType{Name: fmt.Sprintf("decimal(%d, %d)", precision, scale)}, fits
}

func (s *schema) named(name string) *field {
	if i := slices.IndexFunc(s.Fields, func(f field) bool { return f.Name == name }); i >= 0 {
		return &s.Fields[i]
	}
	return nil
}

// find is like named, but lets a name match in any letter case if only one does, as a query would.
func (s *schema) find(name string) *field {
	if exact := s.named(name); exact != nil {
		return exact
	}
	var found *field
	for i, f := range s.Fields {
		if strings.ToLower(f.Name) != name {
			continue
		}
		if found != nil {
			return nil
		}
		found = &s.Fields[i]
	}
	return found
}

// position returns the place of the column that has an ID, or -1.
func (s *schema) position(id int32) int {
	return slices.IndexFunc(s.Fields, func(f field) bool { return f.ID == id })
}
