package glue

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/s3mock"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

func init() { external.Register("glue", external.Kind{Connect: Connect}) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fixture is a Glue with the database "sales", a bucket, and a session in whose schema lake they show.
type fixture struct {
	*testing.T
	bucket  *s3mock.Server
	session *dfd.Session

	mu         sync.Mutex
	tables     map[string]*tableInfo
	partitions map[string][]partitionInfo
	// failures are the names of the errors with which to answer the next requests.
	failures []string
}

func start(t *testing.T, options dfd.Options) *fixture {
	f := &fixture{T: t, bucket: s3mock.Start(t)}
	f.tables, f.partitions = map[string]*tableInfo{}, map[string][]partitionInfo{}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	t.Setenv("AWS_ENDPOINT_URL_GLUE", server.URL)
	options.Warehouse = t.TempDir()
	engine, err := dfd.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { engine.Close() })
	f.session, err = engine.NewSession(t.Context(), dfd.SessionOptions{AsText: func(string) bool { return true }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.session.Close() })
	f.expect("CREATE EXTERNAL SCHEMA lake STORED AS glue LOCATION 'sales' OPTIONS (region 'eu-west-1')", "")
	return f
}

// pageOf returns two entries at a time.
func pageOf[T any](all []T, token string) (page []T, next string) {
	from, _ := strconv.Atoi(token)
	if from+2 < len(all) {
		return all[from : from+2], strconv.Itoa(from + 2)
	}
	return append([]T{}, all[from:]...), ""
}

func (f *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var req request
	var got answer
	failure := ""
	switch action := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue."); {
	case len(f.failures) > 0:
		failure, f.failures = f.failures[0], f.failures[1:]
	case json.NewDecoder(r.Body).Decode(&req) != nil:
		failure = "SerializationException"
	case !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/glue/aws4_request"):
		failure = "InvalidSignatureException"
	case req.DatabaseName != "sales", action == "GetTable" && f.tables[strings.ToLower(req.Name)] == nil:
		failure = "EntityNotFoundException"
	case action == "GetTable":
		got.Table = f.tables[strings.ToLower(req.Name)]
	case action == "GetTables":
		byName := func(a, b *tableInfo) int { return strings.Compare(a.Name, b.Name) }
		got.TableList, got.NextToken = pageOf(slices.SortedFunc(maps.Values(f.tables), byName), req.NextToken)
	default:
		got.Partitions, got.NextToken = pageOf(f.partitions[req.TableName], req.NextToken)
	}
	if failure != "" {
		http.Error(w, `{"__type": "com.amazonaws.glue#`+failure+`", "Message": "a secret"}`, http.StatusBadRequest)
	} else if err := json.NewEncoder(w).Encode(got); err != nil {
		f.Error(err)
	}
}

// expect checks a statement's rows, as "a b, c d", or the start of its SQLSTATE and message.
func (f *fixture) expect(sql, want string) {
	f.Helper()
	var lines []string
	rows, err := f.session.Query(f.Context(), sql)
	for err == nil && rows.Next() {
		for i := range int(rows.RecordBatch().NumRows()) {
			var values []string
			for _, column := range rows.RecordBatch().Columns() {
				values = append(values, column.ValueStr(i))
			}
			lines = append(lines, strings.Join(values, " "))
		}
	}
	if err == nil {
		err = rows.Close()
	}
	got := strings.Join(lines, ", ")
	if err != nil {
		got = fmt.Sprint(pgerror.CodeOf(err), " ", err)
	}
	if got != want && (err == nil || want == "" || !strings.HasPrefix(got, want)) || strings.Contains(got, "secret") {
		f.Errorf("%s\ngot  %s\nwant %s", sql, got, want)
	}
}

func (f *fixture) write(key, query string) {
	f.Helper()
	f.expect(fmt.Sprintf("COPY (%s) TO 's3://lake/%s' (FORMAT parquet)", query, key), "")
}

// columnsOf takes "name type" for each column.
func columnsOf(columns ...string) (all []columnInfo) {
	for _, column := range columns {
		name, typeName, _ := strings.Cut(column, " ")
		all = append(all, columnInfo{Name: name, Type: typeName})
	}
	return all
}

func (f *fixture) add(name, location string, columns ...string) *tableInfo {
	t := &tableInfo{Name: name, Parameters: map[string]string{}, StorageDescriptor: storageInfo{
		Location: location, Columns: columnsOf(columns...),
		InputFormat: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
	}}
	f.tables[name] = t
	return t
}

