package metrics

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/extension"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
)

// unknownRows stands for a size that a metastore does not give. It is enough to
// be worth spreading over a cluster.
const unknownRows = 1 << 20

// Define implements [extension.FileTable].
func (t *splitTable) Define(columns []types.Field) table.Definition {
	// The other options are the metastore's.
	options := maps.Clone(t.id.Options)
	maps.DeleteFunc(options, func(name, _ string) bool { return !table.IsStoreOption(name) })
	rows := cmp.Or(max(t.summary.Rows, 0), unknownRows)
	return table.Definition{
		Fields:   table.NumberFields(columns),
		ByName:   true,
		Manifest: manifest{table: t, columns: columns, rows: rows},
		Format:   table.Parquet,
		Options:  options,
		Stores:   t.id.Stores,
		// A location that is only a name says nothing of where the splits are.
		Remote: !filepath.IsAbs(t.id.Location),
		Files:  t.summary.Splits,
		Rows:   rows,
		Opaque: true,
	}
}

// manifest implements [table.Manifest] by asking a metastore.
type manifest struct {
	table   *splitTable
	columns []types.Field
	rows    int64
}

func (m manifest) Files(ctx context.Context, where plan.Condition) iter.Seq2[*table.DataFile, error] {
	files, err := m.list(ctx, where)
	if err != nil {
		return table.FailedFiles(err)
	}
	return files.Files(ctx, where)
}

func (m manifest) list(ctx context.Context, where plan.Condition) (files table.FileList, err error) {
	req := ListRequest{Table: m.table.id}
	if usable, ok := extension.Expressible(where, m.columns, m.filterable()); ok {
		if req.Filters, err = extension.Filters(usable.Operands, m.columns); err != nil {
			return nil, err
		}
	}
	if !req.summarise() {
		return nil, nil
	}
	splits, err := m.table.metastore.List(ctx, req)
	if err != nil {
		return nil, err
	}
	guess := m.rows / int64(max(m.table.summary.Splits, len(splits), 1))
	seen := make(map[string]bool, len(splits))
	for _, s := range splits {
		if seen[s.Path] {
			continue // listed for two metrics, say
		}
		seen[s.Path] = true
		file := &table.DataFile{Object: objstore.Object{Path: s.Path}, Rows: cmp.Or(max(s.Rows, 0), guess)}
		if s.Version != "" {
			file.Object.Version, file.Object.Size = s.Version, s.Size
		}
		files = append(files, file)
	}
	return files, nil
}

// filterable marks the text and integer columns. The values of other types need
// not be spelled as in the splits. Nor can a metastore tell apart two names that
// differ only in their letter case.
func (m manifest) filterable() []bool {
	marks := make([]bool, len(m.columns))
	for i, c := range m.columns {
		isTwin := func(other types.Field) bool { return other.Name != c.Name && strings.EqualFold(other.Name, c.Name) }
		marks[i] = (isText(c.Type) && c.Type.Mod == 0 || c.Type.IsInteger()) && !slices.ContainsFunc(m.columns, isTwin)
	}
	return marks
}
