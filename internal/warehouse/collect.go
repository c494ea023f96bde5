package warehouse

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"time"

	"github.com/dfd-sql/dfd/objstore"
)

// Collect deletes the records and data files that no node can need any more. Any
// number of nodes may run it at once.
func (l *Log[S]) Collect(ctx context.Context) error {
	return errors.Join(l.collect(ctx, false), l.reserve.refill(ctx))
}

// collect waits for a lull before it deletes records, unless it is eager.
func (l *Log[S]) collect(ctx context.Context, eager bool) error {
	l.tidying.Lock()
	defer l.tidying.Unlock()
	// Files come first, so that the writer of each had its lease before the leases are read.
	files, err := l.list(ctx, dataFolder)
	if err != nil {
		return err
	}
	leases, err := l.liveLeases(ctx)
	if err != nil {
		return err
	}
	err = l.collectFiles(ctx, files, leases)
	head, before := l.head.Load().Number, l.collected
	l.collected = head
	if !eager && head-before > busyCommits && head-l.trimmed < mostRecords {
		return err
	}
	l.trimmed = head
	return errors.Join(err, l.collectRecords(ctx, leases.oldest()))
}

// Deleting many records slows the commits beside it, so while there are more
// than busyCommits between calls of Collect, up to mostRecords wait for a lull.
const (
	busyCommits = 64
	mostRecords = 1 << 15
)

type leases map[string]lease

func (all leases) oldest() uint64 {
	oldest := uint64(math.MaxUint64)
	for _, lease := range all {
		oldest = min(oldest, lease.Version)
	}
	return oldest
}

// liveLeases returns the leases by name, after ending those that have expired.
func (l *Log[S]) liveLeases(ctx context.Context) (leases, error) {
	live, expired, err := l.readLeases(ctx)
	for _, name := range expired {
		if err := l.endLease(ctx, name); err != nil {
			return nil, err
		}
	}
	return live, err
}

// readLeases goes by the store's clock, as of this node's last renewal.
func (l *Log[S]) readLeases(ctx context.Context) (live leases, expired []string, err error) {
	objects, err := l.list(ctx, leaseFolder)
	if err != nil {
		return nil, nil, err
	}
	var now time.Time
	isOwn := func(o objstore.Object) bool { return path.Base(o.Path) == l.lease.current() }
	if own := slices.IndexFunc(objects, isOwn); own >= 0 {
		now = objects[own].Modified
	}
	live = leases{}
	for _, o := range objects {
		name := path.Base(o.Path)
		held := lease{age: now.Sub(o.Modified)}
		if held.age > 2*LeaseTime {
			expired = append(expired, name)
			continue
		}
		payload, err := l.read(ctx, leaseFolder+"/"+name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		if err := json.Unmarshal(payload, &held); err != nil {
			return nil, nil, damaged(o.Path, err.Error())
		}
		live[name] = held
	}
	return live, expired, nil
}

// endLease first takes the next number in the log, in case the holder fell
// asleep between checking its lease and committing.
func (l *Log[S]) endLease(ctx context.Context, name string) error {
	if err := l.fence(ctx); err != nil {
		return err
	}
	return l.remove(ctx, leaseFolder+"/"+name)
}

// fence makes an empty commit. Any put that was prepared before it has then
// either won, durably, or lost.
func (l *Log[S]) fence(ctx context.Context) error {
	return l.CommitAs(ctx, Vital, nil, func(S) ([]byte, error) { return nil, nil })
}

// collectFiles marks the files whose writers have finished and that the newest
// state lacks. It deletes a marked file once no lease is older than its mark,
// and this node has committed since. Until then a put whose outcome was unknown
// could still add the file, or a power cut undo the commit that dropped it.
func (l *Log[S]) collectFiles(ctx context.Context, files []objstore.Object, live leases) error {
	var finished []string
	for _, f := range files {
		name := path.Base(f.Path)
		writer, serial, ours := writerOf(name)
		if held, alive := live[writer]; ours && (!alive || !held.covers(serial)) && !l.lease.pinned(writer, serial) {
			finished = append(finished, name)
		}
	}
	head, err := l.Head(ctx)
	if err != nil {
		return err
	}
	oldest := min(live.oldest(), l.lease.needs(head.Number).Version)
	due := func(name string) bool {
		mark, marked := l.garbage[name]
		return marked && mark <= oldest
	}
	if slices.ContainsFunc(finished, func(name string) bool { return due(name) && l.garbage[name] >= l.claimed.Load() }) {
		if err := l.fence(ctx); err != nil {
			return err
		}
	}
	needed, head, err := l.neededFiles(ctx)
	if err != nil {
		return err
	}
	garbage := map[string]uint64{}
	for _, name := range finished {
		switch mark, marked := l.garbage[name]; {
		case needed[name]:
		case !marked:
			garbage[name] = head.Number
		case !due(name):
			garbage[name] = mark
		default:
			if err := l.remove(ctx, dataFolder+"/"+name); err != nil {
				return err
			}
		}
	}
	l.garbage = garbage
	return nil
}

// neededFiles returns the files of the newest state and of its history, and a
// version from which on no reader can reach any other.
func (l *Log[S]) neededFiles(ctx context.Context) (map[string]bool, *Version[S], error) {
	head := l.head.Load()
	needed := l.machine.Files(head.State)
	if l.archivist == nil {
		return needed, head, nil
	}
	past, err := l.archivist.Files(ctx, head.State)
	if err != nil {
		return nil, nil, err
	}
	maps.Copy(needed, past)
	// The archives may already reflect commits that head lacks.
	head, err = l.Head(ctx)
	return needed, head, err
}

// collectRecords raises the floor to the newest checkpoint that is not past a
// version, and deletes what lies beneath.
func (l *Log[S]) collectRecords(ctx context.Context, oldest uint64) error {
	checkpoints, err := l.numbers(ctx, checkpointFolder)
	checkpoints = slices.DeleteFunc(checkpoints, func(n uint64) bool { return n > oldest })
	if err != nil || len(checkpoints) == 0 {
		return err
	}
	floor := slices.Max(checkpoints)
	if floor <= l.floor {
		return nil
	}
	// Whoever wrote the checkpoint, or this floor, may not have lived to make it durable.
	state, err := l.read(ctx, numbered(checkpointFolder, floor))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // another node has raised the floor further
	} else if err != nil {
		return err
	}
	if err := l.write(ctx, numbered(checkpointFolder, floor), state, true); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := l.archive(ctx, floor); err != nil {
		return err
	}
	if err := l.write(ctx, numbered(floorFolder, floor), nil, false); err != nil {
		return err
	}
	// A node may have taken a lease since, without seeing the floor.
	if live, err := l.liveLeases(ctx); err != nil || live.oldest() < floor {
		return err
	}
	err = errors.Join(l.removeBelow(ctx, logFolder, floor+1), l.removeBelow(ctx, checkpointFolder, floor), l.removeBelow(ctx, floorFolder, floor))
	if err == nil {
		l.floor = floor
	}
	return err
}

func (l *Log[S]) removeBelow(ctx context.Context, folder string, limit uint64) error {
	numbers, err := l.numbers(ctx, folder)
	for _, n := range numbers {
		if err == nil && n < limit {
			err = l.remove(ctx, numbered(folder, n))
		}
	}
	return err
}
