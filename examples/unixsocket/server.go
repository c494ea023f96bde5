package unixsocket

import (
	"bufio"
	"context"
	"net"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// Serve delivers to worker what arrives at listener. When that is closed, it
// breaks every connection, waits for their work and returns.
func Serve(listener net.Listener, worker transport.Worker) {
	var connections sync.WaitGroup
	defer connections.Wait()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		connections.Go(func() { serve(ctx, newWire(conn), worker) })
	}
}

func serve(ctx context.Context, w *wire, worker transport.Worker) {
	var listening sync.WaitGroup
	defer listening.Wait()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { w.Close() })

	var req request
	if w.in.Decode(&req) != nil {
		return
	}
	inbox := make(chan []byte)
	listening.Go(func() { listen(ctx, w, inbox); hangUp() })

	last := frame{Last: true}
	var err error
	switch req.Kind {
	case call:
		last.Data, err = worker.Call(ctx, req.Data)
	case session:
		send := func(msg []byte) error { _, err := w.Write(msg); return err }
		err = worker.Run(ctx, transport.Session{Query: req.Query, Plan: req.Data, Inbox: inbox, Send: send})
	case stream:
		err = transport.Produce(ctx, worker, req.Open, req.Partition, func(schema *arrow.Schema) transport.RecordWriter {
			buffer := bufio.NewWriterSize(w, 64<<10)
			return recordWriter{ipc.NewWriter(buffer, ipc.WithSchema(schema)), buffer}
		})
	}
	if err != nil {
		last.Err = pgerror.From(err)
	}
	// After a hang-up the error is only an echo of it, and must not pass for the worker's own.
	if ctx.Err() == nil {
		_ = w.out.Encode(last) // it fails only if the caller has gone
	}
}

// listen passes on the caller's frames until it hangs up.
func listen(ctx context.Context, w *wire, inbox chan<- []byte) {
	for ended := false; ; {
		var f frame
		if w.in.Decode(&f) != nil || ended {
			return
		}
		if ended = f.Last; ended {
			close(inbox)
			continue
		}
		select {
		case inbox <- f.Data:
		case <-ctx.Done():
			return
		}
	}
}

// recordWriter sends each record at once, but not each of its small pieces.
type recordWriter struct {
	records *ipc.Writer
	buffer  *bufio.Writer
}

func (w recordWriter) Write(record arrow.RecordBatch) error {
	return w.flushed(w.records.Write(record))
}
func (w recordWriter) Close() error { return w.flushed(w.records.Close()) }

func (w recordWriter) flushed(err error) error {
	if err != nil {
		return err
	}
	return w.buffer.Flush()
}
