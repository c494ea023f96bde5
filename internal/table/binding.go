package table

import (
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/evolve"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// FileHeader is what all the pieces of one [DataFile] have in common.
type FileHeader struct {
	Path, Version string
	Size, Rows    int64
	Partition     []PartitionValue
	Buckets       []Bucket
	FirstRowID    int64
	// EqualityDeletes are the file's.
	EqualityDeletes []EqualityDeletes
	// KeyOffsets is set only for a scan that needs its rows' keys.
	KeyOffsets *roaring.Bitmap
	// PositionID is the file's. NeedsPositions says that even a scan without row IDs
	// must read that column, for deleted rows or for keys.
	PositionID     int32
	NeedsPositions bool

	// Described says that the footer has been read. Until then, only Stats tell
	// of the columns.
	Described bool
	Stats     []ColumnStats
	Columns   []format.Column
	Unnamed   bool
	// NullColumns are the positions of the columns that hold only NULL.
	NullColumns []int
	// Sequential says that the file has several parts, which one reader should take in order.
	Sequential bool
}

func headerOf(file *DataFile) FileHeader {
	h := FileHeader{
		Path: file.Object.Path, Version: file.Object.Version, Size: file.Object.Size, Rows: file.Rows,
		Partition: file.Partition, Buckets: file.Buckets, FirstRowID: file.FirstRowID, Stats: file.Stats,
		PositionID: file.PositionID, NeedsPositions: file.Deleted != nil, EqualityDeletes: file.EqualityDeletes,
	}
	if file.Footer != nil {
		h.describe(file.Footer)
	}
	return h
}

func (h *FileHeader) describe(footer *format.File) {
	h.Described, h.Stats = true, nil
	h.Columns, h.Unnamed = footer.Columns, footer.Unnamed
	h.Sequential = footer.Sequential && len(footer.Parts) > 1
	for i := range footer.Columns {
		if footer.OnlyNulls(i) {
			h.NullColumns = append(h.NullColumns, i)
		}
	}
}

func (h *FileHeader) partitionValue(id int32) (types.Value, bool) {
	for _, p := range h.Partition {
		if p.ID == id {
			return p.Value, true
		}
	}
	return types.Null, false
}

func (h *FileHeader) object() objstore.Object {
	return objstore.Object{Path: h.Path, Version: h.Version, Size: h.Size}
}

func (h *FileHeader) openRequest() objstore.OpenRequest { return requestFor(h.object()) }

// Matcher matches files to the fields of a table. It is quickest where one file
// has the columns of the one before. It is not safe for concurrent use.
type Matcher struct {
	fields []Field
	byName bool
	// firstMember counts the fields that are not members.
	firstMember int

	// The last file that was matched had these columns.
	columns   []format.Column
	unnamed   bool
	positions []int
	misfits   []int
	reshapes  map[int]*evolve.Reshape
}

// NewMatcher returns a matcher for the Fields and the ByName of a [Definition].
func NewMatcher(fields []Field, byName bool) *Matcher {
	m := &Matcher{fields: fields, byName: byName, firstMember: len(fields)}
	for m.firstMember > 0 && fields[m.firstMember-1].Kind == Member {
		m.firstMember--
	}
	return m
}

// Columns returns the position of each field among the columns of a file that
// has a Footer, or -1. It fails if a column's type cannot be read as its field's.
func (m *Matcher) Columns(file *DataFile) ([]int, error) {
	header := headerOf(file)
	b, err := m.bind(&header)
	return b.positions, err
}

func (m *Matcher) bind(file *FileHeader) (binding, error) {
	b := binding{fields: m.fields, firstMember: m.firstMember, file: file}
	if !file.Described {
		return b, nil
	}
	if m.positions == nil || m.unnamed != file.Unnamed || !slices.EqualFunc(m.columns, file.Columns, sameColumn) {
		m.columns, m.unnamed, m.positions = file.Columns, file.Unnamed, m.match(file)
		m.misfits, m.reshapes = m.fit()
	}
	b.positions, b.misfits, b.reshapes = m.positions, m.misfits, m.reshapes
	return b, b.checkMisfits()
}

func sameColumn(a, b format.Column) bool {
	return a.Name == b.Name && a.ID == b.ID && a.Guessed == b.Guessed && a.Untyped == b.Untyped &&
		a.Type.Equal(b.Type) && slices.Equal(a.MemberIDs, b.MemberIDs)
}

func (m *Matcher) match(file *FileHeader) []int {
	positions := slices.Repeat([]int{-1}, len(m.fields))
	var stored []int
	for i, f := range m.fields {
		if f.Kind == Stored {
			stored = append(stored, i)
		}
	}
	wanted, held := make([]evolve.Label, len(stored)), make([]evolve.Label, len(file.Columns))
	for i, field := range stored {
		f := &m.fields[field]
		wanted[i] = evolve.Label{Name: f.Name, ID: f.ID, Names: f.Names}
	}
	for i, c := range file.Columns {
		held[i] = evolve.Label{Name: c.Name, ID: c.ID}
	}
	matched := evolve.Match(wanted, held, m.byName)
	byPosition := m.byName && file.Unnamed &&
		!slices.ContainsFunc(matched, func(position int) bool { return position >= 0 })
	for i, field := range stored {
		positions[field] = matched[i]
		if byPosition && i < len(held) {
			positions[field] = i
		}
	}
	return positions
}

// fit returns the fields whose columns have a type that they cannot be read from, and
// how to reshape the columns of the others, where that is needed.
func (m *Matcher) fit() (misfits []int, reshapes map[int]*evolve.Reshape) {
	reshapes = map[int]*evolve.Reshape{}
	for field, position := range m.positions {
		if position < 0 {
			continue
		}
		column, f := m.columns[position], m.fields[field]
		var fits bool
		if f.Members == nil {
			fits = !f.loses(column) && evolve.Readable(column, f.Type)
		} else {
			reshapes[field], fits = evolve.NewReshape(column, f.Type, f.Members, m.byName)
		}
		if !fits {
			misfits = append(misfits, field)
		}
	}
	return misfits, reshapes
}

// loses reports whether the field refuses a column because it would alter its values.
func (f Field) loses(column format.Column) bool {
	return f.Lossless && !column.Guessed && !column.Untyped && evolve.Alters(column.Type, f.Type)
}

// binding says where each of a table's fields comes from in one file.
type binding struct {
	fields      []Field
	firstMember int
	file        *FileHeader
	// positions has each field's column, or -1. It is nil until the file is described.
	positions []int
	misfits   []int
	reshapes  map[int]*evolve.Reshape
}

// checkMisfits fails if a value would have to be read from a column of the wrong type.
func (b *binding) checkMisfits() error {
	for _, i := range b.misfits {
		field, position := b.fields[i], b.positions[i]
		if _, constant := b.file.partitionValue(field.ID); constant || slices.Contains(b.file.NullColumns, position) {
			continue
		}
		column := b.file.Columns[position]
		message := fmt.Sprintf("column \"%s\" is of type %s, but file \"%s\" holds it as %s",
			field.Name, types.FormatType(field.Type), b.file.Path, types.FormatType(column.Type))
		if field.Type.IsNested() && column.Type.IsNested() {
			message = fmt.Sprintf("a part of column \"%s\" has another type in file \"%s\"", field.Name, b.file.Path)
		}
		if field.loses(column) {
			return pgerror.New(pgerror.DatatypeMismatch, "%s; %s", message, format.RefreshAdvice)
		}
		return pgerror.New(pgerror.DatatypeMismatch, "%s", message).WithHint("If the files have changed, use REFRESH TABLE.")
	}
	return nil
}

// origin is where one field's values come from.
type origin struct {
	kind   originKind
	column int
	// value is in the field's type, and in the dynamic form if that is numeric.
	value types.Value
	// reshape, if set, turns the column's values into the field's, or its root's.
	reshape *evolve.Reshape

	// The rest is for a member. The file holds, in type held, the part of its root that
	// path leads to. If converts is set, the member is what rest finds in that.
	held       types.Type
	path, rest nested.Path
	converts   bool
}

// heldType returns the type in which a field of type t is read, before it is converted.
func (o *origin) heldType(t types.Type) types.Type {
	if o.converts {
		return o.held
	}
	return t
}

type originKind uint8

const (
	fromColumn   originKind = iota
	fromConstant            // value
	fromPosition            // the row's position in the file
	fromUnknown             // only the footer, or for an ordinal the reader, can tell
)

func (b *binding) origin(field int) origin {
	f := &b.fields[field]
	switch f.Kind {
	case RowID:
		return origin{kind: fromPosition}
	case Member:
		return b.memberOrigin(field)
	case FilePath:
		return origin{kind: fromConstant, value: types.TextValue(b.file.Path)}
	}
	if value, ok := b.file.partitionValue(f.ID); ok {
		return origin{kind: fromConstant, value: value}
	}
	if !b.file.Described {
		return origin{kind: fromUnknown}
	}
	position := b.positions[field]
	if position < 0 {
		return origin{kind: fromConstant, value: f.Default}
	}
	if c := &b.file.Columns[position]; c.Type.Is(types.KindUnknown) && !c.Guessed || slices.Contains(b.misfits, field) {
		return origin{kind: fromConstant, value: types.Null}
	}
	return origin{kind: fromColumn, column: position, reshape: b.reshapes[field]}
}

// constant returns the origin's value in type t.
func (o origin) constant(t types.Type) (types.Value, error) {
	if o.value.Null || !t.IsFixed() {
		return o.value, nil
	}
	return types.NumericValue(t, types.DecimalOf(types.Numeric, o.value))
}

// columnStats returns what a part says of a column, in the file's own type. For
// a file that is not described, the part is nil and the manifest answers, if it can.
func (b *binding) columnStats(part *format.Part, field int, o origin) (ColumnStats, bool) {
	if b.fields[field].Kind == Member {
		return ColumnStats{Type: o.held, Stats: b.memberChunk(part, field, o).Stats}, o.path != nil
	}
	if o.kind == fromColumn {
		return ColumnStats{Type: b.file.Columns[o.column].Type, Stats: part.Chunks[o.column].Stats}, true
	}
	id, all := b.fields[field].ID, b.file.Stats
	if field < len(all) && all[field].ID == id {
		return all[field], true
	}
	for i := range all {
		if all[i].ID == id {
			return all[i], true
		}
	}
	return ColumnStats{}, false
}

// stats returns what is known of a field within a part, in the field's type. The
// part is nil for a file that is not described.
func (b *binding) stats(part *format.Part, field int) format.Stats {
	t, o := b.fields[field].Type, b.origin(field)
	if o.converts || o.reshape != nil {
		return format.Stats{}
	}
	switch o.kind {
	case fromPosition:
		if b.file.PositionID != 0 {
			return format.Stats{NoNulls: true}
		}
		first, rows := b.file.FirstRowID, b.file.Rows
		if part != nil {
			first, rows = first+part.First, part.Rows
		}
		return format.Stats{
			NoNulls: true, Distinct: rows,
			HasRange: rows > 0, Min: types.IntValue(first), Max: types.IntValue(first + rows - 1),
		}
	case fromConstant:
		value, err := o.constant(t)
		if err != nil {
			return format.Stats{} // the reader reports it
		}
		return format.StatsOf(t, value)
	}
	held, _ := b.columnStats(part, field, o)
	if held.HasRange {
		var hasMin, hasMax bool
		held.Min, hasMin = evolve.Translate(held.Min, held.Type, t)
		held.Max, hasMax = evolve.Translate(held.Max, held.Type, t)
		held.HasRange = hasMin && hasMax
	}
	return held.Stats
}

// wanted appends the positions of the columns that some fields come from.
func (b *binding) wanted(dst, fields []int) []int {
	for _, field := range fields {
		if o := b.origin(field); o.kind == fromColumn {
			dst = append(dst, o.column)
		}
	}
	if column, needed := b.positionColumn(fields); needed && column >= 0 {
		dst = append(dst, column)
	}
	return dst
}

// ownBounds appends the bounds that can be put in terms of the file's columns.
func (b *binding) ownBounds(dst, bounds []plan.Bound) []plan.Bound {
	for _, bound := range bounds {
		o := b.origin(bound.Field)
		if o.kind != fromColumn || o.converts || o.reshape != nil {
			continue
		}
		held, declared := o.held, b.fields[bound.Field].Type
		if o.path == nil {
			held = b.file.Columns[o.column].Type
		}
		// The cast that the rows go through must keep their values too.
		_, exact := evolve.Translate(types.Value{}, held, declared)
		own := func(v types.Value) types.Value {
			v, ok := evolve.Translate(v, declared, held)
			exact = exact && ok
			return v
		}
		translated := plan.Bound{Field: o.column, Min: own(bound.Min), Max: own(bound.Max)}
		for _, v := range bound.Values {
			translated.Values = append(translated.Values, own(v))
		}
		if exact {
			dst = append(dst, translated)
		}
	}
	return dst
}
