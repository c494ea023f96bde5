package sqllogictest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/s3mock"
	"github.com/dfd-sql/dfd/internal/types"
)

const createIceberg = "CREATE EXTERNAL TABLE t STORED AS iceberg LOCATION 'DIR/t'"

var (
	idAndWord       = []parquet.Field{{Name: "id", ID: 1, Type: types.Int4}, {Name: "word", ID: 2, Type: types.Text}}
	idAndWordSchema = icebergFields("1 id int", "2 word string")
)

func TestIcebergVersions(t *testing.T) {
	m := newMessenger(t)
	lake := m.newIceberg(idAndWordSchema, "")
	lake.commit(lake.data(idAndWord, "1|a"))
	m.expect(createIceberg, "")
	m.expect("SELECT * FROM t", "[1 a]")

	// The column word is renamed, and a new one takes its name.
	lake.schemas = append(lake.schemas, icebergFields(
		"1 id long", "2 old string", `3 word string ="none"`, `4 price decimal(9,2) ="1.50"`, `5 raw binary ="00ff"`))
	lake.more = `"refs": {"first": {"snapshot-id": 1, "type": "tag"}, "side": {"snapshot-id": 1, "type": "branch"}},`
	later := []parquet.Field{{Name: "id", ID: 1, Type: types.Int8}, {Name: "word", ID: 3, Type: types.Text}}
	lake.commit(lake.data(later, "5000000000|b"))
	m.expect("SELECT * FROM t ORDER BY id", `[1 a none 1.50 \x00ff]`, `[5000000000  b 1.50 \x00ff]`)
	m.expect("SELECT id FROM 'DIR/t' WHERE word = 'none' AND price = 1.5", "[1]")
	for i, c := range []struct{ location, want string }{
		{"'DIR/t' OPTIONS (version '1')", "[1 a]"},
		{"'DIR/t' OPTIONS (version 'first')", "[1 a]"},
		{"'DIR/t' OPTIONS (version 'side')", `[1 a none 1.50 \x00ff]`},
		{"'DIR/t/metadata/v1.metadata.json'", "[1 a]"},
	} {
		m.expect(fmt.Sprintf("CREATE EXTERNAL TABLE old%d STORED AS iceberg LOCATION %s", i, c.location), "")
		m.expect(fmt.Sprint("SELECT * FROM old", i), c.want)
	}
	m.expect("SELECT * FROM t FOR SYSTEM_TIME AS OF to_timestamp(1.9)", "[1 a]")
	m.expect("SELECT count(*) FROM t FOR SYSTEM_TIME AS OF to_timestamp(2)", "[2]")
	m.expectError("SELECT * FROM t FOR SYSTEM_TIME AS OF to_timestamp(0.9)", "22023", "no version as old")
	m.expect("SELECT version, operation FROM table_snapshots('DIR/t')", "[1 append]", "[2 append]")
	const createOther = "CREATE EXTERNAL TABLE u STORED AS iceberg LOCATION 'DIR/t' OPTIONS "
	m.expectError(createOther+"(version '3')", "22023", `no snapshot, tag or branch "3"`)
	m.expectError(createOther+"(header 'true')", "22023", `no option "header"`)
}

func TestIcebergNameMapping(t *testing.T) {
	m := newMessenger(t)
	lake := m.newIceberg(icebergFields("1 id int", "2 word string", "3 k int"), partitionedBy("identity", 3))
	lake.more = `"properties": {"schema.name-mapping.default":
		"[{\"field-id\": 1, \"names\": [\"id\", \"word\"]}, {\"field-id\": 2, \"names\": [\"text\"]}]"},`
	unnumbered := []parquet.Field{{Name: "text", Type: types.Text}, {Name: "word", Type: types.Int4}}
	lake.commit(lake.data(unnumbered, "a|1").in(7), lake.data(idAndWord, "2|b").in(nil))
	m.expect("SELECT * FROM 'DIR/t' ORDER BY id", "[1 a 7]", "[2 b ]")
}

