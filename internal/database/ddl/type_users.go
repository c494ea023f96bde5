package ddl

// This file keeps what uses a type in step with it.

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// pinned returns a copy of a tree that has been bound, in which users' types and functions, and the
// functions of extensions, are named by their OIDs.
func (d *definer) pinned(tree *pg.Node) *pg.Node {
	tree = proto.CloneOf(tree)
	pin := func(oid uint32, names []*pg.Node) []*pg.Node {
		return []*pg.Node{pg.MakeStrNode(catalog.PinSchema(oid)), names[len(names)-1]}
	}
	pgtree.EachMessage(tree.ProtoReflect(), func(m proto.Message) {
		switch n := m.(type) {
		case *pg.FuncCall:
			if oid := d.calls[siteOf(n)]; oid != 0 {
				n.Funcname = pin(oid, n.Funcname)
			} else if oid := sql.ExtensionOf(pgtree.Strings(n.Funcname), d.userTypes()); oid != 0 {
				n.Funcname = pin(oid, n.Funcname)
			}
		case *pg.TypeName:
			t, err := d.resolveType(n)
			if err != nil || t.UserOID() == 0 {
				return
			}
			n.Names = pin(t.UserOID(), n.Names)
			if t.OID() != t.UserOID() && len(n.ArrayBounds) == 0 {
				n.ArrayBounds = []*pg.Node{pg.MakeIntNode(-1)}
			}
		}
	})
	return tree
}

// put creates or replaces a relation. Its columns get today's versions of their
// types, and if that changes its own type, so do the columns that have that.
func (d *definer) put(r *catalog.Relation) error {
	old := d.catalog().Relation(r.OID)
	r, err := d.withCurrentTypes(r)
	if err == nil {
		err = d.checkTypesOf(r, old)
	}
	if err == nil {
		err = d.did(d.txn.Put(r))
	}
	if err != nil || old == nil || !r.HasType() {
		return err
	}
	for user := range d.catalog().Dependents(r.OID) {
		if err := d.refreshTypes(d.catalog().Relation(user.OID)); err != nil {
			return err
		}
	}
	return nil
}

// refreshTypes puts a relation anew, if the type of one of its columns has changed.
func (d *definer) refreshTypes(r *catalog.Relation) error {
	current, err := d.withCurrentTypes(r)
	if err != nil || current == r {
		return err
	}
	for i, was := range r.Columns {
		now := current.Columns[i].Type
		if r.Managed() && isRetyped(was.Type, now) {
			return errStoredWithin(d.catalog().Relation(now.UserOID()), r, &was)
		}
		// Writers lock keys by their hashes, so all must hash alike. Otherwise they need not wait.
		if r.IsType() || !keepsKeys(was.Type, now) && d.hasKeys(r) {
			current.Shape = r.Shape + 1
		}
		if err := d.checkKeysSurvive(r, &was, now); err != nil {
			return err
		}
	}
	return d.put(current)
}

func errStoredWithin(t, table *catalog.Relation, c *catalog.Column) error {
	return pgerror.New(pgerror.FeatureNotSupported,
		"cannot alter type \"%s\" because column \"%s.%s\" uses it", t.Name, table.Name, c.Name)
}

// hasKeys reports whether a table has a unique index or a foreign key.
func (d *definer) hasKeys(table *catalog.Relation) bool {
	isKey := func(part *catalog.Relation) bool { return part.Index != nil && part.Index.Unique }
	return slices.ContainsFunc(d.catalog().Parts(table), isKey) ||
		slices.ContainsFunc(table.Constraints, func(c catalog.Constraint) bool { return c.Foreign != nil })
}

// keepsKeys reports whether two versions of a type give each value the same key.
func keepsKeys(was, now types.Type) bool {
	if !was.Element().Is(types.KindEnum) {
		return was.Interchangeable(now)
	}
	old, labels := was.Element().Definition().Numbers, now.Element().Definition().Numbers
	return len(old) <= len(labels) && slices.Equal(old, labels[:len(old)]) && types.Migrate(was, now) == nil
}

// checkKeysSurvive refuses to take a field from the values of a key, which might then be equal.
func (d *definer) checkKeysSurvive(table *catalog.Relation, c *catalog.Column, now types.Type) error {
	if !anyField(now, c.Type, func(_, source types.Type) bool { return source == types.Unknown }) {
		return nil
	}
	for _, part := range d.catalog().Parts(table) {
		isColumn := func(key catalog.IndexKey) bool { return key.Column == c.Number }
		if part.Index != nil && part.Index.Unique && slices.ContainsFunc(part.Index.Keys, isColumn) {
			return errStoredWithin(d.catalog().Relation(now.UserOID()), table, c)
		}
	}
	return nil
}

// isRetyped reports whether a field at any depth has been given another type.
func isRetyped(was, now types.Type) bool {
	return anyField(was, now, func(field, source types.Type) bool {
		return source != types.Unknown && (field.OID() != source.OID() || field.Mod != source.Mod)
	})
}

// anyField reports whether test holds for a field of to, at any depth, and its source in
// another version of the type. The source is unknown for a field that only to has.
func anyField(from, to types.Type, test func(field, source types.Type) bool) bool {
	from, to = from.Element(), to.Element()
	if !types.AreVersions(from, to) || !to.Is(types.KindRecord) {
		return false
	}
	for i, position := range types.FieldSources(from, to) {
		field, source := to.Fields()[i].Type, types.Unknown
		if position >= 0 {
			source = from.Fields()[position].Type
		}
		if test(field, source) || anyField(source, field, test) {
			return true
		}
	}
	return false
}

