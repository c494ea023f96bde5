package session

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestWrongPasswordsSlowOnlyTheirUserAtTheirHost(t *testing.T) {
	th := newThrottle()
	synctest.Test(t, func(t *testing.T) {
		took := func(attempts int, user, address string, right bool) time.Duration {
			start := time.Now()
			var all sync.WaitGroup
			for range attempts {
				all.Go(func() {
					if got, err := th.try(t.Context(), user, address, func() bool { return right }); got != right || err != nil {
						t.Errorf("an attempt gave %v, %v", got, err)
					}
				})
			}
			all.Wait()
			return time.Since(start)
		}
		if d := took(1, "ann", "192.0.2.1:1", false) + took(1, "ann", "192.0.2.1:2", false); d != 0 {
			t.Errorf("two slips took %v", d)
		}
		if d := took(20, "ann", "192.0.2.1:3", false); d < 14*maxPause {
			t.Errorf("twenty guesses at once took %v", d)
		}
		if d := took(1, "ann", "192.0.2.2:1", true) + took(1, "bob", "192.0.2.1:1", true); d != 0 {
			t.Errorf("others waited for %v", d)
		}
		if d := took(1, "ann", "192.0.2.1:4", true); d != maxPause {
			t.Errorf("the right password waited for %v", d)
		}
		if d := took(20, "ann", "192.0.2.1:5", true); d != 0 {
			t.Errorf("the logins after it waited for %v", d)
		}
	})
}
