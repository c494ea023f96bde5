package mysql

import (
	"math"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
)

// output is an item of a select list that has an alias.
type output struct {
	// name is the alias as the translation spells it.
	name, text string
	field      *ast.SelectField
}

// query translates a SELECT or a set operation. keepCase keeps the letter case of its columns' names.
func (t *translator) query(node ast.Node, keepCase bool) (text string, outputs []output) {
	if !t.enter() {
		return "SELECT", nil
	}
	defer t.leave()
	defer t.withAliases(nil)()
	switch q := node.(type) {
	case *ast.SelectStmt:
		return t.selectFrom(q, keepCase)
	case *ast.SubqueryExpr:
		return t.query(q.Query, keepCase)
	case *ast.SetOprStmt:
		return t.setOperation(&ast.SetOprSelectList{With: q.With, Selects: q.SelectList.Selects, OrderBy: q.OrderBy, Limit: q.Limit}, keepCase)
	case *ast.SetOprSelectList:
		return t.setOperation(q, keepCase)
	}
	return t.unsupported("statement %s", nodeName(node)), nil
}

// subquery translates a query within another, with its brackets.
func (t *translator) subquery(node ast.Node) string {
	text, _ := t.query(node, false)
	return "(" + text + ")"
}

// withAliases makes bare names stand for outputs, and returns what undoes that.
func (t *translator) withAliases(outputs []output) func() {
	before := t.aliases
	t.aliases = outputs
	return func() { t.aliases = before }
}

func (t *translator) setOperation(q *ast.SetOprSelectList, keepCase bool) (string, []output) {
	var text strings.Builder
	var outputs []output
	for i, term := range q.Selects {
		inner, own := t.query(term, keepCase)
		if i == 0 {
			outputs = own
		} else {
			text.WriteString(" " + operatorBefore(term).String() + " ")
		}
		text.WriteString("(" + inner + ")")
	}
	body := text.String()
	if len(q.Selects) == 1 {
		// PostgreSQL would merge the clauses outside the brackets with those inside.
		body = "SELECT * FROM " + body
	}
	return t.with(q.With) + body + t.orderBy(q.OrderBy, outputs) + t.limit(q.Limit), outputs
}

func operatorBefore(term ast.Node) *ast.SetOprType {
	if list, ok := term.(*ast.SetOprSelectList); ok {
		return list.AfterSetOperator
	}
	return term.(*ast.SelectStmt).AfterSetOperator
}

func (t *translator) with(w *ast.WithClause) string {
	if w == nil {
		return ""
	}
	return "WITH " + when(w.IsRecursive, "RECURSIVE ") + commas(w.CTEs, func(c *ast.CommonTableExpression) string {
		columns := commas(c.ColNameList, func(name ast.CIStr) string { return qualified(name) })
		return qualified(c.Name) + when(columns != "", " ("+columns+")") + " AS " + t.subquery(c.Query)
	}) + " "
}

func (t *translator) selectFrom(q *ast.SelectStmt, keepCase bool) (string, []output) {
	t.refuse(q.SelectIntoOpt != nil, "SELECT ... INTO")
	t.refuse(q.LockInfo != nil && q.LockInfo.LockType != ast.SelectLockNone, "locking read")
	t.refuse(q.SelectStmtOpts != nil && q.CalcFoundRows, "SQL_CALC_FOUND_ROWS")
	t.refuse(q.Kind == ast.SelectStmtKindValues, "VALUES statement")
	if t.err != nil {
		return "SELECT", nil
	}
	fields, outputs := t.fields(q.Fields.Fields, keepCase)
	text := t.with(q.With) + "SELECT " + when(q.Distinct, "DISTINCT ") + fields
	if q.From != nil {
		text += " FROM " + t.table(q.From.TableRefs)
	}
	where, having := t.where(q.Where), t.having(q, outputs)
	if having != "" && !aggregates(q) {
		// Without groups, MySQL's HAVING is a WHERE that can see the aliases.
		where, having = when(where == "", " WHERE ")+when(where != "", where+" AND ")+having, ""
	}
	text += where + t.groupBy(q.GroupBy, outputs) + when(having != "", " HAVING "+having)
	if len(q.WindowSpecs) > 0 {
		text += " WINDOW " + commas(q.WindowSpecs, func(w ast.WindowSpec) string { return qualified(w.Name) + " AS " + t.window(&w) })
	}
	// Within an expression of ORDER BY, a column goes before an alias of the same name.
	defer t.withAliases(slices.DeleteFunc(slices.Clone(outputs), output.hidesColumn))()
	return text + t.orderBy(q.OrderBy, outputs) + t.limit(q.Limit), outputs
}

func (t *translator) fields(fields []*ast.SelectField, keepCase bool) (string, []output) {
	var outputs []output
	list := commas(fields, func(f *ast.SelectField) string {
		if star := f.WildCard; star != nil {
			return strings.TrimPrefix(qualified(star.Schema, star.Table)+".*", ".")
		}
		name, text := f.AsName.O, t.expr(f.Expr)
		if _, isColumn := bare(f.Expr).(*ast.ColumnNameExpr); name == "" && !isColumn {
			name = strings.ToValidUTF8(f.Text(), "")
		}
		if !keepCase {
			name = strings.ToLower(name)
		}
		if f.AsName.O != "" {
			outputs = append(outputs, output{identifier(name), text, f})
		}
		return text + when(name != "", " AS "+identifier(name))
	})
	return list, outputs
}

