package types

import (
	"cmp"
	"slices"
)

// Kind names a type without its modifiers. The numbers are not stable: what is
// stored uses OIDs.
type Kind uint8

// The kinds. Dates count days, and timestamps microseconds, from 1970-01-01;
// their least and greatest integers stand for the infinities. The kinds from
// KindAny on appear only in the signatures of functions.
const (
	KindUnknown Kind = iota
	KindBool
	KindInt2
	KindInt4
	KindInt8
	KindNumeric
	KindFloat4
	KindFloat8
	KindOID
	KindText
	KindVarchar
	KindBpchar
	KindName
	KindChar
	KindBytea
	KindUUID
	KindJSON
	KindJSONB
	KindJSONPath
	KindDate
	KindTime
	KindTimeTZ
	KindTimestamp
	KindTimestampTZ
	KindInterval
	KindRegClass
	KindRegType
	KindRegProc
	KindRegProcedure
	KindRegOper
	KindRegOperator
	KindRegNamespace
	KindRegRole
	KindXID
	KindACLItem
	KindBit
	KindVarbit
	KindInet
	KindCIDR
	KindInt4Range
	KindInt8Range
	KindNumRange
	KindDateRange
	KindTSRange
	KindTSTZRange
	KindCollated
	KindRecord
	KindArray
	KindEnum
	KindVoid
	KindAny
	KindAnyElement
	KindAnyNonArray
	KindAnyEnum
	KindAnyCompatible
	kindCount
)

// The types without modifiers. Numeric is the dynamic form.
var (
	Unknown            = Type{Kind: KindUnknown}
	Bool               = Type{Kind: KindBool}
	Int2               = Type{Kind: KindInt2}
	Int4               = Type{Kind: KindInt4}
	Int8               = Type{Kind: KindInt8}
	Numeric            = Type{Kind: KindNumeric}
	Float4             = Type{Kind: KindFloat4}
	Float8             = Type{Kind: KindFloat8}
	OID                = Type{Kind: KindOID}
	Text               = Type{Kind: KindText}
	Varchar            = Type{Kind: KindVarchar}
	Bpchar             = Type{Kind: KindBpchar}
	Name               = Type{Kind: KindName}
	Char               = Type{Kind: KindChar}
	Bytea              = Type{Kind: KindBytea}
	UUID               = Type{Kind: KindUUID}
	JSON               = Type{Kind: KindJSON}
	JSONB              = Type{Kind: KindJSONB}
	JSONPath           = Type{Kind: KindJSONPath}
	Date               = Type{Kind: KindDate}
	Time               = Type{Kind: KindTime}
	TimeTZ             = Type{Kind: KindTimeTZ}
	Timestamp          = Type{Kind: KindTimestamp}
	TimestampTZ        = Type{Kind: KindTimestampTZ}
	Interval           = Type{Kind: KindInterval}
	RegClass           = Type{Kind: KindRegClass}
	RegType            = Type{Kind: KindRegType}
	RegProc            = Type{Kind: KindRegProc}
	RegNamespace       = Type{Kind: KindRegNamespace}
	RegRole            = Type{Kind: KindRegRole}
	XID                = Type{Kind: KindXID}
	Bit                = Type{Kind: KindBit}
	Varbit             = Type{Kind: KindVarbit}
	Inet               = Type{Kind: KindInet}
	CIDR               = Type{Kind: KindCIDR}
	Record             = Type{Kind: KindRecord}
	Void               = Type{Kind: KindVoid}
	Any                = Type{Kind: KindAny}
	AnyElement         = Type{Kind: KindAnyElement}
	AnyNonArray        = Type{Kind: KindAnyNonArray}
	AnyEnum            = Type{Kind: KindAnyEnum}
	AnyCompatible      = Type{Kind: KindAnyCompatible}
	AnyArray           = ArrayOf(AnyElement)
	AnyCompatibleArray = ArrayOf(AnyCompatible)
)

// Category is PostgreSQL's typcategory, which steers type resolution.
type Category byte

// The categories.
const (
	CategoryUnknown  Category = 'X'
	CategoryBoolean  Category = 'B'
	CategoryNumeric  Category = 'N'
	CategoryString   Category = 'S'
	CategoryInternal Category = 'Z'
	CategoryUser     Category = 'U'
	CategoryDatetime Category = 'D'
	CategoryTimespan Category = 'T'
	CategoryPseudo   Category = 'P'
	CategoryArray    Category = 'A'
	CategoryEnum     Category = 'E'
	CategoryBits     Category = 'V'
	CategoryNetwork  Category = 'I'
	CategoryRange    Category = 'R'
	// CategoryComposite is only for the catalogs. Every record is resolved as a pseudo-type.
	CategoryComposite Category = 'C'
)

type kindInfo struct {
	name, sqlName string
	oid, arrayOID uint32
	length        int16
	category      Category
	layout        Layout
	preferred     bool
	bytewise      bool // values order as their bytes do
}

