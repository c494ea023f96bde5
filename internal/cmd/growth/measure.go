package main

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/host"
)

// cost is what one run of a query took.
type cost struct {
	wall, cpu time.Duration
	// late is how long the query went on after it was cancelled, without the time that it waited for a core.
	late time.Duration
	peak int64
	err  error
}

// measure runs a query, and cancels it after a while.
func measure(ctx context.Context, session *dfd.Session, query string, patience time.Duration) (c cost) {
	debug.FreeOSMemory()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	start, before := time.Now(), host.CPUTime()
	done := make(chan error)
	go func() {
		_, err := session.Exec(ctx, query)
		done <- err
	}()
	ticker := time.NewTicker(5 * time.Millisecond)
	defer ticker.Stop()
	var cancelled time.Duration
	for ended := ctx.Done(); ; {
		select {
		case <-ticker.C:
			c.peak = max(c.peak, residentBytes())
		case <-ended:
			cancelled, ended = host.CPUTime(), nil
		case c.err = <-done:
			c.wall, c.cpu, c.peak = time.Since(start), host.CPUTime()-before, max(c.peak, residentBytes())
			if ended == nil {
				c.late = min(c.wall-patience, host.CPUTime()-cancelled)
			}
			return c
		}
	}
}

// residentBytes returns what the Go runtime has taken from the system and not given back.
func residentBytes() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
