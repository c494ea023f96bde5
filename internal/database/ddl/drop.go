package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/pgerror"
)

func (d *definer) drop(st *pg.DropStmt) error {
	drop := d.newDrop()
	var named []string
	for _, object := range st.Objects {
		var what string
		var err error
		if st.RemoveType == pg.ObjectType_OBJECT_SCHEMA {
			what, err = drop.namedSchema(object.GetString_().GetSval(), st.MissingOk)
		} else {
			what, err = drop.namedRelation(pgtree.Strings(object.GetList().GetItems()), kindOf(st.RemoveType), st.MissingOk)
		}
		if err != nil {
			return err
		}
		if what != "" {
			named = append(named, what)
		}
	}
	return drop.finish(st.Behavior, strings.Join(named, ", "))
}

// dropOwned is DROP OWNED.
func (d *definer) dropOwned(st *pg.DropOwnedStmt) error {
	roles, err := d.roles().FormerOwners("drop", st.Roles)
	if err != nil {
		return err
	}
	drop := d.newDrop()
	for c := range d.catalog().Visible() {
		if c.Relation != nil && slices.Contains(roles, c.Relation.Owner) && c.Relation.PartOf() == 0 {
			drop.mark(c.Relation)
		}
	}
	for s := range d.catalog().Schemas() {
		if slices.Contains(roles, s.Owner) {
			drop.wholeSchema(s)
		}
	}
	if err := drop.finish(st.Behavior, "desired object(s)"); err != nil {
		return err
	}
	for _, role := range roles {
		if err := d.roles().Strip(role); err != nil {
			return err
		}
	}
	return nil
}

// drop removes objects and all that depends on them. It always cascades, and
// notes where it did: if that was not allowed, the statement then fails.
type drop struct {
	*definer
	marked  map[uint32]bool
	queue   []*catalog.Relation
	schemas []uint32
	// cascaded describes what went without being named or part of something named.
	cascaded []string
}

func (d *definer) newDrop() *drop { return &drop{definer: d, marked: map[uint32]bool{}} }

func describe(r *catalog.Relation) string { return noun(r.Kind) + " " + r.ExtensionName() }

func (d *drop) namedSchema(name string, forgiven bool) (string, error) {
	s, err := d.ownedSchema(name, forgiven)
	if s == nil {
		return "", err
	}
	if err := d.checkNotProvided(s); err != nil {
		return "", err
	}
	d.wholeSchema(s)
	return "schema " + name, nil
}

func (d *drop) wholeSchema(s *catalog.Schema) {
	for r := range d.catalog().Members(s.OID) {
		if r.PartOf() == 0 {
			d.cascadeTo(r)
		}
	}
	d.markDependents(s.OID) // An external schema's tables stay where they are.
	d.schemas = append(d.schemas, s.OID)
}

func (d *drop) namedRelation(parts []string, kind catalog.Kind, forgiven bool) (string, error) {
	name, err := rangeVarOf(parts)
	if err != nil {
		return "", err
	}
	if t, err := d.findIceberg(name); err != nil {
		return "", err
	} else if t != nil {
		return d.namedIceberg(t, kind)
	}
	missing := pgerror.New(pgerror.UndefinedTable, "%s \"%s\" does not exist", noun(kind), name.Relname)
	if kind == catalog.KindIndex || kind == catalog.KindExternalTable {
		missing.Code = pgerror.UndefinedObject
	}
	r, err := d.lookup(name, forgiven, missing)
	if r == nil {
		return "", err
	}
	if err := expect(r, kind); err != nil {
		return "", pgerror.From(err).WithHint("Use DROP %s to remove it.", strings.ToUpper(noun(r.Kind)))
	}
	if err := d.subject().DemandOwner(access.Relation(r)); err != nil && !d.subject().Owns(access.Schema(d.catalog().Schema(r.Schema))) {
		return "", err
	}
	if table := d.catalog().Relation(r.PartOf()); table != nil {
		if keyOfIndex(table, r.OID) != nil || r.Sequence != nil && table.Column(r.Sequence.Column).Identity != "" {
			return "", pgerror.New(pgerror.DependentObjectsStillExist,
				"cannot drop %s because %s requires it", describe(r), describe(table))
		}
	}
	d.mark(r)
	return describe(r), nil
}

func (d *drop) mark(r *catalog.Relation) {
	if !d.marked[r.OID] {
		d.marked[r.OID], d.queue = true, append(d.queue, r)
	}
}

func (d *drop) cascadeTo(r *catalog.Relation) {
	if !d.marked[r.OID] {
		d.cascaded = append(d.cascaded, describe(r))
		d.mark(r)
	}
}

// run drops what is marked.
func (d *drop) run() error {
	// Detaching may drop a column, and so mark more.
	for spread, detached := 0, 0; detached < len(d.queue); detached++ {
		for ; spread < len(d.queue); spread++ {
			d.markDependents(d.queue[spread].OID)
		}
		if err := d.detach(d.queue[detached]); err != nil {
			return err
		}
	}
	for _, schema := range d.schemas {
		for table := range d.catalog().Dependents(schema) {
			if err := d.detachParts(table.OID, schema); err != nil {
				return err
			}
		}
	}
	oids := d.schemas
	for _, r := range d.queue {
		oids = append(oids, r.OID)
	}
	for _, oid := range oids {
		if err := d.txn.Drop(oid); err != nil {
			return err
		}
	}
	return d.did(nil)
}

