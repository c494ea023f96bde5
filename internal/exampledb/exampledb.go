// Package exampledb spares the examples of the public packages the lines that
// open an engine and print a result. The root package's example shows those.
package exampledb

import (
	"context"
	"fmt"
	"os"

	"github.com/dfd-sql/dfd"
)

// Print runs each statement on a new engine with a scratch warehouse, and prints
// its rows or its error.
func Print(options dfd.Options, statements ...string) {
	if err := run(context.Background(), options, statements); err != nil {
		fmt.Println(err)
	}
}

func run(ctx context.Context, options dfd.Options, statements []string) (err error) {
	if options.Warehouse, err = os.MkdirTemp("", "warehouse"); err != nil {
		return err
	}
	defer os.RemoveAll(options.Warehouse)
	engine, err := dfd.Open(ctx, options)
	if err != nil {
		return err
	}
	defer engine.Close()
	session, err := engine.NewSession(ctx, dfd.SessionOptions{AsText: func(string) bool { return true }})
	if err != nil {
		return err
	}
	defer session.Close()
	for _, sql := range statements {
		rows, err := session.Query(ctx, sql)
		if err != nil {
			return err
		}
		for rows.Next() {
			fmt.Println(rows.RecordBatch().Columns())
		}
		if err := rows.Close(); err != nil {
			return err
		}
	}
	return nil
}
