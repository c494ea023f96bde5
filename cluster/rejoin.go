package cluster

import (
	"math/rand/v2"
	"slices"
	"time"
)

// rejoin looks for missing nodes until the cluster is closed. memberlist forgets
// a node half a minute after its death. Without this, the halves of a long
// partition would stay apart, and so would a node that restarts with nobody to join.
func (c *Cluster) rejoin() {
	const (
		interval = time.Second
		// Each round tries the nodes that were lost last, and one of the others.
		latest = 3
	)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-c.closed:
			return
		}
		missing := c.roster.missing(c.seeds)
		if len(missing) > latest {
			missing = append(slices.Clone(missing[:latest]), missing[latest+rand.IntN(len(missing)-latest)])
		}
		for _, address := range missing {
			// A frozen node keeps this waiting for a while, and must not hold up the others.
			go func() { _, _ = c.list.Join([]string{address}) }() // it is tried again
		}
	}
}
