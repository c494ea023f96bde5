package remote

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// PartSize is the most that one request writes.
	PartSize = 8 << 20
	// MarkKey names the metadata that holds a [Write]'s Mark.
	MarkKey = "dfdupload"
)

// Write says where an object goes.
type Write struct {
	Location
	IfAbsent bool
	// Mark is stored with the object. By it, a writer whose answer was lost tells its own from a rival's.
	Mark string
}

func (s *Store) newWrite(path string, ifAbsent bool) (Write, error) {
	w := Write{Location: s.Locate(path), IfAbsent: ifAbsent, Mark: rand.Text()}
	if w.Key == "" {
		return w, pgerror.New(pgerror.WrongObjectType, "could not create \"%s\": it is a bucket", path)
	}
	return w, nil
}

// Put implements [objstore.Store].
func (s *Store) Put(ctx context.Context, req objstore.PutRequest) error {
	w, err := s.newWrite(req.Path, req.IfAbsent)
	if err == nil {
		_, err = s.put(ctx, w, req.Data)
	}
	return err
}

func (s *Store) put(ctx context.Context, w Write, data []byte) (version string, err error) {
	var doubt error // of an attempt that may have taken effect
	err = Retry(ctx, func() (err error) {
		version, err = s.service.Put(ctx, w, data)
		explained := s.explain("write", w.Location, err)
		if s.inDoubt(err) {
			doubt = Lasting(explained)
		}
		return explained
	})
	switch {
	case err == nil || doubt == nil:
		return version, err
	case !errors.Is(err, fs.ErrExist):
		return "", doubt // a later refusal does not prove that nothing was written
	}
	return s.settle(ctx, w, doubt, err)
}

// settle finds out whether a write has taken effect, though its last attempt
// failed. It returns failure if the object is another's, and doubt if none can be seen.
func (s *Store) settle(ctx context.Context, w Write, doubt, failure error) (version string, err error) {
	var mark string
	err = Retry(ctx, func() (err error) {
		mark, version, err = s.service.Mark(ctx, w.Location)
		return s.explain("read", w.Location, err)
	})
	switch {
	case err != nil:
		return "", doubt
	case mark != w.Mark:
		return "", failure
	}
	return version, nil
}

// upload leaves it to the SDK to repeat each part, and so cannot tell whether an answer was lost.
func (s *Store) upload(ctx context.Context, w Write, body io.Reader) (version string, err error) {
	version, err = s.service.Upload(ctx, w, body)
	if err == nil {
		return version, nil
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	doubt := Lasting(s.explain("write", w.Location, err))
	switch refusal := s.service.Refusal(err); {
	case refusal.Exists:
		doubt = Failed("write", w.Path, errors.New("it exists, and whose it is could not be found out"))
	case refusal.Status == http.StatusNotFound && !refusal.NoBucket:
		doubt = Failed("write", w.Path, errors.New("the store knows no such bucket or upload"))
	}
	failure := doubt
	if w.IfAbsent {
		failure = Exists(w.Path)
	}
	return s.settle(ctx, w, doubt, failure)
}

// Create implements [objstore.Store].
func (s *Store) Create(ctx context.Context, req objstore.CreateRequest) (objstore.Writer, error) {
	write, err := s.newWrite(req.Path, req.IfAbsent)
	if err != nil {
		return nil, err
	}
	w := &writer{store: s, write: write}
	w.ctx, w.cancel = context.WithCancel(ctx)
	return w, nil
}

// writer sends a small object with one put, and a larger one while it is being written.
type writer struct {
	store  *Store
	write  Write
	ctx    context.Context
	cancel context.CancelFunc
	size   int64
	head   []byte

	// body feeds the upload, once there is one. That sets version and err, and closes done.
	body    *io.PipeWriter
	done    chan struct{}
	version string
	err     error
}

func (w *writer) Write(p []byte) (int, error) {
	w.size += int64(len(p))
	if w.size <= PartSize {
		w.head = append(w.head, p...)
		return len(p), nil
	}
	if w.body == nil {
		w.startUpload()
	}
	return w.body.Write(p)
}

func (w *writer) startUpload() {
	rest, body := io.Pipe()
	whole := io.MultiReader(bytes.NewReader(w.head), rest)
	w.head, w.body, w.done = nil, body, make(chan struct{})
	go func() {
		defer close(w.done)
		w.version, w.err = w.store.upload(w.ctx, w.write, whole)
		rest.CloseWithError(w.err)
	}()
}

func (w *writer) Commit() (objstore.Object, error) {
	defer w.Abort()
	if w.body == nil {
		w.version, w.err = w.store.put(w.ctx, w.write, w.head)
	} else {
		w.body.Close()
		<-w.done
	}
	if w.err != nil {
		return objstore.Object{}, w.err
	}
	return objstore.Object{Path: w.write.Path, Size: w.size, Version: w.version, Modified: time.Now()}, nil
}

// Abort leaves behind the parts that were sent. They are invisible, and expire within a week.
func (w *writer) Abort() {
	w.cancel()
	if w.body != nil {
		w.body.CloseWithError(context.Canceled)
		<-w.done
	}
}
