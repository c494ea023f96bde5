package spread

import (
	"slices"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/plan"
)

// with is a With around the node being placed.
type with struct {
	key   int32
	def   placed
	outer *with
	// readers are the Shared nodes placed so far.
	readers []*plan.Shared
}

// find returns the nearest With that has the given key, or nil.
func (w *with) find(key int32) *with {
	for w != nil && w.key != key {
		w = w.outer
	}
	return w
}

// with leaves the rows of Def where they are made. If all their readers are in
// the stage of the With itself, each task keeps its share. Otherwise Def becomes
// a stage, whose tasks hand their rows to each reader's task of the same number.
func (c *cutter) with(n *plan.With) placed {
	w := &with{key: n.Key, def: c.place(n.Def), outer: c.withs}
	firstStage := len(c.stages)
	c.withs = w
	body := c.place(n.Body)
	c.withs, body.divisible = w.outer, false

	nearby := 0
	plan.Walk(body.node, func(n plan.Node) {
		if shared, ok := n.(*plan.Shared); ok && slices.Contains(w.readers, shared) {
			nearby++
		}
	})
	switch {
	case len(w.readers) == 0:
	case nearby == len(w.readers):
		kept := *n
		kept.Def, kept.Body = w.def.node, body.node
		body.node = &kept
	default:
		source := c.cut(w.def, stage.Exchange{Kind: plan.Reuse, Partitions: len(w.readers)})
		for i := firstStage; i < source.Stage; i++ {
			c.stages[i].Root = c.reuse(c.stages[i].Root, w, source)
		}
		body.node = c.reuse(body.node, w, source)
	}
	return body
}

// reuse returns n with each reader of w replaced by a copy of source.
func (c *cutter) reuse(n plan.Node, w *with, source *plan.Receive) plan.Node {
	shared, _ := n.(*plan.Shared)
	reader := slices.Index(w.readers, shared)
	if reader < 0 {
		return plan.MapInputs(n, func(input plan.Node) plan.Node { return c.reuse(input, w, source) })
	}
	receive := &plan.Receive{
		Info: c.info(source.Estimate), Kind: plan.Reuse, Stage: source.Stage, Reader: reader, InOrder: w.def.ordered,
	}
	for _, column := range source.Cols {
		receive.Cols = append(receive.Cols, c.ids.Column(column.Name, column.T))
	}
	project := &plan.Project{Info: shared.Info, Input: receive}
	for i, position := range plan.Positions(source.Cols, shared.From) {
		project.Items = append(project.Items, plan.Item{Column: shared.Cols[i], Expr: receive.Cols[position].Ref()})
	}
	return project
}

func (c *cutter) shared(n *plan.Shared) placed {
	w, reader := c.withs.find(n.Key), new(*n)
	w.readers = append(w.readers, reader)
	p := w.def
	p.node, p.divisible, p.ranged = reader, false, nil
	for i, from := range n.From {
		p.hash = alias(p.hash, from, n.Cols[i])
	}
	return p
}

func (c *cutter) lateral(n *plan.Join) placed {
	left := c.place(n.Left)
	if left.spread && n.IsBatched() && c.Travels(n) && c.needsOnlyOuterRows(n.Right) {
		return placed{node: joined(n, left, placed{node: n.Right}), spread: true, hash: left.hash}
	}
	left = c.gather(left)
	node := c.repeating(n.Right, nil, func(right plan.Node) plan.Node { return joined(n, left, placed{node: right}) })
	return placed{node: node, ordered: left.ordered, pinned: left.pinned}
}

// needsOnlyOuterRows reports whether any task can run all of a lateral join's right side by itself.
func (c *cutter) needsOnlyOuterRows(right plan.Node) bool {
	only := true
	plan.Walk(right, func(n plan.Node) {
		_, isOuter := n.(*plan.OuterRows)
		only = only && (isOuter || len(plan.Inputs(n)) > 0) && n.Traits().Division == plan.Stateless && c.Travels(n)
	})
	return only
}

// recursive counts its rows as ordered, because they come round by round and
// a limit above may be all that ends them.
func (c *cutter) recursive(n *plan.Recursive) placed {
	seed := c.gather(c.place(n.Seed))
	node := c.repeating(n.Step, []int32{n.Key}, func(step plan.Node) plan.Node {
		recursive := *n
		recursive.Seed, recursive.Step = seed.node, step
		return &recursive
	})
	return placed{node: node, ordered: true, pinned: seed.pinned}
}

// repeating returns what around makes of part, a plan that runs many times on
// the coordinator and so can hold no exchange. What part reads of the Withs
// outside it is gathered once, into new Withs around the result. The keys in own
// are those that around defines.
func (c *cutter) repeating(part plan.Node, own []int32, around func(plan.Node) plan.Node) plan.Node {
	var gathered []*plan.With
	var detach func(n plan.Node, own []int32) plan.Node
	detach = func(n plan.Node, own []int32) plan.Node {
		var key int32
		var scope plan.Node // the input in which key is defined
		switch n := n.(type) {
		case *plan.With:
			key, scope = n.Key, n.Body
		case *plan.Recursive:
			key, scope = n.Key, n.Step
		case *plan.Shared:
			if !slices.Contains(own, n.Key) {
				w, reader := c.gatherShared(n)
				gathered = append(gathered, w)
				return reader
			}
		}
		return plan.MapInputs(n, func(input plan.Node) plan.Node {
			if input == scope {
				return detach(input, append(slices.Clip(own), key))
			}
			return detach(input, own)
		})
	}
	node := around(detach(part, own))
	for _, w := range gathered {
		w.Info, w.Body = c.info(node.Meta().Estimate), node
		node = w
	}
	return node
}

// gatherShared returns a With, yet without a body, that holds the rows of n on
// the coordinator, and the node that reads them there in place of n.
func (c *cutter) gatherShared(n *plan.Shared) (*plan.With, *plan.Shared) {
	far := &plan.Shared{Info: c.info(n.Estimate), Key: n.Key, Name: n.Name, From: n.From}
	for _, column := range n.Cols {
		far.Cols = append(far.Cols, c.ids.Column(column.Name, column.T))
	}
	w := &plan.With{Key: c.ids.Next(), Name: n.Name, Def: c.gather(c.shared(far)).node}
	return w, &plan.Shared{Info: n.Info, Key: w.Key, Name: n.Name, Cols: n.Cols, From: far.Cols}
}
