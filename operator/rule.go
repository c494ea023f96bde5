package operator

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
)

// Rule puts nodes into the plans of queries.
//
// It is shown each part of a plan once, inputs first, after subqueries have
// become joins and unused columns are gone, and before filters move or joins are
// ordered. The engine moves nothing through a custom node.
type Rule struct {
	Name string
	// Apply returns what takes the place of p, or nil to leave it. That is made,
	// with [Over], of new nodes, p and the plans below p. Its columns must
	// have the types of p's. If p's rows have an order, the top node runs as one
	// task, and the order is that of its partitions, one after another.
	Apply func(ctx context.Context, p *Plan) (*Plan, error)
}

// Plan is a part of a query's plan. Rules do not change it.
type Plan struct {
	Kind   Kind
	Schema *arrow.Schema
	// Inputs are left out where they make no sense alone, as in a recursion.
	Inputs []*Plan

	// Table is the name, without its schema, of what a Scan reads.
	Table string
	// Keys are what an Aggregate groups by, or a Sort orders by.
	Keys []Key
	// Calls are the functions of an Aggregate.
	Calls []Call
	// Node is set for Custom.
	Node Node
}

// Kind says what a [Plan] does. Unless that is Other, its fields say all of it.
// Parts that are Other today may get kinds of their own.
type Kind uint8

// The kinds.
const (
	Other Kind = iota
	// Scan yields the columns that Schema names, of all the rows of a table.
	Scan
	// Aggregate yields its keys and then its calls, for each group. DISTINCT is one with no calls.
	Aggregate
	// Sort yields its input in order.
	Sort
	// Custom is a node that a rule or a Substrait plan has added.
	Custom
)

// Key is a column of the input, by position.
type Key struct {
	Column                 int
	Descending, NullsFirst bool
}

// Call is an aggregate function of some columns of the input, by position.
type Call struct {
	Function string
	Args     []int
}

// Over returns the plan that runs node on the given inputs.
func Over(node Node, inputs ...*Plan) *Plan {
	return &Plan{Kind: Custom, Schema: node.Schema(), Inputs: inputs, Node: node}
}
