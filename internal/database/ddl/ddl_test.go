package ddl

import (
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
)

func TestCommandName(t *testing.T) {
	for text, want := range map[string]string{
		"create or replace function f()":      "CREATE OR REPLACE FUNCTION",
		"/* why */ -- not\n drop\n trigger t": "DROP TRIGGER",
		"listen news":                         "LISTEN",
	} {
		if got := commandName(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestRenamingAColumnLeavesOtherWordsAlone(t *testing.T) {
	got, err := renameIn("lower(lower) <> 'lower'", "lower", "Low")
	if want := `lower("Low") <> 'lower'`; got != want || err != nil {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

func TestOnlyTheLocalesThatBehaveLikeOursAreTaken(t *testing.T) {
	for _, c := range []struct {
		options databaseOptions
		taken   bool
	}{
		{databaseOptions{}, true},
		{databaseOptions{"locale": "C.utf8"}, true},
		{databaseOptions{"lc_collate": "C", "lc_ctype": "C"}, true},
		{databaseOptions{"locale": "C", "builtin_locale": "C.UTF-8"}, true},
		{databaseOptions{"locale": "C"}, false},
		{databaseOptions{"locale_provider": "libc", "lc_ctype": "C"}, false},
		{databaseOptions{"lc_collate": "sv_SE.UTF-8"}, false},
	} {
		err := c.options.checkLocale()
		if c.taken && err != nil || !c.taken && pgerror.CodeOf(err) != pgerror.FeatureNotSupported {
			t.Errorf("%v: got %v", c.options, err)
		}
	}
}
