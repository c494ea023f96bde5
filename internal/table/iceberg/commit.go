package iceberg

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/pgerror"
)

// A commit is optimistic. It loads the table's latest version, checks that the draft means
// there what it meant on its own base, writes manifests on top, and asks the catalog to take
// them if that version is still the latest. If it is not, the commit starts over.
//
// The check compares states, and does not walk the history between them. So it holds whatever
// the other engines have called their operations, and even if they have expired those snapshots.

const (
	mostAttempts = 100
	longestPause = time.Second
)

// ErrConflict is how a [Home] says that another commit came first.
var ErrConflict = errors.New("the table has changed")

// Commit publishes the draft's changes, all or none. It fails with 40001 if those of another
// commit contradict them, and with 40003 if the catalog's answer was lost.
func (d *Draft) Commit(ctx context.Context) error {
	switch {
	case d.dropped && d.origin != loaded:
		return nil // Discard removes what there is of it.
	case d.Dropped():
		return d.leaveName(ctx)
	}
	c := &commit{Draft: d, id: rand.Int64N(math.MaxInt64) + 1}
	err := c.run(ctx)
	if err == nil || pgerror.CodeOf(err) == pgerror.StatementCompletionUnknown {
		for s := d.last; s != nil; s = s.before {
			s.published.Store(true)
		}
	} else {
		c.cleanUp(ctx, c.deletePaths)
	}
	if err == nil {
		c.cleanUp(ctx, d.withdrawn())
		d.removeExpired(ctx)
	}
	return err
}

// leaveName drops or renames the table. The protocol takes no requirements
// for either, so it first makes sure that the name has not passed to another table.
func (d *Draft) leaveName(ctx context.Context) error {
	latest, err := d.loadRoot(ctx)
	switch {
	case err != nil:
		return err
	case d.dropped:
		return d.home.Drop(ctx, latest.ownsFiles() && d.root.ownsFiles())
	}
	return d.home.Rename(ctx, d.newName)
}

// ownsFiles reports whether the files that the table no longer needs may be deleted.
func (m *metadata) ownsFiles() bool { return !strings.EqualFold(m.Properties["gc.enabled"], "false") }

// withdrawn returns the files that the draft has written, and has deleted again.
func (d *Draft) withdrawn() (paths []string) {
	live := map[string]bool{}
	for _, m := range d.added {
		for _, e := range m.unwritten.entries {
			live[e.Path] = !d.changed[e.Path].removes()
		}
	}
	for s := d.last; s != nil; s = s.before {
		paths = append(paths, s.paths...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return live[path] })
}

// commit is the state that the attempts to commit one draft share.
type commit struct {
	*Draft
	// id is the new snapshot's. By it, an attempt that got no answer can be recognised in the table.
	id int64
	// deletes has the entries of the new position deletes by spec, once they have been written.
	deletes     map[int32][]fullEntry
	deletePaths []string
}

