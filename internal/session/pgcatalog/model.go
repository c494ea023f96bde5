package pgcatalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/types"
)

// The OIDs of what every PostgreSQL database has.
const (
	ownerOID        = 10
	databaseOID     = 5
	pgCatalogOID    = 11
	heapOID         = 2
	btreeOID        = 403
	internalLangOID = 12
	tablespaceOID   = 1663
	collationOID    = 100
	cCollationOID   = 950

	pgClassOID      = 1259
	pgNamespaceOID  = 2615
	pgConstraintOID = 2606
	pgProcOID       = 1255
)

// model is PostgreSQL's view of the catalog. Its one role is the session's
// user, who owns everything, and its one database is the session's.
type model struct {
	env     *function.Env
	version uint32
	// path is the search path, with the schemas that are searched implicitly.
	path      []string
	schemas   []*schema
	relations []*relation

	byOID       map[uint32]*relation
	byName      map[[2]string]*relation
	constraints map[uint32]*constraint
	procs       func() []proc
}

type schema struct {
	oid           uint32
	name, comment string
}

// relationKind is pg_class.relkind.
type relationKind string

const (
	kindTable    relationKind = "r"
	kindView     relationKind = "v"
	kindIndex    relationKind = "i"
	kindSequence relationKind = "S"
)

type relation struct {
	oid           uint32
	schema        *schema
	name, comment string
	kind          relationKind
	temporary     bool
	writable      bool
	columns       []column
	constraints   []*constraint
	indexes       []*relation
	// referenced says that a foreign key starts or ends here.
	referenced bool
	// rows is -1 if it is unknown.
	rows, bytes int64

	query    string // of a view
	index    *index
	sequence *sequence
}

type column struct {
	name, comment string
	number        int16
	typ           types.Type
	notNull       bool
	// expr is the default or, if generated, what computes the column.
	expr      string
	generated bool
	// identity is "a" for ALWAYS, "d" for BY DEFAULT, or empty.
	identity string
}

// constraintKind is pg_constraint.contype.
type constraintKind string

const (
	primaryKey constraintKind = "p"
	uniqueKey  constraintKind = "u"
	foreignKey constraintKind = "f"
	check      constraintKind = "c"
)

type constraint struct {
	oid           uint32
	name, comment string
	kind          constraintKind
	table         *relation
	columns       []int16
	expr          string
	// index stands for the key or, for a foreign key, for the key that it refers to.
	index *relation

	target        *relation
	targetColumns []int16
	// onUpdate and onDelete are letters of referentialActions.
	onUpdate, onDelete string
}

var referentialActions = map[string]string{"a": "NO ACTION", "r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}

type index struct {
	table *relation
	// columns has 0 for an expression, and keys has the text of each.
	columns   []int16
	keys      []string
	unique    bool
	predicate string
	// key is the constraint that the index stands for, or nil.
	key *constraint
}

type sequence struct {
	typ                           types.Type
	start, increment, least, most int64
	cycle                         bool
	// owner has the column that the sequence numbers, or is nil.
	owner  *relation
	column int16
}

func (m *model) add(r *relation) {
	m.relations = append(m.relations, r)
	m.byOID[r.oid], m.byName[[2]string{r.schema.name, r.name}] = r, r
}

func (m *model) schemaNamed(name string) *schema {
	if i := slices.IndexFunc(m.schemas, func(s *schema) bool { return s.name == name }); i >= 0 {
		return m.schemas[i]
	}
	return nil
}

func (m *model) schemaByOID(oid uint32) *schema {
	if i := slices.IndexFunc(m.schemas, func(s *schema) bool { return s.oid == oid }); i >= 0 {
		return m.schemas[i]
	}
	return nil
}

// visible returns the relation that a bare name means, or nil.
func (m *model) visible(name string) *relation {
	for _, schema := range m.path {
		if r := m.byName[[2]string{schema, name}]; r != nil {
			return r
		}
	}
	return nil
}

// nameOf returns the shortest name that finds r.
func (m *model) nameOf(r *relation) string {
	if m.visible(r.name) == r {
		return text.QuoteIdent(r.name)
	}
	return r.qualifiedName()
}

func (r *relation) qualifiedName() string {
	return text.QuoteIdent(r.schema.name) + "." + text.QuoteIdent(r.name)
}

// column returns the column of the given number, or the zero column.
func (r *relation) column(number int16) column {
	if i := slices.IndexFunc(r.columns, func(c column) bool { return c.number == number }); i >= 0 {
		return r.columns[i]
	}
	return column{}
}

func (r *relation) quotedNames(numbers []int16) []string {
	return each(numbers, func(n int16) string { return text.QuoteIdent(r.column(n).name) })
}

// sequenceOf returns the sequence that numbers a column, or nil.
func (m *model) sequenceOf(table *relation, column int16) *relation {
	for _, r := range m.relations {
		if r.sequence != nil && r.sequence.owner == table && r.sequence.column == column {
			return r
		}
	}
	return nil
}

// definitionOf returns a constraint as CREATE TABLE spells it.
func (m *model) definitionOf(k *constraint) string {
	columns := strings.Join(k.table.quotedNames(k.columns), ", ")
	switch k.kind {
	case primaryKey:
		return "PRIMARY KEY (" + columns + ")"
	case uniqueKey:
		return "UNIQUE (" + columns + ")"
	case check:
		return "CHECK (" + k.expr + ")"
	}
	definition := fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s(%s)", columns, m.nameOf(k.target), strings.Join(k.target.quotedNames(k.targetColumns), ", "))
	if k.onUpdate != "a" {
		definition += " ON UPDATE " + referentialActions[k.onUpdate]
	}
	if k.onDelete != "a" {
		definition += " ON DELETE " + referentialActions[k.onDelete]
	}
	return definition
}

// indexDefinition returns the statement that makes the index r on the table of the given name.
func (r *relation) indexDefinition(table string) string {
	definition := fmt.Sprintf("CREATE %sINDEX %s ON %s USING btree (%s)",
		either(r.index.unique, "UNIQUE ", ""), text.QuoteIdent(r.name), table, strings.Join(r.index.keys, ", "))
	if r.index.predicate != "" {
		definition += " WHERE " + r.index.predicate
	}
	return definition
}

// viewDefinition returns a view's query as PostgreSQL frames it, or NULL.
func (r *relation) viewDefinition() types.Value {
	return either(r.query != "", str(" "+r.query+";"), types.Null)
}
