package files

import (
	"context"
	"time"

	"github.com/dfd-sql/dfd/objstore"
)

const (
	// restTime is how long a file must be left alone to count as finished.
	restTime = 2 * time.Second
	// watchInterval is how often a file is looked at until then.
	watchInterval = 20 * time.Millisecond
)

// allowGrowth lets local text files be read up to their listed sizes, whatever
// is appended to them meanwhile.
func (l *listing) allowGrowth() {
	if l.format == parquetName || isRemote(l.root) {
		return
	}
	for i := range l.objects {
		l.objects[i].Version = objstore.Growing(l.objects[i].Version)
	}
}

// liveFile implements [format.LiveFile].
type liveFile struct {
	cancellable
	store  objstore.Store
	listed objstore.Object
}

// watched returns a file to describe, as a liveFile if it changed a moment ago.
func watched(ctx context.Context, r objstore.Reader, store objstore.Store, listed objstore.Object) objstore.Reader {
	if isRemote(listed.Path) || time.Since(listed.Modified).Abs() >= restTime {
		return cancellable{r, ctx}
	}
	return liveFile{cancellable{r, ctx}, store, listed}
}

func (f liveFile) Grows() (bool, error) {
	deadline := time.Now().Add(min(restTime, restTime-time.Since(f.listed.Modified)))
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
