package web

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// open serves one file, and opens it as a scan would.
func open(t *testing.T, secretURL string, handler http.HandlerFunc) (objstore.Reader, error) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	path, secret := objstore.CutSecret(strings.Replace(secretURL, "HOST", server.Listener.Addr().String(), 1))
	store, err := Connector()(t.Context(), objstore.ResolveRequest{Location: path, Options: map[string]string{objstore.SecretOption: secret}})
	if err != nil {
		return nil, err
	}
	o, err := store.Stat(t.Context(), objstore.StatRequest{Path: path})
	if err != nil {
		return nil, err
	}
	return store.Open(t.Context(), objstore.OpenRequest{Path: path, Version: o.Version, Size: o.Size})
}

func tail(r objstore.Reader, err error) string {
	var data []byte
	if err == nil {
		data, err = io.ReadAll(io.NewSectionReader(r, 4, r.Size()))
	}
	if err != nil {
		return string(pgerror.CodeOf(err)) + " " + err.Error()
	}
	return string(data)
}

func TestAChangedFileIsAnError(t *testing.T) {
	for _, tag := range []string{`"tag"`, `W/"tag"`, ""} {
		var changed atomic.Int64
		r, err := open(t, "http://HOST/f", func(w http.ResponseWriter, r *http.Request) {
			if w.Header().Set("ETag", tag); changed.Load() > 0 {
				w.Header().Set("ETag", strings.ToUpper(tag))
			}
			http.ServeContent(w, r, "", time.Unix(1000+changed.Load(), 0), strings.NewReader("the contents"))
		})
		if got := tail(r, err); got != "contents" {
			t.Errorf("tag %s: read %q", tag, got)
		}
		changed.Add(1)
		if got := tail(r, err); !strings.Contains(got, "has changed") {
			t.Errorf("tag %s: read %q after a change", tag, got)
		}
	}
}

func TestAServerWithoutRangesSendsItsFileOnce(t *testing.T) {
	var requests atomic.Int32
	r, err := open(t, "http://HOST/f", func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, "the contents")
	})
	if got := tail(r, err); got != "contents" || requests.Load() != 1 {
		t.Errorf("read %q with %d requests", got, requests.Load())
	}
	_, err = open(t, "http://HOST/f", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9000000000") })
	if got := tail(nil, err); !strings.HasPrefix(got, "0A000") || !strings.Contains(got, "does not send ranges") {
		t.Errorf("a large file: %s", got)
	}
}

func TestSecretsReachTheServerAndNoError(t *testing.T) {
	const signed = "http://ann:hush@HOST/f?signature=hush"
	var requests atomic.Int32
	r, err := open(t, signed, func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case requests.Add(1) == 1:
			w.WriteHeader(http.StatusBadGateway)
		case password == "hush" && r.FormValue("signature") == "hush":
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader("the contents"))
		}
	})
	if got := tail(r, err); got != "contents" {
		t.Errorf("read %q", got)
	}
	for status, code := range map[int]pgerror.Code{403: pgerror.InsufficientPrivilege, 404: pgerror.UndefinedFile, 0: pgerror.IOError} {
		_, err := open(t, signed, func(w http.ResponseWriter, _ *http.Request) {
			if status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.WriteHeader(status)
		})
		if pgerror.CodeOf(err) != code || strings.Contains(err.Error(), "hush") || errors.Is(err, fs.ErrNotExist) != (status == 404) {
			t.Errorf("status %d: %v", status, err)
		}
	}
}

func TestRedirectsStayWithinTheAllowedPaths(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.FormValue("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		}
	}))
	defer server.Close()
	stores := &objstore.Resolver{Schemes: map[string]objstore.Connector{"http": Connector()}, Allowed: []string{server.URL + "/open"}}
	for to, allowed := range map[string]bool{"/open/g": true, "/private/g": false} {
		path := server.URL + "/open/f"
		store, err := stores.Resolve(t.Context(), objstore.ResolveRequest{Location: path, Options: map[string]string{objstore.SecretOption: "?to=" + to}})
		if err == nil {
			_, err = store.Stat(t.Context(), objstore.StatRequest{Path: path})
		}
		if allowed && err != nil || !allowed && pgerror.CodeOf(err) != pgerror.InsufficientPrivilege {
			t.Errorf("%s: got %v", to, err)
		}
	}
}
