package objstore

import "testing"

func TestRedactDropsWhatMayBeSecret(t *testing.T) {
	for text, want := range map[string]string{
		"FROM 'https://u:p@host/a@b.csv?sig=1&x=@' x": "FROM 'https://host/a@b.csv' x",
		`"s3://id:se/cret@bucket/key"`:                `"s3://bucket/key"`,
		"s3://bucket/a@b/part-?.parquet":              "s3://bucket/a@b/part-?.parquet",
		"abfss://c@a.dfs.core.windows.net/p-?.csv":    "abfss://c@a.dfs.core.windows.net/p-?.csv",
		"postgres://u:pass/word@host:5432/db":         "postgres://host:5432/db",
		"postgres://host:5432/db?user=a@b":            "postgres://host:5432/db?user=a@b",
		"az://c/p-?.csv?sv=1&sig=x&se=2":              "az://c/p-?.csv",
		"/data/a?.csv and file:///a@b?":               "/data/a?.csv and file:///a@b?",
	} {
		if got := Redact(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
