package cluster

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// rejoin looks for missing nodes until the cluster is closed. memberlist forgets
// a node half a minute after its death. Without this, the halves of a long
// partition would stay apart, and so would a node that restarts with nobody to join.
func (c *Cluster) rejoin(ctx context.Context, interval time.Duration) {
	const (
		// Each round tries the nodes that were lost last, and one of the others.
		latest          = 3
		roundsPerLookup = 5
	)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var seeds []string
	var answered, warned recent
	for round := 0; ; round++ {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if round%roundsPerLookup == 0 {
			seeds, _ = c.resolveSeeds(ctx) // a name that fails is looked up again
		}
		// A seed that has answered, and is still no member's name, is another address of one.
		missing := c.roster.missing(slices.DeleteFunc(slices.Clone(seeds), answered.has))
		if len(missing) > latest {
			missing = append(slices.Clone(missing[:latest]), missing[latest+rand.IntN(len(missing)-latest)])
		}
		for _, address := range missing {
			// A frozen node keeps this waiting for a while, and must not hold up the others.
			go func() {
				_, err := c.list.Join([]string{address})
				if err == nil {
					answered.add(address)
				} else if mismatch := secretMismatch(err); mismatch != nil && warned.add(address) {
					slog.Warn("cannot join a node", "address", address, "cause", mismatch)
				}
			}()
		}
	}
}

// recent is a set that forgets each address after a minute. The zero value is
// empty, and safe for concurrent use.
type recent struct {
	mu    sync.Mutex
	added map[string]time.Time
}

func (r *recent) has(address string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expire()
	_, ok := r.added[address]
	return ok
}

// add reports whether the address is new.
func (r *recent) add(address string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expire()
	if _, ok := r.added[address]; ok {
		return false
	}
	if r.added == nil {
		r.added = map[string]time.Time{}
	}
	r.added[address] = time.Now()
	return true
}

func (r *recent) expire() {
	for address, at := range r.added {
		if time.Since(at) > time.Minute {
			delete(r.added, address)
		}
	}
}
