package objstore

import (
	"os"
	"testing"
	"time"
)

func TestARewrittenFileIsNoticedButACopyIsNot(t *testing.T) {
	original, duplicate := Join(t.TempDir(), "f"), Join(t.TempDir(), "f")
	write := func(path string, at int64) Object {
		if err := (Disk{}).Put(t.Context(), PutRequest{Path: path, Data: []byte("abc")}); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Unix(at, 0)); err != nil {
			t.Fatal(err)
		}
		o, _ := Disk{}.Stat(t.Context(), StatRequest{Path: path})
		return o
	}
	listed := write(original, 1)
	write(original, 2)
	write(duplicate, 2)
	for path, opens := range map[string]bool{original: false, duplicate: true} {
		r, err := Disk{}.Open(t.Context(), OpenRequest{Path: path, Version: listed.Version, Size: listed.Size})
		if (err == nil) != opens {
			t.Errorf("%s: %v", path, err)
		} else if opens {
			r.Close()
		}
	}
}
