package bind

import (
	"regexp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/pgerror"
)

// guesses keeps the names that are spelled most like one that does not exist.
type guesses struct {
	given []rune
	edits int
	best  []string
}

func guessAt(name string) *guesses {
	given := []rune(strings.ToLower(name))
	// As in PostgreSQL: at most three edits, to at most half of the name.
	return &guesses{given: given, edits: min(3, len(given)/2)}
}

// offer considers a name, which a hint would write as shown. Letter case does not count.
func (g *guesses) offer(name, shown string) {
	other := []rune(strings.ToLower(name))
	if max(len(other), len(g.given))-min(len(other), len(g.given)) > g.edits {
		return
	}
	switch edits := editsBetween(g.given, other); {
	case edits < g.edits:
		g.edits, g.best = edits, []string{shown}
	case edits == g.edits && !slices.Contains(g.best, shown):
		g.best = append(g.best, shown)
	}
}

// hint returns err with the best guesses, unless they are too many to be of use.
func (g *guesses) hint(err *pgerror.Error, noun string) *pgerror.Error {
	if len(g.best) == 0 || len(g.best) > 2 {
		return err
	}
	return err.WithHint("Perhaps you meant to reference the %s \"%s\".", noun, strings.Join(g.best, "\" or the "+noun+" \""))
}

// editsBetween counts the characters to insert, delete, replace or swap with a neighbour.
func editsBetween(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			row[j+1] = min(old[j], old[j+1], row[j]) + 1
			if a[i] == b[j] {
				row[j+1] = old[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

// guessing reports whether an error is worth a hint: it is the first, and about
// the client's own text. A view's may name what the client is not to see.
func (b *binder) guessing() bool { return b.err == nil && len(b.views) == 0 }

// hintAtColumn looks among the columns of table or, if that is nil, all that are in view.
func (b *binder) hintAtColumn(err *pgerror.Error, table *rangeVar, name string) *pgerror.Error {
	if !b.guessing() {
		return err
	}
	g := guessAt(name)
	for lv := b.level; lv != nil; lv = lv.parent {
		for _, e := range lv.visible {
			// A join without a name has only the columns of its inputs.
			if e.forbidden || table != nil && e.rangeVar != table || e.name == "" && len(lv.visible) > 1 {
				continue
			}
			for _, c := range e.columns {
				g.offer(c.name, strings.TrimPrefix(e.name+"."+c.name, "."))
			}
		}
	}
	return g.hint(err, "column")
}

// hintAtTarget looks among the columns of the table that is being written.
func (w *writer) hintAtTarget(err *pgerror.Error, name string) *pgerror.Error {
	g := guessAt(name)
	for _, c := range w.named().Columns {
		g.offer(c.Name, c.Name)
	}
	return g.hint(err, "column")
}

// hintAtRange looks among the items of FROM that are in view.
func (b *binder) hintAtRange(err *pgerror.Error, name string) *pgerror.Error {
	if !b.guessing() {
		return err
	}
	g := guessAt(name)
	for lv := b.level; lv != nil; lv = lv.parent {
		for _, e := range lv.visible {
			g.offer(e.name, e.name)
		}
	}
	return g.hint(err, "table")
}

// hintAtRelation looks among the items of WITH, and the relations that the role may read.
func (b *binder) hintAtRelation(err *pgerror.Error, name *pg.RangeVar) *pgerror.Error {
	if !b.guessing() || b.suggestions == nil {
		return err
	}
	g := guessAt(name.Relname)
	for lv := b.level; lv != nil; lv = lv.parent {
		for _, query := range lv.ctes {
			g.offer(query.syntax.Ctename, query.syntax.Ctename)
		}
	}
	for _, r := range b.suggestions(b.ctx) {
		switch {
		case r.OnPath && name.Schemaname == "":
			g.offer(r.Name, r.Name)
		case r.Schema == name.Schemaname, r.Name == name.Relname, !r.System:
			g.offer(r.Name, r.Schema+"."+r.Name)
		}
	}
	if len(g.best) == 0 && name.Schemaname != "" && slices.Contains(fileExtensions, name.Relname) {
		return err.WithHint("To read a file, put its path in single quotes: '%s.%s'.", name.Schemaname, name.Relname)
	}
	return g.hint(err, "table")
}

var fileExtensions = []string{"arrow", "avro", "csv", "feather", "json", "jsonl", "parquet", "tsv", "xlsx"}

// foreignFunctions are the names of other dialects, with PostgreSQL's nearest.
var foreignFunctions = map[string]string{
	"date_format": "to_char", "getdate": "now", "group_concat": "string_agg", "ifnull": "coalesce", "instr": "strpos",
	"len": "length", "listagg": "string_agg", "nvl": "coalesce", "rand": "random", "strftime": "to_char", "year": "extract",
}

// syntaxFunctions look like functions, but are not in the table.
var syntaxFunctions = []string{
	"coalesce", "greatest", "least", "nullif",
	"read_arrow", "read_avro", "read_csv", "read_json", "read_parquet", "read_xlsx", "table_files", "table_snapshots",
}

var functionName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

// hintAtFunction looks for another name, unless there is a function of this one.
func (b *binder) hintAtFunction(err *pgerror.Error, name string) *pgerror.Error {
	if !b.guessing() || len(b.env.Functions.Named(name)) > 0 || !functionName.MatchString(name) {
		return err
	}
	g := guessAt(name)
	if ours, ok := foreignFunctions[name]; ok {
		g.offer(name, ours)
	}
	for _, other := range syntaxFunctions {
		g.offer(other, other)
	}
	for f := range b.env.Functions.All() {
		if functionName.MatchString(f.Name) {
			g.offer(f.Name, f.Name)
		}
	}
	return g.hint(err, "function")
}
