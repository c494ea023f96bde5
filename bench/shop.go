package main

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

//go:embed shop/tables.sql
var shopTables string

//go:embed shop/queries
var shopQueries embed.FS

// generateShop writes three million sales for each unit of scale, and the tables around them.
func generateShop(ctx context.Context, d duck, scale float64, dir string) error {
	err := d.exec(ctx,
		fmt.Sprintf("CREATE MACRO scaled(n) AS (n * %g)::BIGINT", scale),
		strings.ReplaceAll(shopTables, "{dir}", strings.ReplaceAll(dir, "'", "''")))
	if err != nil {
		return err
	}
	queries, err := fs.Sub(shopQueries, "shop/queries")
	if err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(dir, "queries"), queries)
}
