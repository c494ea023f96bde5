package parquet

import (
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// leaf is a column of primitive values, and what they mean in SQL.
type leaf struct {
	element
	most    levels
	sqlType types.Type
	// convert turns raw values into sqlType. It is nil if they are that already.
	convert conversion
	// checks says that convert changes no value that is in the type's range.
	checks bool
	hints  hints
	// wrongRanges says that the writer's minimum and maximum cannot be believed.
	wrongRanges bool
}

// conversion fills dst, which has the length and the NULLs of src.
type conversion func(l *leaf, dst, src *vector.Vector) error

func newLeaf(e element, most levels) *leaf {
	l := &leaf{element: e, most: most}
	if !l.annotate() {
		// A meaning that is unknown, or impossible here, leaves the bare values.
		l.annotation = annotation{}
		l.bare()
	}
	return l
}

// rawType returns a type whose layout holds the values as they are stored.
func (l *leaf) rawType() types.Type {
	switch l.physical {
	case physicalBoolean:
		return types.Bool
	case physicalInt32, physicalFloat:
		return types.Int4
	case physicalInt64, physicalDouble:
		return types.Int8
	}
	return types.Bytea
}

// size returns the bytes that a value takes in a PLAIN page, or 0 if that varies.
func (l *leaf) size() int {
	switch l.physical {
	case physicalBytes:
		return 0
	case physicalFixedBytes:
		return int(l.length)
	case physicalInt96:
		return 12
	}
	return l.rawType().Layout().Size()
}

func (l *leaf) isText() bool {
	return l.logical == logicalString || l.logical == logicalEnum || l.logical == logicalJSON
}

func (l *leaf) bare() {
	switch l.sqlType = l.rawType(); l.physical {
	case physicalInt96:
		l.sqlType, l.convert = types.Timestamp, convertInt96
	case physicalFloat:
		l.sqlType, l.convert = types.Float4, convertFloat32
	case physicalDouble:
		l.sqlType = types.Float8
	}
}

// annotate chooses the type by the annotation, and reports whether that fits.
func (l *leaf) annotate() bool {
	is32, is64 := l.physical == physicalInt32, l.physical == physicalInt64
	isBytes := l.physical == physicalBytes || l.physical == physicalFixedBytes
	hasSize := func(n int64) bool { return l.physical == physicalFixedBytes && l.length == n }
	hasUnit := l.unit >= millis && l.unit <= nanos
	switch {
	case l.logical == logicalNull:
		l.bare()
	case l.logical == logicalJSON && isBytes:
		l.sqlType, l.convert = types.JSONB, convertText
	case l.isText() && isBytes:
		l.sqlType = types.Text
	case l.logical == logicalUUID && hasSize(16):
		l.sqlType = types.UUID
	case l.logical == logicalFloat16 && hasSize(2):
		l.sqlType, l.convert = types.Float4, convertFloat16
	case l.logical == logicalInterval && hasSize(12):
		l.sqlType, l.convert = types.Interval, convertInterval
	case l.logical == logicalDate && is32:
		l.sqlType, l.convert, l.checks = types.Date, convertDate, true
	case l.logical == logicalTime && hasUnit && (is32 || is64):
		l.sqlType, l.convert = types.Time, convertTime
	case l.logical == logicalTimestamp && hasUnit && is64:
		l.sqlType, l.convert, l.checks = types.Timestamp, convertTimestamp, l.unit == micros
		if l.utc {
			l.sqlType = types.TimestampTZ
		}
	case l.logical == logicalInteger && (is32 || is64):
		l.annotateInteger()
	case l.logical == logicalDecimal && (is32 || is64 || isBytes):
		return l.annotateDecimal()
	default:
		return false
	}
	return true
}

func (l *leaf) annotateInteger() {
	switch l.sqlType = l.rawType(); {
	case l.physical == physicalInt64 && l.unsigned:
		l.precision, l.scale = 20, 0
		l.annotateDecimal()
		l.convert = convertUint64
	case l.physical == physicalInt64:
	case l.bits == 8 || l.bits == 16 && !l.unsigned:
		l.sqlType, l.convert, l.checks = types.Int2, convertInt16, true
	case l.bits != 16 && l.unsigned:
		l.sqlType, l.convert = types.Int8, convertUint32
	}
}

func (l *leaf) annotateDecimal() bool {
	typmod, err := types.NumericTypmod(int(l.precision), int(l.scale))
	if err != nil || l.scale < 0 {
		return false
	}
	l.sqlType = types.NumericOfDigits(int(max(l.precision, l.scale)), int(l.scale)).WithTypmod(typmod)
	if l.physical != physicalInt64 || l.sqlType.Layout() != types.LayoutInt64 {
		l.convert = convertDecimal
	}
	return true
}

// restore makes the leaf's type t, if the writer would store t like this.
func (l *leaf) restore(t types.Type) {
	switch {
	case l.isText() && l.physical == physicalBytes && storedAsText(t):
		l.sqlType, l.convert = t, convertText
		if isPlainText(t) {
			l.convert = nil
		}
	case t.Is(types.KindOID) && l.sqlType.Is(types.KindInt8), t.Interchangeable(l.sqlType) && !t.IsFixed():
		l.sqlType = t
	}
}

// storedAsText reports whether Parquet has no type for t, so that a file holds
// PostgreSQL's text form of it.
func storedAsText(t types.Type) bool {
	switch t.Kind {
	case types.KindBool, types.KindInt2, types.KindInt4, types.KindInt8, types.KindOID, types.KindFloat4, types.KindFloat8,
		types.KindBytea, types.KindUUID, types.KindDate, types.KindTime, types.KindTimestamp, types.KindTimestampTZ:
		return false
	}
	return !t.IsFixed()
}

// isPlainText reports whether values of t are their own text form.
func isPlainText(t types.Type) bool {
	return t.Category() == types.CategoryString || t.Is(types.KindEnum)
}
