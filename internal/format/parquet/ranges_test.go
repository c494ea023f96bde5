package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/readahead"
	"github.com/dfd-sql/dfd/internal/types"
)

const indexedRows = 200_000

func noteOf(id int64) string { return fmt.Sprint("note ", id%100) }

// indexedFile has one row group, of ascending IDs and of notes in a dictionary,
// whose pages end at different rows.
func indexedFile(t *testing.T) []byte {
	ids, notes := make([]int64, indexedRows), make([]arrow.ByteArray, indexedRows)
	for i := range ids {
		ids[i], notes[i] = int64(i), []byte(noteOf(int64(i)))
	}
	root := schema.MustGroup(schema.NewGroupNode("schema", arrow.Repetitions.Required, schema.FieldList{
		primitive("id", arrow.Repetitions.Required, arrow.Types.Int64, nil, -1),
		primitive("note", arrow.Repetitions.Required, arrow.Types.ByteArray, schema.StringLogicalType{}, -1),
	}, -1))
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(arrow.NewWriterProperties(
		arrow.WithPageIndexEnabled(true), arrow.WithDataPageSize(8<<10), arrow.WithDictionaryFor("id", false))))
	group, err := w.AppendRowGroupChecked()
	for _, write := range []leafData{plain(ids...), plain(notes...)} {
		var chunk file.ColumnChunkWriter
		if err == nil {
			chunk, err = group.NextColumn()
		}
		if err == nil {
			err = write(chunk)
		}
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// remoteFile fails a test on any read that was not announced.
type remoteFile struct {
	memoryFile
	t        *testing.T
	expected []readahead.Range
}

func (f *remoteFile) expect(ranges []readahead.Range) { f.expected = append(f.expected, ranges...) }

func (f *remoteFile) ReadAt(p []byte, offset int64) (int, error) {
	if !slices.ContainsFunc(f.expected, func(r readahead.Range) bool { return r.Offset <= offset && offset+int64(len(p)) <= r.Offset+r.Length }) {
		f.t.Errorf("%d bytes at %d were not announced", len(p), offset)
	}
	return f.memoryFile.ReadAt(p, offset)
}

func TestAReaderAnnouncesWhatItReadsAndLittleMore(t *testing.T) {
	contents := indexedFile(t)
	described, err := Format{}.Describe(&memoryFile{Reader: bytes.NewReader(contents)}, fixturePath)
	if err != nil {
		t.Fatal(err)
	}
	lookup := []plan.Bound{{Min: types.Null, Max: types.Null, Values: []types.Value{types.IntValue(7), types.IntValue(150_000)}}}
	for name, c := range map[string]struct {
		from, to int64
		bounds   []plan.Bound
		share    int // of the file that may be fetched, in percent
	}{
		"all":      {0, indexedRows, nil, 100},
		"a cut":    {149_000, 160_000, nil, 10},
		"a lookup": {0, indexedRows, lookup, 5},
	} {
		f := &remoteFile{memoryFile: memoryFile{Reader: bytes.NewReader(contents)}, t: t}
		req := format.OpenRequest{Columns: described.Columns, Wanted: []int{0, 1}, Part: &described.Parts[0], From: c.from, To: c.to, Bounds: c.bounds}
		req.Types = make([]types.Type, len(req.Wanted))
		f.expect(Format{}.Ranges(req))
		req.File, req.Expect = f, f.expect
		r := Format{}.NewReader(memory.NewPool(fixtureMemory).Open())
		_, err := r.Open(t.Context(), req)
		found := false
		for first, n := int64(0), 1; err == nil && n > 0; {
			if first, n, err = r.Next(); n == 0 {
				break
			}
			for column, want := range []types.Value{types.IntValue(first), types.TextValue(noteOf(first))} {
				if v, err := r.Column(column, nil); err != nil || v.Value(0) != want {
					t.Fatalf("%s: row %d of column %d is wrong: %v", name, first, column, err)
				}
			}
			found = found || first <= 150_000 && 150_000 < first+int64(n)
		}
		fetched := map[int64]int{}
		for _, r := range f.expected {
			fetched[r.Offset] = max(fetched[r.Offset], int(r.Length))
		}
		size := 0
		for _, n := range fetched {
			size += n
		}
		if r.Close(); err != nil || !found || size > len(contents)*c.share/100 {
			t.Errorf("%s: fetched %d of %d bytes; found: %v; %v", name, size, len(contents), found, err)
		}
	}
}

// withChecksum gives a file's one page a checksum. The header grows, and the
// reader does not mind that the footer understates the chunk.
func withChecksum(t *testing.T, contents []byte, body []byte) []byte {
	const field5 = 0x2c // a struct, two fields after the last
	at := len(magic) + bytes.IndexByte(contents[len(magic):], field5)
	if !bytes.Contains(contents, body) {
		t.Fatal("the page is not as expected")
	}
	field4 := binary.AppendVarint([]byte{0x15}, int64(int32(crc32.ChecksumIEEE(body))))
	return slices.Concat(contents[:at], field4, []byte{0x1c}, contents[at+1:])
}

func TestPagesAreCheckedAgainstTheirChecksums(t *testing.T) {
	column, body := primitive("n", arrow.Repetitions.Required, arrow.Types.Int32, nil, -1), []byte{7, 0, 0, 0, 9, 0, 0, 0}
	contents := withChecksum(t, build(t, column, []leafData{plain[int32](7, 9)}, arrow.WithDictionaryDefault(false)), body)
	new(scan).must(t, contents).expect(t, "integer", "7", "9")
	contents[bytes.Index(contents, body)]++
	if err := new(scan).run(t.Context(), contents); err == nil || !strings.Contains(err.Error(), "does not match its checksum") {
		t.Errorf("got %v", err)
	}
}
