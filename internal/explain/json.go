package explain

import (
	"strings"

	"github.com/dfd-sql/dfd/internal/plan"
)

// Document is what EXPLAIN (FORMAT JSON) gives for a query, in the shape of PostgreSQL's, which tools draw.
type Document struct {
	Plan Step `json:"Plan"`
	*Timing
}

// Timing is the part of a [Document] that only ANALYZE has, in milliseconds.
type Timing struct {
	Planning  float64    `json:"Planning Time"`
	Triggers  []struct{} `json:"Triggers"`
	Execution float64    `json:"Execution Time"`
}

// Step is a node of the plan, under the name of the nearest kind that PostgreSQL has.
type Step struct {
	Type         string `json:"Node Type"`
	Strategy     string `json:"Strategy,omitempty"`
	PartialMode  string `json:"Partial Mode,omitempty"`
	Relationship string `json:"Parent Relationship,omitempty"`
	Parallel     bool   `json:"Parallel Aware"`
	Async        bool   `json:"Async Capable"`
	JoinType     string `json:"Join Type,omitempty"`
	Relation     string `json:"Relation Name,omitempty"`
	CTE          string `json:"CTE Name,omitempty"`
	Alias        string `json:"Alias,omitempty"`

	// The planner has no unit of cost, so TotalCost counts the rows that it expects here and below.
	StartupCost float64 `json:"Startup Cost"`
	TotalCost   float64 `json:"Total Cost"`
	Rows        int64   `json:"Plan Rows"`
	Width       int     `json:"Plan Width"`
	*Actual

	Output     []string `json:"Output,omitempty"`
	GroupKey   []string `json:"Group Key,omitempty"`
	SortKey    []string `json:"Sort Key,omitempty"`
	HashCond   string   `json:"Hash Cond,omitempty"`
	JoinFilter string   `json:"Join Filter,omitempty"`
	Filter     string   `json:"Filter,omitempty"`
	// Description is the node as the text format has it.
	Description string `json:"Description"`
	Inputs      []Step `json:"Plans,omitempty"`
}

// Actual is what ANALYZE has measured of a [Step]. Times are in milliseconds.
type Actual struct {
	StartupTime float64 `json:"Actual Startup Time"`
	TotalTime   float64 `json:"Actual Total Time"`
	Rows        int64   `json:"Actual Rows"`
	Loops       int     `json:"Actual Loops"`
}

// Steps describes plans as [Step]s.
type Steps struct {
	// Sender is as in [Options].
	Sender func(*plan.Receive) plan.Node
	// Width returns the bytes of a node's rows, and Measure what was measured of it, or nil.
	Width   func(plan.Node) float64
	Measure func(plan.Node) *Actual
}

// Of returns the tree under n.
func (s Steps) Of(n plan.Node) Step {
	title, details, shown := Node(n)
	if !shown {
		return s.Of(plan.Inputs(n)[0])
	}
	const maxRows = 1e18
	rows := int64(min(n.Meta().Estimate+0.5, maxRows))
	step := stepOf(n)
	step.Rows, step.TotalCost, step.Width, step.Actual = rows, float64(rows), int(s.Width(n)), s.Measure(n)
	step.Output = each(n.Columns(), name)
	step.Description = strings.Join(append([]string{title}, details...), "; ")

	inputs := plan.Inputs(n)
	if receive, ok := n.(*plan.Receive); ok {
		if sender := s.Sender(receive); sender != nil {
			inputs = append(inputs, sender)
		}
	}
	for i, input := range inputs {
		child := s.Of(input)
		child.Relationship = relationship(n, i)
		step.TotalCost += child.TotalCost
		step.Inputs = append(step.Inputs, child)
	}
	return step
}

func relationship(parent plan.Node, input int) string {
	if _, isUnion := parent.(*plan.Union); isUnion {
		return "Member"
	}
	if input == 0 {
		return "Outer"
	}
	return "Inner"
}

func stepOf(n plan.Node) Step {
	switch n := n.(type) {
	case *plan.Scan:
		filter := conditions(append(n.Taken[:len(n.Taken):len(n.Taken)], n.Conds...))
		return Step{Type: "Seq Scan", Relation: n.Name, Alias: n.Name, Filter: filter}
	case *plan.Values:
		return Step{Type: "Values Scan", Alias: "*VALUES*"}
	case *plan.Filter:
		return Step{Type: "Result", Filter: conditions(n.Conds)}
	case *plan.Project, *plan.With:
		return Step{Type: "Result"}
	case *plan.Join:
		return stepOfJoin(n)
	case *plan.Aggregate:
		step := Step{Type: "Aggregate", Strategy: "Plain", GroupKey: each(n.Keys, name)}
		step.PartialMode = [...]string{"Simple", "Partial", "Finalize"}[n.Phase]
		if len(n.Keys) > 0 {
			step.Strategy = "Hashed"
		}
		return step
	case *plan.Sort:
		return Step{Type: "Sort", SortKey: each(n.Keys, func(k plan.SortKey) string { return SortKeys([]plan.SortKey{k}) })}
	case *plan.Limit:
		return Step{Type: "Limit"}
	case *plan.Window:
		return Step{Type: "WindowAgg"}
	case *plan.Union:
		return Step{Type: "Append"}
	case *plan.Unnest:
		return Step{Type: "ProjectSet"}
	case *plan.Shared:
		return Step{Type: "CTE Scan", CTE: n.Name, Alias: n.Name}
	case *plan.Recursive:
		return Step{Type: "Recursive Union"}
	case *plan.Write:
		return Step{Type: "ModifyTable", Relation: n.Name, Alias: n.Name}
	case *plan.Receive:
		if len(n.Order) > 0 {
			return Step{Type: "Gather Merge"}
		}
		return Step{Type: "Gather"}
	}
	return Step{Type: "Custom Scan"}
}

func stepOfJoin(n *plan.Join) Step {
	step := Step{Type: "Nested Loop", JoinType: "Left", JoinFilter: conditions(n.On)}
	switch n.Kind {
	case plan.InnerJoin, plan.AsOfJoin:
		step.JoinType = "Inner"
	case plan.FullJoin:
		step.JoinType = "Full"
	case plan.SemiJoin:
		step.JoinType = "Semi"
	case plan.AntiJoin:
		step.JoinType = "Anti"
	}
	if len(n.Keys) > 0 {
		step.Type = "Hash Join"
		step.HashCond = joined(n.Keys, " AND ", func(k plan.JoinKey) string {
			return "(" + name(k.Left) + " = " + name(k.Right) + ")"
		})
	}
	return step
}

func each[T any](elements []T, text func(T) string) (texts []string) {
	for _, element := range elements {
		texts = append(texts, text(element))
	}
	return texts
}
