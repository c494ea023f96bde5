package main

import (
	"context"
	"embed"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

//go:embed shop/tables.sql
var shopTables string

//go:embed shop/queries
var shopQueries embed.FS

// shopFolder is how the script names the folder of a table.
var shopFolder = regexp.MustCompile(`TO \{[a-z]+\}`)

// generateShop writes three million sales for each unit of scale, and the tables around them.
func generateShop(ctx context.Context, d duck, scale float64, dir string) error {
	script := shopFolder.ReplaceAllStringFunc(shopTables, func(target string) string {
		return "TO " + quote(filepath.Join(dir, strings.Trim(target, "TO {}")))
	})
	if err := d.exec(ctx, fmt.Sprintf("CREATE MACRO scaled(n) AS (n * %g)::BIGINT", scale), script); err != nil {
		return err
	}
	return copyQueries(shopQueries, "shop", dir)
}
