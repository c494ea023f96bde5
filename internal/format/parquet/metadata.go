package parquet

import (
	"github.com/dfd-sql/dfd/internal/format/parquet/internal/codec"
	"github.com/dfd-sql/dfd/internal/format/parquet/internal/thrift"
)

// This file reads the structs of parquet.thrift, whose field IDs the cases
// name. Generated readers would allocate whatever a damaged file claims.

// physical is how a leaf's values are stored.
type physical int64

const (
	physicalBoolean physical = iota
	physicalInt32
	physicalInt64
	physicalInt96
	physicalFloat
	physicalDouble
	physicalBytes
	physicalFixedBytes
	physicalGroup = -1
)

type repetition int64

const (
	required repetition = iota
	optional
	repeated
)

// logical is what values mean. The positive ones are the members of LogicalType.
type logical int

const (
	logicalInterval  logical = -1
	logicalString    logical = 1
	logicalMap       logical = 2
	logicalList      logical = 3
	logicalEnum      logical = 4
	logicalDecimal   logical = 5
	logicalDate      logical = 6
	logicalTime      logical = 7
	logicalTimestamp logical = 8
	logicalInteger   logical = 10
	logicalNull      logical = 11
	logicalJSON      logical = 12
	logicalUUID      logical = 14
	logicalFloat16   logical = 15
	logicalVariant   logical = 16
)

type timeUnit int

const (
	millis timeUnit = iota + 1
	micros
	nanos
	seconds // only Arrow has it
)

// annotation is a logical type with its parameters.
type annotation struct {
	logical  logical
	unit     timeUnit
	utc      bool
	bits     int64
	unsigned bool
}

// convertedTypes gives the meaning of each ConvertedType, which older writers use.
var convertedTypes = [...]annotation{
	0:  {logical: logicalString},
	1:  {logical: logicalMap},
	2:  {logical: logicalMap},
	3:  {logical: logicalList},
	4:  {logical: logicalEnum},
	5:  {logical: logicalDecimal},
	6:  {logical: logicalDate},
	7:  {logical: logicalTime, unit: millis},
	8:  {logical: logicalTime, unit: micros},
	9:  {logical: logicalTimestamp, unit: millis, utc: true},
	10: {logical: logicalTimestamp, unit: micros, utc: true},
	11: {logical: logicalInteger, bits: 8, unsigned: true},
	12: {logical: logicalInteger, bits: 16, unsigned: true},
	13: {logical: logicalInteger, bits: 32, unsigned: true},
	14: {logical: logicalInteger, bits: 64, unsigned: true},
	15: {logical: logicalInteger, bits: 8},
	16: {logical: logicalInteger, bits: 16},
	17: {logical: logicalInteger, bits: 32},
	18: {logical: logicalInteger, bits: 64},
	19: {logical: logicalJSON},
	21: {logical: logicalInterval},
}

// element is a SchemaElement.
type element struct {
	annotation
	name             string
	id               int32
	physical         physical
	repetition       repetition
	length, children int64
	precision, scale int64
}

func readElement(r *thrift.Reader) element {
	e := element{physical: physicalGroup}
	for id := range r.Struct() {
		switch id {
		case 1:
			e.physical = physical(r.Int())
		case 2:
			e.length = r.Int()
		case 3:
			e.repetition = repetition(r.Int())
		case 4:
			e.name = string(r.Bytes())
		case 5:
			e.children = r.Int()
		case 6:
			if n := uint64(r.Int()); n < uint64(len(convertedTypes)) && e.logical == 0 {
				e.annotation = convertedTypes[n]
			}
		case 7:
			e.scale = r.Int()
		case 8:
			e.precision = r.Int()
		case 9:
			e.id = int32(r.Int())
		case 10:
			e.readLogicalType(r)
		}
	}
	return e
}

func (e *element) readLogicalType(r *thrift.Reader) {
	for member := range r.Struct() {
		// Some writers mark an interval as the type that holds only NULL.
		if e.logical == logicalInterval {
			continue
		}
		e.annotation = annotation{logical: logical(member)}
		for id := range r.Struct() {
			switch isTime := e.logical == logicalTime || e.logical == logicalTimestamp; {
			case e.logical == logicalDecimal && id == 1:
				e.scale = r.Int()
			case e.logical == logicalDecimal && id == 2:
				e.precision = r.Int()
			case e.logical == logicalInteger && id == 1:
				e.bits = r.Int()
			case e.logical == logicalInteger && id == 2:
				e.unsigned = !r.Bool()
			case isTime && id == 1:
				e.utc = r.Bool()
			case isTime && id == 2:
				e.unit = timeUnit(readUnion(r))
			}
		}
	}
}

// readUnion returns which member of a union is set.
func readUnion(r *thrift.Reader) (member int) {
	for id := range r.Struct() {
		member = id
	}
	return member
}

// extent is a range of a file's bytes.
type extent struct{ offset, length int64 }

