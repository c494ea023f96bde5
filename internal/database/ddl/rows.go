package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

func (d *definer) truncate(st *pg.TruncateStmt) error {
	var tables []*catalog.Relation
	listed := map[uint32]bool{}
	for _, name := range st.Relations {
		if t, err := d.findIceberg(name.GetRangeVar()); err != nil {
			return err
		} else if t != nil {
			if err := t.truncate(); err != nil {
				return err
			}
			continue
		}
		r, err := d.relationFor(catalog.Truncate, name.GetRangeVar())
		if err != nil {
			return err
		}
		if r.Kind != catalog.KindTable {
			return pgerror.New(pgerror.WrongObjectType, "\"%s\" is not a table that can be written", r.Name)
		}
		tables, listed[r.OID] = append(tables, r), true
	}
	for i := 0; i < len(tables); i++ {
		if err := d.subject().Demand(catalog.Truncate, access.Relation(tables[i])); err != nil { // it may have been cascaded to
			return err
		}
		if err := d.lock(tables[i], lock.AccessExclusive); err != nil {
			return err
		}
		d.txn.RelyOnRows(tables[i].OID)
		for r := range d.catalog().Dependents(tables[i].OID) {
			switch {
			case r.Sequence != nil && st.RestartSeqs:
				if err := d.subject().DemandOwner(access.Relation(r)); err != nil {
					return err
				}
				d.txn.Restart(r.OID, txn.Counter{Last: r.Sequence.Start})
			case !refersTo(r, tables[i].OID) || listed[r.OID]:
			case st.Behavior != pg.DropBehavior_DROP_CASCADE:
				return pgerror.New(pgerror.FeatureNotSupported,
					"cannot truncate a table referenced in a foreign key constraint").
					WithDetail("Table \"%s\" references \"%s\".", r.Name, tables[i].Name).
					WithHint("Truncate table \"%s\" at the same time, or use TRUNCATE ... CASCADE.", r.Name)
			default:
				d.notice("truncate cascades to table \"%s\"", r.Name)
				tables, listed[r.OID] = append(tables, r), true
			}
		}
		if err := d.empty(tables[i]); err != nil {
			return err
		}
		// A writer that has been without its lock must be able to tell that it missed this.
		if err := d.reshape(tables[i].Clone()); err != nil {
			return err
		}
	}
	return nil
}

// empty deletes all the rows of a table.
func (d *definer) empty(table *catalog.Relation) error {
	return d.did(d.txn.Write(table, d.view.Data(table.OID).IDs(), nil))
}

// load appends the rows of a query to a table, and counts them.
func (d *definer) load(table *catalog.Relation, q *sql.Query) (int64, error) {
	writes := d.Writes()
	count, err := writes.Load(d.ctx, table, q)
	if err == nil {
		err = writes.Finish(d.ctx)
	}
	return count, d.did(err)
}

// scan returns a query for all the rows of a table, on which the transaction then relies.
func (d *definer) scan(table *catalog.Relation) (plan.Query, error) {
	d.txn.RelyOnRows(table.OID)
	rows, err := d.req.Store.Table(d.ctx, d.view, table.OID, table.Columns)
	if err != nil {
		return plan.Query{}, err
	}
	scan := &plan.Scan{Name: table.Name, Table: rows, Source: rows.Source()}
	q := plan.Query{Root: scan}
	for i, f := range rows.Fields()[:len(table.Columns)] {
		scan.Cols, scan.Fields = append(scan.Cols, q.IDs.Column(f.Name, f.Type)), append(scan.Fields, i)
	}
	return q, nil
}

// rewrite replaces a table by a changed copy, and its rows by ones in which some
// columns, by their numbers, have what their values bind to over the old row.
func (d *definer) rewrite(old, table *catalog.Relation, values map[int16]sql.ExprRequest) error {
	q, err := d.scan(old)
	if err != nil {
		return err
	}
	project, held := &plan.Project{Input: q.Root}, q.Root.Columns()
	for i, c := range table.Columns {
		var expr plan.Expr
		if value, changes := values[c.Number]; changes {
			value.Columns, value.IDs = held, &q.IDs
			if expr, err = d.bind(value, old); err != nil {
				return err
			}
		} else {
			expr = held[slices.IndexFunc(old.Columns, func(was catalog.Column) bool {
				return was.Number == c.Number
			})].Ref()
		}
		table.Columns[i].Missing = nil
		project.Items = append(project.Items, plan.Item{Column: q.IDs.Column(c.Name, expr.Type()), Expr: expr})
	}
	q.Root = project
	if err := d.reshape(table); err != nil {
		return err
	}
	if err := d.empty(table); err != nil {
		return err
	}
	_, err = d.load(table, &sql.Query{Plan: q})
	return err
}

// forbid fails with violation if a table has a row for which a condition is true.
func (d *definer) forbid(table *catalog.Relation, violation error, condition func(*plan.Query) (plan.Expr, error)) error {
	q, err := d.scan(table)
	if err != nil || d.view.Data(table.OID).Rows() == 0 {
		return err
	}
	cond, err := condition(&q)
	if err != nil {
		return err
	}
	q.Root = &plan.Project{Input: &plan.Filter{Input: q.Root, Conds: []plan.Expr{cond}}}
	return d.req.Runner.RunAtomically(d.ctx, q, func(*vector.Batch) error { return violation })
}

func (d *definer) verifyCheck(table *catalog.Relation, c *catalog.Constraint) error {
	violation := pgerror.New(pgerror.CheckViolation,
		"check constraint \"%s\" of relation \"%s\" is violated by some row", c.Name, table.Name)
	return d.forbid(table, violation, func(q *plan.Query) (plan.Expr, error) {
		expr, err := sql.ParseExpr(c.Expr)
		if err != nil {
			return nil, err
		}
		holds, err := d.bind(sql.ExprRequest{Expr: expr, Clause: inCheck, Type: types.Bool, Columns: q.Root.Columns(), IDs: &q.IDs}, table)
		return &plan.Not{Arg: holds}, err
	})
}

func (d *definer) verifyNotNull(table *catalog.Relation, c *catalog.Column) error {
	violation := pgerror.New(pgerror.NotNullViolation,
		"column \"%s\" of relation \"%s\" contains null values", c.Name, table.Name)
	return d.forbid(table, violation, func(q *plan.Query) (plan.Expr, error) {
		columns := q.Root.Columns()
		return &plan.IsNull{Arg: columns[slices.IndexFunc(columns, func(held plan.Column) bool { return held.Name == c.Name })].Ref()}, nil
	})
}

// setNotNull changes a column of table, which is a copy, once its rows allow.
func (d *definer) setNotNull(table *catalog.Relation, c *catalog.Column) error {
	if c.NotNull {
		return nil
	}
	c.NotNull = true
	return d.verifyNotNull(table, c)
}
