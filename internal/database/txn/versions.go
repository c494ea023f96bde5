package txn

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// TableVersion is a table as it was between two commits.
type TableVersion struct {
	OID uint32
	// From is the first time at which it can be read. Until is zero for the current version.
	From, Until time.Time
	// Operation says what made it, and is empty if that is before the history.
	Operation string
	Rows      int64
	// HeldBytes is the size of the rows that no later version has, and that only history keeps.
	HeldBytes int64
	// Commits is 1, but for a table's oldest version, which stands for all that are too many to list.
	Commits int64
}

// versionsListed bounds the memory that one table takes in a listing.
const versionsListed = 1000

// Versions lists what history holds of the tables that are wanted, by OID and time. It replays all of it.
func (s *Store) Versions(ctx context.Context, wanted func(oid uint32) bool) ([]TableVersion, error) {
	head, err := s.head(ctx)
	if err != nil {
		return nil, err
	}
	start, err := s.earliest(ctx, head)
	if err != nil {
		return nil, err
	}
	l := &versionList{head: head, start: start, wanted: wanted, tables: map[uint32][]TableVersion{}}
	l.counted = machine{}.Files(head)
	for at := start; at < head.time; {
		past, err := s.spanAt(ctx, at, head)
		if err != nil {
			return nil, err
		}
		if at, err = l.replay(ctx, past, at); err != nil {
			return nil, err
		}
	}
	for r := range head.catalog.Contents() {
		if l.lists(head, r.OID) {
			l.current(head, r.OID)
		}
	}
	var all []TableVersion
	for _, oid := range slices.Sorted(maps.Keys(l.tables)) {
		all = append(all, l.tables[oid]...)
	}
	return all, nil
}

type versionList struct {
	head   state
	start  instant
	wanted func(oid uint32) bool
	tables map[uint32][]TableVersion
	// counted has the files that are in use, or in some version's HeldBytes already.
	counted map[string]bool
}

func (l *versionList) lists(s state, oid uint32) bool {
	r := s.catalog.Relation(oid)
	return r != nil && r.Managed() && l.wanted(oid)
}

// replay notes the commits of a span that are later than a time, and returns the time of the last.
func (l *versionList) replay(ctx context.Context, past span, after instant) (instant, error) {
	before := past.base
	for _, line := range past.commits {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		var c commit
		if err := json.Unmarshal(line, &c); err != nil {
			return 0, err
		}
		next, err := before.apply(c)
		if err != nil {
			return 0, err
		}
		if next.time > after && next.time <= l.head.time {
			for oid, operation := range operationsOf(c, before) {
				l.note(oid, operation, before, next)
			}
		}
		before = next
	}
	return max(before.time, after+1), nil
}

const (
	compaction = "compact"
	dropping   = "drop"
)

// operationsOf says what a commit does to each object that it changes.
func operationsOf(c commit, before state) map[uint32]string {
	operations := map[uint32]string{}
	for _, change := range c.Tables {
		switch {
		case change.Compacted != nil:
			operations[change.OID] = compaction
		case change.Delete == nil:
			operations[change.OID] = "insert"
		case change.Append == nil:
			operations[change.OID] = "delete"
		default:
			operations[change.OID] = "update"
		}
	}
	for _, change := range c.Catalog {
		switch {
		case change.Drops():
			operations[change.OID] = dropping
		case before.catalog.Relation(change.OID) == nil:
			operations[change.OID] = "create"
		case operations[change.OID] == "":
			operations[change.OID] = "alter"
		}
	}
	return operations
}

// current returns the latest version of a table that is listed, which is the one that it has in s.
func (l *versionList) current(s state, oid uint32) *TableVersion {
	if l.tables[oid] == nil {
		from := max(l.start, l.head.earliest(oid))
		l.tables[oid] = []TableVersion{{OID: oid, From: from.time(), Rows: s.tables.Get(oid).data.Rows(), Commits: 1}}
	}
	return &l.tables[oid][len(l.tables[oid])-1]
}

func (l *versionList) note(oid uint32, operation string, before, after state) {
	if after.time <= l.head.earliest(oid) {
		return
	}
	data := after.tables.Get(oid).data
	if l.lists(before, oid) {
		ended := l.current(before, oid)
		if operation != "insert" {
			ended.HeldBytes += l.held(before.tables.Get(oid), after.tables.Get(oid))
		}
		if operation == compaction {
			return
		}
		ended.Until = after.time.time()
	}
	if !l.lists(after, oid) {
		return
	}
	made := TableVersion{OID: oid, From: after.time.time(), Operation: operation, Rows: data.Rows(), Commits: 1}
	versions := l.tables[oid]
	versions = append(versions, made)
	if len(versions) > versionsListed {
		oldest, next := versions[0], versions[1]
		oldest.Until = next.Until
		oldest.HeldBytes += next.HeldBytes
		oldest.Commits += next.Commits
		versions = versions[1:]
		versions[0] = oldest
	}
	l.tables[oid] = versions
}

// held returns the bytes that a commit has left to history.
func (l *versionList) held(before, after table) (bytes int64) {
	for segment := range before.data.MissingFrom(after.data) {
		if segment.File == "" || !l.counted[segment.File] {
			bytes += segment.Bytes()
			l.counted[segment.File] = true
		}
	}
	return bytes
}
