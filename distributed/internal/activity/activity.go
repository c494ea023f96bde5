// Package activity records what a node is doing and has done, for the views in
// the schema dfd.
package activity

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/telemetry"
)

const (
	// recentQueries is how many ended queries a node remembers.
	recentQueries = 1000
	// recentProfiles is of how many it remembers the profile. It does so for as
	// many again that took longQuery, which would otherwise soon be crowded out.
	recentProfiles = 100
	longQuery      = 250 * time.Millisecond
	// longestText is how much of a statement or an error is kept.
	longestText = 8 << 10
)

// State says how far a query is.
type State string

// The states.
const (
	Queued   State = "queued"
	Running  State = "running"
	Finished State = "finished"
	Canceled State = "canceled"
	Failed   State = "failed"
)

// Query describes a query that a node coordinates.
type Query struct {
	ID, User, SQL string
	State         State
	Started       time.Time
	Elapsed       time.Duration
	Attempts      int
	Error         string
	PID           uint32
	TraceID       string
	// Restricted says that not even its user may see what was measured of it.
	Restricted bool
	Usage
	Progress
	// Profile is set by [Log.Profiles] alone.
	Profile Profile

	record *Record
	budget *budget.Budget
}

// Totals are sums over the queries that have ended.
type Totals struct{ Retries, ScannedBytes, ExchangedBytes, SpilledBytes int64 }

// Usage is what some tasks took.
type Usage struct {
	Tasks        int
	SpilledBytes int64
	// RemoteCPU is that of the other nodes, and RemotePeak the most memory that one of them held.
	RemoteCPU  time.Duration
	RemotePeak int64
}

// Add counts other towards u.
func (u *Usage) Add(other Usage) {
	u.Tasks += other.Tasks
	u.SpilledBytes += other.SpilledBytes
	u.RemoteCPU += other.RemoteCPU
	u.RemotePeak = max(u.RemotePeak, other.RemotePeak)
}

// Task describes a running task.
type Task struct {
	Query       string
	Stage, Task int
	Started     time.Time
}

// Log is one node's record. It is safe for concurrent use.
type Log struct {
	// prefix makes the IDs of queries unique among nodes and restarts.
	prefix string

	mu      sync.Mutex
	queries int
	running map[*Query]struct{}
	recent  ring
	// short and long are those that keep their record.
	short, long ring
	totals      Totals
	tasks       map[*Task]struct{}
	tasksRun    int64
}

// NewLog returns an empty log.
func NewLog() *Log {
	return &Log{
		prefix: strings.ToLower(rand.Text()[:8]) + "-", running: map[*Query]struct{}{}, tasks: map[*Task]struct{}{},
	}
}

// StartQuery records a running query, given its User, SQL and PID. Of the
// result, the caller may read the ID.
func (l *Log) StartQuery(ctx context.Context, given Query) *Query {
	q := &given
	q.SQL, q.TraceID, q.State, q.Started, q.Attempts = shortened(q.SQL), telemetry.TraceID(ctx), Running, time.Now(), 1
	q.budget = budget.From(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queries++
	q.ID, l.running[q] = l.prefix+strconv.Itoa(l.queries), struct{}{}
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		span.SetAttributes(attribute.String("dfd.query.id", q.ID))
	}
	return q
}

// Follow takes the progress and the profile of a running query from the record of its latest attempt.
func (l *Log) Follow(q *Query, record *Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q.record = record
}

// SetState records that a query has begun or ceased to wait for its turn.
func (l *Log) SetState(q *Query, state State) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q.State = state
}

// Retry records that a query is to run again.
func (l *Log) Retry(q *Query) {
	l.mu.Lock()
	defer l.mu.Unlock()
	q.Attempts++
}

// EndQuery records how a query ended. One that succeeded without a task is
// forgotten, so that watching the views does not crowd out what they are to show.
func (l *Log) EndQuery(q *Query, usage Usage, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.running, q)
	q.Usage, q.Elapsed = usage, time.Since(q.Started)
	q.setOutcome(err)
	if q.record != nil {
		q.Progress = q.record.Progress()
	}
	q.budget.Add(budget.Usage{
		CPU: q.RemoteCPU, PeakMemory: q.RemotePeak,
		ScannedBytes: q.ScannedBytes, ExchangedBytes: q.ExchangedBytes, SpilledBytes: q.SpilledBytes,
	})
	l.totals.Retries += int64(max(0, q.Attempts-1))
	l.totals.ScannedBytes += q.ScannedBytes
	l.totals.ExchangedBytes += q.ExchangedBytes
	l.totals.SpilledBytes += q.SpilledBytes
	if usage.Tasks > 0 || err != nil {
		l.remember(q)
	}
}

func (l *Log) remember(q *Query) {
	l.recent.add(q, recentQueries)
	profiled := &l.short
	if q.Elapsed >= longQuery {
		profiled = &l.long
	}
	if dropped := profiled.add(q, recentProfiles); dropped != nil {
		dropped.record = nil
	}
}

// StartTask records a running task.
func (l *Log) StartTask(query string, stage, task int) *Task {
	t := &Task{Query: query, Stage: stage, Task: task, Started: time.Now()}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tasks[t] = struct{}{}
	return t
}

// EndTask records that a task has ended, in whatever way.
func (l *Log) EndTask(t *Task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.tasks, t)
	l.tasksRun++
}

// Queries returns the running and the recent queries, oldest first.
func (l *Log) Queries() []Query {
	l.mu.Lock()
	defer l.mu.Unlock()
	var queries []Query
	for _, q := range slices.AppendSeq(slices.Clone(l.recent.queries), maps.Keys(l.running)) {
		if q.State == Running || q.State == Queued {
			q.Elapsed = time.Since(q.Started)
			if q.record != nil {
				q.Progress = q.record.Progress()
			}
		}
		queries = append(queries, *q)
	}
	slices.SortFunc(queries, func(a, b Query) int { return a.Started.Compare(b.Started) })
	return queries
}

// Profiles is like [Log.Queries], but returns only those that have a profile, with it.
func (l *Log) Profiles() (queries []Query) {
	for _, q := range l.Queries() {
		if q.record != nil {
			q.Profile = q.record.Profile()
			queries = append(queries, q)
		}
	}
	return queries
}

// Count returns how many of the queries that have not ended are in a state.
func (l *Log) Count(state State) (count int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for q := range l.running {
		if q.State == state {
			count++
		}
	}
	return count
}

// Totals returns the sums since the log was made.
func (l *Log) Totals() Totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.totals
}

// Tasks returns the running tasks.
func (l *Log) Tasks() []Task {
	l.mu.Lock()
	defer l.mu.Unlock()
	var tasks []Task
	for t := range l.tasks {
		tasks = append(tasks, *t)
	}
	slices.SortFunc(tasks, func(a, b Task) int {
		return cmp.Or(cmp.Compare(a.Query, b.Query), a.Stage-b.Stage, a.Task-b.Task)
	})
	return tasks
}

// TaskCounts returns how many tasks are running, and how many have ended.
func (l *Log) TaskCounts() (running int, ended int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.tasks), l.tasksRun
}

// shortened returns the start of text as a copy, which keeps nothing larger alive.
func shortened(text string) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), longestText)], ""))
}
