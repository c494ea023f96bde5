package iceberg

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// alterer changes the definition in a copy of a table's metadata.
//
// A commit adds at most one schema, one spec and one order, each with the ID that the
// catalog will give it. So a second change replaces what the first has added.
type alterer struct {
	*metadata
	// known is what the catalog has.
	known *metadata
	table string
}

// alter returns the draft with another definition.
func (d *Draft) alter(edit func(*alterer) error) (*Draft, error) {
	if err := d.checkVersion(); err != nil {
		return nil, err
	}
	m := *d.root.metadata
	m.Properties = properties{}
	maps.Copy(m.Properties, d.root.Properties)
	if _, _, err := m.resolve(mainBranch); err != nil {
		return nil, blame(d.root.path, err)
	}
	if err := edit(&alterer{metadata: &m, known: d.known(), table: d.home.Name()}); err != nil {
		return nil, err
	}
	next := *d
	next.root = new(*d.root)
	next.root.metadata = &m
	return &next, nil
}

// known returns what the catalog has of the table.
func (d *Draft) known() *metadata {
	if d.origin == staged {
		return &metadata{Current: noSnapshot}
	}
	return d.base.metadata
}

func (d *Draft) checkVersion() error {
	if d.root.Version == writtenVersion {
		return nil
	}
	return pgerror.Unsupported("writing table \"%s\", of Iceberg format version %d,", d.home.Name(), d.root.Version).
		WithHint("Tables of version %d can be written.", writtenVersion)
}

// currentSchema is for metadata that has been resolved, and so is known to have it.
func (m *metadata) currentSchema() *schema {
	return m.Schemas[slices.IndexFunc(m.Schemas, func(s *schema) bool { return s.ID == m.CurrentSchema })]
}

// defaultOrder returns the order for new files, which has no fields if there is none.
func (m *metadata) defaultOrder() sortOrder {
	if i := slices.IndexFunc(m.SortOrders, func(o sortOrder) bool { return o.ID == m.DefaultSortOrder }); i >= 0 {
		return m.SortOrders[i]
	}
	return sortOrder{Fields: []sortField{}}
}

func (a *alterer) setSchema(s *schema) {
	s.ID, s.Type = 0, "struct"
	a.Schemas = slices.Clip(a.known.Schemas)
	for _, old := range a.Schemas {
		if jsonText(old.Fields) == jsonText(s.Fields) && slices.Equal(old.Identifiers, s.Identifiers) {
			a.CurrentSchema = old.ID
			return
		}
		s.ID = max(s.ID, old.ID+1)
	}
	a.Schemas, a.CurrentSchema = append(a.Schemas, s), s.ID
}

func (a *alterer) setSpec(s spec) {
	a.Specs = slices.Clip(a.known.Specs)
	for _, old := range a.Specs {
		if slices.Equal(old.Fields, s.Fields) {
			a.DefaultSpec = old.ID
			return
		}
		s.ID = max(s.ID, old.ID+1)
	}
	a.Specs, a.DefaultSpec = append(a.Specs, s), s.ID
}

func (a *alterer) setOrder(o sortOrder) {
	a.SortOrders = slices.Clip(a.known.SortOrders)
	o.ID = 1
	for _, old := range a.SortOrders {
		if slices.Equal(old.Fields, o.Fields) {
			a.DefaultSortOrder = old.ID
			return
		}
		o.ID = max(o.ID, old.ID+1)
	}
	if len(o.Fields) == 0 {
		o.ID = 0 // That is reserved for it.
	}
	a.SortOrders, a.DefaultSortOrder = append(a.SortOrders, o), o.ID
}

// column returns a column of the current schema that a table's option names.
func (a *alterer) column(name, option string) (*field, error) {
	f := a.currentSchema().find(name)
	switch {
	case f == nil:
		return nil, pgerror.New(pgerror.UndefinedColumn, "column \"%s\" named in %s does not exist", name, option)
	case f.Type.members() != nil:
		return nil, pgerror.New(pgerror.DatatypeMismatch,
			"column \"%s\" named in %s is a %s", name, option, f.Type.Name)
	}
	return f, nil
}

func (a *alterer) partition(by []Partitioning) error {
	s := spec{Fields: []partitionField{}}
	for _, p := range by {
		source, err := a.column(p.Column, "partitioned_by")
		if err != nil {
			return err
		}
		f := partitionField{Source: source.ID, Transform: transform{cmp.Or(p.Transform, identity), p.N}}
		if err := f.Transform.check(source); err != nil {
			return err
		}
		if slices.ContainsFunc(s.Fields, f.repeats) {
			return pgerror.New(pgerror.DuplicateColumn, "column \"%s\" appears twice in partitioned_by", source.Name)
		}
		s.Fields = append(s.Fields, a.identify(f, source))
	}
	a.setSpec(s)
	return nil
}

