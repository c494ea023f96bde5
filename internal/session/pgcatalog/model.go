package pgcatalog

import (
	"strings"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/types"
)

// The OIDs of what every PostgreSQL database has.
const (
	ownerOID        = catalog.FirstSuperuser // of the system's own objects
	pgCatalogOID    = 11
	heapOID         = 2
	internalLangOID = 12
	tablespaceOID   = 1663

	pgClassOID      = 1259
	pgNamespaceOID  = 2615
	pgConstraintOID = 2606
	pgAttrdefOID    = 2604
	pgRewriteOID    = 2618
	pgProcOID       = 1255
)

// model is PostgreSQL's view of the catalog. It has the schemas of the session's database alone.
type model struct {
	stored  Stored
	env     *function.Env
	version uint32
	roles   access.Directory
	subject access.Subject
	// path is the search path, with the schemas that are searched implicitly.
	path          []string
	schemas       []*catalog.Schema
	schemasByOID  map[uint32]*catalog.Schema
	schemasByName map[string]*catalog.Schema

	made    *madeRelations
	all     func() []*relation
	outside func() *outsideTables
	// focus, unless it is nil, has the only relations whose rows one scan wants.
	focus []*relation

	procs func() []proc
}

// relation is a catalog's relation, with what refers to it. An external table
// has the kind of an ordinary one, because tools list no other.
type relation struct {
	catalog.Relation
	schema      *catalog.Schema
	constraints []*constraint
	// key, on an index, is the constraint that it stands for, or nil.
	key *constraint
	// table is that of an index, or the one that a sequence numbers.
	table    *relation
	writable bool
	// rows is -1 if it is unknown.
	rows, bytes int64
	// opened is set for a provided table, and returns it with its columns.
	opened func() *relation
}

type constraint struct {
	catalog.Constraint
	table *relation
}

var referentialActions = map[string]string{"a": "NO ACTION", "r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}

func (m *model) schemaNamed(name string) *catalog.Schema { return m.schemasByName[name] }

func (m *model) schemaByOID(oid uint32) *catalog.Schema { return m.schemasByOID[oid] }

// visible returns the relation that a bare name means, or nil.
func (m *model) visible(name string) *relation {
	for _, schema := range m.path {
		if r := m.relationNamed(m.schemaNamed(schema), name); r != nil {
			return r
		}
	}
	return nil
}

// nameOf returns the shortest name that finds r.
func (m *model) nameOf(r *relation) string {
	if m.visible(r.Name) == r {
		return text.QuoteIdent(r.Name)
	}
	return r.qualifiedName()
}

func (r *relation) qualifiedName() string {
	return text.QuoteIdent(r.schema.Name) + "." + text.QuoteIdent(r.Name)
}

func (r *relation) quotedNames(numbers []int16) string {
	return strings.Join(each(numbers, func(n int16) string { return text.QuoteIdent(r.Column(n).Name) }), ", ")
}

// isIdentity reports whether the sequence r is part of an identity column.
func (r *relation) isIdentity() bool {
	return r.table != nil && r.table.Column(r.Sequence.Column).Identity != ""
}

func (r *relation) sequenceType() types.Type {
	t, _ := types.ByOID(r.Sequence.Type)
	return t
}
