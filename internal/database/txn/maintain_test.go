package txn

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAFailedCompactionIsTriedAgain(t *testing.T) {
	root := t.TempDir()
	s := openStore(t, root)
	table := createTable(t, s)
	const files, rows = 8, 3000
	for i := range int64(files) {
		txn := begin(t, s)
		insert(t, txn, table, series(i*rows, rows))
		must(t, txn.Commit(t.Context()))
	}
	data, away := filepath.Join(root, "data"), filepath.Join(root, "away")
	must(t, os.Rename(data, away))
	if s.Compact(t.Context()) == nil {
		t.Fatal("files that are gone were compacted")
	}
	must(t, os.RemoveAll(data))
	must(t, os.Rename(away, data))

	must(t, s.Compact(t.Context()))
	if segments := slices.Collect(begin(t, s).View().Data(table.OID).Segments()); len(segments) != 1 {
		t.Errorf("the table has %d segments", len(segments))
	}
}