func TestIcebergNestedEvolution(t *testing.T) {
	m := newMessenger(t)
	list := func(element string) string { return `{"type": "list", "element": ` + element + `}` }
	mapOf := func(key, value string) string { return `{"type": "map", "key": ` + key + `, "value": ` + value + `}` }
	first := func(id int) string { return icebergStruct(fmt.Sprint(id, "1 a int"), fmt.Sprint(id, "2 f float")) }
	lake := m.newIceberg(icebergFields(
		"1 s "+first(1), "2 l "+list(first(2)), "3 m "+mapOf(`"int"`, first(3)), "4 fs "+list(`"float"`)), "")
	pair := types.StructOf(field("a", types.Int4), field("f", types.Float4))
	lake.commit(lake.data([]parquet.Field{
		{Name: "s", ID: 1, Type: pair}, {Name: "l", ID: 2, Type: types.ListOf(pair)},
		{Name: "m", ID: 3, Type: types.MapOf(types.Int4, pair)}, {Name: "fs", ID: 4, Type: types.ArrayOf(types.Float4)},
	}, `{"a": 1, "f": 0.1}|[{"a": 2, "f": 0.5}, null]|{"7": {"a": 3, "f": null}}|{0.1,NULL}`, "|||"))

	// The field a becomes b, and a new one takes its name.
	second := func(id int) string {
		return icebergStruct(fmt.Sprint(id, "1 b long"), fmt.Sprint(id, "2 f double"), fmt.Sprint(id, "3 a int"),
			fmt.Sprint(id, "4 d int =9"))
	}
	lake.schemas = append(lake.schemas, icebergFields("1 s "+second(1), "2 l "+list(second(2)),
		"3 m "+mapOf(`"long"`, second(3)), "4 fs "+list(`"double"`), "5 added "+icebergStruct("51 d int =8")+" ={}"))
	lake.commit()
	m.expect(createIceberg, "")
	const tenth = "0.10000000149011612"
	m.expect("SELECT s, fs FROM t ORDER BY s",
		`[{"a": null, "b": 1, "d": 9, "f": `+tenth+`} {`+tenth+`,NULL}]`, "[ ]")
	m.expect("SELECT l, m FROM t WHERE s IS NOT NULL",
		`[[{"a": null, "b": 2, "d": 9, "f": 0.5}, null] {"7": {"a": null, "b": 3, "d": 9, "f": null}}]`)
	m.expect("SELECT s.a, s.b, s.d, s.f, s->>'f', added.d FROM t ORDER BY 2",
		"[ 1 9 "+tenth+" "+tenth+" 8]", "[     8]")
	m.expect("SELECT count(*) FROM t WHERE s.b = 1 AND s.a IS NULL AND s.f > 0.1 AND m->'7'->>'b' = '3'", "[1]")
	m.expect("SELECT e.a, e.b, e.d, e.f FROM t, unnest(l) e ORDER BY 2", "[ 2 9 0.5]", "[   ]")
}

func TestIcebergNestedFieldIDs(t *testing.T) {
	m := newMessenger(t)
	group := func(name string, id int32, fields ...schema.Node) *schema.GroupNode {
		return must(schema.NewGroupNode(name, arrowparquet.Repetitions.Required, fields, id))
	}
	leaf := func(name string, id int32) schema.Node {
		return schema.NewInt32Node(name, arrowparquet.Repetitions.Required, id)
	}
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, group("schema", -1,
		group("s", 1, group("in", 2, leaf("x", 3)), leaf("a", 4), leaf("b", 5))))
	rows := must(w.AppendRowGroupChecked())
	for _, n := range []int32{30, 40, 50} {
		must(must(rows.NextColumn()).(*file.Int32ColumnChunkWriter).WriteBatch([]int32{n}, nil, nil))
	}
	m.check(w.Close())
	swapped := icebergStruct("5 a int", "4 b int", "2 out "+icebergStruct("3 y int"))
	lake := m.newIceberg(icebergFields("1 s "+swapped), "")
	lake.commit(lake.file("PARQUET", 1, out.Bytes()))
	m.expect("SELECT s FROM 'DIR/t'", `[{"a": 50, "b": 40, "out": {"y": 30}}]`)
	m.expect("SELECT s.a, s.b FROM 'DIR/t' WHERE s.a = 50 AND s.out.y = 30", "[50 40]")

	key := types.StructOf(field("a", types.Int4))
	lake.commit(lake.deleteKeys([]int32{5}, []parquet.Field{{Name: "s", ID: 1, Type: key}}, `{"a": 40}`))
	m.expect("SELECT count(*) FROM 'DIR/t'", "[1]")
	lake.commit(lake.deleteKeys([]int32{5}, []parquet.Field{{Name: "s", ID: 1, Type: key}}, `{"a": 50}`))
	m.expect("SELECT count(*) FROM 'DIR/t'", "[0]")
}

