package session

import (
	"cmp"
	"strings"

	"github.com/dfd-sql/dfd/internal/telemetry"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// observed is a statement as a [telemetry.Subject].
type observed struct {
	session *Session
	// text is the statement's own, and message all that the client sent with it.
	text, message string
}

// observe begins the report on a statement.
func (s *Session) observe(text, message string) telemetry.Statement {
	return s.engine.telemetry.StartStatement(s.ctx, observed{s, text, message})
}

// observeRefusal reports text that failed before it could run, if err is not nil. It returns err.
func (s *Session) observeRefusal(text string, err error) error {
	if err != nil {
		shown := text
		if pgerror.CodeOf(err) == pgerror.SyntaxError {
			shown = "" // nothing can tell where its secrets are
		}
		report := s.observe(shown, text)
		report.End(err)
	}
	return err
}

// Comments implements [telemetry.Subject].
func (o observed) Comments() []string {
	if message := cmp.Or(o.message, o.text); strings.Contains(message, "traceparent") {
		return sql.Comments(message)
	}
	return nil
}

// Details implements [telemetry.Subject].
func (o observed) Details() telemetry.Details {
	s, text := o.session, sql.Redact(o.text)
	application, _ := s.values().Show("application_name") // it exists
	return telemetry.Details{
		Text: text, Redacted: text != o.text || text == "",
		User: s.login.User, Database: s.database.name, Application: application, Client: s.login.Address, PID: s.key.PID,
	}
}

func (e *Engine) reportSessions() {
	e.telemetry.Gauge(telemetry.Metric{Name: "dfd.sessions", Help: "Open sessions."}, func() int64 {
		e.mu.Lock()
		defer e.mu.Unlock()
		return int64(len(e.sessions))
	})
}
