package sqllogictest

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// icebergHome is where the tables say that they are, which is never where they are read.
const icebergHome = "hdfs://elsewhere/t"

// icebergTable writes a table, one commit at a time. Commit n is snapshot n, made at second n of 1970.
type icebergTable struct {
	*messenger
	// store writes a file of the table's folder.
	store func(name string, data []byte)
	// schemas and specs hold the JSON of each one's fields. Commits use the last.
	schemas, specs []string
	// more is further members of the metadata, each followed by a comma.
	more      string
	snapshots []string
	log       []string
	manifests []avroRecord
	// files and written count the data files and the manifests, to name them.
	files, written int
}

type avroRecord = map[string]any

func (m *messenger) newIceberg(fields, partitionFields string) *icebergTable {
	store := func(name string, data []byte) { m.put("t/"+name, data) }
	return &icebergTable{messenger: m, store: store, schemas: []string{fields}, specs: []string{partitionFields}}
}

// icebergFile is a manifest's entry. The partition has integers, and the bounds are those of field 1.
type icebergFile struct {
	content          int
	path, format     string
	rows, size       int
	partition        []any
	bounds           []int32
	keys             []int32
	target           string
	offset, blobSize int
}

func (f icebergFile) in(partition ...any) icebergFile {
	f.partition = partition
	return f
}

func (f icebergFile) between(lower, upper int32) icebergFile {
	f.bounds = []int32{lower, upper}
	return f
}

func (t *icebergTable) file(format string, rows int, data []byte) icebergFile {
	t.files++
	name := fmt.Sprint("data/", t.files)
	t.store(name, data)
	return icebergFile{path: icebergHome + "/" + name, format: format, rows: rows, size: len(data)}
}

// data writes a data file. In a row, bars stand between the values' texts, and NULL has none.
func (t *icebergTable) data(fields []parquet.Field, rows ...string) icebergFile {
	var out bytes.Buffer
	w := must(parquet.NewExportWriter(&out, fields, ""))
	for some := range slices.Chunk(rows, vector.BatchSize) {
		batch := &vector.Batch{Rows: len(some)}
		for i, f := range fields {
			values := slices.Repeat([]types.Value{types.Null}, len(some))
			for j, row := range some {
				if text := strings.Split(row, "|")[i]; text != "" {
					values[j] = must(types.Parse(f.Type, text, &types.Settings{}))
				}
			}
			batch.Columns = append(batch.Columns, vector.Of(f.Type, values...))
		}
		t.check(w.Write(batch))
	}
	t.check(w.Close())
	return t.file("PARQUET", len(rows), out.Bytes())
}

// absent returns a data file that is not there, so that a query fails if it opens it.
func absent() icebergFile {
	return icebergFile{path: icebergHome + "/data/absent", format: "PARQUET", rows: 1, size: 100}
}

func (t *icebergTable) deleteKeys(ids []int32, fields []parquet.Field, rows ...string) icebergFile {
	f := t.data(fields, rows...)
	f.content, f.keys = 2, ids
	return f
}

func (t *icebergTable) deletePositions(from icebergFile, positions ...int) icebergFile {
	var rows []string
	for _, position := range positions {
		rows = append(rows, fmt.Sprint(from.path, "|", position))
	}
	f := t.data([]parquet.Field{
		{Name: "file_path", ID: 2147483546, Type: types.Text}, {Name: "pos", ID: 2147483545, Type: types.Int8},
	}, rows...)
	f.content = 1
	return f.in(from.partition...)
}

func (t *icebergTable) deletionVector(from icebergFile, positions ...uint64) icebergFile {
	body := append([]byte("\xd1\xd3\x39\x64"), must(roaring64.BitmapOf(positions...).ToBytes())...)
	puffin := append(binary.BigEndian.AppendUint32([]byte("PFA1"), uint32(len(body))), body...)
	f := t.file("PUFFIN", len(positions), binary.BigEndian.AppendUint32(puffin, crc32.ChecksumIEEE(body)))
	f.content, f.target, f.offset, f.blobSize = 1, from.path, 4, len(body)+8
	return f.in(from.partition...)
}

// avroType returns a record's schema, given each field's name and type in turn.
func avroType(name string, fields ...string) string {
	var list []string
	for f := range slices.Chunk(fields, 2) {
		list = append(list, fmt.Sprintf(`{"name": %q, "type": %s}`, f[0], f[1]))
	}
	return fmt.Sprintf(`{"type": "record", "name": %q, "fields": [%s]}`, name, strings.Join(list, ","))
}

func avroArray(items string) string { return `{"type": "array", "items": ` + items + `}` }

func (t *icebergTable) putAvro(name, schema string, records []avroRecord) string {
	var out bytes.Buffer
	w := must(ocf.NewWriter(&out, avro.MustParse(schema)))
	for _, record := range records {
		t.check(w.Encode(record))
	}
	t.check(w.Close())
	t.store("metadata/"+name, out.Bytes())
	return icebergHome + "/metadata/" + name
}

func littleEndian(n int32) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(n)) }

