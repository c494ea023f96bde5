package warehouse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// words is a machine whose state is a list of words, each of which is also a
// data file. A commit adds a word or, after a minus, removes it.
type words struct{}

func (words) Apply(state string, commit []byte) (string, error) {
	if word, removed := strings.CutPrefix(string(commit), "-"); removed {
		return strings.Replace(state, " "+word, "", 1), nil
	}
	return state + " " + string(commit), nil
}
func (words) Save(state string) ([]byte, error)      { return []byte(state), nil }
func (words) Load(checkpoint []byte) (string, error) { return string(checkpoint), nil }
func (words) Files(state string) map[string]bool {
	files := map[string]bool{}
	for _, word := range strings.Fields(state) {
		files[word] = true
	}
	return files
}

// node is a log over a disk that counts requests and can interfere with commits.
type node struct {
	*Log[string]
	objstore.Disk
	t        *testing.T
	slept    atomic.Int64
	requests atomic.Int64
	// interfere, if set, replaces the next put of a commit.
	interfere func(put func() error) error
}

func (n *node) Put(ctx context.Context, req objstore.PutRequest) error {
	put := func() error { return n.Disk.Put(ctx, req) }
	if interfere := n.interfere; interfere != nil && strings.Contains(req.Path, "/"+logFolder+"/") {
		n.interfere = nil
		return interfere(put)
	}
	return put()
}

func (n *node) Stat(ctx context.Context, req objstore.StatRequest) (objstore.Object, error) {
	n.requests.Add(1)
	return n.Disk.Stat(ctx, req)
}

func (n *node) List(ctx context.Context, req objstore.ListRequest) ([]objstore.Object, error) {
	n.requests.Add(1)
	return n.Disk.List(ctx, req)
}

func (n *node) Open(ctx context.Context, req objstore.OpenRequest) (objstore.Reader, error) {
	n.requests.Add(1)
	return n.Disk.Open(ctx, req)
}

func tryOpen(t *testing.T, root string) (n *node, err error) {
	n = &node{t: t}
	now := func() time.Time { return time.Now().Add(time.Duration(n.slept.Load())) }
	n.Log, err = Open[string](t.Context(), Config{Store: n, Root: root, Now: now}, words{})
	return n, err
}

func open(t *testing.T, root string) *node {
	n, err := tryOpen(t, root)
	must(t, err)
	return n
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (n *node) add(pin *Pin, word string) error {
	return n.Commit(n.t.Context(), pin, func(string) ([]byte, error) { return []byte(word), nil })
}

func (n *node) expect(want string) {
	n.t.Helper()
	head, err := n.Head(n.t.Context())
	must(n.t, err)
	if got := strings.TrimSpace(head.State); got != want {
		n.t.Errorf("the state is %q, want %q", got, want)
	}
}

func TestRacingNodesLoseNoCommit(t *testing.T) {
	root := t.TempDir()
	nodes := make([]*node, 3)
	var group sync.WaitGroup
	for i := range nodes {
		group.Go(func() {
			n, err := tryOpen(t, root)
			for count := 0; count < 20 && err == nil; count++ {
				// Each commit depends on the state, so one made over a stale state would show.
				err = n.Commit(t.Context(), nil, func(state string) ([]byte, error) { return fmt.Append(nil, len(strings.Fields(state))), nil })
			}
			if nodes[i] = n; err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	var want []string
	for i := range 60 {
		want = append(want, fmt.Sprint(i))
	}
	for _, n := range append(nodes, open(t, root)) {
		if n.expect(strings.Join(want, " ")); n.ID() != nodes[0].ID() {
			t.Errorf("one warehouse has the IDs %s and %s", n.ID(), nodes[0].ID())
		}
	}
}

func TestCatchingUpIsOneProbe(t *testing.T) {
	n := open(t, t.TempDir())
	must(t, n.add(nil, "a"))
	n.requests.Store(0)
	if n.expect("a"); n.requests.Load() != 1 {
		t.Errorf("it took %d requests", n.requests.Load())
	}
}

func TestBadRecordsAreRefusedByName(t *testing.T) {
	second := numbered(logFolder, 2)
	for name, c := range map[string]struct {
		spoil func(record []byte) []byte
		code  pgerror.Code
	}{
		"changed":   {func(r []byte) []byte { return append(r[:len(r)-1], 'x') }, pgerror.DataCorrupted},
		"cut short": {func(r []byte) []byte { return r[:len(r)-1] }, pgerror.DataCorrupted},
		"empty":     {func([]byte) []byte { return []byte{} }, pgerror.DataCorrupted},
		"missing":   {func([]byte) []byte { return nil }, pgerror.DataCorrupted},
		"misplaced": {func([]byte) []byte { return seal(numbered(logFolder, 1), []byte("b")) }, pgerror.DataCorrupted},
		"newer":     {func(r []byte) []byte { return bytes.Replace(r, []byte("dfd 2"), []byte("dfd 3"), 1) }, pgerror.FeatureNotSupported},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			n, file := open(t, root), filepath.Join(root, second)
			must(t, errors.Join(n.add(nil, "a"), n.add(nil, "b"), n.add(nil, "c")))
			record, err := os.ReadFile(file)
			must(t, errors.Join(err, os.Remove(file)))
			if record = c.spoil(record); record != nil {
				must(t, os.WriteFile(file, record, 0o600))
			}
			if _, err := tryOpen(t, root); pgerror.CodeOf(err) != c.code || !strings.Contains(err.Error(), file) {
				t.Errorf("got %v (%s), want %s and the record's name", err, pgerror.CodeOf(err), c.code)
			}
		})
	}
}

func TestFailedPutsNeitherLoseNorDouble(t *testing.T) {
	lost, full := errors.New("connection reset"), pgerror.New(pgerror.DiskFull, "no space")
	for name, c := range map[string]struct {
		interfere func(rival *node, put func() error) error
		code      pgerror.Code
		want      string
	}{
		"the answer is lost":   {func(_ *node, put func() error) error { return errors.Join(put(), lost) }, "", "a"},
		"the request is lost":  {func(*node, func() error) error { return lost }, "", "a"},
		"an equal commit wins": {func(rival *node, _ func() error) error { return errors.Join(rival.add(nil, "a"), lost) }, "", "a a"},
		"the disk is full":     {func(*node, func() error) error { return full }, pgerror.DiskFull, ""},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			n, rival := open(t, root), open(t, root)
			n.interfere = func(put func() error) error { return c.interfere(rival, put) }
			if err := n.add(nil, "a"); pgerror.CodeOf(err) != c.code {
				t.Errorf("got %v, want SQLSTATE %q", err, c.code)
			}
			n.expect(c.want)
			rival.expect(c.want)
		})
	}
}

func FuzzUnseal(f *testing.F) {
	f.Add(seal("log/1", []byte("{}")))
	f.Fuzz(func(t *testing.T, record []byte) {
		if payload, err := unseal("here", "log/1", record); err == nil && !bytes.HasSuffix(record, payload) {
			t.Errorf("%q gave %q", record, payload)
		}
		if payload, err := unseal("here", "log/1", seal("log/1", record)); err != nil || !bytes.Equal(payload, record) {
			t.Errorf("%q came back as %q, %v", record, payload, err)
		}
	})
}
