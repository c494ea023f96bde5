package diskcache

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/internal/s3mock"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/s3"
	"github.com/dfd-sql/dfd/objstore/web"
	"github.com/dfd-sql/dfd/pgerror"
)

const path = "s3://" + s3mock.Bucket + "/file"

// fixture is a bucket with one file, which only those with credentials may read, and a folder for caches.
type fixture struct {
	*testing.T
	server   *s3mock.Server
	parent   string
	data     []byte
	requests atomic.Int64
	revoked  atomic.Bool
}

func newFixture(t *testing.T, size int) *fixture {
	f := &fixture{T: t, server: s3mock.Start(t), parent: filepath.Join(t.TempDir(), "cache")}
	f.replace(size, 1)
	f.server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		f.requests.Add(1)
		if f.revoked.Load() || r.Header.Get("Authorization") == "" {
			s3mock.Fail(w, http.StatusForbidden, "AccessDenied")
			return
		}
		serve(w, r)
	})
	return f
}

func (f *fixture) replace(size int, seed byte) {
	f.data = make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(f.data) // it cannot fail
	f.server.Put("file", f.data)
}

// node is one process's cache and its stores.
type node struct {
	*fixture
	cache   *Cache
	stores  objstore.Resolver
	options map[string]string
	version string
	lineage string
}

func (f *fixture) start(limit int64) *node {
	c, err := Open(f.parent, limit)
	if err != nil {
		f.Fatal(err)
	}
	c.folder.spare = func(string) int64 { return 1 << 40 }
	schemes := map[string]objstore.Connector{"s3": c.Wrap(s3.Connector())}
	return &node{fixture: f, cache: c, stores: objstore.Resolver{Schemes: schemes}}
}

// read checks a range of the file.
func (n *node) read(offset, length int) error {
	store, err := n.stores.Resolve(n.Context(), objstore.ResolveRequest{Location: path, Options: n.options})
	if err != nil {
		return err
	}
	req := objstore.OpenRequest{Path: path, Size: int64(len(n.data)), Version: n.version, Lineage: n.lineage}
	r, err := store.Open(n.Context(), req)
	if err != nil {
		return err
	}
	defer r.Close()
	got := make([]byte, length)
	count, err := r.ReadAt(got, int64(offset))
	if err != nil && (!errors.Is(err, io.EOF) || offset+length <= len(n.data)) {
		return err
	}
	if !bytes.Equal(got[:count], n.data[offset:min(offset+length, len(n.data))]) {
		n.Errorf("the %d bytes at %d are wrong", length, offset)
	}
	return nil
}

// expectRequests reads the whole file.
func (n *node) expectRequests(want int64) {
	n.Helper()
	before := n.requests.Load()
	if err := n.read(0, len(n.data)); err != nil {
		n.Fatal(err)
	}
	if got := n.requests.Load() - before; got != want {
		n.Errorf("the read made %d requests, want %d", got, want)
	}
}

func (n *node) expectDenial() {
	n.Helper()
	if err := n.read(0, 10); err == nil || pgerror.CodeOf(err) != pgerror.InsufficientPrivilege {
		n.Errorf("got %v, want a denial", err)
	}
}

// files returns the bytes in the cache, and calls visit with each file.
func (f *fixture) files(visit func(path string)) (size int64) {
	_ = filepath.Walk(f.parent, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return nil // it has just been evicted
		}
		if info.Mode().Perm()&0o077 != 0 {
			f.Errorf("%s has the mode %v", path, info.Mode())
		}
		if !info.IsDir() {
			size += info.Size()
			visit(path)
		}
		return nil
	})
	return size
}

