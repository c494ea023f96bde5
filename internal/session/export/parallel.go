package export

import (
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/vector"
)

// lane encodes some of a file's rows, while others do the rest.
type lane interface {
	Write(b *vector.Batch) error
	// Flush hands on the rows that it holds.
	Flush() error
}

// lanes lends a lane to each thread that writes a batch. It makes another only when all are in
// use, so rows that come one batch at a time, as those of a sorted query do, keep their order.
type lanes struct {
	mu   sync.Mutex
	idle []idleLane
}

type idleLane struct {
	lane
	thread int // that last had it
}

// take prefers the lane that a thread had before, since its rows are likely to follow on from those.
func (l *lanes) take(thread int) lane {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.idle) == 0 {
		return nil
	}
	i := max(slices.IndexFunc(l.idle, func(idle idleLane) bool { return idle.thread == thread }), 0)
	taken := l.idle[i].lane
	l.idle = slices.Delete(l.idle, i, i+1)
	return taken
}

func (l *lanes) put(thread int, done lane) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idle = append(l.idle, idleLane{done, thread})
}

func (l *lanes) flush() error {
	var group errgroup.Group
	for _, idle := range l.idle {
		group.Go(func() (err error) {
			defer pipe.Recover(&err)
			return idle.Flush()
		})
	}
	return group.Wait()
}

// Sink is Write for any number of threads at once.
func (f *File) Sink(t *pipe.Thread, b *vector.Batch) error {
	f.rows.Add(int64(b.Rows))
	// It may wait for the store, or for another thread that does.
	return t.Block(func() (err error) {
		mine := f.lanes.take(t.ID)
		if mine == nil {
			if mine, err = f.newLane(); err != nil {
				return err
			}
		}
		defer f.lanes.put(t.ID, mine)
		return mine.Write(b)
	})
}

func (f *File) newLane() (lane, error) {
	if w, isParquet := f.encoder.(*parquet.Writer); isParquet {
		return w.NewStream(), nil
	}
	l := &textLane{file: f}
	var err error
	l.encoder, err = f.moreRows(rowWriter{l})
	return l, err
}

// textLane collects whole rows, and adds them to the file in turns.
type textLane struct {
	file    *File
	encoder Encoder
	rows    []byte
}

func (l *textLane) Write(b *vector.Batch) error { return l.encoder.Write(b) }

func (l *textLane) Flush() error {
	l.file.turn.Lock()
	defer l.file.turn.Unlock()
	_, err := l.file.buffer.Write(l.rows)
	l.rows = l.rows[:0]
	return err
}

// rowWriter takes a lane's rows from its encoder, one in each call.
type rowWriter struct{ lane *textLane }

func (w rowWriter) Write(row []byte) (int, error) {
	w.lane.rows = append(w.lane.rows, row...)
	if len(w.lane.rows) < bufferSize {
		return len(row), nil
	}
	return len(row), w.lane.Flush()
}
