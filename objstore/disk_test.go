package objstore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
)

func TestOneOfRacingPutsWins(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "folder", "1")
	var group sync.WaitGroup
	var winners, winner atomic.Int32
	for i := range int32(8) {
		group.Go(func() {
			switch err := (Disk{}).Put(t.Context(), PutRequest{Path: path, Data: []byte{byte(i)}, IfAbsent: true}); {
			case err == nil:
				winners.Add(1)
				winner.Store(i)
			case !errors.Is(err, fs.ErrExist):
				t.Error(err)
			}
		})
	}
	group.Wait()
	data, err := Get(t.Context(), Disk{}, path)
	if err != nil || winners.Load() != 1 || !slices.Equal(data, []byte{byte(winner.Load())}) {
		t.Fatalf("%d winners; read %v, %v", winners.Load(), data, err)
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestOnlyCommittedObjectsAreListed(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	names := func(after string) string {
		objects, err := Disk{}.List(ctx, ListRequest{Path: dir, After: after})
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, o := range objects {
			names = append(names, filepath.Base(o.Path))
		}
		return strings.Join(names, " ")
	}
	var writers []Writer
	for _, name := range []string{"b", "a", "aborted"} {
		w, err := Disk{}.Create(ctx, CreateRequest{Path: Join(dir, name)})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write([]byte(name)); err != nil {
			t.Fatal(err)
		}
		writers = append(writers, w)
	}
	if got := names(""); got != "" {
		t.Errorf("before any commit: %q", got)
	}
	for _, w := range writers[:2] {
		committed, err := w.Commit()
		if found, _ := (Disk{}).Stat(ctx, StatRequest{Path: committed.Path}); err != nil || found != committed {
			t.Errorf("committed %v, %v; found %v", committed, err, found)
		}
	}
	for _, w := range writers {
		w.Abort()
	}
	if all, later := names(""), names(Join(dir, "a")); all != "a b" || later != "b" {
		t.Errorf("listed %q, and %q after a", all, later)
	}
	for range 2 {
		if err := (Disk{}).Delete(ctx, DeleteRequest{Path: Join(dir, "a")}); err != nil || names("") != "b" {
			t.Errorf("delete: %v, leaving %q", err, names(""))
		}
	}
}

func TestOpenNamesThePathAndTheCause(t *testing.T) {
	dir := t.TempDir()
	if err := (Disk{}).Put(t.Context(), PutRequest{Path: Join(dir, "f"), Data: []byte("abc")}); err != nil {
		t.Fatal(err)
	}
	for want, req := range map[pgerror.Code]OpenRequest{
		pgerror.UndefinedFile:   {Path: Join(dir, "missing")},
		pgerror.WrongObjectType: {Path: dir},
		pgerror.IOError:         {Path: Join(dir, "f"), Version: "v", Size: 4},
	} {
		_, err := Disk{}.Open(t.Context(), req)
		if pgerror.CodeOf(err) != want || !strings.Contains(err.Error(), req.Path) || errors.Is(err, fs.ErrNotExist) != (want == pgerror.UndefinedFile) {
			t.Errorf("%v: got %v, want %s", req, err, want)
		}
	}
}

func TestResolveByScheme(t *testing.T) {
	type remote struct{ Store }
	r := &Resolver{Schemes: map[string]Connector{"mock": func(context.Context, ResolveRequest) (Store, error) { return remote{}, nil }}}
	for location, want := range map[string]Store{"/a/b": Disk{}, "a/x://b": Disk{}, "MOCK://b/k": remote{}, "other://b": nil} {
		got, err := r.Resolve(t.Context(), ResolveRequest{Location: location})
		if got != want || (pgerror.CodeOf(err) == pgerror.FeatureNotSupported) != (want == nil) {
			t.Errorf("%s: got %T, %v", location, got, err)
		}
	}
	if got, _ := Absolute("file:///a/../b/"); got != "/b" {
		t.Errorf("a file URL became %q", got)
	}
}
