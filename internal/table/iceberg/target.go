package iceberg

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// usualFileBytes is the size at which a data file ends, unless the table says otherwise.
const usualFileBytes = 256 << 20

// Target is a [plan.Target] whose writers make data files. Each receipt is one bytea, for [Draft.Apply].
type Target struct {
	// Folder is where the files go, as the table's metadata will spell it. Options say how to reach it.
	Folder  string
	Options map[string]string

	Columns   []TargetColumn
	Partition []PartitionKey
	// SortedBy has the positions of the columns by which a writer's caller sorts each partition.
	// Order is the ID of the table's order if that is just what they make, and otherwise zero.
	SortedBy []int
	Order    int32

	Compression string
	FileBytes   int64
	// FewFiles asks for one writer on each node, even if there are no partitions.
	FewFiles bool

	// Part tells the target from the others of its statement.
	Part int
	// HasActions says that a row's last three columns are an origin, which is not used,
	// the ID of an old row, and an action. Otherwise every row is inserted.
	HasActions bool
}

// TargetColumn is a column to write, or a member of one.
type TargetColumn struct {
	Name     string
	ID       int32
	Type     types.Type
	Required bool
	Members  []TargetColumn
	// BoundLength is the most characters in a column's bounds. Zero means that it gets none.
	BoundLength int64
}

// Target returns where to write rows for the draft, or says by name what of the table cannot be written.
func (d *Draft) Target(ctx context.Context) (Target, error) {
	r := d.root
	if err := d.checkVersion(); err != nil {
		return Target{}, err
	}
	if r.Properties["encryption.key-id"] != "" {
		return Target{}, errEncrypted
	}
	_, s, err := r.resolve(mainBranch)
	if err != nil {
		return Target{}, blame(r.path, err)
	}
	t := Target{
		Folder: r.folderFor("data"), Options: r.options, FewFiles: d.isCompacting,
		Compression: compressionOf(r.Properties), FileBytes: r.fileBytes(),
	}
	if t.Columns, err = targetColumns(s.Fields); err != nil {
		return t, err
	}
	for i := range t.Columns {
		t.Columns[i].BoundLength = r.boundLength(t.Columns[i].Name)
	}
	if t.Partition, err = r.partitionKeys(s); err != nil {
		return t, err
	}
	t.SortedBy, t.Order = sortKeys(r.defaultOrder(), s)
	// Workers may reach more than a table may name.
	_, err = r.storeOf(ctx, table.UsualSpelling(objstore.Join(t.Folder, "file")))
	return t, err
}

func (m *metadata) fileBytes() int64 {
	return m.Properties.number("write.target-file-size-bytes", usualFileBytes)
}

// folderFor returns where new files of "data" or "metadata" go.
func (m *metadata) folderFor(kind string) string {
	return cmp.Or(m.Properties["write."+kind+".path"], objstore.Join(m.recordedLocation, kind))
}

// newPath returns a path in a folder that no other file will have. Some stores that
// are made for tables take only names of the forms that Iceberg's own library gives.
func newPath(folder, prefix, suffix string) string {
	return objstore.Join(folder, prefix+uuid.NewString()+suffix)
}

const codecProperty = "write.parquet.compression-codec"

// writtenCodecs are the values of codecProperty that are obeyed. Any other that another engine has set means Snappy.
var writtenCodecs = []string{"snappy", "zstd", "gzip", "uncompressed"}

func compressionOf(p properties) string {
	codec := strings.ToLower(p[codecProperty])
	if codec == "uncompressed" {
		return "none"
	}
	return codec
}

