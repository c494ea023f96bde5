package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// isHypothetical reports whether a call asks where a row would rank if it were added to its group.
func isHypothetical(name string, syntax *pg.FuncCall) bool {
	return syntax.AggWithinGroup && slices.Contains([]string{"rank", "dense_rank", "percent_rank", "cume_dist"}, name)
}

// hypothetical binds such a call as a count of the rows that come before the
// hypothetical one, which needs no sort and can be split among nodes.
func (b *binder) hypothetical(name string, syntax *pg.FuncCall) plan.Expr {
	at := syntax.Location
	row, keys := b.hypotheticalRow(name, syntax)
	if syntax.Over != nil {
		b.unsupported(at, "OVER for ordered-set aggregate %s", name)
	}
	if b.err != nil {
		return invalid()
	}
	b.addDirectArgs(b.aggregateLevel(sortExprs(keys), "aggregate functions", at), row, at)
	var uses repeater
	for i := range keys {
		row[i], keys[i].expr = uses.repeat(b, row[i]), uses.repeat(b, keys[i].expr)
	}
	count := func(distinct bool, args ...plan.Expr) plan.Expr {
		r := b.resolve("count", args, nil, at)
		if b.err != nil {
			return invalid()
		}
		return b.aggregateFunc(r, &pg.FuncCall{AggFilter: syntax.AggFilter, AggDistinct: distinct, Location: at})
	}
	var counted plan.Expr = plan.Bool(true)
	if name == "dense_rank" {
		counted = b.record(anonymous(sortExprs(keys)))
	}
	before := count(name == "dense_rank", uses.around(onlyIf(precedes(keys, row, name == "cume_dist"), counted)))
	plusOne := func(n plan.Expr) plan.Expr { return b.operator("+", n, plan.Int8(1), at) }
	switch name {
	case "percent_rank":
		total := count(false)
		nonzero := &plan.Case{
			Whens: []plan.When{{Cond: &plan.Compare{Op: plan.Eq, Left: total, Right: plan.Int8(0)}, Result: plan.Int8(1)}},
			Else:  total, T: types.Int8,
		}
		return b.operator("/", b.fit(before, types.Float8), nonzero, at)
	case "cume_dist":
		return b.operator("/", b.fit(plusOne(before), types.Float8), plusOne(count(false)), at)
	}
	return plusOne(before)
}

// hypotheticalRow binds the values of the row and the keys, each pair at one type.
func (b *binder) hypotheticalRow(name string, syntax *pg.FuncCall) ([]plan.Expr, []sortKey) {
	if len(syntax.Args) != len(syntax.AggOrder) {
		b.fail(syntax.Location, pgerror.UndefinedFunction, "function %s needs as many arguments as WITHIN GROUP has keys", name)
		return nil, nil
	}
	row, keys := b.exprs(syntax.Args), make([]sortKey, len(syntax.AggOrder))
	for i, node := range syntax.AggOrder {
		pair, _ := b.unify("WITHIN GROUP", []plan.Expr{b.expr(node.GetSortBy().Node), row[i]})
		pair, _ = b.inOrder(pair[0].Type(), pair...)
		keys[i], row[i] = b.sortKey(pair[0], node.GetSortBy()), pair[1]
	}
	return row, keys
}

// precedes is true where keys sort before row and, if ties is set, where they equal it.
func precedes(keys []sortKey, row []plan.Expr, ties bool) plan.Expr {
	result := &plan.Case{Else: plan.Bool(ties), T: types.Bool}
	for i, key := range keys {
		op, nullSide := plan.Lt, row[i]
		if key.descending {
			op = plan.Gt
		}
		if key.nullsFirst {
			nullSide = key.expr
		}
		result.Whens = append(result.Whens, plan.When{
			Cond:   &plan.Compare{Op: plan.Distinct, Left: key.expr, Right: row[i]},
			Result: &plan.Coalesce{Args: []plan.Expr{&plan.Compare{Op: op, Left: key.expr, Right: row[i]}, &plan.IsNull{Arg: nullSide}}, T: types.Bool},
		})
	}
	return result
}