func (f *fixture) addPartition(name, location string, values ...string) {
	p := partitionInfo{Values: values, StorageDescriptor: storageInfo{Location: location}}
	f.partitions[name] = append(f.partitions[name], p)
}

func TestPartitionsAreWhereGlueSays(t *testing.T) {
	f := start(t, dfd.Options{})
	orders := f.add("orders", "s3://lake/orders", "id bigint", "day date", "note string")
	orders.PartitionKeys = columnsOf("day date", "n int")
	f.write("orders/day=2024-01-01/000000_0", `SELECT 1 AS "ID", 'wrong' AS day`)
	f.write("orders/day=2024-01-01/more/b.parquet", "SELECT 2 AS id, 'x' AS note")
	f.write("orders/day=2024-01-01/_temporary/c.parquet", "SELECT 97 AS id")
	f.write("orders/day=2024-01-09/unregistered.parquet", "SELECT 98 AS id")
	f.write("elsewhere/a.parquet", "SELECT 3 AS id")
	f.addPartition("orders", "s3://lake/orders/day=2024-01-01", "2024-01-01", "7")
	f.addPartition("orders", "s3a://lake/elsewhere/", nullPartition, "08")
	f.expect("SELECT * FROM lake.orders ORDER BY id", "1 (null) 2024-01-01 7, 2 x 2024-01-01 7, 3 (null) (null) 8")
	f.expect("SELECT _file FROM lake.orders WHERE day IS NULL", "s3://lake/elsewhere/a.parquet")

	f.addPartition("orders", "s3://lake/orders/empty", "2024-01-02", "9")
	f.addPartition("orders", "s3://lake/orders/day=2024-01-09", "2024-01-09", "9")
	f.addPartition("orders", "s3://absent/orders", "2024-01-03", "10")
	f.expect("SELECT id FROM lake.orders WHERE n = 9", "98")
	f.expect("SELECT count(*) FROM lake.orders WHERE day < '2024-01-03'", "2")
	f.expect("SELECT count(*) FROM lake.orders WHERE n = 11", "0")
	f.expect("SELECT count(*) FROM lake.orders", "58P01")
}

func TestHiveTypes(t *testing.T) {
	f := start(t, dfd.Options{})
	var file bytes.Buffer
	shape := types.StructOf(types.Field{Name: "Name", Type: types.Text}, types.Field{Name: "n", Type: types.Int4})
	w := must(parquet.NewExportWriter(&file, []parquet.Field{{Name: "s", Type: shape}}, ""))
	column := vector.Of(shape, must(types.Parse(types.JSONB, `{"Name": "x", "n": 1}`, &types.Settings{})))
	if err := errors.Join(w.Write(&vector.Batch{Rows: 1, Columns: []*vector.Vector{column}}), w.Close()); err != nil {
		t.Fatal(err)
	}
	f.bucket.Put("s.parquet", file.Bytes())
	f.write("t/a.parquet", `SELECT 1.5::numeric(5,1) AS d, 'a' AS v, timestamptz '2024-01-01 10:00+00' AS ts,
		ARRAY[1, 2] AS l, s FROM 's3://lake/s.parquet'`)
	f.add("t", "s3://lake/t/a.parquet", "d decimal(9, 2)", "v varchar(3)", "ts timestamp", "l array<bigint>",
		"s struct<name:string,`a:b`:array<int>>", "m MAP<string,struct<x:double>>")
	f.expect("SET TimeZone = 'Asia/Tokyo'", "")
	f.expect("SELECT d, v, ts, l, (s).name, m FROM lake.t WHERE (s).name = 'x'",
		"1.50 a 2024-01-01 10:00:00 {1,2} x (null)")
	for _, text := range []string{
		"", "uniontype<int,string>", "array<int", "array<int,int>", "struct<>", "struct<a:int,a:int>", "struct<int>",
		"map<array<int>,int>", "int>", "decimal(0)", strings.Repeat("array<", 1000),
	} {
		if got, _, err := parseType(text); err == nil {
			t.Errorf("%q is %v", text, got)
		}
	}
}

