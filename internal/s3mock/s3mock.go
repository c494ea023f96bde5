// Package s3mock is as much of an S3 server as the tests need, in memory, with
// a hook for faults. It is as strict as the strictest stores about checksums and
// the sizes of parts. It checks no signature; "make test-s3" uses a server that does.
package s3mock

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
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
	uploads  map[string]*upload
	requests int
	hook     Hook
}

type object struct {
	data     []byte
	etag     string
	modified time.Time
	// metadata has the headers that start with X-Amz-Meta-.
	metadata http.Header
}

type upload struct {
	parts    map[int][]byte
	metadata http.Header
}

// Hook handles a request in the server's place. It may call serve.
type Hook func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)

// Start serves until the test ends. It replaces the AWS variables with ones that
// lead here and nowhere else.
func Start(t testing.TB) *Server {
	s := &Server{objects: map[string]object{}, uploads: map[string]*upload{}}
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
	s.put(key, data, nil)
}

func (s *Server) put(key string, data []byte, metadata http.Header) {
	s.objects[key] = object{data, fmt.Sprintf(`"%x"`, md5.Sum(data)), time.Now().UTC(), metadata}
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

// ScopedTo plays a policy that allows only the keys, and the listings, that start
// with prefix. As Amazon does then, it denies a missing key instead of saying so.
func ScopedTo(prefix string) Hook {
	return func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		_, key, _ := strings.Cut(r.URL.Path[1:], "/")
		answer := httptest.NewRecorder()
		allowed := strings.HasPrefix(cmp.Or(key, r.URL.Query().Get("prefix")), prefix)
		if allowed {
			serve(answer, r)
		}
		if !allowed || answer.Code == http.StatusNotFound && r.Method == http.MethodGet {
			Fail(w, http.StatusForbidden, "AccessDenied")
			return
		}
		relay(w, answer)
	}
}

func relay(w http.ResponseWriter, answer *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // the client may have gone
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
	if code := checkBody(r.Header, body); code != "" {
		Fail(w, http.StatusBadRequest, code)
		return
	}
	// A slow client must not hold the lock.
	answer := httptest.NewRecorder()
	s.answer(answer, r, body)
	relay(w, answer)
}

// checkBody returns the code with which to refuse a body, if any.
func checkBody(header http.Header, body []byte) string {
	for name := range header {
		if strings.Contains(name, "Checksum") || name == "X-Amz-Trailer" {
			return "InvalidArgument"
		}
	}
	sum := md5.Sum(body)
	if given := header.Get("Content-MD5"); given != "" && given != base64.StdEncoding.EncodeToString(sum[:]) {
		return "BadDigest"
	}
	return ""
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
	query := r.URL.Query()
	id := query.Get("uploadId")
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	found, exists := s.objects[key]
	switch {
	case bucket != Bucket:
		Fail(w, http.StatusNotFound, "NoSuchBucket")
	case key == "":
		s.list(w, query)
	case reads && !exists:
		Fail(w, http.StatusNotFound, "NoSuchKey")
	case r.Method == http.MethodGet && len(found.data) == 0 && r.Header.Get("Range") != "":
		Fail(w, http.StatusRequestedRangeNotSatisfiable, "InvalidRange")
	case reads:
		maps.Copy(w.Header(), found.metadata)
		w.Header().Set("ETag", found.etag)
		http.ServeContent(w, r, "", found.modified, bytes.NewReader(found.data))
	case r.Method == http.MethodDelete:
		delete(s.uploads, id)
		if id == "" {
			delete(s.objects, key)
		}
		w.WriteHeader(http.StatusNoContent)
	case query.Has("uploads"):
		metadata := r.Header.Clone()
		maps.DeleteFunc(metadata, func(name string, _ []string) bool { return !strings.HasPrefix(name, "X-Amz-Meta-") })
		s.uploads[strconv.Itoa(s.requests)] = &upload{map[int][]byte{}, metadata}
		fmt.Fprintf(w, "<InitiateMultipartUploadResult><UploadId>%d</UploadId></InitiateMultipartUploadResult>", s.requests)
	case id != "" && s.uploads[id] == nil:
		Fail(w, http.StatusNotFound, "NoSuchUpload")
	case query.Has("partNumber"):
		number, _ := strconv.Atoi(query.Get("partNumber"))
		s.uploads[id].parts[number] = body
		w.Header().Set("ETag", `"part"`)
	case exists && r.Header.Get("If-None-Match") == "*":
		Fail(w, http.StatusPreconditionFailed, "PreconditionFailed")
	case id != "":
		s.complete(w, key, id)
	default:
		s.put(key, body, nil)
		w.Header().Set("ETag", s.objects[key].etag)
	}
}

func (s *Server) complete(w http.ResponseWriter, key, id string) {
	parts := s.uploads[id].parts
	var whole []byte
	for number := 1; number <= len(parts); number++ {
		if number < len(parts) && len(parts[number]) != len(parts[1]) {
			Fail(w, http.StatusBadRequest, "InvalidPart")
			return
		}
		whole = append(whole, parts[number]...)
	}
	s.put(key, whole, s.uploads[id].metadata)
	delete(s.uploads, id)
	fmt.Fprintf(w, "<CompleteMultipartUploadResult><ETag>%s</ETag></CompleteMultipartUploadResult>", s.objects[key].etag)
}

func (s *Server) list(w io.Writer, query url.Values) {
	prefix, delimiter := query.Get("prefix"), query.Get("delimiter")
	after := max(query.Get("start-after"), query.Get("continuation-token"))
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
		EncodingType          string
	}
	encode := func(key string) string { return key }
	if query.Get("encoding-type") == "url" {
		page.EncodingType, encode = "url", url.QueryEscape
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
			page.Contents = append(page.Contents, entry{encode(key), o.etag, len(o.data), o.modified})
		} else {
			page.CommonPrefixes = append(page.CommonPrefixes, struct{ Prefix string }{encode(name)})
		}
		after = name
	}
	_ = xml.NewEncoder(w).Encode(page) // into memory
}
