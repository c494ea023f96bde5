package iceberg

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/source"
)

// parallelReads is how many manifests or delete files are read at once.
const parallelReads = 16

// scan is the [table.Manifest] of one snapshot.
type scan struct {
	*root
	snapshot *snapshot
	schema   *schema
	list     *manifestList
	fields   []table.Field
	// columns are those of the fields that can have statistics and partition values.
	columns []column
	// changed has what a draft has done to the files of the snapshot, and to its own, by their paths.
	changed map[string]*change
	// hasRowIDs says that the last field numbers the rows. See [rowsPerFile].
	hasRowIDs bool
}

// column is a top-level field of a primitive type, as it was declared.
type column struct {
	scalar
	id int32
	// field is its position among the scan's.
	field int
}

func (s *scan) bindColumns() {
	for i, f := range s.fields {
		at := slices.IndexFunc(s.schema.Fields, func(declared field) bool { return declared.ID == f.ID })
		if f.Kind != table.Stored || at < 0 || f.Members != nil {
			continue
		}
		// The bounds of these are not values of theirs.
		if t := &s.schema.Fields[at].Type; !slices.Contains([]string{"variant", "geometry", "geography"}, t.family()) {
			s.columns = append(s.columns, column{scalar{f.Type, t.inNanos()}, f.ID, i})
		}
	}
}

// Files implements [table.Manifest].
func (s *scan) Files(ctx context.Context, where plan.Condition) iter.Seq2[*table.DataFile, error] {
	return func(yield func(*table.DataFile, error) bool) {
		p := s.newPruner(where)
		wanted := slices.DeleteFunc(slices.Clone(s.list.data), p.rulesOutManifest)
		deletes := &deleter{scan: s}
		for some := range slices.Chunk(wanted, parallelReads) {
			files, err := s.filesOf(ctx, some, p, deletes)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, file := range files {
				if !yield(file, nil) {
					return
				}
			}
		}
	}
}

