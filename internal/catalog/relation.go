package catalog

import "slices"

// Kind says what a relation is. Its value is PostgreSQL's relkind.
type Kind string

// The kinds of relation.
const (
	KindTable            Kind = "r"
	KindExternalTable    Kind = "f"
	KindView             Kind = "v"
	KindMaterializedView Kind = "m"
	KindComposite        Kind = "c"
	KindSequence         Kind = "S"
	KindIndex            Kind = "i"
	// KindFunction is no relkind. A function is kept as a relation is, but has a name apart from theirs.
	KindFunction Kind = "function"
)

// The kinds that PostgreSQL keeps apart from relations.
const (
	KindEnum      Kind = "enum"
	KindDomain    Kind = "domain"
	KindExtension Kind = "extension"
)

// Relation is anything that has a name in a schema.
type Relation struct {
	OID     uint32 `json:"oid"`
	Schema  uint32 `json:"schema"`
	Name    string `json:"name"`
	Kind    Kind   `json:"kind"`
	Comment string `json:"comment,omitempty"`
	Protection
	// Shape counts the changes to columns and constraints. Work done under one
	// shape cannot be committed under another.
	Shape uint64 `json:"shape,omitempty"`

	// Columns leaves out the dropped ones. LastColumn is the greatest number ever given.
	Columns     []Column     `json:"columns,omitempty"`
	LastColumn  int16        `json:"lastColumn,omitempty"`
	Constraints []Constraint `json:"constraints,omitempty"`
	// OfType is the composite type that a typed table has its columns from.
	OfType uint32 `json:"ofType,omitempty"`
	// Labels are the values of an enum, in their order.
	Labels []Label `json:"labels,omitempty"`
	// SortedBy has the numbers of the columns that the files of a managed table are kept sorted by.
	SortedBy []int16 `json:"sortedBy,omitempty"`

	RowSecurity RowSecurity `json:"rowSecurity,omitzero"`
	// These are only recorded. ReplicaIdentity is PostgreSQL's relreplident, or empty for the default.
	Unlogged        bool   `json:"unlogged,omitempty"`
	ReplicaIdentity string `json:"replicaIdentity,omitempty"`

	// Each of these is set for its own kinds alone.
	External *External `json:"external,omitempty"`
	View     *View     `json:"view,omitempty"`
	Sequence *Sequence `json:"sequence,omitempty"`
	Index    *Index    `json:"index,omitempty"`
	Function *Function `json:"function,omitempty"`

	// Spellings are kept only for a temporary relation, which another session's ALTER TYPE cannot reach.
	Spellings []Spelling `json:"-"`
}

// Temporary reports whether r ends with its session.
func (r *Relation) Temporary() bool { return r.Schema == TemporarySchema }

// Managed reports whether the warehouse holds rows for r.
func (r *Relation) Managed() bool { return r.Kind == KindTable || r.Kind == KindMaterializedView }

// PartOf returns the table that an index or a sequence is part of, or 0.
func (r *Relation) PartOf() uint32 {
	switch {
	case r.Index != nil:
		return r.Index.Table
	case r.Sequence != nil:
		return r.Sequence.Table
	}
	return 0
}

// Clone returns a copy whose own fields, columns, constraints and policies can be
// assigned to. What those point to is still shared.
func (r *Relation) Clone() *Relation {
	c := *r
	c.Columns, c.Constraints = slices.Clone(r.Columns), slices.Clone(r.Constraints)
	c.RowSecurity.Policies = slices.Clone(r.RowSecurity.Policies)
	return &c
}

// Column returns the column that has a number, or nil.
func (r *Relation) Column(number int16) *Column {
	return find(r.Columns, func(c *Column) bool { return c.Number == number })
}

// ColumnNamed returns a column, or nil.
func (r *Relation) ColumnNamed(name string) *Column {
	return find(r.Columns, func(c *Column) bool { return c.Name == name })
}

// ConstraintNamed returns a constraint, or nil.
func (r *Relation) ConstraintNamed(name string) *Constraint {
	return find(r.Constraints, func(c *Constraint) bool { return c.Name == name })
}

// PrimaryKey returns the primary key, or nil.
func (r *Relation) PrimaryKey() *Constraint {
	return find(r.Constraints, func(c *Constraint) bool { return c.Kind == PrimaryKey })
}

func find[T any](items []T, wanted func(*T) bool) *T {
	for i := range items {
		if wanted(&items[i]) {
			return &items[i]
		}
	}
	return nil
}

