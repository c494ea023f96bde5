// Package objstore is the contract between the engine and whatever holds its
// files, and the implementation of that contract on the local disk.
//
// A [Store] holds objects that are written once, whole, and then read by
// range. An object's path is its full location: "/data/a.parquet" on the disk,
// "s3://bucket/a.parquet" elsewhere. A [Resolver] finds the store for a
// location by its URL scheme.
//
// Errors name the path and the cause, and carry a SQLSTATE. Those for a
// missing object match [io/fs.ErrNotExist] under [errors.Is], and those for an
// object that is already there match [io/fs.ErrExist].
package objstore

import (
	"context"
	"io"
	"strings"
	"time"
)

// Store holds objects. It is safe for concurrent use.
type Store interface {
	// Stat describes an object or a folder.
	Stat(ctx context.Context, req StatRequest) (Object, error)
	// List returns what a folder holds, ordered by path. A missing folder is empty.
	List(ctx context.Context, req ListRequest) ([]Object, error)
	// Open starts reading an object.
	Open(ctx context.Context, req OpenRequest) (Reader, error)
	// Create starts writing an object, which nobody sees until it is committed.
	Create(ctx context.Context, req CreateRequest) (Writer, error)
	// Put writes a small object, atomically and durably.
	Put(ctx context.Context, req PutRequest) error
	// Delete removes an object. A missing object is not an error.
	Delete(ctx context.Context, req DeleteRequest) error
}

// TreeLister is a Store that lists a whole tree faster than folder by folder.
type TreeLister interface {
	// ListTree returns the objects at any depth below a folder, ordered by path.
	ListTree(ctx context.Context, req ListRequest) ([]Object, error)
}

// Object describes an object or a folder.
type Object struct {
	Path   string
	Folder bool
	Size   int64
	// Version changes whenever the contents do.
	Version  string
	Modified time.Time
}

// StatRequest asks about one path.
type StatRequest struct {
	Path string
}

// ListRequest asks for the children of a folder: its objects and its folders.
type ListRequest struct {
	Path string
	// After, if set, leaves out the children whose paths are not greater.
	After string
}

// OpenRequest asks to read an object.
type OpenRequest struct {
	Path string
	// Version and Size, if set, are what Stat, List or Commit reported. Finding
	// anything else is an error, from Open or from a read.
	Version string
	Size    int64
	// Lineage may stand in for a Version that is not known. It tells a cache the object
	// from an earlier one of the same path and size. A store ignores it.
	Lineage string
}

// CreateRequest asks to write an object, and any folders that it needs.
type CreateRequest struct {
	Path string
	// IfAbsent makes the write fail if the object exists. Of several such
	// writes that race, exactly one succeeds. Failing with fs.ErrExist says that
	// the object which is there is durable.
	IfAbsent bool
	// Private keeps the object, and the folders that are made for it, from the
	// machine's other users. A store that has no such users ignores it.
	Private bool
}

// PutRequest is a CreateRequest with the contents.
type PutRequest struct {
	Path     string
	Data     []byte
	IfAbsent bool
	Private  bool
}

// DeleteRequest asks to remove an object.
type DeleteRequest struct {
	Path string
}

// Reader reads ranges of one version of an object, until it is closed or the
// context that opened it ends. ReadAt is safe for concurrent use.
type Reader interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Writer writes an object.
type Writer interface {
	io.Writer
	// Commit makes the object durable and visible, and describes it.
	Commit() (Object, error)
	// Abort discards what was written. It does nothing after Commit.
	Abort()
}

// Get returns all of a small object.
func Get(ctx context.Context, s Store, path string) ([]byte, error) {
	r, err := s.Open(ctx, OpenRequest{Path: path})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data := make([]byte, r.Size())
	if n, err := r.ReadAt(data, 0); n < len(data) {
		return nil, err
	}
	return data, nil
}

// Join returns the path of a folder's child. Unlike path.Join, it keeps the
// two slashes of a URL.
func Join(folder, child string) string { return strings.TrimSuffix(folder, "/") + "/" + child }
