// Package extension adapts what programs register to the engine's own interfaces.
//
// The public contracts, in packages source, udf and operator, speak Arrow and
// know no engine. Here each becomes a plan.Table, a function.Func or a
// plan.Custom. Nothing that an extension does is trusted: every call into one
// goes through [owner.call], and every batch that comes back through an inflow,
// so that a panic or a wrong type fails the query under the extension's name.
//
// A plan names its extensions and carries none of them. A worker puts its own
// in their places with [Registry.Link].
package extension

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/builtin"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/operator"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/source"
)

// Registry holds a node's extensions. It does not change once queries run.
type Registry struct {
	stores *objstore.Resolver
	cache  *table.Cache
	// claims says who has each name, which is spelled with its kind: `format "csv"`.
	claims map[string]string

	formats   table.Formats
	providers map[string]registered[source.Provider]
	// substraitFormats has some of the formats, by type URL.
	substraitFormats map[string]*foreignFormat
	funcs            []*function.Func
	hooks            []registered[Hook]
	nodes            []registered[operator.Registration]
	resolvers        []registered[operator.Resolver]
	rules            []registered[operator.Rule]
	relations        map[string]registered[operator.Relation]
}

// registered is something of an extension's, with what errors call it.
type registered[T any] struct {
	it    T
	owner owner
}

// NewRegistry returns a registry in which only the engine's own names are taken.
// Extensions reach files through stores. slots is as for [table.NewCache].
func NewRegistry(stores *objstore.Resolver, slots table.Slots) *Registry {
	cache := table.NewCache(slots)
	r := &Registry{
		stores: stores, cache: cache, claims: map[string]string{},
		formats: builtin.Formats(cache), providers: map[string]registered[source.Provider]{},
		substraitFormats: map[string]*foreignFormat{}, relations: map[string]registered[operator.Relation]{},
	}
	for name := range r.formats {
		r.claims[claimOf("format", name)] = engineItself
	}
	for _, name := range []string{"public", "dfd", "pg_catalog", "pg_temp", "information_schema"} {
		r.claims[claimOf("schema", name)] = engineItself
	}
	return r
}

const engineItself = "the engine itself"

func claimOf(kind, name string) string { return fmt.Sprintf("%s \"%s\"", kind, name) }

// claim gives an extension a name, unless somebody has it.
func (r *Registry) claim(extension, kind, name string) (owner, error) {
	what, who := claimOf(kind, name), claimOf("extension", extension)
	if name == "" {
		return "", fmt.Errorf("%s has a %s with no name", who, kind)
	}
	if other, taken := r.claims[what]; taken {
		return "", clash(what, other, who)
	}
	r.claims[what] = who
	return owner(what + " of " + who), nil
}

func clash(what, first, second string) error {
	return fmt.Errorf("%s is claimed by both %s and %s", what, first, second)
}

// PlanTypes returns a value of each type that extensions put in a plan, for the
// plan's encoding to register.
func PlanTypes() []any { return append(table.PlanTypes(), &Source{}, Split{}) }

// Link puts this node's extensions into a plan that has just arrived from another.
func (r *Registry) Link(ctx context.Context, root plan.Node) (err error) {
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Scan:
			r.cache.Link(n.Source)
			if s, ok := n.Source.(*Source); ok {
				err = cmp.Or(err, r.linkSource(s))
			}
		case *plan.Custom:
			err = cmp.Or(err, r.linkNode(ctx, n))
		}
	})
	return err
}

// owner names a part of an extension: `format "x" of extension "y"`.
type owner string

// The SQLSTATEs of PostgreSQL's external routines.
const (
	routineFailed     pgerror.Code = "38000"
	routineMisbehaved pgerror.Code = "39000"
)

// call runs code of the extension. An error that has no SQLSTATE, or a panic,
// comes back under the owner's name.
func (o owner) call(ctx context.Context, code func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("an extension panicked", "in", string(o), "cause", cause, "stack", string(debug.Stack()))
			err = pgerror.Internal("%s panicked: %v", o, cause)
		}
	}()
	err = code()
	if _, coded := errors.AsType[*pgerror.Error](err); err == nil || coded {
		return err
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return pgerror.New(routineFailed, "%s failed: %v", o, err)
}

// broke returns the error for an extension that has not kept its contract.
func (o owner) broke(format string, args ...any) error {
	return pgerror.New(routineMisbehaved, "%s %s", o, fmt.Sprintf(format, args...))
}

// gave names the owner in the error of a type or value that it gave the engine.
func (o owner) gave(err error) error {
	if err == nil {
		return nil
	}
	e := pgerror.From(err)
	e.Message = string(o) + ": " + e.Message
	return e
}

func (o owner) missing() error {
	return pgerror.New(pgerror.ObjectNotInPrerequisiteState, "%s is not registered", o).
		WithHint("Every node of a cluster must have the same extensions.")
}
