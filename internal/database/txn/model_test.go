package txn

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
)

// work is what a transaction of the model has done. Every row has a value of
// its own, and the slices are never changed in place.
type work struct{ added, deleted []int64 }

func without(rows, gone []int64) []int64 {
	gone = slices.Sorted(slices.Values(gone))
	return slices.DeleteFunc(slices.Clone(rows), func(v int64) bool {
		_, found := slices.BinarySearch(gone, v)
		return found
	})
}

// over returns the rows after w, and whether those that it deletes are all there.
func (w work) over(rows []int64) ([]int64, bool) {
	all := slices.Concat(rows, w.added)
	left := without(all, w.deleted)
	return left, len(left) == len(all)-len(w.deleted)
}

type modelSession struct {
	txn        *Txn
	repeatable bool
	work
	// seen is what was committed when its last statement began.
	seen      []int64
	begun     bool
	savepoint Savepoint
	saved     work
}

// model runs random transactions on two nodes, and holds what each must see.
type model struct {
	*testing.T
	random    *rand.Rand
	table     *catalog.Relation
	committed []int64
	next      int64
	conflicts int
}

func TestTransactionsAgainstAModel(t *testing.T) { runModel(t) }

// Here compaction reorders the rows that open transactions have deleted, or will.
func TestTransactionsOfASortedTableAgainstAModel(t *testing.T) { runModel(t, 1) }

func runModel(t *testing.T, sortedBy ...int16) {
	conflicts, compacted := 0, false
	for seed := range uint64(3) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			root := t.TempDir()
			stores := []*Store{openStore(t, root), openStore(t, root)}
			m := &model{T: t, random: rand.New(rand.NewPCG(seed, 0)), table: createTable(t, stores[0], sortedBy...)}
			var sessions []*modelSession
			for i := range 4 {
				sessions = append(sessions, &modelSession{txn: stores[i%2].NewTxn(), repeatable: i == 0})
			}
			for range 150 {
				m.step(sessions[m.random.IntN(len(sessions))])
				s := stores[m.random.IntN(2)]
				must(t, s.Compact(t.Context()))
				if m.random.IntN(4) == 0 {
					must(t, s.CleanUp(t.Context()))
				}
				for segment := range s.log.Latest().State.tables.Get(m.table.OID).data.Segments() {
					compacted = compacted || segment.Offsets != nil && segment.Shuffled == (len(sortedBy) > 0)
				}
			}
			m.statement(&modelSession{txn: openStore(t, root).NewTxn()})
			conflicts += m.conflicts
		})
	}
	if conflicts == 0 || !compacted {
		t.Errorf("the runs met %d conflicts, and compacted deleted rows away: %v", conflicts, compacted)
	}
}

func (m *model) step(s *modelSession) {
	action := m.random.IntN(12)
	if action < 3 {
		rows, fits := s.over(m.committed)
		if m.outcome(s.txn.Commit(m.Context()), fits) {
			m.committed = rows
		}
		m.end(s)
		return
	}
	rows, ok := m.statement(s)
	switch {
	case !ok || action == 3:
		m.end(s)
	case action == 4:
		s.savepoint, s.saved = s.txn.Savepoint(), s.work
	case action == 5:
		s.txn.RollbackTo(s.savepoint)
		s.work = s.saved
	case action < 9:
		values := series(m.next, []int64{1, 5, 2000, 2100}[m.random.IntN(4)])
		for i := range values {
			values[i] = m.scatter(values[i])
		}
		insert(m, s.txn, m.table, values)
		s.added, m.next = slices.Concat(s.added, values), m.next+int64(len(values))
	default:
		modulus := []int64{2, 3, 700}[m.random.IntN(3)]
		remainder, from := m.random.Int64N(modulus), m.scatter(m.random.Int64N(m.next+1))
		chosen := func(v int64) bool { return v%modulus == remainder || from <= v && v < from+3000/modulus }
		remove(m, s.txn, m.table, chosen)
		s.deleted = slices.Concat(s.deleted, slices.DeleteFunc(rows, func(v int64) bool { return !chosen(v) }))
	}
}

// scatter makes the writes to a sorted table overlap. It gives different values for different ones.
func (m *model) scatter(v int64) int64 {
	if len(m.table.SortedBy) == 0 {
		return v
	}
	return v * 7919 % (1 << 20)
}

func (m *model) end(s *modelSession) {
	s.txn.Rollback()
	*s = modelSession{txn: s.txn, repeatable: s.repeatable}
}

// outcome checks that a conflict arose exactly if one was due.
func (m *model) outcome(err error, fits bool) bool {
	if fits {
		must(m, err)
	} else if m.conflicts++; pgerror.CodeOf(err) != pgerror.SerializationFailure {
		m.Fatalf("got %v, want a conflict", err)
	}
	return fits
}

// statement begins one, and checks the rows that it sees.
func (m *model) statement(s *modelSession) ([]int64, bool) {
	if !s.begun || !s.repeatable {
		s.seen, s.begun = m.committed, true
	}
	want, fits := s.over(s.seen)
	if _, err := s.txn.Begin(m.Context(), s.repeatable); !m.outcome(err, fits) {
		return nil, false
	}
	got, _ := scan(m, s.txn, m.table, 0)
	if len(m.table.SortedBy) > 0 {
		slices.Sort(got)
		slices.Sort(want)
	}
	if !slices.Equal(got, want) {
		m.Fatalf("one split has %d rows, want %d in the order of their insertion", len(got), len(want))
	}
	if got, _ := scan(m, s.txn, m.table, 8); len(got) != len(want) || len(without(want, got)) > 0 {
		m.Fatalf("several splits have other rows: %d of them, want %d", len(got), len(want))
	}
	return want, true
}
