// Package spill keeps rows on disk when memory is short.
//
// An operator that holds rows asks its account, once a batch, whether memory is
// getting tight, and so acts before any allocation is refused. [Rows] is a list
// that can then move to a [File]. A [Partitioner] also splits rows by the hash
// of their keys, so that a join, grouping or window can go on one partition at a
// time, splitting again any that is still too large.
package spill

import (
	"os"
	"sync"
	"sync/atomic"

	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/host"
	"github.com/dfd-sql/dfd/pgerror"
)

// File is scratch space on disk, safe for concurrent use. It is created by its
// first write, and not even a crash leaves it behind.
type File struct {
	dir     string
	written *atomic.Int64
	budget  *budget.Budget

	mu   sync.Mutex
	file *os.File
	size int64
}

// NewFile returns an empty file in dir, or in the system's folder for temporary
// files if dir is empty. It counts its bytes in written, unless that is nil.
func NewFile(dir string, written *atomic.Int64) *File { return &File{dir: dir, written: written} }

// Within makes a new file count against a statement's budget, and returns it.
func (f *File) Within(b *budget.Budget) *File {
	f.budget = b
	return f
}

// Extent is where some bytes lie in a file.
type Extent struct{ Offset, Length int64 }

// Write appends data.
func (f *File) Write(data []byte) (Extent, error) {
	at, err := f.reserve(int64(len(data)))
	if err != nil {
		return at, err
	}
	_, err = f.file.WriteAt(data, at.Offset)
	if f.written != nil {
		f.written.Add(at.Length)
	}
	return at, diskError(err)
}

func (f *File) reserve(length int64) (Extent, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.create(); err != nil {
		return Extent{}, diskError(err)
	}
	if err := f.budget.TakeDisk(length); err != nil {
		return Extent{}, err
	}
	f.size += length
	return Extent{f.size - length, length}, nil
}

func (f *File) create() (err error) {
	if f.file != nil {
		return nil
	}
	if f.dir != "" {
		if err := os.MkdirAll(f.dir, 0o700); err != nil {
			return err
		}
	}
	f.file, err = host.CreateScratch(f.dir, "dfd-spill-")
	return err
}

// Read fills data, which must be as long as at, with what was written there.
func (f *File) Read(at Extent, data []byte) error {
	_, err := f.file.ReadAt(data, at.Offset)
	return diskError(err)
}

// Close gives the space back.
func (f *File) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil {
		_ = f.file.Close() // nothing in it is wanted any more
	}
	f.budget.ReturnDisk(f.size)
	f.size = 0
}

func diskError(err error) error {
	switch {
	case err == nil:
		return nil
	case host.IsDiskFull(err):
		return pgerror.New(pgerror.DiskFull, "could not spill rows to disk: %v", err).WithHint("Give --spill-dir more room.")
	}
	return pgerror.New(pgerror.IOError, "could not spill rows to disk: %v", err)
}
