package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// This file keeps policies in step with the columns that they read.

// eachRowRef visits the references to the judged row in a stored condition, and returns its tree.
func eachRowRef(condition *catalog.View, visit func(*pg.ColumnRef)) (*pg.Node, error) {
	statements, err := sql.Parse(condition.Query)
	if err != nil {
		return nil, err
	}
	pgtree.EachNode(statements[0].Node.ProtoReflect(), func(node *pg.Node) {
		if ref := node.GetColumnRef(); ref != nil && ref.Fields[0].GetString_().GetSval() == catalog.PolicyRow {
			visit(ref)
		}
	})
	return statements[0].Node, nil
}

// columnOf returns the name of the column in a reference to the judged row, or nil for the whole row.
func columnOf(ref *pg.ColumnRef) *pg.String {
	if len(ref.Fields) == 1 {
		return nil
	}
	return ref.Fields[1].GetString_()
}

// JudgesBy reports whether a policy's condition, which may be nil, names a column of the row that it judges.
func JudgesBy(condition *catalog.View, column string) (found bool) {
	if condition == nil {
		return false
	}
	_, err := eachRowRef(condition, func(ref *pg.ColumnRef) { found = found || columnOf(ref).GetSval() == column })
	return found || err != nil
}

// PolicyText returns a policy's condition as CREATE POLICY would spell it today. visible is as for [ViewText].
func PolicyText(
	c catalog.Snapshot, table *catalog.Relation, condition *catalog.View, visible func(*catalog.Relation) bool,
) (string, error) {
	query, err := eachRowRef(condition, func(ref *pg.ColumnRef) {
		switch {
		case len(condition.References) > 0 || strings.Count(condition.Query, "SELECT") > 1 || columnOf(ref) == nil:
			ref.Fields[0] = pg.MakeStrNode(table.Name) // A subquery may have a column of the same name.
		default:
			ref.Fields = ref.Fields[1:]
		}
	})
	if err != nil {
		return "", err
	}
	useCurrentNames(c, condition, query, visible)
	text, err := sql.Deparse(query)
	return strings.TrimPrefix(text, "SELECT "), err
}

// renameInPolicies renames a column in the policies of its table, which is a copy.
func renameInPolicies(table *catalog.Relation, from, to string) error {
	for i := range table.RowSecurity.Policies {
		p := &table.RowSecurity.Policies[i]
		for _, condition := range []**catalog.View{&p.Using, &p.Check} {
			if !JudgesBy(*condition, from) {
				continue
			}
			query, err := eachRowRef(*condition, func(ref *pg.ColumnRef) {
				if name := columnOf(ref); name.GetSval() == from {
					name.Sval = to
				}
			})
			if err != nil {
				return err
			}
			*condition = new(**condition)
			if (*condition).Query, err = sql.Deparse(query); err != nil {
				return err
			}
		}
	}
	return nil
}

// conditionAt returns the condition of a policy that one of a table's [catalog.Relation.Texts] belongs to, or nil.
func conditionAt(table *catalog.Relation, text *string) *catalog.View {
	for _, p := range table.RowSecurity.Policies {
		for _, condition := range p.Conditions() {
			if text == &condition.Query {
				return condition
			}
		}
	}
	return nil
}

// rebindPolicy is [definer.rebind] for a condition, which it binds as a view over the table.
func (d *definer) rebindPolicy(
	table *catalog.Relation, condition *catalog.View, onLiteral func(*pg.A_Const, types.Type),
) (*pg.Node, error) {
	statements, err := parseAll(condition.Query)
	if err != nil {
		return nil, err
	}
	query := statements[0].GetSelectStmt()
	query.FromClause = []*pg.Node{pg.MakeSimpleRangeVarNode(catalog.PolicyRow, -1)}
	view := &catalog.Relation{Name: table.Name, Protection: table.Protection, View: new(*condition)}
	row := catalog.Reference{Name: catalog.PolicyRow, OID: table.OID, Columns: table.Columns}
	view.View.References = append(slices.Clone(condition.References), row)
	names := &nameRecorder{Catalog: d.ViewCatalog(view, access.Relation(table).Owner)}
	_, err = sql.BindQuery(d.ctx, statements[0], d.storedScope(names, onLiteral))
	query.FromClause = nil
	return statements[0], err
}

// policyReads reports whether a policy of the table on reads a column of that or of another table.
func policyReads(on *catalog.Relation, p *catalog.Policy, table *catalog.Relation, column *catalog.Column) bool {
	reads := func(ref catalog.Reference) bool {
		return ref.OID == table.OID && slices.Contains(ref.Used, column.Number)
	}
	return slices.ContainsFunc(p.Conditions(), func(condition *catalog.View) bool {
		return slices.ContainsFunc(condition.References, reads) || on.OID == table.OID &&
			JudgesBy(condition, column.Name)
	})
}

