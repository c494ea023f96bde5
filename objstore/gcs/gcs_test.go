package gcs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

// These tests cover what an emulator does not do as Google does. "make test-stores" has the rest.

// serve makes a handler the endpoint that gets credentials.
func serve(t *testing.T, handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("STORAGE_EMULATOR_HOST", "")
	t.Setenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE", server.URL+"/storage/v1/")
}

func ownToken(context.Context) (remote.Token, error) {
	return remote.Token{Value: "own", Expiry: time.Now().Add(time.Hour)}, nil
}

func get(t *testing.T, connect objstore.Connector, path string, options map[string]string) (string, error) {
	store, err := connect(t.Context(), objstore.ResolveRequest{Location: path, Options: options})
	if err != nil {
		return "", err
	}
	data, err := objstore.Get(t.Context(), store, path)
	return string(data), err
}

// echo answers with the request's credentials as the object.
func echo(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Accept-Encoding") != "gzip" {
		http.Error(w, "Google might unpack the object", http.StatusBadRequest)
		return
	}
	w.Header().Set("X-Goog-Generation", "1")
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader("<"+r.Header.Get("Authorization")+">"))
}

func TestWhoGetsWhichToken(t *testing.T) {
	serve(t, echo)
	other := httptest.NewServer(http.HandlerFunc(echo))
	defer other.Close()
	searches := 0
	connect := connector(func(ctx context.Context) (remote.Token, error) {
		searches++
		return ownToken(ctx)
	})
	for _, c := range []struct {
		options map[string]string
		want    string
	}{
		{nil, "<Bearer own>"},
		{map[string]string{"region": "eu"}, "<Bearer own>"},
		{map[string]string{"anonymous": "true"}, "<>"},
		{map[string]string{"endpoint": other.URL}, "<>"},
		{map[string]string{vendedToken: "lent"}, "<Bearer lent>"},
	} {
		if got, err := get(t, connect, "gs://lake/f", c.options); got != c.want {
			t.Errorf("%v: got %s, %v", c.options, got, err)
		}
	}
	if searches != 1 {
		t.Errorf("the token was fetched %d times", searches)
	}
	t.Setenv("STORAGE_EMULATOR_HOST", other.Listener.Addr().String())
	if got, err := get(t, connector(ownToken), "gs://lake/f", nil); got != "<>" {
		t.Errorf("an emulator got %s, %v", got, err)
	}
}

func TestARefusedTokenIsReplaced(t *testing.T) {
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer 1" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		echo(w, r)
	})
	searches := 0
	connect := connector(func(context.Context) (remote.Token, error) {
		searches++
		return remote.Token{Value: fmt.Sprint(searches)}, nil
	})
	if _, err := get(t, connect, "gs://lake/f", nil); pgerror.CodeOf(err) != pgerror.InsufficientPrivilege {
		t.Errorf("got %v", err)
	}
	if got, err := get(t, connect, "gs://lake/f", nil); got != "<Bearer 2>" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestErrorsSayWhy(t *testing.T) {
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.Contains(r.URL.Path, "/b/absent/"):
			http.Error(w, "The specified bucket does not exist.", http.StatusNotFound)
		case strings.Contains(r.URL.Path, "/b/closed/"):
			http.Error(w, "Anonymous caller does not have access.", http.StatusUnauthorized)
		default:
			http.Error(w, "No such object: lake/f", http.StatusNotFound)
		}
	})
	connect := connector(func(context.Context) (remote.Token, error) { return remote.Token{}, remote.ErrNoCredentials })
	for path, want := range map[string]string{
		"gs://absent/f":         `58P01 could not read "gs://absent/f": bucket "absent" does not exist`,
		"gs://lake/f":           `58P01 could not open "gs://lake/f"`,
		"gs://closed/f":         "No Google credentials were found",
		"gs://lake":             "42809",
		"gs://Lake!/f":          "22023",
		"gs://id:se/cret@lak/f": `22023 the location "gs://lak/f" cannot carry credentials`,
	} {
		_, err := get(t, connect, path, nil)
		got := fmt.Sprint(pgerror.CodeOf(err), " ", err, pgerror.From(err).Detail)
		if !strings.Contains(got, want) || errors.Is(err, fs.ErrNotExist) != (path == "gs://lake/f") {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

type refusedSource struct{}

func (refusedSource) Token() (*oauth2.Token, error) {
	return nil, &oauth2.RetrieveError{Response: &http.Response{Status: "400 Bad Request"}, Body: []byte("secret")}
}

func TestCredentialsThatFailAreAnError(t *testing.T) {
	serve(t, echo)
	connect := connector(func(context.Context) (remote.Token, error) { return tokenFrom(refusedSource{}) })
	const want = "could not get Google credentials: the service answered 400 Bad Request"
	if _, err := get(t, connect, "gs://lake/f", nil); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestAListingHasAllItsPagesOrFails(t *testing.T) {
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{
			"a/":     `{"kind": "storage#objects", "items": [{"name": "a/"}, {"name": "a/z"}], "nextPageToken": "2"}`,
			"a/2":    `{"kind": "storage#objects", "nextPageToken": "3"}`,
			"a/3":    `{"kind": "storage#objects", "prefixes": ["a/b/"]}`,
			"loop/":  `{"kind": "storage#objects", "nextPageToken": "2"}`,
			"loop/2": `{"kind": "storage#objects", "nextPageToken": "2"}`,
			"odd/":   `{}`,
		}[r.FormValue("prefix")+r.FormValue("pageToken")])
	})
	store, err := connector(ownToken)(t.Context(), objstore.ResolveRequest{Location: "gs://lake"})
	if err != nil {
		t.Fatal(err)
	}
	got, err := store.List(t.Context(), objstore.ListRequest{Path: "gs://lake/a"})
	if len(got) != 2 || got[0].Path != "gs://lake/a/b" || !got[0].Folder || got[1].Path != "gs://lake/a/z" {
		t.Errorf("got %v, %v", got, err)
	}
	for _, path := range []string{"gs://lake/loop", "gs://lake/odd"} {
		if got, err := store.List(t.Context(), objstore.ListRequest{Path: path}); err == nil {
			t.Errorf("%s has %v", path, got)
		}
	}
}
