package txn

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/types"
)

func load(t *testing.T, s *Store, table *catalog.Relation, values []int64) {
	txn := begin(t, s)
	insert(t, txn, table, values)
	must(t, txn.Commit(t.Context()))
}

// tidy compacts until there is nothing left to do, and notes every file that the table has had.
func tidy(t *testing.T, s *Store, table *catalog.Relation, files map[string]int64) (data managed.Data) {
	for before := (managed.Data{}); ; before = data {
		data = s.log.Latest().State.tables.Get(table.OID).data
		for segment := range data.Segments() {
			files[segment.File] = segment.Count
		}
		if data == before {
			return data
		}
		must(t, s.Compact(t.Context()))
	}
}

func TestRandomLoadsEndUpClustered(t *testing.T) {
	const loads, rows, days = 120, 4000, 365
	s, random := openStore(t, t.TempDir()), rand.New(rand.NewPCG(1, 1))
	s.memory, s.spillDir = memory.NewPool(8<<20), t.TempDir() // The larger merges do not fit.
	table, files := createTable(t, s, 1), map[string]int64{}
	var data managed.Data
	for range loads {
		values := make([]int64, rows)
		for i := range values {
			values[i] = random.Int64N(days)
		}
		load(t, s, table, values)
		data = tidy(t, s, table, files)
	}

	var written, scanned int64
	for _, count := range files {
		written += count
	}
	opened, err := s.Table(t.Context(), begin(t, s).View(), table.OID, table.Columns)
	must(t, err)
	day := plan.Column{ID: 1, Name: "a", T: types.Int8}
	oneDay := &plan.Scan{
		Table: opened, Cols: []plan.Column{day}, Fields: []int{0},
		Conds: []plan.Expr{&plan.Compare{Op: plan.Eq, Left: day.Ref(), Right: plan.Int8(200)}},
	}
	batch, err := plan.FirstBatch(oneDay.Splits(t.Context(), 0))
	must(t, err)
	for _, split := range batch.Splits {
		scanned += split.Rows()
	}
	t.Logf("%d files; one day scans %d of %d rows; %d were written", data.Files(), scanned, data.Rows(), written)
	if data.Rows() != loads*rows || data.Files() > 8 || scanned > data.Rows()/3 || written > 7*data.Rows() {
		t.Error("that is too many")
	}
	if used := s.memory.Used(); used != 0 {
		t.Errorf("compaction still holds %d bytes", used)
	}
}

func TestFilesThatDoNotOverlapAreLeftAlone(t *testing.T) {
	const loads, rows = 7, 3000
	s, files := openStore(t, t.TempDir()), map[string]int64{}
	table := createTable(t, s, 1)
	for i := range int64(loads) {
		load(t, s, table, series(-i*rows, rows))
		tidy(t, s, table, files)
	}
	if len(files) != loads {
		t.Errorf("%d loads made %d files", loads, len(files))
	}
}

func TestTheOrderCanBeSetAndReset(t *testing.T) {
	s, files := openStore(t, t.TempDir()), map[string]int64{}
	table := createTable(t, s)
	alter := func(sortedBy ...int16) {
		table = table.Clone()
		table.SortedBy = sortedBy
		txn := begin(t, s)
		must(t, errors.Join(txn.Put(table), txn.Commit(t.Context())))
		tidy(t, s, table, files)
	}
	removeWhere := func(txn *Txn, chosen func(int64) bool) {
		remove(t, txn, table, chosen)
		must(t, txn.Commit(t.Context()))
		tidy(t, s, table, files)
	}
	expect := func(want []int64) {
		t.Helper()
		if got, _ := scan(t, begin(t, s), table, 0); !slices.Equal(got, want) {
			t.Fatalf("got %d rows that start with %v, want %d with %v", len(got), got[:3], len(want), want[:3])
		}
	}
	want := series(0, 20000)
	slices.Reverse(want)
	load(t, s, table, want)
	// The first compaction leaves gaps among the IDs, and the open transaction outlasts all of them.
	isEven := func(v int64) bool { return v%2 == 0 }
	removeWhere(begin(t, s), isEven)
	want = slices.DeleteFunc(want, isEven)
	expect(want)
	open := begin(t, s)
	remove(t, open, table, func(v int64) bool { return v == 19999 })

	alter(1)
	slices.Sort(want)
	expect(want)

	alter()
	isSmall := func(v int64) bool { return v < 9000 }
	removeWhere(begin(t, s), isSmall)
	must(t, open.Commit(t.Context()))
	expect(slices.DeleteFunc(want[:len(want)-1], isSmall))
	if len(files) != 4 {
		t.Errorf("the table has had %d files, want the loaded one and three rewrites", len(files))
	}
}

// So many deleted rows make a scan take the file in shares, and so wide a range of IDs makes it look them up otherwise.
func TestASortedFileHidesItsDeletedRows(t *testing.T) {
	const rows = 600_000
	s := openStore(t, t.TempDir())
	table := createTable(t, s, 1)
	for i := range int64(4) {
		values := series(0, rows/4)
		for j := range values {
			values[j] = 4*values[j] + i
		}
		load(t, s, table, values)
		skip := commit{Tables: []tableChange{{OID: table.OID, FirstRow: uint64(i+1) << 26}}}
		must(t, s.commit(t.Context(), nil, func(state) (commit, error) { return skip, nil }))
	}
	tidy(t, s, table, map[string]int64{})
	txn, want := begin(t, s), series(0, rows)
	for _, chosen := range []func(int64) bool{
		func(v int64) bool { return v == 40 },
		func(v int64) bool { return v%25 == 1 },
	} {
		remove(t, txn, table, chosen)
		want = slices.DeleteFunc(want, chosen)
		if got, _ := scan(t, txn, table, 4); !slices.Equal(got, want) {
			t.Fatalf("got %d rows, want %d in order", len(got), len(want))
		}
	}
}
