// Package explain writes plans for people: EXPLAIN's output, and the golden
// plans of tests.
//
// Each node is one line with what it does, and perhaps indented lines of detail.
// Its inputs hang below it. Projections that only drop columns are left out.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/plan"
)

// Options say what to write besides the plan itself.
type Options struct {
	// Note, if not nil, returns text for the end of a node's first line.
	Note func(plan.Node) string
	// Sender, if not nil, returns the plan to hang below a Receive, or nil.
	Sender func(*plan.Receive) plan.Node
}

// Lines returns the tree under root.
func Lines(root plan.Node, options Options) []string {
	w := writer{Options: options}
	w.tree(root, "", "")
	return w.lines
}

// Estimate is a Note with the rows that the planner expects.
func Estimate(n plan.Node) string { return fmt.Sprintf("(about %.0f rows)", n.Meta().Estimate) }

type writer struct {
	Options
	lines []string
}

// tree writes n after the prefix first, and what is below it after rest.
func (w *writer) tree(n plan.Node, first, rest string) {
	title, details, shown := Node(n)
	if !shown {
		w.tree(plan.Inputs(n)[0], first, rest)
		return
	}
	if w.Note != nil {
		title = strings.TrimSpace(title + "  " + w.Note(n))
	}
	w.lines = append(w.lines, first+title)
	inputs := plan.Inputs(n)
	if receive, ok := n.(*plan.Receive); ok && w.Sender != nil {
		if sender := w.Sender(receive); sender != nil {
			inputs = append(inputs, sender)
		}
	}
	indent := "  "
	if len(inputs) > 0 {
		indent = "│ "
	}
	for _, detail := range details {
		w.lines = append(w.lines, rest+indent+detail)
	}
	for i, input := range inputs {
		if i < len(inputs)-1 {
			w.tree(input, rest+"├─ ", rest+"│  ")
		} else {
			w.tree(input, rest+"└─ ", rest+"   ")
		}
	}
}

// Node returns the lines of n alone, unless it is one that is left out.
func Node(n plan.Node) (title string, details []string, shown bool) {
	if p, ok := n.(*plan.Project); ok && !slices.ContainsFunc(p.Items, func(it plan.Item) bool { return !it.Kept() }) {
		return "", nil, false
	}
	title, details = describe(n)
	return title, details, true
}

func describe(n plan.Node) (title string, details []string) {
	switch n := n.(type) {
	case *plan.Scan:
		return describeScan(n)
	case *plan.Values:
		return fmt.Sprintf("Values (%s): %d", Columns(n.Cols), len(n.Rows)), nil
	case *plan.Filter:
		return "Filter " + conditions(n.Conds), nil
	case *plan.Project:
		return "Project " + list(slices.DeleteFunc(slices.Clone(n.Items), plan.Item.Kept), item), nil
	case *plan.Join:
		return describeJoin(n)
	case *plan.Aggregate:
		title = [...]string{"Aggregate", "Partial aggregate", "Final aggregate"}[n.Phase]
		return title + prefixed(" by ", Columns(n.Keys)), labelled("", list(n.Calls, aggregateCall))
	case *plan.Sort:
		if n.Limit > 0 {
			return fmt.Sprintf("Top %d by %s", n.Limit, SortKeys(n.Keys)), nil
		}
		return "Sort by " + SortKeys(n.Keys), nil
	case *plan.Limit:
		return "Limit" + prefixed(" ", Expr(n.Count)) + prefixed(" offset ", Expr(n.Offset)), nil
	case *plan.Window:
		title = "Window" + prefixed(" per ", Columns(n.PartitionBy)) + prefixed(" in order of ", SortKeys(n.OrderBy))
		return title, []string{list(n.Calls, windowCall)}
	case *plan.Label:
		if len(n.Keys) > 0 {
			return fmt.Sprintf("Hash %s into %d buckets", Columns(n.Keys), n.Buckets), nil
		}
		return "Number the rows", nil
	case *plan.RangeSample:
		return "Sample" + prefixed(" ", Columns(n.Keys)), nil
	case *plan.RangeAssign:
		return fmt.Sprintf("Cut into %d ranges", n.Count) + prefixed(" of ", SortKeys(n.Keys)), nil
	case *plan.RangeSummary:
		return "Summarize each range", nil
	case *plan.RangeCarry:
		return "Carry totals from range to range", nil
	case *plan.RangeWindow:
		return "Window by ranges" + prefixed(" in order of ", SortKeys(n.OrderBy)), []string{list(n.Calls, windowCall)}
	case *plan.Barrier:
		return "Barrier", nil
	case *plan.Union:
		return "Union all", nil
	case *plan.Unnest:
		return "Unnest " + list(n.Calls, func(c plan.SetCall) string {
			return c.Func.Name + "(" + Columns(c.Args) + ")"
		}), nil
	case *plan.OuterRows:
		return "Outer rows (" + Columns(n.Cols) + ")", nil
	case *plan.With:
		return "With " + n.Name, nil
	case *plan.Shared:
		return fmt.Sprintf("Read %s (%s)", n.Name, Columns(n.Cols)), nil
	case *plan.Recursive:
		return "Recursive " + n.Name, nil
	case *plan.Custom:
		return fmt.Sprintf("Custom %s (%s)", n.Name, Columns(n.Cols)), labelled("", n.Detail)
	case *plan.Write:
		return "Write" + prefixed(": ", n.Name), nil
	case *plan.Receive:
		return fmt.Sprintf("%s from stage %d", n.Kind, n.Stage) + prefixed(", merged by ", SortKeys(n.Order)), nil
	}
	return fmt.Sprintf("%T", n), nil
}

