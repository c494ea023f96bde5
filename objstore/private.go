package objstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// modeIn returns the permissions of a new folder in parent, before the umask.
//
// What is private is its owner's alone, unless the parent is set up to be shared
// with its group: the group may write to it, and it has the setgid bit.
func modeIn(parent string, private bool) fs.FileMode {
	if !private {
		return 0o777
	}
	const shared = fs.ModeSetgid | 0o020
	if info, err := os.Stat(parent); err == nil && info.Mode()&shared == shared {
		return 0o770
	}
	return 0o700
}

// MakePrivateFolder makes a folder that only its owner can enter. One that
// exists keeps its mode, and missing parents get the ordinary one.
func (Disk) MakePrivateFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return diskError("open", path, err)
	}
	parent := filepath.Dir(path)
	err := makeFolder(parent, false)
	if err == nil {
		err = makeChild(path, 0o700)
	}
	return diskError("create", path, err)
}
