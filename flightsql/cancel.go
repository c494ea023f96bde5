package flightsql

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"

	"github.com/dfd-sql/dfd/pgerror"
)

// maxCanceled is how many cancelled tickets are remembered.
const maxCanceled = 1024

var errCanceled = pgerror.New(pgerror.QueryCanceled, "canceling statement due to user request")

// queries lets a query be cancelled by the ID in its ticket. That is random, so
// only those who were shown the ticket can.
type queries struct {
	mu      sync.Mutex
	running map[*context.CancelCauseFunc]string
	// canceled holds the latest IDs, oldest first, since a request to cancel can overtake the one for the rows.
	canceled []string
}

// start returns the context of a query, and what to call when it has ended.
func (q *queries) start(call context.Context, id string) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(call)
	q.mu.Lock()
	defer q.mu.Unlock()
	if slices.Contains(q.canceled, id) {
		cancel(errCanceled)
	}
	if q.running == nil {
		q.running = map[*context.CancelCauseFunc]string{}
	}
	q.running[&cancel] = id
	return ctx, func() {
		cancel(nil)
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.running, &cancel)
	}
}

func (q *queries) cancel(id string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.canceled = append(q.canceled[max(0, len(q.canceled)+1-maxCanceled):], id)
	for cancel, own := range q.running {
		if own == id {
			(*cancel)(errCanceled)
		}
	}
}

func (s *service) CancelFlightInfo(_ context.Context, request *flight.CancelFlightInfoRequest) (flight.CancelFlightInfoResult, error) {
	endpoints := request.GetInfo().GetEndpoint()
	if len(endpoints) != 1 || endpoints[0].Ticket == nil {
		return flight.CancelFlightInfoResult{}, errBadTicket
	}
	ticket, err := flightsql.GetStatementQueryTicket(endpoints[0].Ticket)
	if err != nil {
		return flight.CancelFlightInfoResult{Status: flight.CancelStatusNotCancellable}, nil
	}
	c, err := commandOf(ticket)
	if err != nil {
		return flight.CancelFlightInfoResult{}, err
	}
	s.queries.cancel(c.ID)
	return flight.CancelFlightInfoResult{Status: flight.CancelStatusCancelled}, nil
}
