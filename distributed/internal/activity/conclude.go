package activity

import (
	"time"

	"github.com/dfd-sql/dfd/internal/conceal"
	"github.com/dfd-sql/dfd/pgerror"
)

// Conclude gives the outcome of a statement to the last query that it ran, if
// any: the latest of the session that began no earlier than the statement.
func (l *Log) Conclude(pid uint32, began time.Time, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var last *Query
	for _, q := range l.recent.queries {
		if q.PID == pid && !q.Started.Before(began) {
			last, began = q, q.Started
		}
	}
	if last != nil {
		last.setOutcome(err)
	}
}

func (q *Query) setOutcome(err error) {
	switch pgerror.CodeOf(err) {
	case "":
		q.State, q.Error = Finished, ""
	case pgerror.QueryCanceled:
		q.State, q.Error = Canceled, shortened(err.Error())
	default:
		q.State, q.Error = Failed, shortened(conceal.FileContents(err).Error())
	}
}
