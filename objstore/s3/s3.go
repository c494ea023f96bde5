// Package s3 is Amazon S3, and the stores that speak its protocol, as an
// [objstore.Store] for locations such as "s3://bucket/key".
//
// The endpoint, the region and the credentials are found as AWS's own tools
// find them. A table's options override them:
//
//	endpoint    a URL, such as "http://localhost:9000"
//	region      the region to sign for; a bucket in another is found regardless
//	profile     a profile of ~/.aws/config and ~/.aws/credentials
//	anonymous   "true" sends no credentials
//
// No option holds a key, so neither the catalog nor a plan ever does.
//
// A folder is a prefix that ends with a slash. Every read names the version
// that it expects. A request that fails for a passing reason is made again.
package s3

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

// mostStores bounds the sets of options whose credentials are remembered.
const mostStores = 256

// Connector returns the connector for the scheme "s3". It reads the
// environment when a set of options is first used, and makes no request.
func Connector() objstore.Connector {
	var mu sync.Mutex
	stores := map[options]*store{}
	return func(_ context.Context, req objstore.ResolveRequest) (objstore.Store, error) {
		o, err := parseOptions(req)
		if err != nil {
			return nil, err
		}
		mu.Lock()
		defer mu.Unlock()
		if stores[o] == nil {
			c, err := configure(o)
			if err != nil {
				return nil, err
			}
			if len(stores) == mostStores {
				clear(stores)
			}
			stores[o] = &store{config: c, clients: map[string]*client{}, regions: map[string]string{}}
		}
		return stores[o], nil
	}
}

type store struct {
	config

	mu      sync.Mutex
	clients map[string]*client // by region
	regions map[string]string  // of the buckets that are not in the configured one
}

type client struct {
	*minio.Core
	region string
}

// object is a path, taken apart.
type object struct{ path, bucket, key string }

func parse(path string) object {
	_, rest, _ := strings.Cut(path, "://")
	bucket, key, _ := strings.Cut(rest, "/")
	return object{path, bucket, key}
}

func (s *store) client(bucket string) (*client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	region, moved := s.regions[bucket]
	if !moved {
		region = s.region
	}
	if s.clients[region] == nil {
		core, err := minio.NewCore(s.endpoint.Host, &minio.Options{
			Creds: s.credentials, Secure: s.endpoint.Scheme == "https", Region: region,
			Transport: remote.Transport, MaxRetries: remote.Attempts,
		})
		if err != nil {
			return nil, pgerror.New(pgerror.InvalidParameterValue, "could not use the S3 endpoint \"%s\": %v", s.endpoint, err)
		}
		// Private networks often have a route only to the plain endpoints.
		core.SetS3EnableDualstack(false)
		s.clients[region] = &client{core, region}
	}
	return s.clients[region], nil
}

// call makes a request, in the bucket's own region, and explains its failure.
func (s *store) call(ctx context.Context, verb string, o object, request func(c *client) error) error {
	for redirected := false; ; redirected = true {
		c, err := s.client(o.bucket)
		if err != nil {
			return err
		}
		if err = request(c); err == nil {
			return nil
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		answer := minio.ToErrorResponse(err)
		misdirected := answer.StatusCode == http.StatusMovedPermanently || answer.StatusCode == http.StatusBadRequest
		if redirected || !misdirected || answer.Region == c.region || !regionPattern.MatchString(answer.Region) {
			return s.explain(verb, o, err)
		}
		s.mu.Lock()
		s.regions[o.bucket] = answer.Region
		s.mu.Unlock()
	}
}

func (s *store) get(ctx context.Context, req remote.Request) (got remote.Response, err error) {
	o := parse(req.Path)
	var options minio.GetObjectOptions
	options.Set("Range", req.Range())
	if req.Version != "" {
		options.Set("If-Match", `"`+req.Version+`"`)
	}
	err = s.call(ctx, "read", o, func(c *client) error {
		body, info, header, err := c.GetObject(ctx, o.bucket, o.key, options)
		if req.Offset == 0 && minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
			// An empty object has no range.
			body, info, header, err = c.GetObject(ctx, o.bucket, o.key, minio.GetObjectOptions{})
		}
		got = remote.Response{Object: describe(req.Path, &info), Body: body}
		got.ReadRange(header)
		return err
	})
	return got, err
}

func describe(path string, info *minio.ObjectInfo) objstore.Object {
	return objstore.Object{Path: path, Size: max(info.Size, 0), Version: info.ETag, Modified: info.LastModified}
}

func (s *store) Open(ctx context.Context, req objstore.OpenRequest) (objstore.Reader, error) {
	return remote.Open(ctx, s.get, req)
}

func (s *store) Stat(ctx context.Context, req objstore.StatRequest) (objstore.Object, error) {
	o := parse(req.Path)
	found, err := objstore.Object{}, remote.Missing(req.Path)
	named := o.key != "" && !strings.HasSuffix(o.key, "/")
	if named {
		// Some tools mark a folder with an empty object.
		if found, err = remote.Stat(ctx, s.get, req.Path); found.Size > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
			return found, err
		}
	}
	folder := o.key == ""
	listErr := s.list(ctx, o, minio.ListObjectsOptions{MaxKeys: 1, Recursive: true}, func(*minio.ObjectInfo) bool {
		folder = true
		return false
	})
	switch {
	case listErr != nil && (!named || pgerror.CodeOf(listErr) != pgerror.InsufficientPrivilege):
		return objstore.Object{}, listErr
	case folder:
		return objstore.Object{Path: req.Path, Folder: true}, nil
	}
	return found, err
}

// list visits the keys below a folder, a page at a time, until visit returns false.
func (s *store) list(ctx context.Context, o object, options minio.ListObjectsOptions, visit func(*minio.ObjectInfo) bool) error {
	if options.Prefix, options.FetchOwner = o.key, new(false); o.key != "" {
		options.Prefix = objstore.Join(o.key, "")
	}
	return s.call(ctx, "list", o, func(c *client) error {
		for info := range c.ListObjectsIter(ctx, o.bucket, options) {
			if info.Err != nil || !visit(&info) {
				return info.Err
			}
		}
		return ctx.Err() // which ends the listing without a word
	})
}

func (s *store) List(ctx context.Context, req objstore.ListRequest) ([]objstore.Object, error) {
	return s.collect(ctx, req, false)
}

// ListTree implements [objstore.TreeLister].
func (s *store) ListTree(ctx context.Context, req objstore.ListRequest) ([]objstore.Object, error) {
	return s.collect(ctx, req, true)
}

func (s *store) collect(ctx context.Context, req objstore.ListRequest, recursive bool) (objects []objstore.Object, err error) {
	o, self := parse(req.Path), objstore.Join(req.Path, "")
	root := objstore.Join(strings.TrimSuffix(req.Path, o.key), "")
	err = s.list(ctx, o, minio.ListObjectsOptions{Recursive: recursive, StartAfter: parse(req.After).key}, func(info *minio.ObjectInfo) bool {
		found := describe(root+info.Key, info)
		if folder, ok := strings.CutSuffix(found.Path, "/"); ok {
			found = objstore.Object{Path: folder, Folder: true}
		}
		if len(found.Path) > len(self) && found.Path > req.After && (!recursive || !found.Folder) {
			objects = append(objects, found)
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(objects, func(a, b objstore.Object) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(objects), nil
}

func (s *store) Delete(ctx context.Context, req objstore.DeleteRequest) error {
	o := parse(req.Path)
	err := s.call(ctx, "remove", o, func(c *client) error { return c.RemoveObject(ctx, o.bucket, o.key, minio.RemoveObjectOptions{}) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
