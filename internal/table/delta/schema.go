package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/evolve"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// mappingMode says how the columns of files are matched to the table's.
type mappingMode string

const (
	mapNone   mappingMode = "none"
	mapByName mappingMode = "name" // by a physical name, which outlasts renaming
	mapByID   mappingMode = "id"
)

// maxNesting bounds the work of decoding a schema, which reads each level again.
const maxNesting = 100

// schema is the columns of one version.
type schema struct {
	mode    mappingMode
	columns []column
}

type column struct {
	table.Field
	// physical is the column's name in files, partition values and statistics.
	physical  string
	partition bool
	// widened says that older files may hold it in a narrower type.
	widened bool
}

func (s *schema) fields() []table.Field {
	fields := make([]table.Field, len(s.columns))
	for i := range s.columns {
		fields[i] = s.columns[i].Field
	}
	return fields
}

// nestedType is the JSON of a struct, an array or a map. That of any other type is its name.
type nestedType struct {
	Type    string          `json:"type"`
	Fields  []structField   `json:"fields"`
	Element json.RawMessage `json:"elementType"`
	Key     json.RawMessage `json:"keyType"`
	Value   json.RawMessage `json:"valueType"`
	// Underlying is how Spark stores a user-defined type.
	Underlying json.RawMessage `json:"sqlType"`
}

type structField struct {
	Name     string          `json:"name"`
	Type     json.RawMessage `json:"type"`
	Metadata struct {
		ID           int32           `json:"delta.columnMapping.id"`
		PhysicalName string          `json:"delta.columnMapping.physicalName"`
		TypeChanges  json.RawMessage `json:"delta.typeChanges"`
	} `json:"metadata"`
}

func parseSchema(m *metadata, p *protocol) (*schema, error) {
	if provider := m.Format.Provider; provider != "" && !strings.EqualFold(provider, table.Parquet) {
		return nil, pgerror.Unsupported("data in the format \"%s\"", provider)
	}
	s := &schema{mode: mapNone}
	if mode := m.Configuration["delta.columnMapping.mode"]; mode != "" && p.mapsColumns() {
		s.mode = mappingMode(strings.ToLower(mode))
	}
	if s.mode != mapNone && s.mode != mapByName && s.mode != mapByID {
		return nil, pgerror.Unsupported("the column mapping mode \"%s\"", s.mode)
	}
	var root nestedType
	if err := json.Unmarshal([]byte(m.Schema), &root); err != nil {
		return nil, fmt.Errorf("its schema: %w", err)
	}
	if len(root.Fields) == 0 {
		return nil, errors.New("its schema has no columns")
	}
	fields, members, err := s.structOf(root.Fields, 0)
	if err != nil {
		return nil, err
	}
	for i, f := range fields {
		c := column{physical: members[i].Names[0], widened: root.Fields[i].Metadata.TypeChanges != nil}
		c.Field = table.Field{
			Name: f.Name, Type: f.Type, ID: int32(i + 1), Names: members[i].Names, Members: members[i].Members,
			Default: types.Null, Lossless: true,
		}
		if s.mode == mapByID {
			c.ID = members[i].ID
		}
		s.columns = append(s.columns, c)
	}
	for _, name := range m.PartitionColumns {
		i := slices.IndexFunc(s.columns, func(c column) bool { return strings.EqualFold(c.Name, name) })
		if i < 0 || s.columns[i].Members != nil {
			return nil, fmt.Errorf("it is partitioned by \"%s\", which is no column of a simple type", name)
		}
		s.columns[i].partition = true
	}
	return s, nil
}

// structOf returns the fields of a struct or of the table, and how files know them.
func (s *schema) structOf(given []structField, depth int) (fields []types.Field, members []evolve.Member, _ error) {
	names, physicalNames, ids := map[string]bool{}, map[string]bool{}, map[int32]bool{}
	for _, f := range given {
		t, inner, err := s.typeOf(f.Type, depth)
		if err != nil {
			return nil, nil, fmt.Errorf("column \"%s\": %w", f.Name, err)
		}
		physical, id := f.Name, f.Metadata.ID
		if s.mode != mapNone {
			physical = f.Metadata.PhysicalName
		}
		badName := f.Name == "" || names[f.Name] || types.CheckText(f.Name) != nil
		if badName || physical == "" || physicalNames[physical] || s.mode == mapByID && (id <= 0 || ids[id]) {
			return nil, nil, fmt.Errorf("column %q lacks a name or an ID of its own", f.Name)
		}
		names[f.Name], physicalNames[physical], ids[id] = true, true, true
		fields = append(fields, types.Field{Name: f.Name, Type: t})
		members = append(members, evolve.Member{ID: id, Names: []string{physical}, Members: inner})
	}
	return fields, members, nil
}

