package transporttest

import (
	"bytes"
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/dfd-sql/dfd/transport"
)

func testCall(t *testing.T, w *worker, l Link) {
	w.call = func(msg []byte) ([]byte, error) { return slices.Concat(msg, msg), nil }
	for _, msg := range [][]byte{nil, {0, 0xFF}, bytes.Repeat([]byte{7}, large)} {
		answer, err := l.From.Call(t.Context(), l.To, msg)
		if err != nil || !bytes.Equal(answer, slices.Concat(msg, msg)) {
			t.Errorf("a call of %d bytes got %d bytes and the error %v", len(msg), len(answer), err)
		}
	}
}

func testCallFailure(t *testing.T, w *worker, l Link) {
	w.call = func([]byte) ([]byte, error) { return nil, errWorker }
	_, err := l.From.Call(t.Context(), l.To, nil)
	expectWorkerError(t, err)
}

// testSession plays a feed, in which each request waits for its answer, and then a final report.
func testSession(t *testing.T, w *worker, l Link) {
	const rounds = 100
	plan := bytes.Repeat([]byte{1}, large)
	w.run = func(_ context.Context, s transport.Session) error {
		if s.Query != "q1" || !bytes.Equal(s.Plan, plan) {
			t.Errorf("the worker got the query %q with a plan of %d bytes", s.Query, len(s.Plan))
		}
		err := s.Send([]byte("0"))
		for msg := range s.Inbox {
			if n, _ := strconv.Atoi(string(msg)); err == nil && n < rounds {
				err = s.Send(strconv.AppendInt(nil, int64(n+1), 10))
			}
		}
		if err != nil {
			return err
		}
		return s.Send(plan)
	}

	outbox := make(chan []byte, rounds+1)
	var got [][]byte
	err := l.From.Dispatcher(t.Context(), "q1").Dispatch(t.Context(), transport.DispatchRequest{
		To: l.To, Plan: plan, Outbox: outbox,
		Deliver: func(msg []byte) {
			if got = append(got, msg); len(got) <= rounds {
				outbox <- msg
			} else if len(got) == rounds+1 {
				close(outbox)
			}
		},
	})
	if err != nil || len(got) != rounds+2 || !bytes.Equal(got[rounds+1], plan) {
		t.Fatalf("got %d messages and the error %v, want %d that end with the report", len(got), err, rounds+2)
	}
	for i, msg := range got[:rounds+1] {
		if string(msg) != strconv.Itoa(i) {
			t.Fatalf("message %d is %q", i, msg)
		}
	}
}

func testSessionFailure(t *testing.T, w *worker, l Link) {
	w.run = func(_ context.Context, s transport.Session) error {
		if err := s.Send([]byte("last words")); err != nil {
			return err
		}
		return errWorker
	}
	var got string
	expectWorkerError(t, l.From.Dispatcher(t.Context(), "q").Dispatch(t.Context(), transport.DispatchRequest{
		To: l.To, Outbox: make(chan []byte), Deliver: func(msg []byte) { got = string(msg) },
	}))
	if got != "last words" {
		t.Errorf("the message before the failure arrived as %q", got)
	}
}

func testSessionCancellation(t *testing.T, w *worker, l Link) {
	ended := make(chan struct{}, 1)
	w.run = func(ctx context.Context, s transport.Session) error {
		defer func() { ended <- struct{}{} }()
		_ = s.Send([]byte("started")) // the answer is the cancellation
		select {
		case <-s.Inbox:
			t.Error("a cancellation looked like the end of the messages")
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	for _, ofQuery := range []bool{true, false} {
		canceled, cancel := context.WithCancelCause(t.Context())
		queryCtx, dispatchCtx := t.Context(), canceled
		if ofQuery {
			queryCtx, dispatchCtx = canceled, t.Context()
		}
		expectCause(t, l.From.Dispatcher(queryCtx, "q").Dispatch(dispatchCtx, transport.DispatchRequest{
			To: l.To, Outbox: make(chan []byte), Deliver: func([]byte) { cancel(errCause) },
		}))
		<-ended
		cancel(nil)
	}
}

// testManySessions has each session wait for all the others, and then name its query.
func testManySessions(t *testing.T, w *worker, l Link) {
	const sessions = 20
	var running, ended sync.WaitGroup
	running.Add(sessions)
	w.run = func(_ context.Context, s transport.Session) error {
		running.Done()
		running.Wait()
		return s.Send([]byte(s.Query))
	}
	for i := range sessions {
		ended.Go(func() {
			query, got := strconv.Itoa(i), ""
			err := l.From.Dispatcher(t.Context(), transport.QueryID(query)).Dispatch(t.Context(), transport.DispatchRequest{
				To: l.To, Outbox: make(chan []byte), Deliver: func(msg []byte) { got += string(msg) },
			})
			if err != nil || got != query {
				t.Errorf("the session of query %s got %q and the error %v", query, got, err)
			}
		})
	}
	ended.Wait()
}
