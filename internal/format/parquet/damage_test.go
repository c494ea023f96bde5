package parquet

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func soundFiles(t testing.TB) (files [][]byte) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range randomColumns() {
		for _, encoding := range c.encodings {
			for range 2 {
				contents, _ := c.generate(t, random, encoding, 60)
				files = append(files, contents)
			}
		}
	}
	column, leaves := mapOfLists()
	indexed := build(t, primitive("n", arrow.Repetitions.Required, arrow.Types.Int64, nil, -1), []leafData{plain[int64](1, 2, 3, 4, 5, 6, 7, 8)},
		arrow.WithPageIndexEnabled(true), arrow.WithBatchSize(2), arrow.WithDataPageSize(1), arrow.WithBloomFilterEnabled(true), arrow.WithBloomFilterNDV(8))
	return append(files, build(t, column, leaves), indexed)
}

// checkSurvives reads a file that may be damaged. Any error must name it.
func checkSurvives(t *testing.T, contents []byte) {
	everyThird := func(_ int64, n int) (rows []int32) {
		for row := 0; row < n; row += 3 {
			rows = append(rows, int32(row))
		}
		return rows
	}
	scans := []*scan{{}, {pick: everyThird, bounds: []plan.Bound{{Min: types.Null, Max: types.Null}}}}
	if f, err := (Format{}).Describe(&memoryFile{Reader: bytes.NewReader(contents)}, fixturePath); err == nil && len(f.Columns) > 0 && f.Columns[0].Type.IsInteger() {
		scans = append(scans, &scan{bounds: []plan.Bound{{Min: types.IntValue(6), Max: types.IntValue(6)}}})
	}
	for _, s := range scans {
		err := s.run(t.Context(), contents)
		if err != nil && (pgerror.CodeOf(err) == pgerror.InternalError || !strings.Contains(err.Error(), fixturePath)) {
			t.Fatal(err)
		}
	}
}

func TestDamageIsSurvived(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, sound := range soundFiles(t) {
		for range 150 {
			contents := bytes.Clone(sound)
			contents[random.IntN(len(contents))] = []byte{0, 0xFF, 0x7F, byte(random.Uint32())}[random.IntN(4)]
			checkSurvives(t, contents)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, contents := range soundFiles(f) {
		f.Add(contents)
	}
	f.Fuzz(checkSurvives)
}

func TestErrorsNameTheCauseAndAllocateLittle(t *testing.T) {
	sound := soundFiles(t)[0]
	withFooter := func(footer string) []byte {
		return append(binary.LittleEndian.AppendUint32([]byte(magic+footer), uint32(len(footer))), magic...)
	}
	for _, c := range []struct {
		contents []byte
		code     pgerror.Code
		cause    string
	}{
		{nil, pgerror.DataCorrupted, "not a Parquet file"},
		{[]byte("id,name\n1,some name\n"), pgerror.DataCorrupted, "not a Parquet file"},
		{sound[:len(sound)-1], pgerror.DataCorrupted, "cut short"},
		{[]byte("PAR1....\xff\xff\xff\x7fPAR1"), pgerror.DataCorrupted, "footer claims"},
		{withFooter("\x29\xfc\xff\xff\xff\x2f"), pgerror.DataCorrupted, "footer cannot be read"}, // 100 million columns
		{withFooter(strings.Repeat("\x1c", 10_000)), pgerror.DataCorrupted, "footer cannot be read"},
		{[]byte("PARE........PARE"), pgerror.FeatureNotSupported, "encrypted"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := new(scan).run(t.Context(), c.contents)
		runtime.ReadMemStats(&after)
		if pgerror.CodeOf(err) != c.code || !strings.Contains(err.Error(), c.cause) || !strings.Contains(err.Error(), fixturePath) {
			t.Errorf("got %v, want %s: %s", err, c.code, c.cause)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
			t.Errorf("%s: allocated %d bytes", c.cause, allocated)
		}
	}
}
