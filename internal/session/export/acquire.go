package export

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/table/files/layout"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// leaseTime is how long a job's heartbeat must be seen to stand still before it
	// is taken for dead. Only progress depends on it, and no two clocks are compared.
	leaseTime         = 5 * time.Second
	heartbeatsInLease = 5
	// A job that meets rivals tries so often to have the folder to itself.
	claimAttempts = 50
	backoffStep   = 10 * time.Millisecond
)

// survey lists the folder, with the records of those that it is a partition of.
func (f *Folder) survey(ctx context.Context) (*contents, error) {
	found, err := listContents(ctx, f.Store, f.Path)
	if err != nil {
		return nil, err
	}
	return found, found.addParents(ctx, f.Store, f.Path)
}

// acquire claims the folder, and returns what it then holds.
//
// A job puts up its claim before it looks for others, in the folder, in its partitions
// and above it. So of two that overlap at least one sees the other, and steps back.
func (j *job) acquire(ctx context.Context) (*contents, error) {
	found := j.before
	for attempt := range claimAttempts {
		if err := j.outwait(ctx, found); err != nil {
			return nil, err
		}
		// A rival may have settled the last attempt's claim, so its ID cannot serve again.
		j.claim = claim{store: j.Store, folder: j.Path, id: randomName(layout.JobIDLength)}
		err := putEntry(ctx, j.Store, objstore.PutRequest{Path: j.entry(claimEntry)})
		if err == nil {
			found, err = j.survey(ctx)
		}
		if err == nil {
			found.claims = slices.DeleteFunc(found.claims, func(c claim) bool { return c.id == j.id })
			if len(found.claims) == 0 {
				return found, nil
			}
		}
		if released := j.release(context.WithoutCancel(ctx)); err != nil || released != nil {
			return nil, errors.Join(err, released)
		}
		if err := pause(ctx, rand.N(time.Duration(attempt+1)*backoffStep)); err != nil {
			return nil, err
		}
	}
	return nil, errBusy(j.Path)
}

func errBusy(folder string) error {
	return pgerror.New(pgerror.ObjectInUse, "folder \"%s\" is being written by another COPY", folder).
		WithHint("Run the statement again when that has ended.")
}

// outwait returns once the markers that were found are out of the way.
func (j *job) outwait(ctx context.Context, found *contents) error {
	if err := j.checkUnclaimed(found); err != nil {
		return err
	}
	for _, rival := range found.claims {
		if err := rival.await(ctx, j.lease); err != nil {
			return err
		}
	}
	for _, folder := range found.markedFolders {
		removeEmptyMarker(ctx, j.Store, folder)
	}
	marker := objstore.Join(j.Path, layout.IncompleteMarker)
	if !slices.Contains(found.unclaimed, marker) {
		return nil
	}
	// The claim needs the file's name for its folder. A rival may have made that already.
	err := j.Store.Delete(ctx, objstore.DeleteRequest{Path: marker})
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return putEntry(ctx, j.Store, objstore.PutRequest{Path: objstore.Join(marker, unclaimedEntry)})
}

// checkUnclaimed refuses a folder with a marker that the job would not remove.
func (j *job) checkUnclaimed(found *contents) error {
	for _, marker := range found.unclaimed {
		if j.Mode != Overwrite || !strings.HasPrefix(marker, objstore.Join(j.Path, "")) {
			folder := marker[:strings.LastIndex(marker, "/"+layout.IncompleteMarker)]
			return pgerror.New(pgerror.ObjectInUse, "folder \"%s\" is incomplete: a COPY was cut off", folder).
				WithHint("Write the folder again with the option OVERWRITE.")
		}
	}
	return nil
}

// await returns when a rival's claim has ended, and recovers it if its heartbeat
// stands still for a lease. It fails as soon as the rival shows that it is at work.
func (c claim) await(ctx context.Context, lease time.Duration) error {
	var firstBeat string
	start := time.Now()
	for look := 0; ; look++ {
		waited := time.Since(start)
		held, err := c.has(ctx, claimEntry)
		if err != nil {
			return err
		}
		if !held {
			return c.release(ctx)
		}
		beat, err := lookUp(ctx, c.store, c.entry(heartbeatEntry))
		switch {
		case err != nil:
			return err
		case beat == nil:
		case look == 0:
			firstBeat = beat.Version
		case beat.Version != firstBeat:
			return errBusy(c.folder)
		}
		if waited >= lease {
			return c.recover(ctx)
		}
		if err := pause(ctx, min(time.Duration(look+1)*backoffStep, lease/heartbeatsInLease)); err != nil {
			return err
		}
	}
}
