package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Service is a cloud's object storage, as the calls of its SDK. But for Upload,
// each makes one request. [NewStore] repeats them, and explains their errors.
type Service interface {
	// Origin tells the service from any other at which the same path means another object.
	Origin() string
	Locate(path string) Location
	// Get asks for all of the object if the request has no Length.
	Get(ctx context.Context, at Location, req Request) (Response, error)
	Page(ctx context.Context, req PageRequest) (Page, error)
	Put(ctx context.Context, w Write, data []byte) (version string, err error)
	// Upload sends a long body in parts of [PartSize]. If reading it fails, nothing is written.
	Upload(ctx context.Context, w Write, body io.Reader) (version string, err error)
	// Mark returns the mark that an object was written with, if any.
	Mark(ctx context.Context, at Location) (mark, version string, err error)
	Delete(ctx context.Context, at Location) error

	// Refusal returns what the server answered, or the zero value if an error is not its answer.
	Refusal(err error) Refusal
	// Identity says in a sentence whose requests go to a location.
	Identity(at Location) string
}

// Refusal is a server's answer to a request that it has not carried out.
type Refusal struct {
	Status int
	// Code is the server's word for the cause. Its messages are never passed on, since some quote a signature.
	Code string
	// NoBucket says that it is the bucket that is missing, and Exists that a conditional write has lost.
	NoBucket, Exists bool
}

// Store is an [objstore.Store] and an [objstore.TreeLister] over a [Service].
type Store struct {
	Folders
	service Service
}

// NewStore returns the store of a service.
func NewStore(service Service) *Store {
	s := &Store{service: service}
	s.Folders = Folders{Locate: service.Locate, Get: s.get, Page: s.page}
	return s
}

// Origin is the service's, for a cache.
func (s *Store) Origin() string { return s.service.Origin() }

func (s *Store) get(ctx context.Context, req Request) (Response, error) {
	at := s.Locate(req.Path)
	if at.Key == "" {
		return Response{}, pgerror.New(pgerror.WrongObjectType, "could not read \"%s\": it is a bucket", req.Path)
	}
	got, err := s.service.Get(ctx, at, req)
	if err != nil && req.Offset == 0 && s.service.Refusal(err).Status == http.StatusRequestedRangeNotSatisfiable {
		req.Length = 0 // an empty object has no range
		got, err = s.service.Get(ctx, at, req)
	}
	return got, s.explain("read", at, err)
}

func (s *Store) page(ctx context.Context, req PageRequest) (Page, error) {
	page, err := s.service.Page(ctx, req)
	return page, s.explain("list", req.Location, err)
}

// Delete implements [objstore.Store].
func (s *Store) Delete(ctx context.Context, req objstore.DeleteRequest) error {
	at := s.Locate(req.Path)
	if at.Key == "" {
		return pgerror.New(pgerror.WrongObjectType, "could not remove \"%s\": it is a bucket", req.Path)
	}
	err := Retry(ctx, func() error { return s.explain("remove", at, s.service.Delete(ctx, at)) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// inDoubt reports whether a request that failed may have taken effect.
func (s *Store) inDoubt(err error) bool {
	_, unsent := errors.AsType[*pgerror.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if err == nil || unsent || untrusted {
		return false
	}
	status := s.service.Refusal(err).Status
	return status == 0 || status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

// explain turns the error of a request, if any, into one with a SQLSTATE, which may be [Transient].
func (s *Store) explain(verb string, at Location, err error) error {
	if err == nil {
		return nil
	}
	if own, ok := errors.AsType[*pgerror.Error](err); ok {
		return own
	}
	refusal := s.service.Refusal(err)
	explained := s.explainRefusal(verb, at, refusal)
	if refusal.Status == 0 {
		explained = Failed(verb, at.Path, err)
	}
	if s.inDoubt(err) || refusal.Status == http.StatusRequestTimeout || refusal.Status == http.StatusTooManyRequests {
		return Transient(explained)
	}
	return explained
}

func (s *Store) explainRefusal(verb string, at Location, r Refusal) error {
	fail := func(code pgerror.Code, format string, args ...any) *pgerror.Error {
		return pgerror.New(code, "could not %s \"%s\": %s", verb, at.Path, fmt.Sprintf(format, args...))
	}
	cause := cmp.Or(r.Code, http.StatusText(r.Status))
	switch writes := verb == "write"; {
	case r.NoBucket, r.Status == http.StatusNotFound && (writes || verb == "list"):
		// This is not fs.ErrNotExist, which would pass for the end of a log.
		return fail(pgerror.UndefinedFile, "bucket \"%s\" does not exist", at.Bucket)
	case r.Status == http.StatusNotFound:
		return Missing(at.Path)
	case r.Exists && writes:
		return Exists(at.Path)
	case verb == "read" &&
		(r.Status == http.StatusPreconditionFailed || r.Status == http.StatusRequestedRangeNotSatisfiable):
		return Changed(at.Path)
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden:
		return fail(pgerror.InsufficientPrivilege, "access to bucket \"%s\" is denied (%s)", at.Bucket, cause).
			WithDetail("%s", s.service.Identity(at))
	case r.Status == http.StatusNotImplemented:
		return fail(pgerror.FeatureNotSupported, "the store does not implement the request")
	}
	return fail(pgerror.IOError, "the store answered %d (%s)", r.Status, cause)
}
