package dfd_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dfd-sql/dfd"
)

func Example() {
	warehouse, err := os.MkdirTemp("", "warehouse")
	check(err)
	defer os.RemoveAll(warehouse)

	ctx := context.Background()
	engine, err := dfd.Open(ctx, dfd.Options{Warehouse: warehouse})
	check(err)
	defer engine.Close()
	session, err := engine.NewSession(ctx, dfd.SessionOptions{})
	check(err)
	defer session.Close()

	rows, err := session.Query(ctx, "SELECT i, i * 1.5 AS more FROM generate_series(1, $1::int) i", 3)
	check(err)
	for rows.Next() {
		batch := rows.RecordBatch()
		fmt.Println(batch.Column(0), batch.ColumnName(1), batch.Column(1).DataType().Name())
	}
	check(rows.Close())
	// Output: [1 2 3] more decimal
}

func ExampleEngine_Serve() {
	warehouse, err := os.MkdirTemp("", "warehouse")
	check(err)
	defer os.RemoveAll(warehouse)

	ctx, stop := context.WithCancel(context.Background())
	engine, err := dfd.Open(ctx, dfd.Options{Warehouse: warehouse, Settings: map[string]string{"TimeZone": "Asia/Tokyo"}})
	check(err)
	defer engine.Close()

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	var serving sync.WaitGroup
	serving.Go(func() { check(engine.Serve(ctx, listener)) })
	defer serving.Wait()
	defer stop()

	conn, err := pgconn.Connect(ctx, "postgres://me@"+listener.Addr().String())
	check(err)
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, "SELECT sum(i), current_setting('TimeZone') FROM generate_series(1, 100) i").ReadAll()
	check(err)
	fmt.Printf("%s\n", results[0].Rows[0])
	// Output: [5050 Asia/Tokyo]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
