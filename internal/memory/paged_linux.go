package memory

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/dfd-sql/dfd/pgerror"
)

func mapFile(file *os.File, size int) ([]byte, error) {
	space, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_NORESERVE)
	if err != nil {
		return nil, errUnpageable(err)
	}
	return space, nil
}

func allocateRange(file *os.File, offset, size, limit int64) error {
	err := error(unix.EFBIG)
	if offset+size <= limit {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			err = unix.Fallocate(int(file.Fd()), 0, offset, size)
		}
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.ENOSPC):
		return pgerror.New(pgerror.DiskFull, "could not spill rows to disk: %v", err).WithHint("Give --spill-dir more room.")
	}
	return errUnpageable(err)
}

// releaseRange and dropPages only give resources back early, so their errors change nothing.
func releaseRange(file *os.File, offset, size int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, size)
}

func dropPages(space []byte) { _ = unix.Madvise(space, unix.MADV_DONTNEED) }

func unmap(space []byte) { _ = unix.Munmap(space) }
