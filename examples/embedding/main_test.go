package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestQueriesAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "costs.csv")
	if err := os.WriteFile(path, []byte("item,cost\ntea,3\nrice,4\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	err := run(t.Context(), &out, "SELECT item FROM costs ORDER BY cost DESC", []string{path})
	if want := "{\"item\":\"rice\"}\n{\"item\":\"tea\"}\n"; err != nil || out.String() != want {
		t.Errorf("got %q and the error %v, want %q", &out, err, want)
	}
}