// chunkMeta is a ColumnChunk with its ColumnMetaData. What is absent is zero.
type chunkMeta struct {
	external, encrypted      bool
	codec                    codec.Codec
	values, uncompressed     int64
	pages                    extent
	stats                    statistics
	bloom                    extent
	offsetIndex, columnIndex extent
}

func readChunkMeta(r *thrift.Reader) chunkMeta {
	m := chunkMeta{stats: unknownStatistics}
	for id := range r.Struct() {
		switch id {
		case 1:
			m.external = len(r.Bytes()) > 0
		case 3:
			m.readColumnMetaData(r)
		case 4:
			m.offsetIndex.offset = r.Int()
		case 5:
			m.offsetIndex.length = r.Int()
		case 6:
			m.columnIndex.offset = r.Int()
		case 7:
			m.columnIndex.length = r.Int()
		case 8:
			m.encrypted = true
		}
	}
	return m
}

func (m *chunkMeta) readColumnMetaData(r *thrift.Reader) {
	for id := range r.Struct() {
		switch id {
		case 4:
			m.codec = codec.Codec(r.Int())
		case 5:
			m.values = r.Int()
		case 6:
			m.uncompressed = r.Int()
		case 7:
			m.pages.length = r.Int()
		case 9, 11: // the first data page and the dictionary page, which may claim to be at 0
			if offset := r.Int(); offset > 0 && (m.pages.offset == 0 || offset < m.pages.offset) {
				m.pages.offset = offset
			}
		case 12:
			m.stats.read(r)
		case 14:
			m.bloom.offset = r.Int()
		case 15:
			if r.HasInt() { // some writers used the number for a field of their own
				m.bloom.length = r.Int()
			}
		}
	}
}

// statistics is a Statistics. An absent count is negative, and an absent value nil.
type statistics struct {
	nulls, distinct, nans int64
	min, max              []byte
	// The deprecated pair was found by signed comparison, whatever the type.
	signedMin, signedMax []byte
}

var unknownStatistics = statistics{nulls: -1, distinct: -1, nans: -1}

func (s *statistics) read(r *thrift.Reader) {
	for id := range r.Struct() {
		switch id {
		case 1:
			s.signedMax = r.Bytes()
		case 2:
			s.signedMin = r.Bytes()
		case 3:
			s.nulls = r.Int()
		case 4:
			s.distinct = r.Int()
		case 5:
			s.max = r.Bytes()
		case 6:
			s.min = r.Bytes()
		case 9:
			s.nans = r.Int()
		}
	}
}

type pageKind int64

const (
	dataPageV1     pageKind = 0
	dictionaryPage pageKind = 2
	dataPageV2     pageKind = 3
)

type valueEncoding int64

const (
	encodingPlain           valueEncoding = 0
	encodingPlainDictionary valueEncoding = 2
	encodingRLE             valueEncoding = 3
	encodingBitPacked       valueEncoding = 4
	encodingDeltaIntegers   valueEncoding = 5
	encodingDeltaLengths    valueEncoding = 6
	encodingDeltaStrings    valueEncoding = 7
	encodingDictionary      valueEncoding = 8
	encodingStreams         valueEncoding = 9
)

// pageHeader is a PageHeader with the header of its kind.
type pageHeader struct {
	kind     pageKind
	body     extent
	size     int64 // of the body, decompressed
	count    int64 // of values, NULLs included
	encoding valueEncoding
	// checksum, if hasChecksum, is the CRC-32 of the body as it is stored.
	checksum    uint32
	hasChecksum bool

	definitionEncoding, repetitionEncoding valueEncoding // version 1
	definitionSize, repetitionSize         int64         // version 2
	uncompressed                           bool          // version 2
}

func readPageHeader(r *thrift.Reader) (h pageHeader) {
	for id := range r.Struct() {
		switch id {
		case 1:
			h.kind = pageKind(r.Int())
		case 2:
			h.size = r.Int()
		case 3:
			h.body.length = r.Int()
		case 4:
			h.checksum, h.hasChecksum = uint32(r.Int()), true
		case 5, 7:
			h.readV1(r, id == 5)
		case 8:
			h.readV2(r)
		}
	}
	return h
}

// readV1 reads a DataPageHeader or a DictionaryPageHeader.
func (h *pageHeader) readV1(r *thrift.Reader, hasLevels bool) {
	for id := range r.Struct() {
		switch {
		case id == 1:
			h.count = r.Int()
		case id == 2:
			h.encoding = valueEncoding(r.Int())
		case id == 3 && hasLevels:
			h.definitionEncoding = valueEncoding(r.Int())
		case id == 4 && hasLevels:
			h.repetitionEncoding = valueEncoding(r.Int())
		}
	}
}

func (h *pageHeader) readV2(r *thrift.Reader) {
	for id := range r.Struct() {
		switch id {
		case 1:
			h.count = r.Int()
		case 4:
			h.encoding = valueEncoding(r.Int())
		case 5:
			h.definitionSize = r.Int()
		case 6:
			h.repetitionSize = r.Int()
		case 7:
			h.uncompressed = !r.Bool()
		}
	}
}
