package pgwire

import (
	"bufio"
	"errors"
	"os"
	"sync"
	"time"
)

// watchDelay is the longest that a message is worked on before the socket is watched.
const watchDelay = 25 * time.Millisecond

// watcher notices a client that leaves while its query runs. Setting a timer
// can wake another thread, which would take a good part of a short query's
// time, so one timer serves all the messages that arrive until it fires.
type watcher struct {
	mu    sync.Mutex
	timer *time.Timer
	armed bool
	// wanted says that a message is being worked on.
	wanted bool
	// reading is closed when the watcher lets go of the socket, and nil unless it has it.
	reading chan struct{}
}

// watch ends the connection if the client leaves before the next read.
func (r *reader) watch() {
	w := &r.watcher
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer == nil {
		w.timer = time.AfterFunc(watchDelay, r.readAhead)
	} else if !w.armed {
		w.timer.Reset(watchDelay)
	}
	w.wanted, w.armed = true, true
}

// readAhead buffers what the client has pipelined, to see whether the stream
// ends behind it.
func (r *reader) readAhead() {
	w := &r.watcher
	w.mu.Lock()
	if w.armed = false; !w.wanted {
		w.mu.Unlock()
		return
	}
	w.reading = make(chan struct{})
	defer close(w.reading)
	w.mu.Unlock()

	var err error
	for err == nil {
		_, err = r.buffered.Peek(r.buffered.Buffered() + 1)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, bufio.ErrBufferFull) {
		r.end(errGone)
	}
}

func (r *reader) stopWatching() {
	w := &r.watcher
	w.mu.Lock()
	reading := w.reading
	w.wanted, w.reading = false, nil
	w.mu.Unlock()
	if reading != nil {
		_ = r.socket.SetReadDeadline(longAgo)
		<-reading
		_ = r.socket.SetReadDeadline(time.Time{})
	}
}
