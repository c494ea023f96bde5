package extension

import (
	"context"
	"fmt"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/operator"
)

// AddRule registers a planner rule.
func (r *Registry) AddRule(extension string, rule operator.Rule) error {
	o, err := r.claim(extension, "rule", rule.Name)
	if err == nil && rule.Apply == nil {
		err = fmt.Errorf("%s is incomplete", o)
	}
	r.rules = append(r.rules, registered[operator.Rule]{rule, o})
	return err
}

// Rewriter returns what applies each rule in turn to every part of a plan that
// has no subqueries. It is nil if there are no rules.
func (r *Registry) Rewriter() func(context.Context, plan.Node, *plan.IDs) (plan.Node, error) {
	if len(r.rules) == 0 {
		return nil
	}
	return r.rewrite
}

func (r *Registry) rewrite(ctx context.Context, root plan.Node, ids *plan.IDs) (plan.Node, error) {
	for _, rule := range r.rules {
		w := &rewriter{Registry: r, ctx: ctx, ids: ids, rule: rule, shown: map[plan.Node]*operator.Plan{}, behind: map[*operator.Plan]plan.Node{}}
		if root = w.rewrite(root); w.err != nil {
			return nil, w.err
		}
	}
	return root, nil
}

// rewriter applies one rule.
type rewriter struct {
	*Registry
	ctx  context.Context
	ids  *plan.IDs
	rule registered[operator.Rule]
	err  error
	// shown has what the rule sees of each node, and behind is its inverse.
	shown  map[plan.Node]*operator.Plan
	behind map[*operator.Plan]plan.Node
}

func (w *rewriter) rewrite(n plan.Node) plan.Node {
	if n = plan.MapInputs(n, w.rewrite); w.err != nil {
		return n
	}
	p := w.show(n)
	var replacement *operator.Plan
	w.err = w.rule.owner.call(w.ctx, func() (err error) {
		replacement, err = w.rule.it.Apply(w.ctx, p)
		return err
	})
	if w.err != nil || replacement == nil || replacement == p {
		return n
	}
	var replaced plan.Node
	if replaced, w.err = w.replace(n, replacement); w.err != nil {
		return n
	}
	return replaced
}

func (w *rewriter) show(n plan.Node) *operator.Plan {
	if p := w.shown[n]; p != nil {
		return p
	}
	p := &operator.Plan{Schema: sqlarrow.Schema(fieldsOf(n.Columns()))}
	w.shown[n], w.behind[p] = p, n
	if !n.Traits().Scoped {
		for _, input := range plan.Inputs(n) {
			p.Inputs = append(p.Inputs, w.show(input))
		}
	}
	switch n := n.(type) {
	case *plan.Scan:
		if len(n.Conds) == 0 && !n.Sample.IsSet() {
			p.Kind, p.Table = operator.Scan, n.Name
		}
	case *plan.Aggregate:
		showAggregate(p, n)
	case *plan.Sort:
		if n.Limit == 0 {
			p.Kind = operator.Sort
			for _, k := range n.Keys {
				p.Keys = append(p.Keys, operator.Key{Column: plan.IndexOf(n.Input.Columns(), k.ID), Descending: k.Descending, NullsFirst: k.NullsFirst})
			}
		}
	case *plan.Custom:
		p.Kind, p.Node = operator.Custom, n.Operator.(*node).inner
	}
	return p
}

func showAggregate(p *operator.Plan, n *plan.Aggregate) {
	if slices.ContainsFunc(n.Calls, func(c plan.AggregateCall) bool { return c.Distinct || c.Filter.ID != 0 || len(c.OrderBy) > 0 }) {
		return
	}
	p.Kind = operator.Aggregate
	for _, at := range plan.Positions(n.Input.Columns(), n.Keys) {
		p.Keys = append(p.Keys, operator.Key{Column: at})
	}
	for _, c := range n.Calls {
		p.Calls = append(p.Calls, operator.Call{Function: c.Func.Name, Args: plan.Positions(n.Input.Columns(), c.Args)})
	}
}

// replace returns the plan for p, with the columns of old.
func (w *rewriter) replace(old plan.Node, p *operator.Plan) (plan.Node, error) {
	if w.behind[p] != nil {
		return nil, w.rule.owner.broke("must put a new node on top of what it returns")
	}
	// A column that old yields twice is defined only once.
	columns, kept := append([]plan.Column{}, old.Columns()...), plan.ColumnSet{}
	for i, c := range columns {
		if kept.Has(c.ID) {
			columns[i] = w.ids.Column(c.Name, c.T)
		}
		kept.Add(c.ID)
	}
	c, err := w.build(p, columns, 0)
	if err != nil {
		return nil, err
	}
	if c.Ordered = plan.IsOrdered(old); c.Ordered {
		if c.Division == plan.Stateless {
			c.Partitions = 1
		}
		c.Division = plan.Whole
	}
	if len(columns) == kept.Len() {
		return c, nil
	}
	return &plan.Project{Input: c, Items: plan.Keep(old.Columns()...)}, nil
}

// maxNewDepth bounds the nesting of one replacement, which might be a cycle.
const maxNewDepth = 100

func (w *rewriter) build(p *operator.Plan, columns []plan.Column, depth int) (*plan.Custom, error) {
	if p == nil || p.Node == nil || depth > maxNewDepth {
		return nil, w.rule.owner.broke("returned a plan that is not a tree of new nodes over the plans that it was shown")
	}
	inputs := make([]plan.Node, len(p.Inputs))
	for i, input := range p.Inputs {
		var err error
		if existing := w.behind[input]; existing != nil {
			// The replacement takes over the old columns, and may use an input twice.
			inputs[i], _ = plan.Clone(existing, w.ids)
		} else if inputs[i], err = w.build(input, nil, depth+1); err != nil {
			return nil, err
		}
	}
	return w.custom(w.ctx, p.Node, inputs, columns, w.ids)
}
