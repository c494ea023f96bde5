package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/pgerror"
)

// renamedIn returns the kind of object that follows ALTER.
func renamedIn(st *pg.RenameStmt) pg.ObjectType {
	switch st.RenameType {
	case pg.ObjectType_OBJECT_COLUMN:
		return st.RelationType
	case pg.ObjectType_OBJECT_TABCONSTRAINT:
		return pg.ObjectType_OBJECT_TABLE
	}
	return st.RenameType
}

func (d *definer) rename(st *pg.RenameStmt) error {
	if t, err := d.findIceberg(st.Relation); err != nil {
		return err
	} else if t != nil {
		return t.rename(st)
	}
	if st.RenameType == pg.ObjectType_OBJECT_SCHEMA {
		return d.renameSchema(st.Subname, st.Newname)
	}
	object := renamedIn(st)
	if object == pg.ObjectType_OBJECT_INDEX { // As in PostgreSQL, it renames any kind.
		object = pg.ObjectType_OBJECT_TABLE
	}
	r, err := d.alteredRelation(st.Relation, object, st.MissingOk)
	switch {
	case r == nil:
		return err
	case st.RenameType == pg.ObjectType_OBJECT_COLUMN && r.OfType != 0:
		return errTyped(r)
	case st.RenameType == pg.ObjectType_OBJECT_COLUMN:
		return d.renameColumn(r.Clone(), st.Subname, st.Newname)
	case st.RenameType == pg.ObjectType_OBJECT_TABCONSTRAINT:
		return d.renameConstraint(r.Clone(), st.Subname, st.Newname)
	case r.Index != nil:
		if table := d.catalog().Relation(r.Index.Table); keyOfIndex(table, r.OID) != nil {
			return d.renameConstraint(table.Clone(), r.Name, st.Newname)
		}
	}
	return d.renameRelation(r.Clone(), st.Newname)
}

func (d *definer) renameSchema(from, to string) error {
	s, err := d.ownedSchema(from, false)
	if err != nil {
		return err
	}
	if err := cmp.Or(d.checkNotProvided(s), d.subject().Demand(catalog.Create, d.database())); err != nil {
		return err
	}
	if err := d.checkSchemaName(to); err != nil {
		return err
	}
	return d.changeSchema(s, func(s *catalog.Schema) {
		s.Name = to
		if s.External == nil {
			s.Provided = nil // those grants were on the tables of the old name
		}
	})
}

func (d *definer) renameRelation(r *catalog.Relation, name string) error {
	if err := d.mayCreateIn(r.Schema); err != nil {
		return err
	}
	if other := d.catalog().RelationNamed(r.Schema, name); other != nil {
		return errTaken(r, other)
	}
	r.Name = name
	return d.put(r)
}

func (d *definer) renameConstraint(table *catalog.Relation, from, to string) error {
	c := table.ConstraintNamed(from)
	switch {
	case c == nil:
		return errNoConstraint(table, from)
	case c.Index != 0:
		if err := d.renameRelation(d.catalog().Relation(c.Index).Clone(), to); err != nil {
			return err
		}
	}
	if table.ConstraintNamed(to) != nil {
		return errConstraintExists(table, to)
	}
	c.Name = to
	return d.put(table)
}

// renameColumn also rewrites the table's own expressions. Views need nothing,
// since they remember the names that they knew.
func (d *definer) renameColumn(table *catalog.Relation, from, to string) (err error) {
	c := table.ColumnNamed(from)
	switch {
	case table.External != nil:
		return pgerror.Unsupported("renaming a column of external table \"%s\"", table.Name).
			WithHint("A view can give it another name.")
	case table.Sequence != nil:
		return expect(table, catalog.KindTable)
	case c == nil:
		return namespace.NoColumn(table, from)
	case table.ColumnNamed(to) != nil:
		return errColumnExists(table, to)
	}
	c.Name = to
	err = renameInPolicies(table, from, to)
	rewrite := func(text *string) {
		if err == nil {
			*text, err = renameIn(*text, from, to)
		}
	}
	for i := range table.Columns {
		rewrite(&table.Columns[i].Default)
	}
	for i := range table.Constraints {
		rewrite(&table.Constraints[i].Expr)
	}
	for _, part := range d.catalog().Parts(table) {
		if part.Index == nil {
			continue
		}
		part = part.Clone()
		part.Index = new(*part.Index)
		part.Index.Keys = slices.Clone(part.Index.Keys)
		for i := range part.Index.Keys {
			rewrite(&part.Index.Keys[i].Expr)
		}
		if rewrite(&part.Index.Where); err == nil {
			err = d.put(part)
		}
	}
	if err != nil {
		return err
	}
	return d.reshape(table)
}
