package dfd_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/operator"
	"github.com/dfd-sql/dfd/transport"
)

// part is a node with the columns n and square, of which the second is just a
// key. As a leaf it makes Size rows in each partition. Otherwise it passes on the
// inputs that are shared out, and checks that it got all of the others.
type part struct {
	ID, Size int
	// Own has the original number of each partition.
	Own    []int
	Inputs []operator.Need
	Rows   []int // of each input
	Fault  string
}

// The kinds of node, by how they are registered.
type (
	unregistered struct{ part }
	whole        struct{ part }
	stateless    struct{ part }
	restricted   struct{ part }
	ownMethod    struct{ part }
	resolved     struct{ part }
)

func (p part) Schema() *arrow.Schema {
	if p.Fault == "declares one column" {
		return integers("n")
	}
	return integers("n", "square")
}

func (p part) Partitions() int        { return len(p.Own) }
func (p part) Needs() []operator.Need { return p.Inputs }

func (p part) cut(partitions operator.Range) (operator.Node, error) {
	if p.Fault != "ignores its restriction" {
		p.Own = p.Own[partitions.First:partitions.End]
	}
	return p, nil
}

func (o *ownMethod) Restrict(partitions operator.Range) (operator.Node, error) {
	return o.cut(partitions)
}

// journal is what the nodes of a query have done, on all engines.
var journal struct {
	sync.Mutex
	runs map[[2]int]int // by node and partition
	// holders has the execution that saw a hashed key, by node and key.
	holders map[[2]int]*int
	onRun   func()
}

func (p part) Execute(_ context.Context, req operator.ExecuteRequest) (array.RecordReader, error) {
	switch p.Fault {
	case "panics":
		panic("oh no")
	case "returns one column":
		return readerOf(integers("n"), [][]int64{{1}})
	}
	var rows [][]int64
	var hashed []int
	for i := range p.Size {
		rows = append(rows, []int64{p.value(p.Own[req.Partition], i), int64(i % 5)})
	}
	for i, input := range slices.Backward(req.Inputs) {
		count, need := 0, p.Inputs[i].Distribution
		for input.Next() {
			n, key := input.RecordBatch().Column(0).(*array.Int64), input.RecordBatch().Column(1).(*array.Int64)
			for j := range n.Len() {
				if count++; need != operator.Whole {
					rows = append(rows, []int64{n.Value(j), key.Value(j)})
				}
				if need == operator.Hashed {
					hashed = append(hashed, int(key.Value(j)))
				}
			}
		}
		// The error of an input is dropped here, and must fail the query all the same.
		if need == operator.Whole && count != p.Rows[i] {
			return nil, fmt.Errorf("node %d got %d rows of a whole input, want %d", p.ID, count, p.Rows[i])
		}
	}
	return p.note(req.Partition, hashed, rows)
}

func (p part) value(partition, row int) int64 { return int64(p.ID*1e6 + partition*1e4 + row) }

func (p part) note(partition int, hashed []int, rows [][]int64) (array.RecordReader, error) {
	journal.Lock()
	defer journal.Unlock()
	if journal.onRun != nil {
		journal.onRun()
	}
	if p.Own != nil {
		journal.runs[[2]int{p.ID, p.Own[partition]}]++
	}
	self := new(int)
	for _, key := range hashed {
		if holder := cmp.Or(journal.holders[[2]int{p.ID, key}], self); holder != self {
			return nil, fmt.Errorf("two partitions of node %d got the key %d", p.ID, key)
		}
		journal.holders[[2]int{p.ID, key}] = self
	}
	return readerOf(p.Schema(), rows)
}

func clearJournal(onRun func()) {
	journal.Lock()
	defer journal.Unlock()
	journal.runs, journal.holders, journal.onRun = map[[2]int]int{}, map[[2]int]*int{}, onRun
}

// plansExtension puts a new plan in the place of each scan of live.replaced.
func plansExtension(newPlan func() *operator.Plan) dfd.Extension {
	e := new(numbers).extension()
	e.Nodes = []operator.Registration{
		operator.Register("whole", operator.JSON[*whole](), operator.Restriction{}),
		operator.Register("stateless", operator.JSON[*stateless](), operator.Restriction{Stateless: true}),
		operator.Register("restricted", operator.JSON[*restricted](), operator.Restriction{
			Restrict: func(n operator.Node, r operator.Range) (operator.Node, error) { return n.(*restricted).cut(r) },
		}),
		operator.Register("own method", operator.JSON[*ownMethod](), operator.Restriction{}),
		operator.Register("resolved", operator.JSON[*resolved](), operator.Restriction{}),
	}
	e.Resolver = func(n operator.Node) (found operator.Restriction) {
		switch n := n.(type) {
		case *resolved:
			found.Restrict = func(_ operator.Node, r operator.Range) (operator.Node, error) { return n.cut(r) }
		case *ownMethod, *restricted, *stateless:
			panic("a resolver was asked before the node itself")
		}
		return found
	}
	e.Rules = []operator.Rule{{Name: "replace", Apply: func(_ context.Context, p *operator.Plan) (*operator.Plan, error) {
		if p.Kind != operator.Scan || p.Table != "replaced" {
			return nil, nil
		}
		return newPlan(), nil
	}}}
	return e
}

