// Package gauge measures how fast the network between nodes is.
//
// It has a peer echo messages, over the same transport as the rows. They grow until a round
// of them takes long enough to time, and the last round is larger than the bursts
// that a shaped link lets through at once. Other traffic and a busy processor only ever
// make a link seem slower, so the best of the last few measurements counts.
package gauge

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// Fast is the bytes a second from which a link carries frames about as fast as a thread makes them.
	Fast = 250e6

	// A round is so many messages at once, each of a size between these.
	messages          = 4
	smallest, largest = 32 << 10, 512 << 10
	// A round is long enough at so many round trips, if it also takes longRound.
	roundTrips = 6
	longRound  = 25 * time.Millisecond
	// patience is the longest that a query waits for a measurement.
	patience = 250 * time.Millisecond
	// The pause between measurements doubles from the first to the last.
	firstPause, lastPause = time.Second, 5 * time.Minute
	remembered            = 4
)

// Echo sends a peer so many bytes, and waits for as many to come back.
type Echo func(ctx context.Context, size int) error

// Gauge is what a node knows of its links. The zero value knows nothing, and is safe for concurrent use.
type Gauge struct {
	mu     sync.Mutex
	speeds []float64
	due    time.Time
	pause  time.Duration
}

// Speed returns the link's bytes a second, or zero if it is [Fast] or unknown. It
// is rounded, so that plans do not change with every measurement.
func (g *Gauge) Speed() float64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.speeds) == 0 || slices.Max(g.speeds) >= Fast {
		return 0
	}
	const gigabit, stepsPerDoubling = 125e6, 2
	steps := math.Round(stepsPerDoubling * math.Log2(slices.Max(g.speeds)/gigabit))
	return gigabit * math.Exp2(steps/stepsPerDoubling)
}

// Refresh takes a measurement if one is due. A peer that fails leaves things as they were.
func (g *Gauge) Refresh(ctx context.Context, echo Echo) {
	if !g.claim() {
		return
	}
	speed := measure(ctx, echo)
	if speed == 0 || ctx.Err() != nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.speeds = append(g.speeds[max(0, len(g.speeds)+1-remembered):], speed)
}

// claim reports whether the caller is the one to measure now.
func (g *Gauge) claim() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Now().Before(g.due) {
		return false
	}
	g.pause = min(max(firstPause, 2*g.pause), lastPause)
	g.due = time.Now().Add(g.pause)
	return true
}

// measure returns bytes a second, or zero.
func measure(ctx context.Context, echo Echo) (speed float64) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// The first round trip may have to connect.
	var latency time.Duration
	for range 2 {
		start := time.Now()
		if echo(ctx, 0) != nil {
			return 0
		}
		latency = time.Since(start)
	}
	for size := smallest; ; size *= 4 {
		took, err := round(ctx, echo, size)
		if err != nil && ctx.Err() == nil {
			return 0
		}
		last := speedOf(size, took, latency)
		switch {
		case err != nil && speed == 0:
			// The round was cut short, so the link is slower than that.
			return last / 2
		case err != nil:
			return min(speed, last)
		}
		speed = last
		if size == largest || took > max(longRound, roundTrips*latency) {
			return again(ctx, echo, size, latency, speed)
		}
	}
}

// again repeats the last round, since the first of a size also pays for growing buffers and windows.
func again(ctx context.Context, echo Echo, size int, latency time.Duration, speed float64) float64 {
	if speed >= Fast {
		return speed
	}
	took, err := round(ctx, echo, size)
	if err != nil {
		return speed
	}
	return max(speed, speedOf(size, took, latency))
}

func speedOf(size int, took, latency time.Duration) float64 {
	return 2 * messages * float64(size) / max(took-latency, took/2, time.Microsecond).Seconds()
}

func round(ctx context.Context, echo Echo, size int) (time.Duration, error) {
	start := time.Now()
	var echoes errgroup.Group
	for range messages {
		echoes.Go(func() error { return echo(ctx, size) })
	}
	err := echoes.Wait()
	return time.Since(start), err
}
