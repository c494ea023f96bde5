package s3

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd/internal/s3mock"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// TestMain puts a proxy that refuses everything between the tests and any host but this one.
func TestMain(m *testing.M) {
	var strays atomic.Int32
	fence := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		log.Printf("a test asked for %s", r.Host)
		strays.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	proxies := map[string]string{"HTTP_PROXY": fence.URL, "HTTPS_PROXY": fence.URL, "NO_PROXY": "localhost"}
	for name, value := range proxies {
		if err := os.Setenv(name, value); err != nil {
			log.Panic(err)
		}
	}
	status := m.Run()
	fence.Close()
	if err := goleak.Find(); err != nil || strays.Load() > 0 {
		log.Fatalf("%d requests left the mocks; leaks: %v", strays.Load(), err)
	}
	os.Exit(status)
}

const root = "s3://" + s3mock.Bucket

func connect(t *testing.T, options map[string]string) objstore.Store {
	t.Helper()
	store, err := Connector()(t.Context(), objstore.ResolveRequest{Location: root, Options: options})
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func expectContents(t *testing.T, store objstore.Store, path string, want []byte) {
	t.Helper()
	if got, err := objstore.Get(t.Context(), store, path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s: read %d bytes, %v; want %d", path, len(got), err, len(want))
	}
}

func expectError(t *testing.T, err error, code pgerror.Code, cause string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want %s: %s", code, cause)
	}
	e := pgerror.From(err)
	if all := e.Message + e.Detail + e.Hint; e.Code != code || !strings.Contains(all, cause) || strings.Contains(all, "mock-") {
		t.Errorf("got %s: %s; want %s: %s, and no secret", e.Code, all, code, cause)
	}
}

func names(objects []objstore.Object, err error) string {
	if err != nil {
		return err.Error()
	}
	var names []string
	for _, o := range objects {
		if o.Folder {
			o.Path += "/"
		}
		names = append(names, strings.TrimPrefix(o.Path, root+"/"))
	}
	return strings.Join(names, " ")
}

func TestPrefixesAreFolders(t *testing.T) {
	server := s3mock.Start(t)
	for _, key := range []string{"d", "d/", "d/a", "d/b c+%", "d/e/1", "d/e/2", "d/e.x", "d/f/g/1", "d/z", "d2/a", "empty"} {
		server.Put(key, nil)
	}
	ctx, store := t.Context(), connect(t, nil)
	for want, got := range map[string]string{
		"d d/ d2/ empty":                  names(store.List(ctx, objstore.ListRequest{Path: root})),
		"d/a d/b c+% d/e/ d/e.x d/f/ d/z": names(store.List(ctx, objstore.ListRequest{Path: root + "/d"})),
		"d/f/ d/z":                        names(store.List(ctx, objstore.ListRequest{Path: root + "/d/", After: root + "/d/e.x"})),
		"":                                names(store.List(ctx, objstore.ListRequest{Path: root + "/absent"})),
		"d/a d/b c+% d/e.x d/e/1 d/e/2 d/f/g/1 d/z": names(store.(objstore.TreeLister).ListTree(ctx, objstore.ListRequest{Path: root + "/d"})),
	} {
		if got != want {
			t.Errorf("listed %q, want %q", got, want)
		}
	}
	for path, folder := range map[string]bool{"": true, "/d": true, "/d/f": true, "/d/f/": true, "/empty": false, "/d/b c+%": false} {
		if o, err := store.Stat(ctx, objstore.StatRequest{Path: root + path}); err != nil || o.Folder != folder {
			t.Errorf("%s: %+v, %v", path, o, err)
		}
	}
	if _, err := store.Stat(ctx, objstore.StatRequest{Path: root + "/d/f/x"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing object: %v", err)
	}
}

func TestAReplacedObjectIsNeverMixedIn(t *testing.T) {
	server := s3mock.Start(t)
	store := connect(t, nil)
	for _, hook := range []s3mock.Hook{nil, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		r.Header.Del("If-Match")
		serve(w, r)
	}} {
		server.Intercept(hook)
		server.Put("f", []byte("first"))
		r, err := store.Open(t.Context(), objstore.OpenRequest{Path: root + "/f", Size: 5})
		if err != nil {
			t.Fatal(err)
		}
		part := make([]byte, 2)
		if _, err := r.ReadAt(part, 1); err != nil || string(part) != "ir" {
			t.Fatalf("read %q, %v", part, err)
		}
		server.Put("f", []byte("other"))
		_, err = r.ReadAt(part, 3)
		expectError(t, err, pgerror.IOError, `"s3://lake/f" has changed`)
	}
}

