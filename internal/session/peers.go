package session

import (
	"context"
	"encoding/json"

	"github.com/dfd-sql/dfd/internal/session/pgcatalog"
)

// request is what one node's engine asks of the others: to deliver a signal, to
// renew their leases on the warehouse or, failing those, to list their sessions.
type request struct {
	Signal     *signal
	RenewLease bool
}

type reply struct {
	Delivered bool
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
	default:
		r.Activity = e.activity()
	}
	answer, _ := json.Marshal(r) // plain data
	return answer
}
