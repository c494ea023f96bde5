package exchange

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dfd-sql/dfd/internal/exec/spill"
)

// writeRecord stores record as an Arrow stream of its own, and releases it.
func writeRecord(file *spill.File, record arrow.RecordBatch) (spill.Extent, error) {
	defer record.Release()
	var encoded bytes.Buffer
	if err := ipc.NewWriter(&encoded, ipc.WithSchema(record.Schema())).Write(record); err != nil {
		return spill.Extent{}, err
	}
	return file.Write(encoded.Bytes())
}

// readRecord returns a record that the caller releases.
func readRecord(file *spill.File, at spill.Extent) (arrow.RecordBatch, error) {
	encoded := make([]byte, at.Length)
	if err := file.Read(at, encoded); err != nil {
		return nil, err
	}
	r, err := ipc.NewReader(bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	defer r.Release()
	record, err := r.Read()
	if err != nil {
		return nil, err
	}
	record.Retain()
	return record, nil
}
