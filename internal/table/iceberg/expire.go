package iceberg

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/dfd-sql/dfd/pgerror"
)

// Expire returns a draft whose commit forgets the snapshots that a later one had replaced by
// a time, and deletes the files that only they need. Tags, and the heads of branches, stay.
func (d *Draft) Expire(before time.Time) (*Draft, error) {
	if d.replaced {
		return d, nil // It forgets them all already.
	}
	m := d.base.metadata
	if !m.ownsFiles() {
		return nil, pgerror.New(pgerror.ObjectNotInPrerequisiteState,
			"cannot expire the snapshots of table \"%s\", whose property gc.enabled is false", d.home.Name())
	}
	if err := d.checkVersion(); err != nil {
		return nil, err
	}
	refs := map[string]ref{mainBranch: {Snapshot: m.Current, Type: "branch"}}
	maps.Copy(refs, m.Refs)
	kept := map[int64]bool{}
	for _, r := range refs {
		for _, id := range m.retainedBy(r, before) {
			kept[id] = true
		}
	}
	next := *d
	next.expired = []int64{}
	for _, s := range m.Snapshots {
		if !kept[s.ID] && time.UnixMilli(s.Millis).Before(before) {
			next.expired = append(next.expired, s.ID)
		}
	}
	return &next, nil
}

func (m *metadata) snapshotIDs() []int64 {
	ids := make([]int64, len(m.Snapshots))
	for i, s := range m.Snapshots {
		ids[i] = s.ID
	}
	return ids
}

// retainedBy returns the snapshots that a ref keeps: enough to read it as of a time or later.
func (m *metadata) retainedBy(r ref, since time.Time) (ids []int64) {
	if r.Type != "branch" {
		return []int64{r.Snapshot}
	}
	least := int(m.Properties.number("history.expire.min-snapshots-to-keep", 1))
	if r.LeastSnapshots != nil {
		least = *r.LeastSnapshots
	}
	if r.SnapshotMillis != nil {
		if own := time.UnixMilli(time.Now().UnixMilli() - *r.SnapshotMillis); own.Before(since) {
			since = own
		}
	}
	// The bound on the length guards against damaged parents that form a loop.
	for s := m.snapshotOf(r.Snapshot); s != nil && len(ids) < len(m.Snapshots); s = m.snapshotOf(*s.Parent) {
		ids = append(ids, s.ID)
		if s.Parent == nil || len(ids) >= least && !time.UnixMilli(s.Millis).After(since) {
			break
		}
	}
	return ids
}

// removeExpired deletes the files that only the expired snapshots need. It goes by the table as it
// is after the commit. A failure leaves files behind that nothing refers to, and harms no more.
func (d *Draft) removeExpired(ctx context.Context) {
	if len(d.expired) == 0 {
		return
	}
	paths, err := d.unneeded(ctx)
	if left := d.base.removeFiles(ctx, paths); left > 0 || err != nil {
		slog.Warn("files of expired snapshots are left", "table", d.home.Name(), "files", left, "cause", err)
	}
}

func (d *Draft) unneeded(ctx context.Context) ([]string, error) {
	latest, err := d.loadRoot(ctx)
	if err != nil || !latest.ownsFiles() || !d.base.ownsFiles() {
		return nil, err
	}
	needed, err := latest.pathsOf(ctx, latest.Snapshots)
	if err != nil {
		return nil, err
	}
	isKept := func(s *snapshot) bool { return !slices.Contains(d.expired, s.ID) }
	gone, err := d.base.pathsOf(ctx, slices.DeleteFunc(slices.Clone(d.base.Snapshots), isKept))
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(gone, func(path string, _ bool) bool { return needed[path] })
	return slices.Collect(maps.Keys(gone)), nil
}

// pathsOf returns the paths of all that some snapshots need: lists, manifests, data and deletes.
func (r *root) pathsOf(ctx context.Context, snapshots []*snapshot) (map[string]bool, error) {
	paths := map[string]bool{}
	for _, s := range snapshots {
		list, err := r.manifestList(ctx, s)
		if err != nil {
			return nil, err
		}
		if s.ManifestList != "" {
			paths[r.locate(s.ManifestList)] = true
		}
		isSeen := func(m *manifestFile) bool { return paths[m.Path] }
		unseen := slices.DeleteFunc(slices.Concat(list.data, list.deletes), isSeen)
		manifests, err := inParallel(ctx, unseen, r.manifest)
		if err != nil {
			return nil, err
		}
		for i, m := range manifests {
			paths[unseen[i].Path] = true
			for _, e := range m.entries {
				paths[e.Path] = true
			}
		}
	}
	return paths, nil
}
