package files

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
)

// File is one of the Parquet files of a managed table.
type File struct {
	Object objstore.Object
	// Deleted lists the rows to leave out, by their ascending positions in the file.
	Deleted []int64
	// Tag is the value of a FileTag column.
	Tag int64
}

// Column is a column of a managed table.
type Column struct {
	Name string
	Type types.Type
	Kind ColumnKind
	// ID is the field ID of a Stored column. Missing, in Type, is its value in
	// the files that lack it.
	ID      int32
	Missing types.Value
	// Exact keeps a numeric Type as it is, where it would be narrowed to fit the files.
	Exact bool
}

// ColumnKind says what a managed table's column holds.
type ColumnKind uint8

// The kinds of column. The last two are of type bigint.
const (
	Stored      ColumnKind = iota
	RowPosition            // the position of the row in its file
	FileTag                // the Tag of the row's file
)

// OpenFiles returns the given files, all in one store, as a table. It matches
// columns by field ID, so they can be renamed, dropped and added freely.
func (o *Opener) OpenFiles(ctx context.Context, managed []File, columns []Column) (plan.Table, error) {
	key := fingerprintManaged(managed, columns)
	if t, ok := o.tables.get(key); ok {
		return t, nil
	}
	l := &listing{format: parquetName}
	for _, f := range managed {
		l.objects = append(l.objects, f.Object)
	}
	var err error
	if len(managed) > 0 {
		if l.store, err = o.stores.Resolve(ctx, objstore.ResolveRequest{Location: l.objects[0].Path}); err != nil {
			return nil, err
		}
	}
	files, err := o.describe(ctx, l)
	if err != nil {
		return nil, err
	}
	fields := make([]types.Field, len(columns))
	for i, c := range columns {
		fields[i] = types.Field{Name: c.Name, Type: c.Type}
	}
	bindings, deleted := make([]*Binding, len(files)), map[*Binding][]int64{}
	for i := range files {
		b := newBinding(&files[i], len(columns))
		for j, c := range columns {
			if b.Origins[j], err = c.origin(&files[i], managed[i].Tag); err != nil {
				return nil, err
			}
		}
		bindings[i], deleted[b] = b, slices.Clone(managed[i].Deleted)
	}
	t := newTable(o.stores, l, fields, files, bindings)
	for i, p := range t.pieces {
		p.Deleted = deleted[p.File]
		t.pieces[i] = p.slice(p.From, p.To)
		t.rows -= int64(len(t.pieces[i].Deleted))
		t.descriptionsWeight += 8 * len(t.pieces[i].Deleted)
	}
	for i, c := range columns {
		if !c.Exact {
			t.narrow(i)
		}
	}
	o.tables.put(key, t, t.weight())
	return t, nil
}

func (c *Column) origin(f *file, tag int64) (Origin, error) {
	switch c.Kind {
	case RowPosition:
		return Origin{Kind: OriginPosition}, nil
	case FileTag:
		return Origin{Kind: OriginConstant, Value: types.IntValue(tag)}, nil
	}
	if i := slices.IndexFunc(f.Columns, func(held format.Column) bool { return held.ID == c.ID }); i >= 0 {
		return columnOrigin(f, i, types.Field{Name: c.Name, Type: c.Type})
	}
	missing := c.Missing.Clone()
	if c.Type.IsFixed() && !missing.Null {
		missing = types.DecimalValue(types.DecimalOf(c.Type, missing))
	}
	return Origin{Kind: OriginAbsent, Value: missing}, nil
}

func fingerprintManaged(files []File, columns []Column) fingerprint {
	var d digest
	d.strings("") // where a Spec has its format
	d.ints(int64(len(columns)))
	for _, c := range columns {
		d.field(c.Name, c.Type)
		d.ints(int64(c.Kind), int64(c.ID), c.Missing.N, c.Missing.Hi)
		d.strings(c.Missing.S)
		d.flags(c.Missing.Null, c.Exact)
	}
	for i := range files {
		f := &files[i]
		d.object(&f.Object)
		d.ints(f.Tag, int64(len(f.Deleted)))
		d.ints(f.Deleted...)
	}
	return xxh3.Hash128(d)
}
