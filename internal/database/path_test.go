package database

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/table/files"
	"github.com/dfd-sql/dfd/internal/types"
)

func TestNewChildOfAFolderAppears(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lake := t.TempDir()
		db, err := Open(t.Context(), Config{Warehouse: t.TempDir(), Paths: []string{lake}, Files: files.NewOpener(nil)})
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
		conn := db.Connect()
		defer conn.Close()
		if r, err := conn.Statement(Request{Identity: Superuser}).Relation(t.Context(), "public", "late"); r == nil || err != nil {
			t.Errorf("there is no table for %s: %v", child, err)
		}
	})
}
