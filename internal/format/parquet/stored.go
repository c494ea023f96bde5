package parquet

import (
	"cmp"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// defaultScale is that of an exported numeric whose values each have their own. It
// holds the digits of a usual quotient, and leaves room for 18 before the point.
const defaultScale = 20

// storedColumn is a field, and the way in which a file holds it.
type storedColumn struct {
	Field
	isList bool
	// value is the type in which the field's values, or a list's elements, are stored.
	// A fixed numeric is a DECIMAL of its digits.
	value types.Type
	// noted is the type that dfd reads the column back in.
	noted types.Type
	// shredder is set for a nested type, whose leaves are stored columns of their own.
	shredder *shredder
}

// noID is the field ID of a node that has none.
const noID = -1

func storeExactly(f Field) storedColumn { return storedColumn{Field: f, value: f.Type, noted: f.Type} }

func storePortably(f Field) storedColumn {
	f.Type = f.Type.Unchecked()
	c := storeExactly(f)
	c.noted = withoutUserTypes(f.Type)
	// The two vectors of the system catalogs count from 0, which a list cannot.
	if f.Type.IsArray() && f.Type.OID() == types.ArrayOf(f.Type.Element()).OID() {
		c.isList, c.value = true, f.Type.Element()
	}
	if c.value.Is(types.KindNumeric) {
		c.value = decimalFor(c.value)
	}
	return c
}

// withoutUserTypes puts text in the place of an enum or a composite type, which a file may outlive.
func withoutUserTypes(t types.Type) types.Type {
	switch {
	case t.UserOID() == 0 && t.OID() != 0:
		return t
	case t.IsArray():
		return types.ArrayOf(types.Text)
	}
	return types.Text
}

// decimalFor returns the DECIMAL for a numeric. It does not depend on how many digits
// the data has, because readers expect all the files of a folder to have one type.
func decimalFor(t types.Type) types.Type {
	const most = types.MaxDigits128 // few readers take more
	precision, scale, declared := types.NumericPrecision(t.Typmod())
	switch {
	case declared && scale < 0:
		return types.Fixed(min(precision-scale, most), 0)
	case declared:
		return types.Fixed(min(precision, most), min(scale, most))
	case t.IsFixed():
		return types.Fixed(most, int(t.Scale))
	}
	return types.Fixed(most, defaultScale)
}

// fitDecimals fills dst with numerics, none of them NULL, in the stored type. It rounds as an assignment does.
func (c *storedColumn) fitDecimals(dst, src *vector.Vector) error {
	dst.Type = c.value
	dst.Reset(src.Len())
	widens := src.Type.Layout() == types.LayoutInt64 && c.value.Layout() == types.LayoutInt128
	if widens && src.Type.Scale == c.value.Scale {
		wide := dst.Int128s()
		for i, n := range src.Int64s() {
			wide[i] = types.Int128Of(n)
		}
		return nil
	}
	for i := range src.Len() {
		number := types.DecimalOf(src.Type, src.Value(i))
		fitted, err := types.NumericValue(c.value, number)
		if err != nil {
			return c.errDecimal(number.String())
		}
		dst.Set(i, fitted)
	}
	return nil
}

func (c *storedColumn) errDecimal(number string) error {
	brackets := ""
	if c.isList {
		brackets = "[]"
	}
	return pgerror.New(pgerror.NumericValueOutOfRange,
		"column \"%s\" holds %.50s, which does not fit Parquet's decimal(%d,%d): "+
			"cast the column to numeric(p,s)%[5]s, double precision%[5]s or text%[5]s",
		c.Name, number, c.value.Digits, c.value.Scale, brackets)
}

func (c *storedColumn) errShape() error {
	return pgerror.New(pgerror.FeatureNotSupported,
		"column \"%s\" holds an array that has several dimensions or does not start at 1, "+
			"which a Parquet list cannot: cast the column to text, or use to_jsonb", c.Name)
}

func (c *storedColumn) node() (schema.Node, error) {
	if t := c.Type; t.Element().Is(types.KindRecord) && t.Element().Definition() == nil {
		return nil, pgerror.Unsupported("writing column \"%s\" of type %s to Parquet", c.Name, t)
	}
	id := cmp.Or(c.ID, noID)
	if c.shredder != nil {
		return c.shredder.node(arrow.Repetitions.Optional, id, 0)
	}
	if !c.isList {
		return primitiveNode(c.Name, arrow.Repetitions.Optional, c.value, id)
	}
	element, err := primitiveNode("element", arrow.Repetitions.Optional, c.value, noID)
	if err != nil {
		return nil, err
	}
	return collectionNode(c.Name, "list", schema.NewListLogicalType(), schema.FieldList{element}, id)
}

// collectionNode returns a list or a map, whose repeated group has the given name and fields.
func collectionNode(
	name, entryName string, logical schema.LogicalType, fields schema.FieldList, id int32,
) (schema.Node, error) {
	entry, err := schema.NewGroupNode(entryName, arrow.Repetitions.Repeated, fields, noID)
	if err != nil {
		return nil, err
	}
	return schema.NewGroupNodeLogical(name, arrow.Repetitions.Optional, schema.FieldList{entry}, logical, id)
}

func primitiveNode(name string, repetition arrow.Repetition, t types.Type, id int32) (schema.Node, error) {
	var logical schema.LogicalType = schema.NoLogicalType{}
	physical, length := arrow.Types.Int64, -1
	switch {
	case t.Is(types.KindJSON), t.Is(types.KindJSONB):
		physical, logical = arrow.Types.ByteArray, schema.JSONLogicalType{}
	case storedAsText(t):
		physical, logical = arrow.Types.ByteArray, schema.StringLogicalType{}
	case t.IsFixed():
		logical = schema.NewDecimalLogicalType(int32(t.Digits), int32(t.Scale))
		if t.Layout() == types.LayoutInt128 {
			physical, length = arrow.Types.FixedLenByteArray, 16
		}
	case t.Is(types.KindBool):
		physical = arrow.Types.Boolean
	case t.Is(types.KindInt2):
		physical, logical = arrow.Types.Int32, schema.NewIntLogicalType(16, true)
	case t.Is(types.KindInt4):
		physical = arrow.Types.Int32
	case t.Is(types.KindFloat4):
		physical = arrow.Types.Float
	case t.Is(types.KindFloat8):
		physical = arrow.Types.Double
	case t.Is(types.KindBytea):
		physical = arrow.Types.ByteArray
	case t.Is(types.KindUUID):
		physical, logical, length = arrow.Types.FixedLenByteArray, schema.UUIDLogicalType{}, 16
	case t.Is(types.KindDate):
		physical, logical = arrow.Types.Int32, schema.DateLogicalType{}
	case t.Is(types.KindTime):
		logical = schema.NewTimeLogicalType(false, schema.TimeUnitMicros)
	case t.Is(types.KindTimestamp), t.Is(types.KindTimestampTZ):
		logical = schema.NewTimestampLogicalType(t.Is(types.KindTimestampTZ), schema.TimeUnitMicros)
	}
	return schema.NewPrimitiveNodeLogical(name, repetition, logical, physical, length, id)
}
