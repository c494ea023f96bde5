package main

import (
	"context"
	"embed"
	"fmt"
	"os"
	"path/filepath"
)

//go:embed weblog/hits.sql
var weblogMacros string

//go:embed weblog/queries
var weblogQueries embed.FS

// generateWeblog writes ten million page views for each unit of scale, as Spark
// users would: compressed with zstd, in row groups of a million rows.
func generateWeblog(ctx context.Context, d duck, scale float64, dir string) error {
	total := int64(scale * 10_000_000)
	if err := d.exec(ctx, weblogMacros); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "hits"), 0o755); err != nil {
		return err
	}
	for first := int64(0); first < total; first += rowsPerFile {
		if err := d.exec(ctx, fmt.Sprintf(
			"COPY (FROM hits(%d, %d, %d)) TO %s (FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE %d)",
			first, min(first+rowsPerFile, total), total, quote(partFile(dir, "hits", first)), rowsPerFile)); err != nil {
			return err
		}
	}
	return copyQueries(weblogQueries, "weblog", dir)
}
