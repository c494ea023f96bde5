package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

func (d *definer) createIndex(st *pg.IndexStmt) error {
	table, err := d.ownedRelation(st.Relation, false)
	switch {
	case err != nil:
		return err
	case !table.Managed() && table.External == nil:
		return pgerror.New(pgerror.WrongObjectType, "cannot create index on relation \"%s\"", table.Name)
	case !slices.Contains([]string{"btree", "hash", "gist", "gin", "spgist", "brin"}, st.AccessMethod):
		return pgerror.New(pgerror.UndefinedObject, "access method \"%s\" does not exist", st.AccessMethod)
	}
	index := &catalog.Index{Method: st.AccessMethod, Unique: st.Unique, NullsNotDistinct: st.NullsNotDistinct}
	for i, element := range slices.Concat(st.IndexParams, st.IndexIncludingParams) {
		key, err := d.indexKey(table, element.GetIndexElem())
		switch {
		case err != nil:
			return err
		case i < len(st.IndexParams):
			index.Keys = append(index.Keys, key)
		case key.Column == 0:
			return pgerror.New(pgerror.FeatureNotSupported, "expressions are not supported in included columns")
		default:
			index.Include = append(index.Include, key.Column)
		}
	}
	if st.WhereClause != nil {
		if index.Where, err = d.condition(table, st.WhereClause, "index predicates", "WHERE"); err != nil {
			return err
		}
	}
	if d.catalog().RelationNamed(table.Schema, st.Idxname) != nil {
		return d.skipping(st.IfNotExists, errRelationExists(st.Idxname))
	}
	made, err := d.putIndex(table, st.Idxname, "idx", index)
	if err == nil && st.Unique && table.External != nil {
		d.notice("UNIQUE index \"%s\" is recorded but not enforced, since dfd does not write this table", made.Name)
	}
	return err
}

func (d *definer) indexKey(table *catalog.Relation, element *pg.IndexElem) (key catalog.IndexKey, err error) {
	key.Descending = element.Ordering == pg.SortByDir_SORTBY_DESC
	key.NullsFirst = element.NullsOrdering == pg.SortByNulls_SORTBY_NULLS_FIRST ||
		key.Descending && element.NullsOrdering != pg.SortByNulls_SORTBY_NULLS_LAST
	if class := pgtree.Strings(element.Opclass); len(class) > 0 {
		key.Class = class[len(class)-1]
	}
	if element.Expr == nil {
		c := table.ColumnNamed(element.Name)
		if c == nil {
			return key, pgerror.New(pgerror.UndefinedColumn, "column \"%s\" does not exist", element.Name)
		}
		key.Column = c.Number
		return key, nil
	}
	req := sql.ExprRequest{Expr: element.Expr, Clause: "index expressions"}
	bound, err := d.check(req, table)
	if err != nil {
		return key, err
	}
	if !d.isImmutable(bound, req, table) {
		return key, pgerror.New(pgerror.InvalidObjectDefinition,
			"functions in index expression must be marked IMMUTABLE")
	}
	key.Expr, err = d.storedText(table, element.Expr)
	return key, err
}

// putIndex records an index of a table. If it has no name, it gets one that ends with label.
func (d *definer) putIndex(
	table *catalog.Relation, name, label string, index *catalog.Index,
) (*catalog.Relation, error) {
	if err := d.mayCreateIn(table.Schema); err != nil {
		return nil, err
	}
	for _, key := range index.Keys {
		if c := table.Column(key.Column); index.Unique && c != nil && !c.Type.Comparable() {
			return nil, pgerror.New(pgerror.UndefinedObject,
				"data type %s has no default operator class for access method \"%s\"", c.Type, index.Method).
				WithDetail("Its values cannot be compared, so column \"%s\" cannot be part of a key.", c.Name)
		}
	}
	if name == "" {
		var words []string
		for _, key := range index.Keys {
			words = append(words, keyWord(table, key))
		}
		name = d.chooseName(table, append(words, columnNames(table, index.Include)...), label)
	}
	r, err := d.newRelationIn(table.Schema, name, catalog.KindIndex, table.Owner)
	if err != nil {
		return nil, err
	}
	index.Table, index.Verified, r.Index = table.OID, false, index
	if err := d.put(r); err != nil {
		return nil, err
	}
	return r, d.verifyKey(table, r)
}

// keyWord returns what stands for a key in the name of its index.
func keyWord(table *catalog.Relation, key catalog.IndexKey) string {
	if key.Column != 0 {
		return table.Column(key.Column).Name
	}
	expr, _ := sql.ParseExpr(key.Expr)
	if name := pgtree.Strings(expr.GetFuncCall().GetFuncname()); name != nil {
		return name[len(name)-1]
	}
	return "expr"
}

// indexColumns returns the columns of its table that an index mentions.
func indexColumns(table *catalog.Relation, index *catalog.Index) ([]int16, error) {
	numbers, err := columnsIn(table, index.Where)
	for _, key := range index.Keys {
		if err == nil {
			var read []int16
			read, err = columnsIn(table, key.Expr)
			numbers = append(append(numbers, key.Column), read...)
		}
	}
	return append(numbers, index.Include...), err
}
