package files

import (
	"context"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
)

// This file serves sources that choose among files by an index of their own,
// and then read them one at a time.

// Inventory is the files that a location held at one moment.
type Inventory struct {
	opener  *Opener
	listing *listing
}

// List returns the files of a spec. With afresh, no cached listing answers.
func (o *Opener) List(ctx context.Context, spec Spec, afresh bool) (Inventory, error) {
	spec, err := spec.located()
	if err != nil {
		return Inventory{}, err
	}
	l, err := o.listRecent(ctx, spec, afresh)
	return Inventory{o, l}, err
}

// Files returns the files, in the order of their paths. Nobody changes them.
func (in Inventory) Files() []objstore.Object { return in.listing.objects }

// Folders returns every folder that was listed, if the location is one.
func (in Inventory) Folders() []objstore.Object { return in.listing.folders }

// Store returns the store that holds the files.
func (in Inventory) Store() objstore.Store { return in.listing.store }

// Describe returns the description of each of some of the files.
func (in Inventory) Describe(ctx context.Context, objects []objstore.Object) ([]*format.File, error) {
	some := *in.listing
	some.objects = objects
	files, err := in.opener.describe(ctx, &some)
	return descriptionsOf(files), err
}

// OpenFile returns one file as a table with the spec's format, options and
// columns. A file with no version is taken as it is now.
func (o *Opener) OpenFile(ctx context.Context, spec Spec, object objstore.Object) (plan.Table, error) {
	store, err := o.stores.Resolve(ctx, objstore.ResolveRequest{Location: object.Path, Options: spec.Options})
	if err == nil && object.Version == "" {
		object, err = store.Stat(ctx, objstore.StatRequest{Path: object.Path})
	}
	if err != nil {
		return nil, err
	}
	l := &listing{store: store, format: spec.Format, options: spec.Options, objects: []objstore.Object{object}}
	files, err := o.describe(ctx, l)
	if err != nil {
		return nil, err
	}
	bindings, err := bindByName(files, spec.Columns)
	if err != nil {
		return nil, err
	}
	return newTable(o.stores, l, spec.Columns, files, bindings), nil
}

// CommonType returns a type in which columns of both types can be read: a wider
// one if there is such, and otherwise text.
func CommonType(a, b types.Type) types.Type {
	if t, ok := widen(a, b); ok {
		return t
	}
	return types.Text
}
