package avro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/dfd-sql/dfd/internal/format/internal/rowwise"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	maxNesting = 100
	maxFields  = 100_000
)

var errNesting = pgerror.New(pgerror.ProgramLimitExceeded, "a column is nested more than %d deep", maxNesting)

// wire is how a value is written. Those from wireArray on have members.
type wire uint8

const (
	wireNull wire = iota
	wireBool
	wireLong
	wireFloat
	wireDouble
	wireBytes
	wireFixed
	wireEnum
	wireUnion
	wireArray
	wireMap
	wireRecord
)

// node is a type of the schema. A recursive record's nodes form a cycle.
type node struct {
	wire    wire
	sqlType types.Type
	// fields are a record's, a union's branches, or the one element of an array or a map.
	fields  []field
	symbols []string
	// size is how many bytes each value takes, if all take as many.
	size int
	// scale is a decimal's, unless each value states its own.
	scale    int
	ownScale bool
	// nanos is how many nanoseconds one unit of a time has.
	nanos int64
	// The node has so many levels and nodes below it, once each name is replaced by its type.
	height, weight int
}

type field struct {
	name string
	*node
}

// parseColumns returns a record's fields. Any other schema is one column, named value.
func parseColumns(text string) ([]field, error) {
	schema, err := avro.Parse(text, avro.WithLaxNames(nil))
	if err != nil && nestingOf(text) > maxNesting {
		return nil, errNesting
	}
	if err != nil {
		return nil, fmt.Errorf("its schema is malformed: %w", err)
	}
	c := compiler{named: map[string]*node{}}
	root, err := c.compile(schema.Root(), "", 0)
	if err != nil {
		return nil, err
	}
	if root.wire != wireRecord {
		return []field{{"value", root}}, nil
	}
	return root.fields, nil
}

// nestingOf returns about how deep a JSON text is.
func nestingOf(text string) (deepest int) {
	depth := 0
	for _, c := range []byte(text) {
		switch c {
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
		}
	}
	return deepest
}

type compiler struct {
	// named has the records, enums and fixeds so far, by their full names.
	named map[string]*node
}

var primitives = map[string]node{
	"null":    {wire: wireNull, sqlType: types.Unknown},
	"boolean": {wire: wireBool, sqlType: types.Bool, size: 1},
	"int":     {wire: wireLong, sqlType: types.Int4},
	"long":    {wire: wireLong, sqlType: types.Int8},
	"float":   {wire: wireFloat, sqlType: types.Float4, size: 4},
	"double":  {wire: wireDouble, sqlType: types.Float8, size: 8},
	"bytes":   {wire: wireBytes, sqlType: types.Bytea},
	"string":  {wire: wireBytes, sqlType: types.Text},
}

