package txn

import (
	"os"
	"path/filepath"
	"testing"
)

func TestScratchFilesAreCollectedOnceReleased(t *testing.T) {
	for name, end := range map[string]func(owner *Store, release func()) error{
		"released":         func(owner *Store, release func()) error { release(); return owner.Renew(t.Context()) },
		"its node is gone": func(owner *Store, _ func()) error { return owner.log.Close(t.Context()) },
	} {
		root := t.TempDir()
		owner, other := openRetaining(t, root, 0, &clock{}), openRetaining(t, root, 0, &clock{})
		prefix, release, err := owner.Scratch(t.Context())
		must(t, err)
		must(t, os.MkdirAll(filepath.Dir(prefix), 0o755))
		must(t, os.WriteFile(prefix+"X", nil, 0o644))
		survives := func(renewing ...*Store) bool {
			for range 3 {
				for _, s := range renewing {
					_, err := s.log.Head(t.Context())
					must(t, err)
					must(t, s.Renew(t.Context()))
				}
				must(t, other.collect(t.Context()))
			}
			_, err := os.Stat(prefix + "X")
			return err == nil
		}
		if !survives(owner, other) {
			t.Errorf("%s: a file was collected while it was needed", name)
		}
		must(t, end(owner, release))
		if survives(other) {
			t.Errorf("%s: the file is left", name)
		}
	}
}
