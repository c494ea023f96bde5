package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	requestTimeout = time.Minute
	// mostAttempts is how often a request is made while it fails for a passing reason.
	mostAttempts = 4
	firstPause   = 100 * time.Millisecond
	mostAnswer   = 256 << 20
	// levelSeparator joins the levels of a namespace in a URL, unless the catalog wants another.
	levelSeparator = "\x1f"
)

// client makes requests of one catalog. It is safe for concurrent use.
type client struct {
	http      *http.Client
	stores    *objstore.Resolver
	location  string
	warehouse string
	// prefix is the schema's own, which the catalog may override.
	prefix string
	auth   *authorizer
	// known is nil until the catalog has been asked for its settings.
	known atomic.Pointer[settings]
}

// settings are what a catalog tells its clients before they ask anything else.
type settings struct {
	// base starts the URL of every other request.
	base       string
	properties map[string]string
}

func newClient(def external.Definition) (*client, error) {
	if err := checkURL(def.Location); err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16}
	// A commit cannot be sent again, so it should not meet a connection that the server is closing.
	transport.IdleConnTimeout = 4 * time.Second
	c := &client{
		stores: def.Stores, warehouse: def.Options["warehouse"], prefix: def.Options["prefix"],
		location: strings.TrimSuffix(strings.TrimRight(def.Location, "/"), "/v1"),
		http: &http.Client{
			Transport: transport, Timeout: requestTimeout,
			// A redirect would take the token elsewhere, and could lead out of --allow-path.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	var err error
	c.auth, err = newAuthorizer(c, def.Options)
	return c, err
}

func checkURL(text string) error {
	u, err := url.Parse(text)
	if err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil && u.RawQuery == "" {
		return nil
	}
	return invalid("\"%s\" is not the URL of a REST catalog", objstore.Redact(text)).
		WithHint("That starts with http:// or https://. For a table's folder, use CREATE EXTERNAL TABLE.")
}

func (c *client) settings(ctx context.Context) (*settings, error) {
	if known := c.known.Load(); known != nil {
		return known, nil
	}
	address := c.location + "/v1/config"
	if c.warehouse != "" {
		address += "?" + url.Values{"warehouse": {c.warehouse}}.Encode()
	}
	var config struct{ Defaults, Overrides map[string]string }
	if err := c.callURL(ctx, address, request{method: http.MethodGet}, &config); err != nil {
		// The status of this request must not pass for that of the caller's.
		return nil, pgerror.From(err)
	}
	s := &settings{properties: map[string]string{}}
	maps.Copy(s.properties, config.Defaults)
	s.properties["prefix"] = cmp.Or(c.prefix, s.properties["prefix"])
	maps.Copy(s.properties, config.Overrides)
	s.base = strings.TrimRight(cmp.Or(config.Overrides["uri"], c.location), "/")
	if err := cmp.Or(checkURL(s.base), c.stores.Permit(s.base)); err != nil {
		return nil, err
	}
	s.base = strings.TrimRight(s.base+"/v1/"+strings.Trim(s.properties["prefix"], "/"), "/")
	c.known.Store(s)
	return s, nil
}

// request is one of the protocol's.
type request struct {
	method string
	// path has the segments that follow the catalog's prefix.
	path  []string
	query url.Values
	// body, unless it is nil, is sent as JSON.
	body any
	// commits says that the request changes something, and so must not be repeated if it may have arrived.
	commits bool
}

// call makes a request, and decodes the answer unless that is nil.
func (c *client) call(ctx context.Context, req request, answer any) error {
	s, err := c.settings(ctx)
	if err != nil {
		return err
	}
	address := s.base
	for _, segment := range req.path {
		address += "/" + url.PathEscape(segment)
	}
	if separator := s.properties["namespace-separator"]; separator != "" {
		address = strings.ReplaceAll(address, url.PathEscape(levelSeparator), separator)
	}
	if req.query != nil {
		address += "?" + req.query.Encode()
	}
	return c.callURL(ctx, address, req, answer)
}

func (c *client) callURL(ctx context.Context, address string, req request, answer any) (err error) {
	var body []byte
	if req.body != nil {
		if body, err = json.Marshal(req.body); err != nil {
			return err
		}
	}
	renewed := false
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, 2*pause {
		got, err := c.attempt(ctx, req.method, address, body)
		switch {
		case err != nil:
			return err
		case got.status/100 == 2:
			return c.decode(got, answer)
		case req.commits && got.isInconclusive():
			return pgerror.New(pgerror.StatementCompletionUnknown,
				"could not find out whether the commit took effect: %s", c.explain(got).Error()).
				WithHint("Look at the table before you run the statement again.")
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case got.refusesToken() && !renewed && c.auth.forget(got.token):
			renewed = true
			continue
		case !got.isTransient() || attempt >= mostAttempts:
			return c.explain(got)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *client) decode(got outcome, answer any) error {
	if answer == nil || json.Unmarshal(got.body, answer) == nil {
		return nil
	}
	return pgerror.New(pgerror.ProtocolViolation,
		"the answer from \"%s\" is not that of an Iceberg REST catalog", c.location)
}

// outcome is what has come of sending a request once.
type outcome struct {
	// status is zero if there was no answer, and failure then says why.
	status  int
	body    []byte
	failure error
	// connected says that the request may have arrived.
	connected bool
	// token is the one that it carried.
	token string
}

func (o outcome) isInconclusive() bool {
	isServerFailure := o.status >= http.StatusInternalServerError && !isUnsupported(o.status)
	return o.status == 0 && o.connected || isServerFailure || o.status == http.StatusRequestTimeout
}

func (o outcome) isTransient() bool {
	var timeout interface{ Timeout() bool }
	if errors.As(o.failure, &timeout) && timeout.Timeout() {
		return false // It has waited long enough.
	}
	return o.status == 0 || o.status == http.StatusTooManyRequests || o.isInconclusive()
}

// statusTokenExpired is the protocol's own addition to HTTP.
const statusTokenExpired = 419

func (o outcome) refusesToken() bool {
	return o.status == http.StatusUnauthorized || o.status == statusTokenExpired
}

func isUnsupported(status int) bool {
	return status == http.StatusMethodNotAllowed || status == http.StatusNotAcceptable ||
		status == http.StatusNotImplemented
}

// attempt fails only if the request could not even be made.
func (c *client) attempt(ctx context.Context, method, address string, body []byte) (outcome, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return outcome{}, invalid("the catalog at \"%s\" has an invalid prefix", c.location)
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("X-Iceberg-Access-Delegation", "vended-credentials")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	token, err := c.auth.authorize(req, body)
	if err != nil {
		return outcome{}, err
	}
	got := c.send(req)
	got.token = token
	return got, nil
}

func (c *client) send(req *http.Request) outcome {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	req.Header.Set("User-Agent", "dfd")
	response, err := c.http.Do(req.WithContext(httptrace.WithClientTrace(req.Context(), trace)))
	if err != nil {
		return outcome{failure: err, connected: connected.Load()}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, mostAnswer))
	if err != nil {
		return outcome{failure: err, connected: true}
	}
	return outcome{status: response.StatusCode, body: body, connected: true}
}

// refusal is an error that keeps the status of the catalog's answer.
type refusal struct {
	error
	status int
}

func (r refusal) Unwrap() error { return r.error }

// statusOf returns the status with which the catalog has refused a request, or 0.
func statusOf(err error) int {
	r, _ := errors.AsType[refusal](err)
	return r.status
}

// explain returns the error for a request that has failed.
func (c *client) explain(got outcome) error {
	if got.status == 0 {
		cause := got.failure
		if wrapped, ok := errors.AsType[*url.Error](cause); ok {
			cause = wrapped.Err
		}
		return pgerror.New(pgerror.ConnectionFailure,
			"could not reach the catalog at \"%s\": %s", c.location, c.auth.scrub(cause.Error(), got.token))
	}
	var answer struct{ Error struct{ Message string } }
	_ = json.Unmarshal(got.body, &answer) // Whatever stands before the catalog may answer in another form.
	message := cmp.Or(answer.Error.Message, http.StatusText(got.status))
	message = fmt.Sprintf("%.500s", strings.ReplaceAll(c.auth.scrub(message, got.token), "\x00", ""))
	e := pgerror.New(pgerror.ConnectionException,
		"the catalog at \"%s\" answered %d: %s", c.location, got.status, message)
	switch {
	case got.refusesToken() || got.status == http.StatusForbidden:
		e.Code, e.Hint = pgerror.InsufficientPrivilege, c.auth.hint()
	case isUnsupported(got.status):
		e.Code = pgerror.FeatureNotSupported
	case got.status == http.StatusNotFound:
		e.Code = pgerror.UndefinedObject
	case got.status/100 == 4 && !got.isTransient():
		e.Code = pgerror.InvalidParameterValue
	}
	return refusal{e, got.status}
}
