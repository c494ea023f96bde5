package session

import (
	"context"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/pgerror"
)

// warnings are those that a query's threads have raised. Only the session may write to its client.
type warnings struct {
	mu      sync.Mutex
	pending []*pgerror.Error
}

// warnAfterwards gives the client a warning, once, when the query has run.
func (x *execution) warnAfterwards(warning *pgerror.Error) {
	w := &x.warnings
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(w.pending, warning) {
		w.pending = append(w.pending, warning)
	}
}

// thenWarning makes a query's command end with the warnings that its threads have raised.
func (x *execution) thenWarning(c *command, err error) (*command, error) {
	if err != nil {
		return nil, err
	}
	run := c.run
	c.run = func(ctx context.Context, out output) (string, error) {
		tag, err := run(ctx, out)
		x.warnings.mu.Lock()
		defer x.warnings.mu.Unlock()
		if err == nil {
			for _, warning := range x.warnings.pending {
				x.session.notify("WARNING", warning)
			}
		}
		return tag, err
	}
	return c, nil
}
