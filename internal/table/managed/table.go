package managed

import (
	"context"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/files"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
)

// smallTable is the most rows that make a single split.
const smallTable = 1 << 16

// Files is where a node finds the tables' files.
type Files struct {
	Opener *files.Opener
	Stores *objstore.Resolver
	Folder string
}

// Table is a [plan.Table] over one version of a table. Its fields are its
// columns and then each row's locator, for [Data.Identify]. It does no work in
// proportion to its rows until it is asked for statistics or splits, so a table
// that is only written to costs nothing. It is safe for concurrent use.
type Table struct {
	files   Files
	data    Data
	columns []Column
	fields  []types.Field
	inline  func() []inlineRun
	// narrow says that the files' statistics cover every row, so that numerics
	// can have fewer digits than were declared.
	narrow bool

	mu    sync.Mutex
	filed plan.Table // of the segments that are files, once it is needed
	stats map[int]plan.FieldStats
}

// inlineRun is the rows of adjacent inline segments.
type inlineRun struct {
	first uint64
	rows  [][]types.Value
}

// Open returns data as a table of the given columns.
func Open(ctx context.Context, where Files, data Data, columns []Column) (*Table, error) {
	t := newTable(where, data, columns)
	t.narrow = data.files > 0 && data.files == data.segments.Len() &&
		slices.ContainsFunc(columns, func(c Column) bool { return c.Type.Is(types.KindNumeric) })
	if t.narrow {
		filed, err := t.openFiles(ctx)
		if err != nil {
			return nil, err
		}
		copy(t.fields, filed.Fields()[:len(columns)])
	}
	return t, nil
}

func newTable(where Files, data Data, columns []Column) *Table {
	t := &Table{files: where, data: data, columns: columns, stats: map[int]plan.FieldStats{}}
	t.inline = sync.OnceValue(t.inlineRuns)
	for _, c := range columns {
		t.fields = append(t.fields, types.Field{Name: c.Name, Type: c.Type})
	}
	t.fields = append(t.fields, types.Field{Name: "row", Type: types.Int8})
	return t
}

// Shows reports whether t is what Open returns for data and columns.
func (t *Table) Shows(data Data, columns []Column) bool {
	return t.data == data && slices.EqualFunc(t.columns, columns, func(a, b Column) bool {
		return a.ID == b.ID && a.Name == b.Name && a.Missing == b.Missing && a.Type.Equal(b.Type)
	})
}

func (t *Table) openFiles(ctx context.Context) (_ plan.Table, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.filed != nil {
		return t.filed, nil
	}
	var list []files.File
	for s := range t.data.Segments() {
		if s.File == "" {
			continue
		}
		f := files.File{Object: objstore.Object{Path: objstore.Join(t.files.Folder, s.File), Size: s.Size}, Tag: int64(s.First)}
		if s.Deleted != nil {
			f.Deleted = make([]int64, 0, s.Deleted.size())
			for it := s.Deleted.Iterator(); it.HasNext(); {
				f.Deleted = append(f.Deleted, int64(it.Next()))
			}
		}
		list = append(list, f)
	}
	var columns []files.Column
	for _, c := range t.columns {
		columns = append(columns, files.Column{Name: c.Name, Type: c.Type, ID: c.ID, Missing: c.Missing, Exact: !t.narrow})
	}
	columns = append(columns, files.Column{Type: types.Int8, Kind: files.RowPosition}, files.Column{Type: types.Int8, Kind: files.FileTag})
	t.filed, err = t.files.Opener.OpenFiles(ctx, list, columns)
	return t.filed, err
}

func (t *Table) inlineRuns() (runs []inlineRun) {
	open := false
	for s := range t.data.Segments() {
		if s.Inline == nil {
			open = false
			continue
		}
		if !open || len(runs[len(runs)-1].rows) >= smallTable {
			runs, open = append(runs, inlineRun{first: s.First}), true
		}
		run := &runs[len(runs)-1]
		run.rows = s.appendRows(run.rows, t.columns)
	}
	return runs
}

// Fields implements [plan.Table].
func (t *Table) Fields() []types.Field { return t.fields }

// Source implements [plan.Table].
func (t *Table) Source() plan.Source {
	return Source{Locator: len(t.columns), Remote: t.data.files > 0 && objstore.Scheme(t.files.Folder) != ""}
}

// Rows implements [plan.Table].
func (t *Table) Rows() float64 { return float64(t.data.rows) }

// Splits implements [plan.Table].
func (t *Table) Splits(ctx context.Context, req plan.SplitRequest) ([]plan.Split, error) {
	splits, err := t.cut(ctx, req)
	if err != nil {
		return nil, err
	}
	if req.AtLeast <= 1 && t.data.rows <= smallTable && len(splits) > 0 {
		return []plan.Split{inOrder(splits)}, nil
	}
	result := make([]plan.Split, len(splits))
	for i, s := range splits {
		result[i] = s
	}
	return result, nil
}

// cut returns splits of one part each, those of files first.
func (t *Table) cut(ctx context.Context, req plan.SplitRequest) ([]Split, error) {
	splits, err := t.fileSplits(ctx, req)
	for _, run := range t.inline() {
		n := int64(len(run.rows))
		cuts := min(n, max(1, (n*int64(req.AtLeast)+t.data.rows-1)/t.data.rows))
		for i := range cuts {
			splits = append(splits, Split{Parts: []Part{{First: run.first, Rows: run.rows[i*n/cuts : (i+1)*n/cuts]}}})
		}
	}
	return splits, err
}

func (t *Table) fileSplits(ctx context.Context, req plan.SplitRequest) (splits []Split, err error) {
	if t.data.files == 0 {
		return nil, nil
	}
	filed, err := t.openFiles(ctx)
	if err != nil {
		return nil, err
	}
	req.Bounds = withoutField(req.Bounds, len(t.columns))
	found, err := filed.Splits(ctx, req)
	source, _ := filed.Source().(*files.Source)
	for _, s := range found {
		if s, ok := s.(*files.Split); ok {
			splits = append(splits, Split{Source: source, Parts: []Part{{Files: s}}})
		}
	}
	return splits, err
}

// withoutField drops the bounds on the locator, which files know nothing of.
func withoutField(bounds []plan.Bound, field int) []plan.Bound {
	return slices.DeleteFunc(slices.Clone(bounds), func(b plan.Bound) bool { return b.Field == field })
}
