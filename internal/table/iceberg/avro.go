package iceberg

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/dfd-sql/dfd/internal/types"
)

// This file has the records of manifests and manifest lists of version 2, with all that a
// writer must put in them or carry over. Readers find their fields by ID, and not by name.

// The statuses of the entries whose files are live.
const (
	statusExisting = 0
	statusAdded    = 1
)

// fullEntry is a record of a manifest.
type fullEntry struct {
	Status int32 `avro:"status"`
	// In an entry that is added, these may be nil for those of its manifest.
	Snapshot     *int64   `avro:"snapshot_id"`
	Sequence     *int64   `avro:"sequence_number"`
	FileSequence *int64   `avro:"file_sequence_number"`
	File         fullFile `avro:"data_file"`
}

type fullFile struct {
	Content   int32            `avro:"content"`
	Path      string           `avro:"file_path"`
	Format    string           `avro:"file_format"`
	Partition avro.ArrayRecord `avro:"partition"`
	Rows      int64            `avro:"record_count"`
	Size      int64            `avro:"file_size_in_bytes"`
	Sizes     *[]pair[int64]   `avro:"column_sizes"`
	Values    *[]pair[int64]   `avro:"value_counts"`
	Nulls     *[]pair[int64]   `avro:"null_value_counts"`
	NaNs      *[]pair[int64]   `avro:"nan_value_counts"`
	Lower     *[]pair[[]byte]  `avro:"lower_bounds"`
	Upper     *[]pair[[]byte]  `avro:"upper_bounds"`
	Key       *[]byte          `avro:"key_metadata"`
	Splits    *[]int64         `avro:"split_offsets"`
	KeyIDs    *[]int32         `avro:"equality_ids"`
	Order     *int32           `avro:"sort_order_id"`
	Target    *string          `avro:"referenced_data_file"`

	// partition has the values of Partition in the form of bounds.
	partition []partitionValue
}

// listRecord is a record of a manifest list.
type listRecord struct {
	Path          string          `avro:"manifest_path"`
	Length        int64           `avro:"manifest_length"`
	Spec          int32           `avro:"partition_spec_id"`
	Content       int32           `avro:"content"`
	Sequence      int64           `avro:"sequence_number"`
	LeastSequence int64           `avro:"min_sequence_number"`
	Snapshot      int64           `avro:"added_snapshot_id"`
	AddedFiles    int32           `avro:"added_files_count"`
	ExistingFiles int32           `avro:"existing_files_count"`
	DeletedFiles  int32           `avro:"deleted_files_count"`
	AddedRows     int64           `avro:"added_rows_count"`
	ExistingRows  int64           `avro:"existing_rows_count"`
	DeletedRows   int64           `avro:"deleted_rows_count"`
	Partitions    *[]fieldSummary `avro:"partitions"`
}

func required(id int32, name, avroType string) string {
	return fmt.Sprintf(`{"name":%q,"type":%s,"field-id":%d}`, name, avroType, id)
}

func optional(id int32, name, avroType string) string {
	return fmt.Sprintf(`{"name":%q,"type":["null",%s],"default":null,"field-id":%d}`, name, avroType, id)
}

func recordOf(name string, fields ...string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
}

func listOf(elementID int32, element string) string {
	return fmt.Sprintf(`{"type":"array","items":%s,"element-id":%d}`, element, elementID)
}

// byField returns the type of a map from field IDs, whose key has the given ID and whose value the next.
func byField(keyID int32, value string) string {
	name := fmt.Sprintf("k%d_v%d", keyID, keyID+1)
	entry := recordOf(name, required(keyID, "key", avroInt), required(keyID+1, "value", value))
	return fmt.Sprintf(`{"type":"array","logicalType":"map","items":%s}`, entry)
}

const (
	avroBoolean = `"boolean"`
	avroInt     = `"int"`
	avroLong    = `"long"`
	avroString  = `"string"`
	avroBytes   = `"bytes"`
)