// typeOf also returns how files know the members of a nested type.
func (s *schema) typeOf(text json.RawMessage, depth int) (types.Type, []evolve.Member, error) {
	if depth > maxNesting {
		return types.Type{}, nil, pgerror.New(pgerror.ProgramLimitExceeded, "it is nested more than %d deep", maxNesting)
	}
	var name string
	if json.Unmarshal(text, &name) == nil {
		t, err := simpleType(name)
		return t, nil, err
	}
	var given nestedType
	if err := json.Unmarshal(text, &given); err != nil {
		return types.Type{}, nil, err
	}
	switch given.Type {
	case "udt":
		return s.typeOf(given.Underlying, depth+1)
	case "struct":
		fields, members, err := s.structOf(given.Fields, depth+1)
		return types.StructOf(fields...), members, err
	case "array":
		element, inner, err := s.typeOf(given.Element, depth+1)
		if err != nil {
			return types.Type{}, nil, err
		}
		return types.ListOf(element), []evolve.Member{{Members: inner}}, nil
	case "map":
		return s.mapOf(given, depth+1)
	}
	return types.Type{}, nil, pgerror.Unsupported("the type \"%s\"", given.Type)
}

func (s *schema) mapOf(given nestedType, depth int) (types.Type, []evolve.Member, error) {
	key, inKey, err := s.typeOf(given.Key, depth)
	if err != nil {
		return types.Type{}, nil, err
	}
	if inKey != nil {
		return types.Type{}, nil, pgerror.Unsupported("a map whose keys are nested")
	}
	value, inValue, err := s.typeOf(given.Value, depth)
	if err != nil {
		return types.Type{}, nil, err
	}
	return types.MapOf(key, value), []evolve.Member{{}, {Members: inValue}}, nil
}

var simpleTypes = map[string]types.Type{
	"boolean": types.Bool, "byte": types.Int2, "short": types.Int2, "integer": types.Int4, "long": types.Int8,
	"float": types.Float4, "double": types.Float8, "string": types.Text, "binary": types.Bytea,
	"date": types.Date, "timestamp": types.TimestampTZ, "timestamp_ntz": types.Timestamp, "variant": types.JSONB,
	"void": types.Text, // No file holds such a column.
}

var decimalType = regexp.MustCompile(`^decimal\(\s*(\d{1,2})\s*,\s*(\d{1,2})\s*\)$`)

func simpleType(name string) (types.Type, error) {
	if t, ok := simpleTypes[name]; ok {
		return t, nil
	}
	match := decimalType.FindStringSubmatch(name)
	if match == nil {
		return types.Type{}, pgerror.Unsupported("the type \"%s\"", name)
	}
	// Two digits always fit.
	precision, _ := strconv.Atoi(match[1])
	scale, _ := strconv.Atoi(match[2])
	typmod, err := types.NumericTypmod(precision, scale)
	if err != nil {
		return types.Type{}, err
	}
	return types.NumericFor(typmod), nil
}

// partitionOf returns a file's value for each partition column.
func (s *schema) partitionOf(add *fileAction) (values []table.PartitionValue, _ error) {
	for i := range s.columns {
		c := &s.columns[i]
		if !c.partition {
			continue
		}
		text := partitionText(add.PartitionValues, c.physical)
		v, err := parsePartition(c.Type, text)
		if err != nil {
			return nil, fmt.Errorf("file \"%s\" has a value for partition \"%s\" that is no %s",
				add.Path, c.Name, types.FormatType(c.Type))
		}
		values = append(values, table.PartitionValue{ID: c.ID, Value: v})
	}
	return values, nil
}

// partitionText ignores letter case where it must, as Delta Lake's names do.
func partitionText(values map[string]string, name string) string {
	if text, ok := values[name]; ok {
		return text
	}
	for other, text := range values {
		if strings.EqualFold(other, name) {
			return text
		}
	}
	return ""
}

// parsePartition takes a timestamp without a zone to be in UTC.
func parsePartition(t types.Type, text string) (types.Value, error) {
	switch {
	case text == "":
		return types.Null, nil
	case t.Is(types.KindBytea):
		return types.TextValue(text), nil
	}
	return types.Parse(t.Dynamic(), text, &types.Settings{})
}
