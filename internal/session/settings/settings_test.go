package settings

import (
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
		{"client_encoding", "SJIS", pgerror.FeatureNotSupported},
		{"session_authorization", "other", pgerror.CannotChangeParameter},
	} {
		if _, err := Defaults().With(test.name, test.value); pgerror.CodeOf(err) != test.want {
			t.Errorf("%s = %s: got %v, want %q", test.name, test.value, err, test.want)
		}
	}
}
