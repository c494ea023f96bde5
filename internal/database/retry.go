package database

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/dfd-sql/dfd/pgerror"
)

const (
	mostAttempts = 500
	longestPause = 100 * time.Millisecond
)

// Retry calls attempt, which runs a whole transaction, until it ends with
// anything but a conflict. Random pauses keep rivals from colliding in step.
func Retry(ctx context.Context, attempt func() error) error {
	for count, pause := 1, time.Millisecond; ; count, pause = count+1, min(2*pause, longestPause) {
		err := attempt()
		if pgerror.CodeOf(err) != pgerror.SerializationFailure || count == mostAttempts {
			return err
		}
		select {
		case <-time.After(rand.N(pause)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