// filesOf returns the data files of some manifests that may match, with their deletes.
func (s *scan) filesOf(ctx context.Context, some []*manifestFile, p *pruner, d *deleter) ([]*table.DataFile, error) {
	manifests, err := inParallel(ctx, some, s.manifest)
	if err != nil {
		return nil, err
	}
	var files []*table.DataFile
	for i, m := range manifests {
		if err := s.checkNumbering(some[i], m); err != nil {
			return nil, err
		}
		for j, e := range m.entries {
			if err := context.Cause(ctx); err != nil {
				return nil, err
			}
			if s.changed[e.Path].removes() || p.rulesOutFile(m.spec, e) {
				continue
			}
			file := &table.DataFile{Object: e.Object, Rows: e.rows}
			if s.hasRowIDs {
				file.FirstRowID = int64(s.list.firstFile[some[i]]+j) * rowsPerFile
			}
			if err := describe(file, s.columns, m.spec, e); err != nil {
				return nil, blame(some[i].Path, err)
			}
			if err := s.checkParquet(ctx, e); err != nil {
				return nil, err
			}
			if err := d.add(ctx, file, m.spec, e); err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	if err := d.loadPositions(ctx); err != nil {
		return nil, err
	}
	for _, file := range files {
		if c := s.changed[file.Object.Path]; c != nil {
			file.Deleted = c.allDeleted()
		}
	}
	return files, nil
}

// rowsPerFile spaces the IDs of rows. An ID is its file's number in the list times this, plus its position.
const rowsPerFile = 1 << 32

// checkNumbering fails if the scan wants IDs, and two rows could get the same.
func (s *scan) checkNumbering(file *manifestFile, m *manifest) error {
	switch {
	case !s.hasRowIDs:
	case file.files() > 0 && len(m.entries) > file.files():
		return blame(file.Path, errors.New("it has more files than its manifest list says"))
	case slices.ContainsFunc(m.entries, func(e *entry) bool { return e.rows > rowsPerFile }):
		return blame(file.Path, errFarPosition)
	}
	return nil
}

// checkParquet fails unless a file is one that the scan can read, and may.
func (s *scan) checkParquet(ctx context.Context, e *entry) error {
	if e.format != "PARQUET" {
		return blame(e.Path, pgerror.Unsupported("%s data in an Iceberg table", e.format))
	}
	return s.check(ctx, e.Path)
}

// inParallel returns what load gives for each input.
func inParallel[In, Out any](
	ctx context.Context, inputs []In, load func(context.Context, In) (Out, error),
) ([]Out, error) {
	outputs := make([]Out, len(inputs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, input := range inputs {
		group.Go(func() (err error) {
			defer format.CatchDamage(&err)
			outputs[i], err = load(ctx, input)
			return err
		})
	}
	return outputs, group.Wait()
}

// describe gives a file the partition values and the statistics that its entry has of some columns.
func describe(file *table.DataFile, columns []column, by *spec, e *entry) error {
	file.Partition, file.Stats = file.Partition[:0], slices.Grow(file.Stats[:0], len(columns))
	file.Buckets = file.Buckets[:0]
	for _, c := range columns {
		m := e.metricsOf(c.id)
		stats := format.Stats{NoNulls: m.nulls == 0, OnlyNulls: m.nulls == e.rows && e.rows > 0 && !m.hasLower}
		if m.hasLower && m.hasUpper {
			c.setRange(&stats, m.lower, m.upper)
			stats.MaybeNaN = c.Layout() == types.LayoutFloat64 && m.nans != 0
		}
		for i, f := range by.Fields {
			if f.Source != c.id || !f.Transform.keepsNulls() {
				continue
			}
			switch v := e.partition[i]; {
			case f.Transform.name == identity:
				value, err := c.constant(v)
				if err != nil {
					return err
				}
				file.Partition = append(file.Partition, table.PartitionValue{ID: c.id, Value: value})
			case v.null:
				stats = format.Stats{OnlyNulls: true}
			default:
				stats.NoNulls = true
				if number, ok := decodeInteger(v.data); ok && f.Transform.name == bucket && !c.nanos {
					file.Buckets = append(file.Buckets, table.Bucket{ID: c.id, Number: number, Count: f.Transform.n})
				}
				f.Transform.narrow(&stats, c.scalar, v.data, v.data)
			}
		}
		file.Stats = append(file.Stats, table.ColumnStats{ID: c.id, Type: c.Type, Stats: stats})
	}
	return nil
}

// constant returns the value that a column has throughout its partition.
func (t scalar) constant(v partitionValue) (types.Value, error) {
	if v.null {
		return types.Null, nil
	}
	value, ok := t.decode(v.data)
	if !ok {
		return value, fmt.Errorf("a partition value is not of type %s", types.FormatType(t.Type))
	}
	if t.Is(types.KindText) {
		return value, types.CheckText(value.S)
	}
	return dynamic(t.Type, value), nil
}

// pruner rules out manifests and files, for one condition. It is not safe for concurrent use.
type pruner struct {
	*scan
	where   plan.Condition
	matcher *table.Matcher
	// tested are the columns that the condition names. The probe describes only those.
	tested []column
	probe  table.DataFile
}

func (s *scan) newPruner(where plan.Condition) *pruner {
	p := &pruner{scan: s, matcher: table.NewMatcher(s.fields, false)}
	p.where = p.restrict(where)
	return p
}

// restrict returns a condition that follows from c and names only columns, which it notes.
func (p *pruner) restrict(c plan.Condition) plan.Condition {
	if c.Op == source.And || c.Op == source.Or {
		c.Operands = slices.Clone(c.Operands)
		for i := range c.Operands {
			c.Operands[i] = p.restrict(c.Operands[i])
		}
		return c
	}
	at := slices.IndexFunc(p.columns, func(own column) bool { return own.field == c.Field })
	if c.Op == "" || at < 0 {
		return plan.Condition{}
	}
	if !slices.Contains(p.tested, p.columns[at]) {
		p.tested = append(p.tested, p.columns[at])
	}
	return c
}

func (p *pruner) rulesOutManifest(m *manifestFile) bool {
	if m.Spec == nil || len(p.tested) == 0 {
		return false
	}
	by, err := p.specOf(*m.Spec)
	if err != nil || len(m.Partitions) != len(by.Fields) {
		return false // Reading the manifest reports what is wrong.
	}
	p.probe = table.DataFile{}
	for _, c := range p.tested {
		var stats format.Stats
		for i, f := range by.Fields {
			summary := m.Partitions[i]
			if f.Source != c.id || !f.Transform.keepsNulls() {
				continue
			}
			stats.NoNulls = !summary.HasNull
			if summary.Lower != nil && summary.Upper != nil {
				f.Transform.narrow(&stats, c.scalar, *summary.Lower, *summary.Upper)
				stats.MaybeNaN = c.Layout() == types.LayoutFloat64 && (summary.HasNaN == nil || *summary.HasNaN)
			}
		}
		p.probe.Stats = append(p.probe.Stats, table.ColumnStats{ID: c.id, Type: c.Type, Stats: stats})
	}
	return !p.matcher.MayMatch(&p.probe, p.where) || !p.bucketsMayMatch(&p.where, by, func(i int) (_, _ string) {
		if summary := m.Partitions[i]; summary.Lower != nil && summary.Upper != nil {
			return *summary.Lower, *summary.Upper
		}
		return "", ""
	})
}

func (p *pruner) rulesOutFile(by *spec, e *entry) bool {
	if len(p.tested) == 0 || describe(&p.probe, p.tested, by, e) != nil {
		return false
	}
	return !p.matcher.MayMatch(&p.probe, p.where) || !p.bucketsMayMatch(&p.where, by, func(i int) (_, _ string) {
		return e.partition[i].data, e.partition[i].data
	})
}

// bucketsMayMatch reports whether a condition may hold in some buckets, given the range of each partition field.
func (p *pruner) bucketsMayMatch(c *plan.Condition, by *spec, rangeOf func(int) (lower, upper string)) bool {
	switch c.Op {
	case source.And, source.Or:
		decisive := c.Op == source.Or
		for i := range c.Operands {
			if p.bucketsMayMatch(&c.Operands[i], by, rangeOf) == decisive {
				return decisive
			}
		}
		return !decisive
	case source.Eq, source.In:
		tested := &p.fields[c.Field]
		for i, f := range by.Fields {
			if f.Source != tested.ID || f.Transform.name != bucket {
				continue
			}
			lower, upper := rangeOf(i)
			mayHold := func(v types.Value) bool { return f.Transform.mayHold(tested.Type, v, lower, upper) }
			if !slices.ContainsFunc(c.Values, mayHold) {
				return false
			}
		}
	}
	return true
}
