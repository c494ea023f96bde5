package export

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/internal/table/files/layout"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// A job has up to three entries in its folder's marker, each named by its ID and one of these.
const (
	// claimEntry says that the job has the folder. It is written once, so when it is gone it stays gone.
	claimEntry = ".claim"
	// heartbeatEntry changes for as long as the job is alive.
	heartbeatEntry = ".heartbeat"
	// outcomeEntry is written only if it is absent, so the first to decide the job's outcome is right.
	outcomeEntry = ".outcome"
)

const parallelDeletes = 16

// claim is one job's hold on a folder. The job settles it, or a rival does that takes the job for dead.
//
// No store can delete on a condition, so a lock under one name could be removed by a holder that has
// lost it. Instead every name that a claim writes or deletes is fixed by its ID or its outcome.
// Whoever settles it, however late and however often, touches nothing of a later job.
type claim struct {
	store      objstore.Store
	folder, id string
}

// outcome is the decision to keep a job's files, or to remove them.
type outcome struct {
	Commit bool `json:"commit"`
	// Replaced lists what a commit deletes, by the paths within the folder.
	Replaced []string `json:"replaced,omitempty"`
}

func randomName(length int) string { return strings.ToLower(rand.Text()[:length]) }

func (c claim) child(name string) string { return objstore.Join(c.folder, name) }

func (c claim) entry(kind string) string {
	return objstore.Join(c.child(layout.IncompleteMarker), c.id+kind)
}

// owns reports whether a file holds rows of the job, or is the sign of one of its writers.
func (c claim) owns(file string) bool {
	name := path.Base(file)
	return strings.HasPrefix(name, layout.PartPrefix+c.id) || strings.HasPrefix(name, writerPrefix+c.id)
}

