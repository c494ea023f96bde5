package flight

import (
	"context"
	"encoding/json"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// workerFailed is the status of a worker's own error, whose message is a
// pgerror.Error in JSON. gRPC itself never gives this code.
const workerFailed = codes.Aborted

// toStatus returns a worker's error, which may be nil, in the form that travels.
func toStatus(err error) error {
	if err == nil {
		return nil
	}
	// A status travels in a header, which has no room for a huge value in a message.
	const longest = 64 << 10
	e := pgerror.From(err)
	for _, text := range []*string{&e.Message, &e.Detail, &e.Hint, &e.Where} {
		*text = strings.ToValidUTF8((*text)[:min(len(*text), longest)], "")
	}
	encoded, _ := json.Marshal(e) // plain data
	return status.Error(workerFailed, string(encoded))
}

// fromStatus returns what the caller sees of err, which is not nil.
func fromStatus(ctx context.Context, peer transport.Node, err error) error {
	s := status.Convert(err)
	if s.Code() == codes.DeadlineExceeded {
		if _, bounded := ctx.Deadline(); bounded {
			<-ctx.Done() // the peer's clock ran out a moment before ours
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	var e pgerror.Error
	if s.Code() == workerFailed && json.Unmarshal([]byte(s.Message()), &e) == nil {
		return &e
	}
	return pgerror.New(pgerror.ConnectionFailure, "lost the connection to node %s at %s", peer.Name, peer.Address).
		WithDetail("%s", s.Message())
}
