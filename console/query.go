package console

import (
	"encoding/json"
	"io"
	"mime"
	"net/http"

	"github.com/dfd-sql/dfd/pgerror"
)

const longestRequest = 16 << 20

type queryRequest struct {
	SQL  string   `json:"sql"`
	Args []string `json:"args"`
	// Session is the ID of one that is open. Without it, the SQL runs in a new one.
	Session string `json:"session"`
}

// serveQuery replies with an answer. A browser that goes away cancels the statement.
func (c *Console) serveQuery(w http.ResponseWriter, r *http.Request, user string) {
	// Another site's form or script cannot send this type without asking first.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		refuse(w, http.StatusUnsupportedMediaType, pgerror.New(pgerror.ProtocolViolation, "the request must be application/json"))
		return
	}
	var req queryRequest
	// Only once all of the body is read does the server notice a closed connection.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, longestRequest))
	if err == nil {
		err = json.Unmarshal(body, &req)
	}
	if err != nil {
		refuse(w, http.StatusBadRequest, pgerror.New(pgerror.ProtocolViolation, "cannot read the request: %v", err))
		return
	}

	if req.Session == "" {
		conn, err := c.connect(r, user, false)
		if err != nil {
			refuse(w, http.StatusServiceUnavailable, err)
			return
		}
		defer conn.Close()
		reply(w, http.StatusOK, conn.run(r.Context(), req.SQL, req.Args))
		return
	}
	conn, release, err := c.sessions.use(user, req.Session)
	if err != nil {
		refuse(w, http.StatusGone, err)
		return
	}
	defer release()
	if cause := conn.Err(); cause != nil {
		c.sessions.close(user, req.Session)
		refuse(w, http.StatusGone, errNoSession.WithDetail("%v", cause))
		return
	}
	reply(w, http.StatusOK, conn.run(r.Context(), req.SQL, req.Args))
}
