package session

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/conceal"
	"github.com/dfd-sql/dfd/internal/querylog"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/internal/telemetry"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// report follows a statement to its end, for the metrics, the log, the traces and the query history.
type report struct {
	session *Session
	// statement has only a text if that did not parse. message is all that the client sent with it.
	statement sql.Statement
	parsed    bool
	message   string
	// settings are those that the statement started with.
	settings *settings.Values
	started  time.Time
	rows     int64

	budget    *budget.Budget
	telemetry telemetry.Statement
	ended     bool
	// restricted says that the statement has read rows which its user may not see.
	restricted atomic.Bool
}

type reportKey struct{}

// concealUsage keeps from the history how much a context's statement has read.
func concealUsage(ctx context.Context) {
	if r, ok := ctx.Value(reportKey{}).(*report); ok {
		r.restricted.Store(true)
	}
}

// carryReport returns ctx with the report of a statement's context, so that [concealUsage] still finds it.
func carryReport(ctx, statement context.Context) context.Context {
	return context.WithValue(ctx, reportKey{}, statement.Value(reportKey{}))
}

// observe begins the report on a statement.
func (s *Session) observe(statement sql.Statement, message string) *report {
	r := &report{
		session: s, statement: statement, parsed: true, message: message, settings: s.values(), started: time.Now(),
	}
	r.budget = budget.New(r.settings.Limits.Budget())
	r.telemetry = s.engine.telemetry.StartStatement(s.ctx, r)
	return r
}

// observeRefusal reports text that failed before it could run, if err is not nil. It returns err.
func (s *Session) observeRefusal(text string, parsed bool, err error) error {
	if err != nil {
		r := s.observe(sql.Statement{Text: text}, text)
		r.parsed = parsed
		r.end(err)
	}
	return err
}

// into returns a context whose work counts as the statement's.
func (r *report) into(ctx context.Context) context.Context {
	ctx = context.WithValue(ctx, reportKey{}, r)
	return budget.Into(r.telemetry.Into(ctx), r.budget)
}

// end reports how the statement ended. Further calls do nothing, and so does a nil report.
func (r *report) end(err error) {
	if r == nil || r.ended {
		return
	}
	r.ended = true
	elapsed := time.Since(r.started)
	if r.settings.Logging.Wants(r.statement, elapsed) {
		r.telemetry.Log()
	}
	r.telemetry.End(err)

	s, role := r.session, r.settings.Identity.Current()
	entry := querylog.Entry{
		Started: r.started, Elapsed: elapsed, PID: s.key.PID,
		User:     querylog.Object{OID: s.user.OID, Name: s.login.User},
		Role:     querylog.Object{OID: role.OID, Name: role.Name},
		Database: querylog.Object{OID: s.database.oid, Name: s.database.name},
		Client:   s.login.Address, Application: r.settings.Application,
		SQL: r.statement.Text, Parsed: r.parsed, Rows: r.rows,
	}
	if !r.restricted.Load() {
		entry.Usage = r.budget.Usage()
	}
	if err := unlessRowsClosed(err); err != nil {
		entry.Code, entry.Error = pgerror.CodeOf(err), conceal.FileContents(err).Error()
	}
	s.engine.history.Append(entry)
}

// Comments implements [telemetry.Subject].
func (r *report) Comments() []string {
	if message := cmp.Or(r.message, r.statement.Text); strings.Contains(message, "traceparent") {
		return sql.Comments(message)
	}
	return nil
}

// Details implements [telemetry.Subject].
func (r *report) Details() telemetry.Details {
	s := r.session
	d := telemetry.Details{
		Redacted: true, User: s.login.User, Database: s.database.name,
		Application: r.settings.Application, Client: s.login.Address, PID: s.key.PID,
	}
	if r.parsed { // Otherwise nothing can tell where its secrets are.
		d.Text = sql.Redact(r.statement.Text)
		d.Redacted = d.Text != r.statement.Text
	}
	return d
}

func (e *Engine) reportSessions() {
	e.telemetry.Gauge(telemetry.Metric{Name: "dfd.sessions", Help: "Open sessions."}, func() int64 {
		e.mu.Lock()
		defer e.mu.Unlock()
		return int64(len(e.sessions))
	})
}
