package sqllogictest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/dfd-sql/dfd/internal/s3mock"
)

// arrowBytes writes a batch for each JSON array of rows, as a stream or a file.
func (m *messenger) arrowBytes(stream bool, schema *arrow.Schema, options []ipc.Option, batches ...string) []byte {
	m.Helper()
	var out bytes.Buffer
	options = append(options, ipc.WithSchema(schema))
	var w interface {
		Write(arrow.RecordBatch) error
		Close() error
	} = ipc.NewWriter(&out, options...)
	if !stream {
		var err error
		w, err = ipc.NewFileWriter(&out, options...)
		m.check(err)
	}
	for _, rows := range batches {
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
		m.check(err)
		m.check(w.Write(batch))
	}
	m.check(w.Close())
	return out.Bytes()
}

func arrowField(name string, dt arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: dt, Nullable: true}
}

func schemaOf(fields ...arrow.Field) *arrow.Schema { return arrow.NewSchema(fields, nil) }

var (
	arrowInt   = arrow.PrimitiveTypes.Int64
	arrowText  = arrow.BinaryTypes.String
	arrowCodes = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrowText}
)

func TestArrowTypes(t *testing.T) {
	m := newMessenger(t)
	money := &arrow.Decimal128Type{Precision: 9, Scale: 2}
	union := arrow.DenseUnionOf([]arrow.Field{arrowField("n", arrowInt), arrowField("s", arrowText)},
		[]arrow.UnionTypeCode{0, 1})
	for i, c := range []struct {
		dt                   arrow.DataType
		json, sqlType, value string
	}{
		{arrow.Null, `null`, "text", ""},
		{arrow.PrimitiveTypes.Uint8, `255`, "smallint", "255"},
		{arrow.PrimitiveTypes.Float32, `1.1`, "real", "1.1"},
		{money, `"-12.50"`, "numeric", "-12.50"},
		{arrow.BinaryTypes.StringView, `"longer than twelve bytes"`, "text", "longer than twelve bytes"},
		{arrowCodes, `"a"`, "text", "a"},
		{arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, arrowInt), `7`, "bigint", "7"},
		{arrow.FixedWidthTypes.Date32, `"1969-12-31"`, "date", "1969-12-31"},
		{arrow.FixedWidthTypes.Timestamp_ns, `"2024-03-25T01:02:03.000004999Z"`, "timestamp with time zone",
			"2024-03-25 01:02:03.000004+00"},
		{arrow.FixedWidthTypes.MonthInterval, `{"months": 14}`, "interval", "1 year 2 mons"},
		{arrow.ListOf(money), `["1.50", null]`, "numeric[]", "{1.50,NULL}"},
		{arrow.FixedSizeListOf(2, arrowInt), `[1, 2]`, "bigint[]", "{1,2}"},
		{arrow.ListOf(arrow.ListOf(arrowInt)), `[[1], [], null]`, "jsonb", "[[1], [], null]"},
		{arrow.MapOf(arrowInt, arrowText), `[{"key": 1, "value": "a"}]`, "jsonb", `{"1": "a"}`},
		{arrow.StructOf(arrowField("k", arrowCodes), arrowField("m", money)), `{"k": "a", "m": "0.10"}`, "jsonb",
			`{"k": "a", "m": 0.10}`},
		{union, `[1, "a"]`, "jsonb", `"a"`},
	} {
		name := fmt.Sprint(i, ".arrow")
		m.put(name, m.arrowBytes(false, schemaOf(arrowField("c", c.dt)), nil, `[{"c": `+c.json+`}, {"c": null}]`))
		m.expect("SELECT pg_typeof(c), c, c IS NULL FROM 'DIR/"+name+"' ORDER BY 3",
			fmt.Sprintf("[%s %s %c]", c.sqlType, c.value, "ft"[max(0, 1-len(c.value))]), "["+c.sqlType+"  t]")
	}
	geo := schemaOf(arrowField("geo", arrow.StructOf(arrowField("country", arrowText), arrowField("zip", arrowInt))))
	m.put("visits.feather", m.arrowBytes(false, geo, nil, `[{"geo": {"country": "CZ", "zip": 110}}]`))
	m.expect("SELECT geo->>'country', geo.zip + 1 FROM 'DIR/visits.feather'", "[CZ 111]")
}

