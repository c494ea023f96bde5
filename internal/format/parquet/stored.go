package parquet

import (
	"encoding/binary"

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

// storeDecimals fills dst with numerics, none of them NULL, in the stored type. It rounds as an
// assignment does. One of 128 bits becomes a string, which has its highest byte first.
func (c *storedColumn) storeDecimals(dst, src *vector.Vector) error {
	isWide := c.value.Layout() == types.LayoutInt128
	dst.Type = c.value
	if isWide {
		dst.Type = types.Bytea
	}
	dst.Reset(src.Len())
	var flat vector.Vector
	src = src.Flat(&flat)
	fits := src.Type.IsFixed() && src.Type.Scale == c.value.Scale && src.Type.Digits <= c.value.Digits
	for i := range src.Len() {
		number := src.Decimal(i)
		if !fits {
			fitted, err := types.FitNumeric(c.value, number)
			if err != nil {
				return c.errDecimal(number.String())
			}
			number = fitted
		}
		if !isWide {
			dst.SetDecimal(i, number)
			continue
		}
		n, _ := number.Coefficient()
		var stored [wideDecimalSize]byte
		binary.BigEndian.PutUint64(stored[:], uint64(n.Hi))
		binary.BigEndian.PutUint64(stored[8:], n.Lo)
		dst.SetBytes(i, stored[:])
	}
	return nil
}

const wideDecimalSize = 16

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

// member returns what a field says of the member at a position, which may be nothing.
func (f Field) member(i int) Field {
	if i < len(f.Members) {
		return f.Members[i]
	}
	return Field{}
}

// leaves describes those of a top-level column.
func (c *storedColumn) leaves() (leaves []*writtenLeaf) {
	switch {
	case c.shredder != nil:
		for _, l := range c.shredder.leaves {
			leaves = append(leaves, &writtenLeaf{element: leafElement("", 0, l.value), path: l.path, most: l.most})
		}
		return leaves
	case c.isList:
		most := levels{definition: uint32(presentElement), repetition: 1}
		path := []string{c.Name, "list", "element"}
		return []*writtenLeaf{{element: leafElement("", 0, c.value), path: path, most: most}}
	}
	return []*writtenLeaf{{
		element: leafElement("", 0, c.value), path: []string{c.Name}, most: levels{definition: 1},
		unique: c.Unique, sought: c.Sought && hashesVerbatim(c.Type),
	}}
}

// appendSchema appends the elements of a top-level column.
func (c *storedColumn) appendSchema(schema []element) ([]element, error) {
	switch {
	case c.Type.Element().Is(types.KindRecord) && c.Type.Element().Definition() == nil:
		return nil, pgerror.Unsupported("writing column \"%s\" of type %s to Parquet", c.Name, c.Type)
	case c.shredder != nil:
		return c.shredder.appendSchema(schema, optional, 0)
	case c.isList:
		schema = appendCollection(schema, c.Name, c.ID, logicalList)
		return append(schema, leafElement("element", c.member(0).ID, c.value)), nil
	}
	return append(schema, leafElement(c.Name, c.ID, c.value)), nil
}

// entryNames has the name of the repeated group in a list and in a map.
var entryNames = map[logical]string{logicalList: "list", logicalMap: "key_value"}

// appendCollection appends a list or a map, up to its members.
func appendCollection(schema []element, name string, id int32, kind logical) []element {
	outer := element{name: name, id: id, physical: physicalGroup, repetition: optional, children: 1}
	outer.logical = kind
	entry := element{name: entryNames[kind], physical: physicalGroup, repetition: repeated, children: 1}
	if kind == logicalMap {
		entry.children = 2
	}
	return append(schema, outer, entry)
}

func leafElement(name string, id int32, t types.Type) element {
	e := element{name: name, id: id, physical: physicalInt64, repetition: optional}
	switch {
	case t.Is(types.KindJSON), t.Is(types.KindJSONB):
		e.physical, e.logical = physicalBytes, logicalJSON
	case storedAsText(t):
		e.physical, e.logical = physicalBytes, logicalString
	case t.IsFixed():
		e.logical, e.precision, e.scale = logicalDecimal, int64(t.Digits), int64(t.Scale)
		if t.Layout() == types.LayoutInt128 {
			e.physical, e.length = physicalFixedBytes, wideDecimalSize
		}
	case t.Is(types.KindBool):
		e.physical = physicalBoolean
	case t.Is(types.KindInt2):
		e.physical, e.logical, e.bits = physicalInt32, logicalInteger, 16
	case t.Is(types.KindInt4):
		e.physical = physicalInt32
	case t.Is(types.KindFloat4):
		e.physical = physicalFloat
	case t.Is(types.KindFloat8):
		e.physical = physicalDouble
	case t.Is(types.KindBytea):
		e.physical = physicalBytes
	case t.Is(types.KindUUID):
		e.physical, e.logical, e.length = physicalFixedBytes, logicalUUID, 16
	case t.Is(types.KindDate):
		e.physical, e.logical = physicalInt32, logicalDate
	case t.Is(types.KindTime):
		e.logical, e.unit = logicalTime, micros
	case t.Is(types.KindTimestamp), t.Is(types.KindTimestampTZ):
		e.logical, e.unit, e.utc = logicalTimestamp, micros, t.Is(types.KindTimestampTZ)
	}
	return e
}