// putEntry writes into a marker, which on a disk is a folder that a rival may be removing.
func putEntry(ctx context.Context, store objstore.Store, req objstore.PutRequest) (err error) {
	const attempts = 8
	for range attempts {
		// A request that was broken off could still take effect, after the job has cleaned up.
		err = store.Put(context.WithoutCancel(ctx), req)
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

// has reports whether the claim has an entry.
func (c claim) has(ctx context.Context, kind string) (bool, error) {
	found, err := lookUp(ctx, c.store, c.entry(kind))
	return found != nil, err
}

// lookUp returns an object, or nil if there is none. It lists the object's folder,
// since S3 refuses to say that a key is missing under a policy that is scoped to a prefix.
func lookUp(ctx context.Context, store objstore.Store, file string) (*objstore.Object, error) {
	folder, name := path.Split(file)
	children, err := store.List(ctx, objstore.ListRequest{Path: folder})
	for _, child := range children {
		if path.Base(child.Path) == name {
			return &child, nil
		}
	}
	return nil, err
}

// check makes sure that the job may still add files. It reads the entries in the
// opposite order to that in which they are deleted, so it cannot miss both changes.
func (c claim) check(ctx context.Context) error {
	decided, err := c.has(ctx, outcomeEntry)
	if err != nil {
		return err
	}
	held, err := c.has(ctx, claimEntry)
	if err == nil && (decided || !held) {
		return c.errLost()
	}
	return err
}

func (c claim) errLost() error {
	return pgerror.New(pgerror.ObjectInUse, "folder \"%s\" is no longer this statement's to write", c.folder).
		WithDetail("Another COPY has taken this one for dead, or it is a local folder that not every node shares.")
}

// keepAlive shows rivals that the job is alive, until stop is called.
func (c claim) keepAlive(ctx context.Context, interval time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for beat := 0; pause(ctx, interval) == nil; beat++ {
			// A beat that fails can only make a rival take the folder, which is safe.
			if held, _ := c.has(ctx, claimEntry); held {
				req := objstore.PutRequest{Path: c.entry(heartbeatEntry), Data: []byte(strconv.Itoa(beat))}
				_ = putEntry(ctx, c.store, req)
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
	}
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}

// decide proposes an outcome, and returns the one that counts. It returns nil if
// the claim has been settled already, since its outcome is then forgotten.
func (c claim) decide(ctx context.Context, proposal outcome) (*outcome, error) {
	data, err := json.Marshal(proposal)
	if err != nil {
		return nil, err
	}
	decided := &proposal
	err = putEntry(ctx, c.store, objstore.PutRequest{Path: c.entry(outcomeEntry), Data: data, IfAbsent: true})
	if errors.Is(err, fs.ErrExist) {
		decided, err = c.readOutcome(ctx)
	}
	if err != nil {
		return nil, err
	}
	if held, err := c.has(ctx, claimEntry); !held {
		return nil, err
	}
	return decided, nil
}

func (c claim) readOutcome(ctx context.Context) (*outcome, error) {
	data, err := objstore.Get(ctx, c.store, c.entry(outcomeEntry))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var decided outcome
	damaged := json.Unmarshal(data, &decided) != nil
	for _, file := range decided.Replaced {
		damaged = damaged || !fs.ValidPath(file) || !replacedPattern.MatchString(file)
	}
	if damaged {
		return nil, pgerror.New(pgerror.DataCorrupted, "file \"%s\" is corrupt", c.entry(outcomeEntry))
	}
	return &decided, nil
}

// finishCommit deletes what a committed job replaces.
func (c claim) finishCommit(ctx context.Context, decided *outcome) error {
	replaced := make([]string, len(decided.Replaced))
	for i, file := range decided.Replaced {
		replaced[i] = c.child(file)
	}
	if err := deleteAll(ctx, c.store, replaced); err != nil {
		return err
	}
	return c.store.Put(ctx, objstore.PutRequest{Path: c.child(successMarker)})
}

// removeFiles deletes what an aborted job has written.
func (c claim) removeFiles(ctx context.Context) error {
	found, err := listContents(ctx, c.store, c.folder)
	if err != nil {
		return err
	}
	var own []string
	for _, file := range append(found.data, found.signs...) {
		if c.owns(file) {
			own = append(own, file)
		}
	}
	return deleteAll(ctx, c.store, own)
}

// abandon makes readers skip the files whose names start with a prefix. It is
// for a writer that was not seen to stop, and so may yet add the file that it has in hand.
func (c claim) abandon(ctx context.Context, prefix string) error {
	return c.store.Put(ctx, objstore.PutRequest{Path: c.abandonedRecord(prefix)})
}

func (c claim) abandonedRecord(prefix string) string {
	return objstore.Join(c.child(layout.AbandonedFolder), prefix)
}

// release deletes the claim's entries.
func (c claim) release(ctx context.Context) error {
	for _, kind := range []string{claimEntry, outcomeEntry, heartbeatEntry} {
		if err := c.store.Delete(ctx, objstore.DeleteRequest{Path: c.entry(kind)}); err != nil {
			return err
		}
	}
	removeEmptyMarker(ctx, c.store, c.folder)
	return nil
}

// removeEmptyMarker is for a disk, where a folder outlasts its files. It fails
// while a rival has entries there, and then the rival removes the marker.
func removeEmptyMarker(ctx context.Context, store objstore.Store, folder string) {
	if objstore.Scheme(folder) == "" {
		_ = store.Delete(ctx, objstore.DeleteRequest{Path: objstore.Join(folder, layout.IncompleteMarker)})
	}
}

// recover settles the claim of a job that seems dead: it finishes the job if that
// has committed, and undoes it otherwise.
func (c claim) recover(ctx context.Context) error {
	decided, err := c.decide(ctx, outcome{})
	switch {
	case err != nil, decided == nil:
	case decided.Commit:
		err = c.finishCommit(ctx, decided)
	default:
		err = c.abandon(ctx, layout.PartPrefix+c.id)
		if err == nil {
			err = c.removeFiles(ctx)
		}
	}
	if err != nil {
		return err
	}
	return c.release(ctx)
}

func deleteAll(ctx context.Context, store objstore.Store, paths []string) error {
	var group errgroup.Group
	group.SetLimit(parallelDeletes)
	for _, file := range paths {
		group.Go(func() error { return store.Delete(ctx, objstore.DeleteRequest{Path: file}) })
	}
	return group.Wait()
}