// numberedBatches returns rows with n from 0 on, and a word that differs from batch to batch if it varies.
func numberedBatches(count, rows int, varies bool) (batches []string) {
	for b := range count {
		var objects []string
		word := "w0"
		if varies {
			word = fmt.Sprint("w", b)
		}
		for i := range rows {
			objects = append(objects, fmt.Sprintf(`{"n": %d, "word": %q}`, b*rows+i, word))
		}
		batches = append(batches, "["+strings.Join(objects, ",")+"]")
	}
	return batches
}

var numberedSchema = schemaOf(arrowField("n", arrowInt), arrowField("word", arrowCodes))

func TestArrowFilesAndStreams(t *testing.T) {
	m := newMessenger(t)
	const query = "SELECT count(*), sum(n), count(DISTINCT word), max(word) FILTER (WHERE n = 69999) FROM "
	same, varying := numberedBatches(7, 10_000, false), numberedBatches(7, 10_000, true)
	m.put("t/k=1/a.arrow", m.arrowBytes(false, numberedSchema, []ipc.Option{ipc.WithLZ4()}, same...))
	m.put("t/k=2/a.arrows", m.arrowBytes(true, numberedSchema, []ipc.Option{ipc.WithZstd()}, same...))
	m.put("t/k=3/a.feather", m.arrowBytes(true, numberedSchema, nil, varying...))
	m.put("t/k=4/a.arrow", m.arrowBytes(false, numberedSchema, nil))
	m.expect("CREATE EXTERNAL TABLE t STORED AS arrow LOCATION 'DIR/t'")
	m.expect(query+"t GROUP BY k ORDER BY k", "[70000 2449965000 1 w0]", "[70000 2449965000 1 w0]",
		"[70000 2449965000 7 w6]")
	m.expect(query+"'DIR/t/k=3/a.feather'", "[70000 2449965000 7 w6]")
	m.expectError("SELECT * FROM read_arrow('DIR/t', header => true)", "22023", "does not apply to arrow files")
}

func TestDamagedArrow(t *testing.T) {
	m := newMessenger(t)
	batches := numberedBatches(2, 100, false)
	file, stream := m.arrowBytes(false, numberedSchema, nil, batches...), m.arrowBytes(true, numberedSchema, nil,
		batches...)
	deep := arrowInt
	for range 70 {
		deep = arrow.ListOf(deep)
	}
	// The buffer of n starts with the size that it inflates to.
	bomb := m.arrowBytes(true, schemaOf(arrowField("n", arrowInt)), []ipc.Option{ipc.WithZstd()},
		"["+strings.Repeat(`{"n": 1},`, 999)+`{"n": 1}]`)
	binary.LittleEndian.PutUint64(bomb[bytes.LastIndex(bomb, binary.LittleEndian.AppendUint64(nil, 8000)):], 1<<40)
	for i, c := range []struct {
		data        []byte
		code, cause string
	}{
		{file[:len(file)-9], "XX001", "cut short"},
		{stream[:len(stream)-50], "XX001", "cut short"},
		{slices.Concat(stream, stream), "XX001", "more follows the end"},
		{[]byte("n,word\n1,a\n"), "XX001", "not an Arrow file"},
		{m.arrowBytes(true, schemaOf(arrowField("n", deep)), nil), "54000", "nested more than 64 deep"},
		{bomb, "54000", "inflate"},
	} {
		name := fmt.Sprint(i, ".arrow")
		m.put(name, c.data)
		m.expectError("SELECT n FROM 'DIR/"+name+"'", c.code, name, c.cause)
	}
}

// record is an Avro record, as the library takes one.
type record = map[string]any

func avroSchema(fieldType string) string {
	return `{"type": "record", "name": "Row", "namespace": "test", "fields": [{"name": "c", "type": ` + fieldType +
		`}, {"name": "n", "type": "long"}]}`
}

func (m *messenger) avroBytes(fieldType string, codec ocf.Codec, values ...any) []byte {
	m.Helper()
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, avro.MustParse(avroSchema(fieldType)), ocf.WithCodec(codec))
	m.check(err)
	for n, v := range values {
		m.check(w.Encode(record{"c": v, "n": n}))
	}
	m.check(w.Close())
	return out.Bytes()
}