// hidesColumn reports whether the output is computed from a column of its own name.
func (o output) hidesColumn() bool {
	finder := columnFinder{name: o.field.AsName.L}
	o.field.Expr.Accept(&finder)
	return finder.found
}

// columnFinder looks for a column of a given name.
type columnFinder struct {
	name  string
	found bool
}

func (f *columnFinder) Enter(node ast.Node) (_ ast.Node, skipChildren bool) {
	if column, ok := node.(*ast.ColumnName); ok && column.Name.L == f.name {
		f.found = true
	}
	_, isSubquery := node.(*ast.SubqueryExpr)
	return node, isSubquery
}

func (f *columnFinder) Leave(node ast.Node) (_ ast.Node, goOn bool) { return node, !f.found }

// aliased returns the output that e names, if it is a bare name.
func aliased(e ast.ExprNode, outputs []output) (output, bool) {
	if column, ok := bare(e).(*ast.ColumnNameExpr); ok && column.Name.Table.L == "" {
		if i := slices.IndexFunc(outputs, func(o output) bool { return o.field.AsName.L == column.Name.Name.L }); i >= 0 {
			return outputs[i], true
		}
	}
	return output{}, false
}

func aggregates(q *ast.SelectStmt) bool {
	return q.GroupBy != nil || ast.HasAggFlag(q.Having.Expr) ||
		slices.ContainsFunc(q.Fields.Fields, func(f *ast.SelectField) bool { return f.Expr != nil && ast.HasAggFlag(f.Expr) })
}

func (t *translator) where(cond ast.ExprNode) string {
	if cond == nil {
		return ""
	}
	return " WHERE " + t.condition(cond)
}

// having translates the condition of HAVING, where a column of GROUP BY goes before an alias.
func (t *translator) having(q *ast.SelectStmt, outputs []output) string {
	if q.Having == nil {
		return ""
	}
	defer t.withAliases(slices.DeleteFunc(slices.Clone(outputs), func(o output) bool {
		return q.GroupBy != nil && o.hidesColumn() && slices.ContainsFunc(q.GroupBy.Items, func(by *ast.ByItem) bool {
			_, named := aliased(by.Expr, []output{o})
			return named
		})
	}))()
	return t.condition(q.Having.Expr)
}

func (t *translator) groupBy(clause *ast.GroupByClause, outputs []output) string {
	if clause == nil {
		return ""
	}
	keys := commas(clause.Items, func(by *ast.ByItem) string {
		t.refuse(by.Desc, "GROUP BY ... DESC")
		if o, ok := aliased(by.Expr, outputs); ok && !o.hidesColumn() {
			return o.name
		}
		return t.expr(by.Expr)
	})
	if clause.Rollup {
		return " GROUP BY ROLLUP (" + keys + ")"
	}
	return " GROUP BY " + keys
}

// orderBy translates an ORDER BY, in which NULL is the least value.
func (t *translator) orderBy(clause *ast.OrderByClause, outputs []output) string {
	if clause == nil {
		return ""
	}
	// A literal orders nothing, and PostgreSQL refuses it.
	items := slices.DeleteFunc(slices.Clone(clause.Items), func(by *ast.ByItem) bool { return literalOf(by.Expr) != nil })
	return when(len(items) > 0, " ORDER BY ") + commas(items, func(by *ast.ByItem) string {
		o, ok := aliased(by.Expr, outputs)
		if !ok {
			o.name = t.expr(by.Expr)
		}
		if by.Desc {
			return o.name + " DESC NULLS LAST"
		}
		return o.name + " NULLS FIRST"
	})
}

func (t *translator) limit(l *ast.Limit) (text string) {
	if l == nil {
		return ""
	}
	// The greatest unsigned number is how MySQL says that there is no limit.
	if n, ok := valueOf[uint64](l.Count); !ok || n <= math.MaxInt64 {
		text = " LIMIT " + t.expr(l.Count)
	}
	if l.Offset != nil {
		text += " OFFSET " + t.expr(l.Offset)
	}
	return text
}

// table translates an item of FROM.
func (t *translator) table(node ast.ResultSetNode) string {
	if !t.enter() {
		return ""
	}
	defer t.leave()
	switch n := node.(type) {
	case *ast.Join:
		return t.join(n)
	case *ast.TableSource:
		return t.table(n.Source) + when(n.AsName.L != "", " AS "+qualified(n.AsName))
	case *ast.TableName:
		t.refuse(len(n.PartitionNames) > 0 || n.TableSample != nil || n.AsOf != nil, "PARTITION, TABLESAMPLE or AS OF")
		return qualified(n.Schema, n.Name)
	}
	return t.subquery(node)
}

func (t *translator) join(j *ast.Join) string {
	if j.Right == nil {
		return t.table(j.Left)
	}
	kind := map[ast.JoinType]string{ast.LeftJoin: " LEFT", ast.RightJoin: " RIGHT"}[j.Tp]
	text := t.table(j.Left) + when(j.NaturalJoin, " NATURAL") + kind + " JOIN " + t.table(j.Right)
	switch {
	case j.On != nil:
		text += " ON " + t.condition(j.On.Expr)
	case len(j.Using) > 0:
		text += " USING (" + commas(j.Using, columnName) + ")"
	case !j.NaturalJoin:
		text += " ON TRUE"
	}
	return "(" + text + ")"
}

// columnName returns the name of a column without its table's.
func columnName(c *ast.ColumnName) string { return qualified(c.Name) }
