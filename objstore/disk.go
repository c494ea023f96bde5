package objstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/dfd-sql/dfd/internal/host"
	"github.com/dfd-sql/dfd/pgerror"
)

// Disk is the local file system as a Store. It follows symbolic links.
//
// An object is written under a hidden name, synced, and then linked or renamed
// into place, so a crash leaves either all of it or none. Listing a folder
// removes the hidden files that a crash left in it.
type Disk struct{}

// Stat implements [Store].
func (Disk) Stat(_ context.Context, req StatRequest) (Object, error) {
	info, err := os.Stat(req.Path)
	if err != nil {
		return Object{}, diskError("open", req.Path, err)
	}
	return describe(req.Path, info, placeOf(filepath.Dir(req.Path))), nil
}

func describe(path string, info fs.FileInfo, place string) Object {
	if info.IsDir() {
		return Object{Path: path, Folder: true, Modified: info.ModTime()}
	}
	return Object{Path: path, Size: info.Size(), Version: versionOf(info, place), Modified: info.ModTime()}
}

// List implements [Store]. It leaves out devices, pipes and broken links.
func (Disk) List(ctx context.Context, req ListRequest) ([]Object, error) {
	entries, err := os.ReadDir(req.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, diskError("list", req.Path, err)
	}
	var objects []Object
	place := placeOf(req.Path)
	for _, entry := range entries {
		path := Join(req.Path, entry.Name())
		if strings.HasPrefix(entry.Name(), pendingPrefix) {
			sweep(path)
			continue
		} else if path <= req.After {
			continue
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, diskError("open", path, err)
		case info.IsDir() || info.Mode().IsRegular():
			objects = append(objects, describe(path, info, place))
		}
	}
	return objects, nil
}

// Open implements [Store]. It checks the size, and the time too unless the
// version is that of another node's copy of the file.
func (Disk) Open(_ context.Context, req OpenRequest) (Reader, error) {
	file, err := openFresh(req.Path)
	if err != nil {
		return nil, diskError("open", req.Path, err)
	}
	switch info, statErr := statSettled(file, req); {
	case statErr != nil:
		err = diskError("open", req.Path, statErr)
	case !info.Mode().IsRegular():
		err = pgerror.New(pgerror.WrongObjectType, "\"%s\" is not a regular file", req.Path)
	case strings.HasPrefix(req.Version, growing) && info.Size() > req.Size:
		return diskPrefix{io.NewSectionReader(file, 0, req.Size), file}, nil
	case (req.Version != "" || req.Size != 0) && info.Size() != req.Size:
		err = pgerror.New(pgerror.IOError, "file \"%s\" has %d bytes, but had %d when it was listed", req.Path, info.Size(), req.Size).
			WithHint("A local path must be the same file on every node, and must not change during a query.")
	case rewritten(info, filepath.Dir(req.Path), req.Version):
		err = pgerror.New(pgerror.IOError, "file \"%s\" has changed since it was listed", req.Path).WithHint("Run the statement again.")
	default:
		return diskReader{file, info.Size()}, nil
	}
	file.Close()
	return nil, err
}

// statSettled describes a file, after a moment's wait for an append that is under way.
// An append changes the time before the size, and in between it looks like a rewrite.
func statSettled(file *os.File, req OpenRequest) (fs.FileInfo, error) {
	const attempts, pause = 40, 5 * time.Millisecond
	info, err := file.Stat()
	if !strings.HasPrefix(req.Version, growing) {
		return info, err
	}
	for range attempts {
		if err != nil || info.Size() != req.Size || !rewritten(info, filepath.Dir(req.Path), req.Version) {
			break
		}
		time.Sleep(pause)
		info, err = file.Stat()
	}
	return info, err
}

// openFresh opens a file that another machine may just have made.
//
// An NFS client remembers that a name was missing until it next looks at the
// folder's attributes, which can be a minute later. Opening the folder makes it look.
func openFresh(path string) (*os.File, error) {
	// Without O_NONBLOCK, opening a pipe would wait for a writer.
	const flags = os.O_RDONLY | syscall.O_NONBLOCK
	file, err := openFile(path, flags, 0)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	folder, folderErr := openFile(filepath.Dir(path), flags, 0)
	if folderErr != nil {
		return nil, err
	}
	folder.Close()
	return openFile(path, flags, 0)
}