func TestAnyRangeIsFetchedOnce(t *testing.T) {
	n := newFixture(t, segmentSize+5*pageSize+77).start(1 << 30)
	for round := range 2 {
		random, before := rand.New(rand.NewPCG(1, 2)), n.requests.Load()
		for range 200 {
			offset := len(n.data) - 1 - random.IntN(20*pageSize)
			length := 1 + random.IntN(1<<random.IntN(19))
			if random.IntN(4) == 0 {
				offset, length = offset/pageSize*pageSize, int(roundUp(int64(length)))
			}
			if err := n.read(offset, length); err != nil {
				t.Fatal(err)
			}
		}
		if made := n.requests.Load() - before; round == 1 && made > 0 || made > 21 {
			t.Errorf("round %d made %d requests for 21 pages", round, made)
		}
	}
	if size := n.files(func(string) {}); size > 22*pageSize {
		t.Errorf("21 pages take %d bytes", size)
	}
	if open := openSegments.Load(); open != 0 {
		t.Errorf("%d files are still open", open)
	}
}

func TestAnotherProcessAsksForOneByte(t *testing.T) {
	f := newFixture(t, 100_000)
	f.start(1 << 30).expectRequests(1)
	f.server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if f.requests.Add(1); r.Header.Get("Range") != "bytes=0-0" {
			t.Errorf("it asked for %s", r.Header.Get("Range"))
		}
		serve(w, r)
	})
	other := f.start(1 << 30)
	other.expectRequests(1)
	other.expectRequests(0)
}

func TestWhoeverIsRefusedGetsNothing(t *testing.T) {
	f := newFixture(t, 1000)
	n := f.start(1 << 30)
	n.expectRequests(1)
	n.options = map[string]string{"anonymous": "true"}
	n.expectDenial()
	n.options, n.stores.Allowed = nil, []string{"s3://other"}
	n.expectDenial()
	n.stores.Allowed = []string{path}
	n.expectRequests(0)

	f.revoked.Store(true)
	f.start(1 << 30).expectDenial()
	n.cache.now = func() time.Time { return time.Now().Add(leaseTime) }
	n.expectDenial()
}

func TestAnotherVersionIsNeverServed(t *testing.T) {
	f := newFixture(t, 3*pageSize)
	n := f.start(1 << 30)
	store, err := n.stores.Resolve(t.Context(), objstore.ResolveRequest{Location: path})
	if err != nil {
		t.Fatal(err)
	}
	for seed := range byte(3) {
		f.replace(3*pageSize, seed)
		object, err := store.Stat(t.Context(), objstore.StatRequest{Path: path})
		if err != nil {
			t.Fatal(err)
		}
		n.version = object.Version
		if err := n.read(pageSize, 10); err != nil {
			t.Fatal(err)
		}
		n.expectRequests(1)
		n.expectRequests(0)
	}
	f.replace(3*pageSize, 9)
	f.start(1 << 30).expectRequests(2) // which is told no version
}

func TestATableThatIsMadeAgainGetsItsNewFiles(t *testing.T) {
	f := newFixture(t, 1000)
	n := f.start(1 << 30)
	n.expectRequests(1)
	f.replace(1000, 2)
	n.lineage = "another table"
	n.expectRequests(2)
	n.expectRequests(0)
}

func TestVersionsAreNeverMixed(t *testing.T) {
	f := newFixture(t, 3*pageSize)
	n := f.start(1 << 30)
	if err := n.read(0, 10); err != nil {
		t.Fatal(err)
	}
	f.replace(3*pageSize, 2)
	if err := n.read(0, 3*pageSize); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("got %v", err)
	}
	n.expectRequests(1)
}

func TestWhatMayChangeInPlaceIsNotCached(t *testing.T) {
	f := newFixture(t, 1000)
	n := f.start(1 << 30)
	store, err := n.stores.Resolve(t.Context(), objstore.ResolveRequest{Location: path})
	if err != nil {
		t.Fatal(err)
	}
	for seed := range byte(2) {
		f.replace(1000, seed)
		if got, err := objstore.Get(t.Context(), store, path); err != nil || !bytes.Equal(got, f.data) {
			t.Errorf("the contents are stale, or %v", err)
		}
	}

	// A date does not tell apart two writes within a second.
	f.server.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(f.data))
	})
	site, err := n.cache.Wrap(web.Connector())(t.Context(), objstore.ResolveRequest{})
	if err != nil {
		t.Fatal(err)
	}
	r, err := site.Open(t.Context(), objstore.OpenRequest{Path: f.server.URL, Size: 1000})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if _, err := r.ReadAt(make([]byte, 10), 0); err != nil {
		t.Fatal(err)
	}
	if size := f.files(func(string) {}); size > 100 {
		t.Errorf("%d bytes are cached", size)
	}
}

