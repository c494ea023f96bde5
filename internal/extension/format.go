package extension

import (
	"context"
	"fmt"
	"strings"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/source"
)

// Formats returns the node's formats: the engine's own, and those of its extensions.
func (r *Registry) Formats() table.Formats { return r.formats }

// Cache returns what the node remembers of files.
func (r *Registry) Cache() *table.Cache { return r.cache }

// AddFormat registers a format for STORED AS, whose name is in any letter case.
func (r *Registry) AddFormat(extension, name string, format source.Format) error {
	name = strings.ToLower(name)
	o, err := r.claim(extension, "format", name)
	if err != nil {
		return err
	}
	if format == nil {
		return fmt.Errorf("%s is nil", o)
	}
	adapted := &foreignFormat{registry: r, name: name, inner: format, owner: o}
	r.formats[name] = adapted
	if s, ok := format.(source.SubstraitFormat); ok {
		r.substraitFormats[s.SubstraitTypeURL()] = adapted
		_, err = r.claim(extension, "Substrait table type", s.SubstraitTypeURL())
	}
	return err
}

// foreignFormat implements [table.Format] for a format of an extension.
type foreignFormat struct {
	registry *Registry
	name     string
	inner    source.Format
	owner    owner
}

func (f *foreignFormat) Locate(ctx context.Context, location string) (string, error) {
	locator, ok := f.inner.(source.Locator)
	if !ok {
		return location, nil
	}
	err := f.owner.call(ctx, func() (err error) {
		location, err = locator.Locate(location)
		return err
	})
	return location, err
}

func (f *foreignFormat) Infer(ctx context.Context, spec table.Spec) ([]types.Field, error) {
	t, err := f.open(ctx, spec, true)
	if err != nil {
		return nil, err
	}
	return t.Fields(), nil
}

func (f *foreignFormat) Open(ctx context.Context, spec table.Spec) (plan.Table, error) {
	return f.open(ctx, spec, false)
}

func (f *foreignFormat) open(ctx context.Context, spec table.Spec, refresh bool) (plan.Table, error) {
	s := Source{
		Owner: f.owner, Format: f.name, Location: spec.Location, Options: spec.Options, Fields: spec.Columns,
		reader: f.inner,
	}
	t, err := f.registry.openTable(ctx, s, refresh, f.inner.Open)
	if t == nil && err == nil {
		err = f.owner.broke("returned neither a table nor an error")
	}
	return t, err
}

// SubstraitTable returns the table that a Substrait plan describes. Its Format
// is empty if no format has the type URL.
func (r *Registry) SubstraitTable(ctx context.Context, typeURL string, detail []byte) (table.Spec, error) {
	f := r.substraitFormats[typeURL]
	if f == nil {
		return table.Spec{}, nil
	}
	var spec source.Spec
	err := f.owner.call(ctx, func() (err error) {
		spec, err = f.inner.(source.SubstraitFormat).ParseSubstrait(detail)
		return err
	})
	if err == nil {
		spec.Location, err = f.Locate(ctx, spec.Location)
	}
	return table.Spec{Format: f.name, Location: spec.Location, Options: spec.Options}, err
}
