package text

import (
	"slices"
	"testing"
)

func TestSplitNames(t *testing.T) {
	for text, want := range map[string][]string{
		` A , "B, ""c""",É`: {"a", `B, "c"`, "É"}, `""`: {""},
		"a,": nil, "a, ": nil, ",a": nil, "a b": nil, `"a`: nil,
	} {
		if got, ok := SplitNames(text, ','); ok != (want != nil) || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v; want %q", text, got, ok, want)
		}
	}
}
