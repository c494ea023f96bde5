package export

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/files/layout"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// stallingDisk stops all changes once it has made so many, as in a process that is frozen.
type stallingDisk struct {
	objstore.Disk
	mu              sync.Mutex
	changes         int
	stalled, resume chan struct{}
}

func (d *stallingDisk) step() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.changes--
	if d.changes == -1 {
		close(d.stalled)
		<-d.resume
	}
}

func (d *stallingDisk) Put(ctx context.Context, req objstore.PutRequest) error {
	d.step()
	return d.Disk.Put(ctx, req)
}

func (d *stallingDisk) Delete(ctx context.Context, req objstore.DeleteRequest) error {
	d.step()
	return d.Disk.Delete(ctx, req)
}

// copyTo runs a job that writes a file into each of some partitions, with a tag for its contents.
func copyTo(ctx context.Context, f *Folder, tag string, partitions ...string) error {
	if err := f.Observe(ctx); err != nil {
		return err
	}
	j := &job{Folder: f, written: map[string]bool{}}
	return j.do(ctx, func() error {
		for _, partition := range partitions {
			if err := j.check(ctx); err != nil {
				return err
			}
			file := filepath.Join(f.Path, partition, fmt.Sprintf("%s%s-writer-00000.csv", layout.PartPrefix, j.id))
			if err := f.Store.Put(ctx, objstore.PutRequest{Path: file, Data: []byte(tag)}); err != nil {
				return err
			}
			j.written[file] = true
		}
		return nil
	})
}

// read returns the tags of the files that a query would read, or its SQLSTATE.
func read(t *testing.T, location string) string {
	t.Helper()
	found, err := listing.NewLister().List(t.Context(), table.Spec{Location: location}, 0, true)
	if err != nil {
		return string(pgerror.CodeOf(err))
	}
	var tags []byte
	for _, file := range found.Objects {
		tag, err := os.ReadFile(file.Path)
		if err != nil {
			t.Fatal(err)
		}
		tags = append(tags, tag...)
	}
	slices.Sort(tags)
	return string(tags)
}

func TestFolderOfATableFormatIsNotWritten(t *testing.T) {
	root := t.TempDir()
	if err := os.Mkdir(filepath.Join(root, "_delta_log"), 0o777); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{root, filepath.Join(root, "day=1")} {
		for _, mode := range []Mode{Append, Overwrite} {
			err := copyTo(t.Context(), &Folder{Store: objstore.Disk{}, Path: path, Mode: mode}, "a", "")
			if pgerror.CodeOf(err) != pgerror.FeatureNotSupported {
				t.Errorf("writing %s in mode %d: got %v, want a refusal", path, mode, err)
			}
		}
	}
}

// The first writer is frozen before each of its changes in turn, and a second takes it for dead.
func TestAWriterThatWasTakenForDeadHarmsNothing(t *testing.T) {
	for name, second := range map[string]struct {
		mode           Mode
		path           string
		partitions     []string
		ifLost, ifKept string
	}{
		"overwrite":   {Overwrite, "", []string{"k=1", "k=2"}, "bb", "bb"},
		"append":      {Append, "", []string{"k=1", "k=2"}, "bboo", "aabb"},
		"empty":       {Append, "", nil, "oo", "aa"},
		"a partition": {Overwrite, "k=1", []string{""}, "bo", "ab"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The first change is the claim, before which there is nobody to take for dead.
			for changes := 1; ; changes++ {
				ctx, dir := t.Context(), t.TempDir()
				if err := copyTo(ctx, &Folder{Store: objstore.Disk{}, Path: dir}, "o", "k=1", "k=2"); err != nil {
					t.Fatal(err)
				}
				slow := &stallingDisk{changes: changes, stalled: make(chan struct{}), resume: make(chan struct{})}
				ended := make(chan error, 1)
				go func() {
					ended <- copyTo(ctx, &Folder{Store: slow, Path: dir, Mode: Overwrite, lease: time.Hour}, "a", "k=1", "k=2")
				}()
				select {
				case <-slow.stalled:
				case err := <-ended:
					if err != nil || changes < 8 {
						t.Fatalf("after %d changes: %v", changes, err)
					}
					return
				}
				for _, location := range []string{dir, dir + "/k=1", dir + "/k=2/*.csv"} {
					if got := read(t, location); got != "55006" {
						t.Errorf("after %d changes, %s holds %q", changes, location, got)
					}
				}
				path := filepath.Join(dir, second.path)
				folder := &Folder{Store: objstore.Disk{}, Path: path, Mode: second.mode, lease: time.Millisecond}
				if err := copyTo(ctx, folder, "b", second.partitions...); err != nil {
					t.Fatalf("after %d changes: %v", changes, err)
				}
				whileFrozen := read(t, dir)
				close(slow.resume)
				want, err := second.ifKept, <-ended
				if err != nil {
					want = second.ifLost
				}
				if got := read(t, dir); got != want || whileFrozen != want {
					t.Errorf("after %d changes, and %v: got %q and then %q, want %q", changes, err, whileFrozen, got, want)
				}
				if _, err := os.Stat(filepath.Join(path, successMarker)); err != nil {
					t.Errorf("after %d changes: %v", changes, err)
				}
			}
		})
	}
}

