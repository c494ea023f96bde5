package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/write"
	"github.com/dfd-sql/dfd/pgerror"
)

// verifyKey checks every row of a table against one of its indexes, if that is unique.
func (d *definer) verifyKey(table, index *catalog.Relation) error {
	if index.Index == nil || !index.Index.Unique || !table.Managed() {
		return nil
	}
	if err := d.lock(table, lock.Share); err != nil {
		return err
	}
	d.txn.RelyOnRows(table.OID)
	if err := d.Writes().VerifyKey(d.ctx, table, index); err != nil || index.Index.Verified {
		return err
	}
	index = index.Clone()
	index.Index = new(*index.Index)
	index.Index.Verified = true
	return d.put(index)
}

// verifyForeignKey checks every row of a table against one of its foreign keys.
func (d *definer) verifyForeignKey(table *catalog.Relation, c *catalog.Constraint) error {
	return d.verifyReferences(table, c, nil)
}

// verifyReferences is like verifyForeignKey, but lets rows be that were orphans of a former parent, which may be nil.
func (d *definer) verifyReferences(table *catalog.Relation, c *catalog.Constraint, former *write.FormerParent) error {
	if err := d.lock(d.catalog().Relation(c.Foreign.Table), lock.ShareRowExclusive); err != nil {
		return err
	}
	d.txn.RelyOnRows(table.OID)
	return d.Writes().VerifyForeignKey(d.ctx, table, c, former)
}

// verifyKeysOn checks the keys that a column is part of, once its values have changed.
func (d *definer) verifyKeysOn(table *catalog.Relation, column int16) error {
	for _, part := range d.catalog().Parts(table) {
		if part.Index == nil {
			continue
		}
		columns, err := indexColumns(table, part.Index)
		if err == nil && slices.Contains(columns, column) {
			err = d.verifyKey(table, part)
		}
		if err != nil {
			return err
		}
	}
	for _, child := range append(slices.Collect(d.catalog().Dependents(table.OID)), table) {
		for _, c := range child.Constraints {
			if c.Foreign == nil {
				continue
			}
			refers := child.OID == table.OID && slices.Contains(c.Columns, column)
			if !refers && (c.Foreign.Table != table.OID || !slices.Contains(c.Foreign.Columns, column)) {
				continue
			}
			if err := d.reverifyForeignKey(child, &c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *definer) reverifyForeignKey(child *catalog.Relation, c *catalog.Constraint) error {
	if err := d.checkKeyTypes(c, child, d.catalog().Relation(c.Foreign.Table)); err != nil || !c.Valid() {
		return err
	}
	if err := d.lock(child, lock.ShareRowExclusive); err != nil {
		return err
	}
	return d.verifyForeignKey(child, c)
}

// reindex is REINDEX. There is nothing to build, but it checks the unique indexes that have never been checked.
func (d *definer) reindex(st *pg.ReindexStmt) error {
	if st.Relation == nil {
		return nil
	}
	found, err := d.FindRelation(st.Relation)
	if err != nil || found.Stored == nil {
		return err
	}
	named := found.Stored
	table, indexes := named, d.catalog().Parts(named)
	if named.Index != nil {
		table, indexes = d.catalog().Relation(named.Index.Table), []*catalog.Relation{named}
	}
	for _, index := range indexes {
		if index.Index == nil || !index.Index.Unique || index.Index.Verified {
			continue
		}
		if err := d.req.MayChange("REINDEX"); err != nil {
			return err
		}
		if err := d.subject().Demand(catalog.Maintain, access.Relation(table)); err != nil {
			return err
		}
		if err := d.verifyKey(table, index); err != nil {
			return err
		}
	}
	return nil
}

// setConstraints is SET CONSTRAINTS.
func (d *definer) setConstraints(st *pg.ConstraintsSetStmt) error {
	var oids []uint32
	for _, node := range st.Constraints {
		named, err := d.constraintsNamed(node.GetRangeVar())
		if err != nil {
			return err
		}
		for _, c := range named {
			if !c.Deferrable && st.Deferred {
				return pgerror.New(pgerror.WrongObjectType, "constraint \"%s\" is not deferrable", c.Name)
			}
			oids = append(oids, c.OID)
		}
	}
	return d.Writes().SetConstraints(d.ctx, oids, st.Deferred)
}

// constraintsNamed returns the constraints that have a name in the first schema that has any.
func (d *definer) constraintsNamed(name *pg.RangeVar) (named []*catalog.Constraint, err error) {
	names := d.Names()
	schemas := []string{name.Schemaname}
	if name.Schemaname == "" {
		schemas = names.Path(true)
	}
	for _, schemaName := range schemas {
		schema := names.Schema(schemaName)
		if schema == nil || names.MayUse(schema) != nil {
			continue
		}
		for table := range d.catalog().Relations(schema.OID) {
			if c := table.ConstraintNamed(name.Relname); c != nil {
				named = append(named, c)
			}
		}
		if named != nil {
			return named, nil
		}
	}
	return nil, pgerror.New(pgerror.UndefinedObject, "constraint \"%s\" does not exist", name.Relname)
}