// withCurrentTypes returns r, or a copy if the type of one of its columns has changed.
func (d *definer) withCurrentTypes(r *catalog.Relation) (*catalog.Relation, error) {
	for _, c := range r.Columns {
		if oid := c.Type.UserOID(); oid != 0 && d.catalog().Relation(oid) == nil {
			return nil, pgerror.New(pgerror.UndefinedObject,
				"type \"%s\" of column \"%s\" does not exist", c.Type, c.Name)
		}
	}
	return withTypesOf(d.catalog(), r)
}

// withTypesOf is like [definer.withCurrentTypes], but passes over the types that a snapshot lacks.
func withTypesOf(snapshot catalog.Snapshot, r *catalog.Relation) (_ *catalog.Relation, err error) {
	current := r
	for i, c := range r.Columns {
		if c.Type.UserOID() == 0 {
			continue
		}
		t, found := snapshot.Type(c.Type.OID())
		switch {
		case !found || t == c.Type:
			continue
		case current == r:
			current = r.Clone()
		}
		current.Columns[i].Type = t
		if current.Columns[i].Missing, err = migrateBinary(c.Missing, c.Type, t); err != nil {
			return nil, err
		}
	}
	return current, nil
}

func migrateBinary(data []byte, from, to types.Type) ([]byte, error) {
	migrate := types.Migrate(from, to)
	if data == nil || migrate == nil {
		return data, nil
	}
	value, err := types.ParseBinary(from, data)
	if err == nil {
		value, err = migrate(value)
	}
	if err != nil {
		return nil, err
	}
	return types.AppendBinary([]byte{}, to, value), nil
}

// checkTypesOf says why r cannot use a type that old, which may be nil, does not.
func (d *definer) checkTypesOf(r, old *catalog.Relation) error {
	for _, oid := range r.TypesNeeded() {
		t := d.catalog().Relation(oid)
		if t == nil || old != nil && slices.Contains(old.TypesNeeded(), oid) {
			continue
		}
		hasColumn := slices.ContainsFunc(r.Columns, func(c catalog.Column) bool { return c.Type.UserOID() == oid })
		isR := func(part types.Type) bool { return part.UserOID() == r.OID || part.Base().UserOID() == r.OID }
		switch {
		case t.Temporary() && !r.Temporary() && r.Function == nil:
			return pgerror.Unsupported("using temporary %s in the lasting %s", describe(t), describe(r))
		case !hasColumn:
		case t.AsType().Contains(isR):
			return pgerror.New(pgerror.InvalidTableDefinition,
				"composite type %s cannot be made a member of itself", r.Name)
		case t.IsType():
			if err := d.subject().Demand(catalog.Usage, access.Relation(t)); err != nil {
				return err
			}
		}
	}
	return nil
}

// usersOf returns the relations that hold values of a type, and the views and indexes on those.
func (d *definer) usersOf(t *catalog.Relation) []*catalog.Relation {
	all, listed := []*catalog.Relation{t}, map[uint32]bool{t.OID: true}
	for i := 0; i < len(all); i++ {
		for user := range d.catalog().Dependents(all[i].OID) {
			uses := user.View != nil || user.Index != nil || len(user.RowSecurity.Policies) > 0 ||
				slices.Contains(user.TypesNeeded(), all[i].OID)
			if uses && !listed[user.OID] {
				listed[user.OID] = true
				all = append(all, user)
			}
		}
	}
	return all[1:]
}

// rebind binds again the SQL at a position in [catalog.Relation.Texts]. It returns the tree, or nil for an empty text.
func (d *definer) rebind(r *catalog.Relation, position int, onLiteral func(*pg.A_Const, types.Type)) (*pg.Node, error) {
	text, table := r.Texts()[position], r
	switch {
	case *text == "":
		return nil, nil
	case r.Function != nil:
		return d.rebindInFunction(r, text, onLiteral)
	case r.View != nil && text == &r.View.Query:
		return d.rebindView(r, onLiteral)
	case conditionAt(r, text) != nil:
		return d.rebindPolicy(r, conditionAt(r, text), onLiteral)
	case r.Index != nil:
		table = d.catalog().Relation(r.Index.Table)
	}
	expr, err := sql.ParseExpr(*text)
	if err != nil {
		return nil, err
	}
	req := sql.ExprRequest{Expr: proto.CloneOf(expr), Clause: inCheck, OnLiteral: onLiteral}
	if position < len(r.Columns) {
		req.Type, req.Target = managed.Form(r.Columns[position].Type), r.Columns[position].Name
	}
	_, err = d.bindIn(d.storedScope(d.req.Scope.Catalog, nil), req, table)
	return req.Expr, err
}

func (d *definer) rebindView(r *catalog.Relation, onLiteral func(*pg.A_Const, types.Type)) (*pg.Node, error) {
	statements, err := sql.Parse(StoredQuery(r.View))
	if err != nil {
		return nil, err
	}
	tree := proto.CloneOf(statements[0].Node)
	names := &nameRecorder{Catalog: d.ViewCatalog(r, access.Relation(r).Owner)}
	q, err := sql.BindQuery(d.ctx, tree, d.storedScope(names, onLiteral))
	if err != nil {
		return nil, err
	}
	for i, name := range r.View.Outputs {
		if i >= len(q.Fields) || q.Fields[i].Name != name {
			return nil, pgerror.New(pgerror.UndefinedColumn, "%s would lose its column \"%s\"", describe(r), name)
		}
	}
	return tree, nil
}

// deparse returns the text of a query, an expression or a list of statements.
func deparse(tree *pg.Node) (string, error) {
	if list := tree.GetList(); list != nil {
		return deparseAll(list.Items)
	}
	if tree.GetSelectStmt() != nil {
		return sql.Deparse(tree)
	}
	return sql.DeparseExpr(tree)
}