// model draws plans, and knows what they must do.
type model struct {
	*rapid.T
	runs  map[[2]int]int
	nodes int
}

// draw returns a plan, and the values of n in its rows.
func (m *model) draw(depth int) (*operator.Plan, []int64) {
	m.nodes++
	p := part{ID: m.nodes}
	var inputs []*operator.Plan
	var values []int64
	for range rapid.IntRange(0, min(depth, 3)).Draw(m.T, "inputs") {
		input, rows := m.draw(depth - 1)
		need := rapid.SampledFrom([]operator.Need{{}, {Distribution: operator.Any}, {Distribution: operator.Hashed, Columns: []int{1}}}).Draw(m.T, "need")
		if inputs, p.Inputs, p.Rows = append(inputs, input), append(p.Inputs, need), append(p.Rows, len(rows)); need.Distribution != operator.Whole {
			values = append(values, rows...)
		}
	}
	kind := rapid.IntRange(0, 5).Draw(m.T, "kind")
	if kind == 0 && len(inputs) > 0 {
		return operator.Over(&stateless{p}, inputs...), values
	}
	if len(inputs) == 0 {
		p.Size = rapid.SampledFrom([]int{0, 1, 7, 2100}).Draw(m.T, "size")
	}
	partitions := rapid.IntRange(min(len(inputs), 1), 7).Draw(m.T, "partitions")
	if kind == 0 {
		partitions = 1 // as the engine takes a stateless leaf to have
	}
	for partition := range partitions {
		p.Own, m.runs[[2]int{p.ID, partition}] = append(p.Own, partition), 1
		for i := range p.Size {
			values = append(values, p.value(partition, i))
		}
	}
	nodes := []operator.Node{&stateless{p}, &unregistered{p}, &whole{p}, &restricted{p}, &ownMethod{p}, &resolved{p}}
	return operator.Over(nodes[kind], inputs...), values
}

func TestEveryPartitionIsProducedExactlyOnce(t *testing.T) {
	var plans []*operator.Plan
	c := startCluster(t, 5, func(int) dfd.Extension {
		return plansExtension(func() (p *operator.Plan) { p, plans = plans[0], plans[1:]; return p })
	})
	s := connect(t, c.engines[0], asText)
	const replaced = "(TABLE live.replaced)"
	shapes := []struct {
		from         string
		plans, times int
	}{
		{replaced, 1, 1},
		{"(" + replaced + " UNION ALL " + replaced + ")", 2, 1},
		{"(" + replaced + " UNION ALL (SELECT * FROM live.plain WHERE n < 0) UNION ALL " + replaced + ")", 2, 1},
		{"(WITH w AS " + replaced + " TABLE w UNION ALL TABLE w)", 1, 2},
		{"(SELECT r.* FROM " + replaced + " r LEFT JOIN live.plain p ON r.square = p.n)", 1, 1},
	}
	rapid.Check(t, func(rt *rapid.T) {
		c.alive.Store(rapid.Int32Range(1, 5).Draw(rt, "nodes"))
		stride, shift := rapid.IntRange(0, 2).Draw(rt, "stride"), rapid.IntRange(0, 2).Draw(rt, "shift")
		c.place = func(req transport.PlacementRequest) int {
			return (req.Task.Task*stride + req.Task.Stage*shift) % len(req.Nodes)
		}
		must(s.Exec(t.Context(), "SET dfd.distribute = "+rapid.SampledFrom([]string{"always", "auto"}).Draw(rt, "distribute")))

		m, shape := &model{T: rt, runs: map[[2]int]int{}}, shapes[rapid.IntRange(0, len(shapes)-1).Draw(rt, "shape")]
		var count, sum int64
		for plans = nil; len(plans) < shape.plans; {
			p, values := m.draw(3)
			for _, n := range slices.Repeat(values, shape.times) {
				count, sum = count+1, sum+n
			}
			plans = append(plans, p)
		}
		clearJournal(nil)
		got := ask(t, s, "SELECT count(square), coalesce(sum(n), 0) FROM "+shape.from+" s")
		if want := fmt.Sprint(count, sum); got != want {
			rt.Fatalf("got %s, want %s", got, want)
		}
		if fmt.Sprint(journal.runs) != fmt.Sprint(m.runs) {
			rt.Fatalf("the partitions ran %v, want %v", journal.runs, m.runs)
		}
	})
}

