package parse

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/pgerror"
)

// Command is a statement that PostgreSQL does not have: a *CreateExternalTable,
// *CreateExternalSchema, *RefreshTable, *RestoreTable, *PurgeHistory, *Describe or *ShowTables.
type Command interface{ command() }

// CreateExternalTable is CREATE EXTERNAL TABLE.
type CreateExternalTable struct {
	Table       *pg.RangeVar
	IfNotExists bool
	// Columns is empty if the files are to say.
	Columns []*pg.ColumnDef
	// Format is the word after STORED AS, in lower case.
	Format   string
	Location string
	// Options has its names in lower case.
	Options map[string]string
}

// CreateExternalSchema is CREATE EXTERNAL SCHEMA.
type CreateExternalSchema struct {
	Name        string
	IfNotExists bool
	// Kind is the word after STORED AS, in lower case.
	Kind     string
	Location string
	// Options has its names in lower case.
	Options map[string]string
}

// RefreshTable is REFRESH TABLE.
type RefreshTable struct{ Table *pg.RangeVar }

// Describe is DESCRIBE. For a table or a path, Query selects all its columns.
type Describe struct{ Query *pg.Node }

// ShowTables is SHOW TABLES.
type ShowTables struct{}

func (*CreateExternalTable) command()  {}
func (*CreateExternalSchema) command() {}
func (*RefreshTable) command()         {}
func (*Describe) command()             {}
func (*ShowTables) command()           {}

// command parses s if it is one of dfd's own statements, and otherwise returns nil.
func (s span) command() (Command, error) {
	switch first := s.at(0); {
	case first.is("create") && s.at(1).is("external") && s.at(2).is("table"):
		return s.from(3).createExternalTable()
	case first.is("create") && s.at(1).is("external") && s.at(2).is("schema"):
		return s.from(3).createExternalSchema()
	case first.is("refresh") && s.at(1).is("table"):
		return s.from(2).refreshTable()
	case first.is("restore") && s.at(1).is("table"):
		return s.from(2).restoreTable()
	case first.is("purge") && s.at(1).is("history"):
		return s.from(2).purgeHistory()
	case first.is("describe"), first.is("desc"):
		return s.from(1).describe()
	}
	return nil, nil
}

func (s span) refreshTable() (Command, error) {
	for i := 1; i < len(s.tokens); i += 2 {
		if s.at(i).kind != '.' {
			return nil, s.at(i).syntaxError()
		}
	}
	node, err := s.parseAfter("REFRESH MATERIALIZED VIEW ")
	if err != nil {
		return nil, err
	}
	return &RefreshTable{Table: node.GetRefreshMatViewStmt().Relation}, nil
}

func (s span) describe() (Command, error) {
	prefix := selectAll
	if s.startsQuery(0) || s.at(0).is(Summarize) && len(s.tokens) > 1 && s.at(1).kind != '.' {
		prefix = ""
	}
	node, err := s.parseAfter(prefix)
	if err != nil {
		return nil, err
	}
	if node.GetSelectStmt() == nil {
		return nil, s.at(0).syntaxError()
	}
	return &Describe{Query: node}, nil
}

func (s span) createExternalTable() (Command, error) {
	create := &CreateExternalTable{Options: map[string]string{}}
	if s.at(0).is("if") && s.at(1).is("not") && s.at(2).is("exists") {
		create.IfNotExists, s = true, s.from(3)
	}
	next := min(1, len(s.tokens))
	for s.at(next).kind == '.' {
		next = min(next+2, len(s.tokens))
	}
	name, err := s.slice(0, next).parseAfter("REFRESH MATERIALIZED VIEW ")
	if err != nil {
		return nil, err
	}
	create.Table = name.GetRefreshMatViewStmt().Relation
	if s = s.from(next); s.at(0).kind == '(' {
		next = s.afterBrackets()
		if create.Columns, err = s.slice(0, next).columns(); err != nil {
			return nil, err
		}
		s = s.from(next)
	}
	create.Format, create.Location, err = s.storage(create.Options)
	return create, err
}

func (s span) createExternalSchema() (Command, error) {
	create := &CreateExternalSchema{Options: map[string]string{}}
	if s.at(0).is("if") && s.at(1).is("not") && s.at(2).is("exists") {
		create.IfNotExists, s = true, s.from(3)
	}
	if len(s.tokens) == 0 {
		return nil, s.at(0).syntaxError()
	}
	name, err := s.slice(0, 1).parseAfter("CREATE SCHEMA ")
	if err != nil {
		return nil, err
	}
	create.Name = name.GetCreateSchemaStmt().GetSchemaname()
	create.Kind, create.Location, err = s.from(1).storage(create.Options)
	return create, err
}

// storage reads the STORED AS kind LOCATION '...' and the options that end a statement.
func (s span) storage(options map[string]string) (kind, location string, err error) {
	for i, word := range []string{"stored", "as", "", "location"} {
		if word != "" && !s.at(i).is(word) {
			return "", "", s.at(i).syntaxError()
		}
	}
	if !s.at(4).isString() {
		return "", "", s.at(4).syntaxError()
	}
	if location, err = s.value(4); err != nil {
		return "", "", err
	}
	return strings.ToLower(s.at(2).text), location, s.from(5).options(options)
}

// afterBrackets returns the position after the bracket that closes the first token.
func (s span) afterBrackets() int {
	if closing := s.partner(0); closing > 0 {
		return closing + 1
	}
	return len(s.tokens)
}

func (s span) columns() ([]*pg.ColumnDef, error) {
	node, err := s.parseAfter("CREATE TABLE t ")
	if err != nil {
		return nil, err
	}
	var columns []*pg.ColumnDef
	for _, element := range node.GetCreateStmt().GetTableElts() {
		if element.GetColumnDef() == nil {
			return nil, pgerror.Unsupported("a table constraint or LIKE in CREATE EXTERNAL TABLE")
		}
		columns = append(columns, element.GetColumnDef())
	}
	return columns, nil
}

// options reads the optional OPTIONS (name value, ...) that ends a statement.
func (s span) options(into map[string]string) error {
	switch {
	case len(s.tokens) == 0:
		return nil
	case !s.at(0).is("options"):
		return s.at(0).syntaxError()
	case s.at(1).kind != '(':
		return s.at(1).syntaxError()
	}
	for i := 2; ; i += 3 {
		name, err := s.value(i)
		if err != nil {
			return err
		}
		name = strings.ToLower(name)
		if _, given := into[name]; given {
			return pgerror.New(pgerror.DuplicateObject, "option \"%s\" provided more than once", name).At(s.at(i).start)
		}
		if s.at(i+1).kind == '=' {
			i++
		}
		if into[name], err = s.value(i + 1); err != nil {
			return err
		}
		switch after := s.at(i + 2); {
		case after.kind == ')' && i+3 == len(s.tokens):
			return nil
		case after.kind == ')':
			return s.at(i + 3).syntaxError()
		case after.kind != ',':
			return after.syntaxError()
		}
	}
}

// value returns what the ith token spells: a string, a number or a word.
func (s span) value(i int) (string, error) {
	switch t := s.at(i); {
	case t.isString():
		node, err := s.slice(i, i+1).parseAfter(exprPrefix)
		if err != nil {
			return "", err
		}
		return node.GetSelectStmt().TargetList[0].GetResTarget().Val.GetAConst().GetSval().GetSval(), nil
	case t.kind < pg.Token_IDENT || t.kind == pg.Token_Op:
		return "", t.syntaxError()
	default:
		return strings.Trim(t.text, `"`), nil
	}
}
