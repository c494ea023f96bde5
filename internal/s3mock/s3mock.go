// Package s3mock is as much of an S3 server as the tests need, in memory, with
// a hook for faults. It checks no signature; "make test-s3" uses a server that does.
package s3mock

import (
	"bytes"
	"crypto/md5"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// The server's one bucket, and the credentials that Start configures.
const (
	Bucket    = "lake"
	AccessKey = "mock-access-key"
	SecretKey = "mock-secret-key"
)

// pageSize is small, so that most listings take several requests.
const pageSize = 3

// Server holds the objects of one bucket.
type Server struct {
	URL string

	mu       sync.Mutex
	objects  map[string]object
	uploads  map[string]map[int][]byte
	requests int
	hook     Hook
}

type object struct {
	data     []byte
	etag     string
	modified time.Time
}

// Hook handles a request in the server's place. It may call serve.
type Hook func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)

// Start serves until the test ends. It replaces the AWS variables with ones that
// lead here and nowhere else.
func Start(t testing.TB) *Server {
	s := &Server{objects: map[string]object{}, uploads: map[string]map[int][]byte{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": s.URL, "AWS_ACCESS_KEY_ID": AccessKey, "AWS_SECRET_ACCESS_KEY": SecretKey,
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_EC2_METADATA_SERVICE_ENDPOINT": s.URL,
	} {
		t.Setenv(name, value)
	}
	return s
}

// Intercept sets the hook, or removes it.
func (s *Server) Intercept(hook Hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// Put stores an object.
func (s *Server) Put(key string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(key, data)
}

func (s *Server) put(key string, data []byte) {
	s.objects[key] = object{data, fmt.Sprintf(`"%x"`, md5.Sum(data)), time.Now().UTC()}
}

// Keys returns those of all objects, in order, and the number of open uploads.
func (s *Server) Keys() (keys []string, uploads int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.objects)), len(s.uploads)
}

// Fail answers with an error.
func Fail(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	// Some real stores quote the credentials, as this does.
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>refused %s and %s</Message></Error>", code, AccessKey, SecretKey)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	hook := s.hook
	s.mu.Unlock()
	if hook == nil {
		s.serve(w, r)
	} else {
		hook(w, r, s.serve)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		Fail(w, http.StatusBadRequest, "IncompleteBody")
		return
	}
	// A slow client must not hold the lock.
	answer := httptest.NewRecorder()
	s.answer(answer, r, body)
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // the client may have gone
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
	query := r.URL.Query()
	upload := query.Get("uploadId")
	found, exists := s.objects[key]
	switch {
	case bucket != Bucket:
		Fail(w, http.StatusNotFound, "NoSuchBucket")
	case key == "":
		s.list(w, query.Get("prefix"), query.Get("delimiter"), max(query.Get("start-after"), query.Get("continuation-token")))
	case r.Method == http.MethodGet && !exists:
		Fail(w, http.StatusNotFound, "NoSuchKey")
	case r.Method == http.MethodGet && len(found.data) == 0 && r.Header.Get("Range") != "":
		Fail(w, http.StatusRequestedRangeNotSatisfiable, "InvalidRange")
	case r.Method == http.MethodGet:
		w.Header().Set("ETag", found.etag)
		http.ServeContent(w, r, "", found.modified, bytes.NewReader(found.data))
	case r.Method == http.MethodDelete:
		if delete(s.uploads, upload); upload == "" {
			delete(s.objects, key)
		}
		w.WriteHeader(http.StatusNoContent)
	case query.Has("uploads"):
		s.uploads[strconv.Itoa(s.requests)] = map[int][]byte{}
		fmt.Fprintf(w, "<InitiateMultipartUploadResult><UploadId>%d</UploadId></InitiateMultipartUploadResult>", s.requests)
	case upload != "" && s.uploads[upload] == nil:
		Fail(w, http.StatusNotFound, "NoSuchUpload")
	case query.Has("partNumber"):
		number, _ := strconv.Atoi(query.Get("partNumber"))
		s.uploads[upload][number] = body
		w.Header().Set("ETag", `"part"`)
	case exists && r.Header.Get("If-None-Match") == "*":
		Fail(w, http.StatusPreconditionFailed, "PreconditionFailed")
	case upload != "":
		var whole []byte
		for number := range len(s.uploads[upload]) {
			whole = append(whole, s.uploads[upload][number+1]...)
		}
		s.put(key, whole)
		delete(s.uploads, upload)
		fmt.Fprintf(w, "<CompleteMultipartUploadResult><Bucket>%s</Bucket><ETag>%s</ETag></CompleteMultipartUploadResult>", bucket, s.objects[key].etag)
	default:
		s.put(key, body)
		w.Header().Set("ETag", s.objects[key].etag)
	}
}

func (s *Server) list(w io.Writer, prefix, delimiter, after string) {
	type entry struct {
		Key, ETag    string
		Size         int
		LastModified time.Time
	}
	var page struct {
		XMLName               xml.Name `xml:"ListBucketResult"`
		Contents              []entry
		CommonPrefixes        []struct{ Prefix string }
		IsTruncated           bool
		NextContinuationToken string
	}
	for _, key := range slices.Sorted(maps.Keys(s.objects)) {
		rest, below := strings.CutPrefix(key, prefix)
		name := key
		if folder, _, nested := strings.Cut(rest, "/"); nested && delimiter != "" {
			name = prefix + folder + "/"
		}
		if !below || name <= after {
			continue
		}
		if page.IsTruncated = len(page.Contents)+len(page.CommonPrefixes) == pageSize; page.IsTruncated {
			page.NextContinuationToken = after
			break
		}
		if o := s.objects[key]; delimiter == "" || !strings.Contains(rest, "/") {
			page.Contents = append(page.Contents, entry{key, o.etag, len(o.data), o.modified})
		} else {
			page.CommonPrefixes = append(page.CommonPrefixes, struct{ Prefix string }{name})
		}
		after = name
	}
	_ = xml.NewEncoder(w).Encode(page) // into memory
}