// addManifest lists some files, which are all data or all deletes.
func (t *icebergTable) addManifest(files []icebergFile) {
	var partitionFields []string
	var summaries, records []avroRecord
	for i := range files[0].partition {
		partitionFields = append(partitionFields, fmt.Sprint("p", i), `["null", "int"]`)
		var values []int32
		for _, f := range files {
			if n, ok := f.partition[i].(int); ok {
				values = append(values, int32(n))
			}
		}
		summary := avroRecord{"contains_null": len(values) < len(files), "lower_bound": nil, "upper_bound": nil}
		if values != nil {
			summary["lower_bound"] = littleEndian(slices.Min(values))
			summary["upper_bound"] = littleEndian(slices.Max(values))
		}
		summaries = append(summaries, summary)
	}
	rows := 0
	for _, f := range files {
		partition, bounds := avroRecord{}, [2][]avroRecord{}
		for i, v := range f.partition {
			partition[fmt.Sprint("p", i)] = v
		}
		for i, n := range f.bounds {
			bounds[i] = []avroRecord{{"key": 1, "value": littleEndian(n)}}
		}
		rows += f.rows
		records = append(records, avroRecord{"status": 1, "data_file": avroRecord{
			"content": f.content, "file_path": f.path, "file_format": f.format, "partition": partition,
			"record_count": f.rows, "file_size_in_bytes": f.size, "lower_bounds": bounds[0], "upper_bounds": bounds[1],
			"equality_ids": f.keys, "referenced_data_file": f.target,
			"content_offset": f.offset, "content_size_in_bytes": f.blobSize,
		}})
	}
	schema := avroType("entry", "status", `"int"`, "data_file", avroType("file",
		"content", `"int"`, "file_path", `"string"`, "file_format", `"string"`,
		"partition", avroType("partition", partitionFields...),
		"record_count", `"long"`, "file_size_in_bytes", `"long"`,
		"lower_bounds", avroArray(avroType("bound", "key", `"int"`, "value", `"bytes"`)),
		"upper_bounds", avroArray(`"bound"`),
		"equality_ids", avroArray(`"int"`), "referenced_data_file", `"string"`,
		"content_offset", `"long"`, "content_size_in_bytes", `"long"`))
	t.written++
	t.manifests = slices.Insert(t.manifests, 0, avroRecord{
		"manifest_path":     t.putAvro(fmt.Sprintf("m%d.avro", t.written), schema, records),
		"partition_spec_id": len(t.specs) - 1, "content": min(files[0].content, 1),
		"sequence_number":   len(t.snapshots) + 1,
		"added_files_count": len(files), "added_rows_count": rows, "partitions": summaries,
	})
}

var manifestListType = avroType("manifest", "manifest_path", `"string"`, "partition_spec_id", `"int"`,
	"content", `"int"`, "sequence_number", `"long"`, "added_files_count", `"int"`, "added_rows_count", `"long"`,
	"partitions", avroArray(avroType("summary",
		"contains_null", `"boolean"`, "lower_bound", `["null", "bytes"]`, "upper_bound", `["null", "bytes"]`)))

func (t *icebergTable) commit(files ...icebergFile) {
	for _, isData := range []bool{true, false} {
		some := slices.DeleteFunc(slices.Clone(files), func(f icebergFile) bool { return (f.content == 0) != isData })
		if len(some) > 0 {
			t.addManifest(some)
		}
	}
	n := len(t.snapshots) + 1
	list := t.putAvro(fmt.Sprintf("snap%d.avro", n), manifestListType, t.manifests)
	t.log = append(t.log, fmt.Sprintf(`{"snapshot-id": %d, "timestamp-ms": %[1]d000}`, n))
	t.snapshots = append(t.snapshots, fmt.Sprintf(
		`{"snapshot-id": %d, "timestamp-ms": %[1]d000, "schema-id": %d, "manifest-list": %q, "summary": %s}`,
		n, len(t.schemas)-1, list, `{"operation": "append"}`))
	numbered := func(key string, fields []string) string {
		var all []string
		for i, f := range fields {
			all = append(all, fmt.Sprintf(`{%q: %d, "fields": [%s]}`, key, i, f))
		}
		return strings.Join(all, ",")
	}
	t.store(fmt.Sprintf("metadata/v%d.metadata.json", n), fmt.Appendf(nil, `{"format-version": 3, "location": %q,
		"schemas": [%s], "current-schema-id": %d, "partition-specs": [%s], %s
		"current-snapshot-id": %d, "snapshots": [%s], "snapshot-log": [%s]}`,
		icebergHome, numbered("schema-id", t.schemas), len(t.schemas)-1, numbered("spec-id", t.specs), t.more,
		n, strings.Join(t.snapshots, ","), strings.Join(t.log, ",")))
}

// icebergFields returns the JSON of fields that are each "ID name type", and perhaps "=default".
func icebergFields(fields ...string) string {
	for i, f := range fields {
		f, value, hasDefault := strings.Cut(f, " =")
		parts := strings.SplitN(f, " ", 3)
		if !json.Valid([]byte(parts[2])) {
			parts[2] = `"` + parts[2] + `"`
		}
		if hasDefault {
			parts[2] += `, "initial-default": ` + value
		}
		fields[i] = fmt.Sprintf(`{"id": %s, "name": %q, "type": %s}`, parts[0], parts[1], parts[2])
	}
	return strings.Join(fields, ",")
}

func icebergStruct(fields ...string) string {
	return `{"type": "struct", "fields": [` + icebergFields(fields...) + `]}`
}

func partitionedBy(transform string, source int) string {
	return fmt.Sprintf(`{"transform": %q, "source-id": %d}`, transform, source)
}
