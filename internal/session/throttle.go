package session

import (
	"context"
	"hash/maphash"
	"net/netip"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/cache"
)

const (
	// After the second wrong password in a row, the next attempt waits for firstPause. Each further one doubles that.
	firstPause = 100 * time.Millisecond
	maxPause   = 3 * time.Second
	// A wrong password is forgotten after a quiet time.
	failureMemory = 15 * time.Minute
)

// throttle slows down the guessing of passwords. It delays the check itself, and not its
// answer, so a guesser gains nothing by hanging up or by opening many connections.
// It goes by user and host together, so nobody elsewhere can lock a user out.
type throttle struct {
	seed maphash.Seed

	mu       sync.Mutex
	failures *cache.Cache[uint64, failures]
}

// failures are the wrong passwords since the last right one.
type failures struct {
	count int
	// last is when the latest attempt was let through.
	last time.Time
}

func newThrottle() *throttle {
	const budget, entrySize = 8 << 20, 128
	sizeOf := func(failures) int { return entrySize }
	return &throttle{seed: maphash.MakeSeed(), failures: cache.New[uint64](budget, sizeOf)}
}

func (f failures) pause() time.Duration {
	const maxDoublings = 10
	if f.count < 2 {
		return 0
	}
	return min(firstPause<<min(f.count-2, maxDoublings), maxPause)
}

// try calls check when it is the turn of a user at an address, and reports what that does.
func (t *throttle) try(ctx context.Context, user, address string, check func() bool) (bool, error) {
	key := maphash.String(t.seed, hostOf(address)+" "+user)
	for wait := t.takeTurn(key); wait > 0; wait = t.takeTurn(key) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
	right := check()
	t.mu.Lock()
	defer t.mu.Unlock()
	if right {
		t.failures.Forget(key)
		return true, nil
	}
	f, _ := t.failures.Lookup(key)
	t.failures.Put(key, failures{count: f.count + 1, last: time.Now()})
	return false, nil
}

// takeTurn lets an attempt through, or else returns how long it is until the next turn.
func (t *throttle) takeTurn(key uint64) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	f, found := t.failures.Lookup(key)
	quiet := time.Since(f.last)
	switch {
	case !found:
	case quiet > failureMemory:
		t.failures.Forget(key)
	case quiet < f.pause():
		return f.pause() - quiet
	default:
		t.failures.Put(key, failures{count: f.count, last: time.Now()})
	}
	return 0
}

// hostOf drops an address's port and, with IPv6, the half that a host chooses freely.
func hostOf(address string) string {
	at, err := netip.ParseAddrPort(address)
	if err != nil {
		return ""
	}
	host := at.Addr().Unmap()
	if host.Is6() {
		return netip.PrefixFrom(host, 64).Masked().String()
	}
	return host.String()
}
