package bind

import (
	_ "embed" // for the list of functions
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function/contrib"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// These lists name what PostgreSQL has and dfd may lack, so that a statement
// that uses it is told "not supported" rather than "does not exist". They are
// consulted only for a name that dfd does not know.
var (
	//go:embed missing_functions.txt
	missingFunctions string
	//go:embed missing_types.txt
	missingTypes string
)

func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

// isMissing reports whether name is a function or operator that only PostgreSQL has.
func (b *binder) isMissing(name string) bool {
	return len(b.env.Functions.Named(name)) == 0 && listed(missingFunctions, name)
}

// isMissingFromExtension reports whether a created extension has a function or operator only in PostgreSQL.
func (b *binder) isMissingFromExtension(schema, name string) bool {
	_, isProvided := contrib.Providing(name)
	e, isDeclared := contrib.Declaring(name)
	return isDeclared && !isProvided && b.env.Settings.UserTypes().FindExtension(schema, e.Name) != 0
}

// refuseMissingCall reports a call that means something only to PostgreSQL. It is for a name that no function has.
func (b *binder) refuseMissingCall(syntax *pg.FuncCall) {
	schema, name := splitName(stringsOf(syntax.Funcname))
	if b.isMissingFromExtension(schema, name) {
		b.unsupported(syntax.Location, "function %s", name)
	}
	if len(syntax.Args) != 1 {
		return
	}
	t, found, err := b.env.Settings.UserTypes().LookupType(schema, name)
	if err == nil && found && (t.Domain() != nil || t.Is(types.KindEnum)) {
		refusal := pgerror.Unsupported("a call of type %s in place of a cast", t)
		b.report(refusal.WithHint("Write CAST(value AS %s).", t), syntax.Location)
	}
}

// systemColumns are those that every table has in PostgreSQL.
var systemColumns = []string{"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"}

// refuseSystemColumn reports a name that would be a system column of a table or, if that is nil, of one in view.
func (b *binder) refuseSystemColumn(table *rangeVar, name string, at int32) {
	isMeant := func(e entry) bool { return e.relation != 0 && (table == nil || e.rangeVar == table) }
	for lv := b.level; lv != nil && slices.Contains(systemColumns, name); lv = lv.parent {
		if slices.ContainsFunc(lv.visible, isMeant) {
			b.unsupported(at, "the system column %s", name)
		}
	}
}

// OtherDatabaseHint goes with the refusal of PostgreSQL's own ways to reach another server.
const OtherDatabaseHint = "To read another PostgreSQL, use " +
	"CREATE EXTERNAL SCHEMA name STORED AS postgres LOCATION 'postgres://user@host/database'."
