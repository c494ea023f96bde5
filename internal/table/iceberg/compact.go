package iceberg

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

// smallShare is how many times a file must fit in the table's size of files to count as small.
const smallShare = 4

// Compact chooses the files that are worth rewriting: those that have lost rows, those of an
// older spec, and the small ones of a partition that has several. If all is set, it takes every file.
//
// It returns their rows, and a draft without them to which the caller must write those rows
// again. Both are nil if there is nothing to do.
func (d *Draft) Compact(ctx context.Context, all bool) (plan.Table, *Draft, error) {
	if d.makesSnapshot() {
		return nil, nil, pgerror.Unsupported("compacting Iceberg table \"%s\" in a transaction that has written it",
			d.home.Name())
	}
	if _, err := d.Target(ctx); err != nil {
		return nil, nil, err
	}
	s, err := d.current(ctx)
	if err != nil {
		return nil, nil, err
	}
	manifests, err := inParallel(ctx, s.list.data, s.manifest)
	if err != nil {
		return nil, nil, err
	}
	var files []*change
	for _, m := range manifests {
		for _, e := range m.entries {
			files = append(files, &change{entry: e, spec: m.spec, deleted: roaring.New(), removed: true})
		}
	}
	if err := s.noteDeletions(ctx, files); err != nil {
		return nil, nil, err
	}
	if !all {
		files = s.untidy(files)
	}
	if len(files) == 0 {
		return nil, nil, nil
	}
	s.list = s.list.only(files)
	rows, err := s.table(ctx)
	next := *d
	next.isCompacting = true
	next.note(files)
	return rows, &next, err
}

// untidy returns those of the scan's files that are worth rewriting.
func (s *scan) untidy(files []*change) (chosen []*change) {
	partitions := partitioner{scan: s}
	isSmall := func(c *change) bool { return c.entry.Size < s.fileBytes()/smallShare }
	isStale := func(c *change) bool {
		return !c.seen.positions.IsEmpty() || len(c.seen.keys) > 0 || c.spec.ID != s.DefaultSpec
	}
	candidates := map[string]int{}
	for _, c := range files {
		if isSmall(c) || isStale(c) {
			candidates[partitions.keyOf(c.spec, c.entry)]++
		}
	}
	for _, c := range files {
		if isStale(c) || isSmall(c) && candidates[partitions.keyOf(c.spec, c.entry)] > 1 {
			chosen = append(chosen, c)
		}
	}
	return chosen
}

// only returns a list that has all the deletes of l, and some of its data files.
func (l *manifestList) only(files []*change) *manifestList {
	part := &manifestList{deletes: l.deletes, files: len(files)}
	var last *manifest
	for _, c := range files {
		if last == nil || last.spec.ID != c.spec.ID {
			last = &manifest{spec: c.spec}
			part.data = append(part.data, &manifestFile{unwritten: last})
		}
		last.entries = append(last.entries, c.entry)
		part.rows += c.entry.rows
	}
	return part
}
