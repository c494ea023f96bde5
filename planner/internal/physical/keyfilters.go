package physical

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// AddKeyFilters lets each join tell the scans on its probe side which keys it
// can match, unless it has to yield the probe rows that match nothing.
func AddKeyFilters(c *rule.Context, root plan.Node) plan.Node {
	return mapJoins(root, func(j *plan.Join) {
		dropsUnmatched := j.Kind == plan.InnerJoin || j.Kind == plan.SemiJoin || j.Kind == plan.AsOfJoin
		if j.Kind == plan.FullJoin || !j.BuildLeft && !dropsUnmatched {
			return
		}
		for _, key := range j.Keys {
			build, probe, built, probed := j.Right, &j.Left, key.Right, key.Left
			if j.BuildLeft {
				build, probe, built, probed = j.Left, &j.Right, key.Left, key.Right
			}
			if key.NullsEqual {
				continue
			}
			f := filterPusher{id: c.IDs.Next(), keys: rowsOf(build)}
			if pushed := f.push(*probe, probed); pushed != *probe {
				*probe = pushed
				j.KeyFilters = append(slices.Clip(j.KeyFilters), plan.KeyFilter{ID: f.id, Column: built})
			}
		}
	})
}

// filterPusher finds the scans that one filter applies to.
type filterPusher struct {
	id   int32
	keys float64
}

// push returns n with the filter on every scan whose rows, if they fail it,
// could only lead to rows of n in which column fails it or is NULL.
func (f filterPusher) push(n plan.Node, column plan.Column) plan.Node {
	if plan.IndexOf(n.Columns(), column.ID) < 0 {
		return n
	}
	into := func(input plan.Node) plan.Node { return f.push(input, column) }
	switch n := n.(type) {
	case *plan.Scan:
		if n.Table.Rows() > f.keys {
			scan := *n
			scan.KeyFilters = append(slices.Clip(n.KeyFilters), plan.KeyFilter{ID: f.id, Column: column})
			return &scan
		}
	case *plan.Aggregate:
		return plan.MapInputs(n, into)
	case *plan.Window:
		if plan.IndexOf(n.PartitionBy, column.ID) >= 0 {
			return plan.MapInputs(n, into)
		}
	case *plan.Sort:
		if n.Limit == 0 {
			return plan.MapInputs(n, into)
		}
	case *plan.Union:
		at, i := plan.IndexOf(n.Cols, column.ID), -1
		return plan.MapInputs(n, func(input plan.Node) plan.Node {
			i++
			return f.push(input, n.From[i][at])
		})
	case *plan.Join:
		return f.pushIntoJoin(n, column)
	}
	if traits := n.Traits(); traits.RowWise && traits.Pure {
		return plan.MapInputs(n, into)
	}
	return n
}

func (f filterPusher) pushIntoJoin(j *plan.Join, column plan.Column) plan.Node {
	left, right := column, column
	for _, key := range j.Keys {
		if key.Left.ID == column.ID && !j.NullAware {
			right = key.Right
		} else if key.Right.ID == column.ID && j.Kind == plan.InnerJoin {
			left = key.Left
		}
	}
	if j.Kind == plan.FullJoin || j.Kind != plan.InnerJoin && plan.IndexOf(j.Left.Columns(), column.ID) < 0 {
		return j
	}
	return plan.MapInputs(j, func(input plan.Node) plan.Node {
		switch {
		case input == j.Left:
			return f.push(input, left)
		case j.Lateral:
			return input
		}
		return f.push(input, right)
	})
}
