package write

import (
	"context"

	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/iceberg"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// A table of an external schema takes the same plans and receipts as a managed one, but
// has no keys and no locks. Its commit finds out whether others have changed the same rows.

// externalPart is what a part has if it writes such a table.
type externalPart struct {
	*external.Change
	target   iceberg.Target
	receipts [][]byte
}

// prepareExternal returns the part that has a number among those of its statement.
func (s *Statement) prepareExternal(ctx context.Context, w *sql.Write, c *external.Change, number int) (*part, error) {
	if err := s.MayChange(w.Command); err != nil {
		return nil, err
	}
	if err := s.Txn.MayChangeExternal(c.Schema, c.Name); err != nil {
		return nil, err
	}
	target, err := c.Draft.Target(ctx)
	if err != nil {
		return nil, err
	}
	target.Part, target.HasActions = number, w.HasActions
	p := &part{Write: w, external: &externalPart{Change: c, target: target}}
	if !p.addsRows() {
		p.external.target.Partition, p.external.target.SortedBy = nil, nil
	}
	return p, nil
}

// LoadExternal is [Statement.Load] for a table of an external schema. The transaction gets the change with those rows.
func (s *Statement) LoadExternal(ctx context.Context, c *external.Change, q *sql.Query) (int64, error) {
	if err := s.Txn.ChangeExternal(c); err != nil {
		return 0, err
	}
	view := s.Txn.View()
	parts, err := s.prepare(ctx, view, q.Writes)
	if err != nil {
		return 0, err
	}
	loading := q.Plan
	w := &sql.Write{Command: "INSERT", Receipt: loading.IDs.Column("receipt", types.Bytea)}
	load, err := s.prepareExternal(ctx, w, c, len(parts))
	if err != nil {
		return 0, err
	}
	loading.Root = q.Into(&loading.IDs, func(rows plan.Node) plan.Node {
		values := castTo(&loading.IDs, rows, load.external.target.Columns)
		receipts := []plan.Column{w.Receipt}
		return &plan.Write{Name: "Insert on " + c.Name, Input: values, From: values.Columns(), Cols: receipts}
	})
	_, err = s.execute(ctx, view, append(parts, load), loading, nil)
	return load.receipt.Count, err
}

// castTo gives the columns of rows the types of a target's. Its writers fit nested values themselves.
func castTo(ids *plan.IDs, rows plan.Node, columns []iceberg.TargetColumn) plan.Node {
	project := &plan.Project{Input: rows}
	for i, from := range rows.Columns() {
		var value plan.Expr = from.Ref()
		if to := columns[i].Type; !from.T.Equal(to) && !to.IsNested() {
			value = &plan.Cast{Arg: value, T: to}
		}
		project.Items = append(project.Items, plan.Item{Column: ids.Column(columns[i].Name, value.Type()), Expr: value})
	}
	return project
}

// applyExternal adds to the transaction the receipts of the parts that write external tables.
func (s *Statement) applyExternal(ctx context.Context, parts []*part) error {
	var changes []*external.Change
	receipts := map[*iceberg.Draft][][]byte{}
	for _, p := range parts {
		// A load ends a step of its draft, even if it has no rows.
		if p.external == nil || p.receipt.Count == 0 && p.Table != nil {
			continue
		}
		if receipts[p.external.Draft] == nil {
			changes = append(changes, p.external.Change)
		}
		receipts[p.external.Draft] = append(receipts[p.external.Draft], p.external.receipts...)
	}
	for _, c := range changes {
		if now := s.Txn.View().External(); now.IsTo(c.Schema, c.Name) && now.Draft != c.Draft {
			return pgerror.Unsupported("changing Iceberg table \"%s\" from within a statement that changes it", c.Name)
		}
		draft, err := c.Draft.Apply(ctx, receipts[c.Draft])
		if err != nil {
			return err
		}
		if err := s.Txn.ChangeExternal(c.With(draft)); err != nil {
			return err
		}
	}
	return s.Txn.View().CheckAtomic()
}
