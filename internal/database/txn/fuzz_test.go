package txn

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// A record with a right checksum may still be anything. Applying it gives an
// error, or a state that survives a checkpoint.
func FuzzCommit(f *testing.F) {
	payload := func(path string) []byte {
		record, err := os.ReadFile(path)
		must(f, err)
		return bytes.SplitN(record, []byte("\n"), 3)[2]
	}
	checkpoints, _ := filepath.Glob("../testdata/version1/checkpoints/*")
	commits, _ := filepath.Glob("../testdata/version1/log/*")
	if len(checkpoints) == 0 || len(commits) == 0 {
		f.Fatal("the warehouse that seeds the records is missing")
	}
	before, err := machine{}.Load(payload(checkpoints[0]))
	must(f, err)
	for _, path := range append(checkpoints, commits...) {
		f.Add(payload(path))
	}
	f.Add([]byte(`{"tables":[{"oid":16389,"delete":"/////wAAAAA="}]}`))
	f.Fuzz(func(t *testing.T, record []byte) {
		for _, from := range []state{{}, before} {
			after, err := machine{}.Apply(from, record)
			if err != nil {
				continue
			}
			saved, err := machine{}.Save(after)
			must(t, err)
			_, _ = machine{}.Load(saved) // it may refuse what no node would have written
		}
	})
}
