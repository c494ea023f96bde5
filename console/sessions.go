package console

import (
	"crypto/rand"
	"net/http"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// idleLimit is how long a session outlasts a page that went without a word.
	idleLimit = 30 * time.Minute
	// mostSessions is how many editors one role may have open.
	mostSessions = 64
)

var (
	errNoSession       = pgerror.New("08003", "the editor's session has ended")
	errTooManySessions = pgerror.New(pgerror.TooManyConnections,
		"the role has %d editors open on this node", mostSessions)
	errClosed = pgerror.New(pgerror.AdminShutdown, "the console is shutting down")
)

// sessions keeps those that last from one request to the next. The zero value has none.
type sessions struct {
	mu     sync.Mutex
	byID   map[string]*kept
	closed bool
}

type kept struct {
	*connection
	user string
	// requests counts those that are using the session. While there are none, expiry runs.
	requests int
	expiry   *time.Timer

	// turn is held by the request that uses the session, and guards sequence.
	turn sync.Mutex
	// sequence is the number of the latest statement that the page sent.
	sequence int64
}

func (s *sessions) add(user string, conn *connection) (id string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return "", errClosed
	}
	open := 0
	for _, k := range s.byID {
		if k.user == user {
			open++
		}
	}
	if open >= mostSessions {
		return "", errTooManySessions
	}
	if s.byID == nil {
		s.byID = map[string]*kept{}
	}
	id = rand.Text()
	s.byID[id] = &kept{connection: conn, user: user, expiry: time.AfterFunc(idleLimit, func() { s.close(user, id) })}
	return id, nil
}

// use waits for its turn at a session of the user's, which does not expire until it is released.
func (s *sessions) use(user, id string) (_ *kept, release func(), err error) {
	k := s.hold(user, id)
	if k == nil {
		return nil, nil, errNoSession
	}
	k.turn.Lock()
	release = func() {
		k.turn.Unlock()
		s.letGo(id, k)
	}
	if cause := k.Err(); cause != nil {
		release()
		s.close(user, id)
		return nil, nil, errNoSession.WithDetail("%v", cause)
	}
	return k, release, nil
}

func (s *sessions) hold(user, id string) *kept {
	s.mu.Lock()
	defer s.mu.Unlock()
	k := s.byID[id]
	if k == nil || k.user != user {
		return nil
	}
	k.expiry.Stop()
	k.requests++
	return k
}

func (s *sessions) letGo(id string, k *kept) {
	s.mu.Lock()
	defer s.mu.Unlock()
	k.requests--
	if k.requests == 0 && s.byID[id] == k {
		k.expiry.Reset(idleLimit)
	}
}

func (s *sessions) close(user, id string) {
	s.mu.Lock()
	k := s.byID[id]
	if k == nil || k.user != user {
		s.mu.Unlock()
		return
	}
	delete(s.byID, id)
	s.mu.Unlock()
	k.close()
}

func (s *sessions) closeAll() {
	s.mu.Lock()
	all := s.byID
	s.byID, s.closed = nil, true
	s.mu.Unlock()
	for _, k := range all {
		k.close()
	}
}

func (k *kept) close() {
	k.expiry.Stop()
	k.Close()
}

// openSession starts a session that lasts, and replies with its ID.
func (c *Console) openSession(w http.ResponseWriter, r *http.Request, user string) {
	conn, err := c.connect(r, user, true)
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, err)
		return
	}
	id, err := c.sessions.add(user, conn)
	if err != nil {
		conn.Close()
		refuse(w, http.StatusServiceUnavailable, err)
		return
	}
	reply(w, http.StatusCreated, id)
}

// describeSession replies with a session's state.
func (c *Console) describeSession(w http.ResponseWriter, r *http.Request, user string) {
	session, release, err := c.sessions.use(user, r.PathValue("id"))
	if err != nil {
		refuse(w, http.StatusGone, err)
		return
	}
	defer release()
	reply(w, http.StatusOK, session.state())
}

func (c *Console) closeSession(w http.ResponseWriter, r *http.Request, user string) {
	c.sessions.close(user, r.PathValue("id"))
	w.WriteHeader(http.StatusNoContent)
}
