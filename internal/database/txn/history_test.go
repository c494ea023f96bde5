package txn

import (
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/internal/catalog"
	tables "github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/pgerror"
)

// clock is the real one, set forward or back.
type clock struct{ ahead time.Duration }

func (c *clock) now() time.Time { return time.Now().Add(c.ahead) }

func openRetaining(t *testing.T, root string, retention time.Duration, c *clock) *Store {
	s, err := Open(t.Context(), Config{Warehouse: root, Cache: tables.NewCache(nil), Retention: retention, Now: c.now})
	must(t, err)
	return s
}

func write(t *testing.T, s *Store, change func(*Txn)) time.Time {
	txn := begin(t, s)
	change(txn)
	must(t, txn.Commit(t.Context()))
	return s.log.Latest().State.time.time()
}

// trim moves all the log into archives.
func trim(t *testing.T, s *Store) {
	_, err := s.log.CheckpointNow(t.Context())
	must(t, errors.Join(err, s.CleanUp(t.Context()), s.CleanUp(t.Context()), s.CleanUp(t.Context())))
}

func valuesAt(t *testing.T, s *Store, table *catalog.Relation, at time.Time) ([]int64, error) {
	txn := begin(t, s)
	defer txn.Close()
	past, err := s.Past(t.Context(), at, time.UTC)
	if err == nil {
		err = past.Check(table, time.UTC)
	}
	if err != nil {
		return nil, err
	}
	txn.view = past.View
	values, _ := scan(t, txn, table, 0)
	slices.Sort(values)
	return values, nil
}

func expectValuesAt(t *testing.T, s *Store, table *catalog.Relation, at time.Time, want []int64) {
	t.Helper()
	if got, err := valuesAt(t, s, table, at); err != nil || !slices.Equal(got, want) {
		t.Errorf("at %v the table has %d values (%v), want %d", at, len(got), err, len(want))
	}
}

func expectGoneAt(t *testing.T, s *Store, table *catalog.Relation, at time.Time) {
	t.Helper()
	_, err := valuesAt(t, s, table, at)
	if pgerror.CodeOf(err) != pgerror.InvalidParameterValue || !strings.Contains(err.Error(), "goes back to") {
		t.Errorf("got %v, want to be told how far back the history goes", err)
	}
}

func purge(t *testing.T, s *Store, oids ...uint32) (complete bool) {
	complete, err := s.NewTxn().Purge(t.Context(), oids, func(context.Context) {})
	must(t, err)
	return complete
}

func TestEveryVersionOutlivesCompactionTrimmingAndRestarts(t *testing.T) {
	root, random, c := t.TempDir(), rand.New(rand.NewPCG(1, 2)), &clock{}
	s := openRetaining(t, root, time.Hour, c)
	table := createTable(t, s)
	var times []time.Time
	versions := [][]int64{nil}
	for step := range int64(80) {
		values := slices.Clone(versions[len(versions)-1])
		times = append(times, write(t, s, func(txn *Txn) {
			switch choice := random.IntN(8); {
			case choice == 0 && step > 0:
				back := random.IntN(len(times))
				past, err := s.Past(t.Context(), times[back], time.UTC)
				must(t, err)
				must(t, txn.Restore(table, past.Data(table.OID)))
				values = versions[back+1]
			case choice < 3:
				doomed := func(v int64) bool { return v%3 == step%3 }
				remove(t, txn, table, doomed)
				values = slices.DeleteFunc(values, doomed)
			default:
				added := series(step*10000, []int64{2, 2500}[choice%2])
				insert(t, txn, table, added)
				values = append(values, added...)
			}
		}))
		versions = append(versions, values)
		switch random.IntN(10) {
		case 0:
			trim(t, s)
		case 1:
			must(t, s.Close(t.Context()))
			c.ahead -= time.Second // The times of commits still rise.
			s = openRetaining(t, root, time.Hour, c)
		case 2, 3:
			must(t, s.Compact(t.Context()))
		}
	}
	for range 2 {
		for i, at := range times {
			expectValuesAt(t, s, table, at, versions[i+1])
		}
		trim(t, s)
	}
	if records, _ := os.ReadDir(filepath.Join(root, "log")); len(records) > 3 || s.log.Latest().State.retired.Len() > 0 {
		t.Errorf("the log has %d records, and the state %d retirements", len(records), s.log.Latest().State.retired.Len())
	}

	// One leap would end the lease, which would then hold the files back for a while.
	for c.ahead <= time.Hour+time.Minute {
		c.ahead += 45 * time.Second
		must(t, s.Renew(t.Context()))
	}
	trim(t, s)
	expectGoneAt(t, s, table, times[len(times)-1])
	expectValuesAt(t, s, table, c.now(), versions[len(versions)-1])
	if got, want := dataFiles(t, root), len(machine{}.Files(s.log.Latest().State)); got != want {
		t.Errorf("after the retention there are %d files, want %d", got, want)
	}
}

