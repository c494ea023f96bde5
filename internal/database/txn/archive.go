package txn

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dfd-sql/dfd/pgerror"
)

// archiveName describes a record of the folder history/, which covers the
// commits after start, up to and including end. A record never changes.
type archiveName struct {
	start, end instant
	// purged is the latest purge of a table that its contents reflect.
	purged instant
	kind   string
}

const (
	// commitsArchive is a checkpoint and the commits after it, a line for each.
	commitsArchive = "commits"
	// retiredArchive is the retirements of those commits, which clean-up needs without the rest.
	retiredArchive = "retired"

	archiveNameFormat = "%d-%d-%d.%s"
)

func (n archiveName) String() string {
	return fmt.Sprintf(archiveNameFormat, n.start, n.end, n.purged, n.kind)
}

func (n archiveName) damaged(cause error) error {
	return pgerror.New(pgerror.DataCorrupted, "warehouse record \"history/%s\" is damaged: %v", n, cause)
}

// span is a state and the commits that followed it.
type span struct {
	base    state
	commits [][]byte
}

// archivist implements [warehouse.Archivist].
type archivist struct {
	store *Store
	// written is the end of the last archive that this node wrote.
	written atomic.Int64

	mu sync.Mutex
	// retired has the contents of the archives of that kind. It grows with the
	// files that history holds, as a listing of them does, and not with commits.
	retired map[archiveName][]retirement
}

func (a *archivist) list(ctx context.Context) (names []archiveName, err error) {
	listed, err := a.store.log.Archives(ctx)
	for _, text := range listed {
		var n archiveName
		if _, err := fmt.Sscanf(text, archiveNameFormat, &n.start, &n.end, &n.purged, &n.kind); err == nil {
			names = append(names, n)
		}
	}
	return names, err
}

func (a *archivist) Archive(ctx context.Context, from, to uint64) error {
	log := a.store.log
	end, err := log.ReadCheckpoint(ctx, to)
	if err != nil || end.time <= log.Latest().State.horizon {
		return err
	}
	switch limit, err := a.store.retentionLimit(ctx); {
	case err != nil:
		return err
	case end.time <= limit:
		return a.store.record(ctx, historyChange{Horizon: limit})
	}
	var past span
	if past.base, err = log.ReadCheckpoint(ctx, from); err != nil {
		return err
	}
	name := archiveName{start: past.base.time, end: end.time, kind: retiredArchive}
	var retired []retirement
	for _, r := range end.retired.From(name.start + 1) {
		retired = append(retired, r)
	}
	if retired != nil {
		payload, err := json.Marshal(retired)
		if err != nil {
			return err
		}
		if err := log.WriteArchive(ctx, name.String(), payload); err != nil {
			return err
		}
	}
	if past.commits, err = log.ReadCommits(ctx, from, to); err != nil {
		return err
	}
	if err := a.writeSpan(ctx, name, past, log.Latest().State.history); err != nil {
		return err
	}
	a.written.Store(int64(end.time))
	return nil
}

// purgedThrough returns the tables whose history has been purged up to a time or beyond, and the latest such purge.
func (h history) purgedThrough(end instant) (tables map[uint32]bool, latest instant) {
	tables = map[uint32]bool{}
	for oid, time := range h.purged.All() {
		if time >= end {
			tables[oid], latest = true, max(latest, time)
		}
	}
	return tables, latest
}

// writeSpan archives a span without the rows of the tables that have been purged.
// A purge reaches up to a checkpoint, so it takes all of a table's rows in a span or none.
func (a *archivist) writeSpan(ctx context.Context, name archiveName, past span, head history) error {
	purged, latest := head.purgedThrough(name.end)
	name.purged, name.kind = latest, commitsArchive
	for oid := range purged {
		past.base.tables = past.base.tables.Without(oid)
	}
	payload, err := machine{}.Save(past.base)
	if err != nil {
		return err
	}
	for _, line := range past.commits {
		if len(purged) > 0 {
			if line, err = withoutRows(line, purged); err != nil {
				return name.damaged(err)
			}
		}
		payload = append(append(payload, '\n'), line...)
	}
	return a.store.log.WriteArchive(ctx, name.String(), payload)
}

func withoutRows(line []byte, tables map[uint32]bool) ([]byte, error) {
	var c commit
	if err := json.Unmarshal(line, &c); err != nil {
		return nil, err
	}
	c.Tables = slices.DeleteFunc(c.Tables, func(change tableChange) bool { return tables[change.OID] })
	return json.Marshal(c)
}

func (a *archivist) readSpan(ctx context.Context, name archiveName) (span, error) {
	payload, err := a.store.log.ReadArchive(ctx, name.String())
	if err != nil {
		return span{}, err
	}
	lines := bytes.Split(payload, []byte("\n"))
	base, err := machine{}.Load(lines[0])
	if err != nil {
		return span{}, name.damaged(err)
	}
	return span{base: base, commits: lines[1:]}, nil
}

// tidy deletes the archives that the horizon has passed, and rewrites those that hold purged rows.
func (a *archivist) tidy(ctx context.Context) error {
	names, err := a.list(ctx)
	if err != nil {
		return err
	}
	head := a.store.log.Latest().State.history
	for _, name := range names {
		if name.end > head.horizon {
			if _, latest := head.purgedThrough(name.end); name.kind != commitsArchive || latest <= name.purged {
				continue
			}
			past, err := a.readSpan(ctx, name)
			if errors.Is(err, fs.ErrNotExist) {
				continue // Another node has seen to it.
			} else if err != nil {
				return err
			}
			if err := a.writeSpan(ctx, name, past, head); err != nil {
				return err
			}
		}
		if err := a.store.log.RemoveArchive(ctx, name.String()); err != nil {
			return err
		}
	}
	return nil
}

// retirements returns all that have come before a state and after its horizon. Some may come twice.
func (a *archivist) retirements(ctx context.Context, s state) ([]retirement, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	names, err := a.list(ctx)
	if err != nil {
		return nil, err
	}
	var all []retirement
	kept := map[archiveName][]retirement{}
	for _, name := range names {
		if name.kind != retiredArchive || name.end <= s.horizon {
			continue
		}
		retired, known := a.retired[name]
		if !known {
			payload, err := a.store.log.ReadArchive(ctx, name.String())
			if errors.Is(err, fs.ErrNotExist) {
				continue // A later horizon has passed it.
			} else if err != nil {
				return nil, err
			}
			if err := json.Unmarshal(payload, &retired); err != nil {
				return nil, name.damaged(err)
			}
		}
		kept[name] = retired
		all = append(all, retired...)
	}
	a.retired = kept
	return slices.AppendSeq(all, s.retired.Values()), nil
}

func (a *archivist) Files(ctx context.Context, s state) (map[string]bool, error) {
	retirements, err := a.retirements(ctx, s)
	files := map[string]bool{}
	for _, r := range retirements {
		for oid, names := range r.Files {
			if r.Time <= s.earliest(oid) {
				continue
			}
			for _, name := range names {
				files[name] = true
			}
		}
	}
	return files, err
}