var listSchema = recordOf("manifest_file",
	required(500, "manifest_path", avroString),
	required(501, "manifest_length", avroLong),
	required(502, "partition_spec_id", avroInt),
	required(517, "content", avroInt),
	required(515, "sequence_number", avroLong),
	required(516, "min_sequence_number", avroLong),
	required(503, "added_snapshot_id", avroLong),
	required(504, "added_files_count", avroInt),
	required(505, "existing_files_count", avroInt),
	required(506, "deleted_files_count", avroInt),
	required(512, "added_rows_count", avroLong),
	required(513, "existing_rows_count", avroLong),
	required(514, "deleted_rows_count", avroLong),
	optional(507, "partitions", listOf(508, recordOf("r508",
		required(509, "contains_null", avroBoolean),
		optional(518, "contains_nan", avroBoolean),
		optional(510, "lower_bound", avroBytes),
		optional(511, "upper_bound", avroBytes),
	))),
)

func entrySchema(partitionFields []string) string {
	return recordOf("manifest_entry",
		required(0, "status", avroInt),
		optional(1, "snapshot_id", avroLong),
		optional(3, "sequence_number", avroLong),
		optional(4, "file_sequence_number", avroLong),
		required(2, "data_file", recordOf("r2",
			required(134, "content", avroInt),
			required(100, "file_path", avroString),
			required(101, "file_format", avroString),
			required(102, "partition", recordOf("r102", partitionFields...)),
			required(103, "record_count", avroLong),
			required(104, "file_size_in_bytes", avroLong),
			optional(108, "column_sizes", byField(117, avroLong)),
			optional(109, "value_counts", byField(119, avroLong)),
			optional(110, "null_value_counts", byField(121, avroLong)),
			optional(137, "nan_value_counts", byField(138, avroLong)),
			optional(125, "lower_bounds", byField(126, avroBytes)),
			optional(128, "upper_bounds", byField(129, avroBytes)),
			optional(131, "key_metadata", avroBytes),
			optional(132, "split_offsets", listOf(133, avroLong)),
			optional(135, "equality_ids", listOf(136, avroInt)),
			optional(140, "sort_order_id", avroInt),
			optional(143, "referenced_data_file", avroString),
		)),
	)
}

// encodeRecords returns an Avro file. It declares one schema and is encoded by
// another, which differs only in having no logical types, so that values stay as they are.
func encodeRecords[T any](declared, plain string, header map[string]string, records []T) ([]byte, error) {
	schema, err := avro.Parse(plain)
	if err != nil {
		return nil, err
	}
	keys := map[string][]byte{}
	for key, value := range header {
		keys[key] = []byte(value)
	}
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, schema,
		ocf.WithSchema(declared), ocf.WithMetadata(keys), ocf.WithCodec(ocf.DeflateCodec(flate.BestSpeed)))
	if err != nil {
		return nil, err
	}
	for i := range records {
		if err := w.Encode(&records[i]); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return file.Bytes(), nil
}

func jsonText[T any](v T) string {
	text, _ := json.Marshal(v) // No part of a table's metadata can fail.
	return string(text)
}

// partitionColumn is a field of a spec, as a manifest holds its values.
type partitionColumn struct {
	partitionField
	// scalar is the type of its values, which Avro has as plain and, if that says too little, as declared.
	scalar
	plain, declared string
	// size is the number of bytes in a value, if that is fixed.
	size int
}

// logicalTypes has the annotations of the types that Avro holds as integers.
var logicalTypes = map[string]string{
	"date":        `{"type":"int","logicalType":"date"}`,
	"time":        `{"type":"long","logicalType":"time-micros"}`,
	"timestamp":   `{"type":"long","logicalType":"timestamp-micros","adjust-to-utc":false}`,
	"timestamptz": `{"type":"long","logicalType":"timestamp-micros","adjust-to-utc":true}`,
}