func describeScan(n *plan.Scan) (title string, details []string) {
	if n.Sample.IsSet() {
		details = []string{fmt.Sprintf("samples %s%% with the seed %s", Expr(n.Sample.Percentage), Expr(n.Sample.Seed))}
	}
	return fmt.Sprintf("Scan %s (%s)", n.Name, Columns(n.Cols)), slices.Concat(details,
		labelled("at the source ", conditions(n.Taken)), labelled("where ", conditions(n.Conds)),
		labelled("keeps keys ", keyFilters(n.KeyFilters)))
}

func windowCall(c plan.WindowCall) string {
	call := c.Func.Name + "(" + Columns(c.Args) + ")"
	if c.IgnoreNulls {
		return call + " ignoring NULLs"
	}
	return call
}

func describeJoin(n *plan.Join) (title string, details []string) {
	method := "Loop"
	switch {
	case n.IsBatched():
		method = "Batch-by-batch"
	case n.Lateral:
		method = "Row-by-row"
	case len(n.Keys) > 0:
		method = "Hash"
	case n.Kind.IsAsOf():
		method = "Sorted"
	case len(n.Searches) > 0:
		method = "Search"
	}
	title = fmt.Sprintf("%s join, %s", method, n.Kind) + prefixed(" on ", list(n.Keys, func(k plan.JoinKey) string {
		op := plan.Eq
		if k.NullsEqual {
			op = plan.NotDistinct
		}
		return Expr(&plan.Compare{Op: op, Left: k.Left.Ref(), Right: k.Right.Ref()})
	}))
	if n.NullAware {
		title += ", NULL-aware"
	}
	if n.BuildLeft {
		title += ", building the first input"
	}
	if n.Kind.IsAsOf() {
		details = labelled("nearest by ", Expr(&plan.Compare{Op: n.AsOf.Op, Left: n.AsOf.Left, Right: n.AsOf.Right}))
	}
	return title, slices.Concat(details,
		labelled("where ", conditions(n.On)), labelled("marks ", Expr(n.Test)), searches(n.Searches),
		labelled("only if ", Expr(n.Guard)), labelled("offers keys ", keyFilters(n.KeyFilters)))
}

// searches names the terms of the first few.
func searches(all []plan.Search) (lines []string) {
	const shown = 4
	for _, s := range all[:min(len(all), shown)] {
		var terms []plan.Expr
		for _, i := range s.Terms {
			terms = append(terms, s.Conds[i])
		}
		lines = append(lines, labelled("searches by ", conditions(terms))...)
	}
	if len(all) > shown {
		lines = append(lines, fmt.Sprintf("and in %d more ways", len(all)-shown))
	}
	return lines
}

func item(it plan.Item) string {
	if text := Expr(it.Expr); text != name(it.Column) {
		return name(it.Column) + " := " + text
	}
	return name(it.Column)
}

func aggregateCall(c plan.AggregateCall) string {
	args := Columns(c.Args)
	if c.Distinct {
		args = "DISTINCT " + args
	}
	text := c.Func.Name + "(" + args + prefixed(" ORDER BY ", SortKeys(c.OrderBy)) + ")"
	if c.Filter.ID != 0 {
		text += " FILTER " + name(c.Filter)
	}
	return text
}

func keyFilters(filters []plan.KeyFilter) string {
	return list(filters, func(f plan.KeyFilter) string { return fmt.Sprintf("#%d: %s", f.ID, name(f.Column)) })
}

// SortKeys writes an ORDER BY list.
func SortKeys(keys []plan.SortKey) string {
	return list(keys, func(k plan.SortKey) string {
		text := name(k.Column)
		if k.Descending {
			text += " DESC"
		}
		switch {
		case k.NullsFirst && !k.Descending:
			text += " NULLS FIRST"
		case !k.NullsFirst && k.Descending:
			text += " NULLS LAST"
		}
		return text
	})
}

// Columns writes the names of columns.
func Columns(columns []plan.Column) string { return list(columns, name) }

func name(c plan.Column) string {
	if c.Name == "" || c.Name == "?column?" {
		return fmt.Sprintf("c%d", c.ID)
	}
	return c.Name
}

func list[T any](elements []T, text func(T) string) string { return joined(elements, ", ", text) }

// joined writes a list, cutting one that nobody would read to its end.
func joined[T any](elements []T, separator string, text func(T) string) string {
	const longest = 50
	var texts []string
	for _, element := range elements[:min(len(elements), longest)] {
		texts = append(texts, text(element))
	}
	if more := len(elements) - longest; more > 0 {
		texts = append(texts, fmt.Sprintf("... %d more", more))
	}
	return strings.Join(texts, separator)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func labelled(label, text string) []string {
	if text == "" {
		return nil
	}
	return []string{label + text}
}
