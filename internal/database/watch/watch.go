// Package watch keeps a table in the catalog for each that the server's PATHs give.
//
// A PATH is one table, or a folder with a table for each child. A [Watcher]
// publishes them all at the start, and then searches the folders for new
// children. It never drops a table: files that are gone may only be out of reach.
package watch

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

// interval is how often a folder is searched for new children.
const interval = 10 * time.Second

// Tables is how a [Watcher] finds tables, and publishes them.
type Tables interface {
	// Discover returns the tables that a path gives now.
	Discover(ctx context.Context, path string) ([]files.Named, error)
	// Put creates or refreshes a table. It fails with 42P07 if SQL has taken the name.
	Put(ctx context.Context, path string, t files.Named) error
	// PutUnreadable gives a child that cannot be read a table with no columns, if
	// it has none, so that a query on it fails with the cause.
	PutUnreadable(ctx context.Context, path string, t files.Named) error
}

// Watcher follows some paths. It is for one goroutine at a time.
type Watcher struct {
	paths  []string
	tables Tables
	// published has the location of each table that this node has put in the
	// catalog, so that one that a user drops stays dropped until the next start.
	published map[string]string
	// reported holds the failures that have been logged.
	reported map[string]bool
	// waiting has the children that yield their names, until every path has been searched.
	waiting []child
}

// child is a table that a path gives.
type child struct {
	path string
	files.Named
}

// New returns a watcher that has published nothing.
func New(paths []string, tables Tables) *Watcher {
	return &Watcher{
		paths: paths, tables: tables,
		published: map[string]string{}, reported: map[string]bool{},
	}
}

// Start publishes or refreshes every table. A path that gives no usable table
// is an error, but one bad child of a folder is logged, and tried again later.
func (w *Watcher) Start(ctx context.Context) error {
	for _, path := range w.paths {
		if err := w.search(ctx, path); err != nil {
			return err
		}
	}
	w.presentWaiting(ctx)
	return nil
}

// Watch publishes new children as they appear, until ctx ends.
func (w *Watcher) Watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		for _, path := range w.paths {
			w.report(ctx, w.search(ctx, path))
		}
		w.presentWaiting(ctx)
	}
}

func (w *Watcher) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !w.reported[err.Error()] {
		w.reported[err.Error()] = true
		slog.Warn("could not present a path as a table", "error", err)
	}
}

// search publishes the tables of a path that have not been published yet.
func (w *Watcher) search(ctx context.Context, path string) error {
	path, err := objstore.Absolute(path)
	if err != nil {
		return err
	}
	tables, err := w.tables.Discover(ctx, path)
	for _, t := range tables {
		t.Name = strings.ToValidUTF8(t.Name[:min(len(t.Name), catalog.MaxName)], "")
		if t.Yields {
			w.waiting = append(w.waiting, child{path, t})
		} else if err := w.present(ctx, path, t); err != nil {
			return err
		}
	}
	return err
}

func (w *Watcher) presentWaiting(ctx context.Context) {
	for _, c := range w.waiting {
		w.report(ctx, w.present(ctx, c.path, c.Named))
	}
	w.waiting = nil
}

// present publishes a table. It returns only a failure that leaves the path with no usable one.
func (w *Watcher) present(ctx context.Context, path string, t files.Named) error {
	err := w.publish(ctx, path, t)
	if err == nil || t.Spec.Location == path && !optionMayFix(err) {
		return err
	}
	if !w.reported[err.Error()] && pgerror.CodeOf(err) != pgerror.DuplicateTable {
		w.report(ctx, w.tables.PutUnreadable(ctx, path, t))
	}
	w.report(ctx, err)
	return nil
}

// optionMayFix reports whether an error is about how text is written. Then the
// server must start, or nobody could set the option.
func optionMayFix(err error) bool {
	code := pgerror.CodeOf(err)
	return code == pgerror.BadCopyFileFormat || code == pgerror.CharacterNotInRepertoire
}

func (w *Watcher) publish(ctx context.Context, path string, t files.Named) error {
	switch other := w.published[t.Name]; other {
	case "":
	case t.Spec.Location:
		return nil
	default:
		return fmt.Errorf("both \"%s\" and \"%s\" would be table \"%s\"", other, t.Spec.Location, t.Name)
	}
	err := w.tables.Put(ctx, path, t)
	if err == nil {
		w.published[t.Name] = t.Spec.Location
	}
	return err
}
