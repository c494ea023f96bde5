package database

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/catalog"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/sql"
)

// ViewText returns a view's query with its relations called what they are now,
// and qualified unless visible says that their bare names find them. Aliases
// stand in for the old names, so the rest of the query needs no change.
func ViewText(c catalog.Snapshot, view *catalog.View, visible func(*catalog.Relation) bool) (string, error) {
	statements, err := sql.Parse(view.Query)
	if err != nil {
		return "", err
	}
	query := statements[0].Node
	// A name that WITH also defines may not be the relation's, and is left alone.
	withNames := map[string]bool{}
	eachNode(query.ProtoReflect(), func(node *pg.Node) { withNames[node.GetCommonTableExpr().GetCtename()] = true })
	eachNode(query.ProtoReflect(), func(node *pg.Node) {
		name := node.GetRangeVar()
		if name == nil || name.Schemaname == "" && withNames[name.Relname] {
			return
		}
		if ref := referenceTo(view, name.Schemaname, name.Relname); ref != nil && c.Relation(ref.OID) != nil {
			r := c.Relation(ref.OID)
			keepOldNames(name, ref, r)
			if name.Relname, name.Schemaname = r.Name, ""; !visible(r) || withNames[r.Name] {
				name.Schemaname = c.Schema(r.Schema).Name
			}
		}
	})
	return sql.Deparse(query)
}

// keepOldNames gives name an alias if r or one of its columns has been renamed.
func keepOldNames(name *pg.RangeVar, then *catalog.Reference, r *catalog.Relation) {
	var columns []*pg.Node
	renamed := 0
	for i, old := range then.Columns {
		now := r.Column(old.Number)
		if now == nil || r.External != nil {
			continue
		}
		alias := pg.MakeStrNode(old.Name)
		if given := name.Alias.GetColnames(); i < len(given) {
			alias = given[i]
		}
		if columns = append(columns, alias); alias.GetString_().Sval != now.Name {
			renamed = len(columns)
		}
	}
	if name.Alias == nil && (renamed > 0 || name.Relname != r.Name) {
		name.Alias = &pg.Alias{Aliasname: name.Relname}
	}
	if renamed > 0 {
		name.Alias.Colnames = columns[:renamed]
	}
}

// referenceTo returns what a name in a view's query meant, or nil.
func referenceTo(view *catalog.View, schema, name string) *catalog.Reference {
	if i := slices.IndexFunc(view.References, func(r catalog.Reference) bool { return r.Schema == schema && r.Name == name }); i >= 0 {
		return &view.References[i]
	}
	return nil
}

// WithoutSecrets returns a text of a view's query without the passwords and
// signatures of the URLs that it reads.
func WithoutSecrets(view *catalog.View, query string) string {
	quote := strings.NewReplacer("'", "''", `\`, `\\`).Replace
	for _, file := range view.Files {
		if public, secret := objstore.CutSecret(file.Spelled); secret != "" {
			query = strings.ReplaceAll(query, quote(file.Spelled)+"'", quote(public)+"'")
		}
	}
	return query
}
