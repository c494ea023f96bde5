package copier

import (
	"fmt"
	"testing"

	"github.com/dfd-sql/dfd/internal/charset"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/session/copydata"
	"github.com/dfd-sql/dfd/internal/session/export"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// describeFormat returns what a COPY of the columns a and b asks for, or its SQLSTATE.
func describeFormat(t *testing.T, text string) string {
	statements, err := sql.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	st := statements[0].Node.GetCopyStmt()
	columns := []copydata.Column{{Name: "a", Type: types.Int4}, {Name: "b", Type: types.Text}}
	c := Copier{Env: &function.Env{}, Charset: charset.UTF8}
	f, err := c.formatOf(st, columns, wantsFolder(st))
	switch {
	case err != nil:
		return string(pgerror.CodeOf(err))
	case f.Kind == export.Parquet:
		return fmt.Sprintf("parquet by %v", f.partitionBy)
	}
	return fmt.Sprintf("%q header=%t %s", f.Delimiter, f.Header == copydata.AnyHeader, f.Compression)
}

func TestOptions(t *testing.T) {
	for text, want := range map[string]string{
		"COPY t TO STDOUT":                               `'\t' header=false `,
		"COPY t TO 'x.csv.gz' (FORMAT csv)":              `',' header=false gzip`,
		"COPY t TO 'x/' (FORMAT csv, DELIMITER ';')":     `';' header=true `,
		"COPY t TO 'x.parquet'":                          "parquet by []",
		"COPY t TO 'x' (PARTITION_BY (b))":               "parquet by [1]",
		"COPY t TO 'x' (PARTITION_BY (a, b))":            "42P10",
		"COPY t TO 'x/' (OVERWRITE, APPEND)":             "42601",
		"COPY t TO STDOUT (FORMAT csv, FORMAT text)":     "42601",
		"COPY t TO STDOUT (FORMAT yaml)":                 "22023",
		"COPY t FROM STDIN (FORMAT csv, FORCE_NULL (c))": "42P10",
		"COPY t FROM STDIN (QUOTE '|')":                  "0A000",
	} {
		if got := describeFormat(t, text); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