// Dependencies returns the other relations, and the external schemas, that r needs. A nil relation has none.
func (r *Relation) Dependencies() (oids []uint32) {
	if r == nil {
		return nil
	}
	oids = r.TypesNeeded()
	for i := range r.Columns {
		oids = append(oids, r.Columns[i].Sequences()...)
	}
	for _, c := range r.Constraints {
		if c.Foreign != nil {
			oids = append(oids, c.Foreign.Table)
		}
	}
	for i := range r.RowSecurity.Policies {
		oids = append(oids, r.RowSecurity.Policies[i].Dependencies()...)
	}
	for i := 0; r.Function != nil && i < len(r.Function.Parameters); i++ {
		oids = append(oids, (&Column{Default: r.Function.Parameters[i].Default}).Sequences()...)
	}
	switch {
	case r.View != nil:
		for _, ref := range slices.Concat(r.View.References, r.View.External) {
			oids = append(oids, ref.OID)
		}
	case r.Index != nil:
		oids = append(oids, r.Index.Table)
	case r.Sequence != nil:
		oids = append(oids, r.Sequence.Table)
	}
	return slices.DeleteFunc(oids, func(oid uint32) bool { return oid == 0 || oid == r.OID })
}

// External says where an external table's rows are.
type External struct {
	Format   string            `json:"format"`
	Location string            `json:"location"`
	Options  map[string]string `json:"options,omitempty"`
	// Declared says that the columns were given, so that REFRESH keeps them.
	Declared bool `json:"declared,omitempty"`
	// Path, if set, is the server's PATH that gave the table.
	Path string `json:"path,omitempty"`
	// Refreshes counts the REFRESH statements on a remote location, so that
	// every node knows to list it again.
	Refreshes int64 `json:"refreshes,omitempty"`
}

// View is the query of a view or a materialised view, or the like of a function or a policy.
type View struct {
	Query      string          `json:"query"`
	References []Reference     `json:"references,omitempty"`
	Files      []FileReference `json:"files,omitempty"`
	// External has the tables of external schemas. The OID of each is its schema's.
	External []Reference `json:"external,omitempty"`
	// Provided has the provided schema in which the search path found each of some bare names.
	Provided map[string]string `json:"provided,omitempty"`
	// Shorthands says that Query can hold them. In a view of format version 1, their words are all names.
	Shorthands bool `json:"shorthands,omitempty"`
	// UsesShapes says that Query would mean something else, or nothing, if nested columns were plain jsonb.
	UsesShapes bool `json:"usesShapes,omitempty"`
	// Invoker says that the view reads with its user's rights, and not its owner's.
	Invoker bool `json:"invoker,omitempty"`
	// Barrier keeps a query's own expressions from the rows that the view leaves out.
	Barrier bool `json:"barrier,omitempty"`
	// CheckOption is "local", "cascaded" or empty.
	CheckOption string `json:"checkOption,omitempty"`
	// Outputs are the query's own names for its columns, which the view's may differ from.
	Outputs []string `json:"outputs,omitempty"`
	// Unpopulated says that a materialised view was made or refreshed WITH NO DATA.
	Unpopulated bool `json:"unpopulated,omitempty"`
}

// ReferenceTo returns what a name meant, as the view's query spells it, or nil.
func (v *View) ReferenceTo(schema, name string) *Reference {
	return find(v.References, func(ref *Reference) bool { return ref.Schema == schema && ref.Name == name })
}

// ExternalReferenceTo is like ReferenceTo, for the tables of external schemas.
func (v *View) ExternalReferenceTo(schema, name string) *Reference {
	return find(v.External, func(ref *Reference) bool { return ref.Schema == schema && ref.Name == name })
}

// Reference is what a name in a view's query meant when the view was made.
type Reference struct {
	// Schema and Name are as the query spells them. Schema may be empty.
	Schema string `json:"schema,omitempty"`
	Name   string `json:"name"`
	OID    uint32 `json:"oid"`
	// Columns are those that the relation had then, and Used the numbers of
	// those that the query reads.
	Columns []Column `json:"columns,omitempty"`
	Used    []int16  `json:"used,omitempty"`
	// GroupedByKey says that the query reads other columns of groups that the primary key makes.
	GroupedByKey bool `json:"groupedByKey,omitempty"`
}

