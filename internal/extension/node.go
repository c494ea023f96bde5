package extension

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/operator"
)

// maxPartitions bounds a node's partitions, so that sharing them out cannot overflow.
const maxPartitions = 1 << 30

// AddNode registers a type of plan node.
func (r *Registry) AddNode(extension string, reg operator.Registration) error {
	o, err := r.claim(extension, "plan node", reg.Name)
	switch {
	case err != nil:
		return err
	case reg.Type == nil || reg.Type.Kind() == reflect.Interface || reg.Codec.Encode == nil || reg.Codec.Decode == nil:
		return fmt.Errorf("%s needs a concrete type and a codec", o)
	case reg.Restriction.Stateless && reg.Restriction.Restrict != nil:
		return fmt.Errorf("%s cannot be both stateless and restrictable", o)
	}
	if i := slices.IndexFunc(r.nodes, func(n registered[operator.Registration]) bool { return n.it.Type == reg.Type }); i >= 0 {
		return clash("the type "+reg.Type.String(), string(r.nodes[i].owner), string(o))
	}
	r.nodes = append(r.nodes, registered[operator.Registration]{reg, o})
	return nil
}

// AddResolver registers what restricts nodes that say nothing themselves.
func (r *Registry) AddResolver(extension string, resolver operator.Resolver) {
	r.resolvers = append(r.resolvers, registered[operator.Resolver]{resolver, owner("a resolver of " + claimOf("extension", extension))})
}

// node implements [plan.Operator].
type node struct {
	owner  owner
	inner  operator.Node
	fields []types.Field
	// restrict is nil unless the node is restrictable.
	restrict func(operator.Node, operator.Range) (operator.Node, error)
}

// custom returns the plan node that runs inner on the inputs. It yields the given
// columns or, if they are nil, new ones.
func (r *Registry) custom(ctx context.Context, inner operator.Node, inputs []plan.Node, columns []plan.Column, ids *plan.IDs) (*plan.Custom, error) {
	c := &plan.Custom{Name: fmt.Sprintf("%T", inner), Inputs: inputs, Cols: columns}
	reg := registered[operator.Registration]{owner: owner(claimOf("plan node", c.Name))}
	if i := slices.IndexFunc(r.nodes, func(n registered[operator.Registration]) bool { return n.it.Type == reflect.TypeOf(inner) }); i >= 0 {
		reg, c.Name, c.Travels = r.nodes[i], r.nodes[i].it.Name, true
	}
	for _, input := range inputs {
		c.From = append(c.From, input.Columns())
	}
	n := &node{owner: reg.owner, inner: inner}
	c.Operator = n
	return c, n.owner.call(ctx, func() error {
		if err := cmp.Or(n.findColumns(c, ids), n.findNeeds(c)); err != nil {
			return err
		}
		n.describe(c)
		if c.Partitions = partitionsOf(inner); c.Partitions < 0 || c.Partitions > maxPartitions {
			return n.owner.broke("has %d partitions", c.Partitions)
		}
		if !c.Travels {
			return nil
		}
		return r.prepareToTravel(ctx, c, reg.it)
	})
}

func partitionsOf(n operator.Node) int {
	if p, ok := n.(operator.Partitioned); ok {
		return p.Partitions()
	}
	return 1
}

func (n *node) describe(c *plan.Custom) {
	if s, ok := n.inner.(fmt.Stringer); ok {
		c.Detail = s.String()
	}
	if e, ok := n.inner.(operator.Estimator); ok {
		c.Rows = float64(max(e.Rows(), 1))
	} else if len(c.Inputs) == 0 {
		c.Rows = unknownRows
	}
}

func (n *node) findColumns(c *plan.Custom, ids *plan.IDs) error {
	if c.Cols == nil {
		fields, err := sqlarrow.Columns(n.inner.Schema())
		if err != nil {
			return n.owner.gave(err)
		}
		for _, f := range fields {
			c.Cols = append(c.Cols, ids.Column(f.Name, f.Type))
		}
	}
	n.fields = fieldsOf(c.Cols)
	return n.checkSchema()
}

func (n *node) checkSchema() error {
	return newInflow(n.owner, n.fields, false).locate(n.inner.Schema())
}

func fieldsOf(columns []plan.Column) []types.Field {
	fields := make([]types.Field, len(columns))
	for i, c := range columns {
		fields[i] = types.Field{Name: c.Name, Type: c.T}
	}
	return fields
}

