package exchange

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dfd-sql/dfd/pgerror"
)

// spillFile holds frames on disk, each as an Arrow stream of one record. The
// file is made at the first write and has no name, so not even a crash leaves it behind.
type spillFile struct {
	dir string

	mu   sync.Mutex
	file *os.File
	end  int64
}

// extent is where a frame lies in the file.
type extent struct{ offset, length int64 }

// write stores and releases record.
func (s *spillFile) write(record arrow.RecordBatch) (extent, error) {
	defer record.Release()
	var encoded bytes.Buffer
	if err := ipc.NewWriter(&encoded, ipc.WithSchema(record.Schema())).Write(record); err != nil {
		return extent{}, err
	}
	at, err := s.reserve(int64(encoded.Len()))
	if err == nil {
		_, err = s.file.WriteAt(encoded.Bytes(), at.offset)
	}
	return at, spillError(err)
}

func (s *spillFile) reserve(length int64) (extent, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.dir != "" {
			if err := os.MkdirAll(s.dir, 0o700); err != nil {
				return extent{}, err
			}
		}
		file, err := os.CreateTemp(s.dir, "exchange-")
		if err != nil {
			return extent{}, err
		}
		s.file = file
		if err := os.Remove(file.Name()); err != nil {
			return extent{}, err
		}
	}
	s.end += length
	return extent{s.end - length, length}, nil
}

// read returns a record that the caller releases.
func (s *spillFile) read(at extent) (arrow.RecordBatch, error) {
	r, err := ipc.NewReader(io.NewSectionReader(s.file, at.offset, at.length))
	if err != nil {
		return nil, spillError(err)
	}
	defer r.Release()
	record, err := r.Read()
	if err != nil {
		return nil, spillError(err)
	}
	record.Retain()
	return record, nil
}

func (s *spillFile) size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.end
}

func (s *spillFile) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		s.file.Close()
	}
}

func spillError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC):
		return pgerror.New(pgerror.DiskFull, "could not spill rows to disk: %v", err).WithHint("Give --spill-dir more room.")
	}
	return pgerror.New(pgerror.IOError, "could not spill rows to disk: %v", err)
}
