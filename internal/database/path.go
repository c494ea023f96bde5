package database

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/table/files"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// watchInterval is how often a folder is searched for new children.
const watchInterval = 10 * time.Second

// pathWatcher keeps a table in the schema public for each that the server's paths give.
type pathWatcher struct {
	db    *DB
	paths []string
	// published has the location of each table that this node has put in the
	// catalog, so that one that a user drops stays dropped until the next start.
	published map[string]string
	// reported holds the failures that have been logged.
	reported map[string]bool
}

// start publishes or refreshes every table. A path that gives no usable table
// is an error, but one bad child of a folder is logged, and tried again later.
func (w *pathWatcher) start(ctx context.Context) error {
	w.published, w.reported = map[string]string{}, map[string]bool{}
	for _, path := range w.paths {
		if err := w.search(ctx, path); err != nil {
			return err
		}
	}
	return nil
}

func (w *pathWatcher) watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchInterval):
		}
		for _, path := range w.paths {
			w.report(ctx, w.search(ctx, path))
		}
	}
}

func (w *pathWatcher) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !w.reported[err.Error()] {
		w.reported[err.Error()] = true
		slog.Warn("could not present a path as a table", "error", err)
	}
}

// search publishes the tables of a path that have not been published yet.
func (w *pathWatcher) search(ctx context.Context, path string) error {
	path, err := objstore.Absolute(path)
	if err != nil {
		return err
	}
	tables, err := files.Discover(ctx, w.db.extensions.Cache(), w.db.pathStores, path)
	for _, t := range tables {
		t.Name = strings.ToValidUTF8(t.Name[:min(len(t.Name), maxName)], "")
		if err := w.publish(ctx, path, t); err != nil {
			if t.Spec.Location == path && !optionMayFix(err) {
				return err
			}
			if !w.reported[err.Error()] && pgerror.CodeOf(err) != pgerror.DuplicateTable {
				w.report(ctx, w.db.transact(ctx, func(d *definer) error { return d.putUnreadable(path, t) }))
			}
			w.report(ctx, err)
		}
	}
	return err
}

// optionMayFix reports whether an error is about how text is written. Then the
// server must start, or nobody could set the option.
func optionMayFix(err error) bool {
	code := pgerror.CodeOf(err)
	return code == pgerror.BadCopyFileFormat || code == pgerror.CharacterNotInRepertoire
}

func (w *pathWatcher) publish(ctx context.Context, path string, t files.Named) error {
	switch other := w.published[t.Name]; other {
	case "":
	case t.Spec.Location:
		return nil
	default:
		return fmt.Errorf("both \"%s\" and \"%s\" would be table \"%s\"", other, t.Spec.Location, t.Name)
	}
	err := w.db.transact(ctx, func(d *definer) error { return d.putPathTable(path, t) })
	if err == nil {
		w.published[t.Name] = t.Spec.Location
	}
	return err
}

// putUnreadable gives a child that cannot be read a table with no columns, if it
// has none, so that a query on it fails with the cause.
func (d *definer) putUnreadable(path string, t files.Named) error {
	public := d.catalog().SchemaNamed("public")
	if public == nil || d.catalog().RelationNamed(public.OID, t.Name) != nil {
		return nil
	}
	r, err := d.newRelationIn(public.OID, t.Name, catalog.KindExternalTable, d.req.Role)
	if err != nil {
		return err
	}
	r.External = &catalog.External{Format: t.Spec.Format, Location: t.Spec.Location, Path: path}
	return d.reshape(r)
}

func (d *definer) putPathTable(path string, t files.Named) (err error) {
	public := d.catalog().SchemaNamed("public")
	if public == nil {
		return errNoSchema("public")
	}
	r := d.catalog().RelationNamed(public.OID, t.Name)
	switch {
	case r == nil:
		if r, err = d.newRelationIn(public.OID, t.Name, catalog.KindExternalTable, d.req.Role); err != nil {
			return err
		}
	case r.External == nil || r.External.Path == "":
		return pgerror.New(pgerror.DuplicateTable, "\"%s\" cannot be table \"%s\", since SQL has made a %s of that name", t.Spec.Location, t.Name, noun(r.Kind))
	}
	external := &catalog.External{Format: t.Spec.Format, Location: t.Spec.Location, Path: path}
	if was := r.External; was != nil && was.Location == external.Location && was.Format == external.Format {
		external.Options = was.Options // which ALTER TABLE has set
	}
	r = r.Clone()
	r.External = external
	return d.putExternal(r)
}
