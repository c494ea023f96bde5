package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/pgerror"
)

func (d *definer) comment(st *pg.CommentStmt) error {
	if t, err := d.findIceberg(commentedTable(st)); err != nil {
		return err
	} else if t != nil {
		return t.comment(st)
	}
	parts := pgtree.Strings(st.Object.GetList().GetItems())
	switch kind := kindOf(st.Objtype); {
	case st.Objtype == pg.ObjectType_OBJECT_SCHEMA:
		return d.alterSchema(st.Object.GetString_().GetSval(), func(s *catalog.Schema) { s.Comment = st.Comment })
	case st.Objtype == pg.ObjectType_OBJECT_ROLE:
		return d.roles().CommentOnRole(st.Object.GetString_().GetSval(), st.Comment)
	case st.Objtype == pg.ObjectType_OBJECT_DATABASE:
		return d.commentOnDatabase(st.Object.GetString_().GetSval(), st.Comment)
	case st.Objtype == pg.ObjectType_OBJECT_COLUMN:
		r, c, err := d.dottedColumn(parts)
		if err != nil {
			return err
		}
		c.Comment = st.Comment
		return d.put(r)
	case st.Objtype == pg.ObjectType_OBJECT_TABCONSTRAINT:
		r, err := d.dottedRelation(parts[:len(parts)-1])
		if err != nil {
			return err
		}
		c := r.ConstraintNamed(parts[len(parts)-1])
		if c == nil {
			return errNoConstraint(r, parts[len(parts)-1])
		}
		c.Comment = st.Comment
		return d.put(r)
	case kind != "":
		r, err := d.dottedRelation(parts)
		if err != nil {
			return err
		}
		if err := expect(r, kind); err != nil {
			return err
		}
		r.Comment = st.Comment
		return d.put(r)
	}
	return pgerror.Unsupported("COMMENT ON %s", pgtree.ObjectWords(st.Objtype))
}

// dottedRelation returns a copy of the relation that a dotted name spells.
func (d *definer) dottedRelation(parts []string) (*catalog.Relation, error) {
	name, err := rangeVarOf(parts)
	if err != nil {
		return nil, err
	}
	r, err := d.ownedRelation(name, false)
	if err != nil {
		return nil, err
	}
	return r.Clone(), nil
}

// dottedColumn returns the column that a dotted name spells, in a copy of its relation.
func (d *definer) dottedColumn(parts []string) (*catalog.Relation, *catalog.Column, error) {
	if len(parts) < 2 {
		return nil, nil, pgerror.New(pgerror.SyntaxError, "column name must be qualified")
	}
	r, err := d.dottedRelation(parts[:len(parts)-1])
	if err != nil {
		return nil, nil, err
	}
	c := r.ColumnNamed(parts[len(parts)-1])
	if c == nil {
		return nil, nil, namespace.NoColumn(r, parts[len(parts)-1])
	}
	return r, c, nil
}
