package session

import (
	"context"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// remarksOn returns the remarks on the files that a plan reads: on a column,
// only if the plan reads that.
func remarksOn(root plan.Node) (remarks []plan.Remark) {
	plan.Walk(root, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			for _, r := range scan.Table.Traits().Remarks {
				if (r.Column == plan.WholeFile || slices.Contains(scan.Fields, r.Column)) && !slices.Contains(remarks, r) {
					remarks = append(remarks, r)
				}
			}
		}
	})
	return remarks
}

// remarking tells the client what is surprising in the files that a plan reads,
// and runs it. If a cast fails on a value that a remark quotes, the error says
// where that value is. Only superusers are told, since a remark may quote a row
// or a column that a view hides.
func (x *execution) remarking(root plan.Node, run func() error) error {
	if !x.superuser() {
		return run()
	}
	remarks := remarksOn(root)
	for _, r := range remarks {
		if !r.Quiet {
			x.session.notify("NOTICE", pgerror.New("00000", "%s", r.Text))
		}
	}
	err := run()
	if len(remarks) == 0 || !strings.HasPrefix(string(pgerror.CodeOf(err)), "22") {
		return err
	}
	e := pgerror.From(err)
	for _, r := range remarks {
		if _, value, ok := strings.Cut(e.Message, `: "`); ok && r.Column != plan.WholeFile && strings.Contains(r.Text, `"`+value) {
			e.Message += ": " + r.Text
			return e
		}
	}
	return err
}

// withRemark adds, to an error about types, why a column that the statement
// names has the type that it has. One stray word in a file makes sum(price) a
// sum of text, and the word is what the user needs to hear of.
func (x *execution) withRemark(ctx context.Context, node *pg.Node, err error) error {
	if code := pgerror.CodeOf(err); !x.superuser() || code != pgerror.UndefinedFunction && code != pgerror.DatatypeMismatch && code != pgerror.UndefinedColumn {
		return err
	}
	looked, scope := &binding{}, x.scope()
	scope.Catalog = recorder{catalog: scope.Catalog, binding: looked}
	_, _ = sql.BindQuery(ctx, node, scope) // it fails again, and shows which tables it looks up
	e, text := pgerror.From(err), strings.ToLower(x.statement.parsed.Text)
	for _, table := range looked.lookups {
		if table.Table == nil {
			continue
		}
		for _, r := range table.Traits().Remarks {
			explains := e.Code == pgerror.UndefinedColumn && len(table.Fields()) == 1 // it has only the hidden column
			if r.Column != plan.WholeFile {
				f := table.Fields()[r.Column]
				explains = e.Code != pgerror.UndefinedColumn && hasWord(text, strings.ToLower(f.Name)) && hasWord(e.Message, f.Type.String())
			}
			if explains {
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
