package gauge

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// link is a token bucket with a delay.
type link struct {
	speed, burst float64
	latency      time.Duration

	mu   sync.Mutex
	free time.Time
}

func (l *link) timeOf(bytes float64) time.Duration { return time.Duration(bytes / l.speed * 1e9) }

func (l *link) echo(ctx context.Context, size int) error {
	l.mu.Lock()
	if full := time.Now().Add(-l.timeOf(l.burst)); l.free.Before(full) {
		l.free = full
	}
	l.free = l.free.Add(l.timeOf(2 * float64(size)))
	wait := max(time.Until(l.free), 0) + l.latency
	l.mu.Unlock()
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestSpeed(t *testing.T) {
	for _, test := range []struct {
		link        *link
		least, most float64
	}{
		{&link{speed: 2e9, latency: 50 * time.Microsecond}, 0, 0},
		{&link{speed: 125e6, burst: 1e6, latency: 50 * time.Microsecond}, 125e6, 125e6},
		{&link{speed: 125e6, latency: 10 * time.Millisecond}, 125e6, 125e6},
		{&link{speed: 12.5e6, latency: 10 * time.Millisecond}, 10e6, 16e6},
		{&link{speed: 125e3, latency: time.Millisecond}, 1, 1e6},
	} {
		synctest.Test(t, func(t *testing.T) {
			var g Gauge
			start := time.Now()
			g.Refresh(t.Context(), test.link.echo)
			if got := g.Speed(); got < test.least || got > test.most || time.Since(start) > patience {
				t.Errorf("%g bytes a second are measured as %g, in %v", test.link.speed, got, time.Since(start))
			}
		})
	}
}

func TestBestRecentMeasurementCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Gauge
		g.Refresh(t.Context(), (&link{speed: 125e6}).echo)
		g.Refresh(t.Context(), func(context.Context, int) error { panic("measured again at once") })
		time.Sleep(lastPause)
		g.Refresh(t.Context(), func(context.Context, int) error { return errors.New("no route") })
		for i := range remembered {
			if got := g.Speed(); got != 125e6 {
				t.Errorf("after %d slow measurements the speed is %g", i, got)
			}
			time.Sleep(lastPause)
			g.Refresh(t.Context(), (&link{speed: 62.5e6}).echo)
		}
		if got := g.Speed(); got != 62.5e6 {
			t.Errorf("a link that stays slower is taken for %g", got)
		}
	})
}
