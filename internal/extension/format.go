package extension

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/source"
)

// fileFormats are those that package files reads.
var fileFormats = []string{"csv", "json", "parquet"}

// IsFileFormat reports whether the engine itself reads a format. The empty one is left to the files' names.
func IsFileFormat(name string) bool { return name == "" || slices.Contains(fileFormats, name) }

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
	r.formats[name] = registered[source.Format]{format, o}
	if s, ok := format.(source.SubstraitFormat); ok {
		r.substraitFormats[s.SubstraitTypeURL()] = name
		_, err = r.claim(extension, "Substrait table type", s.SubstraitTypeURL())
	}
	return err
}

// HasFormat reports whether some extension has registered a format.
func (r *Registry) HasFormat(name string) bool { return r.formats[name].it != nil }

func (r *Registry) format(name string) (registered[source.Format], error) {
	if !r.HasFormat(name) {
		known := append(slices.Collect(maps.Keys(r.formats)), fileFormats...)
		slices.Sort(known)
		return registered[source.Format]{}, pgerror.Unsupported("STORED AS %s", name).WithHint("The formats are %s.", strings.Join(known, ", "))
	}
	return r.formats[name], nil
}

// External describes a table of a registered format.
type External struct {
	Format, Location string
	Options          map[string]string
	// Columns are the stored or declared columns. If nil, the format finds them.
	Columns []types.Field
	// Refresh says that the table is being created or refreshed.
	Refresh bool
}

// Locate returns the location to store for a new table of a format.
func (r *Registry) Locate(ctx context.Context, format, location string) (string, error) {
	f, err := r.format(format)
	if locator, ok := f.it.(source.Locator); ok {
		err = f.owner.call(ctx, func() (err error) {
			location, err = locator.Locate(location)
			return err
		})
	}
	return location, err
}

// OpenExternal returns a table for one statement.
func (r *Registry) OpenExternal(ctx context.Context, e External) (plan.Table, error) {
	f, err := r.format(e.Format)
	if err != nil {
		return nil, err
	}
	s := Source{Owner: f.owner, Format: e.Format, Location: e.Location, Options: e.Options, Fields: e.Columns, reader: f.it}
	t, err := r.openTable(ctx, s, e.Refresh, f.it.Open)
	if t == nil && err == nil {
		err = f.owner.broke("returned neither a table nor an error")
	}
	return t, err
}

// SubstraitTable returns the table that a Substrait plan describes. Its Format
// is empty if no format has the type URL.
func (r *Registry) SubstraitTable(ctx context.Context, typeURL string, detail []byte) (External, error) {
	name, claimed := r.substraitFormats[typeURL]
	if !claimed {
		return External{}, nil
	}
	var spec source.Spec
	err := r.formats[name].owner.call(ctx, func() (err error) {
		spec, err = r.formats[name].it.(source.SubstraitFormat).ParseSubstrait(detail)
		return err
	})
	if err == nil {
		spec.Location, err = r.Locate(ctx, name, spec.Location)
	}
	return External{Format: name, Location: spec.Location, Options: spec.Options}, err
}
