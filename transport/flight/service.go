package flight

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// service delivers Flight's calls to a worker.
type service struct {
	flight.BaseFlightServer
	worker transport.Worker
}

// ticket names a partition. It travels as JSON.
type ticket struct {
	transport.OpenRequest
	Partition int
}

// failure returns the status for a worker's error. When the stream has ended,
// the error is only an echo of that, and must not pass for the worker's own.
func failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return toStatus(err)
}

func (s *service) DoAction(action *flight.Action, stream flight.FlightService_DoActionServer) error {
	answer, err := s.worker.Call(stream.Context(), action.GetBody())
	if err != nil {
		return failure(stream.Context(), err)
	}
	return stream.Send(&flight.Result{Body: answer})
}

// DoExchange runs a session. The first message has the query's ID and its plan.
func (s *service) DoExchange(stream flight.FlightService_DoExchangeServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	inbox := make(chan []byte)
	go func() { // ends with the stream, which returning from here ends
		for {
			data, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				close(inbox)
				return
			} else if err != nil {
				cancel()
				return
			}
			select {
			case inbox <- data.GetAppMetadata():
			case <-ctx.Done():
				return
			}
		}
	}()
	return failure(ctx, s.worker.Run(ctx, transport.Session{
		Query: transport.QueryID(first.GetFlightDescriptor().GetCmd()), Plan: first.GetAppMetadata(), Inbox: inbox,
		Send: func(msg []byte) error { return stream.Send(&flight.FlightData{AppMetadata: msg}) },
	}))
}

func (s *service) DoGet(request *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	var t ticket
	if err := json.Unmarshal(request.GetTicket(), &t); err != nil {
		return toStatus(pgerror.New(pgerror.ProtocolViolation, "malformed ticket: %v", err))
	}
	ctx := stream.Context()
	return failure(ctx, transport.Produce(ctx, s.worker, t.OpenRequest, t.Partition, func(schema *arrow.Schema) transport.RecordWriter {
		return ipc.NewWriterWithPayloadWriter(frameWriter{stream}, ipc.WithSchema(schema))
	}))
}