func TestIcebergDeletes(t *testing.T) {
	m := newMessenger(t)
	bucket := s3mock.Start(t)
	lake := m.newIceberg(icebergFields("1 id int", "2 word string", "3 k int"), partitionedBy("identity", 3))
	lake.store = func(name string, data []byte) {
		m.put("t/"+name, data)
		bucket.Put("t/"+name, data)
	}
	expect := func(ids string) {
		t.Helper()
		for _, location := range []string{"DIR/t", "s3://" + s3mock.Bucket + "/t"} {
			m.expect("SELECT string_agg(id::text, '' ORDER BY id) FROM '"+location+"'", "["+ids+"]")
			m.expect("SELECT count(*) FROM '"+location+"'", fmt.Sprintf("[%d]", len(ids)))
		}
	}
	byWord := func(words ...string) icebergFile { return lake.deleteKeys([]int32{2}, idAndWord[1:], words...) }
	one, two := lake.data(idAndWord, "1|a", "2|b", "3|", "4|d").in(1), lake.data(idAndWord, "5|a", "6|b", "7|c").in(2)
	lake.commit(one, two, lake.deletePositions(one, 3))
	expect("123567")

	// These keep to their partition, spare their own commit, and take NULL for a value.
	lake.commit(lake.data(idAndWord, "8|a", "9|z").in(1), byWord("a", "").in(1))
	expect("256789")
	lake.commit(byWord("z").in(1), lake.deletionVector(two, 2))
	expect("2568")

	// One without a partition applies to all, even after its column is dropped.
	lake.specs = append(lake.specs, "")
	lake.commit(byWord("b"))
	lake.schemas = append(lake.schemas, icebergFields("1 id int"))
	lake.commit()
	expect("58")
}

func TestIcebergDeletesAcrossRowGroups(t *testing.T) {
	const total = 130_000
	m := newMessenger(t)
	lake := m.newIceberg(idAndWordSchema, "")
	var rows, keys []string
	var positions []uint64
	for i := range total {
		rows = append(rows, fmt.Sprint(i, "|w", i%10))
		if i%7 == 0 {
			keys = append(keys, fmt.Sprint(i))
		}
		if i%11 == 0 {
			positions = append(positions, uint64(i))
		}
	}
	data := lake.data(idAndWord, rows...)
	lake.commit(data)
	lake.commit(lake.deletionVector(data, positions...), lake.deleteKeys([]int32{1}, idAndWord[:1], keys...),
		lake.deleteKeys([]int32{2}, idAndWord[1:], "w3"))
	for _, where := range []string{"true", "id > 125000", "id BETWEEN 60000 AND 60100"} {
		want := m.hear(fmt.Sprint("SELECT count(*), sum(id) FROM generate_series(0, ", total-1, ") id ",
			"WHERE id % 7 <> 0 AND id % 11 <> 0 AND id % 10 <> 3 AND ", where))
		m.expect("SELECT count(*), sum(id) FROM 'DIR/t' WHERE "+where, want)
	}
}

func TestIcebergTypesOfVersion3(t *testing.T) {
	m := newMessenger(t)
	lake := m.newIceberg(icebergFields("1 at date"), partitionedBy("day", 1))
	lake.commit(lake.data([]parquet.Field{{Name: "at", ID: 1, Type: types.Date}}, "1970-01-03").in(2).between(2, 2))
	lake.schemas = append(lake.schemas, icebergFields("1 at timestamp_ns", "2 nothing unknown", "3 v variant",
		`4 since timestamptz_ns ="2020-01-01T00:00:00.000001999+00:00"`, "5 place geometry(srid:4326)",
		`6 l {"type":"list","element":"int"} =[1,2]`,
		`7 m {"type":"map","key":"date","value":"int"} ={"keys":["2020-01-02"],"values":[3]}`))
	lake.commit()
	m.expect("SELECT *, l[2] FROM 'DIR/t' WHERE at = '1970-01-03'",
		`[1970-01-03 00:00:00   2020-01-01 00:00:00.000001+00  {1,2} {"2020-01-02": 3} 2]`)
}

