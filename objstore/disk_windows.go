package objstore

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"

	"github.com/dfd-sql/dfd/internal/host"
)

// syncFolder flushes a folder's names, for which Windows wants a handle that may write.
// Some network drives refuse that, and have passed the names on to their server anyway.
func syncFolder(path string) error {
	folder, err := os.OpenFile(path, os.O_WRONLY|windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return nil
	}
	defer folder.Close()
	if err := folder.Sync(); host.IsDiskFull(err) {
		return err
	}
	return nil
}

func identityOf(path string, _ fs.FileInfo) string { return strings.ToLower(filepath.Clean(path)) }

// lockPending has nothing to do, since Windows removes no file that is open.
func lockPending(*os.File) {}

// readyToMove closes the file, since Windows does not rename one that is open either.
func readyToMove(file *os.File) error { return file.Close() }

// removeUnlocked spares a recent file, which may be between its closing and its renaming.
func removeUnlocked(path string) {
	if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) > time.Hour {
		os.Remove(path)
	}
}