// openFile is a variable so that a test can stand in for an NFS client.
var openFile = os.OpenFile

type diskReader struct {
	*os.File
	size int64
}

func (r diskReader) Size() int64 { return r.size }

// diskPrefix is the start of a file that has grown.
type diskPrefix struct {
	*io.SectionReader
	io.Closer
}

// Create implements [Store].
func (Disk) Create(_ context.Context, req CreateRequest) (Writer, error) {
	folder := filepath.Dir(req.Path)
	if err := makeFolder(folder, req.Private); err != nil {
		return nil, diskError("create", req.Path, err)
	}
	file, err := createPending(folder, modeIn(folder, req.Private)&^0o111)
	if err != nil {
		return nil, diskError("create", req.Path, err)
	}
	return &diskWriter{file, req}, nil
}

// makeFolder is os.MkdirAll, made durable.
func makeFolder(path string, private bool) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(path)
	if parent != path {
		if err := makeFolder(parent, private); err != nil {
			return err
		}
	}
	return makeChild(path, modeIn(parent, private))
}

func makeChild(path string, mode fs.FileMode) error {
	if err := os.Mkdir(path, mode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

type diskWriter struct {
	pending *os.File
	req     CreateRequest
}

func (w *diskWriter) Write(p []byte) (int, error) {
	n, err := w.pending.Write(p)
	return n, diskError("write", w.req.Path, err)
}

func (w *diskWriter) Commit() (Object, error) {
	defer w.Abort()
	info, err := w.publish()
	if err != nil {
		return Object{}, diskError("write", w.req.Path, err)
	}
	return describe(w.req.Path, info, placeOf(filepath.Dir(w.req.Path))), nil
}

func (w *diskWriter) publish() (fs.FileInfo, error) {
	if err := w.pending.Sync(); err != nil {
		return nil, err
	}
	info, err := w.pending.Stat()
	if err != nil {
		return nil, err
	}
	if err := readyToMove(w.pending); err != nil {
		return nil, err
	}
	place := os.Rename
	if w.req.IfAbsent {
		place = os.Link
	}
	if err = place(w.pending.Name(), w.req.Path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	// Whoever took the place may not have lived to sync it.
	return info, cmp.Or(syncFolder(filepath.Dir(w.req.Path)), err)
}

func (w *diskWriter) Abort() {
	w.pending.Close()
	os.Remove(w.pending.Name())
}

// Put implements [Store].
func (d Disk) Put(ctx context.Context, req PutRequest) error {
	w, err := d.Create(ctx, CreateRequest{Path: req.Path, IfAbsent: req.IfAbsent, Private: req.Private})
	if err != nil {
		return err
	}
	if _, err := w.Write(req.Data); err != nil {
		w.Abort()
		return err
	}
	_, err = w.Commit()
	return err
}

// Delete implements [Store].
func (Disk) Delete(_ context.Context, req DeleteRequest) error {
	if err := os.Remove(req.Path); !errors.Is(err, fs.ErrNotExist) {
		return diskError("remove", req.Path, err)
	}
	return nil
}

// diskError gives err a SQLSTATE, and keeps its errno for errors.Is.
func diskError(verb, path string, err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	code := pgerror.IOError
	switch {
	case errors.Is(err, fs.ErrNotExist):
		code = pgerror.UndefinedFile
	case errors.Is(err, fs.ErrExist):
		code = pgerror.DuplicateFile
	case errors.Is(err, fs.ErrPermission):
		code = pgerror.InsufficientPrivilege
	case errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.EISDIR):
		code = pgerror.WrongObjectType
	case host.IsDiskFull(err):
		code = pgerror.DiskFull
	}
	return fmt.Errorf("%w: %w", pgerror.New(code, "could not %s \"%s\"", verb, path), err)
}
