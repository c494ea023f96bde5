package charset

import "testing"

func TestANameIsFoundInAnySpelling(t *testing.T) {
	for name, want := range map[string]string{
		"'utf-8'": "UTF8", "Unicode": "UTF8", "sql_ascii": "SQL_ASCII", "ISO-8859-1": "LATIN1",
		"windows-1252": "WIN1252", "iso 8859.5": "ISO_8859_5",
	} {
		if c, err := Named(name); err != nil || c.Name != want {
			t.Errorf("%s gave %v, %v", name, c, err)
		}
	}
	if c, err := Named("-"); err == nil {
		t.Errorf("a name without letters gave %v", c)
	}
}
