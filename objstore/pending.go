package objstore

import (
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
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
		lockPending(file)
		if _, err := os.Lstat(file.Name()); !os.IsNotExist(err) {
			return file, nil
		}
		file.Close() // it was swept before it was locked
	}
}

// sweep removes a pending file if its writer is gone. A failure only leaves it there.
func sweep(path string) {
	info, err := os.Lstat(path)
	if err == nil && (strings.HasPrefix(info.Name(), ownPendingPrefix()) || time.Since(info.ModTime()) >= foreignPatience) {
		removeUnlocked(path)
	}
}