func (c *commit) run(ctx context.Context) error {
	for attempt, pause := 1, 10*time.Millisecond; ; attempt, pause = attempt+1, min(2*pause, longestPause) {
		err := c.attempt(ctx)
		switch {
		case !errors.Is(err, ErrConflict):
			return err
		case c.origin == staged:
			return pgerror.New(pgerror.DuplicateTable, "relation \"%s\" already exists", c.home.Name())
		case attempt == mostAttempts:
			return c.conflict("kept committing first")
		}
		select {
		case <-time.After(rand.N(pause)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *commit) attempt(ctx context.Context) (err error) {
	latest, err := c.load(ctx)
	if err != nil {
		return err
	}
	req := c.request(latest.metadata)
	w := &snapshotWriter{Draft: c.Draft, latest: latest, id: c.id, sequence: latest.LastSequence + 1}
	defer func() {
		if err != nil && pgerror.CodeOf(err) != pgerror.StatementCompletionUnknown {
			c.cleanUp(ctx, w.paths)
		}
	}()
	if err := c.validate(ctx, latest); err != nil {
		return err
	}
	if c.makesSnapshot() {
		if err := c.writeDeletes(ctx, latest.root); err != nil {
			return err
		}
		w.counts = map[string]int64{}
		s, err := w.write(ctx, c.deletes)
		if err != nil {
			return err
		}
		req.addSnapshot(s, latest.metadata)
	}
	req.forget(c.Draft, latest.metadata)
	if len(req.Updates) == 0 {
		return nil
	}
	return c.send(ctx, req, w.sequence)
}

// send makes the request, and looks at the table if the answer leaves any doubt.
// Even a refusal may be that of a proxy's second try, after a first that succeeded.
func (c *commit) send(ctx context.Context, req CommitRequest, sequence int64) error {
	err := c.home.Commit(ctx, req)
	if err == nil && c.makesSnapshot() && c.wasOverwritten(ctx, sequence) {
		return ErrConflict
	}
	isConflict := errors.Is(err, ErrConflict)
	if !c.makesSnapshot() || !isConflict && pgerror.CodeOf(err) != pgerror.StatementCompletionUnknown {
		return err
	}
	latest, loadErr := c.loadRoot(ctx)
	switch {
	case loadErr == nil && latest.snapshotOf(c.id) != nil:
		return nil
	case loadErr != nil && isConflict && pgerror.CodeOf(loadErr) != pgerror.SerializationFailure:
		return pgerror.New(pgerror.StatementCompletionUnknown,
			"could not find out whether the commit to table \"%s\" took effect: %v", c.home.Name(), loadErr)
	}
	return err
}

// wasOverwritten reports whether another snapshot has the number of one that the catalog has just accepted.
// A catalog that checks and stores a commit in two steps can accept two at once, and keep only the later.
func (c *commit) wasOverwritten(ctx context.Context, sequence int64) bool {
	latest, err := c.loadRoot(ctx)
	if err != nil || latest.snapshotOf(c.id) != nil {
		return false
	}
	return slices.ContainsFunc(latest.Snapshots, func(s *snapshot) bool { return s.Sequence == sequence })
}

func (c *commit) cleanUp(ctx context.Context, paths []string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	defer cancel()
	c.root.removeFiles(ctx, paths)
}

// conflict returns the error for what another transaction has done to the table.
func (d *Draft) conflict(deed string) error {
	return pgerror.New(pgerror.SerializationFailure, "could not serialize access due to concurrent update").
		WithDetail("Another writer of Iceberg table \"%s\" has %s.", d.home.Name(), deed)
}

// loadRoot returns the table's latest metadata.
func (d *Draft) loadRoot(ctx context.Context) (*root, error) {
	v, err := d.home.Load(ctx)
	if err != nil {
		return nil, err
	}
	if v == nil {
		return nil, d.conflict("dropped or renamed it")
	}
	r, err := d.base.format.rootOf(ctx, d.home, v, d.base.stores)
	if err == nil && r.UUID != d.base.UUID {
		err = d.conflict("replaced it")
	}
	return r, err
}

// load returns a scan of the version that an attempt builds on.
func (c *commit) load(ctx context.Context) (_ *scan, err error) {
	latest := &Draft{home: c.home, root: c.base}
	if c.origin != staged {
		if latest.root, err = c.loadRoot(ctx); err != nil {
			return nil, err
		}
	}
	if err := latest.checkVersion(); err != nil {
		return nil, err
	}
	return latest.current(ctx)
}

// validate fails unless the draft can go on top of the latest version.
func (c *commit) validate(ctx context.Context, latest *scan) error {
	base := c.base
	hasMoved := latest.Current != base.Current
	switch {
	case c.root != base && !sameDefinition(base.metadata, latest.metadata),
		c.root == base && len(c.added) > 0 && !c.fits(latest),
		demandsMore(latest.schema, base.currentSchema()):
		return c.conflict("changed its definition")
	case c.expired != nil && (hasMoved || jsonText(latest.Refs) != jsonText(base.Refs)):
		return c.conflict("changed its snapshots")
	case !hasMoved:
		return nil
	case c.truncated, len(c.changed) > 0 && c.writesRows && latest.wantsSerializable():
		return c.conflict("changed its rows")
	case len(c.changed) > 0:
		return c.validateChanges(ctx, latest)
	}
	return nil
}

// fits reports whether the draft's files still mean something in the latest version. They do not if
// it has forgotten their spec, or has none of their columns, as after [Draft.Replace].
func (d *Draft) fits(latest *scan) bool {
	if _, err := latest.specOf(d.root.DefaultSpec); err != nil {
		return false
	}
	isKept := func(f field) bool { return latest.schema.position(f.ID) >= 0 }
	return slices.ContainsFunc(d.root.currentSchema().Fields, isKept)
}

func sameDefinition(a, b *metadata) bool {
	return a.CurrentSchema == b.CurrentSchema && len(a.Schemas) == len(b.Schemas) && a.LastColumn == b.LastColumn &&
		a.DefaultSpec == b.DefaultSpec && len(a.Specs) == len(b.Specs) &&
		a.LastPartitionField == b.LastPartitionField &&
		a.DefaultSortOrder == b.DefaultSortOrder && len(a.SortOrders) == len(b.SortOrders)
}

// demandsMore reports whether a schema requires a field that rows written for an earlier one may lack.
func demandsMore(now, then *schema) bool {
	before := requiredIn(then.Fields)
	return now.ID != then.ID && slices.ContainsFunc(requiredIn(now.Fields), func(id int32) bool {
		return !slices.Contains(before, id)
	})
}

func requiredIn(fields []field) (ids []int32) {
	for _, f := range fields {
		if f.Required {
			ids = append(ids, f.ID)
		}
		ids = append(ids, requiredIn(f.Type.declaredMembers())...)
	}
	return ids
}

// wantsSerializable reports whether the table asks that even new rows fail a concurrent change to old ones.
func (m *metadata) wantsSerializable() bool {
	return slices.ContainsFunc([]string{"delete", "update", "merge"}, func(command string) bool {
		return strings.EqualFold(m.Properties["write."+command+".isolation-level"], "serializable")
	})
}

// validateChanges fails unless every old row that the draft deletes or moves is still where it was.
func (c *commit) validateChanges(ctx context.Context, latest *scan) error {
	manifests, err := inParallel(ctx, latest.list.data, latest.manifest)
	if err != nil {
		return err
	}
	missing := maps.Clone(c.changed)
	maps.DeleteFunc(missing, func(_ string, own *change) bool { return own.entry.sequence == unsequenced })
	var present []*change
	for _, m := range manifests {
		for _, e := range m.entries {
			if missing[e.Path] != nil {
				delete(missing, e.Path)
				present = append(present, &change{entry: e, spec: m.spec})
			}
		}
	}
	if len(missing) > 0 {
		return c.conflict("removed or rewritten a file whose rows this one changes")
	}
	if err := latest.noteDeletions(ctx, present); err != nil {
		return err
	}
	for _, now := range present {
		own := c.changed[now.entry.Path]
		theirs := now.seen.positions
		collides := own.deleted.Intersects(theirs) || own.removed && !own.seen.positions.Equals(theirs)
		if collides || !slices.Equal(own.seen.keys, now.seen.keys) {
			return c.conflict("changed the same rows")
		}
	}
	return nil
}

// writeDeletes writes a file of positions for each data file that loses some of its rows. They serve every attempt.
func (c *commit) writeDeletes(ctx context.Context, latest *root) error {
	if c.deletes != nil {
		return nil
	}
	var changes []*change
	paths := map[*change]string{}
	for _, path := range slices.Sorted(maps.Keys(c.changed)) {
		if own := c.changed[path]; !own.removed {
			changes = append(changes, own)
			paths[own] = newPath(c.root.folderFor("data"), "", "-deletes.parquet")
			c.deletePaths = append(c.deletePaths, latest.locate(paths[own]))
		}
	}
	entries, err := inParallel(ctx, changes, func(ctx context.Context, own *change) (fullEntry, error) {
		return latest.writePositions(ctx, &writtenFile{Path: paths[own]}, own)
	})
	if err != nil {
		return err
	}
	c.deletes = map[int32][]fullEntry{}
	for i, e := range entries {
		c.deletes[changes[i].spec.ID] = append(c.deletes[changes[i].spec.ID], e)
	}
	return nil
}
