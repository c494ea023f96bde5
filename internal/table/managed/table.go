package managed

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
)

const (
	// Adjacent inline segments are listed as one, up to so many rows.
	inlineRun = 1 << 16
	// A table of at most so many files reads the footers of those that have no
	// statistics in the log. A larger one leaves them to the workers.
	mostDescribed = 1024
)

// Files is where a node finds the tables' files.
type Files struct {
	Cache  *table.Cache
	Stores *objstore.Resolver
	Folder string
}

// Open returns one version of a table. Its fields are its columns and then each
// row's locator, for [Data.Identify]. It does no work in proportion to its rows
// until it is asked for statistics or splits, so a table that is only written
// to costs nothing.
func Open(ctx context.Context, where Files, data Data, columns []Column) (plan.Table, error) {
	return table.New(ctx, where.Cache, define(where, data, columns))
}

func define(where Files, data Data, columns []Column) table.Definition {
	fields := make([]table.Field, 0, len(columns)+1)
	for _, c := range columns {
		missing := c.Missing.Clone()
		if c.Type.IsFixed() && !missing.Null {
			missing = types.DecimalValue(types.DecimalOf(c.Type, missing))
		}
		fields = append(fields, table.Field{Name: c.Name, Type: c.Type, ID: c.ID, Default: missing})
	}
	return table.Definition{
		Fields:   append(fields, table.Field{Name: "row", Type: types.Int8, Kind: table.RowID}),
		Manifest: &manifest{where: where, data: data, columns: columns, fields: fields},
		Format:   table.Parquet,
		Stores:   where.Stores,
		Remote:   data.files > 0 && table.IsRemote(where.Folder),
		Files:    data.files,
		Rows:     data.rows,
		// Statistics say nothing of the inline rows.
		ExactTypes: data.files == 0 || data.files < data.segments.Len(),
	}
}

// manifest implements [table.Manifest] with what the log says of each segment.
type manifest struct {
	where   Files
	data    Data
	columns []Column
	fields  []table.Field

	mu    sync.Mutex
	files table.FileList // nil until it is wanted
}

func (m *manifest) Files(ctx context.Context, where plan.Condition) iter.Seq2[*table.DataFile, error] {
	m.mu.Lock()
	files := m.files
	m.mu.Unlock()
	if files != nil {
		return files.Files(ctx, where)
	}
	files, err := m.list()
	if err == nil {
		err = m.describeOld(ctx, files)
	}
	if err != nil {
		return table.FailedFiles(err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.files = files
	return files.Files(ctx, where)
}

func (m *manifest) list() (files table.FileList, err error) {
	var run *table.DataFile // takes the rows of the next inline segment
	for s := range m.data.Segments() {
		if s.Inline == nil {
			files, run = append(files, m.dataFile(s)), nil
			continue
		}
		if run == nil || len(run.Inline) >= inlineRun {
			run = &table.DataFile{}
			files = append(files, run)
		}
		if run.Inline, err = s.appendRows(run.Inline, m.columns); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (m *manifest) dataFile(s *Segment) *table.DataFile {
	file := &table.DataFile{
		Object:     objstore.Object{Path: objstore.Join(m.where.Folder, s.File), Size: s.Size},
		Rows:       s.Count,
		Stats:      s.Stats,
		FirstRowID: int64(s.First),
	}
	if s.Deleted != nil {
		file.Deleted = s.Deleted.Bitmap
	}
	if s.Shuffled {
		file.PositionID = offsetColumn.ID
	} else if s.Offsets != nil {
		file.KeyOffsets = s.Offsets.Bitmap
	}
	if s.Stats == nil {
		return file
	}
	// The statistics list all of the file's columns, so any other was added later.
	for i, f := range m.fields {
		describes := func(c table.ColumnStats) bool { return c.ID == f.ID }
		if i < len(s.Stats) && describes(s.Stats[i]) || slices.ContainsFunc(s.Stats, describes) {
			continue
		}
		file.Partition = append(file.Partition, table.PartitionValue{ID: f.ID, Value: f.Default})
	}
	return file
}

// describeOld gives a footer to each file of format version 1, which has no statistics.
func (m *manifest) describeOld(ctx context.Context, files table.FileList) error {
	var old []*table.DataFile
	var objects []objstore.Object
	for _, file := range files {
		if file.Inline == nil && file.Stats == nil {
			old, objects = append(old, file), append(objects, file.Object)
		}
	}
	if len(old) == 0 || m.data.files > mostDescribed {
		return nil
	}
	reader, err := m.where.Cache.Footers(m.where.Stores, table.Parquet, nil)
	if err != nil {
		return err
	}
	footers, err := reader.GetAll(ctx, objects)
	for i, file := range old {
		file.Footer = footers[i]
	}
	return err
}
