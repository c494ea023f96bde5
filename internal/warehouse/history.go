package warehouse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Archivist keeps the past that the log itself is about to forget. It has the
// folder history/ to itself, through [Log.WriteArchive] and its kin.
type Archivist[S any] interface {
	// Archive is called before the checkpoint at from and the commits up to the
	// checkpoint at to are deleted. It may be called again, and on other nodes.
	Archive(ctx context.Context, from, to uint64) error
	// Files returns the data files that the past of a state needs.
	Files(ctx context.Context, state S) (map[string]bool, error)
}

// UseArchivist must come before the first [Log.Collect].
func (l *Log[S]) UseArchivist(a Archivist[S]) { l.archivist = a }

// Retention returns the longest that any running node asks for.
func (l *Log[S]) Retention(ctx context.Context) (time.Duration, error) {
	live, _, err := l.readLeases(ctx)
	longest := l.retention
	for _, held := range live {
		longest = max(longest, held.Retention)
	}
	return longest, err
}

// Checkpoints returns the versions from which the log can be replayed, in
// ascending order. Until the log is first trimmed, they start with 0.
func (l *Log[S]) Checkpoints(ctx context.Context) ([]uint64, error) {
	floor, err := l.last(ctx, floorFolder)
	if err != nil {
		return nil, err
	}
	numbers, err := l.numbers(ctx, checkpointFolder)
	later := slices.DeleteFunc(numbers, func(n uint64) bool { return n <= floor })
	return append([]uint64{floor}, later...), err
}

// ReadCheckpoint returns the state at one of [Log.Checkpoints]. It fails with
// fs.ErrNotExist if that has been deleted since.
func (l *Log[S]) ReadCheckpoint(ctx context.Context, number uint64) (state S, err error) {
	if number == 0 {
		return state, nil
	}
	name := numbered(checkpointFolder, number)
	checkpoint, err := l.read(ctx, name)
	if err != nil {
		return state, err
	}
	if state, err = l.machine.Load(checkpoint); err != nil {
		return state, damaged(l.locate(name), err.Error())
	}
	return state, nil
}

// parallelReads hides the latency of a bucket.
const parallelReads = 16

// ReadCommits returns the commits that lead from one version to a later one.
// It fails with fs.ErrNotExist if the log has been trimmed past the first.
func (l *Log[S]) ReadCommits(ctx context.Context, from, to uint64) (commits [][]byte, err error) {
	records := make([][]byte, to-from)
	readers, readCtx := errgroup.WithContext(ctx)
	readers.SetLimit(parallelReads)
	for i := range records {
		readers.Go(func() (err error) {
			if readCtx.Err() != nil {
				return context.Cause(readCtx)
			}
			records[i], err = l.read(readCtx, numbered(logFolder, from+1+uint64(i)))
			return err
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	// Beneath the floor, a record may be one that a sleeper wrote into a deleted slot.
	switch floor, err := l.last(ctx, floorFolder); {
	case err != nil:
		return nil, err
	case floor > from:
		return nil, fmt.Errorf("the log has been trimmed past record %d: %w", from, fs.ErrNotExist)
	}
	for _, record := range records {
		commits = slices.AppendSeq(commits, bytes.FieldsFuncSeq(record, func(r rune) bool { return r == '\n' }))
	}
	return commits, nil
}

// archive hands the archivist all that lies beneath a new floor.
func (l *Log[S]) archive(ctx context.Context, floor uint64) error {
	if l.archivist == nil {
		return nil
	}
	starts, err := l.Checkpoints(ctx)
	for i := 1; err == nil && i < len(starts) && starts[i] <= floor; i++ {
		err = l.archivist.Archive(ctx, starts[i-1], starts[i])
		if errors.Is(err, fs.ErrNotExist) {
			err = nil // Another node got there first, or this is a backup that lacks those records.
		}
	}
	return err
}

// Archives returns the names of the archivist's records, in order.
func (l *Log[S]) Archives(ctx context.Context) (names []string, err error) {
	objects, err := l.list(ctx, historyFolder)
	for _, o := range objects {
		names = append(names, path.Base(o.Path))
	}
	return names, err
}

// WriteArchive stores a record of the archivist's, durably.
func (l *Log[S]) WriteArchive(ctx context.Context, name string, payload []byte) error {
	return l.write(ctx, historyFolder+"/"+name, payload, false)
}

// ReadArchive returns what [Log.WriteArchive] stored.
func (l *Log[S]) ReadArchive(ctx context.Context, name string) ([]byte, error) {
	return l.read(ctx, historyFolder+"/"+name)
}

// RemoveArchive deletes a record of the archivist's, if it is there.
func (l *Log[S]) RemoveArchive(ctx context.Context, name string) error {
	return l.remove(ctx, historyFolder+"/"+name)
}
