package session

import (
	"context"
	"strings"

	"github.com/dfd-sql/dfd/internal/session/pgcatalog"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/internal/types"
)

// Catalog implements [pgcatalog.Session].
func (x *execution) Catalog() *pgcatalog.Catalog { return x.catalog }

// Settings implements [pgcatalog.Session].
func (x *execution) Settings() settings.State { return x.session.settingsState() }

// Activity implements [pgcatalog.Session]. It leaves out a node that does not answer.
func (x *execution) Activity(ctx context.Context) []pgcatalog.Activity {
	e := x.session.engine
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
	}
	return all
}

func (s *Session) describeActivity() pgcatalog.Activity {
	const longestText = 4096
	s.mu.Lock()
	defer s.mu.Unlock()
	a := pgcatalog.Activity{
		PID: s.key.PID, User: s.login.User, Database: s.login.Database, Address: s.login.Address,
		Connected: s.connected, Started: s.activity.started, Changed: s.activity.changed,
		Query: strings.ToValidUTF8(s.activity.text[:min(len(s.activity.text), longestText)], ""),
	}
	a.Application, _ = s.settings.Current.Show("application_name") // it exists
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
		all = append(all, pgcatalog.Prepared{Name: name, Text: st.Text, Made: st.prepared, Params: st.Params, Results: results, FromSQL: st.fromSQL})
	}
	return all
}

// Cursors implements [pgcatalog.Session].
func (x *execution) Cursors() []pgcatalog.Cursor {
	var all []pgcatalog.Cursor
	for name, p := range x.session.portals {
		all = append(all, pgcatalog.Cursor{
			Name: name, Text: p.Text, Made: p.created, Hold: p.hold,
			Binary: p.binary, Scroll: p.cursor != nil && p.cursor.scroll,
		})
	}
	return all
}
