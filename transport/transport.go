// Package transport is the contract between the engine and the network.
//
// The node that has the client, the coordinator, cuts a query into stages, and
// each stage into tasks. Three things then travel between nodes:
//
//   - A [Dispatcher] opens a session with each worker. The session delivers the
//     plans, and stays open to carry work units and runtime filters to the
//     worker, and metrics and failures back. When it ends, so do the tasks.
//   - A [Connection] carries one producer task's rows to one consumer task, as
//     streams of Arrow record batches.
//   - [Transport.Call] carries single requests, such as a forwarded cancel.
//
// Plans and messages are opaque bytes. A transport delivers all of it to the
// [Worker] of the other node, which the engine implements. Package inmem does so
// within one process and package flight over Arrow Flight; package transporttest
// checks any implementation.
//
// An error that a Worker returns must reach the caller with its SQLSTATE and
// the other fields of a [pgerror.Error]. A failure of the network itself is an
// error with the code [pgerror.ConnectionFailure]. Once a context has ended,
// what waits on it returns the context's cause.
package transport

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// Transport reaches the workers of other nodes. It is safe for concurrent use.
type Transport interface {
	// Dispatcher returns the dispatcher of one query. Its sessions end with ctx.
	Dispatcher(ctx context.Context, query QueryID) Dispatcher
	// Open connects to a producer task, which need not have been dispatched yet.
	// The connection ends with ctx.
	Open(ctx context.Context, req OpenRequest) (Connection, error)
	// Call sends one message to a node, and returns its answer.
	Call(ctx context.Context, to Node, msg []byte) ([]byte, error)
}

// Dispatcher holds the sessions of one query. It is safe for concurrent use.
type Dispatcher interface {
	// Dispatch runs a session with a worker, and returns what the worker's Run
	// did, after the last of its messages was delivered.
	Dispatch(ctx context.Context, req DispatchRequest) error
}

// DispatchRequest starts a session.
type DispatchRequest struct {
	To Node
	// Plan describes the stages that the worker has tasks of.
	Plan []byte
	// Outbox holds the messages for the worker. Closing it asks the worker to finish.
	Outbox <-chan []byte
	// Deliver is called with each of the worker's messages, in order. It does not block.
	Deliver func(msg []byte)
}

// Connection reaches some partitions of a producer task's output.
type Connection interface {
	// Execute returns the rows of one partition, and is called at most once for
	// each. Reading drives the producer: a transport reads ahead by a bounded
	// number of bytes, for each stream separately. A stream that was cut short
	// ends with an error. Releasing the reader early closes the partition.
	Execute(ctx context.Context, partition int) (array.RecordReader, error)
	// Close ends the connection's streams.
	io.Closer
}

// OpenRequest names a producer task, and the part of its output that is wanted.
type OpenRequest struct {
	To   Node
	Task TaskID
	// Partitions are those of the output that the connection may execute.
	Partitions Range
	// Head says how the output is cut into partitions.
	Head Head
}

// QueryID identifies one attempt at a query, in the whole cluster.
type QueryID string

// TaskID identifies a task.
type TaskID struct {
	Query       QueryID
	Stage, Task int
}

// Range is the integers from First up to, and not including, End.
type Range struct{ First, End int }

// Contains reports whether i is in the range.
func (r Range) Contains(i int) bool { return r.First <= i && i < r.End }

// Head says how a task's output is cut into partitions.
type Head uint8

// The heads.
const (
	HeadNone        Head = iota // one partition has every row
	HeadBroadcast               // every partition has every row
	HeadRepartition             // each row is in the partition that its keys hash to
)

// Worker is the engine's side of a transport. It is safe for concurrent use.
type Worker interface {
	// Run serves a session until its inbox is closed or ctx ends, which it must
	// when the coordinator is lost.
	Run(ctx context.Context, session Session) error
	// Execute returns the rows of one partition, until ctx ends. Each record is
	// valid until the reader's next call. The caller releases the reader.
	Execute(ctx context.Context, req OpenRequest, partition int) (array.RecordReader, error)
	// Call answers one message.
	Call(ctx context.Context, msg []byte) ([]byte, error)
	// Version returns the version of the engine's messages. Nodes work together
	// only if theirs are equal.
	Version() int
}

// Session is a worker's end of a dispatch.
type Session struct {
	Query QueryID
	Plan  []byte
	// Inbox yields the coordinator's messages in order. It is closed only if
	// the coordinator closed its outbox.
	Inbox <-chan []byte
	// Send passes a message to the coordinator. It is called by one goroutine
	// at a time, and not after Run has returned.
	Send func(msg []byte) error
}
