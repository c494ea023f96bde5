package session

import (
	"context"
	"encoding/json"

	"github.com/dfd-sql/dfd/internal/session/pgcatalog"
)

// request is what one node's engine asks of the others. With no field set, that is to list their sessions.
type request struct {
	Signal *signal
	// RenewLease is about their leases on the warehouse.
	RenewLease   bool
	FlushHistory bool
	// CountUpTo asks for the number of its user's queries that began no later.
	CountUpTo *runningQuery
	// Snapshot is the name of one that a session may have exported.
	Snapshot *string
}

type reply struct {
	Delivered bool
	Flushed   bool
	Count     int
	Snapshot  *exportedSnapshot
	Activity  []pgcatalog.Activity
}

// ask returns the replies of the nodes that answered.
func (e *Engine) ask(ctx context.Context, req request) []reply {
	question, _ := json.Marshal(req) // plain data
	var replies []reply
	for _, answer := range e.node.AskPeers(ctx, question) {
		var r reply
		if json.Unmarshal(answer, &r) == nil {
			replies = append(replies, r)
		}
	}
	return replies
}

func (e *Engine) answer(question []byte) []byte {
	var req request
	var r reply
	switch {
	case json.Unmarshal(question, &req) != nil:
	case req.Signal != nil:
		r.Delivered = e.deliver(*req.Signal)
	case req.RenewLease:
		e.renewLease()
	case req.FlushHistory:
		r.Flushed = e.history.Flush(context.Background()) == nil
	case req.CountUpTo != nil:
		r.Count = e.running.countUpTo(*req.CountUpTo)
	case req.Snapshot != nil:
		r.Snapshot = e.ownSnapshot(*req.Snapshot)
	default:
		r.Activity = e.activity()
	}
	answer, _ := json.Marshal(r) // plain data
	return answer
}
