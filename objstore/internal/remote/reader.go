package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/dfd-sql/dfd/objstore"
)

// Request asks for a range of an object, and for a certain version if one is given.
type Request struct {
	Path, Version  string
	Offset, Length int64
}

// Range returns the value of the Range header.
func (r Request) Range() string { return fmt.Sprintf("bytes=%d-%d", r.Offset, r.Offset+r.Length-1) }

// Response is some of an object's bytes, from Offset on.
type Response struct {
	objstore.Object
	Offset int64
	Body   io.ReadCloser
}

// ReadRange takes the offset and the object's size from the Content-Range
// header. It reports false if there is none that tells them.
func (r *Response) ReadRange(header http.Header) bool {
	var last int64
	_, err := fmt.Sscanf(header.Get("Content-Range"), "bytes %d-%d/%d", &r.Offset, &last, &r.Size)
	return err == nil && r.Size >= 0
}

// Get makes one request. Its errors may be [Transient].
type Get func(ctx context.Context, req Request) (Response, error)

// Stat describes an object. It asks for a byte, because the answer to HEAD does
// not say why it was refused, and a signed URL allows only GET.
func Stat(ctx context.Context, get Get, path string) (objstore.Object, error) {
	object, _, err := start(ctx, get, path, 1)
	return object, err
}

// start describes an object, and returns up to n of its first bytes.
func start(ctx context.Context, get Get, path string, n int64) (object objstore.Object, head []byte, err error) {
	err = Retry(ctx, func() error {
		got, err := get(ctx, Request{Path: path, Length: n})
		if err != nil {
			return err
		}
		object, head = got.Object, make([]byte, min(n, got.Size))
		return got.readInto(0, head)
	})
	return object, head, err
}

func (r *Response) readInto(offset int64, parts ...[]byte) error {
	defer r.Body.Close()
	if r.Offset != offset {
		return Failed("read", r.Path, errors.New("the server does not send the range that is asked for"))
	}
	for _, part := range parts {
		if _, err := io.ReadFull(r.Body, part); err != nil {
			return Transient(Failed("read", r.Path, err))
		}
	}
	return nil
}

// headSize is how much comes with the request that learns an object's size.
const headSize = 1 << 20

// Open implements [objstore.Store.Open]. It makes no request if the size is known.
func Open(ctx context.Context, get Get, req objstore.OpenRequest) (objstore.Reader, error) {
	r := &reader{ctx: ctx, get: get, path: req.Path, size: req.Size}
	if req.Version == "" && req.Size == 0 {
		object, head, err := start(ctx, get, req.Path, headSize)
		if err != nil {
			return nil, err
		}
		r.size, r.head, req.Version = object.Size, head, object.Version
	}
	if req.Version != "" {
		r.version.Store(&req.Version)
	}
	return r, nil
}

type reader struct {
	ctx  context.Context
	get  Get
	path string
	size int64
	head []byte
	// version, if the caller gave none, is that of the first response.
	version atomic.Pointer[string]
}

func (r *reader) Size() int64  { return r.size }
func (r *reader) Close() error { return nil }

func (r *reader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, Failed("read", r.path, fmt.Errorf("offset %d is negative", offset))
	}
	n := int(max(0, min(int64(len(p)), r.size-offset)))
	held := copy(p[:n], r.head[min(offset, int64(len(r.head))):])
	if held < n {
		if err := r.ReadParts([][]byte{p[held:n]}, offset+int64(held)); err != nil {
			return 0, err
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// ReadParts fills buffers with the consecutive bytes from an offset on, by one request.
func (r *reader) ReadParts(parts [][]byte, offset int64) error {
	return Retry(r.ctx, func() error { return r.read(parts, offset) })
}

// Version returns that of the bytes that were read, if a cache can trust it. A
// date and a weak tag may stay the same when the bytes change.
func (r *reader) Version() string {
	version := r.version.Load()
	if version == nil || strings.HasPrefix(*version, "W/") || strings.HasSuffix(*version, " GMT") {
		return ""
	}
	return *version
}

func (r *reader) read(parts [][]byte, offset int64) error {
	req := Request{Path: r.path, Offset: offset}
	for _, part := range parts {
		req.Length += int64(len(part))
	}
	if version := r.version.Load(); version != nil {
		req.Version = *version
	}
	got, err := r.get(r.ctx, req)
	if err != nil {
		return err
	}
	// Not every server honours If-Match.
	if r.version.CompareAndSwap(nil, &got.Version); got.Version != *r.version.Load() || got.Size != r.size {
		got.Body.Close()
		return Changed(r.path)
	}
	return got.readInto(offset, parts...)
}