func TestPassingFailuresAreRetried(t *testing.T) {
	server := s3mock.Start(t)
	store, data := connect(t, nil), bytes.Repeat([]byte("0123456789"), 1000)
	var requests atomic.Int32
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		switch n := requests.Add(1); {
		case n == 1, n == 4:
			s3mock.Fail(w, http.StatusBadRequest, "RequestTimeout")
		case n%3 == 1:
			s3mock.Fail(w, http.StatusServiceUnavailable, "SlowDown")
		case n%3 == 2 && r.Method == http.MethodGet:
			serve(cutShort{w}, r)
		case n%3 == 2:
			s3mock.Fail(w, http.StatusConflict, "ConditionalRequestConflict")
		default:
			serve(w, r)
		}
	})
	if err := store.Put(t.Context(), objstore.PutRequest{Path: root + "/f", Data: data, IfAbsent: true}); err != nil {
		t.Fatal(err)
	}
	expectContents(t, store, root+"/f", data)
	if listed := names(store.List(t.Context(), objstore.ListRequest{Path: root})); listed != "f" {
		t.Errorf("listed %q", listed)
	}
}

// cutShort sends half of a body.
type cutShort struct{ http.ResponseWriter }

func (w cutShort) Write(p []byte) (int, error) { return w.ResponseWriter.Write(p[:len(p)/2]) }

func TestAPutWhoseAnswerIsLostKnowsWhoWon(t *testing.T) {
	server := s3mock.Start(t)
	store := connect(t, nil)
	server.Put("taken", []byte("theirs"))
	for key, want := range map[string]error{"free": nil, "taken": fs.ErrExist} {
		server.Intercept(func(_ http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			server.Intercept(nil)
			serve(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		})
		if err := store.Put(t.Context(), objstore.PutRequest{Path: root + "/" + key, Data: []byte("ours"), IfAbsent: true}); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", key, err, want)
		}
	}
	expectContents(t, store, root+"/taken", []byte("theirs"))
}

func TestLargeObjectsGoInParts(t *testing.T) {
	server := s3mock.Start(t)
	store, data := connect(t, nil), make([]byte, 2*usualPartSize+100)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	write := func(key string) objstore.Writer {
		w, err := store.Create(t.Context(), objstore.CreateRequest{Path: root + "/" + key})
		if err != nil {
			t.Fatal(err)
		}
		_, _ = w.Write(data) // Commit reports a failure too
		return w
	}
	write("aborted").Abort()
	kept, err := write("kept").Commit()
	if found, _ := store.Stat(t.Context(), objstore.StatRequest{Path: kept.Path}); err != nil || found.Size != kept.Size || found.Version != kept.Version {
		t.Errorf("committed %v, %v; found %v", kept, err, found)
	}
	expectContents(t, store, root+"/kept", data)

	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if r.URL.Query().Get("partNumber") == "2" {
			s3mock.Fail(w, http.StatusInsufficientStorage, "XMinioStorageFull")
		} else {
			serve(w, r)
		}
	})
	_, err = write("failed").Commit()
	expectError(t, err, pgerror.DiskFull, `bucket "lake" is full`)
	if keys, uploads := server.Keys(); len(keys) != 1 || uploads != 0 {
		t.Errorf("the bucket has %v, and %d open uploads", keys, uploads)
	}
}

func TestErrorsSayWhichBucketAndWhy(t *testing.T) {
	server := s3mock.Start(t)
	store := connect(t, nil)
	for _, path := range []string{"s3://absent", "s3://absent/f"} {
		_, err := store.Stat(t.Context(), objstore.StatRequest{Path: path})
		if expectError(t, err, pgerror.UndefinedFile, `bucket "absent" does not exist`); errors.Is(err, fs.ErrNotExist) {
			t.Error("a missing bucket passes for a missing object")
		}
	}
	for code, cause := range map[string]string{"AccessDenied": `bucket "lake" is denied`, "SignatureDoesNotMatch": "secret key is wrong"} {
		server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
			s3mock.Fail(w, http.StatusForbidden, code)
		})
		_, err := store.Stat(t.Context(), objstore.StatRequest{Path: root + "/f"})
		expectError(t, err, pgerror.InsufficientPrivilege, cause)
	}
	for cause, req := range map[string]objstore.ResolveRequest{
		"cannot carry credentials": {Location: "s3://mock-id:mock-se/cret@lake/f"},
		"not a valid bucket name":  {Location: "s3:///f"},
		"not a valid S3 endpoint":  {Location: root, Options: map[string]string{"endpoint": strings.Replace(server.URL, "//", "//u:mock-password@", 1)}},
		"not a valid region":       {Location: root, Options: map[string]string{"region": "a/b"}},
		"true or false":            {Location: root, Options: map[string]string{"anonymous": "maybe"}},
	} {
		_, err := Connector()(t.Context(), req)
		expectError(t, err, pgerror.InvalidParameterValue, cause)
	}
}

func TestABucketInAnotherRegionIsFound(t *testing.T) {
	server := s3mock.Start(t)
	server.Put("f", []byte("x"))
	var misdirected atomic.Int32
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
			serve(w, r)
			return
		}
		misdirected.Add(1)
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		s3mock.Fail(w, http.StatusMovedPermanently, "PermanentRedirect")
	})
	store := connect(t, nil)
	for range 2 {
		expectContents(t, store, root+"/f", []byte("x"))
	}
	if expectContents(t, connect(t, map[string]string{"region": "eu-north-1"}), root+"/f", []byte("x")); misdirected.Load() != 1 {
		t.Errorf("%d requests went to the wrong region", misdirected.Load())
	}
}