// kinds describes each kind. Arrays and enums take their names and OIDs from their parts.
var kinds = [kindCount]kindInfo{
	KindUnknown:  {"unknown", "unknown", 705, 0, -2, CategoryUnknown, LayoutBytes, false, true},
	KindBool:     {"bool", "boolean", 16, 1000, 1, CategoryBoolean, LayoutBool, true, false},
	KindInt2:     {"int2", "smallint", 21, 1005, 2, CategoryNumeric, LayoutInt32, false, false},
	KindInt4:     {"int4", "integer", 23, 1007, 4, CategoryNumeric, LayoutInt32, false, false},
	KindInt8:     {"int8", "bigint", 20, 1016, 8, CategoryNumeric, LayoutInt64, false, false},
	KindNumeric:  {"numeric", "numeric", 1700, 1231, -1, CategoryNumeric, LayoutBytes, false, false},
	KindFloat4:   {"float4", "real", 700, 1021, 4, CategoryNumeric, LayoutFloat64, false, false},
	KindFloat8:   {"float8", "double precision", 701, 1022, 8, CategoryNumeric, LayoutFloat64, true, false},
	KindOID:      {"oid", "oid", 26, 1028, 4, CategoryNumeric, LayoutInt64, true, false},
	KindText:     {"text", "text", 25, 1009, -1, CategoryString, LayoutBytes, true, true},
	KindVarchar:  {"varchar", "character varying", 1043, 1015, -1, CategoryString, LayoutBytes, false, true},
	KindBpchar:   {"bpchar", "character", 1042, 1014, -1, CategoryString, LayoutBytes, false, false},
	KindName:     {"name", "name", 19, 1003, 64, CategoryString, LayoutBytes, false, true},
	KindChar:     {"char", "\"char\"", 18, 1002, 1, CategoryInternal, LayoutBytes, false, true},
	KindBytea:    {"bytea", "bytea", 17, 1001, -1, CategoryUser, LayoutBytes, false, true},
	KindUUID:     {"uuid", "uuid", 2950, 2951, 16, CategoryUser, LayoutBytes, false, true},
	KindJSON:     {"json", "json", 114, 199, -1, CategoryUser, LayoutBytes, false, false},
	KindJSONB:    {"jsonb", "jsonb", 3802, 3807, -1, CategoryUser, LayoutBytes, false, false},
	KindJSONPath: {"jsonpath", "jsonpath", 4072, 4073, -1, CategoryUser, LayoutBytes, false, false},
	KindDate:     {"date", "date", 1082, 1182, 4, CategoryDatetime, LayoutInt32, false, false},
	KindTime:     {"time", "time without time zone", 1083, 1183, 8, CategoryDatetime, LayoutInt64, false, false},
	KindTimeTZ:   {"timetz", "time with time zone", 1266, 1270, 12, CategoryDatetime, LayoutBytes, false, false},
	KindTimestamp: {"timestamp", "timestamp without time zone", 1114,
		1115, 8, CategoryDatetime, LayoutInt64, false, false},
	KindTimestampTZ: {"timestamptz", "timestamp with time zone", 1184,
		1185, 8, CategoryDatetime, LayoutInt64, true, false},
	KindInterval:      {"interval", "interval", 1186, 1187, 16, CategoryTimespan, LayoutBytes, true, false},
	KindRegClass:      {"regclass", "regclass", 2205, 2210, 4, CategoryNumeric, LayoutBytes, false, false},
	KindRegType:       {"regtype", "regtype", 2206, 2211, 4, CategoryNumeric, LayoutBytes, false, false},
	KindRegProc:       {"regproc", "regproc", 24, 1008, 4, CategoryNumeric, LayoutBytes, false, false},
	KindRegProcedure:  {"regprocedure", "regprocedure", 2202, 2207, 4, CategoryNumeric, LayoutBytes, false, false},
	KindRegOper:       {"regoper", "regoper", 2203, 2208, 4, CategoryNumeric, LayoutBytes, false, false},
	KindRegOperator:   {"regoperator", "regoperator", 2204, 2209, 4, CategoryNumeric, LayoutBytes, false, false},
	KindRegNamespace:  {"regnamespace", "regnamespace", 4089, 4090, 4, CategoryNumeric, LayoutBytes, false, false},
	KindRegRole:       {"regrole", "regrole", 4096, 4097, 4, CategoryNumeric, LayoutBytes, false, false},
	KindXID:           {"xid", "xid", 28, 1011, 4, CategoryUser, LayoutInt64, false, false},
	KindACLItem:       {"aclitem", "aclitem", 1033, 1034, 16, CategoryUser, LayoutBytes, false, true},
	KindBit:           {"bit", "bit", 1560, 1561, -1, CategoryBits, LayoutBytes, false, true},
	KindVarbit:        {"varbit", "bit varying", 1562, 1563, -1, CategoryBits, LayoutBytes, true, true},
	KindInet:          {"inet", "inet", 869, 1041, -1, CategoryNetwork, LayoutBytes, true, true},
	KindCIDR:          {"cidr", "cidr", 650, 651, -1, CategoryNetwork, LayoutBytes, false, true},
	KindInt4Range:     {"int4range", "int4range", 3904, 3905, -1, CategoryRange, LayoutBytes, false, false},
	KindInt8Range:     {"int8range", "int8range", 3926, 3927, -1, CategoryRange, LayoutBytes, false, false},
	KindNumRange:      {"numrange", "numrange", 3906, 3907, -1, CategoryRange, LayoutBytes, false, false},
	KindDateRange:     {"daterange", "daterange", 3912, 3913, -1, CategoryRange, LayoutBytes, false, false},
	KindTSRange:       {"tsrange", "tsrange", 3908, 3909, -1, CategoryRange, LayoutBytes, false, false},
	KindTSTZRange:     {"tstzrange", "tstzrange", 3910, 3911, -1, CategoryRange, LayoutBytes, false, false},
	KindCollated:      {"", "", 0, 0, -1, CategoryInternal, LayoutBytes, false, false},
	KindRecord:        {"record", "record", 2249, 2287, -1, CategoryPseudo, LayoutBytes, false, false},
	KindArray:         {"", "", 0, 0, -1, CategoryArray, LayoutBytes, false, false},
	KindEnum:          {"", "", 0, 0, 4, CategoryEnum, LayoutBytes, false, false},
	KindVoid:          {"void", "void", 2278, 0, 4, CategoryPseudo, LayoutBytes, false, true},
	KindAny:           {"any", "\"any\"", 2276, 0, 4, CategoryPseudo, LayoutBytes, false, false},
	KindAnyElement:    {"anyelement", "anyelement", 2283, 2277, 4, CategoryPseudo, LayoutBytes, false, false},
	KindAnyNonArray:   {"anynonarray", "anynonarray", 2776, 0, 4, CategoryPseudo, LayoutBytes, false, false},
	KindAnyEnum:       {"anyenum", "anyenum", 3500, 0, 4, CategoryPseudo, LayoutBytes, false, false},
	KindAnyCompatible: {"anycompatible", "anycompatible", 5077, 5078, 4, CategoryPseudo, LayoutBytes, false, false},
}