func leaf(fault string) *operator.Plan {
	return operator.Over(&ownMethod{part{Size: 10, Own: []int{0, 1, 2, 3}, Fault: fault}})
}

func hashedOver(input *operator.Plan) *operator.Plan {
	return operator.Over(&stateless{part{ID: 1, Inputs: []operator.Need{{Distribution: operator.Hashed, Columns: []int{1}}}}}, input)
}

func TestNodesThatMisbehave(t *testing.T) {
	var plan *operator.Plan
	onOneAndThree(t, plansExtension(func() *operator.Plan { return plan }), func(t *testing.T, s *dfd.Session) {
		for fault, want := range map[string]string{
			"panics":                  "panicked: oh no",
			"declares one column":     "returned 1 columns instead of 2",
			"returns one column":      "returned 1 columns instead of 2",
			"ignores its restriction": "was restricted to 2 partitions, but has 4",
		} {
			plans := []*operator.Plan{leaf(fault), hashedOver(leaf(fault))}
			if fault == "declares one column" {
				plans = plans[:1]
			}
			for _, plan = range plans {
				clearJournal(nil)
				expectIn(t, s, "TABLE live.replaced", `plan node "own method" of extension "maths" `+want)
			}
		}
		plan = operator.Over(&whole{}, leaf(""))
		expectIn(t, s, "TABLE live.replaced", "39000", "has needs for 0 inputs, but was given 1")
		plan.Inputs[0] = plan
		expectIn(t, s, "TABLE live.replaced", `39000 rule "replace" of extension "maths" returned a plan that is not a tree`)
	})
}

func TestCustomNodesAreSpreadAndTriedAgain(t *testing.T) {
	c := startCluster(t, 3, func(int) dfd.Extension { return plansExtension(func() *operator.Plan { return hashedOver(leaf("")) }) })
	s := connect(t, c.engines[0], asText)
	const sql = "SELECT count(*), count(DISTINCT n), max(square) FROM live.replaced"
	expectIn(t, s, "EXPLAIN "+sql, "Custom stateless", "shuffle from stage", "[3 tasks]", "Custom own method")
	clearJournal(func() { clear(journal.holders); c.network.Remove("n1") })
	expect(t, s, sql, "40 40 4")
	expect(t, s, "SELECT max(attempts) > 1 FROM dfd.queries", "t")
}

// byLastDigit orders the rows of its input, with one partition for each last digit.
type byLastDigit struct{}

func (byLastDigit) Schema() *arrow.Schema { return integers("n") }
func (byLastDigit) Partitions() int       { return 10 }

func (b byLastDigit) Execute(_ context.Context, req operator.ExecuteRequest) (array.RecordReader, error) {
	var rows [][]int64
	for req.Inputs[0].Next() {
		for _, n := range req.Inputs[0].RecordBatch().Column(0).(*array.Int64).Int64Values() {
			if int(n%10) == req.Partition {
				rows = append(rows, []int64{n})
			}
		}
	}
	return readerOf(b.Schema(), rows)
}

func TestRulesSeePlansAndKeepTheirOrder(t *testing.T) {
	var seen []string
	e := new(numbers).extension()
	e.Rules = []operator.Rule{{Name: "watch", Apply: func(_ context.Context, p *operator.Plan) (*operator.Plan, error) {
		if p.Kind != operator.Other {
			seen = append(seen, fmt.Sprint(p.Kind, p.Table, p.Keys, p.Calls))
		}
		if p.Kind == operator.Sort {
			return operator.Over(byLastDigit{}, p), nil
		}
		return nil, nil
	}}}
	onOneAndThree(t, e, func(t *testing.T, s *dfd.Session) {
		seen = nil
		expect(t, s, "SELECT max(n) FROM live.plain GROUP BY square ORDER BY 1 DESC LIMIT 3 OFFSET 8", "10, 0, 91")
		if got, want := strings.Join(seen, "|"), "1plain[] []|2[{1 false false}] [{max [0]}]|3[{0 true true}] []"; got != want {
			t.Errorf("the rule saw %s, want %s", got, want)
		}
		expect(t, s, "SELECT (SELECT n FROM live.plain WHERE n > a ORDER BY n LIMIT 1) FROM (VALUES (95)) v(a) WHERE random() < 2", "96")
	})
}
