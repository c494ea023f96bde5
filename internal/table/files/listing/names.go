package listing

import (
	"path"
	"strings"

	"github.com/dfd-sql/dfd/internal/table"
)

// NotData is the format of files that sit beside data without being any.
const NotData = "none"

// isPlainText reports whether a file's name says only that it is text. Such a
// file is data if it is asked for, or if there is nothing else.
func isPlainText(file string) bool {
	name := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(file), ".gz"), ".zst")
	return strings.HasSuffix(name, ".txt") || strings.HasSuffix(name, ".log")
}

// FormatOf returns the format that a file's name suggests, or "" if it suggests none.
func FormatOf(file string) string {
	switch extension := strings.ToLower(path.Ext(file)); extension {
	case ".parquet", ".parq", ".pq":
		return table.Parquet
	case ".csv", ".tsv", ".tab", ".psv":
		return table.CSV
	case ".json", ".jsonl", ".ndjson":
		return table.JSON
	case ".xlsx", ".xlsm":
		return table.Excel
	case ".arrow", ".arrows", ".feather":
		return table.Arrow
	case ".avro":
		return table.Avro
	case ".orc", ".xls", ".xlsb", ".ods":
		return extension[1:]
	case ".gz", ".zst":
		return FormatOf(file[:len(file)-len(extension)])
	case ".crc", ".md", ".txt", ".sql", ".log", ".tmp", ".html", ".yaml", ".yml", ".ini", ".toml",
		".metadata", ".manifest", ".md5", ".sha1", ".sha256", ".lock", ".bak", ".crdownload", ".inprogress",
		".pdf", ".docx", ".png", ".jpg", ".jpeg", ".svg", ".py", ".r", ".sh", ".ipynb":
		return NotData
	}
	return ""
}