// Name returns the name in pg_type of t or, for an array, of its elements.
func (t Type) Name() string {
	if domain := t.Domain(); domain != nil {
		return domain.Name
	}
	element := t.Element()
	if definition := element.named(); definition != nil {
		return definition.Name
	}
	return kinds[element.Kind].name
}

// named returns the definition that gives t its name and its OID, or nil.
func (t Type) named() *Definition { return cmp.Or(t.Domain(), t.Definition()) }

// String returns the name that error messages use, without modifiers.
func (t Type) String() string {
	switch {
	case t.named() != nil:
		return t.named().Name
	case !t.IsArray():
		return kinds[t.Kind].sqlName
	case t.Element().Is(KindAnyElement):
		return "anyarray"
	case t.Element().Is(KindAnyCompatible):
		return "anycompatiblearray"
	}
	return t.Element().String() + "[]"
}

// OID returns PostgreSQL's number for t, or 0 for an array type that it lacks.
func (t Type) OID() uint32 {
	switch element := t.Element(); {
	case t.named() != nil:
		return t.named().OID
	case !t.IsArray():
		return kinds[t.Kind].oid
	case element.named() != nil:
		return element.named().ArrayOID
	default:
		return kinds[element.Kind].arrayOID
	}
}

// Length returns PostgreSQL's typlen: the size of a value, or negative if it varies.
func (t Type) Length() int16 { return kinds[t.Kind].length }

// Category returns the group of types among which t is converted implicitly.
func (t Type) Category() Category { return kinds[t.Kind].category }

// Preferred reports whether t wins ties within its category.
func (t Type) Preferred() bool { return kinds[t.Kind].preferred }

// Polymorphic reports whether t stands for whatever type a call supplies.
func (t Type) Polymorphic() bool { return t.Element().Kind >= KindAny }

// builtins has every built-in type that has an OID.
var builtins = func() []Type {
	all := []Type{Int2Vector, OIDVector}
	for k, info := range kinds {
		if info.oid != 0 {
			all = append(all, Type{Kind: Kind(k)})
		}
		if info.arrayOID != 0 {
			all = append(all, ArrayOf(Type{Kind: Kind(k)}))
		}
	}
	return all
}()

var builtinsByName, builtinsByOID = func() (map[string]Type, map[uint32]Type) {
	byName, byOID := map[string]Type{}, map[uint32]Type{}
	for _, t := range builtins {
		name := t.Name()
		if t.IsVector() || t.Polymorphic() {
			name = t.String()
		} else if t.IsArray() {
			name = "_" + name
		}
		byName[name], byOID[t.OID()] = t, t
	}
	return byName, byOID
}()

// ByName returns the built-in type that pg_type calls name, such as "int4" or "_text".
func ByName(name string) (Type, bool) {
	t, ok := builtinsByName[name]
	return t, ok
}

// ByOID returns the built-in type with PostgreSQL's number oid.
func ByOID(oid uint32) (Type, bool) {
	t, ok := builtinsByOID[oid]
	return t, ok
}

// All returns every built-in type that has an OID, without modifiers.
func All() []Type { return slices.Clone(builtins) }
