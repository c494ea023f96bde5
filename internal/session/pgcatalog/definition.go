package pgcatalog

import (
	"fmt"
	"strings"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/ddl"
	"github.com/dfd-sql/dfd/internal/function/contrib"
	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/types"
)

// definitionOf returns a constraint as CREATE TABLE spells it.
func (m *model) definitionOf(k *constraint) string {
	var definition string
	switch columns := k.table.quotedNames(k.Columns); k.Kind {
	case catalog.PrimaryKey:
		definition = "PRIMARY KEY (" + columns + ")" + m.indexOf(k).included()
	case catalog.Unique:
		definition = "UNIQUE" + m.indexOf(k).nullsClause() + " (" + columns + ")" + m.indexOf(k).included()
	case catalog.Check:
		definition = "CHECK (" + k.Expr + ")"
	case catalog.ForeignKey:
		f := k.Foreign
		definition = fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s(%s)", columns, m.nameOf(m.targetOf(k)), m.targetOf(k).quotedNames(f.Columns)) +
			either(f.Match == "f", " MATCH FULL", "") +
			either(f.OnUpdate != "a", " ON UPDATE "+referentialActions[f.OnUpdate], "") +
			either(f.OnDelete != "a", " ON DELETE "+referentialActions[f.OnDelete], "") +
			either(len(f.Cleared) > 0, " ("+k.table.quotedNames(f.Cleared)+")", "")
	}
	return definition + either(k.Deferrable, " DEFERRABLE", "") + either(k.Deferred, " INITIALLY DEFERRED", "") + either(k.Valid(), "", " NOT VALID")
}

// keyColumns returns the table's column for each key of the index r, or 0 for an expression.
func (r *relation) keyColumns() []int16 {
	return each(r.Index.Keys, func(key catalog.IndexKey) int16 { return key.Column })
}

// indexKeys returns the text of each key of the index r, and of each included column.
func (r *relation) indexKeys() []string {
	var texts []string
	for i, number := range append(r.keyColumns(), r.Index.Include...) {
		if number == 0 {
			expr := r.Index.Keys[i].Expr
			texts = append(texts, either(isCall(expr), expr, "("+expr+")"))
		} else {
			texts = append(texts, text.QuoteIdent(r.table.Column(number).Name))
		}
	}
	return texts
}

// indexDefinition returns the statement that makes the index r on the table of the given name.
func (m *model) indexDefinition(r *relation, table string) string {
	x, keys := r.Index, r.indexKeys()
	for i, key := range x.Keys {
		keys[i] += m.operatorClass(key) + either(key.Descending, " DESC", "")
		if key.NullsFirst != key.Descending {
			keys[i] += either(key.NullsFirst, " NULLS FIRST", " NULLS LAST")
		}
	}
	return fmt.Sprintf("CREATE %sINDEX %s ON %s USING %s (%s)",
		either(x.Unique, "UNIQUE ", ""), text.QuoteIdent(r.Name), table, x.Method, strings.Join(keys[:len(x.Keys)], ", ")) +
		r.included() + r.nullsClause() +
		either(x.Where != "", " WHERE ("+x.Where+")", "")
}

// operatorClass returns the clause that names a key's class, with its extension's schema where that is needed.
func (m *model) operatorClass(key catalog.IndexKey) string {
	if key.Class == "" {
		return ""
	}
	name := text.QuoteIdent(key.Class)
	if e := m.stored.Catalog.Extension(contrib.Trigrams); e != nil && strings.HasSuffix(key.Class, "_trgm_ops") {
		name = m.stored.spellPin(e.OID, name)
	}
	return " " + name
}

func (r *relation) included() string {
	return either(len(r.Index.Include) > 0, " INCLUDE ("+r.table.quotedNames(r.Index.Include)+")", "")
}

func (r *relation) nullsClause() string {
	return either(r.Index.NullsNotDistinct, " NULLS NOT DISTINCT", "")
}

// viewDefinition returns a view's query as PostgreSQL frames it, or NULL.
func (m *model) viewDefinition(r *relation) types.Value {
	if r.View == nil {
		return types.Null
	}
	query, err := ddl.ViewText(m.stored.Catalog, &r.Relation, func(read *catalog.Relation) bool { return m.stored.visible(read.Name) == read })
	if err != nil {
		query = r.View.Query
	}
	return str(" " + ddl.WithoutSecrets(r.View, query) + ";")
}
