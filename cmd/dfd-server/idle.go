package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/dfd-sql/dfd/internal/host"
)

// shrinkWhenIdle gives the heap back to the system once the node has been idle
// for a minute, until ctx ends. The ballast keeps Go's collector from doing so.
func shrinkWhenIdle(ctx context.Context) {
	const (
		tick        = time.Second
		idleCPU     = tick / 50
		ticksToFree = 60
	)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	idleTicks := 0
	for {
		before := host.CPUTime()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		idleTicks++
		if host.CPUTime()-before > idleCPU {
			idleTicks = 0
		}
		if idleTicks == ticksToFree {
			runtime.GC() // Pooled blocks survive one collection.
			debug.FreeOSMemory()
		}
	}
}
