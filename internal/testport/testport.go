// Package testport finds ports for the servers that tests start as processes.
//
// A port that the kernel has chosen can be given to any other socket before the server
// listens on it, or while it restarts. So these lie below the kernel's range.
package testport

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"
)

var tried atomic.Int64

// FreeAddress returns a loopback address that nothing listens on, and that no other call returns.
func FreeAddress(t testing.TB) string {
	t.Helper()
	const first, count = 20_000, 12_000
	for range count {
		// Test programs that run at once start far apart.
		port := first + (100*os.Getpid()+int(tried.Add(1)))%count
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			defer listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatal("no port is free")
	return ""
}
