// Scaling counts what a workload costs on clusters of up to 100 nodes, for "make scaling".
//
//	scaling [-nodes 4,25,100] [-set NAME=VALUE]... FOLDER
//
// The folder is one that the race's generator has made: a folder for each table,
// and the queries in "queries". Each answer must be the same as on one node. All
// nodes run in this process, on the in-memory transport, so the figures are counts
// and never times. Every query is made to use every node, however small the data.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/inmem"
)

func main() {
	nodes := flag.String("nodes", "4,25,100", "the sizes of the clusters, between commas")
	// A link that is said to be fast is not measured, which would change the plans and count as messages.
	settings := []string{"dfd.distribute=always", "dfd.link_speed=100000"}
	w := workload{settings: settings, answers: map[string][]string{}}
	flag.Func("set", "a setting, as NAME=VALUE", func(setting string) error {
		w.settings = append(w.settings, setting)
		return nil
	})
	flag.Parse()
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	w.folder = flag.Arg(0)
	if err := w.report(context.Background(), os.Stdout, strings.Split(*nodes, ",")); err != nil {
		fmt.Fprintln(os.Stderr, "scaling:", err)
		os.Exit(1)
	}
}

type workload struct {
	folder   string
	settings []string
	// answers has the first that each query has given.
	answers map[string][]string
}

func (w workload) report(ctx context.Context, out io.Writer, sizes []string) error {
	if _, err := w.measure(ctx, 1); err != nil {
		return fmt.Errorf("on one node: %w", err)
	}
	fmt.Fprintln(out, "| Nodes | Tasks | Streams of the busiest node | Frames | Rows sent, MB | "+
		"Coordinator: rows received, MB | messages | messages, MB | Passed on by peers, MB |")
	fmt.Fprintln(out, "|---|---|---|---|---|---|---|---|---|")
	for _, text := range sizes {
		size, err := strconv.Atoi(text)
		if err != nil || size < 1 {
			return fmt.Errorf("%q is not a number of nodes", text)
		}
		c, err := w.measure(ctx, size)
		if err != nil {
			return fmt.Errorf("on %d nodes: %w", size, err)
		}
		megabytes := func(bytes int64) float64 { return float64(bytes) / (1 << 20) }
		fmt.Fprintf(out, "| %d | %d | %d | %d | %.1f | %.1f | %d | %.1f | %.1f |\n",
			size, c.tasks, c.mostStreams(), c.frames, megabytes(c.rowBytes), megabytes(c.coordinatorRowBytes),
			c.messages, megabytes(c.messageBytes), megabytes(c.peerBytes))
	}
	return nil
}

// measure runs each query once, on a new cluster.
func (w workload) measure(ctx context.Context, size int) (*counts, error) {
	tables, _ := filepath.Glob(filepath.Join(w.folder, "*"))
	tables = slices.DeleteFunc(tables, func(path string) bool { return filepath.Base(path) == "queries" })
	warehouse, err := os.MkdirTemp("", "dfd-scaling-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(warehouse)

	members := make(transport.Fixed, size)
	for i := range members {
		members[i].Node = transport.Node{Name: strconv.Itoa(i), Address: strconv.Itoa(i)}
	}
	network, c := inmem.NewNetwork(), &counts{coordinator: members[size-1].Name, streams: map[string]int{}}
	var engine *dfd.Engine
	for _, m := range members {
		cluster := dfd.Cluster{Name: m.Name, Membership: members, Transport: counted{network, c, m.Name}}
		options := dfd.Options{
			Warehouse: warehouse, Threads: 1,
			Cluster: func(dfd.NodeInfo) (dfd.Cluster, error) { return cluster, nil },
		}
		if m.Name == c.coordinator {
			options.Paths = tables // workers never read the catalog
		}
		if engine, err = dfd.Open(ctx, options); err != nil {
			return nil, err
		}
		defer engine.Close()
		network.Register(m.Address, engine.Worker())
	}
	c.tasks, err = w.runAll(ctx, engine)
	return c, err
}

// runAll runs the queries, and returns how many tasks they had.
func (w workload) runAll(ctx context.Context, engine *dfd.Engine) (tasks int, err error) {
	files, _ := filepath.Glob(filepath.Join(w.folder, "queries", "*.sql"))
	if len(files) == 0 {
		return 0, fmt.Errorf("%s has no queries/*.sql", w.folder)
	}
	session, err := engine.NewSession(ctx, dfd.SessionOptions{})
	if err != nil {
		return 0, err
	}
	defer session.Close()
	for _, setting := range w.settings {
		if _, err := session.Exec(ctx, "SET "+setting); err != nil {
			return 0, err
		}
	}
	for _, file := range files {
		if err := w.check(ctx, session, file); err != nil {
			return 0, fmt.Errorf("%s: %w", file, err)
		}
	}
	sum, err := answerOf(ctx, session, "SELECT sum(tasks) FROM dfd.queries")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(sum[0])
}

// check runs the query in a file, and compares its answer with the first that it gave.
func (w workload) check(ctx context.Context, session *dfd.Session, file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	got, err := answerOf(ctx, session, string(text))
	if err != nil {
		return err
	}
	if want, known := w.answers[file]; known {
		return compare(got, want)
	}
	w.answers[file] = got
	return nil
}