// loseAnswer serves the first request that match accepts, and breaks its connection.
func loseAnswer(server *s3mock.Server, match func(*http.Request) bool, then s3mock.Hook) {
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if !match(r) {
			serve(w, r)
			return
		}
		server.Intercept(then)
		serve(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
}

func TestAPutInDoubtIsNeverReportedAsRefused(t *testing.T) {
	server := s3mock.Start(t)
	isPut := func(r *http.Request) bool { return r.Method == http.MethodPut }
	loseAnswer(server, isPut, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if isPut(r) {
			serve(w, r)
		} else {
			s3mock.Fail(w, http.StatusForbidden, "InvalidToken")
		}
	})
	err := connect(t, nil).Put(t.Context(), objstore.PutRequest{Path: root + "/f", Data: []byte("x"), IfAbsent: true})
	if expectError(t, err, pgerror.IOError, "could not write"); errors.Is(err, fs.ErrExist) {
		t.Error("a write that took effect passes for one that lost")
	}
}

func TestAnUploadWhoseAnswerIsLostKnowsWhoWon(t *testing.T) {
	server := s3mock.Start(t)
	store, data := connect(t, nil), make([]byte, usualPartSize+1)
	server.Put("taken", []byte("theirs"))
	for key, want := range map[string]error{"free": nil, "taken": fs.ErrExist} {
		loseAnswer(server, func(r *http.Request) bool {
			return r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
		}, nil)
		w, err := store.Create(t.Context(), objstore.CreateRequest{Path: root + "/" + key, IfAbsent: true})
		if err != nil {
			t.Fatal(err)
		}
		_, _ = w.Write(data) // Commit reports a failure too
		if _, err := w.Commit(); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", key, err, want)
		}
	}
	expectContents(t, store, root+"/free", data)
	expectContents(t, store, root+"/taken", []byte("theirs"))
}

func TestPartsAreEqualFor64GBAndReach2TB(t *testing.T) {
	var total int64
	for n := range mostParts {
		if size := int64(partSize(n)); total < 64e9 && size != usualPartSize || size > 5<<30 {
			t.Fatalf("part %d, at offset %d, has %d bytes", n+1, total, size)
		}
		total += int64(partSize(n))
	}
	if total < 2e12 {
		t.Errorf("the largest object has %d bytes", total)
	}
}

func TestOddHeadersLeaveAnObjectReadable(t *testing.T) {
	server := s3mock.Start(t)
	server.Put("f", []byte("stored bytes"))
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if strings.Contains(r.Header.Get("Authorization"), "accept-encoding") {
			t.Error("a header that proxies rewrite is signed")
		}
		w.Header().Set("Expires", "0")
		w.Header().Set("Content-Encoding", "gzip")
		serve(w, r)
	})
	expectContents(t, connect(t, nil), root+"/f", []byte("stored bytes"))
}

func TestAPolicyThatIsScopedToAPrefix(t *testing.T) {
	server := s3mock.Start(t)
	for _, key := range []string{"events/a", "events/locked", "private"} {
		server.Put(key, []byte("x"))
	}
	scoped := s3mock.ScopedTo("events/")
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if strings.HasSuffix(r.URL.Path, "/locked") {
			s3mock.Fail(w, http.StatusForbidden, "AccessDenied")
		} else {
			scoped(w, r, serve)
		}
	})
	stat := func(key string) (objstore.Object, error) {
		return connect(t, nil).Stat(t.Context(), objstore.StatRequest{Path: root + "/" + key})
	}
	if found, err := stat("events"); err != nil || !found.Folder {
		t.Errorf("the prefix: %+v, %v", found, err)
	}
	if _, err := stat("events/absent"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing object: %v", err)
	}
	for _, key := range []string{"private", "absent", "events/locked"} {
		_, err := stat(key)
		expectError(t, err, pgerror.InsufficientPrivilege, "is denied")
	}
}

func TestAListingThatIsCutShortFails(t *testing.T) {
	s3mock.Start(t).Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		fmt.Fprint(w, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>")
	})
	_, err := connect(t, nil).List(t.Context(), objstore.ListRequest{Path: root})
	expectError(t, err, pgerror.IOError, "cuts the listing short")
}

func TestAListingThatIsNotOneFails(t *testing.T) {
	server := s3mock.Start(t)
	for _, body := range []string{"", "<html>Sign in</html>", "<ListBucketResult><Contents><Key>a</Key></Con"} {
		server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) { fmt.Fprint(w, body) })
		if listed, err := connect(t, nil).List(t.Context(), objstore.ListRequest{Path: root}); err == nil {
			t.Errorf("%q lists %v", body, listed)
		}
	}
}