func (n *node) findNeeds(c *plan.Custom) error {
	needs := make([]operator.Need, len(c.Inputs))
	if consumer, ok := n.inner.(operator.Consumer); ok {
		if needs = consumer.Needs(); len(needs) != len(c.Inputs) {
			return n.owner.broke("has needs for %d inputs, but was given %d", len(needs), len(c.Inputs))
		}
	}
	var hashed []types.Type
	for i, need := range needs {
		if need.Distribution > operator.Any || (need.Distribution == operator.Hashed) != (len(need.Columns) > 0) {
			return n.owner.broke("must need input %d whole, hashed on some columns, or anyhow", i+1)
		}
		var keys []types.Type
		for _, at := range need.Columns {
			if at < 0 || at >= len(c.From[i]) || !c.From[i][at].T.Comparable() {
				return n.owner.broke("needs input %d hashed on position %d, where it has no column that can be compared", i+1, at)
			}
			keys = append(keys, c.From[i][at].T)
		}
		if hashed == nil {
			hashed = keys
		} else if keys != nil && !slices.EqualFunc(hashed, keys, types.Type.Interchangeable) {
			return n.owner.broke("needs one input hashed on %v and another on %v", hashed, keys)
		}
		c.Needs = append(c.Needs, plan.Need{All: need.Distribution == operator.Whole, Keys: slices.Clone(need.Columns)})
	}
	return nil
}

// prepareToTravel encodes c and finds its division. It then does what a worker
// would, so that whether a plan is accepted does not depend on there being one.
func (r *Registry) prepareToTravel(ctx context.Context, c *plan.Custom, reg operator.Registration) (err error) {
	n := c.Operator.(*node)
	if c.Encoded, err = reg.Codec.Encode(n.inner); err != nil {
		return err
	}
	restriction, err := r.restrictionOf(ctx, n.inner, reg)
	switch n.restrict = restriction.Restrict; {
	case err != nil:
		return err
	case restriction.Stateless && slices.ContainsFunc(c.Needs, func(need plan.Need) bool { return !need.All }):
		c.Division = plan.Stateless
	case restriction.Stateless:
		c.Partitions = 1
	case n.restrict != nil:
		c.Division = plan.Restrictable
	}
	arrived := *c
	if err := r.linkNode(ctx, &arrived); err != nil || c.Division != plan.Restrictable {
		return err
	}
	for _, half := range [][2]int{{0, c.Partitions / 2}, {c.Partitions / 2, c.Partitions}} {
		if half[0] < half[1] && err == nil {
			_, err = arrived.Operator.Restrict(half[0], half[1])
		}
	}
	return err
}

func (r *Registry) restrictionOf(ctx context.Context, n operator.Node, reg operator.Registration) (found operator.Restriction, err error) {
	saysSomething := func() bool { return found.Stateless || found.Restrict != nil }
	if found = reg.Restriction; saysSomething() {
		return found, nil
	}
	if own, ok := n.(operator.Restrictable); ok {
		found.Restrict = func(_ operator.Node, partitions operator.Range) (operator.Node, error) {
			return own.Restrict(partitions)
		}
	}
	for i := 0; i < len(r.resolvers) && !saysSomething() && err == nil; i++ {
		err = r.resolvers[i].owner.call(ctx, func() error { found = r.resolvers[i].it(n); return nil })
	}
	return found, err
}

// linkNode gives c an operator that is decoded on this node.
func (r *Registry) linkNode(ctx context.Context, c *plan.Custom) error {
	i := slices.IndexFunc(r.nodes, func(n registered[operator.Registration]) bool { return n.it.Name == c.Name })
	if i < 0 {
		return owner(claimOf("plan node", c.Name)).missing()
	}
	n := &node{owner: r.nodes[i].owner, fields: fieldsOf(c.Cols)}
	c.Operator = n
	return n.owner.call(ctx, func() (err error) {
		if n.inner, err = r.nodes[i].it.Codec.Decode(c.Encoded); err != nil {
			return err
		}
		if c.Division != plan.Restrictable {
			return n.checkSchema()
		}
		if count := partitionsOf(n.inner); count != c.Partitions {
			return n.owner.broke("had %d partitions, but has %d once decoded", c.Partitions, count)
		}
		restriction, err := r.restrictionOf(ctx, n.inner, r.nodes[i].it)
		if n.restrict = restriction.Restrict; err == nil && n.restrict == nil {
			return ("the restriction of " + n.owner).missing()
		}
		return cmp.Or(err, n.checkSchema())
	})
}

func (n *node) Restrict(first, end int) (plan.Operator, error) {
	restricted := &node{owner: n.owner, fields: n.fields}
	return restricted, n.owner.call(context.Background(), func() (err error) {
		if restricted.inner, err = n.restrict(n.inner, operator.Range{First: first, End: end}); err != nil {
			return err
		}
		if count := partitionsOf(restricted.inner); count != end-first {
			return n.owner.broke("was restricted to %d partitions, but has %d", end-first, count)
		}
		return restricted.checkSchema()
	})
}

func (n *node) Execute(ctx context.Context, partition int, inputs []array.RecordReader) (plan.Batches, error) {
	in := newInflow(n.owner, n.fields, false)
	return in, in.open(ctx, func() (array.RecordReader, error) {
		return n.inner.Execute(ctx, operator.ExecuteRequest{Partition: partition, Inputs: inputs})
	})
}
