package stores

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/dfd-sql/dfd/integration/internal/emulator"
	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

type record = map[string]any

func (c *cloud) putAvro(t *testing.T, name, fields string, records ...record) {
	var file bytes.Buffer
	w := must(ocf.NewWriter(&file, avro.MustParse(`{"type": "record", "name": "r", "fields": [`+fields+`]}`)))
	for _, r := range records {
		if err := w.Encode(r); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	c.put(t, name, file.Bytes())
}

// writeTables makes the tables "delta" and "iceberg". Each has a row for each spelling of
// the bucket, whose file it names in that way. It returns their count and sum.
func (c *cloud) writeTables(t *testing.T, conn *pgx.Conn) (summary string) {
	log := `{"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}
{"metaData": {"id": "1", "schemaString": "{\"fields\": [{\"name\": \"n\", \"type\": \"integer\"}]}"}}`
	var entries []record
	for i, root := range c.spellings {
		name := fmt.Sprintf("files/%d.parquet", i)
		nodes.Query(t, conn, fmt.Sprintf("COPY (SELECT 10 AS n) TO '%s'", c.path(t, name)))
		path, size := root+"/"+t.Name()+"/"+name, must(c.stat(t, name)).Size
		log += fmt.Sprintf("\n"+`{"add": {"path": %q, "size": %d}}`, path, size)
		entries = append(entries, record{"status": 1, "data_file": record{
			"file_path": path, "file_format": "PARQUET", "partition": record{},
			"record_count": 1, "file_size_in_bytes": size,
		}})
	}
	c.put(t, "tables/delta/_delta_log/00000000000000000000.json", []byte(log))
	c.putAvro(t, "tables/iceberg/metadata/manifest.avro", `{"name": "status", "type": "int"},
		{"name": "data_file", "type": {"type": "record", "name": "file", "fields": [
			{"name": "file_path", "type": "string"}, {"name": "file_format", "type": "string"},
			{"name": "partition", "type": {"type": "record", "name": "partition", "fields": []}},
			{"name": "record_count", "type": "long"}, {"name": "file_size_in_bytes", "type": "long"}]}}`, entries...)
	home := c.spellings[len(c.spellings)-1] + "/" + t.Name() + "/tables/iceberg"
	c.putAvro(t, "tables/iceberg/metadata/list.avro",
		`{"name": "manifest_path", "type": "string"}, {"name": "partition_spec_id", "type": "int"}`,
		record{"manifest_path": home + "/metadata/manifest.avro", "partition_spec_id": 0})
	c.put(t, "tables/iceberg/metadata/v1.metadata.json", fmt.Appendf(nil, `{"format-version": 1, "location": %q,
		"schema": {"fields": [{"id": 1, "name": "n", "type": "int"}]}, "partition-spec": [], "current-snapshot-id": 1,
		"snapshots": [{"snapshot-id": 1, "timestamp-ms": 1000, "manifest-list": "%[1]s/metadata/list.avro"}]}`, home))
	return fmt.Sprintf("%d|%[1]d0", len(c.spellings))
}

func (c *cloud) testLakehouse(t *testing.T) {
	want := c.writeTables(t, c.startNodes(t, 1)[0].Connect(t))
	conn := c.startNodes(t, 1, c.path(t, "tables"))[0].Connect(t)
	for _, name := range []string{"delta", "iceberg"} {
		nodes.Expect(t, conn, "SELECT count(*), sum(n) FROM "+name, want)
		for _, root := range c.spellings {
			nodes.Expect(t, conn, "SELECT count(*), sum(n) FROM '"+root+"/"+t.Name()+"/tables/"+name+"'", want)
		}
	}
}

func callGlue(t *testing.T, address, action, body string) {
	t.Helper()
	req := must(http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address, strings.NewReader(body)))
	req.Header.Set("X-Amz-Target", "AWSGlue."+action)
	req.Header.Set("Content-Type", "application/x-amz-json-1.1")
	// The mock takes the service and the region from this, and checks no signature.
	req.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20240101/us-east-1/glue/aws4_request")
	answer := must(http.DefaultClient.Do(req))
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", action, must(io.ReadAll(answer.Body)))
	}
}

func TestGlue(t *testing.T) {
	c, glue := startS3(t), emulator.Moto(t)
	c.variables = append(c.variables, "AWS_ENDPOINT_URL_GLUE=http://"+glue)
	cluster := c.startNodes(t, 2, "--set=dfd.distribute=always")
	conn := cluster[0].Connect(t)
	want := c.writeTables(t, conn)
	plain := c.path(t, "plain")
	nodes.Query(t, conn, "COPY (SELECT n, n % 3 AS k FROM generate_series(1, 9) n) TO '"+plain+"' (PARTITION_BY k)")

	callGlue(t, glue, "CreateDatabase", `{"DatabaseInput": {"Name": "sales"}}`)
	for _, input := range []string{
		`"Name": "delta", "Parameters": {"table_type": "delta"}, "StorageDescriptor": {"Location": "%stables/delta"}`,
		`"Name": "iceberg", "Parameters":
			{"table_type": "ICEBERG", "metadata_location": "%stables/iceberg/metadata/v1.metadata.json"}`,
		`"Name": "plain", "PartitionKeys": [{"Name": "k", "Type": "int"}], "StorageDescriptor": {
			"Location": "%splain", "Columns": [{"Name": "n", "Type": "bigint"}],
			"InputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat"}`,
	} {
		input = fmt.Sprintf(input, c.path(t, ""))
		callGlue(t, glue, "CreateTable", `{"DatabaseName": "sales", "TableInput": {`+input+`}}`)
	}
	nodes.Query(t, conn, "CREATE EXTERNAL SCHEMA lake STORED AS glue LOCATION 'sales'")
	nodes.Expect(t, conn, "SELECT count(*) FROM lake.plain", "0")
	for k := range 2 {
		callGlue(t, glue, "CreatePartition", fmt.Sprintf(`{"DatabaseName": "sales", "TableName": "plain",
			"PartitionInput": {"Values": ["%d"], "StorageDescriptor": {"Location": "%s/k=%[1]d"}}}`, k, plain))
	}

	other := cluster[1].Connect(t)
	nodes.Expect(t, other, "SELECT k, sum(n) FROM lake.plain GROUP BY k ORDER BY k", "0|18\n1|12")
	nodes.Expect(t, other, "SELECT count(*), sum(n) FROM lake.delta", want)
	nodes.Expect(t, other, "SELECT count(*), sum(n) FROM lake.iceberg", want)
	nodes.Expect(t, other, `
		SELECT string_agg(table_name || '.' || column_name, ' ' ORDER BY table_name, ordinal_position)
		FROM information_schema.columns WHERE table_schema = 'lake'`, "delta.n iceberg.n plain.n plain.k")
	expectError(t, other, "TABLE lake.absent", "42P01")
	expectError(t, other, "CREATE EXTERNAL SCHEMA s STORED AS glue LOCATION 'absent'", "3F000")
}
