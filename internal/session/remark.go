package session

import (
	"context"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/files"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// sendRemarks tells the client what is surprising in the files that a plan
// reads: of a column, only if the plan reads that.
func (x *execution) sendRemarks(root plan.Node) {
	var sent []string
	plan.Walk(root, func(n plan.Node) {
		scan, ok := n.(*plan.Scan)
		if !ok {
			return
		}
		for _, r := range files.Remarks(scan.Table) {
			if !r.Quiet && (r.Column == format.WholeFile || slices.Contains(scan.Fields, r.Column)) && !slices.Contains(sent, r.Text) {
				sent = append(sent, r.Text)
				x.session.notify("NOTICE", pgerror.New("00000", "%s", r.Text))
			}
		}
	})
}

// withRemark adds, to an error about types, why a column that the statement
// names has the type that it has. One stray word in a file makes sum(price) a
// sum of text, and the word is what the user needs to hear of.
func (x *execution) withRemark(ctx context.Context, node *pg.Node, err error) error {
	if code := pgerror.CodeOf(err); code != pgerror.UndefinedFunction && code != pgerror.DatatypeMismatch {
		return err
	}
	looked, scope := &binding{}, x.scope()
	scope.Catalog = recorder{catalog: scope.Catalog, binding: looked}
	_, _ = sql.BindQuery(ctx, node, scope) // it fails again, and shows which tables it looks up
	e, text := pgerror.From(err), strings.ToLower(x.statement.parsed.Text)
	for _, table := range looked.lookups {
		for _, r := range files.Remarks(table.Table) {
			if r.Column == format.WholeFile {
				continue
			}
			if f := table.Fields()[r.Column]; hasWord(text, strings.ToLower(f.Name)) && hasWord(e.Message, f.Type.WithTypmod(-1).String()) {
				e.Message += ": " + r.Text
				return e
			}
		}
	}
	return err
}

func hasWord(text, word string) bool {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i] == '_' || text[i]|0x20 >= 'a' && text[i]|0x20 <= 'z' || text[i] >= '0' && text[i] <= '9')
	}
	for at := 0; at < len(text); at++ {
		i := strings.Index(text[at:], word)
		if i < 0 {
			break
		}
		if at += i; !inWord(at-1) && !inWord(at+len(word)) {
			return true
		}
	}
	return false
}
