package table

import (
	"context"
	"math"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/evolve"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// What planning may open depends on the number of files.
const (
	// Up to so many, it reads every footer. Of more, it reads those of a few probes.
	describedFiles = 64
	probeFiles     = sampleWindows
	// Above so many, it opens none if the manifest has their statistics.
	sampledFiles = 1024
)

// contents is all that a manifest lists.
type contents struct {
	files []*DataFile
	// rows counts those of the files, and fingerprint stands for all that their
	// estimates depend on.
	rows        int64
	fingerprint cache.Fingerprint
	inline      [][]types.Value
}

// estimateKey names the estimates of one field of some files.
type estimateKey struct {
	files cache.Fingerprint
	field int
	// For a member, the field is its root.
	member cache.Fingerprint
}

func (t *Table) estimateKey(all *contents, field int) estimateKey {
	f := &t.def.Fields[field]
	if f.Kind != Member {
		return estimateKey{files: all.fingerprint, field: field}
	}
	var d cache.Digest
	digestFields(&d, *f)
	// The rows of the sample depend on which list, if any, is unnested.
	if t.def.unnests {
		digestFields(&d, t.def.Fields[len(t.def.Fields)-1])
	}
	return estimateKey{files: all.fingerprint, field: f.Root, member: d.Sum()}
}

// Stats implements [plan.Table]. Whatever fails here is reported by the scan that meets it.
func (t *Table) Stats(ctx context.Context, field int) plan.FieldStats {
	switch {
	case t.whole != nil && t.def.Fields[field].Kind != Member:
		return t.whole.Stats(ctx, field)
	case t.def.Fields[field].Kind == RowID:
		return plan.FieldStats{NotNull: true, Distinct: t.Rows()}
	case t.def.Opaque || t.def.PruneFirst:
		return plan.FieldStats{}
	}
	t.mu.Lock()
	stats, known := t.stats[field]
	t.mu.Unlock()
	if known {
		return stats
	}
	stats, err := t.gatherStats(ctx, field)
	if err != nil {
		return plan.FieldStats{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stats[field] = stats
	return stats
}

func (t *Table) gatherStats(ctx context.Context, field int) (plan.FieldStats, error) {
	all, err := t.list(ctx)
	if err != nil {
		return plan.FieldStats{}, err
	}
	fieldType := t.fields[field].Type
	var inline plan.FieldStats
	if t.def.Fields[field].Kind != Member {
		inline = inlineStats(all.inline, field, fieldType)
	}
	if len(all.files) == 0 {
		return inline, nil
	}
	key := t.estimateKey(all, field)
	filed, err := t.source.cache.estimates.Get(ctx, key, func(ctx context.Context) (plan.FieldStats, error) {
		return t.estimate(ctx, all, field)
	})
	switch {
	case len(all.inline) == 0:
		return filed, err
	case int64(len(all.inline)) > all.rows:
		return combine(fieldType, inline, filed), err
	}
	return combine(fieldType, filed, inline), err
}

// list returns the table's contents, which it lists only once.
func (t *Table) list(ctx context.Context) (*contents, error) {
	if t.whole != nil {
		return t.whole.list(ctx)
	}
	t.mu.Lock()
	all := t.contents
	t.mu.Unlock()
	if all != nil {
		return all, nil
	}
	all = &contents{}
	for file, err := range t.def.Manifest.Files(ctx, plan.Condition{}) {
		switch {
		case err != nil:
			return nil, err
		case file.Inline != nil:
			all.inline = append(all.inline, file.Inline...)
		default:
			all.files = append(all.files, file)
		}
	}
	all.rows = t.def.Rows - int64(len(all.inline))
	all.fingerprint = t.fingerprint(all.files)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.contents = all
	return all, nil
}

// fingerprint is the same for two versions of a table that differ only in their
// inline rows, or in a few deleted ones. A small write then costs no new sample.
func (t *Table) fingerprint(files []*DataFile) cache.Fingerprint {
	const deletedSteps = 16
	var d cache.Digest
	addValue := func(v types.Value) { d.Strings(string(v.AppendIdentity(nil))) }
	d.Strings(t.def.Format)
	DigestOptions(&d, t.def.Options)
	d.Bools(t.def.ByName)
	d.Ints(int64(len(t.def.Fields)))
	digestFields(&d, t.def.Fields...)
	for _, file := range files {
		DigestObject(&d, file.Object)
		d.Ints(deletedRows(file)*deletedSteps/max(guessRows(file), 1), int64(len(file.Partition)))
		for _, p := range file.Partition {
			d.Ints(int64(p.ID))
			addValue(p.Value)
		}
	}
	return d.Sum()
}

func digestFields(d *cache.Digest, fields ...Field) {
	for _, f := range fields {
		DigestField(d, f.Name, f.Type)
		d.Ints(int64(f.Kind), int64(f.ID), int64(f.Root), int64(len(f.Path)))
		d.Strings(string(f.Default.AppendIdentity(nil)))
		d.Strings(f.Names...)
		digestMembers(d, f.Members)
		for _, step := range f.Path {
			d.Strings(step.Name)
			d.Ints(int64(step.Op), int64(step.Position))
		}
	}
}

func digestMembers(d *cache.Digest, members []evolve.Member) {
	for _, m := range members {
		d.Ints(int64(m.ID))
		d.Strings(m.Names...)
		digestMembers(d, m.Members)
	}
}

func deletedRows(file *DataFile) int64 {
	if file.Deleted == nil {
		return 0
	}
	return int64(file.Deleted.GetCardinality())
}

// probes returns the files that planning may examine, with their footers.
func (t *Table) probes(ctx context.Context, files []*DataFile) ([]*DataFile, error) {
	undescribed, unknown := 0, 0
	for _, file := range files {
		undescribed += vector.Bit(file.Footer == nil)
		unknown += vector.Bit(file.Footer == nil && file.Stats == nil && file.Rows == 0)
	}
	switch {
	case undescribed == 0:
		return files, nil
	case len(files) > sampledFiles && unknown == 0:
		return nil, nil
	case len(files) > describedFiles:
		all := files
		files = make([]*DataFile, probeFiles)
		for i := range files {
			files[i] = all[(2*i+1)*len(all)/(2*probeFiles)]
		}
	}
	return t.withFooters(ctx, files, func(*DataFile) bool { return true })
}

// countRows returns the rows of some files. Those of the files that do not say
// are reckoned from their sizes, by the measure of the probes.
func (t *Table) countRows(ctx context.Context, files []*DataFile) int64 {
	var rows, uncountedBytes int64
	var uncounted []*DataFile
	for _, file := range files {
		if file.Rows == 0 && file.Footer == nil && file.Inline == nil {
			uncounted = append(uncounted, file)
			uncountedBytes += file.Object.Size
		} else {
			rows += guessRows(file) - deletedRows(file)
		}
	}
	probes, err := t.probes(ctx, uncounted)
	if err != nil || len(probes) == 0 {
		return rows + uncountedBytes/bytesPerRow
	}
	var probedRows, probedBytes float64
	for _, file := range probes {
		probedRows += float64(guessRows(file))
		probedBytes += float64(file.Object.Size)
	}
	return rows + int64(math.Round(probedRows*float64(uncountedBytes)/max(probedBytes, 1)))
}

// estimate describes a field of the files.
func (t *Table) estimate(ctx context.Context, all *contents, field int) (plan.FieldStats, error) {
	probes, err := t.probes(ctx, all.files)
	if err != nil {
		return plan.FieldStats{}, err
	}
	files := all.files
	if len(probes) == len(files) {
		files = probes
	}
	whole, err := t.summarize(files, field)
	if err != nil {
		return plan.FieldStats{}, err
	}
	fieldType := t.fields[field].Type
	whole.rows = float64(all.rows)
	if len(probes) == 0 {
		whole.Distinct = whole.distinctOfCounts(fieldType)
		return whole.FieldStats, nil
	}
	if len(probes) < len(files) && !whole.counted {
		probed, err := t.summarize(probes, field)
		if err != nil {
			return plan.FieldStats{}, err
		}
		whole.spread = probed.spread
	}
	if drawn, err := t.sample(ctx, probes, field); err == nil && drawn.values.Len() > 0 {
		whole.Sample, whole.Distinct = drawn.values, whole.distinctOfSample(fieldType, drawn)
	}
	return whole.FieldStats, context.Cause(ctx)
}