func newPartitionColumn(f partitionField, result dataType) (partitionColumn, error) {
	t, err := result.sqlType()
	if err != nil {
		return partitionColumn{}, err
	}
	c := partitionColumn{partitionField: f, scalar: scalar{Type: t}, declared: logicalTypes[result.Name]}
	annotation := ""
	switch result.family() {
	case "date":
		c.plain = avroInt
	case "time", "timestamp", "timestamptz":
		c.plain = avroLong
	case "binary":
		c.plain = avroBytes
	case "uuid":
		c.size, annotation = 16, `,"logicalType":"uuid"`
	case "fixed":
		_, err = fmt.Sscanf(result.Name, "fixed[%d]", &c.size)
	case "decimal":
		c.size = new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Digits)), nil).BitLen()/8 + 1
		annotation = fmt.Sprintf(`,"logicalType":"decimal","precision":%d,"scale":%d`, t.Digits, t.Scale)
	default:
		c.plain = fmt.Sprintf("%q", result.Name)
	}
	if c.size > 0 {
		fixed := fmt.Sprintf(`{"type":"fixed","name":"fixed_%d","size":%d`, f.ID, c.size)
		c.plain, c.declared = fixed+"}", fixed+annotation+"}"
	}
	if c.declared == "" {
		c.declared = c.plain
	}
	return c, err
}

// avroName spells a name with only the characters that Avro allows, as other writers do.
func avroName(name string) string {
	var spelled strings.Builder
	for i, r := range name {
		isDigit := r >= '0' && r <= '9'
		switch {
		case isDigit && i == 0:
			fmt.Fprintf(&spelled, "_%c", r)
		case isDigit || r == '_' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z':
			spelled.WriteRune(r)
		default:
			fmt.Fprintf(&spelled, "_x%X", r)
		}
	}
	return spelled.String()
}

// avroValue undoes partitionValueOf, for a value that may have been written before its type was promoted.
func (c *partitionColumn) avroValue(p partitionValue) (any, error) {
	if p.null {
		return nil, nil
	}
	if c.Is(types.KindNumeric) && p.data != "" && len(p.data) <= c.size {
		sign := byte(int8(p.data[0]) >> 7)
		return append(slices.Repeat([]byte{sign}, c.size-len(p.data)), p.data...), nil
	}
	v, ok := c.decode(p.data)
	switch {
	case !ok || c.Is(types.KindNumeric):
		return nil, fmt.Errorf("a value of partition field \"%s\" is not of type %s", c.Name, types.FormatType(c.Type))
	case c.Is(types.KindBool):
		return v.Bool(), nil
	case c.Is(types.KindFloat4):
		return float32(v.Float()), nil
	case c.Is(types.KindFloat8):
		return v.Float(), nil
	case c.Is(types.KindText):
		return v.S, nil
	case c.Layout() == types.LayoutBytes:
		return []byte(v.S), nil
	case c.Layout() == types.LayoutInt32:
		return int32(v.N), nil
	}
	return v.N, nil
}

// summarize describes the partitions of a manifest's entries. It returns nil, which
// rules nothing out, if a field has values whose order engines differ on.
func summarize(columns []partitionColumn, entries []fullEntry) *[]fieldSummary {
	summaries := make([]fieldSummary, len(columns))
	for i, c := range columns {
		var m meter
		for _, e := range entries {
			p := e.File.partition[i]
			if p.null {
				summaries[i].HasNull = true
				continue
			}
			v, ok := c.decode(p.data)
			isOdd := c.Layout() == types.LayoutFloat64 && (math.IsNaN(v.Float()) || v.Float() == 0)
			if !ok || isOdd || c.Is(types.KindUUID) {
				return nil
			}
			m.include(c.Type, v)
		}
		summaries[i].HasNaN = new(false)
		if m.hasRange {
			summaries[i].Lower = new(string(appendBound(nil, c.Type, m.least)))
			summaries[i].Upper = new(string(appendBound(nil, c.Type, m.most)))
		}
	}
	return &summaries
}
