package bind

import (
	"context"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// Scope is all that a statement can see.
type Scope struct {
	// Env gives the functions, and the settings under which literals are read.
	Env     *function.Env
	Catalog Catalog
	// Routines finds SQL functions. Nil means that there are none.
	Routines Routines
	Calls    Calls
	// Stored says that the statement is text from the catalog, or the engine's own.
	Stored bool
	// IsDatabase says which first parts a three-part name may have. Nil allows any.
	IsDatabase func(name string) bool
	// Readable, if not nil, lists the relations that a hint may suggest.
	Readable func(context.Context) []RelationName
	// Prepared allows parameters. Params are the types that the client gave;
	// those that are unknown or missing are inferred.
	Prepared bool
	Params   []types.Type
	// OnLiteral, if not nil, is told of each string that is read as a value of a user's type.
	OnLiteral func(*pg.A_Const, types.Type)
	// FirstRead, if not nil, has the version of a user's type that each literal of the
	// statement was first read as, by its location. Binding adds those that it lacks.
	FirstRead map[int32]types.Type
}

// Catalog finds the relations and files that a statement names. It also guards
// them, so that whatever makes a plan through it cannot skip a check of rights.
type Catalog interface {
	// Relation returns a table or view, or nil if there is none. An empty
	// schema means the search path. It fails unless the statement may read all of it.
	Relation(ctx context.Context, schema, name string) (*Relation, error)
	// Target is like Relation, for one to write, describe or read in part.
	// It demands no privilege on it: the caller asks [Relation.Permit] for each that it needs.
	Target(ctx context.Context, schema, name string) (*Relation, error)
	// Files returns files as one table. A last field named _file is hidden.
	Files(ctx context.Context, files Files) (plan.Table, error)
}

// RelationName names a table or a view.
type RelationName struct {
	Schema, Name string
	// OnPath says that the schema can be left out.
	OnPath bool
	// System marks one that comes with dfd.
	System bool
}

// Files names files to read as one table.
type Files struct {
	// Path is a file, folder, glob or URL.
	Path string
	// Format is a name such as "parquet", or empty to go by the files' names.
	Format string
	// Options are the named arguments of the call, in their text forms.
	Options map[string]string
	// Columns, if set, are what to read in place of those that the files have.
	Columns []types.Field
}

// Relation is a table or a view.
type Relation struct {
	OID          uint32
	Schema, Name string
	// Columns describe the first fields of Table, in order, and hide the rest.
	// If nil, every field is a column. For a view, only their names count, and writes need them.
	Columns []Column

	// Table is nil for a view.
	Table plan.Table
	// AnyCase lets a name in lower case match a column in any letter case, if
	// only one fits, as the columns of files do.
	AnyCase bool
	// Writable says that rows can be changed. Two bigints then follow Columns among
	// the fields: an origin that was stored with the row, and its locator.
	Writable bool
	// Reopen, if set, returns the table as a statement that writes it needs it. That has an External.
	Reopen func(context.Context) (*Relation, error)
	// External is the version of an external schema's table that a write starts from.
	External *external.Change
	Checks   []Check
	Keys     []Key
	// PrimaryKey has positions in Columns. A query that groups by them may read the others.
	PrimaryKey []int

	// Permit says why the statement may not SELECT, INSERT, UPDATE or DELETE the
	// column at a position, or [AnyColumn]. It is nil if nothing is left to check.
	Permit func(command string, column int) error

	// View is the text of a view's query, and ViewCatalog finds the names in
	// it. If that is nil, the statement's own catalog does.
	View        string
	ViewCatalog Catalog
	// Barrier keeps the statement's own expressions from the rows that the view leaves out.
	Barrier bool
	// CheckOption is "local" or "cascaded" if the rows that are written through the view must be among its own.
	CheckOption string
	// Current is set if the relation has the columns that stored text knew it by. It returns the relation as it is now.
	Current func(context.Context) (*Relation, error)

	// RowSecurity is nil unless policies decide which rows may be used.
	RowSecurity *RowSecurity
	// HidesRows keeps the values of a row out of the errors about it, as RowSecurity does.
	HidesRows bool
}

// Column is a declared column of a relation.
type Column struct {
	Name string
	// Type is what written values are converted to. Reads go by Table.Fields.
	Type types.Type
	// Collation is empty for that of the type.
	Collation collation.Name
	// Number is PostgreSQL's attnum. Zero means the position, from 1.
	Number  int16
	NotNull bool
	// Default is the text of an expression, or empty for NULL.
	Default string
	// Identity marks an identity column. AlwaysIdentity is one that refuses
	// other values than Default, unless an INSERT overrides it.
	Identity, AlwaysIdentity bool
	// Generated says that Default reads the row's other columns, and is
	// computed again whenever the row is written.
	Generated bool
	// Hidden keeps the column out of *, as for a system column.
	Hidden bool
}

// Check is a CHECK constraint, with the text of its condition.
type Check struct{ Name, Expr string }

// Key is a unique index, which ON CONFLICT can name.
type Key struct {
	// Constraint is the name of the one that the index stands for, if any.
	Constraint string
	// Exprs are the texts of its values, and Where that of a partial index's condition.
	Exprs                        []string
	Where                        string
	NullsNotDistinct, Deferrable bool
}

// Query is a bound statement.
type Query struct {
	// Plan yields Fields. If there are Writes, a column for their receipts
	// follows, and only the rows in which that is NULL are the result.
	Plan plan.Query
	// Fields are the result's columns: those of SELECT or of RETURNING.
	Fields []Field
	// Params has the type of each parameter.
	Params []types.Type
	// Relations are those that the statement itself names, each once.
	Relations []*Relation
	// Excluded are the columns that EXCLUDE names. The statement needs them to exist, though it may not read them.
	Excluded []plan.Column
	// UsesShapes says that the statement takes a typed part of a nested value.
	UsesShapes bool
	// GroupedByKey has the OIDs of the tables whose primary key lets it read columns that it does not group by.
	GroupedByKey []uint32
	// Transient says that the plan depends on more than the catalog and what was asked
	// of the [Scope]'s own Catalog, so that each execution must bind it again.
	Transient bool
	// Writes are the parts that change or lock rows.
	Writes []*Write
}

// Field is a column of a statement's result.
type Field struct {
	Name string
	// Type is that of the plan's column.
	Type types.Type
	// Collation is empty for that of the type.
	Collation collation.Name
	// Table and Column are the OID and attnum of the column that it copies, or zero.
	Table  uint32
	Column int16
}

// ExprRequest asks for an expression that stands outside any query.
type ExprRequest struct {
	Expr *pg.Node
	// Clause names the place in errors, such as "DEFAULT expressions".
	Clause string
	// Columns are what the expression may read, qualified by Table or not.
	Table   string
	Columns []plan.Column
	// Collations has those that Columns were declared with, by their names.
	Collations map[string]collation.Name
	// IDs is what numbered Columns. It may be nil if there are none.
	IDs *plan.IDs
	// Type, unless it is unknown, is what the result is converted to, as an
	// assignment to a column called Target would.
	Type   types.Type
	Target string
	// OnLiteral is as in a [Scope].
	OnLiteral func(*pg.A_Const, types.Type)
}
