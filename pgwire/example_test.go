package pgwire_test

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

// A program reaches Serve through its engine.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	warehouse, err := os.MkdirTemp("", "warehouse")
	check(err)
	defer os.RemoveAll(warehouse)
	ctx, stop := context.WithCancel(context.Background())
	engine, err := dfd.Open(ctx, dfd.Options{Warehouse: warehouse})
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
	fmt.Println(conn.ParameterStatus("client_encoding"), conn.ParameterStatus("TimeZone"))
	// Output: UTF8 UTC
}
