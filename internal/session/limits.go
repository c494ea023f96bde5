package session

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/distributed"
	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/pgerror"
)

// groupSettings yields the stored settings of the roles that a user is a member of, at any depth.
func groupSettings(c catalog.Snapshot, db *catalog.Database, user uint32) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, oid := range access.As(c, user).Groups() {
			group := c.Role(oid)
			if group == nil || oid == user {
				continue
			}
			for _, setting := range slices.Concat(group.Settings, db.RoleSettings[oid]) {
				if !yield(setting.Name, setting.Value) {
					return
				}
			}
		}
	}
}

func errTimeLimit(limit time.Duration) error {
	return pgerror.New(pgerror.ConfigurationLimitExceeded,
		"canceling statement because it exceeds %s (%v)", settings.TimeLimitSetting, limit)
}

// runningQuery is a statement that counts against its user's limit of queries at once.
type runningQuery struct {
	User uint32
	// Began orders the statements that race for the last place.
	Began time.Time
	// plans counts those of the statement that are running.
	plans int
}

// runningQueries has a node's by their statements' budgets. It is safe for concurrent use.
type runningQueries struct {
	mu      sync.Mutex
	queries map[*budget.Budget]*runningQuery
}

// enter counts a plan of a statement, and returns the statement as it then stands.
func (r *runningQueries) enter(statement *budget.Budget, user uint32) runningQuery {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.queries == nil {
		r.queries = map[*budget.Budget]*runningQuery{}
	}
	if r.queries[statement] == nil {
		r.queries[statement] = &runningQuery{User: user, Began: time.Now().Round(0)}
	}
	r.queries[statement].plans++
	return *r.queries[statement]
}

func (r *runningQueries) leave(statement *budget.Budget) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queries[statement].plans--
	if r.queries[statement].plans == 0 {
		delete(r.queries, statement)
	}
}

// countUpTo returns how many of a user's statements began no later than one.
func (r *runningQueries) countUpTo(q runningQuery) (count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, other := range r.queries {
		if other.User == q.User && !other.Began.After(q.Began) {
			count++
		}
	}
	return count
}

// withinLimit calls run, unless the session's user is running all the queries that it may.
func (x *execution) withinLimit(ctx context.Context, q distributed.Query, run func() error) error {
	s, limit := x.session, x.settings.Limits.Queries
	if limit == 0 || q.IsConstant() {
		return run()
	}
	e, statement := s.engine, budget.From(ctx)
	own := e.running.enter(statement, s.user.OID)
	defer e.running.leave(statement)
	if own.plans > 1 {
		return run()
	}
	count := e.running.countUpTo(own)
	for _, r := range e.ask(ctx, request{CountUpTo: &own}) {
		count += r.Count
	}
	if count > limit {
		return pgerror.New(pgerror.ConfigurationLimitExceeded, "too many queries at once for role \"%s\": %s is %d",
			s.user.Name, settings.ConcurrencyLimitSetting, limit).WithHint("Run it again once another has ended.")
	}
	return run()
}
