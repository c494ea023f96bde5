package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	usualPartSize = 8 << 20
	mostParts     = 10_000
	partsInFlight = 3
	abortTimeout  = 5 * time.Second
	// markKey names the metadata by which a writer knows its own object.
	markKey = "dfd-upload"
)

// partSize returns the size of the part that follows n others. R2 wants all
// but the last to be equal, and they are for the first 64 GB. Only then do they
// grow, so that the stores that allow it can take 2 TB in mostParts.
func partSize(n int) int {
	const equalParts, partsPerSize = 8000, 250
	if n < equalParts {
		return usualPartSize
	}
	return 4 * usualPartSize << ((n - equalParts) / partsPerSize)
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
	mark    string // the value of markKey
	parts   []*types.CompletedPart
	sending errgroup.Group
}

func (w *writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		room := partSize(len(w.parts)) - len(w.filling)
		n := min(room, len(rest))
		w.filling = append(w.filling, rest[:n]...)
		rest = rest[n:]
		if n == room {
			if err := w.sendPart(); err != nil {
				return 0, err
			}
		}
	}
	w.size += int64(len(p))
	return len(p), nil
}

// begin opens the upload.
func (w *writer) begin() error {
	w.mark = rand.Text()
	in := s3.CreateMultipartUploadInput{Bucket: &w.bucket, Key: &w.key, Metadata: map[string]string{markKey: w.mark}}
	if w.inDirectoryBucket() {
		in.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32
	}
	err := w.store.call(w.ctx, "write", w.object, func(client *s3.Client, option func(*s3.Options)) error {
		out, err := client.CreateMultipartUpload(w.ctx, &in, option)
		if err == nil {
			w.upload = aws.ToString(out.UploadId)
		}
		return err
	})
	if err == nil && w.upload == "" {
		return pgerror.New(pgerror.IOError, "could not write \"%s\": the store gave the upload no ID", w.path)
	}
	return err
}

func (w *writer) uploadPart(part *types.CompletedPart, data []byte) error {
	in := s3.UploadPartInput{Bucket: &w.bucket, Key: &w.key, UploadId: &w.upload, PartNumber: part.PartNumber}
	in.ContentMD5, in.ChecksumCRC32 = w.checksum(data)
	part.ChecksumCRC32 = in.ChecksumCRC32
	return w.store.call(w.ctx, "write", w.object, func(client *s3.Client, option func(*s3.Options)) error {
		in.Body = bytes.NewReader(data)
		out, err := client.UploadPart(w.ctx, &in, option, unsignedPayload)
		if err == nil {
			part.ETag = out.ETag
		}
		return err
	})
}

// sendPart starts to send what has been filled.
func (w *writer) sendPart() (err error) {
	if len(w.parts) == mostParts {
		err = pgerror.New(pgerror.ProgramLimitExceeded, "could not write \"%s\": it is larger than 2 TB", w.path)
	} else if w.upload == "" {
		err = w.begin()
	}
	if err != nil {
		w.cancel(err)
		return err
	}
	data, part := w.filling, &types.CompletedPart{PartNumber: aws.Int32(int32(len(w.parts) + 1))}
	w.parts = append(w.parts, part)
	w.sending.Go(func() error {
		err := w.uploadPart(part, data)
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
		whole := objstore.PutRequest{Path: w.path, Data: w.filling, IfAbsent: w.ifAbsent}
		written.Version, err = w.store.put(w.ctx, whole)
	} else {
		written.Version, err = w.complete()
	}
	if err != nil {
		return objstore.Object{}, err
	}
	return written, nil
}

func (w *writer) complete() (version string, err error) {
	if len(w.filling) > 0 {
		err = w.sendPart()
	}
	if w.sending.Wait() != nil || err != nil {
		return "", context.Cause(w.ctx)
	}
	in := s3.CompleteMultipartUploadInput{
		Bucket: &w.bucket, Key: &w.key, UploadId: &w.upload, IfNoneMatch: ifNoneMatch(w.ifAbsent),
		MultipartUpload: &types.CompletedMultipartUpload{},
	}
	for _, part := range w.parts {
		in.MultipartUpload.Parts = append(in.MultipartUpload.Parts, *part)
	}
	doubt, err := w.store.publish(w.ctx, w.object, func(client *s3.Client, option func(*s3.Options)) error {
		out, err := client.CompleteMultipartUpload(w.ctx, &in, option)
		if err == nil {
			version = versionOf(out.ETag)
		}
		return err
	})
	if doubt != nil {
		version, err = w.settle(doubt, err)
	}
	if err == nil {
		w.upload = ""
	}
	return version, err
}

// settle finds out whether an attempt to complete the upload took effect,
// though it failed with doubt and the last one with refusal.
func (w *writer) settle(doubt, refusal error) (version string, err error) {
	var found *s3.HeadObjectOutput
	err = w.store.call(w.ctx, "read", w.object, func(client *s3.Client, option func(*s3.Options)) (err error) {
		found, err = client.HeadObject(w.ctx, &s3.HeadObjectInput{Bucket: &w.bucket, Key: &w.key}, option)
		return err
	})
	switch {
	case err != nil:
		return "", doubt
	case found.Metadata[markKey] != w.mark:
		return "", refusal
	}
	return versionOf(found.ETag), nil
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
	_ = w.store.call(ctx, "remove", w.object, func(client *s3.Client, option func(*s3.Options)) error {
		in := s3.AbortMultipartUploadInput{Bucket: &w.bucket, Key: &w.key, UploadId: &w.upload}
		_, err := client.AbortMultipartUpload(ctx, &in, option)
		return err
	})
	w.upload = ""
}
