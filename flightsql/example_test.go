package flightsql_test

import (
	"context"
	"fmt"
	"net"
	"os"

	arrowsql "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/flightsql"
)

func ExampleServe() {
	ctx, stop := context.WithCancel(context.Background())
	warehouse := must(os.MkdirTemp("", "warehouse"))
	defer os.RemoveAll(warehouse)
	engine := must(dfd.Open(ctx, dfd.Options{Warehouse: warehouse}))
	defer engine.Close()

	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	served := make(chan error)
	go func() { served <- flightsql.Serve(ctx, listener, engine, flightsql.Options{}) }()

	// Any Flight SQL client will do. This is Arrow's own.
	client := must(arrowsql.NewClient(listener.Addr().String(), nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer client.Close()
	info := must(client.Execute(ctx, "SELECT i * i AS square FROM generate_series(1, 4) AS i"))
	rows := must(client.DoGet(ctx, info.Endpoint[0].Ticket))
	defer rows.Release()
	for rows.Next() {
		fmt.Println(rows.RecordBatch().Column(0))
	}

	stop()
	fmt.Println(<-served)
	// Output:
	// [1 4 9 16]
	// <nil>
}
