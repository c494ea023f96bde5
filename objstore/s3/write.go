package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// An upload has at most 10,000 parts, so their size doubles every partsPerSize.
	firstPartSize = 8 << 20
	partsPerSize  = 1000
	partsInFlight = 3
	abortTimeout  = 5 * time.Second
)

func (s *store) Put(ctx context.Context, req objstore.PutRequest) error {
	_, err := s.put(ctx, req)
	return err
}

func putOptions(ifAbsent bool) minio.PutObjectOptions {
	// The MD5 is signed, and guards the contents at less cost.
	options := minio.PutObjectOptions{DisableContentSha256: true}
	if ifAbsent {
		options.SetMatchETagExcept("*")
	}
	return options
}

func checksum(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// put makes its own attempts, because one that got no answer changes what the
// refusal of the next means: it may have taken effect.
func (s *store) put(ctx context.Context, req objstore.PutRequest) (etag string, err error) {
	o := parse(req.Path)
	var unanswered error
	err = remote.Retry(ctx, func() error {
		status := 0
		err := s.call(ctx, "write", o, func(c *client) error {
			once := struct{ io.Reader }{bytes.NewReader(req.Data)} // the client repeats only what it can rewind
			info, err := c.PutObject(ctx, o.bucket, o.key, once, int64(len(req.Data)), checksum(req.Data), "", putOptions(req.IfAbsent))
			etag, status = info.ETag, minio.ToErrorResponse(err).StatusCode
			return err
		})
		switch {
		case err == nil || pgerror.CodeOf(err) != pgerror.IOError:
			return err
		case status == 0 || status >= http.StatusInternalServerError:
			unanswered = err
		case status != http.StatusConflict && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout:
			return err
		}
		return remote.Transient(err)
	})
	if err == nil || unanswered == nil {
		return etag, err
	}
	if errors.Is(err, fs.ErrExist) {
		if found, readErr := objstore.Get(ctx, s, req.Path); readErr == nil && !bytes.Equal(found, req.Data) {
			return "", err
		} else if readErr == nil {
			object, err := remote.Stat(ctx, s.get, req.Path)
			return object.Version, err
		}
	}
	return "", unanswered
}

func (s *store) Create(ctx context.Context, req objstore.CreateRequest) (objstore.Writer, error) {
	o := parse(req.Path)
	if o.key == "" {
		return nil, pgerror.New(pgerror.WrongObjectType, "could not create \"%s\": it is a bucket", req.Path)
	}
	w := &writer{store: s, object: o, ifAbsent: req.IfAbsent, spare: make(chan []byte, partsInFlight+1)}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.sending.SetLimit(partsInFlight)
	return w, nil
}

// writer sends a small object with one put, and a larger one in parts while it
// is being written.
type writer struct {
	store *store
	object
	ifAbsent bool
	// ctx ends with the first failure.
	ctx    context.Context
	cancel context.CancelCauseFunc

	size    int64
	filling []byte
	spare   chan []byte
	upload  string // its ID, while one is open
	parts   []*minio.CompletePart
	sending errgroup.Group
}

func (w *writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		room := firstPartSize<<(len(w.parts)/partsPerSize) - len(w.filling)
		n := min(room, len(rest))
		if w.filling, rest = append(w.filling, rest[:n]...), rest[n:]; n == room {
			if err := w.sendPart(); err != nil {
				return 0, err
			}
		}
	}
	w.size += int64(len(p))
	return len(p), nil
}

func (w *writer) sendPart() error {
	if w.upload == "" {
		if err := w.store.call(w.ctx, "write", w.object, func(c *client) (err error) {
			w.upload, err = c.NewMultipartUpload(w.ctx, w.bucket, w.key, minio.PutObjectOptions{})
			return err
		}); err != nil {
			w.cancel(err)
			return err
		}
	}
	data, part := w.filling, &minio.CompletePart{PartNumber: len(w.parts) + 1}
	w.parts = append(w.parts, part)
	w.sending.Go(func() error {
		err := w.store.call(w.ctx, "write", w.object, func(c *client) error {
			options := minio.PutObjectPartOptions{Md5Base64: checksum(data), DisableContentSha256: true}
			sent, err := c.PutObjectPart(w.ctx, w.bucket, w.key, w.upload, part.PartNumber, bytes.NewReader(data), int64(len(data)), options)
			part.ETag = sent.ETag
			return err
		})
		if err != nil {
			w.cancel(err)
			return err
		}
		w.spare <- data[:0]
		return nil
	})
	select {
	case w.filling = <-w.spare:
	default:
		w.filling = make([]byte, 0, len(data))
	}
	return context.Cause(w.ctx)
}

func (w *writer) Commit() (_ objstore.Object, err error) {
	defer w.Abort()
	written := objstore.Object{Path: w.path, Size: w.size, Modified: time.Now()}
	if w.upload == "" {
		written.Version, err = w.store.put(w.ctx, objstore.PutRequest{Path: w.path, Data: w.filling, IfAbsent: w.ifAbsent})
	} else {
		written.Version, err = w.complete()
	}
	if err != nil {
		return objstore.Object{}, err
	}
	return written, nil
}

func (w *writer) complete() (etag string, err error) {
	if len(w.filling) > 0 {
		err = w.sendPart()
	}
	if w.sending.Wait() != nil || err != nil {
		return "", context.Cause(w.ctx)
	}
	parts := make([]minio.CompletePart, len(w.parts))
	for i, part := range w.parts {
		parts[i] = *part
	}
	err = w.store.call(w.ctx, "write", w.object, func(c *client) error {
		info, err := c.CompleteMultipartUpload(w.ctx, w.bucket, w.key, w.upload, parts, putOptions(w.ifAbsent))
		etag = info.ETag
		return err
	})
	if err == nil {
		w.upload = ""
	}
	return etag, err
}

func (w *writer) Abort() {
	w.cancel(nil)
	_ = w.sending.Wait() // their failures no longer matter
	if w.upload == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), abortTimeout)
	defer cancel()
	// Parts that stay behind are invisible, and the bucket's lifecycle rules remove them.
	_ = w.store.call(ctx, "remove", w.object, func(c *client) error { return c.AbortMultipartUpload(ctx, w.bucket, w.key, w.upload) })
	w.upload = ""
}