func targetColumns(fields []field) (columns []TargetColumn, err error) {
	for _, f := range fields {
		c := TargetColumn{Name: f.Name, ID: f.ID, Required: f.Required}
		if c.Type, err = f.Type.sqlType(); err != nil {
			return nil, err
		}
		if written, ok := typeFor(c.Type); !ok || written.family() != f.Type.family() {
			return nil, pgerror.Unsupported("writing \"%s\", of the Iceberg type %s,", f.Name, f.Type.Name)
		}
		if !isNull(f.WriteDefault) {
			return nil, pgerror.Unsupported("writing an Iceberg table in which \"%s\" has a default", f.Name)
		}
		if c.Members, err = targetColumns(f.Type.declaredMembers()); err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	return columns, nil
}

func (r *root) partitionKeys(s *schema) (keys []PartitionKey, err error) {
	by, err := r.specOf(r.DefaultSpec)
	if err != nil {
		return nil, blame(r.path, err)
	}
	for _, f := range by.Fields {
		key := PartitionKey{Column: s.position(f.Source), Transform: f.Transform.name, N: f.Transform.n}
		switch {
		case key.Transform == void:
		case key.Column < 0:
			return nil, pgerror.Unsupported("writing an Iceberg table that is partitioned by the nested field \"%s\"",
				f.Name)
		default:
			if err := f.Transform.check(&s.Fields[key.Column]); err != nil {
				return nil, err
			}
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// sortKeys returns the columns to sort by. Another engine's order may have directions or transforms
// that writers lack. Sorting by its columns still keeps like rows together, which is what it is for.
func sortKeys(o sortOrder, s *schema) (positions []int, obeyed int32) {
	obeyed = o.ID
	for _, f := range o.Fields {
		position := s.position(f.Source)
		if position < 0 || f.Transform.name == bucket || s.Fields[position].Type.members() != nil {
			return positions, 0
		}
		isDisputed := slices.Contains([]string{"uuid", "float", "double"}, s.Fields[position].Type.Name)
		if f != ascendingBy(f.Source) || isDisputed { // Engines differ on the order of some values.
			obeyed = 0
		}
		positions = append(positions, position)
	}
	return positions, obeyed
}

func parquetFields(columns []TargetColumn) (fields []parquet.Field) {
	for _, c := range columns {
		fields = append(fields, parquet.Field{Name: c.Name, ID: c.ID, Type: c.Type, Members: parquetFields(c.Members)})
	}
	return fields
}

// needsWalk reports whether a member of the column, at any depth, can hold what the table must not.
func (c *TargetColumn) needsWalk() bool {
	return slices.ContainsFunc(c.Members, func(m TargetColumn) bool {
		return m.Required || m.Type.Category() == types.CategoryDatetime || m.needsWalk()
	})
}

// checkValue fails if a value of a column that has members lacks a required one, or has one that cannot be stored.
func (c *TargetColumn) checkValue(v types.Value) error {
	if v.Null {
		return nil
	}
	if !c.Type.IsArray() {
		return c.checkMember(c.Name, jsonb.Value(v.S))
	}
	element := &c.Members[0]
	for _, item := range v.Elements().All() {
		if err := element.checkScalar(c.Name, item); err != nil {
			return err
		}
	}
	return nil
}

func (c *TargetColumn) checkScalar(column string, v types.Value) error {
	switch {
	case v.Null && c.Required:
		return pgerror.New(pgerror.NotNullViolation,
			"null value in \"%s\" of column \"%s\" violates not-null constraint", c.Name, column)
	case !v.Null && !isStorable(c.Type, v):
		return errUnstorable(column, c.Type, v)
	}
	return nil
}

func (c *TargetColumn) checkMember(column string, doc jsonb.Value) error {
	switch {
	case doc.Kind() == rawjson.Null:
		return c.checkScalar(column, types.Null)
	case len(c.Members) == 0:
		v, err := nested.Decode(c.Type, doc)
		return cmp.Or(err, c.checkScalar(column, v))
	case doc.IsScalar(): // Writing it says what is wrong.
	case c.Type.Form() == types.FormStruct:
		for i := range c.Members {
			if err := c.Members[i].checkMember(column, nested.FieldOf(doc, c.Members[i].Name)); err != nil {
				return err
			}
		}
	case doc.Kind() == rawjson.Array:
		for element := range doc.Elements() {
			if err := c.Members[0].checkMember(column, element); err != nil {
				return err
			}
		}
	case c.Type.Form() == types.FormMap:
		for key, value := range doc.Members() {
			err := cmp.Or(c.Members[0].checkMember(column, key), c.Members[1].checkMember(column, value))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// receipt says what one thread has done for a [Target]. Part and Count are as in a managed table's.
type receipt struct {
	Part  int
	Count int64
	Files []writtenFile
	// DeletedIDs are those of the deleted and the updated rows, in the portable 64-bit Roaring format.
	DeletedIDs []byte `json:",omitempty"`
}

// writtenFile is a new data file.
type writtenFile struct {
	// Path is spelled as the table's metadata will have it.
	Path       string
	Size, Rows int64
	// Partition has its values in the form of bounds. NULL is nil.
	Partition [][]byte
	Metrics   []writtenMetrics
	Order     int32
}

// entry returns the file as a scan knows it.
func (f *writtenFile) entry(r *root) *entry {
	e := &entry{
		Object:       objstore.Object{Path: r.locate(f.Path), Size: f.Size, Version: table.LoggedVersion(r.UUID)},
		recordedPath: f.Path, format: "PARQUET", rows: f.Rows, sequence: unsequenced,
	}
	for _, value := range f.Partition {
		e.partition = append(e.partition, partitionValue{data: string(value), null: value == nil})
	}
	for _, w := range f.Metrics {
		m := metrics{id: w.ID, nulls: w.Nulls, nans: -1, lower: string(w.Lower), upper: string(w.Upper)}
		m.hasLower, m.hasUpper = w.Lower != nil, w.Upper != nil
		if w.NaNs != nil {
			m.nans = *w.NaNs
		}
		e.metrics = append(e.metrics, m)
	}
	slices.SortFunc(e.metrics, func(a, b metrics) int { return a.compareID(b.id) })
	return e
}
