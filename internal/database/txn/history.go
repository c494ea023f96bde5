package txn

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/immutable"
	"github.com/dfd-sql/dfd/internal/warehouse"
)

// The past is not held in memory. Each commit has a time, and an earlier state
// is made on demand, from a checkpoint and the commits after it (past.go). When
// the log is trimmed, those move into an archive (archive.go).
//
// What the state does hold is how far back that may go, and which files and
// tables have left it lately. The limits move only by commits. So a file that a
// transaction can reach through the past becomes garbage in a later version than
// the one that it has pinned, like any other file that it reads.

// instant is microseconds since 1970. Zero is earlier than any commit.
type instant int64

func instantOf(t time.Time) instant { return instant(t.UnixMicro()) }

func (i instant) time() time.Time { return time.UnixMicro(int64(i)) }

// history is the part of the state that concerns its past.
type history struct {
	// time is that of the last commit. It rises with each, whatever the nodes' clocks say.
	time instant
	// horizon is the earliest time that can be read. purged has a later one for some tables.
	horizon instant
	purged  immutable.Map[uint32, instant]
	// retired has, by time, what has left the state and is not yet in an archive.
	retired immutable.Map[instant, retirement]
}

// historyChange is a commit's part in the history.
type historyChange struct {
	Time    instant            `json:"time,omitempty"`
	Horizon instant            `json:"horizon,omitempty"`
	Purged  map[uint32]instant `json:"purged,omitempty"`
	// Archived says that archives hold the retirements up to that time.
	Archived instant `json:"archived,omitempty"`
	// Retired is set only in a checkpoint.
	Retired []retirement `json:"retired,omitempty"`
}

// retirement is what one commit took out of the state.
type retirement struct {
	Time instant `json:"time"`
	// Files are by the OID of their table.
	Files  map[uint32][]string `json:"files,omitempty"`
	Tables []DroppedTable      `json:"tables,omitempty"`
}

// DroppedTable is a managed table as it was called and guarded when it was dropped.
type DroppedTable struct {
	OID      uint32 `json:"oid"`
	Database uint32 `json:"database"`
	Schema   string `json:"schema"`
	Name     string `json:"name"`
	catalog.Protection
	RowSecurity catalog.RowSecurity `json:"rowSecurity,omitzero"`
}

// earliest returns the first time at which a table can be read.
func (h history) earliest(oid uint32) instant { return max(h.horizon, h.purged.Get(oid)) }

// retire notes the files of a table that a commit has let go.
func (r *retirement) retire(oid uint32, before, after table) {
	for segment := range before.data.MissingFrom(after.data) {
		if segment.File == "" {
			continue
		}
		if r.Files == nil {
			r.Files = map[uint32][]string{}
		}
		r.Files[oid] = append(r.Files[oid], segment.File)
	}
}

// drop notes an object of s that a commit drops.
func (r *retirement) drop(s state, oid uint32) {
	relation := s.catalog.Relation(oid)
	if relation == nil || !relation.Managed() {
		return
	}
	r.retire(oid, s.tables.Get(oid), table{})
	if schema := s.catalog.Schema(relation.Schema); schema != nil {
		r.Tables = append(r.Tables, DroppedTable{
			OID: oid, Database: s.catalog.DatabaseOf(s.catalog.Object(oid)), Schema: schema.Name, Name: relation.Name,
			Protection: relation.Protection, RowSecurity: relation.RowSecurity,
		})
	}
}

// apply returns h after a commit, which has retired something or nothing.
func (h history) apply(c historyChange, retired retirement) history {
	h.time, h.horizon = max(h.time, c.Time), max(h.horizon, c.Horizon)
	for oid, time := range c.Purged {
		h.purged = h.purged.With(oid, max(time, h.purged.Get(oid)))
	}
	if c.Horizon != 0 || c.Purged != nil {
		for oid, time := range h.purged.All() {
			if time <= h.horizon {
				h.purged = h.purged.Without(oid)
			}
		}
	}
	for _, r := range c.Retired {
		h.retired = h.retired.With(r.Time, r)
	}
	if retired.Files != nil || retired.Tables != nil {
		retired.Time = h.time
		h.retired = h.retired.With(h.time, retired)
	}
	for time := range h.retired.All() {
		if time > max(h.horizon, c.Archived) {
			break
		}
		h.retired = h.retired.Without(time)
	}
	return h
}

// whole returns the change that makes h from nothing.
func (h history) whole() historyChange {
	return historyChange{
		Time: h.time, Horizon: h.horizon,
		Purged: maps.Collect(h.purged.All()), Retired: slices.Collect(h.retired.Values()),
	}
}

// stamp gives a commit that follows h its time.
func (h history) stamp(c *historyChange, now time.Time) {
	c.Time = max(instantOf(now), h.time+1, c.Horizon)
	if h.time == 0 { // The commits of format version 1 have no times, so the history starts here.
		c.Horizon = c.Time
	}
}

// record commits a change to the history alone.
func (s *Store) record(ctx context.Context, c historyChange) error {
	return s.commitAs(ctx, warehouse.Vital, nil, func(state) (commit, error) { return commit{historyChange: c}, nil })
}

// retentionLimit returns the earliest time that a running node wants kept.
func (s *Store) retentionLimit(ctx context.Context) (instant, error) {
	retention, err := s.log.Retention(ctx)
	return instantOf(s.now().Add(-retention)), err
}

// expire moves the horizon up to the retention, if that lets anything be deleted.
func (s *Store) expire(ctx context.Context) error {
	limit, err := s.retentionLimit(ctx)
	if err != nil {
		return err
	}
	head := s.log.Latest().State
	retirements, err := s.archives.retirements(ctx, head)
	if err != nil {
		return err
	}
	names, err := s.archives.list(ctx)
	if err != nil {
		return err
	}
	passed := func(t instant) bool { return head.horizon < t && t <= limit }
	var c historyChange
	if slices.ContainsFunc(retirements, func(r retirement) bool { return passed(r.Time) }) ||
		slices.ContainsFunc(names, func(name archiveName) bool { return passed(name.end) }) {
		c.Horizon = limit
	}
	archived := instant(s.archives.written.Load())
	if head.retired.Floor(archived).Time != 0 {
		c.Archived = archived
	}
	if c.Horizon == 0 && c.Archived == 0 {
		return nil
	}
	return s.record(ctx, c)
}
