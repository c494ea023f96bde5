package parse

import (
	"strings"
	"testing"
)

func TestNormalize(t *testing.T) {
	got := Normalize("SELECT  a, 'x' /* why */ FROM t\n WHERE b IN (1.5, $2)")
	if want := "SELECT a, $3 FROM t WHERE b IN ($4, $2)"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestMaskLiteralsLeavesNoSecret(t *testing.T) {
	for text, start := range map[string]string{
		"ALTER ROL a WITH 'hunter2'":         "ALTER ROL a WITH",
		`ALTER ROL a WITH "hunter2"`:         "ALTER ROL a WITH",
		"ALTER ROLE a PASWORD hunter2":       "ALTER ROLE a PASWORD",
		"ALTER ROLE a PASSWORD ‘hunter2’":    "ALTER ROLE a PASSWORD",
		"SELEKT 'it's hunter2":               "SELEKT",
		"SELEKT 'a'hunter2'b'":               "SELEKT",
		"SELEKT $$hunter2":                   "SELEKT",
		"SELEKT U&'hunter2' -- hunter2":      "SELEKT",
		"SELEKT E'\\'hunter2' /* hunter2":    "SELEKT",
		"psql postgres://a:hunter2@host/db":  "psql",
		"SELEKT 1 FROM t WHERE é = 'hunter2": "SELEKT '********' FROM t WHERE é =",
	} {
		if got := MaskLiterals(text); strings.Contains(got, "hunter") || !strings.HasPrefix(got, start) {
			t.Errorf("%s became %s", text, got)
		}
	}
}