func TestDamageIsOnlyAMiss(t *testing.T) {
	flip := func(at int) func([]byte) []byte {
		return func(data []byte) []byte {
			data[at%len(data)] ^= 0x80
			return data
		}
	}
	n := newFixture(t, 3*pageSize+5).start(1 << 30)
	n.expectRequests(1)
	for _, damage := range []func([]byte) []byte{
		flip(1), flip(7), flip(entrySize + 9), flip(indexSize + 2*pageSize),
		func(data []byte) []byte { return data[:len(data)/2] },
		func(data []byte) []byte { return data[:0] },
		func(data []byte) []byte { return bytes.Repeat([]byte{0x11}, len(data)) },
	} {
		n.files(func(path string) {
			data, err := os.ReadFile(path)
			if err != nil || os.WriteFile(path, damage(data), 0o600) != nil {
				t.Fatal("could not damage", path)
			}
		})
		for range 2 {
			if err := n.read(0, len(n.data)); err != nil {
				t.Fatal(err)
			}
		}
		n.expectRequests(0)
	}
	if err := os.RemoveAll(n.parent); err != nil {
		t.Fatal(err)
	}
	n.expectRequests(1)
	n.expectRequests(0)
}

func TestNodesShareOneLimit(t *testing.T) {
	const limit = 1 << 20
	f := newFixture(t, 2*segmentSize+1000)
	var nodes sync.WaitGroup
	for seed := range uint64(3) {
		n, random := f.start(limit), rand.New(rand.NewPCG(seed, 0))
		nodes.Go(func() {
			for range 40 {
				if err := n.read(random.IntN(len(f.data)), random.IntN(200_000)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	nodes.Wait()
	if size := f.files(func(string) {}); size > limit || size < pageSize {
		t.Errorf("the cache has %d bytes", size)
	}
	f.start(1000)
	if size := f.files(func(string) {}); size > 1000 {
		t.Errorf("under a lower limit, the cache has %d bytes", size)
	}
}

func TestTheLeastRecentlyReadGoesFirst(t *testing.T) {
	n := newFixture(t, 2*segmentSize+pageSize).start(3*(pageSize+fileCharge) + indexSize)
	touch := func(offset int) (requests int64) {
		before := n.requests.Load()
		if err := n.read(offset, 1); err != nil {
			t.Fatal(err)
		}
		return n.requests.Load() - before
	}
	touch(0)
	touch(segmentSize)
	n.files(func(path string) { _ = os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)) })
	touch(0)
	touch(2 * segmentSize)
	if touch(0) != 0 || touch(segmentSize) != 1 {
		t.Error("the wrong segment was evicted")
	}
}

func TestAFullDiskGetsItsRoomBack(t *testing.T) {
	n := newFixture(t, 10*pageSize).start(1 << 30)
	if err := n.read(0, 5*pageSize); err != nil {
		t.Fatal(err)
	}
	n.cache.folder.spare = func(string) int64 { return -1 << 20 }
	n.expectRequests(1)
	n.expectRequests(1)
	if size := n.files(func(string) {}); size > 100 {
		t.Errorf("the cache has %d bytes", size)
	}
}

func TestALinkIsNotTakenForTheFolder(t *testing.T) {
	f := newFixture(t, 1)
	own := f.start(1 << 20).cache.folder.path
	if os.RemoveAll(own) != nil || os.Symlink(t.TempDir(), own) != nil {
		t.Fatal("could not make the link")
	}
	if _, err := Open(f.parent, 1<<20); err == nil || !strings.Contains(err.Error(), "not this user's own") {
		t.Errorf("got %v", err)
	}
}
