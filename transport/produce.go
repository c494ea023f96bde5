package transport

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
)

// RecordWriter encodes records, as Arrow's IPC and Flight writers do.
type RecordWriter interface {
	Write(record arrow.RecordBatch) error
	// Close marks the end of the stream.
	Close() error
}

// Produce is the serving end of [Connection.Execute]: it copies a partition from
// a worker to a new writer. It closes the writer only if the partition is
// complete, so that a failure never looks like the end.
func Produce(ctx context.Context, worker Worker, req OpenRequest, partition int, newWriter func(*arrow.Schema) RecordWriter) error {
	records, err := worker.Execute(ctx, req, partition)
	if err != nil {
		return err
	}
	defer records.Release()
	w := newWriter(records.Schema())
	for records.Next() {
		if err := w.Write(records.RecordBatch()); err != nil {
			return err
		}
	}
	if err := records.Err(); err != nil {
		return err
	}
	return w.Close()
}
