package metrics_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/source"
	"github.com/dfd-sql/dfd/source/metrics"
)

// catalog is a metastore that knows which metric each split holds.
type catalog map[string]string

func (catalog) Describe(context.Context, metrics.DescribeRequest) (metrics.Summary, error) {
	return metrics.Summary{Tags: []arrow.Field{{Name: "host", Type: arrow.BinaryTypes.String}}}, nil
}

func (c catalog) List(_ context.Context, req metrics.ListRequest) (splits []metrics.Split, _ error) {
	for path, metric := range c {
		if len(req.Metrics) == 0 || slices.Contains(req.Metrics, metric) {
			splits = append(splits, metrics.Split{Path: path})
		}
	}
	return splits, nil
}

func ExampleNew() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "metrics")
	check(err)
	defer os.RemoveAll(dir)

	// The second split does not exist, and no query for cpu opens it.
	cpu := filepath.Join(dir, "cpu.parquet")
	published := catalog{cpu: "cpu", filepath.Join(dir, "memory.parquet"): "memory"}
	engine, err := dfd.Open(ctx, dfd.Options{
		Warehouse:  filepath.Join(dir, "warehouse"),
		Extensions: []dfd.Extension{{Name: "catalog", Formats: map[string]source.Format{"metrics": metrics.New(published)}}},
	})
	check(err)
	defer engine.Close()
	session, err := engine.NewSession(ctx, dfd.SessionOptions{})
	check(err)
	defer session.Close()

	_, err = session.Exec(ctx, `
		COPY (SELECT 'cpu' AS metric_name, 60 AS timestamp_secs, 0.5 AS value, 'a1' AS host) TO '`+cpu+`';
		CREATE EXTERNAL TABLE points STORED AS metrics LOCATION 'production'`)
	check(err)
	rows, err := session.Query(ctx, "SELECT host, value FROM points WHERE metric_name = 'cpu'")
	check(err)
	for rows.Next() {
		fmt.Println(rows.RecordBatch().Columns())
	}
	check(rows.Close())
	// Output: [["a1"] [0.5]]
}
