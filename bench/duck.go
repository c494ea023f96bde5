package main

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	_ "github.com/duckdb/duckdb-go/v2" // registers the driver
)

// duck is an in-process DuckDB that divides and orders as PostgreSQL does.
type duck struct{ db *sql.DB }

func openDuck(ctx context.Context, threads int) (duck, error) {
	db, err := sql.Open("duckdb", "")
	if err != nil {
		return duck{}, err
	}
	db.SetMaxOpenConns(1) // settings are per connection
	d := duck{db}
	return d, d.exec(ctx,
		"SET autoinstall_known_extensions = false",
		"SET integer_division = true",
		"SET default_null_order = 'nulls_last_on_asc_first_on_desc'",
		"SET TimeZone = 'UTC'",
		"SET parquet_metadata_cache = true",
		fmt.Sprintf("SET threads = %d", threads))
}

func (d duck) exec(ctx context.Context, statements ...string) error {
	for _, s := range statements {
		if _, err := d.db.ExecContext(ctx, s); err != nil {
			return fmt.Errorf("DuckDB: %s: %w", s, err)
		}
	}
	return nil
}

// query returns every row of q and the time until the last one arrived.
func (d duck) query(ctx context.Context, q string) ([][]any, time.Duration, error) {
	start := time.Now()
	rows, err := d.db.QueryContext(ctx, q)
	if err != nil {
		return nil, 0, fmt.Errorf("DuckDB: %w", err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, 0, err
	}
	var all [][]any
	targets := make([]any, len(columns))
	for rows.Next() {
		row := make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, 0, err
		}
		all = append(all, row)
	}
	return all, time.Since(start), rows.Err()
}

func printDuck(ctx context.Context, statements []string) error {
	d, err := openDuck(ctx, 2)
	if err != nil {
		return err
	}
	for _, s := range statements {
		rows, _, err := d.query(ctx, s)
		if err != nil {
			return err
		}
		for _, row := range rows {
			fmt.Println(row...)
		}
	}
	return nil
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }
