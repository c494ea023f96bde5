package objstore

import (
	"errors"
	"os"
	"testing"
	"time"
)

func TestAListingSweepsWhatACrashLeft(t *testing.T) {
	dir := t.TempDir()
	var writers [2]*diskWriter
	for i := range writers {
		w, err := Disk{}.Create(t.Context(), CreateRequest{Path: Join(dir, "f")})
		if err != nil {
			t.Fatal(err)
		}
		writers[i] = w.(*diskWriter)
	}
	live, crashed := writers[0], writers[1]
	recent, old := Join(dir, pendingPrefix+"elsewhere-1"), Join(dir, pendingPrefix+"elsewhere-2")
	err := errors.Join(crashed.pending.Close(), os.WriteFile(recent, nil, 0o600), os.WriteFile(old, nil, 0o600),
		os.Chtimes(old, time.Time{}, time.Now().Add(-2*foreignPatience)))
	if listed, listErr := (Disk{}).List(t.Context(), ListRequest{Path: dir}); errors.Join(err, listErr) != nil || len(listed) > 0 {
		t.Fatal(listed, err, listErr)
	}
	for path, kept := range map[string]bool{live.pending.Name(): true, crashed.pending.Name(): false, recent: true, old: false} {
		if _, err := os.Stat(path); (err == nil) != kept {
			t.Errorf("%s: %v", path, err)
		}
	}
	if _, err := live.Commit(); err != nil {
		t.Error(err)
	}
}
