package delta

import (
	"context"
	"encoding/json"
	"sort"
	"strconv"
	"time"

	"github.com/dfd-sql/dfd/internal/table"
)

// history is the commits whose versions can be read, oldest first.
//
// A commit's time is when its file was last changed, unless the table has its writers
// record times in the commits. It may have begun to do so at any version.
type history struct {
	log     *log
	commits []logFile
	// stamped is the position of the first commit that records its time, or else their number.
	stamped int
}

func (f *Format) historyOf(ctx context.Context, spec table.Spec) (*history, error) {
	l, s, err := f.pinned(ctx, spec)
	if err != nil {
		return nil, err
	}
	c, err := l.list(ctx, 0)
	if err != nil {
		return nil, err
	}
	h := &history{log: l, commits: c.readable(s.last.version)}
	// Files are written by machines whose clocks differ, but time must not run backwards.
	previous := time.Time{}
	for i := range h.commits {
		at := h.commits[i].Modified.Truncate(time.Millisecond)
		if !at.After(previous) {
			at = previous.Add(time.Millisecond)
		}
		h.commits[i].Modified, previous = at, at
	}
	h.stamped = len(h.commits)
	if config := s.metadata.Configuration; config["delta.enableInCommitTimestamps"] == "true" {
		// A table that has always had them names no version.
		since, _ := strconv.ParseInt(config["delta.inCommitTimestampEnablementVersion"], 10, 64)
		h.stamped = sort.Search(len(h.commits), func(i int) bool { return h.commits[i].version >= since })
	}
	return h, nil
}

// readable returns the commits up to a version that have no gap among them, from
// the first that a replay can start at.
func (c contents) readable(last int64) []logFile {
	if commits, whole := c.between(0, last); whole {
		return commits
	}
	for _, start := range c.checkpoints {
		if commits, whole := c.between(start.version(), last); whole {
			return commits
		}
		if commits, whole := c.between(start.version()+1, last); whole {
			return commits
		}
	}
	return nil
}

// describe takes a commit's position and its actions.
func (h *history) describe(i int, actions []action) (table.Snapshot, error) {
	commit := h.commits[i]
	s := table.Snapshot{Version: commit.version, Committed: commit.Modified}
	var info commitInfo
	for _, a := range actions {
		if a.CommitInfo != nil {
			info = *a.CommitInfo
		}
	}
	_ = json.Unmarshal(info.Operation, &s.Operation) // It is optional.
	if i < h.stamped {
		return s, nil
	}
	millis, err := strconv.ParseInt(string(info.InCommitTimestamp), 10, 48)
	if err != nil {
		return s, damaged(commit.Path, "it has no valid inCommitTimestamp")
	}
	s.Committed = time.UnixMilli(millis)
	return s, nil
}

// Snapshots implements [table.Versioned].
func (f *Format) Snapshots(ctx context.Context, spec table.Spec) ([]table.Snapshot, error) {
	h, err := f.historyOf(ctx, spec)
	if err != nil {
		return nil, err
	}
	var all []table.Snapshot
	err = h.log.eachCommit(ctx, h.commits, func(_ logFile, actions []action) error {
		s, err := h.describe(len(all), actions)
		all = append(all, s)
		return err
	})
	return all, err
}

// VersionAt implements [table.Versioned].
func (f *Format) VersionAt(ctx context.Context, spec table.Spec, at time.Time) (string, error) {
	h, err := f.historyOf(ctx, spec)
	if err != nil {
		return "", err
	}
	// Recorded times come first, since a copy of the table gives its older files newer times.
	count := h.stamped + sort.Search(len(h.commits)-h.stamped, func(i int) bool {
		var committed time.Time
		if err == nil {
			committed, err = h.recordedTime(ctx, h.stamped+i)
		}
		return committed.After(at)
	})
	if err != nil {
		return "", err
	}
	if count == h.stamped {
		count = sort.Search(h.stamped, func(i int) bool { return h.commits[i].Modified.After(at) })
	}
	if count == 0 {
		return "", table.NoVersionAt(h.log.root, at)
	}
	return strconv.FormatInt(h.commits[count-1].version, 10), nil
}

func (h *history) recordedTime(ctx context.Context, i int) (time.Time, error) {
	actions, err := h.log.readJSON(ctx, h.commits[i].Path)
	if err != nil {
		return time.Time{}, err
	}
	s, err := h.describe(i, actions)
	return s.Committed, err
}
