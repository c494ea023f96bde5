package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"
)

func TestShopIsCompleteAndRepeatable(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	for _, dir := range []string{first, second} {
		if err := writeShop(dir); err != nil {
			t.Fatal(err)
		}
	}
	for name, rows := range map[string]int64{
		"customers/customers.parquet": 5_000,
		"products/products.parquet":   200,
		"orders/2025-q1.parquet":      50_000,
		"orders/2025-q4.parquet":      50_000,
	} {
		data := read(t, first, name)
		if !bytes.Equal(data, read(t, second, name)) {
			t.Errorf("%s differs between runs", name)
		}
		r, err := file.NewParquetReader(bytes.NewReader(data))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if r.NumRows() != rows {
			t.Errorf("%s has %d rows, want %d", name, r.NumRows(), rows)
		}
	}
}

func read(t *testing.T, dir, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}
