// Scaling counts what a workload costs on clusters of 2 to 16 nodes, for "make scaling".
//
//	scaling FOLDER
//
// The folder is one that the race's generator has made: a folder for each table,
// and the queries in "queries". All nodes run in this process, on the in-memory
// transport, so the figures are counts and never times.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/inmem"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: scaling FOLDER")
		os.Exit(2)
	}
	if err := report(context.Background(), os.Stdout, os.Args[1], 2, 4, 8, 16); err != nil {
		fmt.Fprintln(os.Stderr, "scaling:", err)
		os.Exit(1)
	}
}

func report(ctx context.Context, out io.Writer, folder string, sizes ...int) error {
	fmt.Fprintln(out, "| Nodes | Tasks | Connections | Streams | Rows sent, MB | Coordinator: rows received, MB | Messages | Messages, MB |")
	fmt.Fprintln(out, "|---|---|---|---|---|---|---|---|")
	for _, size := range sizes {
		c, err := measure(ctx, folder, size)
		if err != nil {
			return fmt.Errorf("on %d nodes: %w", size, err)
		}
		megabytes := func(bytes int64) float64 { return float64(bytes) / (1 << 20) }
		fmt.Fprintf(out, "| %d | %d | %d | %d | %.0f | %.0f | %d | %.1f |\n", size, c.tasks, len(c.connections), c.streams,
			megabytes(c.rowBytes), megabytes(c.coordinatorRowBytes), c.messages, megabytes(c.messageBytes))
	}
	return nil
}

// measure runs each query once, on a new cluster.
func measure(ctx context.Context, folder string, size int) (*counts, error) {
	queries, _ := filepath.Glob(filepath.Join(folder, "queries", "*.sql"))
	tables, _ := filepath.Glob(filepath.Join(folder, "*"))
	tables = slices.DeleteFunc(tables, func(path string) bool { return filepath.Base(path) == "queries" })
	if len(queries) == 0 {
		return nil, fmt.Errorf("%s has no queries/*.sql", folder)
	}
	warehouse, err := os.MkdirTemp("", "dfd-scaling-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(warehouse)

	members := make(transport.Fixed, size)
	for i := range members {
		members[i].Node = transport.Node{Name: strconv.Itoa(i), Address: strconv.Itoa(i)}
	}
	network, c := inmem.NewNetwork(), &counts{coordinator: members[size-1].Name, connections: map[[2]string]bool{}}
	var engine *dfd.Engine
	for _, m := range members {
		cluster := dfd.Cluster{Name: m.Name, Membership: members, Transport: counted{network, c, m.Name}}
		engine, err = dfd.Open(ctx, dfd.Options{
			Warehouse: warehouse, Paths: tables, Threads: 1,
			Cluster: func(dfd.NodeInfo) (dfd.Cluster, error) { return cluster, nil },
		})
		if err != nil {
			return nil, err
		}
		defer engine.Close()
		network.Register(m.Address, engine.Worker())
	}
	c.tasks, err = runAll(ctx, engine, queries)
	return c, err
}

// runAll runs the queries in some files, and returns how many tasks they had.
func runAll(ctx context.Context, engine *dfd.Engine, files []string) (tasks int64, err error) {
	session, err := engine.NewSession(ctx, dfd.SessionOptions{})
	if err != nil {
		return 0, err
	}
	defer session.Close()
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err == nil {
			_, err = session.Exec(ctx, string(text))
		}
		if err != nil {
			return 0, fmt.Errorf("%s: %w", file, err)
		}
	}
	rows, err := session.Query(ctx, "SELECT sum(tasks) FROM dfd.queries")
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	if !rows.Next() {
		return 0, rows.Err()
	}
	return rows.RecordBatch().Column(0).(*array.Int64).Value(0), nil
}
