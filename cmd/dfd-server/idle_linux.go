package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// shrinkWhenIdle lets go of what an idle node does not use, until ctx ends.
func shrinkWhenIdle(ctx context.Context) {
	const (
		tick = time.Second
		// Code comes back from the page cache almost for nothing, but a heap must be faulted in again.
		ticksPerUnmap, ticksToFree = 10, 60
		idleCPU                    = tick / 50
	)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var before time.Duration
	for idle := 0; ; before = cpuTime() {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if idle++; before > 0 && cpuTime()-before > idleCPU {
			idle = 0
		}
		if idle == ticksToFree {
			runtime.GC() // pooled blocks survive one collection
			debug.FreeOSMemory()
		}
		if idle%ticksPerUnmap == 1 {
			unmapCode()
		}
	}
}

func cpuTime() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // fails only for a wrong argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// unmapCode unmaps the executable's pages. The kernel maps up to 2 MB around each
// one that is touched, so nearly the whole file would count as resident for good.
// Failing to do this is harmless.
func unmapCode() {
	self, _ := os.Executable()
	maps, err := os.ReadFile("/proc/self/smaps")
	if self == "" || err != nil {
		return
	}
	var start, end uintptr
	for line := range strings.Lines(string(maps)) {
		switch fields := strings.Fields(line); {
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			start, end = 0, 0
			if !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+self+"\n") {
				_, _ = fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			}
		case len(fields) == 3 && (fields[0] == "Anonymous:" || fields[0] == "Swap:") && fields[1] != "0":
			start, end = 0, 0 // the loader has written there
		case len(fields) > 0 && fields[0] == "VmFlags:" && start < end:
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
