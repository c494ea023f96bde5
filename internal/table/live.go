package table

import (
	"context"
	"time"

	"github.com/dfd-sql/dfd/objstore"
)

const (
	// RestTime is how long a file must be left alone to count as finished.
	RestTime = 2 * time.Second
	// watchInterval is how often a file is looked at until then.
	watchInterval = 20 * time.Millisecond
)

// liveFile implements [format.LiveFile].
type liveFile struct {
	describedFile
	store  objstore.Store
	listed objstore.Object
}

// watched returns a file to describe, as a liveFile if it changed a moment ago.
func watched(r describedFile, store objstore.Store, listed objstore.Object) objstore.Reader {
	if IsRemote(listed.Path) || time.Since(listed.Modified).Abs() >= RestTime {
		return r
	}
	return liveFile{r, store, listed}
}

func (f liveFile) Grows() (bool, error) {
	deadline := time.Now().Add(min(RestTime, RestTime-time.Since(f.listed.Modified)))
	for {
		now, err := f.store.Stat(f.ctx, objstore.StatRequest{Path: f.listed.Path})
		if err != nil {
			return false, err
		}
		if now.Size != f.listed.Size || time.Now().After(deadline) {
			return now.Size != f.listed.Size, nil
		}
		select {
		case <-f.ctx.Done():
			return false, context.Cause(f.ctx)
		case <-time.After(watchInterval):
		}
	}
}
