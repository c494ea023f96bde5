package database

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/types"
)

func TestUnreadableChildSaysWhyUntilItIsMended(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := t.TempDir()
		if err := os.CopyFS(lake, fstest.MapFS{
			"short.csv": {Data: []byte("a,b\n1,2\n3\n")}, "delta/_delta_log/0.json": {}, "delta/a.csv": {Data: []byte("a\n")},
		}); err != nil {
			t.Fatal(err)
		}
		db, err := Open(t.Context(), Config{Warehouse: t.TempDir(), Paths: []string{lake}})
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		columnsOf := func(name string) (int, error) {
			conn := db.Connect(catalog.DefaultDatabase)
			defer conn.Close()
			r, err := conn.Statement(Request{Identity: Superuser}).Relation(t.Context(), "public", name)
			if r == nil || err != nil {
				return 0, err
			}
			return len(r.Columns), nil
		}
		for name, cause := range map[string]string{"short": "line 3", "delta": "Delta Lake"} {
			if _, err := columnsOf(name); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("table %s gave the error %v, want one with %q", name, err, cause)
			}
		}
		if err := os.WriteFile(filepath.Join(lake, "short.csv"), []byte("a,b\n"), 0o666); err != nil {
			t.Fatal(err)
		}
		time.Sleep(30 * time.Second)
		if n, err := columnsOf("short"); n != 3 || err != nil {
			t.Errorf("the mended table has %d columns and the error %v, want two and the hidden one", n, err)
		}
	})
}

func TestNewChildOfAFolderAppears(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := t.TempDir()
		db, err := Open(t.Context(), Config{Warehouse: t.TempDir(), Paths: []string{lake}})
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		child := filepath.Join(lake, "late")
		var file bytes.Buffer
		w, err := parquet.NewWriter(&file, []parquet.Field{{Name: "a", Type: types.Int4}})
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(w.Close(), os.CopyFS(child, fstest.MapFS{"1.parquet": {Data: file.Bytes()}})); err != nil {
			t.Fatal(err)
		}
		time.Sleep(30 * time.Second)
		conn := db.Connect(catalog.DefaultDatabase)
		defer conn.Close()
		if r, err := conn.Statement(Request{Identity: Superuser}).Relation(t.Context(), "public", "late"); r == nil || err != nil {
			t.Errorf("there is no table for %s: %v", child, err)
		}
	})
}