func fullName(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (c *compiler) compile(s *avro.SchemaNode, namespace string, depth int) (*node, error) {
	if depth > maxNesting {
		return nil, errNesting
	}
	if primitive, ok := primitives[s.Type]; ok {
		primitive.takeLogicalType(s)
		return &primitive, nil
	}
	n := &node{sqlType: types.JSONB}
	var children []avro.SchemaField
	switch {
	case s.Type == "array" && s.Items != nil:
		n.wire, children = wireArray, []avro.SchemaField{{Type: *s.Items}}
	case s.Type == "map" && s.Values != nil:
		n.wire, children = wireMap, []avro.SchemaField{{Type: *s.Values}}
	case s.Type == "union" && s.Branches != nil:
		n.wire = wireUnion
		for _, branch := range s.Branches {
			children = append(children, avro.SchemaField{Type: branch})
		}
	case s.Name == "" || !slices.Contains([]string{"record", "error", "enum", "fixed"}, s.Type):
		return c.lookUp(s.Type, namespace)
	default:
		name := fullName(s.Namespace, s.Name)
		c.named[name], namespace = n, name[:max(0, strings.LastIndexByte(name, '.'))]
		children = n.takeNamedType(s)
	}
	for i := range children {
		child, err := c.compile(&children[i].Type, namespace, depth+1)
		if err != nil {
			return nil, err
		}
		n.fields = append(n.fields, field{rowwise.Name(children[i].Name), child})
	}
	return n, n.finish()
}

// finish gives a node the type that follows from its fields. Until then it is plain
// jsonb, which is thus the type of a recursive record within itself.
func (n *node) finish() error {
	var members []types.Field
	height, weight := 0, 0
	for _, f := range n.fields {
		members = append(members, types.Field{Name: f.name, Type: f.sqlType})
		height, weight = max(height, f.height+1), weight+f.weight+1
	}
	n.height, n.weight = height, weight
	switch {
	case height > maxNesting:
		return errNesting
	case weight > maxFields:
		return pgerror.New(pgerror.ProgramLimitExceeded, "its schema has more than %d fields", maxFields)
	case n.wire == wireUnion:
		n.sqlType = unionType(n.fields)
	case n.wire == wireArray:
		n.sqlType = rowwise.ListOf(members[0].Type)
	case n.wire == wireMap:
		n.sqlType = rowwise.MapOf(types.Text, members[0].Type)
	case n.wire == wireRecord:
		n.sqlType = rowwise.StructOf(members)
	}
	return nil
}

func (c *compiler) lookUp(name, namespace string) (*node, error) {
	for _, full := range []string{fullName(namespace, name), name} {
		if n := c.named[full]; n != nil {
			return n, nil
		}
	}
	return nil, fmt.Errorf("its schema uses the type \"%s\" before defining it", name)
}

// takeNamedType returns the type's fields, if it has any.
func (n *node) takeNamedType(s *avro.SchemaNode) []avro.SchemaField {
	switch s.Type {
	case "enum":
		n.wire, n.sqlType, n.symbols = wireEnum, types.Text, s.Symbols
	case "fixed":
		n.wire, n.sqlType, n.size = wireFixed, types.Bytea, s.Size
		n.takeLogicalType(s)
	default:
		n.wire = wireRecord
		return s.Fields
	}
	return nil
}

var logicalTypes = map[string]struct {
	sqlType types.Type
	nanos   int64
}{
	"big-decimal":            {sqlType: types.Numeric},
	"decimal":                {sqlType: types.Numeric},
	"uuid":                   {sqlType: types.UUID},
	"duration":               {sqlType: types.Interval},
	"date":                   {sqlType: types.Date},
	"time-millis":            {types.Time, 1e6},
	"time-micros":            {types.Time, 1e3},
	"timestamp-millis":       {types.TimestampTZ, 1e6},
	"timestamp-micros":       {types.TimestampTZ, 1e3},
	"timestamp-nanos":        {types.TimestampTZ, 1},
	"local-timestamp-millis": {types.Timestamp, 1e6},
	"local-timestamp-micros": {types.Timestamp, 1e3},
	"local-timestamp-nanos":  {types.Timestamp, 1},
}

// takeLogicalType ignores one that is unknown or misplaced, as the specification demands.
func (n *node) takeLogicalType(s *avro.SchemaNode) {
	logical, known := logicalTypes[s.LogicalType]
	if !known || !s.OkLogicalType() {
		return
	}
	n.sqlType, n.nanos = logical.sqlType, logical.nanos
	n.scale, n.ownScale = s.Scale, s.LogicalType == "big-decimal"
	if typmod, err := types.NumericTypmod(s.Precision, s.Scale); err == nil && s.LogicalType == "decimal" {
		n.sqlType = types.NumericFor(typmod)
	}
}

// unionType returns the type that holds all the branches.
func unionType(branches []field) types.Type {
	common := types.Unknown
	for _, b := range branches {
		both := func(x, y types.Kind) bool { return common.Is(x) && b.sqlType.Is(y) || common.Is(y) && b.sqlType.Is(x) }
		switch {
		case b.wire == wireNull, common.Equal(b.sqlType):
		case common.Is(types.KindUnknown):
			common = b.sqlType
		case both(types.KindInt4, types.KindInt8):
			common = types.Int8
		case both(types.KindFloat4, types.KindFloat8):
			common = types.Float8
		default:
			return types.JSONB
		}
	}
	return common
}
