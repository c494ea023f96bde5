package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// fillLimits gives the threads and the memory limit their defaults, from the
// process's cgroup if it has limits, and otherwise from the machine.
func (f *flags) fillLimits() error {
	if f.Threads == 0 {
		f.Threads = runtime.GOMAXPROCS(0)
	}
	if f.MemoryLimit != 0 {
		return nil
	}
	total, err := memlimit.FromSystem()
	if err != nil {
		return fmt.Errorf("cannot tell how much memory there is, so pass --memory-limit: %w", err)
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	f.MemoryLimit = byteSize(total / 10 * 7)
	return nil
}

// tuneRuntime fits Go's runtime to the engine's limits. The caller keeps the
// ballast alive: its pages are never touched, so it costs no memory, but the
// collector paces itself by it, and so does not run all the time on a small heap.
func tuneRuntime(threads int, memoryLimit int64) (ballast []byte) {
	// With processors to spare, gossip and cancel requests never wait for a query.
	const spareProcessors = 2
	runtime.GOMAXPROCS(threads + spareProcessors)

	if os.Getenv("GOGC") == "" {
		ballast = make([]byte, min(memoryLimit/8, 128<<20))
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		// Plans, buffers and caches are not counted against the queries' limit.
		unaccounted := max(memoryLimit/4, 128<<20)
		debug.SetMemoryLimit(memoryLimit + unaccounted + int64(len(ballast)))
	}
	return ballast
}