func TestIcebergPruning(t *testing.T) {
	for _, c := range []struct {
		transform, fieldType string
		as                   types.Type
		value                string
		own, other           int
	}{
		{"identity", "int", types.Int4, "5", 5, 6},
		{"truncate[10]", "int", types.Int4, "-1", -10, 0},
		{"year", "date", types.Date, "2020-12-31", 50, 51},
		{"month", "date", types.Date, "1969-12-01", -1, 1},
		{"day", "timestamp", types.Timestamp, "1970-01-03 23:59:59.999999", 2, 3},
		{"hour", "timestamptz", types.TimestampTZ, "1970-01-02 00:00:00+00", 24, 23},
		// The specification gives these hashes.
		{"bucket[1000]", "int", types.Int4, "34", 2017239379 % 1000, 0},
		{"bucket[1000]", "string", types.Text, "iceberg", 1210000089 % 1000, 0},
		{"bucket[1000]", "uuid", types.UUID, "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340 % 1000, 0},
	} {
		t.Run(c.transform+c.fieldType, func(t *testing.T) {
			m := newMessenger(t)
			lake := m.newIceberg(icebergFields("1 v "+c.fieldType), partitionedBy(c.transform, 1))
			held := lake.data([]parquet.Field{{Name: "v", ID: 1, Type: c.as}}, c.value)
			lake.commit(held.in(c.own), absent().in(c.other), absent().in(nil))
			m.expect("SELECT count(*) FROM 'DIR/t' WHERE v = '"+c.value+"'", "[1]")
			m.expectError("SELECT max(v::text) FROM 'DIR/t'", "58P01", "data/absent")
		})
	}
}

// Pyiceberg hashes -128 as two bytes, where the specification asks for one.
func TestIcebergDecimalInAnotherBucket(t *testing.T) {
	m := newMessenger(t)
	lake := m.newIceberg(icebergFields("1 v decimal(20,2)"), partitionedBy("bucket[3]", 1))
	lake.commit(lake.data([]parquet.Field{{Name: "v", ID: 1, Type: decimal(20, 2)}}, "-1.28").in(1))
	m.expect("SELECT v FROM 'DIR/t' WHERE v = -1.28", "[-1.28]")
}

func TestIcebergPrunesManifestsAndBounds(t *testing.T) {
	m := newMessenger(t)
	lake := m.newIceberg(icebergFields("1 id int", "2 word string", "3 k int"), partitionedBy("identity", 3))
	files := []icebergFile{lake.data(idAndWord, "1|a", "2|b").in(1).between(1, 2)}
	for i := range int32(100) {
		files = append(files, absent().in(1).between(3+i, 200))
	}
	lake.commit(files...)
	lake.commit(absent().in(2))
	m.check(os.Remove(filepath.Join(m.dir, "t/metadata/m2.avro")))
	m.expect("SELECT word FROM 'DIR/t' WHERE k = 1 AND (id = 2 OR id < 0)", "[b]")
	m.expectError("SELECT word FROM 'DIR/t' WHERE id = 2", "58P01", "m2.avro")
}

func TestIcebergBadInput(t *testing.T) {
	replace := func(old, with string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(old), []byte(with)) }
	}
	cut := func(data []byte) []byte { return data[:len(data)-5] }
	put := func(text string) func([]byte) []byte { return func([]byte) []byte { return []byte(text) } }
	m := newMessenger(t)
	for i, c := range []struct {
		file string
		// Without an edit the file is removed.
		edit          func([]byte) []byte
		code, message string
	}{
		{"metadata/v1.metadata.json", nil, "58P01", "no Iceberg metadata file"},
		{"metadata/v1.metadata.json", cut, "XX001", "v1.metadata.json"},
		{"metadata/v1.metadata.json", replace(`version": 3`, `version": 4`), "0A000", "format version 4"},
		{"metadata/v1.metadata.json", replace(`"string"`, `"tensor"`), "0A000", `type "tensor"`},
		{"metadata/v1.metadata.json", replace(`t-snapshot-id": 1`, `t-snapshot-id": 2`), "XX001", "snapshot 2"},
		{"metadata/v1.metadata.json", replace(`"summary"`, `"key-id": "k", "summary"`), "0A000", "encrypted"},
		{"metadata/00001-rival.metadata.json", put("{}"), "XX001", "both claim"},
		{"metadata/version-hint.text", put("2"), "58P01", "names version 2"},
		{"metadata/snap1.avro", nil, "58P01", "snap1.avro"},
		{"metadata/snap1.avro", cut, "XX001", "snap1.avro"},
		{"metadata/m1.avro", cut, "XX001", "m1.avro"},
		{"metadata/m1.avro", replace("\x0ePARQUET", "\x0eLANCEDB"), "0A000", "LANCEDB data"},
		{"metadata/m2.avro", nil, "58P01", "m2.avro"},
		{"data/2", cut, "XX001", "data/2"},
		{"data/2", replace("\x3a\x30", "\x3a\x31"), "XX001", "checksum"},
	} {
		lake := m.newIceberg(idAndWordSchema, "")
		folder := fmt.Sprint("t", i, "/")
		lake.store = func(name string, data []byte) { m.put(folder+name, data) }
		data := lake.data(idAndWord, "1|a", "2|b")
		lake.commit(data, lake.deletionVector(data, 0))
		if path := filepath.Join(m.dir, folder, c.file); c.edit == nil {
			m.check(os.Remove(path))
		} else {
			old, _ := os.ReadFile(path) // Some are new.
			m.put(folder+c.file, c.edit(old))
		}
		create := fmt.Sprintf("CREATE EXTERNAL TABLE t%d STORED AS iceberg LOCATION 'DIR/t%[1]d'", i)
		failing := create
		if m.hear(create) == "" {
			failing = fmt.Sprint("SELECT count(*) FROM t", i)
		}
		m.expectError(failing, c.code, c.message)
	}
}

