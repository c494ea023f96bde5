// Package web reads files at https:// and http:// URLs, as an [objstore.Store].
//
// Files are read by range, and every answer must have the ETag, or else the
// date, that the first one had. A server has no folders, and takes no writes.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strings"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

// Connector returns the connector for both schemes. A URL's password and query
// belong in the option [objstore.SecretOption], so that no path shows them.
func Connector() objstore.Connector {
	copies := newCopies()
	return func(_ context.Context, req objstore.ResolveRequest) (objstore.Store, error) {
		client := &http.Client{Transport: remote.Transport, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			// The address that was left may be signed.
			next.Header.Del("Referer")
			if len(earlier) > mostRedirects {
				return pgerror.New(pgerror.IOError, "\"%s\" redirects more than %d times", req.Location, mostRedirects)
			} else if req.CheckRedirect != nil {
				return req.CheckRedirect(next.URL.String())
			}
			return nil
		}}
		return &store{client: client, secret: req.Options[objstore.SecretOption], copies: copies}, nil
	}
}

const mostRedirects = 10

type store struct {
	objstore.ReadOnly
	client *http.Client
	secret string
	copies *copies
}

func (s *store) Stat(ctx context.Context, req objstore.StatRequest) (objstore.Object, error) {
	return remote.Stat(ctx, s.get, req.Path)
}

func (s *store) Open(ctx context.Context, req objstore.OpenRequest) (objstore.Reader, error) {
	return remote.Open(ctx, s.get, req)
}

// Origin has what the paths leave out of their addresses, for a cache to tell them apart.
func (s *store) Origin() string { return s.secret }

func (s *store) List(_ context.Context, req objstore.ListRequest) ([]objstore.Object, error) {
	return nil, pgerror.Unsupported("listing the files at \"%s\"", req.Path).WithHint("A web address must name one file.")
}

// address puts a path and the secret together again.
func (s *store) address(path string) string {
	user, query, hasQuery := strings.Cut(s.secret, "?")
	if path = strings.Replace(path, "://", "://"+user, 1); hasQuery {
		path += "?" + query
	}
	return path
}

func (s *store) get(ctx context.Context, req remote.Request) (remote.Response, error) {
	address := s.address(req.Path)
	if whole := s.copies.find(address, req.Version); whole != nil {
		return whole.from(req.Offset), nil
	}
	answer, err := s.send(ctx, address, req)
	if err != nil {
		return remote.Response{}, err
	}
	got := remote.Response{Body: answer.Body, Object: objstore.Object{Path: req.Path, Version: answer.Header.Get("ETag")}}
	if got.Modified, err = http.ParseTime(answer.Header.Get("Last-Modified")); err == nil && got.Version == "" {
		got.Version = got.Modified.Format(http.TimeFormat)
	}
	switch status := answer.StatusCode; {
	case status == http.StatusPartialContent && got.ReadRange(answer.Header):
		return got, nil
	case status == http.StatusRequestedRangeNotSatisfiable && req.Offset == 0: // the file is empty
		return got, nil
	case status == http.StatusOK:
		whole, err := s.copies.download(address, got, answer.ContentLength)
		if err != nil {
			return remote.Response{}, err
		}
		return whole.from(req.Offset), nil
	}
	answer.Body.Close()
	return remote.Response{}, refusal(req.Path, answer.StatusCode)
}

func (s *store) send(ctx context.Context, address string, req remote.Request) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Host == "" {
		return nil, pgerror.New(pgerror.InvalidParameterValue, "\"%s\" is not a valid URL", req.Path)
	}
	request.Header.Set("Range", req.Range())
	if strings.HasPrefix(req.Version, `"`) { // a weak tag never matches
		request.Header.Set("If-Match", req.Version)
	}
	answer, err := s.client.Do(request)
	if err == nil {
		return answer, nil
	}
	if refused, ok := errors.AsType[*pgerror.Error](err); ok { // a redirect
		return nil, refused
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return nil, remote.Failed("read", req.Path, err)
	}
	return nil, remote.Transient(remote.Failed("read", req.Path, err))
}

func refusal(path string, status int) error {
	failure := pgerror.New(pgerror.IOError, "could not read \"%s\": the server answered %d %s", path, status, http.StatusText(status))
	switch status {
	case http.StatusNotFound, http.StatusGone:
		return remote.Missing(path)
	case http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
		return remote.Changed(path)
	case http.StatusUnauthorized, http.StatusForbidden:
		failure.Code = pgerror.InsufficientPrivilege
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return remote.Transient(failure)
	}
	return failure
}
