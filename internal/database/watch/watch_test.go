package watch_test

import (
	"context"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dfd-sql/dfd/internal/database/watch"
	"github.com/dfd-sql/dfd/internal/table/files"
	"github.com/dfd-sql/dfd/pgerror"
)

// recorder notes what is published. It refuses the table "flaky" once.
type recorder struct{ children, events []string }

func (r *recorder) Discover(_ context.Context, path string) (tables []files.Named, _ error) {
	for _, name := range r.children {
		t := files.Named{Name: name}
		t.Spec.Location = path + "/" + name
		tables = append(tables, t)
	}
	return tables, nil
}

func (r *recorder) Put(_ context.Context, _ string, t files.Named) error {
	if t.Name == "flaky" && !slices.Contains(r.events, "unreadable flaky") {
		return pgerror.New(pgerror.IOError, "not yet")
	}
	r.events = append(r.events, t.Name)
	return nil
}

func (r *recorder) PutUnreadable(_ context.Context, _ string, t files.Named) error {
	r.events = append(r.events, "unreadable "+t.Name)
	return nil
}

func TestEachChildIsPublishedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tables := &recorder{children: []string{"early", "flaky"}}
		w := watch.New([]string{t.TempDir()}, tables)
		if err := w.Start(t.Context()); err != nil {
			t.Fatal(err)
		}
		tables.children = append(tables.children, "late")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		w.Watch(ctx)
		if want := []string{"early", "unreadable flaky", "flaky", "late"}; !slices.Equal(tables.events, want) {
			t.Errorf("got %q, want %q", tables.events, want)
		}
	})
}

// rivals gives each path a child "t", which yields in a path that is called "workbooks".
type rivals struct {
	recorder
	put []string
}

func (r *rivals) Discover(_ context.Context, path string) ([]files.Named, error) {
	t := files.Named{Name: "t", Yields: filepath.Base(path) == "workbooks"}
	t.Spec.Location = path + "/t"
	return []files.Named{t}, nil
}

func (r *rivals) Put(_ context.Context, path string, _ files.Named) error {
	r.put = append(r.put, filepath.Base(path))
	return nil
}

func TestAChildYieldsItsNameToALaterPath(t *testing.T) {
	tables, dir := new(rivals), t.TempDir()
	err := watch.New([]string{dir + "/workbooks", dir + "/text"}, tables).Start(t.Context())
	if err != nil || !slices.Equal(tables.put, []string{"text"}) {
		t.Errorf("got %q, %v", tables.put, err)
	}
}