func TestIcebergObeysAllowedPaths(t *testing.T) {
	dir := t.TempDir()
	warehouse := filepath.Join(dir, "warehouse")
	engine := open(t, dfd.Options{Warehouse: warehouse, AllowPaths: []string{filepath.Join(dir, "t")}})
	m := &messenger{T: t, dir: dir, conn: must(pgconn.Connect(t.Context(), serve(t, engine)))}
	defer m.conn.Close(t.Context())
	lake := m.newIceberg(idAndWordSchema, "")
	data := lake.data(idAndWord, "1|a")
	lake.commit(data)
	m.expect(createIceberg, "")
	m.expect("SELECT * FROM t", "[1 a]")
	allowed := lake.manifests
	for _, path := range []string{warehouse + "/file", "file:" + dir + "/file", icebergHome + "/../file"} {
		for _, f := range []icebergFile{
			data, lake.deletePositions(data, 0), lake.deletionVector(data, 0),
			lake.deleteKeys([]int32{1}, idAndWord, "1|a"),
		} {
			f.path, lake.manifests = path, slices.Clone(allowed)
			lake.commit(f)
			m.expectError("SELECT * FROM t", "42501", "outside the allowed paths")
		}
	}
}

func TestIcebergTableIsMadeAnew(t *testing.T) {
	m := newMessenger(t)
	anew := func(generation int) *icebergTable {
		lake := m.newIceberg(idAndWordSchema, "")
		lake.more = fmt.Sprintf(`"table-uuid": "%d", "last-updated-ms": %[1]d,`, generation)
		return lake
	}
	// The files have the names and the sizes of those before.
	for _, generation := range []int{1, 10, 100} {
		m.check(os.RemoveAll(filepath.Join(m.dir, "t")))
		lake, id := anew(generation), len(fmt.Sprint(generation))
		lake.commit(lake.data(idAndWord, fmt.Sprint(id, "|a")))
		lake.commit()
		lake.commit()
		m.expect(fmt.Sprint("SELECT id FROM 'DIR/t' WHERE id = ", id), fmt.Sprintf("[%d]", id))
	}

	// Failed commits and older tables do not matter. A newer table does.
	m.put("t/metadata/00001-torn.metadata.json", []byte("{"))
	for _, generation := range []int{99, 101} {
		m.expect("SELECT id FROM 'DIR/t'", "[3]")
		lake := anew(generation)
		lake.store = func(name string, data []byte) {
			if filepath.Ext(name) == ".json" {
				m.put(fmt.Sprintf("t/metadata/00001-%d.metadata.json", generation), data)
			}
		}
		lake.commit()
	}
	m.expectError("SELECT id FROM 'DIR/t'", "XX001", "00001-101.metadata.json", "newer table")
}

func TestIcebergAsPath(t *testing.T) {
	dir := t.TempDir()
	m := &messenger{T: t, dir: dir}
	lake := m.newIceberg(idAndWordSchema, "")
	data := lake.data(idAndWord, "1|a", "2|b")
	lake.commit(data)
	lake.commit(lake.deletePositions(data, 0))
	for _, path := range []string{dir, filepath.Join(dir, "t")} {
		engine := open(t, dfd.Options{Warehouse: t.TempDir(), Paths: []string{path}})
		m.conn = must(pgconn.Connect(t.Context(), serve(t, engine)))
		m.expect("TABLE t", "[2 b]")
		const files = "SELECT right(path, 6), records, deleted_records FROM table_files"
		m.expect(files+"('DIR/t')", "[data/1 2 1]")
		m.expect(files+"('DIR/t', version => 1)", "[data/1 2 0]")
		m.check(m.conn.Close(t.Context()))
	}
}