func TestAvroTypes(t *testing.T) {
	m := newMessenger(t)
	moment := time.Date(1969, time.December, 31, 23, 59, 59, 999_999_500, time.UTC)
	logical := func(base, name string) string { return `{"type": "` + base + `", "logicalType": "` + name + `"}` }
	const id = "0e37df36-f698-11e6-8dd4-cb9ced3df976"
	const list = `{"type": "record", "name": "List", "fields": [{"name": "next", "type": ["null", "List"]}]}`
	const money = `{"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 2}`
	huge, _ := new(big.Rat).SetString("-1234567890123456789012.25")
	for i, c := range []struct {
		avroType      string
		value         any
		sqlType, text string
	}{
		{`"boolean"`, true, "boolean", "t"},
		{`"int"`, -5, "integer", "-5"},
		{`"float"`, float32(1.1), "real", "1.1"},
		{`"bytes"`, []byte{0, 255}, "bytea", `\x00ff`},
		{`{"type": "enum", "name": "E", "symbols": ["a", "b"]}`, "b", "text", "b"},
		{`["string", "null"]`, nil, "text", ""},
		{`["null", "int", "long"]`, int32(3), "bigint", "3"},
		{`["long", "string"]`, "x", "jsonb", `"x"`},
		{money, big.NewRat(-1, 4), "numeric", "-0.25"},
		{money, huge, "numeric", "-1234567890123456789012.25"},
		{logical("bytes", "big-decimal"), big.NewRat(1, 8), "numeric", "0.125"},
		{logical("string", "uuid"), id, "uuid", id},
		{logical("int", "date"), moment, "date", "1969-12-31"},
		{logical("int", "time-millis"), 90 * time.Minute, "time without time zone", "01:30:00"},
		{logical("long", "timestamp-nanos"), moment, "timestamp with time zone", "1969-12-31 23:59:59.999999+00"},
		{logical("long", "local-timestamp-millis"), moment, "timestamp without time zone", "1969-12-31 23:59:59.999"},
		{logical("long", "unheard-of"), 8, "bigint", "8"},
		{`{"type": "fixed", "name": "D", "size": 12, "logicalType": "duration"}`,
			avro.Duration{Months: 1, Days: 2, Milliseconds: 3000}, "interval", "1 mon 2 days 00:00:03"},
		{`{"type": "array", "items": ["null", ` + money + `]}`, []any{big.NewRat(3, 2), nil}, "numeric[]", "{1.50,NULL}"},
		{`{"type": "map", "values": {"type": "array", "items": "int"}}`, record{"k": []int{1}}, "jsonb", `{"k": [1]}`},
		{list, record{"next": record{"next": nil}}, "jsonb", `{"next": {"next": null}}`},
	} {
		name := fmt.Sprint(i, ".avro")
		m.put(name, m.avroBytes(c.avroType, nil, c.value, c.value))
		m.expect("SELECT pg_typeof(c), c FROM 'DIR/"+name+"' WHERE n = 1", "["+c.sqlType+" "+c.text+"]")
		m.expect("SELECT sum(n) FROM 'DIR/"+name+"'", "[1]")
	}
	const items = `{"type": "array", "items": {"type": "record", "name": "Item", "fields": [{"name": "price", "type": ` + money + `}]}}`
	m.put("items.avro", m.avroBytes(items, nil, []record{{"price": big.NewRat(1, 2)}, {"price": big.NewRat(2, 1)}}))
	m.expect("SELECT c[2].price + 1 FROM 'DIR/items.avro'", "[3.00]")
	m.expect("SELECT sum(item.price), max(c[1].price), min(c::text) FROM 'DIR/items.avro', unnest(c) item",
		`[2.50 0.50 [{"price": 0.50}, {"price": 2.00}]]`)
}

