package files

import (
	"path"
	"strings"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/csv"
	"github.com/dfd-sql/dfd/internal/format/json"
	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	parquetName = "parquet"
	csvName     = "csv"
	jsonName    = "json"
	// notData is the format of files that sit beside data without being any.
	notData = "none"
)

func formatNamed(name string, options map[string]string) (format.Format, error) {
	switch name {
	case parquetName:
		return parquet.Format{}, nil
	case csvName:
		return csv.New(formatOptions(options))
	case jsonName:
		return json.New(formatOptions(options))
	}
	return nil, pgerror.Unsupported("the file format \"%s\"", name)
}

// isPlainText reports whether a file's name says only that it is text. Such a
// file is data if it is asked for, or if there is nothing else.
func isPlainText(file string) bool {
	name := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(file), ".gz"), ".zst")
	return strings.HasSuffix(name, ".txt") || strings.HasSuffix(name, ".log")
}

// formatOf returns the format that a file's name suggests, or "" if it suggests none.
func formatOf(file string) string {
	switch extension := strings.ToLower(path.Ext(file)); extension {
	case ".parquet", ".parq", ".pq":
		return parquetName
	case ".csv", ".tsv", ".tab", ".psv":
		return csvName
	case ".json", ".jsonl", ".ndjson":
		return jsonName
	case ".orc", ".avro", ".arrow", ".feather", ".xlsx", ".xls", ".ods":
		return extension[1:]
	case ".gz", ".zst":
		return formatOf(file[:len(file)-len(extension)])
	case ".crc", ".md", ".txt", ".sql", ".log", ".tmp", ".html", ".yaml", ".yml", ".ini", ".toml",
		".metadata", ".manifest", ".md5", ".sha1", ".sha256", ".lock", ".bak", ".crdownload", ".inprogress",
		".pdf", ".docx", ".png", ".jpg", ".jpeg", ".svg", ".py", ".r", ".sh", ".ipynb":
		return notData
	}
	return ""
}
