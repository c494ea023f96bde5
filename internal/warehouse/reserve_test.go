package warehouse

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// smallDisk has room for so many blocks.
type smallDisk struct {
	objstore.Disk
	root   string
	blocks int64
}

func blocksFor(bytes int64) int64 { return bytes/4096 + 1 }

func (d *smallDisk) used() (blocks int64) {
	_ = filepath.WalkDir(d.root, func(_ string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && !info.IsDir() {
			blocks += blocksFor(info.Size())
		}
		return nil
	})
	return blocks
}

func (d *smallDisk) Put(ctx context.Context, req objstore.PutRequest) error {
	if d.used()+blocksFor(int64(len(req.Data))) > d.blocks {
		return pgerror.New(pgerror.DiskFull, "could not write \"%s\"", req.Path)
	}
	return d.Disk.Put(ctx, req)
}

func TestAFullDiskCanBeFreed(t *testing.T) {
	ctx, disk := t.Context(), &smallDisk{root: t.TempDir(), blocks: 1000}
	start := func() *Log[string] {
		l, err := Open[string](ctx, Config{Store: disk, Root: disk.root, Reserve: true}, words{})
		must(t, err)
		return l
	}
	commit := func(l *Log[string], urgency Urgency, word string) error {
		return l.CommitAs(ctx, urgency, nil, func(string) ([]byte, error) { return []byte(word), nil })
	}
	l := start()
	pin := l.Pin(ctx)
	file := pin.FilePrefix("t") + "x.parquet"
	must(t, disk.Put(ctx, objstore.PutRequest{Path: objstore.Join(l.DataFolder(), file), Data: make([]byte, 1<<20)}))
	must(t, commit(l, Ordinary, file))
	pin.Release()
	must(t, l.Close(ctx))

	disk.blocks = disk.used()
	l = start()
	if err := commit(l, Ordinary, "a"); !isFull(err) {
		t.Fatalf("an ordinary commit may not use the reserve, but got %v", err)
	}
	must(t, commit(l, Freeing, "-"+file))
	// Even when those have used all that they may, there is room to delete the file.
	var err error
	for err == nil {
		err = commit(l, Freeing, "-nothing")
	}
	if !isFull(err) {
		t.Fatal(err)
	}
	complete, err := l.Sweep(ctx, func(context.Context) {})
	if err != nil || !complete {
		t.Fatalf("the sweep gave %v, %v", complete, err)
	}
	must(t, errors.Join(commit(l, Ordinary, "b"), l.Collect(ctx)))
	if pieces, _ := l.list(ctx, reserveFolder); len(pieces) != reservePieces || l.Latest().State != " b" {
		t.Errorf("the reserve has %d pieces, and the state is %q", len(pieces), l.Latest().State)
	}
}