// repeats reports whether two fields transform one column in the same way, or both by time.
func (f partitionField) repeats(other partitionField) bool {
	alike := f.Transform.name == other.Transform.name || f.Transform.isTemporal() && other.Transform.isTemporal()
	return f.Source == other.Source && alike
}

// identify gives a partition field the ID and the name that it has had before, or else new ones.
func (a *alterer) identify(f partitionField, source *field) partitionField {
	taken := map[string]bool{}
	for _, old := range a.known.Specs {
		for _, earlier := range old.Fields {
			if earlier.Source == f.Source && earlier.Transform == f.Transform {
				return earlier
			}
			taken[earlier.Name] = true
		}
	}
	a.LastPartitionField = max(a.LastPartitionField+1, firstPartitionField)
	f.ID, f.Name = a.LastPartitionField, source.Name
	if f.Transform.name != identity {
		f.Name += "_" + f.Transform.name
	}
	if f.Transform.n > 0 {
		f.Name += "_" + strconv.FormatInt(f.Transform.n, 10)
	}
	if taken[f.Name] || f.Name != source.Name && a.currentSchema().named(f.Name) != nil {
		f.Name += "_" + strconv.Itoa(int(f.ID))
	}
	return f
}

// ascendingBy returns the one kind of sort field that writers obey.
func ascendingBy(source int32) sortField {
	return sortField{Source: source, Transform: transform{name: identity}, Direction: "asc", Nulls: "nulls-last"}
}

func (a *alterer) sort(by []string) error {
	o := sortOrder{Fields: []sortField{}}
	for _, name := range by {
		source, err := a.column(name, "sorted_by")
		if err != nil {
			return err
		}
		if slices.Contains(o.Fields, ascendingBy(source.ID)) {
			return pgerror.New(pgerror.DuplicateColumn, "column \"%s\" appears twice in sorted_by", name)
		}
		o.Fields = append(o.Fields, ascendingBy(source.ID))
	}
	a.setOrder(o)
	return nil
}

// checkUnwritten refuses a change that would leave the draft's files with a definition that no catalog has seen.
func (d *Draft) checkUnwritten(what string) error {
	if len(d.added) == 0 {
		return nil
	}
	return pgerror.Unsupported("%s Iceberg table \"%s\" in a transaction that has added rows", what, d.home.Name())
}

// SetPartitioning returns the draft with another partitioning for new files.
func (d *Draft) SetPartitioning(by []Partitioning) (*Draft, error) {
	if err := d.checkUnwritten("partitioning"); err != nil {
		return nil, err
	}
	return d.alter(func(a *alterer) error { return a.partition(by) })
}

// SetOrder returns the draft with another order for new files.
func (d *Draft) SetOrder(by []string) (*Draft, error) {
	if err := d.checkUnwritten("sorting"); err != nil {
		return nil, err
	}
	return d.alter(func(a *alterer) error { return a.sort(by) })
}

// CheckProperty refuses a codec that would not be used, and a value with which
// the table could no longer be loaded, even to be mended or dropped.
func CheckProperty(name, value string) error {
	var hint string
	switch {
	case value == "":
		return nil
	case name == codecProperty && !slices.Contains(writtenCodecs, strings.ToLower(value)):
		hint = "Available values: " + strings.Join(writtenCodecs, ", ") + "."
	case name == mappingProperty && json.Unmarshal([]byte(value), new([]mappedField)) != nil:
		hint = "A name mapping is a JSON array of objects that have a field-id and names."
	default:
		return nil
	}
	return pgerror.New(pgerror.InvalidParameterValue, "invalid value for parameter \"%s\": \"%s\"", name, value).
		WithHint("%s", hint)
}

// SetProperty returns the draft with a property or, if the value is empty, without it.
func (d *Draft) SetProperty(name, value string) (*Draft, error) {
	return d.alter(func(a *alterer) error {
		a.Properties[name] = value
		if value == "" {
			delete(a.Properties, name)
		}
		return nil
	})
}

// SetComment returns the draft with a comment on the table.
func (d *Draft) SetComment(comment string) (*Draft, error) {
	return d.SetProperty(commentProperty, comment)
}

// alterColumns returns the draft with what edit makes of a copy of its schema.
func (d *Draft) alterColumns(edit func(*alterer, *schema) error) (*Draft, error) {
	return d.alter(func(a *alterer) error {
		s := *a.currentSchema()
		s.Fields = slices.Clone(s.Fields)
		if err := edit(a, &s); err != nil {
			return err
		}
		a.setSchema(&s)
		return nil
	})
}

// alterColumn is alterColumns for one of them.
func (d *Draft) alterColumn(name string, edit func(*alterer, *schema, *field) error) (*Draft, error) {
	return d.alterColumns(func(a *alterer, s *schema) error {
		f := s.find(name)
		if f == nil {
			return pgerror.New(pgerror.UndefinedColumn,
				"column \"%s\" of relation \"%s\" does not exist", name, a.table)
		}
		return edit(a, s, f)
	})
}