func TestAvroFolder(t *testing.T) {
	m := newMessenger(t)
	for i, codec := range []ocf.Codec{nil, ocf.SnappyCodec(), ocf.DeflateCodec(1), ocf.MustZstdCodec(nil, nil)} {
		rows := []int{140_000, 5000, 5000, 5000}[i] // the first has two parts
		m.put(fmt.Sprintf("t/k=%d/a.avro", i), m.avroBytes(`"string"`, codec, slices.Repeat([]any{"word"}, rows)...))
	}
	m.put("t/k=4/a.avro", m.avroBytes(`"string"`, nil))
	m.expect("CREATE EXTERNAL TABLE t STORED AS avro LOCATION 'DIR/t'")
	m.expect("SELECT count(*), sum(n), min(c) FROM t GROUP BY k ORDER BY k",
		"[140000 9799930000 word]", "[5000 12497500 word]", "[5000 12497500 word]", "[5000 12497500 word]")
	m.expect("SELECT sum(n) FROM 'DIR/t/k=1/a.avro' WHERE n % 2 = 1", "[6250000]")
}

// avroBlock returns a file of one record, which has the given bytes.
func (m *messenger) avroBlock(fieldType string, codec ocf.Codec, data []byte) []byte {
	header := m.avroBytes(fieldType, codec)
	sizes := binary.AppendVarint(binary.AppendVarint(nil, 1), int64(len(data)))
	return slices.Concat(header, sizes, data, header[len(header)-16:])
}

func TestDamagedAvro(t *testing.T) {
	m := newMessenger(t)
	whole := m.avroBytes(`"string"`, nil, "a", "b")
	const list = `{"type": "record", "name": "List", "fields": [{"name": "next", "type": ["null", "List"]}]}`
	doubling := `{"type": "record", "name": "R0", "fields": []}`
	for i := range 40 {
		doubling = fmt.Sprintf(`{"type": "record", "name": "R%d", "fields": [{"name": "a", "type": %s}, {"name": "b", "type": "R%d"}]}`,
			i+1, doubling, i)
	}
	for i, c := range []struct {
		data        []byte
		code, cause string
	}{
		{whole[:len(whole)-20], "XX001", "cut short"},
		{append(slices.Clone(whole[:len(whole)-1]), ^whole[len(whole)-1]), "XX001", "no block ends"},
		{[]byte("c,n\n1,2\n"), "XX001", "not an Avro file"},
		{m.avroBlock(`"string"`, nil, []byte{100, 'a'}), "XX001", "does not fit its schema"},
		{m.avroBlock(`"string"`, nil, []byte{2, 0xff, 0}), "22021", `column "c"`},
		{m.avroBlock(`"int"`, nil, []byte{0, 0, 0}), "XX001", "more than its records"},
		{m.avroBlock(list, nil, bytes.Repeat([]byte{2}, 100_000)), "54000", "nested more than"},
		{m.avroBlock(`"int"`, ocf.SnappyCodec(), append(binary.AppendUvarint(nil, 1<<30), "....."...)), "54000", "inflates"},
		{m.avroBytes(strings.Repeat(`{"type": "array", "items": `, 200)+`"int"`+strings.Repeat("}", 200), nil),
			"54000", "nested more than"},
		{m.avroBytes(doubling, nil), "54000", "fields"},
	} {
		name := fmt.Sprint(i, ".avro")
		m.put(name, c.data)
		m.expectError("SELECT c FROM 'DIR/"+name+"'", c.code, name, c.cause)
	}
	m.put("nulls.avro", m.avroBlock(`{"type": "array", "items": "null"}`, nil, binary.AppendVarint(nil, 1<<60)))
	m.expectError("SELECT n FROM 'DIR/nulls.avro'", "54000", "nulls.avro", "a nested value takes more than")
}

func TestFormatsInABucket(t *testing.T) {
	server := s3mock.Start(t)
	m := newMessenger(t)
	batches := numberedBatches(3, 1000, false)
	server.Put("arrow/k=1/a.arrow", m.arrowBytes(false, numberedSchema, nil, batches...))
	server.Put("arrow/k=2/a.arrows", m.arrowBytes(true, numberedSchema, nil, batches...))
	server.Put("avro/k=1/a.avro", m.avroBytes(`"int"`, ocf.SnappyCodec(), 1, 2, 3))
	server.Put("xlsx/k=1/a.xlsx", m.sheet("A1", sheetRow{"n"}, sheetRow{4}, sheetRow{5}).bytes())
	for folder, want := range map[string]string{"arrow": "[8997000 2]", "avro": "[3 1]", "xlsx": "[9 1]"} {
		m.expect("SELECT sum(n), max(k) FROM 's3://"+s3mock.Bucket+"/"+folder+"'", want)
	}
}
