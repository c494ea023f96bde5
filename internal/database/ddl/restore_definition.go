package ddl

// This file gives a restored table the definition that it had.

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/history"
	"github.com/dfd-sql/dfd/pgerror"
)

// redefine puts the old table with its indexes and sequences, but as yet without
// foreign keys. One that is there today keeps its OID, name, owner and grants.
func (d *definer) redefine(r *restoration) error {
	target, err := d.restoreTarget(r)
	if err != nil {
		return err
	}
	r.oid = target.OID
	oids := map[uint32]uint32{r.Then.OID: target.OID, r.Then.Schema: target.Schema}
	if err := d.clearParts(target, r, oids); err != nil {
		return err
	}
	var parts []*catalog.Relation
	for part := range r.Past.Catalog.Dependents(r.Then.OID) {
		if part.PartOf() != r.Then.OID || oids[part.OID] != 0 {
			continue
		}
		if d.isAnyGone(part.TypesNeeded()) {
			d.warn("\"%s\" is restored without index \"%s\", which needs what is gone", r.name, part.Name)
			continue
		}
		if oids[part.OID], err = d.newOID(); err != nil {
			return err
		}
		parts = append(parts, part)
	}
	for _, c := range r.Then.Constraints {
		if oids[c.OID], err = d.newOID(); err != nil {
			return err
		}
	}

	table := r.Then.Renumbered(oids)
	table.Name, table.Protection, table.Shape = target.Name, target.Protection, target.Shape
	table.LastColumn = max(table.LastColumn, target.LastColumn)
	table.Constraints = slices.DeleteFunc(table.Constraints, func(c catalog.Constraint) bool { return c.Foreign != nil })
	granted := &catalog.Relation{}
	if target.OID == r.Then.OID {
		granted = target
	}
	table.Columns = history.WithGrantsOf(granted, table.Columns)
	d.withoutLostCalls(table)
	if err := d.restorePolicies(r, table); err != nil {
		return err
	}
	if err := d.put(table.Clone()); err != nil {
		return err
	}
	for _, part := range parts {
		if err := d.restorePart(r, table, part, part.Renumbered(oids)); err != nil {
			return err
		}
	}
	for i := range table.Columns {
		c := &table.Columns[i]
		if slices.ContainsFunc(c.Sequences(), func(oid uint32) bool { return d.catalog().Relation(oid) == nil }) {
			c.Default = ""
			d.warn("column \"%s\" of \"%s\" is restored without its default, whose sequence is gone", c.Name, table.Name)
		}
	}
	return d.reshape(table)
}

func (d *definer) warn(format string, args ...any) {
	d.req.Warn(pgerror.New(pgerror.Warning, format, args...))
}

// restoreTarget returns today's table, or else a new and empty one, for which it may create the schema.
func (d *definer) restoreTarget(r *restoration) (*catalog.Relation, error) {
	if r.Today != nil {
		d.notice("table \"%s\" also gets back the columns, constraints and indexes that it had", r.name)
		return r.Today, nil
	}
	schema := r.Past.Catalog.Schema(r.Then.Schema).Name
	if d.Names().Schema(schema) == nil {
		if err := d.createSchema(&pg.CreateSchemaStmt{Schemaname: schema}); err != nil {
			return nil, err
		}
		d.notice("creating schema \"%s\"", schema)
	}
	table, err := d.newRelation(&pg.RangeVar{Schemaname: schema, Relname: r.name, Location: -1}, catalog.KindTable, false)
	if err != nil {
		return nil, err
	}
	isGone := func(role uint32) bool { return role != catalog.Public && d.catalog().Role(role) == nil }
	if !isGone(r.protection.Owner) {
		table.Protection = r.protection
		table.ACL = slices.DeleteFunc(slices.Clone(table.ACL), func(g catalog.Grant) bool {
			return isGone(g.Grantee) || isGone(g.Grantor)
		})
	}
	return table, nil
}

// clearParts drops a table's indexes, and the sequences that it did not own then. Those that stay it notes in oids.
func (d *definer) clearParts(table *catalog.Relation, r *restoration, oids map[uint32]uint32) error {
	for _, part := range d.catalog().Parts(table) {
		old := r.Past.Catalog.Relation(part.OID)
		if part.Sequence != nil && old != nil && old.PartOf() == r.Then.OID && old.Sequence.Column == part.Sequence.Column {
			oids[part.OID] = part.OID
			d.catchUp(part, r)
			continue
		}
		for dependent := range d.catalog().Dependents(part.OID) {
			if dependent.OID != table.OID {
				return errStillNeeded(table, describe(dependent), describe(part))
			}
		}
		if err := d.did(d.txn.Drop(part.OID)); err != nil {
			return err
		}
	}
	return nil
}

