package remote

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestATokenOutlastsAFailedRenewal(t *testing.T) {
	down := errors.New("the service is down")
	b := &Bearer{Search: func(context.Context) (Token, error) { return Token{}, down }}
	b.current.Store(&heldToken{Token: Token{Value: "old", Expiry: time.Now().Add(time.Hour)}})
	if held, err := b.token(t.Context()); err != nil || held.Value != "old" {
		t.Errorf("got %v, %v", held, err)
	}
	b.current.Store(&heldToken{Token: Token{Value: "expired", Expiry: time.Now()}})
	if held, err := b.token(t.Context()); !errors.Is(err, down) {
		t.Errorf("got %v, %v", held, err)
	}
}
