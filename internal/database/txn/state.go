package txn

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/immutable"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/pgerror"
)

// state is everything that has been committed.
type state struct {
	catalog  catalog.Snapshot
	tables   immutable.Map[uint32, table]
	counters immutable.Map[uint32, Counter]
	// nextOID is the least that no node has reserved, or 0 in a new warehouse.
	nextOID uint32
	// keeper is nil until a node has claimed the locks.
	keeper *lock.Term
	// commits is the number of the version, which Begin fills in.
	commits uint64
	history
}

type table struct {
	data managed.Data
	// writes counts the commits that changed its rows, as compaction does not.
	writes uint64
}

// commit is a record of the log. A checkpoint is the commit that makes the
// whole state from nothing.
type commit struct {
	historyChange
	NextOID  uint32             `json:"nextOID,omitempty"`
	Catalog  []catalog.Change   `json:"catalog,omitempty"`
	Tables   []tableChange      `json:"tables,omitempty"`
	Counters map[uint32]Counter `json:"counters,omitempty"`
	Keeper   *lock.Term         `json:"keeper,omitempty"`
}

// tableChange is a write, a compaction or, in a checkpoint, all of a table.
type tableChange struct {
	OID uint32 `json:"oid"`
	// Delete is a set of row IDs in the portable 64-bit Roaring format.
	Delete    []byte             `json:"delete,omitempty"`
	Append    []*managed.Segment `json:"append,omitempty"`
	Compacted *managed.Segment   `json:"compacted,omitempty"`
	Whole     *wholeTable        `json:"whole,omitempty"`
	// FirstRow is the least ID for the rows of Append. Restored rows carry their
	// old IDs as origins, which the table must not give out again.
	FirstRow uint64 `json:"firstRow,omitempty"`
}

type wholeTable struct {
	Segments []*managed.Segment `json:"segments"`
	NextRow  uint64             `json:"nextRow"`
	Writes   uint64             `json:"writes"`
}

// machine implements [warehouse.Machine].
type machine struct{}

func (machine) Apply(s state, record []byte) (_ state, err error) {
	defer pipe.Recover(&err) // the bitmap library trusts what it reads
	var c commit
	if err := json.Unmarshal(record, &c); err != nil {
		return s, err
	}
	return s.apply(c)
}

func (s state) apply(c commit) (_ state, err error) {
	var retired retirement
	for _, change := range c.Catalog {
		if change.Drops() {
			retired.drop(s, change.OID)
		}
	}
	s.nextOID = max(s.nextOID, c.NextOID)
	s.keeper = cmp.Or(c.Keeper, s.keeper)
	if s.catalog, err = s.catalog.Apply(c.Catalog...); err != nil {
		return s, err
	}
	for _, change := range c.Catalog {
		if change.Drops() {
			s.tables, s.counters = s.tables.Without(change.OID), s.counters.Without(change.OID)
		}
	}
	for _, change := range c.Tables {
		if s.catalog.Relation(change.OID) == nil {
			return s, errOvertaken
		}
		before := s.tables.Get(change.OID)
		t, err := change.apply(before)
		if err != nil {
			return s, err
		}
		if change.retiresFiles(before, t) {
			retired.retire(change.OID, before, t)
		}
		s.tables = s.tables.With(change.OID, t)
	}
	for oid, counter := range c.Counters {
		s.counters = s.counters.With(oid, counter)
	}
	s.history = s.history.apply(c.historyChange, retired)
	return s, nil
}

// retiresFiles spares most commits a look at every segment.
func (c *tableChange) retiresFiles(before, after table) bool {
	expected := before.data.Files()
	for _, s := range c.Append {
		if s.File != "" {
			expected++
		}
	}
	return c.Compacted != nil || after.data.Files() < expected
}

// errOvertaken stops a commit that another has made pointless.
var errOvertaken = pgerror.New(pgerror.SerializationFailure, "the rows that it changes are no longer there")

func (c *tableChange) apply(t table) (_ table, err error) {
	switch {
	case c.Whole != nil:
		t = table{data: managed.StartingAt(c.Whole.NextRow), writes: c.Whole.Writes}
		t.data, err = withEach(t.data, c.Whole.Segments, managed.Data.With)
		return t, err
	case c.Compacted != nil:
		if err := c.Compacted.Check(); err != nil {
			return t, err
		}
		var replaced bool
		if t.data, replaced = t.data.Replace(c.Compacted); !replaced {
			return t, errOvertaken
		}
		return t, nil
	case c.Delete != nil:
		// The library allocates for as many parts as the first word claims.
		if len(c.Delete) < 8 || binary.LittleEndian.Uint64(c.Delete) > uint64(len(c.Delete)) {
			return t, pgerror.New(pgerror.DataCorrupted, "a set of deleted rows is cut short")
		}
		ids := roaring64.New()
		if err := ids.UnmarshalBinary(c.Delete); err != nil {
			return t, err
		}
		if t.data, err = t.data.Delete(ids); err != nil {
			return t, err
		}
	}
	t.writes++
	t.data, err = withEach(t.data.SkipTo(c.FirstRow), c.Append, managed.Data.Append)
	return t, err
}

func withEach(d managed.Data, segments []*managed.Segment, add func(managed.Data, *managed.Segment) managed.Data) (managed.Data, error) {
	for _, s := range segments {
		if err := s.Check(); err != nil {
			return d, err
		}
		d = add(d, s)
	}
	return d, nil
}

func (machine) Save(s state) ([]byte, error) {
	c := commit{
		historyChange: s.whole(), NextOID: s.nextOID, Keeper: s.keeper,
		Catalog: slices.Collect(s.catalog.Contents()), Counters: maps.Collect(s.counters.All()),
	}
	for oid, t := range s.tables.All() {
		whole := &wholeTable{Segments: slices.Collect(t.data.Segments()), NextRow: t.data.Next(), Writes: t.writes}
		c.Tables = append(c.Tables, tableChange{OID: oid, Whole: whole})
	}
	return json.Marshal(c)
}

func (m machine) Load(checkpoint []byte) (state, error) { return m.Apply(state{}, checkpoint) }

func (machine) Files(s state) map[string]bool {
	files := map[string]bool{}
	for t := range s.tables.Values() {
		for segment := range t.data.Segments() {
			if segment.File != "" {
				files[segment.File] = true
			}
		}
	}
	return files
}