// restorePart puts the copy of an old index or sequence, under another name if its own is taken.
func (d *definer) restorePart(r *restoration, table, old, part *catalog.Relation) error {
	if d.catalog().RelationNamed(table.Schema, part.Name) != nil {
		key, label := keyOfIndex(table, part.OID), "idx"
		switch {
		case part.Sequence != nil:
			label = "seq"
		case key != nil && key.Kind == catalog.PrimaryKey:
			label = "pkey"
		case key != nil:
			label = "key"
		}
		part.Name = d.chooseName(table, nil, label)
		if key != nil {
			key.Name = part.Name
		}
	}
	part.Protection = catalog.Protection{Owner: table.Owner}
	if err := d.put(part); err != nil || part.Sequence == nil {
		return err
	}
	d.txn.Restart(part.OID, r.Past.Counter(old.OID))
	return nil
}

func errStillNeeded(table *catalog.Relation, dependent, needed string) error {
	return pgerror.New(pgerror.DependentObjectsStillExist,
		"cannot restore table %s because other objects depend on it", table.Name).
		WithDetail("%s depends on %s, which the table did not have then.", dependent, needed).
		WithHint("Drop that object first.")
}

// checkDependents makes sure that the views and foreign keys which use a redefined table can go on doing so.
func (d *definer) checkDependents(r *restoration) error {
	if !r.redefined || r.Today == nil {
		return nil
	}
	table := d.catalog().Relation(r.oid)
	check := func(dependent string, columns []int16) error {
		for _, number := range columns {
			was, now := r.Today.Column(number), table.Column(number)
			if now == nil || !sameType(was, now) || r.Today.OID != r.Then.OID && was.Name != now.Name {
				return errStillNeeded(table, dependent, "column "+was.Name)
			}
		}
		return nil
	}
	for _, c := range r.Today.Columns {
		for _, view := range d.viewsReading(table, c.Number) {
			if err := check(describe(view), []int16{c.Number}); err != nil {
				return err
			}
		}
	}
	for child := range d.catalog().Dependents(table.OID) {
		for _, c := range child.Constraints {
			if c.Foreign == nil || c.Foreign.Table != table.OID {
				continue
			}
			dependent := "constraint " + c.Name + " on " + describe(child)
			if err := check(dependent, c.Foreign.Columns); err != nil {
				return err
			}
			if !d.isUnique(table, c.Foreign.Columns) {
				return errStillNeeded(table, dependent, "a unique key")
			}
		}
	}
	return nil
}

// restoreForeignKeys gives a redefined table those of its old foreign keys that still have something to refer to.
// Any other table gets back those that it lost with a dropped table, if the statement restores that one too.
func (d *definer) restoreForeignKeys(r *restoration, all []*restoration) (err error) {
	table := d.catalog().Relation(r.oid).Clone()
	for _, c := range r.Then.Constraints {
		if c.Foreign == nil {
			continue
		}
		revives := func(other *restoration) bool { return other.Then.OID == c.Foreign.Table && other.Live == nil }
		if !r.redefined && (!slices.ContainsFunc(all, revives) || table.ConstraintNamed(c.Name) != nil) {
			continue
		}
		c.Foreign = d.repoint(*c.Foreign, r, all)
		if c.Foreign == nil || d.checkKeyTypes(&c, table, d.catalog().Relation(c.Foreign.Table)) != nil {
			d.warn("\"%s\" is restored without constraint \"%s\", since the key that it referred to is gone", table.Name, c.Name)
			continue
		}
		parent := d.catalog().Relation(c.Foreign.Table)
		for _, number := range c.Foreign.Columns {
			if err := d.subject().Demand(catalog.References, access.Column(parent, parent.Column(number))); err != nil {
				return err
			}
		}
		if c.OID, err = d.newOID(); err != nil {
			return err
		}
		table.Constraints = append(table.Constraints, c)
	}
	return d.reshape(table)
}

// repoint returns an old foreign key as it refers to today's tables, or nil.
func (d *definer) repoint(key catalog.Foreign, r *restoration, all []*restoration) *catalog.Foreign {
	old, parent := r.Past.Catalog.Relation(key.Table), d.catalog().Relation(key.Table)
	if i := slices.IndexFunc(all, func(other *restoration) bool { return other.Then.OID == old.OID }); i >= 0 {
		parent = d.catalog().Relation(all[i].oid)
	}
	if parent == nil { // It may have been restored or made anew, and then only names can tell.
		schema := d.catalog().SchemaNamed(r.Past.Catalog.Schema(old.Schema).Name)
		if schema == nil {
			return nil
		}
		if parent = d.catalog().RelationNamed(schema.OID, old.Name); parent == nil || parent.Kind != catalog.KindTable {
			return nil
		}
		columns, err := columnNumbers(parent, columnNames(old, key.Columns))
		if err != nil {
			return nil
		}
		key.Columns = columns
	}
	if key.Table = parent.OID; !d.isUnique(parent, key.Columns) {
		return nil
	}
	return &key
}
