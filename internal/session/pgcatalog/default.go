package pgcatalog

import (
	"fmt"
	"regexp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/sql"
)

var quotedOrClock = regexp.MustCompile(`'[^']*'|"[^"]*"|\b(current_date|(current_|local)time(stamp)?)\b`)

func hasDefault(c catalog.Column) bool { return c.Default != "" && c.Identity == "" }

// defaultOf returns a column's default or generation expression, in a form that
// can follow DEFAULT, and spelled as PostgreSQL does where tools go by that.
func (m *model) defaultOf(c catalog.Column) string {
	if !hasDefault(c) {
		return ""
	}
	text := c.ShowDefault(func(oid uint32) string {
		if r := m.relation(oid); r != nil {
			return m.nameOf(r)
		}
		return fmt.Sprint(oid)
	})
	text = quotedOrClock.ReplaceAllStringFunc(text, func(word string) string {
		return either(strings.ContainsAny(word, `'"`), word, strings.ToUpper(word))
	})
	expr, _ := sql.ParseExpr(text) // it was parsed before it was stored
	switch node := expr.GetNode().(type) {
	case *pg.Node_AConst:
		if category := c.Type.Category(); node.AConst.GetSval() != nil && category != types.CategoryNumeric && category != types.CategoryBoolean {
			return text + "::" + m.stored.showType(c.Type.Base().WithTypmod(-1))
		}
	case *pg.Node_SqlvalueFunction, *pg.Node_TypeCast, *pg.Node_AArrayExpr, *pg.Node_CoalesceExpr:
	default:
		if !isCall(text) {
			return "(" + text + ")"
		}
	}
	return text
}

// isCall reports whether a stored expression has the form name(arguments).
func isCall(text string) bool {
	expr, _ := sql.ParseExpr(text)
	return expr.GetFuncCall().GetFuncformat() == pg.CoercionForm_COERCE_EXPLICIT_CALL
}
