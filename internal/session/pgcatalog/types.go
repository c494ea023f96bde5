package pgcatalog

import (
	"cmp"
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
)

func allTypes() []types.Type {
	return slices.SortedFunc(slices.Values(types.All()), func(a, b types.Type) int { return cmp.Compare(a.OID(), b.OID()) })
}

// typeName returns t as a regtype.
func typeName(t types.Type) types.Value { return types.ObjectValue(t.OID(), t.String()) }

// isArray reports whether PostgreSQL takes t for the array type of its elements.
func isArray(t types.Type) bool {
	return t.IsArray() && !t.IsVector() && !t.Polymorphic() && t.Domain() == nil
}

// internalName returns pg_type.typname.
func internalName(t types.Type) string {
	switch {
	case isArray(t):
		return "_" + t.Name()
	case t.IsArray():
		return t.String()
	}
	return t.Name()
}

func isPseudo(t types.Type) bool { return t.Element().Category() == types.CategoryPseudo }

// ioName returns the name of the function with which PostgreSQL reads or writes
// a type, where role is in, out, recv or send. Drivers tell arrays by it.
func ioName(t types.Type, role string) string {
	if isArray(t) {
		return "array_" + role
	}
	if t.IsRange() {
		return "range_" + role
	}
	if t.Is(types.KindEnum) || t.Is(types.KindAnyEnum) {
		return "enum_" + role
	}
	if t.Is(types.KindRecord) {
		return "record_" + role
	}
	category := t.Category()
	joined := isPseudo(t) || category == types.CategoryDatetime || category == types.CategoryTimespan ||
		category == types.CategoryBits || category == types.CategoryNetwork ||
		slices.Contains([]types.Kind{types.KindNumeric, types.KindUUID, types.KindJSON, types.KindJSONB}, t.Kind)
	return internalName(t) + either(joined, "_", "") + role
}

var ioColumns = [][2]string{{"typinput", "in"}, {"typoutput", "out"}, {"typreceive", "recv"}, {"typsend", "send"}}

func byValue(t types.Type) types.Value { return truth(t.Length() > 0 && t.Length() <= 8) }

func alignmentOf(t types.Type) types.Value {
	switch length := t.Length(); {
	case length == 1 || t.Is(types.KindName) || t.Is(types.KindUUID):
		return str("c")
	case length == 2:
		return str("s")
	}
	element := t.Element()
	return str(either(element.Length() >= 8 && !element.Is(types.KindName) && !element.Is(types.KindUUID), "d", "i"))
}

func storageOf(t types.Type) types.Value {
	if t.Is(types.KindNumeric) || t.Category() == types.CategoryNetwork {
		return str("m")
	}
	return str(either(t.Length() == -1 && !t.IsVector(), "x", "p"))
}

func (m *model) typeRows(add func(row)) {
	for _, t := range allTypes() {
		pseudo := isPseudo(t)
		r := row{
			"oid": number(t.OID()), "typname": str(internalName(t)), "typnamespace": number(pgCatalogOID), "typowner": number(ownerOID),
			"typlen": number(t.Length()), "typbyval": byValue(t), "typalign": alignmentOf(t), "typstorage": storageOf(t),
			"typtype":     str(either(pseudo || t.Is(types.KindUnknown), "p", either(t.IsRange(), "r", "b"))),
			"typcategory": str(string(either(pseudo, types.CategoryPseudo, t.Category()))), "typispreferred": truth(t.Preferred()),
			"typisdefined": yes, "typdelim": str(","), "typtypmod": number(-1), "typcollation": collationOf(t, ""),
		}
		switch {
		case t.Polymorphic():
		case t.IsArray():
			r["typelem"] = number(t.Element().OID())
		default:
			r["typarray"] = number(types.ArrayOf(t).OID())
		}
		m.addIO(r, t)
		add(r)
	}
	m.userTypeRows(add)
}

func (m *model) addIO(r row, t types.Type) {
	for _, io := range ioColumns {
		r[io[0]] = m.procsNamed(ioName(t, io[1]))[0].reference()
	}
}
