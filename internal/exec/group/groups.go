package group

import (
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// groups is a table of keys, with the state of every call for each of them.
type groups struct {
	*Aggregate
	table *Table
	calls []*call

	keys, single    vector.Batch
	states, results *vector.Batch
}

// newGroups returns no groups, which will take their memory from task.
func (a *Aggregate) newGroups(task *pipe.Task) *groups {
	g := &groups{Aggregate: a, table: NewTable(task.Memory, plan.TypesOf(a.node.Keys))}
	results := plan.TypesOf(a.node.Keys)
	firstState := len(a.node.Keys)
	for _, spec := range a.node.Calls {
		c := newCall(task, a.task, spec, a.inputColumns)
		c.stateFrom, c.stateTo = firstState, firstState+len(stateTypes(spec))
		g.calls, results, firstState = append(g.calls, c), append(results, spec.T), c.stateTo
	}
	g.states, g.results = vector.NewBatch(a.stateColumns), vector.NewBatch(results)
	return g
}

// assign returns the group of each row of b.
func (g *groups) assign(b *vector.Batch) ([]int32, error) {
	g.keys.Rows, g.keys.Columns = b.Rows, b.Columns[:len(g.node.Keys)]
	ids, err := g.table.Assign(&g.keys)
	if err != nil {
		return nil, err
	}
	for _, c := range g.calls {
		if err := c.accumulator.Grow(g.table.Len()); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// addInput takes a batch of the operator's input.
func (g *groups) addInput(t *pipe.Thread, b *vector.Batch) error {
	if g.node.Phase == plan.Final {
		return g.addStates(t, b)
	}
	ids, err := g.assign(b)
	for _, c := range g.calls {
		if err == nil {
			err = c.add(t, ids, b)
		}
	}
	return err
}

// addStates takes a batch of keys and partial results.
func (g *groups) addStates(_ *pipe.Thread, b *vector.Batch) error {
	ids, err := g.assign(b)
	for _, c := range g.calls {
		if err == nil {
			err = c.merger().Merge(ids, c.flatten(b.Columns[c.stateFrom:c.stateTo]))
		}
	}
	return err
}

func (g *groups) yieldStates(t *pipe.Thread, out pipe.Sink) error {
	return g.yield(t, g.states, out, func(_ int, c *call, first int) error {
		return c.merger().State(first, g.states.Columns[c.stateFrom:c.stateTo])
	})
}

// yieldEachRow yields a partial result for every row of b, and uses no table.
func (g *groups) yieldEachRow(t *pipe.Thread, b *vector.Batch, out pipe.Sink) error {
	for _, c := range g.calls {
		if err := c.statePerRow(t, b, g.states.Columns[c.stateFrom:c.stateTo]); err != nil {
			return err
		}
	}
	keys := len(g.node.Keys)
	g.single.Rows = b.Rows
	g.single.Columns = append(append(g.single.Columns[:0], b.Columns[:keys]...), g.states.Columns[keys:]...)
	return out(t, &g.single)
}

// yieldOutput yields the groups as the node's columns.
func (g *groups) yieldOutput(t *pipe.Thread, out pipe.Sink) error {
	if g.node.Phase == plan.Partial {
		return g.yieldStates(t, out)
	}
	if len(g.node.Keys) == 0 {
		// The one group exists even if no row came.
		if _, err := g.assign(&vector.Batch{}); err != nil {
			return err
		}
	}
	for _, c := range g.calls {
		if err := c.finish(t); err != nil {
			return err
		}
	}
	return g.yield(t, g.results, out, func(i int, c *call, first int) error {
		return c.accumulator.Result(first, g.results.Columns[len(g.node.Keys)+i])
	})
}

// yield pushes every group into out, in b, whose columns after the keys fill writes.
func (g *groups) yield(t *pipe.Thread, b *vector.Batch, out pipe.Sink, fill func(i int, c *call, first int) error) error {
	keys := len(g.node.Keys)
	for first := 0; first < g.table.Len(); first += vector.BatchSize {
		b.Rows = min(vector.BatchSize, g.table.Len()-first)
		for i, column := range b.Columns {
			if i < keys {
				column.Slice(g.table.Keys.Columns[i], first, first+b.Rows)
			} else {
				column.Reset(b.Rows)
			}
		}
		for i, c := range g.calls {
			if err := fill(i, c, first); err != nil {
				return err
			}
		}
		if err := out(t, b); err != nil {
			return err
		}
		if err := t.Check(); err != nil {
			return err
		}
	}
	return nil
}

func (g *groups) clear() {
	g.table.Clear()
	for _, c := range g.calls {
		c.clear()
	}
}

func (g *groups) free() {
	g.table.Free()
	for _, c := range g.calls {
		c.free()
	}
}
