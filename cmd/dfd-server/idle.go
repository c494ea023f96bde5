package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"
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
		before := cpuTime()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		idleTicks++
		if cpuTime()-before > idleCPU {
			idleTicks = 0
		}
		if idleTicks == ticksToFree {
			runtime.GC() // Pooled blocks survive one collection.
			debug.FreeOSMemory()
		}
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a wrong argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
