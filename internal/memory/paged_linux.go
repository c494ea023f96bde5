package memory

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func allocateRange(file *os.File, offset, size int64) error {
	for {
		switch err := unix.Fallocate(int(file.Fd()), 0, offset, size); {
		case errors.Is(err, unix.EOPNOTSUPP):
			return writeZeros(file, offset, size)
		case !errors.Is(err, unix.EINTR):
			return err
		}
	}
}

// releaseRange only gives the disk back early, so its error changes nothing.
func releaseRange(file *os.File, offset, size int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, size)
}
