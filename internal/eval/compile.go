// Package eval evaluates expressions over batches.
//
// An expression compiles, once for each thread, into a tree of nodes that each
// own one output vector and run one kernel over a whole batch. Where SQL
// promises that a part runs only for some rows (a branch of CASE, a later term
// of AND), that part is a branch: it gathers those rows of the columns that it
// reads, and so cannot fail on any other row. A part that reads a single string
// column runs once per dictionary entry when that column has a dictionary,
// and once per run of rows that repeat a long value.
package eval

import (
	"context"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Scope is what expressions are compiled against.
type Scope struct {
	Context context.Context
	Env     *function.Env
	// Memory is charged for large values. If it is nil, they have a fixed limit.
	Memory *memory.Account
	// Block is as in a [function.Call].
	Block func(wait func() error) error
	// Input lists the columns of the batches to come.
	Input []plan.Column
}

// node computes one vector from a batch of at least one row. The result is
// valid until the next call, and as long as the batch is.
type node interface {
	eval(b *vector.Batch) (*vector.Vector, error)
}

// Projection computes several expressions, and what they have in common once.
type Projection struct {
	nodes []node
	large *largeValues
	out   vector.Batch
}

// NewProjection compiles exprs for one thread.
func NewProjection(scope Scope, exprs []plan.Expr) (*Projection, error) {
	c := newCompiler(scope)
	nodes, err := c.compileAll(exprs)
	return &Projection{nodes: nodes, large: c.large, out: vector.Batch{Columns: make([]*vector.Vector, len(exprs))}}, err
}

// Eval returns a column for each expression, valid until the next call and as
// long as b is.
func (p *Projection) Eval(b *vector.Batch) (*vector.Batch, error) {
	defer p.large.endBatch()
	p.out.Rows = b.Rows
	return &p.out, evalAll(p.nodes, b, p.out.Columns)
}

func evalAll(nodes []node, b *vector.Batch, results []*vector.Vector) (err error) {
	for i, n := range nodes {
		if results[i], err = n.eval(b); err != nil {
			return err
		}
	}
	return nil
}

// Constant returns the value of an expression that reads no column.
func Constant(ctx context.Context, env *function.Env, e plan.Expr) (types.Value, error) {
	if c, ok := e.(*plan.Const); ok {
		return c.Value, nil
	}
	n, err := newCompiler(Scope{Context: ctx, Env: env}).compile(e)
	if err != nil {
		return types.Null, err
	}
	v, err := n.eval(&vector.Batch{Rows: 1})
	if err != nil {
		return types.Null, err
	}
	return v.Value(0).Clone(), nil
}

// CanFail reports whether e might raise an error for some row.
func CanFail(e plan.Expr, functions *function.Table) bool {
	return plan.Contains(e, func(e plan.Expr) bool {
		switch e := e.(type) {
		case *plan.Call:
			return !e.Func.Infallible && !dividesSafely(e)
		case *plan.Cast:
			from := e.Arg.Type()
			if e.Try || onlyRelabels(e) || function.CastIsLossless(from, e.T) {
				return false
			}
			cast, ok := functions.Cast(from, e.T)
			return !ok || !cast.Func.Infallible
		case *plan.Subquery:
			return true
		}
		return false
	})
}

// dividesSafely recognises an exact division by a constant that suits any dividend.
func dividesSafely(e *plan.Call) bool {
	if e.Func.Name != "/" && e.Func.Name != "%" {
		return false
	}
	divisor, ok := e.Args[len(e.Args)-1].(*plan.Const)
	switch {
	case !ok || divisor.Value.Null:
		return false
	case e.T.IsInteger():
		return divisor.Value.N > 0
	}
	return e.T.Is(types.KindNumeric) && divisor.T.Is(types.KindNumeric) && !vector.Of(divisor.T, divisor.Value).Decimal(0).IsZero()
}

// compiler compiles expressions that all run on the same rows, in the order in
// which they were compiled.
type compiler struct {
	Scope
	shared []*sharedNode
	large  *largeValues
	// inDictionary is set below a dictionaryNode, where another would gain nothing.
	inDictionary bool
	// overRows has the compiler that the expressions of each string column share, for when it has no dictionary.
	overRows map[plan.ColumnID]*compiler
	// lazy is set in such a compiler, since any of its expressions may be passed over for a batch.
	lazy bool
}

func newCompiler(scope Scope) *compiler {
	return &compiler{Scope: scope, large: &largeValues{account: scope.Memory}}
}

// over returns a compiler for expressions that run on other rows or columns.
func (c *compiler) over(input []plan.Column) *compiler {
	return &compiler{Scope: Scope{Context: c.Context, Env: c.Env, Input: input}, large: c.large, inDictionary: c.inDictionary}
}

func (c *compiler) compileAll(exprs []plan.Expr) (nodes []node, err error) {
	nodes = make([]node, len(exprs))
	for i, e := range exprs {
		if nodes[i], err = c.compile(e); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// maxShared bounds the search for a common subexpression, which is linear.
const maxShared = 64

func (c *compiler) compile(e plan.Expr) (node, error) {
	switch e := e.(type) {
	case *plan.Ref:
		position, err := c.position(e.Column)
		return columnNode(position), err
	case *plan.Const:
		return &constantNode{value: e.Value, full: vector.New(e.T), out: vector.New(e.T)}, nil
	}
	if !isSmall(e) {
		return c.compileOperator(e)
	}
	for _, s := range c.shared {
		if plan.Equal(s.expr, e) {
			if s.lazy {
				return s, nil
			}
			return reusedNode{s}, nil
		}
	}
	n, err := c.compileOperator(e)
	if err != nil || len(c.shared) >= maxShared || plan.IsVolatile(e) {
		return n, err
	}
	s := &sharedNode{node: n, expr: e, lazy: c.lazy}
	c.shared = append(c.shared, s)
	return s, nil
}

// isSmall reports whether e is cheap to examine. Examining every part of a long
// chain of operators would take quadratic time.
func isSmall(e plan.Expr) bool {
	budget := 64
	var spend func(plan.Expr)
	spend = func(e plan.Expr) {
		if budget--; budget > 0 {
			plan.EachArg(e, spend)
		}
	}
	spend(e)
	return budget > 0
}

func (c *compiler) position(column plan.Column) (int, error) {
	position := plan.IndexOf(c.Input, column.ID)
	if position < 0 {
		return 0, pgerror.Internal("column %s (%d) is not in the input of its expression", column.Name, column.ID)
	}
	return position, nil
}

func (c *compiler) compileOperator(e plan.Expr) (node, error) {
	if column, ok := c.dictionaryColumn(e); ok {
		return c.compileOverDictionary(e, column)
	}
	switch e := e.(type) {
	case *plan.Call:
		return c.compileCall(e.Func, chainedArgs(nil, e), e.T, false)
	case *plan.Cast:
		return c.compileCast(e)
	case *plan.Compare:
		return c.compileCompare(e)
	case *plan.InList:
		return c.compileInList(e)
	case *plan.And:
		return c.compileLogic(e.Args, false)
	case *plan.Or:
		return c.compileLogic(e.Args, true)
	case *plan.Not:
		arg, err := c.compile(e.Arg)
		return &notNode{arg: arg, out: vector.New(types.Bool)}, err
	case *plan.IsNull:
		arg, err := c.compile(e.Arg)
		return &isNullNode{arg: arg, out: vector.New(types.Bool)}, err
	case *plan.Case:
		return c.compileCase(e)
	case *plan.Coalesce:
		return c.compileCoalesce(e)
	case *plan.Let:
		return c.compileLet(e)
	case *plan.AnyElement:
		return c.compileAnyElement(e)
	}
	return nil, pgerror.Internal("cannot evaluate %T", e)
}

type columnNode int

func (n columnNode) eval(b *vector.Batch) (*vector.Vector, error) { return b.Columns[n], nil }

type constantNode struct {
	value     types.Value
	full, out *vector.Vector
}

func (n *constantNode) eval(b *vector.Batch) (*vector.Vector, error) {
	if n.full.Len() < b.Rows {
		n.full.Fill(n.value, b.Rows)
	}
	n.out.Slice(n.full, 0, b.Rows)
	return n.out, nil
}

// sharedNode remembers its result for the later uses of the same expression.
type sharedNode struct {
	node
	expr plan.Expr
	last *vector.Vector
	// lazy says that any use may be the first, and that last is cleared between batches.
	lazy bool
}

func (n *sharedNode) eval(b *vector.Batch) (_ *vector.Vector, err error) {
	if !n.lazy || n.last == nil {
		n.last, err = n.node.eval(b)
	}
	return n.last, err
}

type reusedNode struct{ first *sharedNode }

func (n reusedNode) eval(*vector.Batch) (*vector.Vector, error) { return n.first.last, nil }

// flatNode removes the dictionary from its operand's result.
type flatNode struct {
	node
	scratch vector.Vector
}

func (c *compiler) compileFlat(e plan.Expr) (node, error) {
	n, err := c.compile(e)
	if e.Type().Layout() != types.LayoutBytes {
		return n, err
	}
	return &flatNode{node: n}, err
}

func (n *flatNode) eval(b *vector.Batch) (*vector.Vector, error) {
	v, err := n.node.eval(b)
	if err != nil {
		return nil, err
	}
	return v.Flat(&n.scratch), nil
}
