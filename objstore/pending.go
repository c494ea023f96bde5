package objstore

import (
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A file is written under a pending name, and its writer holds a lock on it. The
// lock ends with the process, which tells what a crash left from what is in use.

const pendingPrefix = ".dfd-pending-"

// foreignPatience is how long another machine's pending file must lie untouched,
// since not every shared file system shares its locks.
const foreignPatience = 24 * time.Hour

func ownPendingPrefix() string {
	host, _ := hostname() // nameless machines pass for one
	return fmt.Sprintf("%s%08x-", pendingPrefix, crc32.ChecksumIEEE([]byte(host)))
}

func createPending(folder string, mode os.FileMode) (*os.File, error) {
	for {
		path := filepath.Join(folder, ownPendingPrefix()+rand.Text())
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return nil, err
		}
		// Where there are no locks, nothing is swept either.
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
		if _, err := os.Lstat(file.Name()); !os.IsNotExist(err) {
			return file, nil
		}
		file.Close() // it was swept before it was locked
	}
}

// sweep removes a pending file if its writer is gone. A failure only leaves it there.
func sweep(path string) {
	file, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !strings.HasPrefix(info.Name(), ownPendingPrefix()) && time.Since(info.ModTime()) < foreignPatience {
		return
	}
	if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		os.Remove(path)
	}
}
