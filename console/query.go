package console

import (
	"net/http"

	"github.com/dfd-sql/dfd/pgerror"
)

type queryRequest struct {
	SQL  string   `json:"sql"`
	Args []string `json:"args"`
	// Session is the ID of one that is open. Without it, the SQL runs in a new one.
	Session string `json:"session"`
	// Sequence numbers a session's statements from 1. A browser or a proxy may send a
	// request again by itself when a connection breaks, and a write must not run twice.
	Sequence int64 `json:"sequence"`
}

var errRepeated = pgerror.New("08007", "the statement was sent twice, and the reply to the first time was lost")

// serveQuery replies with an answer. A browser that goes away cancels the statement.
func (c *Console) serveQuery(w http.ResponseWriter, r *http.Request, user string) {
	req, ok := decode[queryRequest](w, r, longestRequest)
	if !ok {
		return
	}
	if req.Session != "" {
		c.queryInSession(w, r, user, req)
		return
	}
	conn, err := c.connect(r, user, false)
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, err)
		return
	}
	defer conn.Close()
	reply(w, http.StatusOK, conn.run(r.Context(), req.SQL, req.Args))
}

func (c *Console) queryInSession(w http.ResponseWriter, r *http.Request, user string, req queryRequest) {
	session, release, err := c.sessions.use(user, req.Session)
	if err != nil {
		refuse(w, http.StatusGone, err)
		return
	}
	defer release()
	if req.Sequence != 0 && req.Sequence <= session.sequence {
		refuse(w, http.StatusConflict, errRepeated)
		return
	}
	session.sequence = max(session.sequence, req.Sequence)
	a := session.run(r.Context(), req.SQL, req.Args)
	a.Session = session.state()
	reply(w, http.StatusOK, a)
}
