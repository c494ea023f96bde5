package console

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// signInLimit is how long a token lasts.
	signInLimit = 12 * time.Hour
	// mostSignIns is how many tokens one role may have. One more ends its oldest.
	mostSignIns = 256
	// longestSignIn bounds what a client that has not signed in can make the node read.
	longestSignIn = 10 << 10

	classInvalidAuthorization = "28"
)

var errSignedOut = pgerror.New(pgerror.InvalidAuthorization, "the sign-in has ended")

type credentials struct {
	User     string `json:"user"`
	Password string `json:"password"`
}

// signIns maps tokens to the credentials that they stand for. Those are checked
// at every request, so a token stops working when its role's password changes.
// The zero value has none.
type signIns struct {
	mu sync.Mutex
	// byDigest is keyed by a token's hash, so that the time of a lookup tells nothing about a token.
	byDigest map[digest]signIn
}

type digest = [sha256.Size]byte

type signIn struct {
	credentials
	expires time.Time
}

func (s *signIns) add(given credentials) (token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byDigest == nil {
		s.byDigest = map[digest]signIn{}
	}
	s.makeRoom(given.User)
	token = rand.Text()
	s.byDigest[sha256.Sum256([]byte(token))] = signIn{given, time.Now().Add(signInLimit)}
	return token
}

// makeRoom drops the tokens that have expired, and the user's oldest if it has too many.
func (s *signIns) makeRoom(user string) {
	var oldest digest
	count, now := 0, time.Now()
	for key, in := range s.byDigest {
		switch {
		case now.After(in.expires):
			delete(s.byDigest, key)
		case in.User == user:
			if count == 0 || in.expires.Before(s.byDigest[oldest].expires) {
				oldest = key
			}
			count++
		}
	}
	if count >= mostSignIns {
		delete(s.byDigest, oldest)
	}
}

func (s *signIns) find(token string) (credentials, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	in := s.byDigest[sha256.Sum256([]byte(token))]
	return in.credentials, time.Now().Before(in.expires)
}

func (s *signIns) remove(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byDigest, sha256.Sum256([]byte(token)))
}

func tokenOf(r *http.Request) (token string, found bool) {
	return strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// signIn replies with a token for a role and its password.
func (c *Console) signIn(w http.ResponseWriter, r *http.Request) {
	given, ok := decode[credentials](w, r, longestSignIn)
	if ok && c.checkPassword(w, r, given) {
		reply(w, http.StatusCreated, c.signIns.add(given))
	}
}

func (c *Console) signOut(w http.ResponseWriter, r *http.Request) {
	if token, found := tokenOf(r); found {
		c.signIns.remove(token)
	}
	w.WriteHeader(http.StatusNoContent)
}

// authenticated returns a handler that checks the request's token, or else its basic authentication.
func (c *Console) authenticated(serve func(w http.ResponseWriter, r *http.Request, user string)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var given credentials
		given.User, given.Password, _ = r.BasicAuth()
		if token, found := tokenOf(r); found {
			given, found = c.signIns.find(token)
			if !found {
				refuse(w, http.StatusUnauthorized, errSignedOut)
				return
			}
		}
		if c.checkPassword(w, r, given) {
			serve(w, r, given.role())
		}
	})
}

func (c credentials) role() string {
	if c.User == "" {
		return "dfd"
	}
	return c.User
}

// checkPassword replies and returns false if the credentials are wrong.
func (c *Console) checkPassword(w http.ResponseWriter, r *http.Request, given credentials) bool {
	err := c.engine.AuthenticateFrom(r.Context(), r.RemoteAddr, given.role(), given.Password)
	if err == nil {
		return true
	}
	// With no WWW-Authenticate, a browser never remembers the password and sends it by itself.
	status := http.StatusServiceUnavailable
	if pgerror.CodeOf(err)[:2] == classInvalidAuthorization {
		status = http.StatusUnauthorized
	}
	if given != (credentials{}) { // the page first tries without, to learn whether it must ask
		slog.Warn("the console refused a login",
			"user", fmt.Sprintf("%.63s", given.role()), "client", r.RemoteAddr, "sqlstate", pgerror.CodeOf(err))
	}
	refuse(w, status, err)
	return false
}
