package mysql

import "github.com/pingcap/tidb/pkg/parser/ast"

func (t *translator) statement(node ast.StmtNode, keepCase bool) string {
	switch s := node.(type) {
	case *ast.InsertStmt:
		return t.insert(s)
	case *ast.UpdateStmt:
		t.refuse(s.IgnoreErr || s.Order != nil || s.Limit != nil, "UPDATE with IGNORE, ORDER BY or LIMIT")
		return t.with(s.With) + "UPDATE " + t.target(s.TableRefs) + " SET " + commas(s.List, func(a *ast.Assignment) string {
			return columnName(a.Column) + " = " + t.flag(a.Expr)
		}) + t.where(s.Where)
	case *ast.DeleteStmt:
		t.refuse(s.IgnoreErr || s.Order != nil || s.Limit != nil, "DELETE with IGNORE, ORDER BY or LIMIT")
		t.refuse(s.IsMultiTable, "DELETE of several tables")
		return t.with(s.With) + "DELETE FROM " + t.target(s.TableRefs) + t.where(s.Where)
	}
	text, _ := t.query(node, keepCase)
	return text
}

func (t *translator) insert(s *ast.InsertStmt) string {
	// Keys are not enforced, so no row is ever a duplicate.
	t.refuse(s.IsReplace, "REPLACE")
	t.refuse(s.IgnoreErr, "INSERT IGNORE")
	t.refuse(len(s.OnDuplicate) > 0, "ON DUPLICATE KEY UPDATE")
	t.refuse(len(s.PartitionNames) > 0, "PARTITION")
	text := "INSERT INTO " + t.target(s.Table) + when(len(s.Columns) > 0, " ("+commas(s.Columns, columnName)+")")
	switch {
	case s.Select != nil:
		return text + " " + t.subquery(s.Select)
	case len(s.Lists) == 1 && len(s.Lists[0]) == 0:
		return text + " DEFAULT VALUES"
	}
	return text + " VALUES " + commas(s.Lists, func(row []ast.ExprNode) string { return "(" + commas(row, t.flag) + ")" })
}

// target translates the table that a statement writes.
func (t *translator) target(refs *ast.TableRefsClause) string {
	_, isJoin := refs.TableRefs.Left.(*ast.Join)
	t.refuse(isJoin || refs.TableRefs.Right != nil, "write to a join")
	return t.table(refs.TableRefs)
}
