// Package s3 is Amazon S3, and the stores that speak its protocol, as an
// [objstore.Store] for locations such as "s3://bucket/key".
//
// The endpoint, the region and the credentials are found as AWS's own tools
// find them. A table's options override them:
//
//	endpoint        a URL, such as "http://localhost:9000"
//	region          the region to sign for; a bucket in another is found regardless
//	profile         a profile of ~/.aws/config and ~/.aws/credentials
//	anonymous       "true" sends no credentials
//	requester_pays  "true" agrees to pay for the requests to a bucket that asks for that
//
// No option that SQL can give holds a key. Those of [objstore.VendedPrefix] do, and outrank the server's own.
//
// A folder is a prefix that ends with a slash. Every read names the version
// that it expects. AWS's SDK finds endpoints and credentials, and signs. Making
// a request again is left to this package, because a conditional write whose
// answer was lost must not take its own object for a rival's.
package s3

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
)

// mostStores bounds the sets of options whose credentials are remembered.
const mostStores = 256

// Connector returns the connector for the scheme "s3". It reads the
// environment when a set of options is first used, and makes no request.
func Connector() objstore.Connector {
	var mu sync.Mutex
	stores := map[options]*store{}
	return func(ctx context.Context, req objstore.ResolveRequest) (objstore.Store, error) {
		o, err := parseOptions(req)
		if err != nil {
			return nil, err
		}
		mu.Lock()
		defer mu.Unlock()
		if stores[o] == nil {
			d, err := findDestination(ctx, o)
			if err != nil {
				return nil, err
			}
			if len(stores) == mostStores {
				clear(stores)
			}
			stores[o] = &store{
				destination: d, identities: identities{options: o, destination: d}, regions: map[string]string{},
			}
			stores[o].Folders = remote.Folders{Locate: remote.Locate, Get: stores[o].get, Page: stores[o].page}
		}
		return stores[o], nil
	}
}

type store struct {
	remote.Folders
	destination destination
	identities  identities

	mu      sync.Mutex
	regions map[string]string // of the buckets that are not in the configured one
}

// object is a path, taken apart.
type object struct{ path, bucket, key string }

func parse(path string) object {
	at := remote.Locate(path)
	return object{path, at.Bucket, at.Key}
}

// inDirectoryBucket reports whether o is in S3 Express, which lists keys in no
// order, and only by whole folders.
func (o object) inDirectoryBucket() bool {
	return strings.HasSuffix(o.bucket, "--x-s3") || strings.HasSuffix(o.bucket, "--xa-s3")
}

func versionOf(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func describe(path string, size *int64, etag *string, modified *time.Time) objstore.Object {
	return objstore.Object{
		Path: path, Size: max(aws.ToInt64(size), 0), Version: versionOf(etag), Modified: aws.ToTime(modified),
	}
}

// get implements [remote.Get].
func (s *store) get(ctx context.Context, req remote.Request) (remote.Response, error) {
	o := parse(req.Path)
	got, failure, err := s.getOnce(ctx, o, req)
	if failure.code != "AccessDenied" || o.inDirectoryBucket() {
		return got, err
	}
	// Amazon denies a missing key to whoever may not list the whole bucket. A
	// policy that is scoped to a prefix may still let a listing tell.
	first, listErr := s.FirstKey(ctx, req.Path, o.key)
	if listErr != nil {
		return got, err
	} else if first != o.key {
		return got, remote.Missing(req.Path)
	}
	got, _, err = s.getOnce(ctx, o, req) // it may have been written since
	return got, err
}

func (s *store) getOnce(ctx context.Context, o object, req remote.Request) (remote.Response, answer, error) {
	in := s3.GetObjectInput{Bucket: &o.bucket, Key: &o.key, Range: aws.String(req.Range())}
	if req.Version != "" {
		in.IfMatch = aws.String(`"` + req.Version + `"`)
	}
	var out *s3.GetObjectOutput
	send := func(client *s3.Client, option func(*s3.Options)) (err error) {
		out, err = client.GetObject(ctx, &in, option)
		return err
	}
	failure, err := s.attempt(ctx, "read", o, send)
	if req.Offset == 0 && failure.status == http.StatusRequestedRangeNotSatisfiable {
		in.Range = nil // an empty object has no range
		failure, err = s.attempt(ctx, "read", o, send)
	}
	if err != nil {
		return remote.Response{}, failure, err
	}
	got := remote.Response{Object: describe(req.Path, out.ContentLength, out.ETag, out.LastModified), Body: out.Body}
	got.ReadRange(http.Header{"Content-Range": {aws.ToString(out.ContentRange)}})
	return got, failure, nil
}

// Origin tells the store from any other at which the same path means another object, for a cache.
func (s *store) Origin() string { return s.destination.name() }

func (s *store) Delete(ctx context.Context, req objstore.DeleteRequest) error {
	o := parse(req.Path)
	err := s.call(ctx, "remove", o, func(client *s3.Client, option func(*s3.Options)) error {
		_, err := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &o.bucket, Key: &o.key}, option)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
