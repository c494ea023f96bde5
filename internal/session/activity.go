package session

import (
	"context"
	"strings"

	"github.com/dfd-sql/dfd/internal/session/pgcatalog"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/sql"
)

// Catalog implements [pgcatalog.Session].
func (x *execution) Catalog() *pgcatalog.Catalog { return x.catalog }

// Settings implements [pgcatalog.Session].
func (x *execution) Settings() settings.State { return x.session.settingsState() }

// Activity implements [pgcatalog.Session].
func (x *execution) Activity(ctx context.Context) []pgcatalog.Activity {
	return x.session.engine.clusterActivity(ctx)
}

// clusterActivity lists the sessions of every node that answers.
func (e *Engine) clusterActivity(ctx context.Context) []pgcatalog.Activity {
	all := e.activity()
	for _, answer := range e.ask(ctx, request{}) {
		all = append(all, answer.Activity...)
	}
	return all
}

func (e *Engine) activity() []pgcatalog.Activity {
	sessions := e.allSessions()
	all := make([]pgcatalog.Activity, len(sessions))
	for i, s := range sessions {
		all[i] = s.describeActivity()
		all[i].Query = shown(all[i].Query)
	}
	return all
}

// shown returns the start of a statement, without its secrets.
func shown(text string) string {
	const longestText = 4096
	text = sql.Redact(text[:min(len(text), longestText)])
	return strings.ToValidUTF8(text, "")
}

func (s *Session) describeActivity() pgcatalog.Activity {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := pgcatalog.Activity{
		PID: s.key.PID, Role: s.user.OID, User: s.login.User, TLS: s.login.TLS, Database: s.database.oid, Address: s.login.Address,
		Connected: s.connected, Started: s.activity.started, Changed: s.activity.changed,
		Query: s.activity.text,
	}
	a.Application = s.settings.Current.Application
	if s.txn != nil {
		a.Began = s.txn.began
	}
	switch {
	case s.activity.running:
		a.State = "active"
	case s.activity.status == StatusInBlock:
		a.State = "idle in transaction"
	case s.activity.status == StatusFailed:
		a.State = "idle in transaction (aborted)"
	default:
		a.State = "idle"
	}
	return a
}

// Prepared implements [pgcatalog.Session].
func (x *execution) Prepared() []pgcatalog.Prepared {
	var all []pgcatalog.Prepared
	for name, st := range x.session.statements {
		if name == "" {
			continue
		}
		var results []types.Type
		if st.result != nil {
			for _, c := range st.result.Columns {
				results = append(results, c.Type)
			}
		}
		all = append(all, pgcatalog.Prepared{Name: name, Text: sql.Redact(st.Text), Made: st.prepared, Params: st.Params, Results: results, FromSQL: st.fromSQL})
	}
	return all
}

// Cursors implements [pgcatalog.Session].
func (x *execution) Cursors() []pgcatalog.Cursor {
	var all []pgcatalog.Cursor
	for name, p := range x.session.portals {
		all = append(all, pgcatalog.Cursor{
			Name: name, Text: sql.Redact(p.Text), Made: p.created, Hold: p.hold,
			Binary: p.binary, Scroll: p.cursor != nil && p.cursor.scroll,
		})
	}
	return all
}
