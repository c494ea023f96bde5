package feed_test

import (
	"fmt"
	"os"
	"testing"
	"testing/fstest"

	"example.com/dfd-examples/feed"
	"example.com/dfd-examples/internal/trio"
)

func TestEachLineIsReadOnce(t *testing.T) {
	folder, files := t.TempDir(), fstest.MapFS{}
	for i := range 60 {
		files[fmt.Sprintf("day%d/%d.log", i%7, i)] = &fstest.MapFile{Data: fmt.Appendf(nil, "start\norder %d\n", i)}
	}
	if err := os.CopyFS(folder, files); err != nil {
		t.Fatal(err)
	}
	engine := trio.Start(t, trio.InMemory(), feed.Extension())
	trio.Ask(t, engine, "CREATE EXTERNAL TABLE logs STORED AS lines LOCATION '"+folder+"'")
	for sql, want := range map[string]string{
		"SELECT count(*) || ' ' || count(DISTINCT line) FROM logs":                  "120 61",
		"SELECT line FROM logs WHERE path = '" + folder + "/day1/8.log' ORDER BY 1": "order 8\nstart",
	} {
		if got := trio.Ask(t, engine, sql); got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}
