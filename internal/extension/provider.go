package extension

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/source"
)

// AddProvider registers a schema whose tables a provider finds.
func (r *Registry) AddProvider(extension, schema string, provider source.Provider) error {
	o, err := r.claim(extension, "schema", schema)
	if err != nil {
		return err
	}
	if provider == nil {
		return fmt.Errorf("%s is nil", o)
	}
	r.providers[schema] = registered[source.Provider]{provider, o}
	return nil
}

// Schemas returns the names of the provided schemas, in order.
func (r *Registry) Schemas() []string { return slices.Sorted(maps.Keys(r.providers)) }

// Provides reports whether a schema is a provider's.
func (r *Registry) Provides(schema string) bool { return r.providers[schema].it != nil }

// Tables returns the names that a provided schema lists, in order and each once.
func (r *Registry) Tables(ctx context.Context, schema string) (names []string, err error) {
	p := r.providers[schema]
	err = p.owner.call(ctx, func() (err error) {
		names, err = p.it.Tables(ctx)
		return err
	})
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

// OpenProvided returns a table of a provided schema for one statement, or nil if there is none.
func (r *Registry) OpenProvided(ctx context.Context, schema, name string) (plan.Table, error) {
	p := r.providers[schema]
	return r.openTable(ctx, Source{Owner: p.owner, Schema: schema, Name: name, reader: p.it}, false, p.it.Open)
}