// securedBy returns the tables whose policies may read a table, of which that table is the first.
func (d *definer) securedBy(table *catalog.Relation) []*catalog.Relation {
	tables := slices.AppendSeq([]*catalog.Relation{table}, d.catalog().Dependents(table.OID))
	return slices.DeleteFunc(tables, func(r *catalog.Relation) bool { return len(r.RowSecurity.Policies) == 0 })
}

// checkNotInPolicies refuses to change the type of a column that a policy reads.
func (d *definer) checkNotInPolicies(table *catalog.Relation, c *catalog.Column) error {
	for _, on := range d.securedBy(table) {
		for _, p := range on.RowSecurity.Policies {
			if policyReads(on, &p, table, c) {
				return pgerror.New(pgerror.FeatureNotSupported,
					"cannot alter type of a column used in a policy definition").
					WithDetail("policy %s on %s depends on column \"%s\".", p.Name, describe(on), c.Name)
			}
		}
	}
	return nil
}

// policiesReading drops the policies that read a column.
func (d *drop) policiesReading(oid uint32, number int16) error {
	table := d.catalog().Relation(oid)
	for _, on := range d.securedBy(table) {
		on, before := on.Clone(), len(d.cascaded)
		d.dropPolicies(on, func(p *catalog.Policy) bool { return policyReads(on, p, table, table.Column(number)) })
		if len(d.cascaded) == before {
			continue
		}
		if err := d.reshape(on); err != nil {
			return err
		}
	}
	return nil
}

// dropPolicies removes some policies from a table, which is a copy.
func (d *drop) dropPolicies(table *catalog.Relation, goes func(*catalog.Policy) bool) {
	table.RowSecurity.Policies = slices.DeleteFunc(table.RowSecurity.Policies, func(p catalog.Policy) bool {
		if !goes(&p) {
			return false
		}
		d.cascaded = append(d.cascaded, "policy "+p.Name+" on "+describe(table))
		return true
	})
}

// restorePolicies gives a table that gets its old definition back the policies that it has now, or
// had when it was dropped. So going back in time never shows a role rows that it may no longer see.
func (d *definer) restorePolicies(r *restoration, table *catalog.Relation) error {
	if r.Today == nil {
		return d.revivePolicies(r, table)
	}
	table.RowSecurity = r.Today.RowSecurity
	for _, on := range d.securedBy(r.Today) {
		for _, p := range on.RowSecurity.Policies {
			for _, c := range r.Today.Columns {
				then := table.Column(c.Number)
				isKept := then != nil && then.Name == c.Name && sameType(then, &c)
				if !isKept && policyReads(on, &p, r.Today, &c) {
					return errStillNeeded(table, "policy "+p.Name+" on "+describe(on), "column "+c.Name)
				}
			}
		}
	}
	return nil
}

func (d *definer) revivePolicies(r *restoration, table *catalog.Relation) error {
	last, err := d.history().RowSecurity(d.ctx, r.Table)
	if err != nil {
		return err
	}
	oids := map[uint32]uint32{r.Then.OID: table.OID}
	for _, p := range last.Policies {
		if oids[p.OID], err = d.newOID(); err != nil {
			return err
		}
	}
	table.RowSecurity = (&catalog.Relation{RowSecurity: last}).Renumbered(oids).RowSecurity
	if slices.ContainsFunc(table.RowSecurity.Policies, func(p catalog.Policy) bool { return !d.stillFits(table, &p) }) {
		// Without just that one, the others might let more rows pass.
		table.RowSecurity.Policies = nil
		d.warn("\"%s\" is restored without its policies, one of which needs something that is gone", table.Name)
	}
	return nil
}

// stillFits reports whether all that a policy needs is there for a restored table.
func (d *definer) stillFits(table *catalog.Relation, p *catalog.Policy) bool {
	isGone := func(role uint32) bool { return role != catalog.Public && d.catalog().Role(role) == nil }
	others := slices.DeleteFunc(p.Dependencies(), func(oid uint32) bool { return oid == table.OID })
	fits := !slices.ContainsFunc(p.Roles, isGone) && !d.isAnyGone(others)
	for _, condition := range p.Conditions() {
		_, err := eachRowRef(condition, func(ref *pg.ColumnRef) {
			fits = fits && (columnOf(ref) == nil || table.ColumnNamed(columnOf(ref).Sval) != nil)
		})
		fits = fits && err == nil
	}
	return fits
}
