package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// policyChange is like [definer.change], for the statements on policies.
func (d *definer) policyChange(statement *pg.Node) (tag string, run func() error) {
	const policy = pg.ObjectType_OBJECT_POLICY
	switch n := statement.GetNode().(type) {
	case *pg.Node_CreatePolicyStmt:
		return "CREATE POLICY", with(d.createPolicy, n.CreatePolicyStmt)
	case *pg.Node_AlterPolicyStmt:
		return "ALTER POLICY", with(d.alterPolicy, n.AlterPolicyStmt)
	case *pg.Node_RenameStmt:
		if n.RenameStmt.RenameType == policy {
			return "ALTER POLICY", with(d.renamePolicy, n.RenameStmt)
		}
	case *pg.Node_CommentStmt:
		if n.CommentStmt.Objtype == policy {
			return "COMMENT", with(d.commentOnPolicy, n.CommentStmt)
		}
	case *pg.Node_DropStmt:
		if n.DropStmt.RemoveType == policy {
			return "DROP POLICY", with(d.dropPolicy, n.DropStmt)
		}
	}
	return "", nil
}

// securedTable returns a copy of a table whose policies the role may change, or nil if a missing one is forgiven.
func (d *definer) securedTable(name *pg.RangeVar, forgiven bool) (*catalog.Relation, error) {
	table, err := d.ownedRelation(name, forgiven)
	if table == nil {
		return nil, err
	}
	if err := expect(table, catalog.KindTable); err != nil {
		return nil, err
	}
	return table.Clone(), d.lock(table, lock.AccessExclusive)
}

// changePolicy applies change to a policy in a copy of its table, and puts that.
func (d *definer) changePolicy(
	on *pg.RangeVar, name string, change func(*catalog.Relation, *catalog.Policy) error,
) error {
	table, err := d.securedTable(on, false)
	if err != nil {
		return err
	}
	p := table.PolicyNamed(name)
	if p == nil {
		return errNoPolicy(table, name)
	}
	if err := change(table, p); err != nil {
		return err
	}
	return d.putPolicies(table)
}

// putPolicies changes the table's shape, so that no write that has passed the old policies commits under the new.
func (d *definer) putPolicies(table *catalog.Relation) error {
	slices.SortFunc(table.RowSecurity.Policies, func(a, b catalog.Policy) int {
		return strings.Compare(a.Name, b.Name)
	})
	return d.reshape(table)
}

func errNoPolicy(table *catalog.Relation, name string) *pgerror.Error {
	return pgerror.New(pgerror.UndefinedObject, "policy \"%s\" for table \"%s\" does not exist", name, table.Name)
}

func errPolicyExists(table *catalog.Relation, name string) error {
	return pgerror.New(pgerror.DuplicateObject, "policy \"%s\" for table \"%s\" already exists", name, table.Name)
}

var policyCommands = map[string]catalog.PolicyCommand{
	"all": catalog.ForAll, "select": catalog.ForSelect, "insert": catalog.ForInsert,
	"update": catalog.ForUpdate, "delete": catalog.ForDelete,
}

func (d *definer) createPolicy(st *pg.CreatePolicyStmt) error {
	table, err := d.securedTable(st.Table, false)
	if err != nil {
		return err
	}
	p := catalog.Policy{Name: st.PolicyName, Command: policyCommands[st.CmdName], Restrictive: !st.Permissive}
	if err := d.setPolicy(table, &p, st.Roles, st.Qual, st.WithCheck); err != nil {
		return err
	}
	if table.PolicyNamed(p.Name) != nil {
		return errPolicyExists(table, p.Name)
	}
	if p.OID, err = d.newOID(); err != nil {
		return err
	}
	table.RowSecurity.Policies = append(table.RowSecurity.Policies, p)
	return d.putPolicies(table)
}

func (d *definer) alterPolicy(st *pg.AlterPolicyStmt) error {
	return d.changePolicy(st.Table, st.PolicyName, func(table *catalog.Relation, p *catalog.Policy) error {
		return d.setPolicy(table, p, st.Roles, st.Qual, st.WithCheck)
	})
}

// setPolicy gives a policy those of its parts that are not nil.
func (d *definer) setPolicy(
	table *catalog.Relation, p *catalog.Policy, roles []*pg.Node, using, check *pg.Node,
) (err error) {
	switch {
	case check != nil && (p.Command == catalog.ForSelect || p.Command == catalog.ForDelete):
		return pgerror.New(pgerror.SyntaxError, "WITH CHECK cannot be applied to SELECT or DELETE")
	case using != nil && p.Command == catalog.ForInsert:
		return pgerror.New(pgerror.SyntaxError, "only WITH CHECK expression allowed for INSERT")
	}
	if roles != nil {
		if p.Roles, err = d.roles().PolicyRoles(roles); err != nil {
			return err
		}
	}
	if using != nil {
		if p.Using, err = d.policyCondition(table, using); err != nil {
			return err
		}
	}
	if check != nil {
		p.Check, err = d.policyCondition(table, check)
	}
	return err
}