func TestTheLateFileOfAnAbandonedWriterIsSkipped(t *testing.T) {
	ctx, dir, disk := t.Context(), t.TempDir(), objstore.Disk{}
	dead := claim{store: disk, folder: dir, id: randomName(layout.JobIDLength)}
	late := objstore.PutRequest{Path: dead.child("k=1/" + layout.PartPrefix + dead.id + "-w-0.csv"), Data: []byte("x")}
	if err := disk.Put(ctx, objstore.PutRequest{Path: dead.entry(claimEntry)}); err != nil {
		t.Fatal(err)
	}
	if err := copyTo(ctx, &Folder{Store: disk, Path: dir, lease: time.Millisecond}, "b", "k=1"); err != nil {
		t.Fatal(err)
	}
	if err := disk.Put(ctx, late); err != nil {
		t.Fatal(err)
	}
	for _, location := range []string{dir, dir + "/k=1", dir + "/*/*.csv"} {
		if got := read(t, location); got != "b" {
			t.Errorf("%s holds %q", location, got)
		}
	}
}

func TestAnOverwriteKeepsRowsThatItHasNotSeen(t *testing.T) {
	ctx, dir, disk := t.Context(), t.TempDir(), objstore.Disk{}
	overwrite := &Folder{Store: disk, Path: dir, Mode: Overwrite}
	if err := overwrite.Observe(ctx); err != nil {
		t.Fatal(err)
	}
	if err := copyTo(ctx, &Folder{Store: disk, Path: dir + "/k=1", Mode: Append}, "a", ""); err != nil {
		t.Fatal(err)
	}
	err := (&job{Folder: overwrite}).do(ctx, func() error { return nil })
	if got := read(t, dir); pgerror.CodeOf(err) != pgerror.ObjectInUse || got != "a" {
		t.Errorf("got %v, and the folder holds %q", err, got)
	}
}

func TestALiveWriterKeepsItsFolder(t *testing.T) {
	ctx, dir, disk := t.Context(), t.TempDir(), objstore.Disk{}
	first := &Folder{Store: disk, Path: dir, lease: 10 * time.Millisecond}
	if err := first.Observe(ctx); err != nil {
		t.Fatal(err)
	}
	err := (&job{Folder: first}).do(ctx, func() error {
		err := copyTo(ctx, &Folder{Store: disk, Path: dir + "/k=1", Mode: Overwrite, lease: time.Hour}, "b", "")
		if pgerror.CodeOf(err) != pgerror.ObjectInUse {
			t.Errorf("the second writer got %v", err)
		}
		return nil
	})
	if left, _ := os.ReadDir(dir); err != nil || len(left) != 1 || left[0].Name() != successMarker {
		t.Errorf("got %v, and the folder holds %v", err, left)
	}
}
