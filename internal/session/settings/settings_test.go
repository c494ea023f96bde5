package settings

import (
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
)

// RESET assigns the text that SHOW gave, so the two must agree on every default.
func TestEveryDefaultCanBeAssigned(t *testing.T) {
	for d := range All() {
		if d.ReadOnly() {
			continue
		}
		values, err := Defaults().With(d.Name, d.Default)
		if err != nil || values.Of(d) != d.Default {
			t.Errorf("%s = %q: %v", d.Name, d.Default, err)
		}
	}
}

func TestWhatWouldChangeResultsIsRefused(t *testing.T) {
	for _, test := range []struct {
		name, value string
		want        pgerror.Code
	}{
		{"dfd.dialect", "mysql", ""},
		{"dfd.dialect", "oracle", pgerror.InvalidParameterValue},
		{"dfd.distribut", "always", pgerror.UndefinedObject},
		{"standard_conforming_strings", "off", pgerror.FeatureNotSupported},
		{"standard_conforming_strings", "TRUE", ""},
		{"client_encoding", "LATIN1", pgerror.FeatureNotSupported},
		{"session_authorization", "other", pgerror.CannotChangeParameter},
	} {
		if _, err := Defaults().With(test.name, test.value); pgerror.CodeOf(err) != test.want {
			t.Errorf("%s = %s: got %v, want %q", test.name, test.value, err, test.want)
		}
	}
}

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
