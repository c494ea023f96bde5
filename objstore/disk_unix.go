//go:build unix

package objstore

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/dfd-sql/dfd/internal/host"
)

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// identityOf tells a folder from all others on the machine.
func identityOf(_ string, info fs.FileInfo) string {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return ""
	}
	return fmt.Sprint(stat.Dev, stat.Ino)
}

// lockPending marks a pending file as in use, until it is closed. Where there are no locks, nothing is swept either.
func lockPending(file *os.File) { _ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) }

// readyToMove prepares a pending file for its final name.
func readyToMove(*os.File) error { return nil }

// removeUnlocked removes a pending file, unless its writer lives. Where there are no locks it
// removes nothing, which is why it does not use [host.TryLock].
func removeUnlocked(path string) {
	file, err := os.OpenFile(path, os.O_WRONLY|host.PlainFile, 0)
	if err != nil {
		return
	}
	defer file.Close()
	if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		os.Remove(path)
	}
}
