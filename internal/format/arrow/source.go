package arrow

import (
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// batchSource yields the record batches of one file or stream.
type batchSource struct {
	allocator allocator
	// One of these is open. A file keeps its dictionaries from part to part.
	file   *ipc.FileReader
	stream *ipc.Reader
	batch  int // in the file, of the next
}

// seek moves to the first batch of a part.
func (s *batchSource) seek(file objstore.Reader, p place) (err error) {
	defer s.explain(&err)
	defer format.CatchDamage(&err)
	s.allocator.fileSize, s.batch = file.Size(), int(p.Batch)
	// The allocator sets the limit on a body.
	options := []ipc.Option{ipc.WithAllocator(&s.allocator), ipc.WithBodySizeLimit(0)}
	switch {
	case p.Head > 0:
		s.close()
		messages := io.MultiReader(io.NewSectionReader(file, 0, p.Head), io.NewSectionReader(file, p.Offset, p.Size))
		s.stream, err = ipc.NewReader(messages, options...)
	case s.file == nil:
		s.file, err = ipc.NewFileReader(io.NewSectionReader(file, 0, file.Size()), options...)
	}
	return err
}

func (s *batchSource) schema() *arrow.Schema {
	if s.file != nil {
		return s.file.Schema()
	}
	return s.stream.Schema()
}

// next returns a batch that lasts until the next call.
func (s *batchSource) next() (batch arrow.RecordBatch, err error) {
	defer s.explain(&err)
	defer format.CatchDamage(&err)
	if s.file != nil {
		s.batch++
		return s.file.RecordBatch(s.batch - 1)
	}
	if batch, err = s.stream.Read(); errors.Is(err, io.EOF) {
		return nil, format.ErrCutShort
	}
	return batch, err
}

// explain puts the allocator's refusal in the place of what arrow-go has made of it.
func (s *batchSource) explain(err *error) {
	if *err != nil && s.allocator.refusal != nil {
		*err = s.allocator.refusal
	}
}

func (s *batchSource) close() {
	if s.file != nil {
		_ = s.file.Close() // it only releases memory
	}
	if s.stream != nil {
		s.stream.Release()
	}
	s.file, s.stream = nil, nil
	s.allocator.releaseAll()
}

// allocator charges arrow-go's buffers to an account. Its interface has no
// errors, so it refuses with a panic, which arrow-go recovers from.
type allocator struct {
	account  *memory.Account
	fileSize int64
	reserved int64
	refusal  error
}

func (a *allocator) Allocate(size int) []byte {
	const modestSize, maxInflation = 256 << 20, 1000
	switch {
	case size < 0:
		a.refusal = errMetadata
	case size > modestSize && int64(size)/maxInflation > a.fileSize:
		a.refusal = pgerror.New(pgerror.ProgramLimitExceeded, "its %d bytes inflate to %d", a.fileSize, size)
	default:
		a.refusal = a.account.Reserve(int64(size))
	}
	if a.refusal != nil {
		panic(a.refusal)
	}
	a.reserved += int64(size)
	return arrowmemory.NewGoAllocator().Allocate(size)
}

func (a *allocator) Reallocate(size int, old []byte) []byte {
	moved := a.Allocate(size)
	copy(moved, old)
	a.Free(old)
	return moved
}

func (a *allocator) Free(buffer []byte) {
	size := min(int64(len(buffer)), a.reserved)
	a.account.Release(size)
	a.reserved -= size
}

// releaseAll gives back what an error has kept arrow-go from freeing.
func (a *allocator) releaseAll() {
	a.account.Release(a.reserved)
	a.reserved, a.refusal = 0, nil
}
