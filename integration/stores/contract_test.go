package stores

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/dfd-sql/dfd/objstore"
)

// large is the size of an object that goes in parts.
const large = 9 << 20

func (c *cloud) put(t *testing.T, name string, data []byte) {
	t.Helper()
	if err := c.store.Put(t.Context(), objstore.PutRequest{Path: c.path(t, name), Data: data}); err != nil {
		t.Fatal(err)
	}
}

func (c *cloud) create(t *testing.T, name string, data []byte) objstore.Writer {
	w := must(c.store.Create(t.Context(), objstore.CreateRequest{Path: c.path(t, name), IfAbsent: true}))
	must(w.Write(data))
	return w
}

func (c *cloud) stat(t *testing.T, name string) (objstore.Object, error) {
	return c.store.Stat(t.Context(), objstore.StatRequest{Path: c.path(t, name)})
}

func (c *cloud) expectContents(t *testing.T, name string, want []byte) {
	t.Helper()
	if got, err := objstore.Get(t.Context(), c.store, c.path(t, name)); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s has %d bytes that are not the %d that were written (%v)", name, len(got), len(want), err)
	}
}

func (c *cloud) testFolders(t *testing.T) {
	const odd = "a b+é%2F#?=&"
	for _, name := range []string{"d/2", "d/e/3", "d.csv", odd} {
		c.put(t, name, []byte(name))
	}
	c.put(t, "empty", nil)
	c.expectContents(t, odd, []byte(odd))
	c.expectContents(t, "empty", nil)
	expectListing := func(objects []objstore.Object, want string) {
		t.Helper()
		var names []string
		for _, o := range objects {
			names = append(names, fmt.Sprint(strings.TrimPrefix(o.Path, c.path(t, "")), ":", o.Size, o.Folder))
		}
		if got := strings.Join(names, ", "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	all, ctx := objstore.ListRequest{Path: c.path(t, "")}, t.Context()
	expectListing(must(c.store.List(ctx, all)), odd+":13 false, d:0 true, d.csv:5 false, empty:0 false")
	all.After = c.path(t, "d.csv")
	expectListing(must(c.store.(objstore.TreeLister).ListTree(ctx, all)), "d/2:3 false, d/e/3:5 false, empty:0 false")
	expectListing(must(c.store.List(ctx, objstore.ListRequest{Path: c.path(t, "absent")})), "")
	expectListing([]objstore.Object{must(c.stat(t, "d")), must(c.stat(t, "empty"))}, "d:0 true, empty:0 false")
	for range 2 {
		if err := c.store.Delete(ctx, objstore.DeleteRequest{Path: c.path(t, odd)}); err != nil {
			t.Error(err)
		}
	}
	if _, err := c.stat(t, odd); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for a missing object", err)
	}
}

func (c *cloud) testVersions(t *testing.T) {
	written := must(c.create(t, "f", []byte("0123456789")).Commit())
	listed := must(c.store.List(t.Context(), objstore.ListRequest{Path: c.path(t, "")}))[0]
	if found := must(c.stat(t, "f")); written.Version == "" || found.Version != written.Version ||
		listed.Version != written.Version || listed.Modified.IsZero() {
		t.Errorf("written as %v, found as %v, listed as %v", written, found, listed)
	}
	r := must(c.store.Open(t.Context(), objstore.OpenRequest{Path: listed.Path, Version: listed.Version, Size: 10}))
	defer r.Close()
	part := make([]byte, 3)
	if _, err := r.ReadAt(part, 4); err != nil || string(part) != "456" {
		t.Errorf("got %q, %v", part, err)
	}
	c.put(t, "f", []byte("abcdefghij"))
	if _, err := r.ReadAt(part, 4); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("got %q, %v from a replaced object", part, err)
	}
}

func (c *cloud) testRacingPuts(t *testing.T) {
	var racers sync.WaitGroup
	var winners, winner atomic.Int32
	for i := range int32(8) {
		racers.Go(func() {
			req := objstore.PutRequest{Path: c.path(t, "f"), Data: []byte{byte(i)}, IfAbsent: true}
			if err := c.store.Put(t.Context(), req); err == nil {
				winners.Add(1)
				winner.Store(i)
			} else if !errors.Is(err, fs.ErrExist) {
				t.Error(err)
			}
		})
	}
	if racers.Wait(); winners.Load() != 1 {
		t.Errorf("%d puts won", winners.Load())
	}
	if _, err := c.create(t, "f", make([]byte, large)).Commit(); !errors.Is(err, fs.ErrExist) {
		t.Errorf("an upload over the object ended with %v", err)
	}
	c.expectContents(t, "f", []byte{byte(winner.Load())})
}

func (c *cloud) testLostAnswers(t *testing.T) {
	for _, size := range []int{16, large} {
		data, won, lost := bytes.Repeat([]byte("own."), size/4), fmt.Sprint("won", size), fmt.Sprint("lost", size)
		c.toLose.Store(1)
		written, err := c.create(t, won, data).Commit()
		if err != nil || written.Version != must(c.stat(t, won)).Version || c.toLose.Load() > 0 {
			t.Errorf("a write of %d bytes that won ended with %v, %v", size, written, err)
		}
		c.expectContents(t, won, data)

		c.toLose.Store(1)
		c.onLoss.Store(new(func() { c.put(t, lost, []byte("rival")) }))
		if _, err := c.create(t, lost, data).Commit(); !errors.Is(err, fs.ErrExist) {
			t.Errorf("a write of %d bytes that lost ended with %v", size, err)
		}
		c.expectContents(t, lost, []byte("rival"))
	}
}

func (c *cloud) testAbortedUpload(t *testing.T) {
	c.create(t, "f", make([]byte, large)).Abort()
	if found, err := c.stat(t, "f"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, %v", found, err)
	}
}
