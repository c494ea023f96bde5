package querylog

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/objstore"
)

func TestEachEntryCountsOnceAndReplacedFilesLinger(t *testing.T) {
	now := time.Unix(10_000, 0)
	object := func(name string, age time.Duration) objstore.Object {
		return objstore.Object{Path: "queries/" + name + ".parquet", Modified: now.Add(-age)}
	}
	current, garbage := classify([]objstore.Object{
		object("A-0-5-20000", time.Hour), object("A-5-9-20001", time.Hour), object("A-0-9-20001", time.Hour),
		object("A-9-12-20002", time.Hour), object("A-12-13-20003", time.Hour), object("A-9-13-20003", time.Second),
		object("A-13-14-20004", 0),
		object("B-0-3-20000", 0), object("B-0-4-20000", 0), // a write that was repeated
		object("C-0-1-9999", 0), object("D-0-1-100", 0), object("notes", time.Hour),
	}, now)
	names := func(files []file) (names []string) {
		for _, f := range files {
			names = append(names, strings.TrimSuffix(f.name(), ".parquet"))
		}
		return names
	}
	if want := []string{"A-0-9-20001", "A-9-13-20003", "A-13-14-20004", "B-0-4-20000"}; !slices.Equal(names(current), want) {
		t.Errorf("the current files are %v", names(current))
	}
	if want := []string{"A-0-5-20000", "A-5-9-20001", "D-0-1-100"}; !slices.Equal(names(garbage), want) {
		t.Errorf("the garbage is %v", names(garbage))
	}
}
