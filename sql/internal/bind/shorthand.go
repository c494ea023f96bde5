package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// shorthand returns node as the call that the parser has made of the named shorthand, or nil if it is anything else.
func shorthand(node *pg.Node, name string) *pg.FuncCall {
	call := node.GetFuncCall()
	if call == nil || !slices.Equal(stringsOf(call.Funcname), []string{parse.Schema, name}) || decoration(call) != "" {
		return nil
	}
	return call
}

// shorthandInFrom is shorthand for an item of FROM.
func shorthandInFrom(node *pg.Node, name string) *pg.FuncCall {
	item := node.GetRangeFunction()
	if len(item.GetFunctions()) != 1 || item.Ordinality || item.Coldeflist != nil {
		return nil
	}
	return shorthand(item.Functions[0].GetList().Items[0], name)
}

// misplaced has the error for a shorthand that no clause has taken, by the name of its call.
var misplaced = map[string]string{
	parse.AllColumns:  "ALL must be the only item in the GROUP BY or ORDER BY of a query",
	parse.AsOfJoin:    "ASOF must come before JOIN",
	parse.Exclude:     "EXCLUDE must end an item of a select list that is a star",
	parse.IgnoreNulls: "IGNORE NULLS must come once, after the arguments of a window function",
	parse.Qualify:     "QUALIFY must come after the WINDOW clause",
	parse.Summarize:   "SUMMARIZE takes one table, path or query",
}

// positions returns the items of GROUP BY or ORDER BY that number those of targets for which keep holds.
func positions(targets []target, at int32, keep func(target) bool) (items []*pg.Node) {
	for i, t := range targets {
		if keep(t) {
			items = append(items, pg.MakeAConstIntNode(int64(i+1), at))
		}
	}
	return items
}

// expandGroupByAll returns the items of GROUP BY. ALL stands for each output that
// reads the rows of FROM, and holds no aggregate or window function.
func (b *binder) expandGroupByAll(s *selection, items []*pg.Node) []*pg.Node {
	if len(items) != 1 || shorthand(items[0], parse.AllColumns) == nil {
		return items
	}
	return positions(s.targets, startOf(items[0]), func(t target) bool {
		reads := func(kind originKind) bool {
			_, found := b.find(b.level, kind, t.expr)
			return found
		}
		return reads(fromInput) && !reads(fromAggregate) && !reads(fromWindow)
	})
}

// expandOrderByAll returns the items of ORDER BY. ALL stands for every output, each in the same direction.
func expandOrderByAll(s *selection, items []*pg.Node) []*pg.Node {
	if len(items) != 1 || shorthand(items[0].GetSortBy().Node, parse.AllColumns) == nil {
		return items
	}
	all := items[0].GetSortBy()
	keys := positions(s.targets, startOf(all.Node), func(target) bool { return true })
	return mapSlice(keys, func(key *pg.Node) *pg.Node {
		return &pg.Node{Node: &pg.Node_SortBy{SortBy: &pg.SortBy{
			Node: key, SortbyDir: all.SortbyDir, SortbyNulls: all.SortbyNulls, UseOp: all.UseOp, Location: all.Location,
		}}}
	})
}

// cutIgnoreNulls returns the arguments of a call without its IGNORE NULLS, and that if it has one.
func cutIgnoreNulls(call *pg.FuncCall) (args []*pg.Node, ignore *pg.FuncCall) {
	if last := len(call.Args) - 1; last >= 0 && call.Over != nil {
		if ignore := shorthand(call.Args[last], parse.IgnoreNulls); ignore != nil {
			return call.Args[:last], ignore
		}
	}
	return call.Args, nil
}

// ignoresNulls reports whether a call of f says IGNORE NULLS, and fails if it may not.
func (b *binder) ignoresNulls(f *function.Func, call *pg.FuncCall) bool {
	_, ignore := cutIgnoreNulls(call)
	if ignore != nil && !slices.Contains([]string{"lag", "lead", "first_value", "last_value", "nth_value"}, f.Name) {
		err := pgerror.Unsupported("IGNORE NULLS for %s", f.Name)
		if f.Aggregate != nil {
			err = err.WithHint("For an aggregate, write FILTER (WHERE x IS NOT NULL).")
		}
		b.report(err, ignore.Location)
	}
	return ignore != nil
}
