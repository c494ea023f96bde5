//go:build unix

package memory

import (
	"os"

	"golang.org/x/sys/unix"
)

// pagedSpace is the addresses that one file may take. None is used twice.
const pagedSpace = min(1<<40, int(^uint(0)>>2))

func mapFile(file *os.File) ([]byte, error) {
	return unix.Mmap(int(file.Fd()), 0, pagedSpace, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

// dropPages and unmap only give resources back early, so their errors change nothing.
func dropPages(space []byte) { _ = unix.Madvise(space, unix.MADV_DONTNEED) }

func unmap(space []byte) { _ = unix.Munmap(space) }
