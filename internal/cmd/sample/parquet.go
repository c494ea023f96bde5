package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// A column is a Parquet column with no NULLs, and the means to write its values.
type column struct {
	name     string
	logical  schema.LogicalType
	physical parquet.Type
	write    func(file.ColumnChunkWriter) error
}

// A batchWriter is arrow-go's column writer for the physical type T.
type batchWriter[T any] interface {
	WriteBatch(values []T, definitionLevels, repetitionLevels []int16) (int64, error)
}

func newColumn[T any](name string, logical schema.LogicalType, physical parquet.Type, values []T) column {
	return column{name, logical, physical, func(w file.ColumnChunkWriter) error {
		_, err := w.(batchWriter[T]).WriteBatch(values, nil, nil)
		return err
	}}
}

func integerColumn(name string, values []int) column {
	return newColumn(name, schema.NewIntLogicalType(32, true), parquet.Types.Int32,
		fill(len(values), func(i int) int32 { return int32(values[i]) }))
}

func textColumn(name string, values []string) column {
	return newColumn(name, schema.StringLogicalType{}, parquet.Types.ByteArray,
		fill(len(values), func(i int) parquet.ByteArray { return []byte(values[i]) }))
}

func moneyColumn(name string, cents []int64) column {
	return newColumn(name, schema.NewDecimalLogicalType(12, 2), parquet.Types.Int64, cents)
}

func dateColumn(name string, values []time.Time) column {
	const secondsPerDay = 24 * 60 * 60
	return newColumn(name, schema.DateLogicalType{}, parquet.Types.Int32,
		fill(len(values), func(i int) int32 { return int32(values[i].Unix() / secondsPerDay) }))
}

func timestampColumn(name string, values []time.Time) column {
	return newColumn(name, schema.NewTimestampLogicalType(false, schema.TimeUnitMicros), parquet.Types.Int64,
		fill(len(values), func(i int) int64 { return values[i].UnixMicro() }))
}

// writeFile writes the columns as one row group. It leaves a file alone that is
// already right, because a running server may be reading it.
func writeFile(path string, columns []column) error {
	data, err := encode(columns)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

func encode(columns []column) ([]byte, error) {
	const unset = -1 // for a type's length and a field's ID
	var fields schema.FieldList
	for _, c := range columns {
		field, err := schema.NewPrimitiveNodeLogical(c.name, parquet.Repetitions.Required, c.logical, c.physical, unset, unset)
		if err != nil {
			return nil, err
		}
		fields = append(fields, field)
	}
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, fields, unset)
	if err != nil {
		return nil, err
	}
	var buf bytes.Buffer
	w := file.NewParquetWriter(&buf, root,
		file.WithWriterProps(parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy))))
	group, err := w.AppendRowGroupChecked()
	if err != nil {
		return nil, err
	}
	for _, c := range columns {
		chunk, err := group.NextColumn()
		if err != nil {
			return nil, err
		}
		if err := c.write(chunk); err != nil {
			return nil, err
		}
	}
	err = errors.Join(group.Close(), w.Close())
	return buf.Bytes(), err
}
