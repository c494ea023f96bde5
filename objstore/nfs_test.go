package objstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// The stand-in does what nfs(5) says of a client: it believes that a name is
// missing until the name's folder is opened.
func TestOpenFindsAFileThatAnNFSClientRemembersAsMissing(t *testing.T) {
	folder := t.TempDir()
	missing := map[string]bool{}
	t.Cleanup(func() { openFile = os.OpenFile })
	openFile = func(path string, flags int, mode fs.FileMode) (*os.File, error) {
		if path == folder {
			clear(missing)
		}
		if missing[path] {
			return nil, fs.ErrNotExist
		}
		file, err := os.OpenFile(path, flags, mode)
		missing[path] = errors.Is(err, fs.ErrNotExist)
		return file, err
	}

	path := filepath.Join(folder, "next")
	if _, err := Get(t.Context(), Disk{}, path); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("before the file was made: %v", err)
	}
	if err := os.WriteFile(path, []byte("a commit"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := Get(t.Context(), Disk{}, path); string(got) != "a commit" {
		t.Errorf("after another machine made it: %q, %v", got, err)
	}
}
