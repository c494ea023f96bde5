package bind

import "github.com/dfd-sql/dfd/internal/plan"

// sampled returns the scan with a repeatable sample. Every thread of a scan computes the
// arguments for itself, so one that must run only once becomes a column to the scan's left.
func (b *binder) sampled(scan plan.Scan, percentage, seed plan.Expr) plan.Node {
	arguments := &plan.Project{Input: plan.OneRow()}
	once := func(name string, e plan.Expr) plan.Expr {
		if !plan.HasSubquery(e) && !plan.IsVolatile(e) {
			return e
		}
		column := b.ids.Column(name, e.Type())
		arguments.Items = append(arguments.Items, plan.Item{Column: column, Expr: e})
		return column.Ref()
	}
	scan.Sample = plan.Sample{Percentage: once("percentage", percentage), Seed: once("seed", seed)}
	if len(arguments.Items) == 0 {
		return &scan
	}
	return &plan.Join{Left: arguments, Right: &scan, Lateral: true}
}