func TestTheLongestRetentionCounts(t *testing.T) {
	root := t.TempDir()
	short, long := openRetaining(t, root, 0, &clock{}), openRetaining(t, root, time.Hour, &clock{})
	table := createTable(t, short)
	full := write(t, short, func(txn *Txn) { insert(t, txn, table, series(0, 3000)) })
	write(t, short, func(txn *Txn) { must(t, txn.Drop(table.OID)) })
	for range 2 {
		must(t, long.Renew(t.Context()))
		trim(t, short)
	}
	expectValuesAt(t, short, table, full, series(0, 3000))

	must(t, long.Close(t.Context()))
	trim(t, short)
	expectGoneAt(t, short, table, full)
	if got := dataFiles(t, root); got != 0 {
		t.Errorf("%d files are left", got)
	}
}

// holds reports whether any record has a value inline, as the first of its segment.
func holds(t *testing.T, root string, value byte) (found bool) {
	encoded := base64.StdEncoding.EncodeToString([]byte{9, 0, 0, 0, 0, 0, 0, 0, value})
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		found = found || strings.Contains(string(data), encoded)
		return err
	}))
	return found
}

func TestPurgeErasesOneTablesPastAndSparesReaders(t *testing.T) {
	root := t.TempDir()
	s := openRetaining(t, root, time.Hour, &clock{})
	table := createTable(t, s)
	other := table.Clone()
	other.OID, other.Name = table.OID+1, "other"
	write(t, s, func(txn *Txn) { must(t, txn.Put(other)) })
	full := write(t, s, func(txn *Txn) {
		insert(t, txn, table, []int64{101, 7})
		insert(t, txn, table, series(1000, 3000))
		insert(t, txn, other, []int64{103})
	})
	trim(t, s)
	write(t, s, func(txn *Txn) { insert(t, txn, table, []int64{102}) })
	write(t, s, func(txn *Txn) {
		remove(t, txn, table, func(v int64) bool { return v > 100 })
		remove(t, txn, other, func(int64) bool { return true })
	})
	if !holds(t, root, 101) || !holds(t, root, 102) {
		t.Fatal("the values cannot be found before the purge")
	}

	reader := begin(t, s)
	past, err := s.Past(t.Context(), full, time.UTC)
	must(t, err)
	if purge(t, s, table.OID) {
		t.Error("the purge claims to be complete while a transaction is open")
	}
	reader.view = past.View
	if values, _ := scan(t, reader, table, 0); len(values) != 3002 {
		t.Errorf("the reader has %d rows left", len(values))
	}
	reader.Close()

	if !purge(t, s, table.OID) || holds(t, root, 101) || holds(t, root, 102) || dataFiles(t, root) != 1 {
		t.Errorf("the purge has left deleted rows, or %d files", dataFiles(t, root))
	}
	expectGoneAt(t, s, table, full)
	expectValuesAt(t, s, table, time.Now(), []int64{7})
	expectValuesAt(t, s, other, full, []int64{103})

	if !purge(t, s) || holds(t, root, 103) {
		t.Error("the purge of everything has left deleted rows")
	}
	expectGoneAt(t, s, other, full)
}
