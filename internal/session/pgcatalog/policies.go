package pgcatalog

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/ddl"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

const pgPolicyOID = 3256

func (m *model) eachPolicy(visit func(*relation, catalog.Policy)) {
	for _, r := range m.relations() {
		for _, p := range r.RowSecurity.Policies {
			visit(r, p)
		}
	}
}

// conditionOf returns a policy's USING or WITH CHECK, which may be nil, in the brackets that psql and pg_dump expect.
func (m *model) conditionOf(table *relation, condition *catalog.View) types.Value {
	if condition == nil {
		return types.Null
	}
	text, err := ddl.PolicyText(m.stored.Catalog, &table.Relation, condition, m.isVisibleRelation)
	if text == "true" || text == "false" {
		return str(text)
	}
	return str("(" + ddl.WithoutSecrets(condition, either(err == nil, text, condition.Query)) + ")")
}

func (m *model) policyRows(add func(row)) {
	m.eachPolicy(func(table *relation, p catalog.Policy) {
		add(row{
			"oid": number(p.OID), "polname": str(p.Name), "polrelid": number(table.OID), "polcmd": str(p.Command),
			"polpermissive": truth(!p.Restrictive), "polroles": arrayOrNull(p.Roles, number),
			"polqual": m.conditionOf(table, p.Using), "polwithcheck": m.conditionOf(table, p.Check),
		})
	})
}

func (m *model) policyListRows(add func(row)) {
	m.eachPolicy(func(table *relation, p catalog.Policy) {
		roles := each(p.Roles, func(role uint32) string {
			return either(role == catalog.Public, "public", m.roleName(role))
		})
		slices.Sort(roles)
		add(row{
			"schemaname": str(table.schema.Name), "tablename": str(table.Name), "policyname": str(p.Name),
			"permissive": str(either(p.Restrictive, "RESTRICTIVE", "PERMISSIVE")), "roles": arrayOrNull(roles, str),
			"cmd": str(p.Command.Keyword()), "qual": m.conditionOf(table, p.Using),
			"with_check": m.conditionOf(table, p.Check),
		})
	})
}

func policyFuncs() []*function.Func {
	isActive := func(m *model, r *relation) types.Value { return truth(m.subject.IsRestricted(&r.Relation)) }
	return slices.Concat(
		define("Whether policies decide which rows of a table the current role may use.",
			ofRelation(func(m *model, r *relation, _ []types.Value) types.Value { return isActive(m, r) }),
			"row_security_active(oid) bool"),
		define("", func(m *model, args []types.Value) (types.Value, error) {
			r, err := m.findRelation(args[0].S)
			if err != nil {
				return types.Null, err
			}
			return isActive(m, r), nil
		}, "row_security_active(text) bool"),
	)
}