func (a *alterer) checkFree(s *schema, name string) error {
	if s.named(name) == nil {
		return nil
	}
	return pgerror.New(pgerror.DuplicateColumn, "column \"%s\" of relation \"%s\" already exists", name, a.table)
}

// AddColumn returns the draft with another column, which is NULL in the rows that it has.
func (d *Draft) AddColumn(c Column) (*Draft, error) {
	return d.alterColumns(func(a *alterer, s *schema) error {
		t, err := typeOf(c)
		if err := cmp.Or(a.checkFree(s, c.Name), err); err != nil {
			return err
		}
		if c.NotNull {
			return pgerror.Unsupported("adding a NOT NULL column to an Iceberg table")
		}
		s.Fields = append(s.Fields, field{Name: c.Name, Type: t, Doc: c.Comment})
		a.number(s.Fields[len(s.Fields)-1:])
		return nil
	})
}

// DropColumn returns the draft without a column.
func (d *Draft) DropColumn(name string) (*Draft, error) {
	if err := d.checkUnwritten("dropping a column of"); err != nil {
		return nil, err
	}
	return d.alterColumn(name, func(a *alterer, s *schema, f *field) error {
		for lineage := range lineages([]field{*f}) {
			if use := a.useOf(s, lineage[len(lineage)-1].ID); use != "" {
				return pgerror.New(pgerror.DependentObjectsStillExist,
					"cannot drop column %s of table %s because %s", f.Name, a.table, use)
			}
		}
		if len(s.Fields) == 1 {
			return pgerror.Unsupported("an Iceberg table with no columns")
		}
		i := s.position(f.ID)
		s.Fields = slices.Delete(s.Fields, i, i+1)
		return nil
	})
}

// useOf says what the table needs a field for, if anything. Other engines cannot read
// a table that has lost the source of any spec, however old.
func (a *alterer) useOf(s *schema, id int32) string {
	partitionsBy := func(by spec) bool {
		return slices.ContainsFunc(by.Fields, func(f partitionField) bool { return f.Source == id })
	}
	switch {
	case slices.ContainsFunc(a.Specs, partitionsBy):
		return "the table is or was partitioned by it"
	case slices.ContainsFunc(a.defaultOrder().Fields, func(f sortField) bool { return f.Source == id }):
		return "the table is sorted by it"
	case slices.Contains(s.Identifiers, id):
		return "it identifies the table's rows"
	}
	return ""
}

// RenameColumn returns the draft with another name for a column.
func (d *Draft) RenameColumn(name, to string) (*Draft, error) {
	return d.alterColumn(name, func(a *alterer, s *schema, f *field) error {
		err := a.checkFree(s, to)
		f.Name = to
		return err
	})
}

// CommentOnColumn returns the draft with a comment on a column.
func (d *Draft) CommentOnColumn(name, comment string) (*Draft, error) {
	return d.alterColumn(name, func(_ *alterer, _ *schema, f *field) error {
		f.Doc = comment
		return nil
	})
}

// DropNotNull returns the draft in which a column may be NULL.
func (d *Draft) DropNotNull(name string) (*Draft, error) {
	return d.alterColumn(name, func(_ *alterer, s *schema, f *field) error {
		if slices.Contains(s.Identifiers, f.ID) {
			return pgerror.New(pgerror.InvalidTableDefinition, "column \"%s\" identifies the table's rows", f.Name)
		}
		f.Required = false
		return nil
	})
}

// WidenColumn returns the draft with a type for a column as which its files can still be read.
func (d *Draft) WidenColumn(name string, to types.Type) (*Draft, error) {
	return d.alterColumn(name, func(_ *alterer, _ *schema, f *field) error {
		wider, err := typeOf(Column{Name: name, Type: to})
		if err != nil {
			return err
		}
		from, err := f.Type.sqlType()
		if err != nil {
			return err
		}
		if !promotes(&f.Type, &wider) {
			return pgerror.Unsupported("changing column \"%s\" of an Iceberg table from %s to %s",
				f.Name, types.FormatType(from), types.FormatType(to)).
				WithHint("Iceberg can widen integer to bigint, real to double precision, and a numeric's precision.")
		}
		f.Type = wider
		return nil
	})
}

func promotes(from, to *dataType) bool {
	if from.family() == "decimal" && to.family() == "decimal" {
		before, _ := from.sqlType()
		after, _ := to.sqlType()
		return before.Scale == after.Scale && before.Digits <= after.Digits
	}
	return from.members() == nil && from.Name == to.Name ||
		from.Name == "int" && to.Name == "long" || from.Name == "float" && to.Name == "double"
}