// policyCondition checks a condition, and describes it for storing.
func (d *definer) policyCondition(table *catalog.Relation, condition *pg.Node) (*catalog.View, error) {
	opened, err := d.req.Scope.Catalog.Target(d.ctx, d.catalog().Schema(table.Schema).Name, table.Name)
	if err != nil {
		return nil, err
	}
	opened.Permit = nil
	names := &nameRecorder{Catalog: d.req.Scope.Catalog}
	q, own, err := sql.CheckPolicy(d.ctx, condition, opened, d.notingScope(names))
	if err != nil {
		return nil, err
	}
	condition = d.pinned(condition)
	pgtree.EachNode(condition.ProtoReflect(), func(node *pg.Node) {
		ref := node.GetColumnRef()
		isIt := func(other *pg.ColumnRef) bool { return other.Location == ref.Location }
		if ref != nil && slices.ContainsFunc(own, isIt) {
			ref.Fields = append([]*pg.Node{pg.MakeStrNode(catalog.PolicyRow)}, withoutTable(opened, ref.Fields)...)
		}
	})
	stored := d.describeNames(names, q)
	stored.Query, err = sql.Deparse(selectValue(condition))
	return stored, err
}

// withoutTable returns a reference to a table's row, or to a part of it, without the names of the table itself.
func withoutTable(table *sql.Relation, fields []*pg.Node) []*pg.Node {
	names := pgtree.Strings(fields)
	isColumn := func(name string) bool {
		return slices.ContainsFunc(table.Columns, func(c sql.Column) bool { return strings.EqualFold(c.Name, name) })
	}
	if len(names) == 1 && isColumn(names[0]) {
		return fields
	}
	if i := slices.Index(names, table.Schema); i >= 0 && i+2 < len(names) && names[i+1] == table.Name {
		return fields[i+2:]
	}
	if names[0] == table.Name {
		return fields[1:]
	}
	return fields
}

func (d *definer) renamePolicy(st *pg.RenameStmt) error {
	return d.changePolicy(st.Relation, st.Subname, func(table *catalog.Relation, p *catalog.Policy) error {
		if table.PolicyNamed(st.Newname) != nil {
			return errPolicyExists(table, st.Newname)
		}
		p.Name = st.Newname
		return nil
	})
}

// policyName divides the dotted name that DROP and COMMENT give a policy.
func policyName(object *pg.Node) (table *pg.RangeVar, name string, err error) {
	parts := pgtree.Strings(object.GetList().GetItems())
	table, err = rangeVarOf(parts[:len(parts)-1])
	return table, parts[len(parts)-1], err
}

func (d *definer) commentOnPolicy(st *pg.CommentStmt) error {
	on, name, err := policyName(st.Object)
	if err != nil {
		return err
	}
	return d.changePolicy(on, name, func(_ *catalog.Relation, p *catalog.Policy) error {
		p.Comment = st.Comment
		return nil
	})
}

func (d *definer) dropPolicy(st *pg.DropStmt) error {
	on, name, err := policyName(st.Objects[0])
	if err != nil {
		return err
	}
	table, err := d.securedTable(on, st.MissingOk)
	switch {
	case table == nil || err != nil:
		return err
	case table.PolicyNamed(name) == nil:
		return d.skipping(st.MissingOk, errNoPolicy(table, name))
	}
	security := &table.RowSecurity
	security.Policies = slices.DeleteFunc(security.Policies, func(p catalog.Policy) bool { return p.Name == name })
	return d.putPolicies(table)
}

// switchRowSecurity is ALTER TABLE with ENABLE, DISABLE, FORCE or NO FORCE.
func (d *definer) switchRowSecurity(table *catalog.Relation, command pg.AlterTableType) error {
	if err := expect(table, catalog.KindTable); err != nil {
		return err
	}
	switch command {
	case pg.AlterTableType_AT_EnableRowSecurity, pg.AlterTableType_AT_DisableRowSecurity:
		table.RowSecurity.Enabled = command == pg.AlterTableType_AT_EnableRowSecurity
	default:
		table.RowSecurity.Forced = command == pg.AlterTableType_AT_ForceRowSecurity
	}
	return d.putPolicies(table)
}
