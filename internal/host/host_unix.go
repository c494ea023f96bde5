//go:build unix

package host

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// PlainFile are the flags with which opening a file neither follows a link nor waits for a pipe.
const PlainFile = syscall.O_NOFOLLOW | syscall.O_NONBLOCK

// CPUTime returns what the process has used so far.
func CPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a wrong argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// DiskOf describes the file system that holds a folder.
func DiskOf(folder string) (Disk, error) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(folder, &disk)
	block := uint64(disk.Bsize)
	return Disk{Size: int64(disk.Blocks * block), Free: int64(disk.Bavail * block)}, err
}

// IsDiskFull reports whether a write has failed for lack of room.
func IsDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// TryLock locks a file until it is closed, and reports false if somebody else has it.
// Where the file system has no locks, everybody gets it.
func TryLock(file *os.File) bool {
	return !errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// IsOwn reports whether a file belongs to the process's user.
func IsOwn(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// CreateScratch returns a new file that goes away with the process, even in a crash.
// An empty folder means the system's for temporary files.
func CreateScratch(folder, prefix string) (*os.File, error) {
	file, err := os.CreateTemp(folder, prefix)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
