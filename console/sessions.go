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
	errNoSession = pgerror.New("08003", "the editor's session has ended, and this statement was not run").
			WithHint("Its settings, temporary tables and open transaction are gone. The next run starts a new session.")
	errTooManySessions = pgerror.New(pgerror.TooManyConnections, "the role has %d editors open on this node", mostSessions)
	errClosed          = pgerror.New(pgerror.AdminShutdown, "the console is shutting down")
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

// use returns a session of the user's, which does not expire until it is released.
func (s *sessions) use(user, id string) (_ *connection, release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	k := s.byID[id]
	if k == nil || k.user != user {
		return nil, nil, errNoSession
	}
	k.expiry.Stop()
	k.requests++
	return k.connection, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if k.requests--; k.requests == 0 && s.byID[id] == k {
			k.expiry.Reset(idleLimit)
		}
	}, nil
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

func (c *Console) closeSession(w http.ResponseWriter, r *http.Request, user string) {
	c.sessions.close(user, r.PathValue("id"))
	w.WriteHeader(http.StatusNoContent)
}
