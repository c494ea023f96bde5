// Package function defines what a SQL function is, and the table that holds
// them. Operators, casts, aggregates and set-returning functions are all a
// [Func]; the binder resolves calls against the table by PostgreSQL's rules.
//
// The functions themselves live in one sub-package per family, and package
// builtin gathers them. Most are a few lines over single values ([Func.Row]).
// The hot ones supply a [Kernel] that loops over vectors ([Func.Compile]).
//
// Comparison operators, AND, OR, NOT, CASE, COALESCE and IN are not functions:
// the planner reasons about them, so they are expressions of their own.
package function

import (
	"context"
	"strings"

	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Func is one overload of a function or operator. Exactly one of Row, Compile,
// Set, Aggregate and Window is set.
type Func struct {
	// Name is a function's name, or an operator's symbol. A prefix operator has one argument.
	Name string
	// Args may be polymorphic. Numeric means the dynamic form: only a function
	// with a Resolve hook ever sees or returns a fixed numeric.
	Args []types.Type
	// Variadic says that the last of Args may repeat, once or more.
	Variadic bool
	// ArgNames allow named notation, where PostgreSQL has it.
	ArgNames []string
	// Defaults are the text forms of the last arguments, where a call omits them.
	Defaults []string
	// Result is a record with fields for a function of several output columns.
	Result types.Type
	// Column, if set, names the function's one column in FROM, whatever the alias.
	Column string
	// Resolve, if set, has the last word on the types of a call. It gets the
	// arguments' own types (an untyped literal has its parameter's), and returns
	// the types to convert them to, and the result's.
	Resolve func(args []types.Type) (params []types.Type, result types.Type, err error)
	// Refine, if set, gives the result's type for a call whose last argument is a constant other than NULL.
	Refine func(args []types.Type, last types.Value) types.Type

	Volatility Volatility
	// CalledOnNull says that the function handles NULL arguments itself.
	// Otherwise a NULL argument gives NULL, or no rows, without a call.
	CalledOnNull bool
	// Infallible says that no argument makes the function fail, short of
	// exhausting a limit. The planner may then run it on rows that a query
	// would never have given it.
	Infallible bool
	// Local says that the function needs the session, so that it can run only
	// on the node that has the client.
	Local bool
	// UsesCtype says that the result depends on [Call.Ctype], and so on the collation of the arguments.
	UsesCtype bool
	// Stepwise makes a query that calls the function compute its volatile functions a
	// row at a time: the result depends on what they have done for the same row, or
	// the function must not run on rows that nothing will read.
	Stepwise bool
	// Chains says that the kernel takes any number of arguments, and that f(f(a, b), c) is f(a, b, c).
	Chains bool
	// Doc is one sentence for the manual. One overload of a name is enough.
	Doc string

	Row RowFunc
	// Compile makes a kernel for one thread, which may keep state between batches.
	Compile func(c *Call) (Kernel, error)
	// Set yields the rows of a set-returning function.
	Set SetFunc
	// ListsElements says that those rows are the elements of its one argument, an array.
	ListsElements bool
	// Aggregate is set for an aggregate, which can also run over a window.
	Aggregate *Aggregate
	// Window marks a function that the window operator computes itself.
	Window bool
}

// Volatility says when two calls with the same arguments give the same result.
type Volatility uint8

// The volatilities.
const (
	Immutable Volatility = iota // always
	Stable                      // within one statement
	Volatile                    // never
)

// RowFunc computes one value. The arguments are borrowed; the result may share them.
type RowFunc func(c *Call, args []types.Value) (types.Value, error)

// Kernel computes a batch of values. The arguments are flat. out arrives reset
// to the batch's length and, unless the function is CalledOnNull, with Nulls
// already marking the rows that have a NULL argument. A kernel may compute
// anything for those rows, but must not fail on them. out may borrow the arguments' strings.
type Kernel func(args []*vector.Vector, out *vector.Vector) error

// SetFunc writes the rows for one set of arguments to out, and returns any
// error that out gives it.
type SetFunc func(c *Call, args []types.Value, out SetWriter) error

// SetWriter takes the rows of a set-returning function. It copies them.
type SetWriter interface {
	// Write adds a row, with a value for each field of a declared record
	// result, or else with one value.
	Write(row ...types.Value) error
	// WriteSeries adds count rows of one integer: first, first+step and so on.
	WriteSeries(first, step int64, count uint64) error
}

// Signature identifies the overload among all functions.
func (f *Func) Signature() string {
	names := make([]string, len(f.Args))
	for i, t := range f.Args {
		names[i] = t.String()
	}
	return f.Name + "(" + strings.Join(names, ", ") + ") " + f.Result.String()
}

// Env is what a statement's functions know of their surroundings. Apart from
// Functions and Session it is plain data, and travels to workers.
type Env struct {
	// Functions is the table that the statement was bound against.
	Functions *Table
	Settings  types.Settings
	// StatementTime is when the statement arrived, as a timestamptz.
	StatementTime  int64
	User, Database string
	// Custom holds the settings that applications invent, if some extension wants them.
	Custom map[string]string
	// Limits are those of the statement's budget on each node.
	Limits budget.Limits
	// Session is nil on a worker.
	Session Session
}

// Call is one place in a query where a function is used, on one thread.
type Call struct {
	// Context ends when the query does. Long loops check it.
	Context context.Context
	Env     *Env
	// Memory is for state that grows with the data. It is nil for scalar functions.
	Memory *memory.Account
	// Block, if not nil, runs a wait without holding one of the node's threads.
	Block func(wait func() error) error
	// Hold, if not nil, counts a large result against the query's memory.
	Hold func(bytes int) error
	// Args and Result are the actual types, never polymorphic.
	Args   []types.Type
	Result types.Type
	// Explicit is set for a cast that the query spelled out. Such a cast cuts a
	// string to length, where an assignment fails.
	Explicit bool
	// Ctype says which characters have a case and a class.
	Ctype collation.Ctype
	// State is for a Row or Set function to keep things between rows, as a
	// kernel can in its closure.
	State any

	buffer []byte
}

// Yields is called by a kernel whose results can be far larger than its
// arguments, before it stores each. It fails if the query must stop.
func (c *Call) Yields(bytes int) error {
	const large = 4 << 10
	if bytes < large {
		return nil
	}
	return c.yieldsLarge(bytes)
}

func (c *Call) yieldsLarge(bytes int) error {
	if err := context.Cause(c.Context); err != nil || c.Hold == nil {
		return err
	}
	return c.Hold(bytes)
}

// Kernel returns the kernel of a scalar function for one thread.
func (f *Func) Kernel(c *Call) (Kernel, error) {
	if f.Compile != nil {
		return f.Compile(c)
	}
	return RowKernel(c, f.Row), nil
}
