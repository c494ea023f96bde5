package txn

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	tables "github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// tester is what tests and property tests share.
type tester interface {
	Context() context.Context
	Helper()
	Fatalf(format string, args ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func openStore(t tester, root string) *Store {
	s, err := Open(t.Context(), Config{Warehouse: root, Cache: tables.NewCache(nil)})
	must(t, err)
	return s
}

// createTable commits a table of one bigint column.
func createTable(t tester, s *Store, sortedBy ...int16) *catalog.Relation {
	oid, err := s.NewOID(t.Context())
	must(t, err)
	table := &catalog.Relation{
		OID: oid, Schema: catalog.PublicSchema, Name: "t", Kind: catalog.KindTable, SortedBy: sortedBy,
		Columns: []catalog.Column{{Number: 1, Name: "a", Type: types.Int8}},
	}
	txn := begin(t, s)
	must(t, errors.Join(txn.Put(table), txn.Commit(t.Context())))
	return table
}

func begin(t tester, s *Store) *Txn {
	txn := s.NewTxn()
	_, err := txn.Begin(t.Context(), false)
	must(t, err)
	return txn
}

func series(from, count int64) (values []int64) {
	for i := range count {
		values = append(values, from+i)
	}
	return values
}

func insert(t tester, txn *Txn, table *catalog.Relation, values []int64) {
	target, err := txn.Target(t.Context(), table)
	must(t, err)
	w, b := target.Writer(t.Context(), nil), vector.NewBatch([]types.Type{types.Int8})
	if len(table.SortedBy) > 0 {
		values = slices.Sorted(slices.Values(values))
	}
	for chunk := range slices.Chunk(values, vector.BatchSize) {
		b.Reset(len(chunk))
		copy(b.Columns[0].Int64s(), chunk)
		must(t, w.Write(b))
	}
	segments, err := w.Segments()
	must(t, err)
	must(t, txn.Write(table, nil, segments))
}

// scan returns a table's values and their locators, in the order of its splits.
func scan(t tester, txn *Txn, table *catalog.Relation, atLeast int) (values, locators []int64) {
	rows, err := txn.store.Table(t.Context(), txn.View(), table.OID, table.Columns)
	must(t, err)
	batch, err := plan.FirstBatch(rows.Splits(t.Context(), plan.SplitRequest{AtLeast: atLeast}))
	must(t, err)
	splits := batch.Splits
	// A sorted file with many deleted rows is not cut finely.
	want := min(max(atLeast, 1), int(rows.Rows()))
	if len(table.SortedBy) == 0 && (len(splits) < want || atLeast == 0 && len(splits) > 1) {
		t.Fatalf("%v rows came in %d splits, want %d", rows.Rows(), len(splits), want)
	}
	r, err := rows.Source().NewReader(plan.ReadRequest{Fields: []int{0, 2}, Types: []types.Type{types.Int8, types.Int8}, Memory: memory.NewPool(1 << 30).Open()})
	must(t, err)
	defer r.Close()
	for _, split := range splits {
		open, err := r.Open(t.Context(), split, nil)
		for must(t, err); open; {
			n, err := r.Next()
			must(t, err)
			for i, into := range []*[]int64{&values, &locators} {
				if open = n > 0; open {
					column, err := r.Column(i, nil)
					must(t, err)
					*into = append(*into, column.Int64s()...)
				}
			}
		}
	}
	return values, locators
}

func remove(t tester, txn *Txn, table *catalog.Relation, chosen func(int64) bool) {
	values, locators := scan(t, txn, table, 0)
	doomed := roaring64.New()
	for i, v := range values {
		if chosen(v) {
			doomed.Add(uint64(locators[i]))
		}
	}
	must(t, txn.Write(table, txn.View().Data(table.OID).Identify(doomed), nil))
}

func dataFiles(t tester, root string) int {
	entries, err := os.ReadDir(filepath.Join(root, "data"))
	must(t, err)
	return len(entries)
}

func TestSmallInsertsBecomeOneFileAndACheckpoint(t *testing.T) {
	root := t.TempDir()
	s := openStore(t, root)
	table := createTable(t, s)
	const inserts, rows = 520, 16
	for i := range int64(inserts) {
		txn := begin(t, s)
		insert(t, txn, table, series(i*rows, rows))
		must(t, txn.Commit(t.Context()))
	}
	must(t, errors.Join(s.Compact(t.Context()), s.CleanUp(t.Context())))
	if records, _ := os.ReadDir(filepath.Join(root, "log")); len(records) < inserts {
		t.Errorf("only %d records are left in the middle of a burst", len(records))
	}
	must(t, errors.Join(s.CleanUp(t.Context()), s.Close(t.Context())))
	// The one record says that the history before the checkpoint is gone.
	if records, _ := os.ReadDir(filepath.Join(root, "log")); len(records) != 1 || dataFiles(t, root) != 1 {
		t.Errorf("%d records and %d files are left", len(records), dataFiles(t, root))
	}

	moved := filepath.Join(t.TempDir(), "moved")
	must(t, os.Rename(root, moved))
	if values, _ := scan(t, begin(t, openStore(t, moved)), table, 0); !slices.Equal(values, series(0, inserts*rows)) {
		t.Errorf("after a restart in another place, the table holds %v", values)
	}
}

func TestFilesLastAsLongAsTheirReaders(t *testing.T) {
	root := t.TempDir()
	s := openStore(t, root)
	table := createTable(t, s)
	expect := func(want int, when string) {
		t.Helper()
		must(t, errors.Join(s.CleanUp(t.Context()), s.CleanUp(t.Context())))
		if got := dataFiles(t, root); got != want {
			t.Errorf("%s there are %d files, want %d", when, got, want)
		}
	}
	session := begin(t, s)
	scratch := table.Clone()
	scratch.OID, scratch.Schema = table.OID+1, catalog.TemporarySchema
	must(t, errors.Join(session.PutSchema(&catalog.Schema{OID: catalog.TemporarySchema, Name: "pg_temp"}), session.Put(scratch)))
	insert(t, session, scratch, series(0, 3000))
	insert(t, session, table, series(0, 3000))
	must(t, session.Commit(t.Context()))

	reader, dropper := begin(t, s), begin(t, s)
	if reader.View().Catalog.Relation(scratch.OID) != nil {
		t.Error("another session sees a temporary table")
	}
	must(t, errors.Join(dropper.Drop(table.OID), dropper.Commit(t.Context())))
	expect(2, "while a dropped table is read,")
	reader.Rollback()
	expect(1, "while a session has a temporary table,")
	session.Close()
	expect(0, "in the end")
}

func FuzzApply(f *testing.F) {
	f.Add([]byte(`{"catalog":[{"oid":9,"revision":1,"relation":{"oid":9,"schema":1,"name":"t","kind":"r"}}],"tables":[{"oid":9,"append":[` +
		`{"count":1,"inline":{"columns":[{"id":1,"oid":23,"typmod":-1}],"rows":1,"values":"BQAAAAc="}},{"count":9,"file":"f"}]},` +
		`{"oid":9,"compacted":{"count":10,"file":"g"}}],"counters":{"9":{"last":1}}}`))
	f.Fuzz(func(t *testing.T, record []byte) {
		s, err := machine{}.Apply(state{}, record)
		if err != nil {
			return
		}
		saved, err := machine{}.Save(s)
		must(t, err)
		if s, err = (machine{}).Load(saved); err != nil {
			t.Fatalf("%s does not load: %v", saved, err)
		}
		if again, err := (machine{}).Save(s); err != nil || string(again) != string(saved) {
			t.Errorf("%s loads as %s, %v", saved, again, err)
		}
	})
}
