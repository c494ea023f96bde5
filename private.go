package dfd

import (
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/dfd-sql/dfd/objstore"
)

// protectWarehouse makes a new warehouse on the disk private. Of one that exists,
// it closes the folders that hold the verifiers, where every user may read those.
func protectWarehouse(location string) error {
	root, err := objstore.Absolute(location)
	if err != nil || objstore.Scheme(root) != "" {
		return err
	}
	if err := (objstore.Disk{}).MakePrivateFolder(root); err != nil {
		return err
	}
	for _, name := range []string{"log", "checkpoints"} {
		folder := filepath.Join(root, name)
		info, err := os.Stat(folder)
		if err != nil || info.Mode()&0o007 == 0 {
			continue
		}
		closed := info.Mode() &^ 0o077
		if sharedWithGroup := fs.ModeSetgid | 0o020; info.Mode()&sharedWithGroup == sharedWithGroup {
			closed = info.Mode() &^ 0o007
		}
		if err := os.Chmod(folder, closed); err != nil {
			slog.Warn("other users of this machine can read the warehouse's catalog", "cause", err)
		}
	}
	return nil
}
