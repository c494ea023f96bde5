package distributed

import (
	"context"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/distributed/internal/codec"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/transport"
)

// callTimeout is how long a node waits for a peer's answer before doing without.
const callTimeout = 2 * time.Second

// topic says what a call is about.
type topic uint8

const (
	topicLoad topic = iota
	topicTasks
	topicQueries
	topicQuestion
	topicProfiles
	topicRelay
	topicEcho
)

type request struct {
	Topic    topic
	Question []byte
}

// reply has the fields that its request's topic calls for.
type reply struct {
	MemoryUsed, MemoryLimit int64
	TasksRunning            int
	TasksRun                int64

	Tasks   []activity.Task
	Queries []activity.Query
	Answer  []byte
}

// AskPeers hands a question to the [Config.Answer] of all other nodes at once,
// and returns the answers of those that could be reached. That is how a cancel
// request finds the node that has the connection.
func (n *Node) AskPeers(ctx context.Context, question []byte) [][]byte {
	members := n.members()
	var answers [][]byte
	for _, r := range n.call(ctx, members[:len(members)-1], request{Topic: topicQuestion, Question: question}) {
		if r != nil {
			answers = append(answers, r.Answer)
		}
	}
	return answers
}

// call returns each member's reply, or nil for one that is dead or does not answer.
func (n *Node) call(ctx context.Context, members []transport.Member, req request) []*reply {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	replies := make([]*reply, len(members))
	var calls sync.WaitGroup
	for i, m := range members {
		switch {
		case m.Name == n.config.Name:
			replies[i] = new(n.replyTo(req))
		case m.State != transport.Dead:
			calls.Go(func() {
				if r, err := n.callPeer(ctx, m.Node, req); err == nil {
					replies[i] = &r
					n.host.Health.Heard(m.Node)
				}
			})
		}
	}
	calls.Wait()
	return replies
}

func (n *Node) ping(ctx context.Context, peer transport.Node) error {
	_, err := n.callPeer(ctx, peer, request{Topic: topicLoad})
	return err
}

func (n *Node) relay(ctx context.Context, peer transport.Node, msg []byte) error {
	_, err := n.callPeer(ctx, peer, request{Topic: topicRelay, Question: msg})
	return err
}

func (n *Node) callPeer(ctx context.Context, peer transport.Node, req request) (_ reply, err error) {
	defer pipe.Recover(&err)
	msg, err := codec.Encode(n.host.Codec, req)
	if err == nil {
		msg, err = n.config.Transport.Call(ctx, peer, msg)
	}
	if err != nil {
		return reply{}, err
	}
	return codec.Decode[reply](n.host.Codec, msg)
}

// serve answers a peer's call.
func (n *Node) serve(ctx context.Context, msg []byte) (_ []byte, err error) {
	defer pipe.Recover(&err)
	req, err := codec.Decode[request](n.host.Codec, msg)
	if err != nil {
		return nil, err
	}
	if req.Topic == topicRelay {
		if err := n.host.Relay(ctx, req.Question); err != nil {
			return nil, err
		}
	}
	return codec.Encode(n.host.Codec, n.replyTo(req))
}

func (n *Node) replyTo(req request) (r reply) {
	switch req.Topic {
	case topicLoad:
		r.MemoryUsed, r.MemoryLimit = n.config.Memory.Used(), n.config.Memory.Limit()
		r.TasksRunning, r.TasksRun = n.host.Log.TaskCounts()
	case topicTasks:
		r.Tasks = n.host.Log.Tasks()
	case topicQueries:
		r.Queries = n.host.Log.Queries()
	case topicProfiles:
		r.Queries = n.host.Log.Profiles()
	case topicEcho:
		r.Answer = req.Question
	case topicQuestion:
		if n.config.Answer != nil {
			r.Answer = n.config.Answer(req.Question)
		}
	}
	return r
}