func (d *drop) markDependents(needed uint32) {
	for r := range d.catalog().Dependents(needed) {
		if r.PartOf() == needed {
			d.mark(r)
		} else if goesWith(r, needed) {
			d.cascadeTo(r)
		}
	}
}

// detach takes from the tables that stay the constraints, defaults and policies that need r.
func (d *drop) detach(r *catalog.Relation) error {
	needed := r.OID
	if r.Index != nil {
		needed = r.Index.Table
	}
	if r.Index != nil && r.Index.Unique && !d.marked[needed] {
		// Whoever is adding a foreign key that rests on the index has locked its table.
		if err := d.lock(d.catalog().Relation(needed), lock.ShareUpdateExclusive); err != nil {
			return err
		}
	}
	for table := range d.catalog().Dependents(needed) {
		if err := d.detachFrom(table, r); err != nil {
			return err
		}
		if err := d.detachParts(table.OID, r.OID); err != nil {
			return err
		}
	}
	if r.Index != nil && !d.marked[needed] { // it may refer to itself
		return d.detachFrom(d.catalog().Relation(needed), r)
	}
	return nil
}

func (d *drop) detachFrom(table, r *catalog.Relation) error {
	if d.marked[table.OID] || table.Kind != catalog.KindTable && table.Kind != catalog.KindDomain {
		return nil
	}
	table, before := table.Clone(), len(d.cascaded)
	table.Constraints = slices.DeleteFunc(table.Constraints, func(c catalog.Constraint) bool {
		needs := c.Foreign != nil && (c.Foreign.Table == r.OID || d.restsOn(c.Foreign, r))
		if needs {
			d.cascaded = append(d.cascaded, "constraint "+c.Name+" on "+describe(table))
		}
		return needs
	})
	if len(d.cascaded) == before {
		return nil
	}
	return d.reshape(table)
}

// restsOn reports whether r is the last index that makes a foreign key's target unique.
func (d *drop) restsOn(key *catalog.Foreign, r *catalog.Relation) bool {
	if r.Index == nil || r.Index.Table != key.Table || !covers(r.Index, key.Columns) {
		return false
	}
	return !slices.ContainsFunc(d.catalog().Parts(d.catalog().Relation(key.Table)), func(other *catalog.Relation) bool {
		return !d.marked[other.OID] && covers(other.Index, key.Columns)
	})
}

// constraint removes a constraint from a table, and marks its index.
func (d *drop) constraint(oid uint32, name string) error {
	table := d.catalog().Relation(oid).Clone()
	groupsByKey := func(ref catalog.Reference) bool { return ref.OID == oid && ref.GroupedByKey }
	for r := range d.catalog().Dependents(oid) {
		if r.View != nil && table.ConstraintNamed(name).Kind == catalog.PrimaryKey &&
			slices.ContainsFunc(r.View.References, groupsByKey) {
			d.cascadeTo(r)
		}
	}
	if index := d.catalog().Relation(table.ConstraintNamed(name).Index); index != nil {
		d.mark(index)
	}
	table.Constraints = slices.DeleteFunc(table.Constraints, func(c catalog.Constraint) bool { return c.Name == name })
	return d.reshape(table)
}

// column removes a column from a table, and marks what needs it.
func (d *drop) column(oid uint32, number int16) error {
	generated, err := generatedFrom(d.catalog().Relation(oid), number)
	for _, c := range generated {
		if err == nil {
			d.cascaded = append(d.cascaded, "column "+c.Name+" of "+describe(d.catalog().Relation(oid)))
			err = d.column(oid, c.Number)
		}
	}
	if err != nil {
		return err
	}
	if err := d.policiesReading(oid, number); err != nil {
		return err
	}
	table := d.catalog().Relation(oid).Clone()
	for _, view := range d.viewsReading(table, number) {
		d.cascadeTo(view)
	}
	for _, part := range d.catalog().Parts(table) {
		var columns []int16
		if part.Sequence != nil {
			columns = []int16{part.Sequence.Column}
		} else if columns, err = indexColumns(table, part.Index); err != nil {
			return err
		}
		if slices.Contains(columns, number) {
			d.mark(part)
		}
	}
	table.Constraints = slices.DeleteFunc(table.Constraints, func(c catalog.Constraint) bool {
		return slices.Contains(c.Columns, number) || d.marked[c.Index]
	})
	table.Columns = slices.DeleteFunc(table.Columns, func(c catalog.Column) bool { return c.Number == number })
	table.SortedBy = slices.DeleteFunc(slices.Clone(table.SortedBy), func(n int16) bool { return n == number })
	return d.reshape(table)
}

// finish runs the drop of what was named, and reports where it cascaded.
func (d *drop) finish(behavior pg.DropBehavior, named string) error {
	if err := d.run(); err != nil || d.cascaded == nil {
		return err
	}
	const most = 100
	listed := d.cascaded[:min(len(d.cascaded), most)]
	switch {
	case behavior != pg.DropBehavior_DROP_CASCADE:
		return pgerror.New(pgerror.DependentObjectsStillExist,
			"cannot drop %s because other objects depend on it", named).
			WithDetail("%s depends on %s", strings.Join(listed, " depends on "+named+"\n"), named).
			WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
	case len(listed) == 1:
		d.notice("drop cascades to %s", listed[0])
	default:
		d.req.Notice(pgerror.New(pgerror.SuccessfulCompletion, "drop cascades to %d other objects", len(d.cascaded)).
			WithDetail("drop cascades to %s", strings.Join(listed, "\ndrop cascades to ")))
	}
	return nil
}