func TestIcebergAndDeltaHaveTheirOwnColumns(t *testing.T) {
	f := start(t, dfd.Options{})
	for _, name := range []string{"1-committed", "2-abandoned"} {
		f.bucket.Put("ice/metadata/0000"+name+".metadata.json", fmt.Appendf(nil, `{"format-version": 2,
			"location": "s3://lake/ice", "current-schema-id": 0, "partition-specs": [{"spec-id": 0, "fields": []}],
			"schemas": [{"schema-id": 0, "fields": [{"id": 1, "name": %q, "type": "int"}]}]}`, name[2:]))
	}
	f.add("ice", "s3://lake/ice", "stale int").Parameters = map[string]string{
		"table_type": "ICEBERG", "metadata_location": "s3a://lake/ice/metadata/00001-committed.metadata.json",
	}
	f.expect("SELECT count(committed) FROM lake.ice", "0")

	f.write("data/a.parquet", "SELECT 5 AS id")
	f.bucket.Put("delta/_delta_log/00000000000000000000.json", []byte(`{"protocol": {"minReaderVersion": 1}}
{"metaData": {"id": "1", "schemaString": "{\"fields\": [{\"name\": \"id\", \"type\": \"integer\"}]}"}}
{"add": {"path": "s3://lake/data/a.parquet"}}`))
	spark := f.add("delta", "s3://lake/delta-__PLACEHOLDER__", "col array<string>")
	spark.Parameters["spark.sql.sources.provider"] = "delta"
	spark.StorageDescriptor.SerdeInfo.Parameters = map[string]string{"path": "s3://lake/delta"}
	f.expect("TABLE lake.delta", "5")
	f.expect("SELECT * FROM lake.delta FOR SYSTEM_TIME AS OF now() + '1 minute'", "5")
	f.expect("SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'lake'",
		"delta id, ice committed")

	f.add("crawled", "s3://lake/delta", "id int")
	f.expect("TABLE lake.crawled", `0A000 folder "s3://lake/delta" holds a table of Delta Lake`)
}

func TestWhatCannotBeReadSaysSo(t *testing.T) {
	f := start(t, dfd.Options{})
	f.add("orc", "s3://lake/t", "id int").StorageDescriptor.InputFormat = "hive.ql.io.orc.OrcInputFormat"
	f.add("projected", "s3://lake/t", "id int").Parameters["projection.enabled"] = "true"
	f.add("v", "", "id int").TableType = "VIRTUAL_VIEW"
	f.add("nowhere", "", "id int")
	f.add("empty", "s3://lake/empty", "id int")
	f.add("mixed", "s3://lake/t", "id int").PartitionKeys = columnsOf("n int")
	f.addPartition("mixed", "s3://lake/t/1", "1")
	f.partitions["mixed"][0].StorageDescriptor.InputFormat = "org.apache.hadoop.mapred.TextInputFormat"
	f.add("bad", "s3://lake/t", "id int").PartitionKeys = columnsOf("n int")
	f.addPartition("bad", "s3://lake/t/1", "one")
	for sql, want := range map[string]string{
		"SELECT count(*) FROM pg_tables WHERE schemaname = 'lake'": "6",
		"TABLE lake.orc":                       `0A000 Glue table "orc" (ORC)`,
		"TABLE lake.projected":                 `0A000 Glue table "projected" (partition projection)`,
		"TABLE lake.v":                         `0A000 Glue table "v" (a view)`,
		"TABLE lake.mixed":                     `0A000 Glue partition "s3://lake/t/1" (TextInputFormat)`,
		"SELECT * FROM lake.mixed WHERE n > 1": "",
		"TABLE lake.bad":                       `22P02 partition ["one"] of Glue table "bad"`,
		"TABLE lake.nowhere":                   "22023",
		"TABLE lake.empty":                     "",
		`TABLE lake."Empty"`:                   "42P01",
		"TABLE lake.absent":                    "42P01",
		"INSERT INTO lake.empty VALUES (1)":    "42809",
		"SELECT * FROM lake.empty FOR SYSTEM_TIME AS OF now()":                              "0A000",
		"CREATE EXTERNAL SCHEMA s STORED AS glue LOCATION 'x' OPTIONS (region 'eu-west-1')": "3F000",
		"CREATE EXTERNAL SCHEMA s STORED AS glue LOCATION 'sales'":                          "42501",
		"CREATE EXTERNAL SCHEMA s STORED AS glue LOCATION 's3://lake'":                      "22023",
	} {
		f.expect(sql, want)
	}
	f.failures = []string{"ThrottlingException", "InternalServiceException"}
	f.expect("TABLE lake.empty", "")
}

func TestLocationsObeyAllowedPaths(t *testing.T) {
	f := start(t, dfd.Options{AllowPaths: []string{"s3://lake/open"}})
	f.write("open/1/a.parquet", "SELECT 1 AS id")
	f.add("t", "s3://lake/open", "id int").PartitionKeys = columnsOf("n int")
	f.addPartition("t", "s3://lake/open/1", "1")
	f.addPartition("t", "s3://lake/closed/2", "2")
	f.expect("SELECT id FROM lake.t WHERE n = 1", "1")
	f.expect("SELECT id FROM lake.t", "42501")
}
