package bind

import (
	"context"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// Scope is all that a statement can see.
type Scope struct {
	// Env gives the functions, and the settings under which literals are read.
	Env     *function.Env
	Catalog Catalog
	// IsDatabase says which first parts a three-part name may have. Nil allows any.
	IsDatabase func(name string) bool
	// Readable, if not nil, lists the relations that a hint may suggest.
	Readable func(context.Context) []RelationName
	// Prepared allows parameters. Params are the types that the client gave;
	// those that are unknown or missing are inferred.
	Prepared bool
	Params   []types.Type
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
	// Format is "parquet", "csv" or "json", or empty to go by the files' names.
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
	// If nil, every field is a column. For a view, only their names count.
	Columns []Column

	// Table is nil for a view.
	Table plan.Table
	// AnyCase lets a name in lower case match a column in any letter case, if
	// only one fits, as the columns of files do.
	AnyCase bool
	// Writable says that rows can be changed. The field after Columns is then
	// a bigint that identifies each row.
	Writable bool
	Checks   []Check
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

// Query is a bound statement.
type Query struct {
	// Plan yields the columns of Write, if that is set, and then Fields.
	Plan plan.Query
	// Fields are the result's columns: those of SELECT or of RETURNING.
	Fields []Field
	// Params has the type of each parameter.
	Params []types.Type
	// Relations are those that the statement itself names, each once.
	Relations []*Relation
	// Write is set for INSERT, UPDATE, DELETE and MERGE.
	Write *Write
	// Before holds the data-modifying queries of WITH. The caller runs each in
	// turn against the statement's snapshot, and gives its result to
	// [Write.Supply] before planning the next, and this one last.
	Before []*Query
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

// Write says what a statement does to its table. The plan yields one row for
// each row affected: an action, the row's ID (NULL for an insert), and a value
// for each of the table's columns (meaningless for a delete), of just its type. The
// plan itself fills in defaults, enforces NOT NULL and CHECK, and names no
// row twice.
type Write struct {
	// Command is INSERT, UPDATE, DELETE or MERGE.
	Command string
	Table   *Relation

	returned *plan.Values
}

// The positions of the columns in the plan of a Write.
const (
	ActionColumn = iota
	RowIDColumn
	FirstValueColumn
)

// The values of ActionColumn, which is an integer.
const (
	InsertRow = iota
	UpdateRow
	DeleteRow
)

// Supply gives the rest of the statement the rows that a data-modifying query
// of WITH returned, each with a value for each of its Fields.
func (w *Write) Supply(rows [][]types.Value) {
	w.returned.Rows = make([][]plan.Expr, len(rows))
	for i, row := range rows {
		for j, value := range row {
			w.returned.Rows[i] = append(w.returned.Rows[i], &plan.Const{T: w.returned.Cols[j].T, Value: value})
		}
	}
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
}
