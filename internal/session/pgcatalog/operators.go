package pgcatalog

import (
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// These start ranges of OIDs above those of functions. Being below the users'
// OIDs tells pg_dump that the objects are built in.
const (
	firstOperatorOID = 10000
	firstCastOID     = 14000
)

// plainTypes returns the types that a column can have, apart from arrays.
func plainTypes() (plain []types.Type) {
	for _, t := range allTypes() {
		if !t.IsArray() && !isPseudo(t) && !t.Is(types.KindUnknown) {
			plain = append(plain, t)
		}
	}
	return plain
}

func (m *model) operatorRows(add func(row)) {
	oid := firstOperatorOID
	operator := func(name string, result types.Type, operands ...types.Type) {
		r := row{
			"oid": number(oid), "oprname": str(name), "oprnamespace": number(pgCatalogOID), "oprowner": number(ownerOID),
			"oprkind": str("l"), "oprright": number(operands[len(operands)-1].OID()), "oprresult": number(result.OID()),
		}
		if len(operands) == 2 {
			r["oprkind"], r["oprleft"] = str("b"), number(operands[0].OID())
		}
		add(r)
		oid++
	}
	for f := range m.env.Functions.All() {
		if strings.Trim(f.Name, "+-*/<>=~!@#%^&|`?") == "" && len(f.Args) > 0 {
			operator(f.Name, f.Result, f.Args...)
		}
	}
	// Comparisons are not in the function table, since they are alike for all types.
	for _, t := range append(plainTypes(), types.AnyArray) {
		for _, name := range either(t.Comparable(), []string{"=", "<>", "<", "<=", ">", ">="}, nil) {
			operator(name, types.Bool, t, t)
		}
	}
}

// castRows leaves out the casts that every type has, from and to text, as PostgreSQL does.
func (m *model) castRows(add func(row)) {
	contexts := map[function.CastContext]string{function.Implicit: "i", function.Assignment: "a", function.Explicit: "e"}
	oid, all := firstCastOID, plainTypes()
	for _, from := range all {
		for _, to := range all {
			cast, ok := m.env.Functions.Cast(from, to)
			if !ok || from.Kind == to.Kind || (from.Category() == types.CategoryString) != (to.Category() == types.CategoryString) {
				continue
			}
			add(row{
				"oid": number(oid), "castsource": number(from.OID()), "casttarget": number(to.OID()),
				"castcontext": str(contexts[cast.Context]), "castmethod": str("f"),
			})
			oid++
		}
	}
}
