// Embedding runs a query on some files, with no server, and prints the result as JSON:
//
//	go run ./embedding 'SELECT count(*) FROM events' events/
package main

import (
	"context"
	"io"
	"log"
	"os"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: embedding SQL [PATH...]")
	}
	if err := run(context.Background(), os.Stdout, os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, sql string, paths []string) error {
	warehouse, err := os.MkdirTemp("", "warehouse")
	if err != nil {
		return err
	}
	defer os.RemoveAll(warehouse)

	engine, err := dfd.Open(ctx, dfd.Options{Warehouse: warehouse, Paths: paths, MemoryLimit: 1 << 30})
	if err != nil {
		return err
	}
	defer engine.Close()

	session, err := engine.NewSession(ctx, dfd.SessionOptions{})
	if err != nil {
		return err
	}
	defer session.Close()

	rows, err := session.Query(ctx, sql)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := array.RecordToJSON(rows.RecordBatch(), out); err != nil {
			return err
		}
	}
	return rows.Err()
}
