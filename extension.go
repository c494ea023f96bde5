package dfd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dfd-sql/dfd/internal/extension"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/builtin"
	"github.com/dfd-sql/dfd/internal/session/pgcatalog"
	"github.com/dfd-sql/dfd/operator"
	"github.com/dfd-sql/dfd/source"
	"github.com/dfd-sql/dfd/source/metrics"
	"github.com/dfd-sql/dfd/udf"
)

// Extension is what one library adds to an engine. Every node of a cluster needs
// the same ones. A name that two extensions claim, or that the engine itself has,
// is an error at [Open].
type Extension struct {
	// Name is what errors call the extension. It is required.
	Name string

	// Formats are the kinds of external table, by the name that follows STORED AS.
	Formats map[string]source.Format
	// Schemas find their own tables, by the schema's name.
	Schemas map[string]source.Provider

	Scalars    []udf.Scalar
	Aggregates []udf.Aggregate
	TableFuncs []udf.Table

	// Nodes are the types of plan node that can travel to other machines.
	Nodes    []operator.Registration
	Resolver operator.Resolver
	// Rules run in order.
	Rules []operator.Rule
	// Relations make the nodes of Substrait extension relations, by the type URL of their message.
	Relations map[string]operator.Relation

	// SessionHook prepares the context that all extensions get for a statement.
	// It returns ctx with any values added, or an error that fails the statement.
	// It runs alike on the node that has the client and on each worker, perhaps
	// more than once, but not for SET, SHOW, DISCARD or transaction control.
	SessionHook func(ctx context.Context, session SessionInfo) (context.Context, error)
}

// SessionInfo is what every node knows of the session that a statement belongs to.
type SessionInfo struct {
	// User is the current role.
	User string
	// Settings are those that applications invent, such as "app.tenant", by name
	// in lower case. Any client can set them. The hook does not change the map.
	Settings map[string]string
}

// defaultFormats are there unless an extension has a format of the same name.
func defaultFormats() map[string]source.Format {
	return map[string]source.Format{"metrics": metrics.New(new(metrics.FolderMetastore))}
}

// register adds extensions to a registry, and returns all the functions that there then are.
func register(ctx context.Context, extensions []Extension, registry *extension.Registry) (*function.Table, error) {
	var problems []error
	for i, e := range extensions {
		if e.Name == "" || slices.ContainsFunc(extensions[:i], func(other Extension) bool { return other.Name == e.Name }) {
			return nil, fmt.Errorf("extension number %d needs a name of its own, not \"%s\"", i+1, e.Name)
		}
		problems = append(problems, e.addTo(ctx, registry)...)
	}
	for name, format := range defaultFormats() {
		if registry.Formats()[name] == nil {
			problems = append(problems, registry.AddFormat("dfd", name, format))
		}
	}
	functions, err := registry.WithFuncs(builtin.Table(), pgcatalog.Funcs)
	return functions, errors.Join(append(problems, err)...)
}

func (e Extension) addTo(ctx context.Context, r *extension.Registry) (problems []error) {
	note := func(err error) { problems = append(problems, err) }
	for _, name := range slices.Sorted(maps.Keys(e.Formats)) {
		note(r.AddFormat(e.Name, name, e.Formats[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(e.Schemas)) {
		note(r.AddProvider(e.Name, name, e.Schemas[name]))
	}
	for _, f := range e.Scalars {
		note(r.AddScalar(e.Name, f))
	}
	for _, f := range e.Aggregates {
		note(r.AddAggregate(ctx, e.Name, f))
	}
	for _, f := range e.TableFuncs {
		note(r.AddTableFunc(e.Name, f))
	}
	for _, node := range e.Nodes {
		note(r.AddNode(e.Name, node))
	}
	for _, rule := range e.Rules {
		note(r.AddRule(e.Name, rule))
	}
	for _, typeURL := range slices.Sorted(maps.Keys(e.Relations)) {
		note(r.AddRelation(e.Name, typeURL, e.Relations[typeURL]))
	}
	if e.Resolver != nil {
		r.AddResolver(e.Name, e.Resolver)
	}
	if e.SessionHook != nil {
		r.AddHook(e.Name, func(ctx context.Context, user string, settings map[string]string) (context.Context, error) {
			return e.SessionHook(ctx, SessionInfo{User: user, Settings: settings})
		})
	}
	return problems
}
