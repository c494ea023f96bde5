// Package querylog keeps the history of statements, for dfd.query_history and pg_stat_statements.
//
// A session appends an [Entry] to its node's [Log], which costs it a lock and a
// copy. Every few seconds the log writes what has gathered as a Parquet file in the
// warehouse, and now and then merges its recent files into one. A reader has all
// nodes flush, and then scans the files like any table.
//
// Nodes never coordinate. Each writes only files of its own, whose names say which of
// its entries they hold and when they expire. So a listing shows which files a merged one
// replaces, a write can be repeated without doubling a row, and any node can clean up.
package querylog

import (
	"bytes"
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/telemetry"
	"github.com/dfd-sql/dfd/objstore"
)

const (
	// flushInterval bounds what a crash loses.
	flushInterval = 2 * time.Second
	sweepInterval = 10 * time.Minute
	// writeTimeout bounds how long a store that does not answer delays the node's stop.
	writeTimeout = 5 * time.Second
	// maxPending is the bytes of entries that wait for the store. Any more are dropped.
	maxPending = 32 << 20

	// The recent files are merged once they are this many, or hold this many bytes.
	mergeFiles = 512
	mergeBytes = 8 << 20
	// They are also merged once the first is this old, so that no entry long outlives its time.
	mergeAge = time.Hour
)

// Config describes a node's log.
type Config struct {
	Node string
	// Warehouse is the folder or URL that the log has a folder in.
	Warehouse string
	Stores    *objstore.Resolver
	Cache     *table.Cache
	// Keep is how long this node's entries last. With zero it records none, but still reads the others'.
	Keep time.Duration
	// Telemetry may be nil.
	Telemetry *telemetry.Telemetry
}

// Log is one node's part of the history. It is safe for concurrent use.
type Log struct {
	config Config
	store  objstore.Store
	folder string
	run    string

	failures, dropped atomic.Int64
	// full asks for a flush before its time.
	full       chan struct{}
	stop       context.CancelFunc
	background sync.WaitGroup

	mu           sync.Mutex
	pending      []Entry
	pendingBytes int // includes what is being written

	// flushing guards the rest.
	flushing sync.Mutex
	// unwritten are masked entries that follow those of recent.
	unwritten []Entry
	recent    segment
}

// segment is the entries of the files that have yet to be merged.
type segment struct {
	// first is the number of the first entry.
	first        int64
	entries      []Entry
	files, bytes int
	began        time.Time
}

// Open starts a log, which the caller closes. ctx bounds only the start.
func Open(ctx context.Context, config Config) (*Log, error) {
	root, err := objstore.Absolute(config.Warehouse)
	if err != nil {
		return nil, err
	}
	store, err := config.Stores.Resolve(ctx, objstore.ResolveRequest{Location: root})
	if err != nil {
		return nil, err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	l := &Log{
		config: config, store: store, folder: objstore.Join(root, "queries"), run: rand.Text()[:16],
		full: make(chan struct{}, 1), stop: stop,
	}
	config.Telemetry.Counter(telemetry.Metric{
		Name: "dfd.history.failures", Help: "Writes of the query history that have failed.",
	}, l.failures.Load)
	config.Telemetry.Counter(telemetry.Metric{
		Name: "dfd.history.dropped", Help: "Statements that the query history has lost, since it could not be written.",
	}, l.dropped.Load)
	l.background.Go(func() { l.maintain(life) })
	return l, nil
}

// Append records a statement. It never waits for the store.
func (l *Log) Append(e Entry) {
	if l.config.Keep == 0 {
		return
	}
	e.shorten()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pendingBytes+e.size() > maxPending {
		l.dropped.Add(1)
		return
	}
	l.pending = append(l.pending, e)
	before := l.pendingBytes
	l.pendingBytes += e.size()
	if before < mergeBytes && l.pendingBytes >= mergeBytes {
		select {
		case l.full <- struct{}{}:
		default:
		}
	}
}

func (l *Log) maintain(ctx context.Context) {
	flushes, sweeps := time.NewTicker(flushInterval), time.NewTicker(sweepInterval)
	defer flushes.Stop()
	defer sweeps.Stop()
	sweep := func() {
		if err := l.sweep(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("cannot clean up the query history", "cause", err)
		}
	}
	sweep()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-sweeps.C:
			sweep()
			continue
		case <-flushes.C:
		case <-l.full:
		}
		err := l.Flush(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn("cannot write the query history", "cause", err)
		}
		failing = err != nil
	}
}

// Flush stores what has been appended. After an error, the next call tries the same entries again.
func (l *Log) Flush(ctx context.Context) error { return l.flush(ctx, false) }

func (l *Log) flush(ctx context.Context, last bool) (err error) {
	defer pipe.Recover(&err)
	l.flushing.Lock()
	defer l.flushing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()

	recent := &l.recent
	if l.takePending(); len(l.unwritten) > 0 {
		// A write that seemed to fail may have worked. This one starts at the same entry, and so replaces it.
		if err := l.write(ctx, recent.first+int64(len(recent.entries)), l.unwritten); err != nil {
			return err
		}
		l.addPendingBytes(-sizeOf(l.unwritten))
		recent.add(l.unwritten)
		l.unwritten = nil
	}
	due := last || recent.files >= mergeFiles || recent.bytes >= mergeBytes || time.Since(recent.began) >= mergeAge
	if !due {
		return nil
	}
	if recent.files > 1 {
		_ = l.write(ctx, recent.first, recent.entries) // Without it, the small files just stay.
	}
	*recent = segment{first: recent.first + int64(len(recent.entries))}
	return nil
}

// takePending moves the entries that have gathered to unwritten.
func (l *Log) takePending() {
	l.mu.Lock()
	taken := l.pending
	l.pending = nil
	l.mu.Unlock()

	before := sizeOf(taken)
	mask(taken)
	l.addPendingBytes(sizeOf(taken) - before)
	l.unwritten = append(l.unwritten, taken...)
}

func (l *Log) addPendingBytes(n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pendingBytes += n
}

func sizeOf(entries []Entry) (size int) {
	for i := range entries {
		size += entries[i].size()
	}
	return size
}

func (s *segment) add(entries []Entry) {
	if s.files == 0 {
		s.began = time.Now()
	}
	s.entries = append(s.entries, entries...)
	s.files++
	s.bytes += sizeOf(entries)
}

// write stores entries, of which the first has the given number.
func (l *Log) write(ctx context.Context, first int64, entries []Entry) error {
	last := entries[len(entries)-1]
	expires := last.Started.Add(last.Elapsed).Add(l.config.Keep)
	f := file{run: l.run, first: first, end: first + int64(len(entries)), expires: expires.Unix() + 1}
	var data bytes.Buffer
	err := encode(&data, l.config.Node, entries)
	if err == nil {
		path := objstore.Join(l.folder, f.name())
		err = l.store.Put(ctx, objstore.PutRequest{Path: path, Data: data.Bytes(), Private: true})
	}
	if err != nil {
		l.failures.Add(1)
	}
	return err
}

// Close stores what is left, and ends the work in the background.
func (l *Log) Close() {
	l.stop()
	l.background.Wait()
	if err := l.flush(context.Background(), true); err != nil {
		slog.Warn("the query history has lost this node's last statements", "cause", err)
	}
}
