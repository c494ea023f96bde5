package remote

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	// A token is renewed so long before it expires, but not more often than searchPause.
	renewalLead = 3 * time.Minute
	searchPause = 30 * time.Second
	// reviewInterval is how long a token that names no expiry is used.
	reviewInterval = 5 * time.Minute
	// SearchTimeout bounds a search for a token.
	SearchTimeout = 20 * time.Second
)

// ErrNoCredentials says that none are set up, as opposed to some that fail.
var ErrNoCredentials = errors.New("no credentials were found")

// Token is an OAuth2 access token.
type Token struct {
	Value string
	// Expiry is zero if it is unknown.
	Expiry time.Time
}

// Bearer is a transport that adds a token to each request. While there are no
// credentials, requests are anonymous, which is all that a public bucket needs.
type Bearer struct {
	// Search returns a token, [ErrNoCredentials], or an error with a SQLSTATE. It is never called concurrently.
	Search func(ctx context.Context) (Token, error)

	current  atomic.Pointer[heldToken]
	searches singleflight.Group
}

type heldToken struct {
	Token   // which is empty if there are no credentials
	renewAt time.Time
}

// Anonymous reports whether the last search found no credentials.
func (b *Bearer) Anonymous() bool {
	held := b.current.Load()
	return held != nil && held.Value == ""
}

// RoundTrip implements [http.RoundTripper].
func (b *Bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	held, err := b.token(req.Context())
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	if held.Value == "" {
		return Transport.RoundTrip(req)
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+held.Value)
	answer, err := Transport.RoundTrip(req)
	if err == nil && answer.StatusCode == http.StatusUnauthorized {
		b.current.CompareAndSwap(held, nil) // it may have been revoked
	}
	return answer, err
}

func (b *Bearer) token(ctx context.Context) (*heldToken, error) {
	if held := b.current.Load(); held != nil && time.Now().Before(held.renewAt) {
		return held, nil
	}
	// The search serves all who wait, so none of them may cancel it.
	done := b.searches.DoChan("", func() (any, error) { return b.search(context.WithoutCancel(ctx)) })
	select {
	case result := <-done:
		held, _ := result.Val.(*heldToken)
		return held, result.Err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (b *Bearer) search(ctx context.Context) (*heldToken, error) {
	ctx, cancel := context.WithTimeout(ctx, SearchTimeout)
	defer cancel()
	token, err := b.Search(ctx)
	if old := b.current.Load(); err != nil && old != nil && time.Now().Before(old.Expiry) {
		token, err = old.Token, nil // the service may be back before that expires
	}
	life := reviewInterval
	switch left := time.Until(token.Expiry); {
	case errors.Is(err, ErrNoCredentials):
		life = searchPause
	case err != nil:
		return nil, err
	case !token.Expiry.IsZero():
		life = max(left-renewalLead, min(left/2, searchPause))
	}
	held := &heldToken{Token: token, renewAt: time.Now().Add(life)}
	b.current.Store(held)
	return held, nil
}

// NewClient returns a client that follows no redirect, which could take its credentials elsewhere.
func NewClient(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
