// Package gcs is Google Cloud Storage as an [objstore.Store], for locations such
// as "gs://bucket/key".
//
// It uses Google's Application Default Credentials, and is anonymous if there are
// none. STORAGE_EMULATOR_HOST names an emulator, which gets no credentials, and
// CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE an endpoint that does. A table's options are:
//
//	endpoint   a URL, which gets none of the node's credentials
//	anonymous  "true" sends no credentials
//
// An object's version is its generation.
package gcs

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"
	"google.golang.org/api/googleapi"
	storage "google.golang.org/api/storage/v1"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

const contentType = "application/octet-stream"

// service implements [remote.Service].
type service struct {
	objects  *storage.ObjectsService
	endpoint string
	identity func() string
}

func (s *service) Origin() string                   { return s.endpoint }
func (*service) Locate(path string) remote.Location { return remote.Locate(path) }
func (s *service) Identity(remote.Location) string  { return s.identity() }

func versionOf(object *storage.Object) string { return strconv.FormatInt(object.Generation, 10) }

func (s *service) Get(ctx context.Context, at remote.Location, req remote.Request) (remote.Response, error) {
	call := s.objects.Get(at.Bucket, at.Key).Context(ctx)
	if generation, err := strconv.ParseInt(req.Version, 10, 64); err == nil {
		call.IfGenerationMatch(generation)
	}
	if req.Length > 0 {
		call.Header().Set("Range", req.Range())
	}
	answer, err := call.Download()
	if err != nil {
		return remote.Response{}, err
	}
	got := remote.Response{Body: answer.Body}
	got.Path, got.Size, got.Version = at.Path, answer.ContentLength, answer.Header.Get("X-Goog-Generation")
	got.Modified, _ = http.ParseTime(answer.Header.Get("Last-Modified")) // it may be left out
	if !got.ReadRange(answer.Header) && (got.Size < 0 || answer.StatusCode != http.StatusOK) {
		answer.Body.Close()
		return remote.Response{}, remote.Failed("read", at.Path, errors.New("the store does not tell its size"))
	}
	return got, nil
}

func (s *service) Page(ctx context.Context, req remote.PageRequest) (remote.Page, error) {
	call := s.objects.List(req.Bucket).Context(ctx).Prefix(req.Prefix)
	call.Fields("kind", "nextPageToken", "prefixes", "items(name,size,generation,updated)")
	if !req.Recursive {
		call.Delimiter("/")
	}
	if req.After != "" {
		call.StartOffset(req.After)
	}
	if req.Token != "" {
		call.PageToken(req.Token)
	}
	if req.Limit > 0 {
		call.MaxResults(int64(req.Limit))
	}
	listing, err := call.Do()
	if err != nil {
		return remote.Page{}, err
	}
	if listing == nil || listing.Kind != "storage#objects" {
		return remote.Page{}, remote.NotAListing(req.Path)
	}
	page := remote.Page{More: listing.NextPageToken != "", Next: listing.NextPageToken}
	for _, item := range listing.Items {
		if item == nil {
			return remote.Page{}, remote.NotAListing(req.Path)
		}
		entry := objstore.Object{Path: item.Name, Size: max(int64(item.Size), 0), Version: versionOf(item)}
		entry.Modified, _ = time.Parse(time.RFC3339, item.Updated) // it may be left out
		page.Entries = append(page.Entries, entry)
	}
	for _, prefix := range listing.Prefixes {
		page.Entries = append(page.Entries, objstore.Object{Path: prefix})
	}
	return page, nil
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (s *service) Put(ctx context.Context, w remote.Write, data []byte) (string, error) {
	sum := binary.BigEndian.AppendUint32(nil, crc32.Checksum(data, castagnoli))
	call := s.insert(ctx, w, base64.StdEncoding.EncodeToString(sum))
	// With no chunks, the SDK makes one request, and does not repeat it.
	return written(call.Media(bytes.NewReader(data), googleapi.ContentType(contentType), googleapi.ChunkSize(0)).Do())
}

func (s *service) Upload(ctx context.Context, w remote.Write, body io.Reader) (string, error) {
	const patience = time.Minute
	call := s.insert(ctx, w, "").WithRetry(&gax.Backoff{Initial: 100 * time.Millisecond}, s.mayPass)
	call.Media(body, googleapi.ContentType(contentType), googleapi.ChunkSize(remote.PartSize),
		googleapi.ChunkRetryDeadline(patience), googleapi.EnableAutoChecksum())
	return written(call.Do())
}

// mayPass reports whether a request that ended with an error, which may be nil, is worth repeating.
func (s *service) mayPass(err error) bool {
	if _, own := errors.AsType[*pgerror.Error](err); err == nil || own {
		return false
	}
	status := s.Refusal(err).Status
	return status == 0 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError
}

func (s *service) insert(ctx context.Context, w remote.Write, checksum string) *storage.ObjectsInsertCall {
	object := &storage.Object{Name: w.Key, Crc32c: checksum, Metadata: map[string]string{remote.MarkKey: w.Mark}}
	call := s.objects.Insert(w.Bucket, object).Context(ctx).Name(w.Key)
	if w.IfAbsent {
		call.IfGenerationMatch(0)
	}
	return call
}

var errNoObject = errors.New("the answer describes no object")

func written(object *storage.Object, err error) (version string, _ error) {
	if err != nil {
		return "", err
	}
	if object == nil || object.Generation == 0 {
		return "", errNoObject
	}
	return versionOf(object), nil
}

func (s *service) Mark(ctx context.Context, at remote.Location) (mark, version string, err error) {
	object, err := s.objects.Get(at.Bucket, at.Key).Context(ctx).Do()
	if version, err = written(object, err); err != nil {
		return "", "", err
	}
	return object.Metadata[remote.MarkKey], version, nil
}

func (s *service) Delete(ctx context.Context, at remote.Location) error {
	return s.objects.Delete(at.Bucket, at.Key).Context(ctx).Do()
}

func (*service) Refusal(err error) remote.Refusal {
	answer, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return remote.Refusal{}
	}
	r := remote.Refusal{Status: answer.Code, Exists: answer.Code == http.StatusPreconditionFailed}
	// Only the words tell a missing bucket from a missing object.
	r.NoBucket = r.Status == http.StatusNotFound && strings.Contains(answer.Body, "specified bucket does not exist")
	if len(answer.Errors) > 0 {
		r.Code = answer.Errors[0].Reason
	}
	return r
}