// FileReference is what a path in a view's query meant when the view was made.
type FileReference struct {
	// Spelled is the path as the query has it, which may be relative.
	Spelled string `json:"spelled"`
	External
	Columns []Column `json:"columns"`
}

// Sequence is how a sequence counts. Where it stands is not in the catalog.
type Sequence struct {
	// Type is the OID of smallint, integer or bigint.
	Type      uint32 `json:"type"`
	Start     int64  `json:"start"`
	Increment int64  `json:"increment"`
	Min       int64  `json:"min"`
	Max       int64  `json:"max"`
	Cache     int64  `json:"cache"`
	Cycle     bool   `json:"cycle,omitempty"`
	// Table and Column, if set, are the column that the sequence is dropped with.
	Table  uint32 `json:"table,omitempty"`
	Column int16  `json:"column,omitempty"`
}

// Index is the definition of an index. Nothing is built for it.
type Index struct {
	Table   uint32     `json:"table"`
	Method  string     `json:"method"`
	Unique  bool       `json:"unique,omitempty"`
	Keys    []IndexKey `json:"keys"`
	Include []int16    `json:"include,omitempty"`
	// NullsNotDistinct says that a unique index counts NULLs as equal.
	NullsNotDistinct bool `json:"nullsNotDistinct,omitempty"`
	// Where is the text of a partial index's condition.
	Where string `json:"where,omitempty"`
	// These are only recorded, from CLUSTER ON and REPLICA IDENTITY.
	Clustered       bool `json:"clustered,omitempty"`
	ReplicaIdentity bool `json:"replicaIdentity,omitempty"`
	// Verified says that all the rows obey a unique index. In a warehouse of
	// format version 1, only those that were written since are known to.
	Verified bool `json:"verified,omitempty"`
}

// IndexKey is a column or, if Column is 0, the text of an expression.
type IndexKey struct {
	Column     int16  `json:"column,omitempty"`
	Expr       string `json:"expr,omitempty"`
	Descending bool   `json:"descending,omitempty"`
	NullsFirst bool   `json:"nullsFirst,omitempty"`
	// Class is the name of the operator class, if one was given.
	Class string `json:"class,omitempty"`
}

// ConstraintKind is PostgreSQL's contype.
type ConstraintKind string

// The kinds of constraint.
const (
	Check      ConstraintKind = "c"
	PrimaryKey ConstraintKind = "p"
	Unique     ConstraintKind = "u"
	ForeignKey ConstraintKind = "f"
	// NotNull is only for a domain, where it has a name.
	NotNull ConstraintKind = "n"
)

// Constraint is a constraint of a table, other than NOT NULL.
type Constraint struct {
	OID     uint32         `json:"oid"`
	Name    string         `json:"name"`
	Kind    ConstraintKind `json:"kind"`
	Comment string         `json:"comment,omitempty"`
	Columns []int16        `json:"columns,omitempty"`
	// Expr is the text of a check's condition.
	Expr string `json:"expr,omitempty"`
	// Index is the OID of the index of a primary or unique key.
	Index   uint32   `json:"index,omitempty"`
	Foreign *Foreign `json:"foreign,omitempty"`
	// NotValid says that the rows from before the constraint were not checked.
	NotValid   bool `json:"notValid,omitempty"`
	Deferrable bool `json:"deferrable,omitempty"`
	Deferred   bool `json:"deferred,omitempty"`
	// Verified is as in an [Index], for a foreign key.
	Verified bool `json:"verified,omitempty"`
}

// Valid reports whether all the rows are known to obey a check or a foreign key.
func (c *Constraint) Valid() bool { return !c.NotValid && (c.Foreign == nil || c.Verified) }

// Foreign is what a foreign key refers to.
type Foreign struct {
	Table   uint32  `json:"table"`
	Columns []int16 `json:"columns"`
	// These are the letters of pg_constraint's confupdtype, confdeltype and confmatchtype.
	OnUpdate string `json:"onUpdate"`
	OnDelete string `json:"onDelete"`
	Match    string `json:"match"`
	// Cleared, if not empty, are the only columns that ON DELETE sets to NULL or to their defaults.
	Cleared []int16 `json:"cleared,omitempty"`
}

// The actions of a foreign key.
const (
	NoAction   = "a"
	Restrict   = "r"
	Cascade    = "c"
	SetNull    = "n"
	SetDefault = "d"
)

// MatchFull forbids a foreign key of which only a part is NULL.
const MatchFull = "f"
