// Package transporttest checks that a transport keeps the contract in package
// transport. It stands in for the engine at both ends, so it runs no SQL:
//
//	func TestTransport(t *testing.T) {
//		transporttest.Run(t, func(t *testing.T, w transport.Worker) transporttest.Link {
//			server := listenAndServe(t, w)
//			return transporttest.Link{From: dial(t), To: server.Node(), Break: server.Stop}
//		})
//	}
package transporttest

import (
	"context"
	"errors"
	"reflect"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// Link is a transport and a node that it reaches.
type Link struct {
	From transport.Transport
	To   transport.Node
	// Break ends the node as a crash would. It may be called more than once.
	Break func()
}

// Connect returns a link to a new node that delivers to worker. It stops all
// that it started in t.Cleanup.
type Connect func(t *testing.T, worker transport.Worker) Link

// Run runs the suite, each part on a link of its own. A transport that waits
// where it must not hangs the test until its timeout.
func Run(t *testing.T, connect Connect) {
	for _, part := range []struct {
		name string
		test func(*testing.T, *worker, Link)
	}{
		{"Call", testCall},
		{"CallFailure", testCallFailure},
		{"Session", testSession},
		{"SessionFailure", testSessionFailure},
		{"SessionCancellation", testSessionCancellation},
		{"ManySessions", testManySessions},
		{"PullDriven", testPullDriven},
		{"Routing", testRouting},
		{"EmptyStream", testEmptyStream},
		{"LargeRecord", testLargeRecord},
		{"StreamFailure", testStreamFailure},
		{"StalledStream", testStalledStream},
		{"EarlyClose", testEarlyClose},
		{"StreamCancellation", testStreamCancellation},
		{"LostNode", testLostNode},
	} {
		t.Run(part.name, func(t *testing.T) {
			before := goleak.IgnoreCurrent()
			t.Cleanup(func() { goleak.VerifyNone(t, before) })
			w := &worker{}
			part.test(t, w, connect(t, w))
		})
	}
}

// worker does what the test has set before it used the link.
type worker struct {
	run     func(context.Context, transport.Session) error
	execute func(context.Context, transport.OpenRequest, int) (array.RecordReader, error)
	call    func([]byte) ([]byte, error)
}

func (w *worker) Run(ctx context.Context, s transport.Session) error { return w.run(ctx, s) }

func (w *worker) Execute(ctx context.Context, req transport.OpenRequest, partition int) (array.RecordReader, error) {
	return w.execute(ctx, req, partition)
}

func (w *worker) Call(_ context.Context, msg []byte) ([]byte, error) { return w.call(msg) }

func (*worker) Version() int { return 1 }

// large exceeds the usual default limits on messages.
const large = 20 << 20

var (
	errWorker = &pgerror.Error{Code: pgerror.DivisionByZero, Message: "100% naïve", Detail: "d", Hint: "h", Where: "w", Offset: 7}
	errCause  = errors.New("the cause of the context's end")
)

func expectWorkerError(t *testing.T, err error) {
	t.Helper()
	if got, ok := errors.AsType[*pgerror.Error](err); !ok || !reflect.DeepEqual(got, errWorker) {
		t.Errorf("got the error %#v, want %#v", err, errWorker)
	}
}

func expectCause(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, errCause) {
		t.Errorf("got the error %v, want the cause of the context", err)
	}
}

func expectLost(t *testing.T, what string, err error) {
	t.Helper()
	if pgerror.CodeOf(err) != pgerror.ConnectionFailure {
		t.Errorf("%s: got the error %v (%s), want a connection failure", what, err, pgerror.CodeOf(err))
	}
}
