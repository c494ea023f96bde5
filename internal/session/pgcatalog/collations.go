package pgcatalog

import (
	"github.com/dfd-sql/dfd/internal/charset"
	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/types"
)

const anyEncoding = -1

// describedCollation is a collation as PostgreSQL describes it. The provider is the
// database's (d), the C library (c), ICU (i) or built in (b).
type describedCollation struct {
	name             collation.Name
	oid, encoding    int
	provider, locale string
}

var collations = append([]describedCollation{
	{collation.Default, 100, anyEncoding, "d", ""},
	{collation.C, 950, anyEncoding, "c", "C"},
	{collation.POSIX, 951, anyEncoding, "c", "POSIX"},
	{collation.UCSBasic, 962, charset.UTF8.Number, "b", "C"},
	{collation.PGCUTF8, 811, charset.UTF8.Number, "b", "C.UTF-8"},
	{collation.CUTF8, 12351, charset.UTF8.Number, "b", "C.UTF-8"},
}, linguisticCollations()...)

func linguisticCollations() (all []describedCollation) {
	const firstOID = 12400
	for i, name := range collation.Linguistic() {
		all = append(all, describedCollation{name, firstOID + i, anyEncoding, "i", name.Locale()})
	}
	return all
}

func (m *model) collationRows(add func(row)) {
	for _, c := range collations {
		r := row{
			"oid": number(c.oid), "collname": str(string(c.name)), "collnamespace": number(pgCatalogOID),
			"collowner": number(ownerOID), "collprovider": str(c.provider), "collisdeterministic": yes,
			"collencoding": number(c.encoding),
		}
		switch c.provider {
		case "c":
			r["collcollate"], r["collctype"] = str(c.locale), str(c.locale)
		case "i":
			r["colllocale"] = str(c.locale)
		case "b":
			r["colllocale"], r["collversion"] = str(c.locale), str("1")
		}
		add(r)
	}
}

// collationOf returns the OID of the collation of a column, which may have been declared with none.
func collationOf(t types.Type, declared collation.Name) types.Value {
	if declared == "" && t.Element().Category() == types.CategoryString {
		declared = either(t.Element().Is(types.KindName), collation.C, collation.Default)
	}
	for _, c := range collations {
		if c.name == declared {
			return number(c.oid)
		}
	}
	return number(0)
}
