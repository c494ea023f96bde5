package host

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"
)

// PlainFile is the flag with which opening a file does not follow a link.
const PlainFile = windows.FILE_FLAG_OPEN_REPARSE_POINT

// CPUTime returns what the process has used so far.
func CPUTime() time.Duration {
	var created, exited, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user) // The handle is valid.
	return durationOf(kernel) + durationOf(user)
}

func durationOf(t windows.Filetime) time.Duration {
	const tick = 100 * time.Nanosecond
	return (time.Duration(t.HighDateTime)<<32 | time.Duration(t.LowDateTime)) * tick
}

// DiskOf describes the file system that holds a folder.
func DiskOf(folder string) (Disk, error) {
	name, err := windows.UTF16PtrFromString(folder)
	if err != nil {
		return Disk{}, err
	}
	var free, size uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, &size, nil)
	return Disk{Size: int64(size), Free: int64(free)}, err
}

// IsDiskFull reports whether a write has failed for lack of room.
func IsDiskFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}

// TryLock locks a file until it is closed, and reports false if somebody else has it.
// Where the file system has no locks, everybody gets it.
func TryLock(file *os.File) bool {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{})
	return !errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}

// IsOwn is always true. A file has the rights of its folder, and each user has a temporary folder of their own.
func IsOwn(fs.FileInfo) bool { return true }

// CreateScratch returns a new file that goes away with the process, even in a crash.
// An empty folder means the system's for temporary files.
func CreateScratch(folder, prefix string) (*os.File, error) {
	path := filepath.Join(cmp.Or(folder, os.TempDir()), prefix+rand.Text())
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
