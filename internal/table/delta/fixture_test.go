package delta_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

// client is a session of an engine of its own.
type client struct {
	*testing.T
	session *dfd.Session
}

func connect(t *testing.T, options dfd.Options) client {
	t.Helper()
	if options.Warehouse == "" {
		options.Warehouse = t.TempDir()
	}
	c := client{T: t}
	engine, err := dfd.Open(t.Context(), options)
	c.check(err)
	t.Cleanup(func() { engine.Close() })
	c.session, err = engine.NewSession(t.Context(), dfd.SessionOptions{AsText: func(string) bool { return true }})
	c.check(err)
	t.Cleanup(func() { c.session.Close() })
	return c
}

func (c client) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// ask returns the rows of a statement, as "a b, c d".
func (c client) ask(sql string) (string, error) {
	rows, err := c.session.Query(c.Context(), sql)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	var lines []string
	for rows.Next() {
		for i := range int(rows.RecordBatch().NumRows()) {
			var values []string
			for _, column := range rows.RecordBatch().Columns() {
				values = append(values, column.ValueStr(i))
			}
			lines = append(lines, strings.Join(values, " "))
		}
	}
	return strings.Join(lines, ", "), rows.Err()
}

func (c client) expect(sql, want string) {
	c.Helper()
	if got, err := c.ask(sql); err != nil || got != want {
		c.Errorf("%s\ngot  %q, %v\nwant %q", sql, got, err, want)
	}
}

func (c client) expectError(sql string, code pgerror.Code, mention string) {
	c.Helper()
	if got, err := c.ask(sql); pgerror.CodeOf(err) != code || !strings.Contains(err.Error(), mention) {
		c.Errorf("%s\ngot  %q, %v (%s)\nwant %s with %q", sql, got, err, pgerror.CodeOf(err), code, mention)
	}
}

// writer stands for another engine, which writes the table in a folder.
type writer struct {
	client
	root    string
	version int
}

// create commits version 0 of a table, and names it t.
func create(t *testing.T, actions ...string) *writer {
	t.Helper()
	w := &writer{client: connect(t, dfd.Options{}), root: filepath.Join(t.TempDir(), "orders")}
	w.commit(actions...)
	w.expect("CREATE EXTERNAL TABLE t STORED AS delta LOCATION '"+w.root+"'", "")
	return w
}

func (w *writer) path(name string) string { return filepath.Join(w.root, name) }

func (w *writer) put(name string, data []byte) {
	w.Helper()
	w.check(os.MkdirAll(filepath.Dir(w.path(name)), 0o777))
	w.check(os.WriteFile(w.path(name), data, 0o666))
}

func logName(version int, suffix string) string {
	return fmt.Sprintf("_delta_log/%020d.%s", version, suffix)
}

// commit dates version 0 on the first day of 2020, and each later one a day on.
func (w *writer) commit(actions ...string) {
	w.Helper()
	name := logName(w.version, "json")
	w.put(name, []byte(strings.Join(actions, "\n")))
	w.check(os.Chtimes(w.path(name), time.Time{}, time.Date(2020, 1, 1+w.version, 0, 0, 0, 0, time.UTC)))
	w.version++
}

// save writes a query's rows as Parquet, and returns the file's size.
func (w *writer) save(name, query string) int {
	w.Helper()
	outside := filepath.Join(w.TempDir(), "rows.parquet")
	w.expect("COPY ("+query+") TO '"+outside+"'", "")
	data, err := os.ReadFile(outside)
	w.check(err)
	w.put(name, data)
	return len(data)
}

// add saves a data file, and returns the action that adds it, with any more fields.
func (w *writer) add(name, query string, more ...string) string {
	w.Helper()
	return action("add", name, append(more, fmt.Sprintf(`"size":%d`, w.save(name, query)))...)
}

// checkpoint writes actions as Parquet, with a row for each.
func (w *writer) checkpoint(name string, actions ...string) {
	w.Helper()
	lines := filepath.Join(w.TempDir(), "actions.json")
	w.check(os.WriteFile(lines, []byte(strings.Join(actions, "\n")+"\n"), 0o666))
	w.save(name, "SELECT * FROM '"+lines+"'")
}

// arrowFile returns the path of a file that has some rows, which SQL could not make with such types.
func (w *writer) arrowFile(rows string, fields ...arrow.Field) string {
	w.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	w.check(err)
	var data bytes.Buffer
	stream := ipc.NewWriter(&data, ipc.WithSchema(batch.Schema()))
	w.check(stream.Write(batch))
	w.check(stream.Close())
	name := filepath.Join(w.TempDir(), "rows.arrows")
	w.check(os.WriteFile(name, data.Bytes(), 0o666))
	return name
}

func action(kind, path string, more ...string) string {
	return fmt.Sprintf(`{%q:{%s}}`, kind, strings.Join(append(more, `"path":`+quote(path)), ","))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func stats(text string) string { return `"stats":` + quote(text) }

func protocol(features ...string) string {
	list, _ := json.Marshal(features)
	return fmt.Sprintf(`{"protocol":{"minReaderVersion":3,"readerFeatures":%s}}`, list)
}

// field takes a type's name or its JSON, and perhaps a physical name.
func field(name, kind string, physical ...string) string {
	if kind[0] != '{' {
		kind = quote(kind)
	}
	metadata := ""
	if physical != nil {
		metadata = `"delta.columnMapping.physicalName":` + quote(physical[0])
	}
	return fmt.Sprintf(`{"name":%q,"type":%s,"metadata":{%s}}`, name, kind, metadata)
}

func structOf(fields ...string) string {
	return `{"type":"struct","fields":[` + strings.Join(fields, ",") + `]}`
}

func metadata(schema string, more ...string) string {
	return `{"metaData":{` + strings.Join(append(more, `"schemaString":`+quote(schema)), ",") + `}}`
}

// numbers is the start of a table of one column, n.
var numbers = []string{protocol("deletionVectors", "v2Checkpoint"), metadata(structOf(field("n", "long")))}

func bitmap(positions ...uint32) []byte {
	data := binary.LittleEndian.AppendUint32(nil, 1681511377)
	data = binary.LittleEndian.AppendUint64(data, 1)
	data = binary.LittleEndian.AppendUint32(data, 0)
	rows, _ := roaring.BitmapOf(positions...).ToBytes()
	return append(data, rows...)
}

func z85(data []byte) string {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	var text []byte
	for data = append(data, make([]byte, -len(data)&3)...); len(data) > 0; data = data[4:] {
		word := binary.BigEndian.Uint32(data)
		for unit := uint32(85 * 85 * 85 * 85); unit > 0; unit /= 85 {
			text = append(text, digits[word/unit%85])
		}
	}
	return string(text)
}

func vector(storage, where string, positions ...uint32) string {
	return fmt.Sprintf(`"deletionVector":{"storageType":%q,"pathOrInlineDv":%s,"sizeInBytes":%d,"cardinality":%d}`,
		storage, quote(where), len(bitmap(positions...)), len(positions))
}

// vectorFile returns a file that has one deletion vector.
func vectorFile(positions ...uint32) []byte {
	data := bitmap(positions...)
	file := append(binary.BigEndian.AppendUint32([]byte{1}, uint32(len(data))), data...)
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(data))
}
