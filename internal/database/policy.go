package database

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/ddl"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// rowSecurity returns the policies that a reader must pass in a table that is opened with some
// columns, which may be those of another time. It is nil if the reader may use every row.
func (s *Statement) rowSecurity(
	reader access.Subject, table *catalog.Relation, columns []catalog.Column, invoker uint32,
) *sql.RowSecurity {
	if !reader.IsRestricted(table) {
		return nil
	}
	security := &sql.RowSecurity{Row: catalog.PolicyRow, Names: namesIn(reader.Current(table), columns)}
	if s.req.RefusesPolicies {
		security.Refusal = pgerror.New(pgerror.InsufficientPrivilege,
			"query would be affected by row-level security policy for table \"%s\"", table.Name).
			WithHint("The setting row_security is off.")
	}
	condition := func(stored *catalog.View) *sql.Condition {
		if stored == nil {
			return nil
		}
		return &sql.Condition{Query: stored.Query, Catalog: s.storedCatalog(table.Name, stored, reader.OID, invoker)}
	}
	for _, p := range reader.Policies(table) {
		security.Policies = append(security.Policies, sql.Policy{
			Name: p.Name, Command: p.Command.Keyword(), Restrictive: p.Restrictive,
			Using: condition(p.Using), Check: condition(p.Check),
		})
	}
	return security
}

// namesIn returns what a table calls some columns now, with "" for those that it no longer has.
func namesIn(table *catalog.Relation, columns []catalog.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		if table.External != nil && c.Number > 0 { // Its columns are known by their names alone.
			names[i] = c.Name
		} else if now := table.Column(c.Number); now != nil {
			names[i] = now.Name
		}
	}
	return names
}

// pastSecurity is rowSecurity for a table as it was. Today's policies judge its rows.
func (s *Statement) pastSecurity(
	reader access.Subject, table *catalog.Relation, then []catalog.Column,
) *sql.RowSecurity {
	security := s.rowSecurity(reader, table, then, s.req.Role)
	if security == nil {
		return nil
	}
	for _, p := range reader.Policies(table) {
		for _, c := range table.Columns {
			if (p.Command == catalog.ForAll || p.Command == catalog.ForSelect) &&
				!slices.Contains(security.Names, c.Name) && ddl.JudgesBy(p.Using, c.Name) {
				security.Refusal = access.Denied("for the past of table %s", table.Name).
					WithDetail("Policy %s reads column %s, which the table did not have then.", p.Name, c.Name)
			}
		}
	}
	return security
}

// addedSince returns the columns that a table has gained since a view was made.
func addedSince(table *catalog.Relation, known []catalog.Column) []catalog.Column {
	return slices.DeleteFunc(slices.Clone(table.Columns), func(now catalog.Column) bool {
		return slices.ContainsFunc(known, func(then catalog.Column) bool {
			return table.External == nil && then.Number == now.Number || table.External != nil && then.Name == now.Name
		})
	})
}
