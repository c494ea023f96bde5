package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/format/parquet/internal/encoding"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const maxPageSize = 1<<31 - 1

var errExtent = errors.New("it points beyond its own end")

// source is the file that a reader's columns share, with their scratch space.
type source struct {
	ctx     context.Context
	file    objstore.Reader
	account *memory.Account
	// scratch holds bytes only until they are decompressed or parsed.
	scratch buffer
}

// fetch reads part of the file into b.
func (s *source) fetch(b *buffer, e extent) error {
	if s.ctx.Err() != nil {
		return s.ctx.Err()
	}
	if e.offset < 0 || e.length < 0 || e.offset > s.file.Size()-e.length {
		return errExtent
	}
	if err := b.resize(s.account, int(e.length)); err != nil {
		return err
	}
	return readAt(s.file, *b, e.offset)
}

func readAt(file io.ReaderAt, dst []byte, offset int64) error {
	n, err := file.ReadAt(dst, offset)
	_, hasCode := errors.AsType[*pgerror.Error](err)
	switch {
	case n == len(dst):
		return nil
	case errors.Is(err, io.EOF):
		return errors.New("it is cut short")
	case hasCode:
		return err
	}
	return pgerror.New(pgerror.IOError, "could not read: %v", err)
}

// buffer is accounted memory that has encoding.Padding to spare.
type buffer []byte

// resize makes b n arbitrary bytes.
func (b *buffer) resize(account *memory.Account, n int) error {
	if n > maxPageSize {
		return fmt.Errorf("a page claims %d bytes", n)
	}
	if n+encoding.Padding > cap(*b) {
		b.free(account)
		block, err := memory.Alloc[byte](account, n+encoding.Padding)
		if err != nil {
			return err
		}
		*b = block
	}
	*b = (*b)[:n]
	memory.Poison(*b)
	return nil
}

func (b *buffer) free(account *memory.Account) {
	memory.Free(account, *b)
	*b = nil
}

// allocator returns b as a place for package encoding to write.
func (b *buffer) allocator(account *memory.Account) encoding.Allocator {
	return func(n int) ([]byte, error) {
		err := b.resize(account, n)
		return *b, err
	}
}

// as returns b as elements of T, which holds no pointers. Parquet is
// little-endian, as is every machine that the engine runs on.
func as[T any](b []byte) []T {
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(element)))
}
