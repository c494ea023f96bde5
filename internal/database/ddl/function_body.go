package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

func isPolymorphic(f *catalog.Function) bool {
	return slices.ContainsFunc(f.Parameters, func(p catalog.Parameter) bool { return p.Type.Polymorphic() })
}

// putStringBody puts a function whose body is a string. That is checked afterwards, so it may call the function itself.
func (d *definer) putStringBody(r *catalog.Relation, source string) error {
	r.Function.Source = source
	if err := d.put(r); err != nil || d.req.SkipsBodies {
		return err
	}
	if err := d.checkStringBody(r); err != nil {
		e := pgerror.From(err)
		e.Offset = 0 // It would count from the start of the string.
		return e
	}
	return nil
}

func (d *definer) checkStringBody(r *catalog.Relation) error {
	statements, err := parseAll(r.Function.Source)
	if err != nil || isPolymorphic(r.Function) { // Only a call says what its types are.
		return err
	}
	if i := slices.IndexFunc(r.Function.Settings, isSearchPath); i >= 0 {
		defer d.runAs(d.req.Role, d.req.SearchPath)
		path, _ := text.SplitNames(r.Function.Settings[i].Value, ',')
		if user := slices.Index(path, "$user"); user >= 0 {
			path[user] = d.directory().Name(d.req.Role)
		}
		d.runAs(d.req.Role, path)
	}
	scope := d.scope(&nameRecorder{Catalog: d.req.Scope.Catalog})
	_, err = sql.CheckBody(d.ctx, DescribeFunction(d.catalog(), r), statements, scope)
	return err
}

func isSearchPath(s catalog.Setting) bool { return s.Name == "search_path" }

// putStandardBody puts a function whose body is RETURN or BEGIN ATOMIC. Its names keep their meanings, as a view's do.
func (d *definer) putStandardBody(r *catalog.Relation, body *pg.Node) error {
	if isPolymorphic(r.Function) {
		return invalidFunction("SQL function with unquoted function body cannot have polymorphic arguments")
	}
	statements, err := statementsOf(body)
	if err != nil {
		return err
	}
	names := &nameRecorder{Catalog: d.req.Scope.Catalog}
	queries, err := sql.CheckBody(d.ctx, DescribeFunction(d.catalog(), r), statements, d.notingScope(names))
	if err != nil {
		return err
	}
	r.Function.Returns = body.GetReturnStmt() != nil
	r.View = d.describeNames(names, queries...)
	if r.View.Query, err = deparse(d.pinned(pg.MakeListNode(statements))); err != nil {
		return err
	}
	return d.put(r)
}

func deparseAll(statements []*pg.Node) (_ string, err error) {
	texts := make([]string, len(statements))
	for i, statement := range statements {
		if texts[i], err = sql.Deparse(statement); err != nil {
			return "", err
		}
	}
	return strings.Join(texts, "; "), nil
}

// parseAll returns trees that may be changed.
func parseAll(text string) ([]*pg.Node, error) {
	parsed, err := sql.Parse(text)
	statements := make([]*pg.Node, len(parsed))
	for i, statement := range parsed {
		statements[i] = proto.CloneOf(statement.Node)
	}
	return statements, err
}

// rebindInFunction is [definer.rebind] for one text of a function: a parameter's default, or a standard body.
func (d *definer) rebindInFunction(
	r *catalog.Relation, text *string, onLiteral func(*pg.A_Const, types.Type),
) (*pg.Node, error) {
	for i := range r.Function.Parameters {
		p := &r.Function.Parameters[i]
		if text != &p.Default {
			continue
		}
		expr, err := sql.ParseExpr(p.Default)
		if err != nil {
			return nil, err
		}
		req := d.defaultRequest(*p, proto.CloneOf(expr))
		req.OnLiteral = onLiteral
		_, err = d.bindIn(d.storedScope(d.req.Scope.Catalog, nil), req, &catalog.Relation{})
		return req.Expr, err
	}
	statements, err := parseAll(*text)
	if err != nil {
		return nil, err
	}
	names := &nameRecorder{Catalog: d.ViewCatalog(r, access.Relation(r).Owner)}
	_, err = sql.CheckBody(d.ctx, DescribeFunction(d.catalog(), r), statements, d.storedScope(names, onLiteral))
	return pg.MakeListNode(statements), err
}

// statementsOf returns those of a standard body, with a SELECT for each RETURN.
func statementsOf(body *pg.Node) (statements []*pg.Node, err error) {
	nodes := []*pg.Node{body}
	if list := body.GetList(); list != nil {
		nodes = list.Items[0].GetList().GetItems()
	}
	for _, node := range nodes {
		switch n := node.GetNode().(type) {
		case *pg.Node_ReturnStmt:
			node = selectValue(n.ReturnStmt.Returnval)
		case *pg.Node_InsertStmt, *pg.Node_UpdateStmt, *pg.Node_DeleteStmt, *pg.Node_MergeStmt:
		default:
			if node.GetSelectStmt() == nil || node.GetSelectStmt().IntoClause != nil {
				return nil, pgerror.Unsupported("a utility statement in an unquoted function body")
			}
		}
		statements = append(statements, node)
	}
	return statements, nil
}

func selectValue(value *pg.Node) *pg.Node {
	query := selectOf([]*pg.Node{value}, nil)
	query.GetSelectStmt().FromClause = nil
	return query
}

// BodyText returns a function's standard body as CREATE FUNCTION would spell it today. visible is as for [ViewText].
func BodyText(c catalog.Snapshot, f *catalog.Relation, visible func(*catalog.Relation) bool) (string, error) {
	statements, err := sql.Parse(f.View.Query)
	if err != nil {
		return "", err
	}
	body := "BEGIN ATOMIC\n"
	for _, statement := range statements {
		useCurrentNames(c, f.View, statement.Node, visible)
		text, err := sql.Deparse(statement.Node)
		if err != nil {
			return "", err
		}
		if f.Function.Returns {
			return "RETURN " + strings.TrimPrefix(text, "SELECT "), nil
		}
		body += " " + text + ";\n"
	}
	return body + "END", nil
}

// writtenBy returns the table that a node writes, or nil.
func writtenBy(node *pg.Node) *pg.RangeVar {
	switch n := node.Node.(type) {
	case *pg.Node_InsertStmt:
		return n.InsertStmt.Relation
	case *pg.Node_UpdateStmt:
		return n.UpdateStmt.Relation
	case *pg.Node_DeleteStmt:
		return n.DeleteStmt.Relation
	case *pg.Node_MergeStmt:
		return n.MergeStmt.Relation
	}
	return nil
}
