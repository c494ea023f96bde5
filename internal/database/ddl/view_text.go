package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/sql"
)

// StoredQuery returns text that parses to the query with which a view was made.
func StoredQuery(view *catalog.View) string {
	if view.Shorthands {
		return view.Query
	}
	return sql.QuoteNames(view.Query)
}

// ViewText returns a query that would make the same view today. Its relations
// are called what they are now, and qualified unless visible says that their bare
// names find them. Aliases stand in for the old names, and subqueries hide new
// columns, so the rest of the query needs no change.
func ViewText(c catalog.Snapshot, of *catalog.Relation, visible func(*catalog.Relation) bool) (string, error) {
	view := of.View
	statements, err := sql.Parse(StoredQuery(view))
	if err != nil {
		return "", err
	}
	query := statements[0].Node
	useCurrentNames(c, view, query, visible)
	return sql.Deparse(withOutputNames(query, of))
}

// useCurrentNames changes the tree of stored SQL as [ViewText] describes.
func useCurrentNames(c catalog.Snapshot, view *catalog.View, query *pg.Node, visible func(*catalog.Relation) bool) {
	// A name that WITH also defines may not be the relation's, and is left alone.
	withNames, words, sampled := map[string]bool{}, map[string]bool{}, map[*pg.Node]bool{}
	takesAll := false
	pgtree.EachNode(query.ProtoReflect(), func(node *pg.Node) {
		withNames[node.GetCommonTableExpr().GetCtename()], words[node.GetString_().GetSval()] = true, true
		sampled[node.GetRangeTableSample().GetRelation()] = true
		takesAll = takesAll || node.GetAStar() != nil || node.GetJoinExpr().GetIsNatural()
	})
	var narrowings []func()
	pgtree.EachNode(query.ProtoReflect(), func(node *pg.Node) {
		name := cmp.Or(node.GetRangeVar(), writtenBy(node))
		if name == nil || name.Schemaname == "" && withNames[name.Relname] {
			return
		}
		name.Catalogname = "" // the database may have been renamed or copied
		if ref := view.ExternalReferenceTo(name.Schemaname, name.Relname); ref != nil && c.Schema(ref.OID) != nil {
			name.Schemaname = c.Schema(ref.OID).Name
			return
		}
		if ref := view.ReferenceTo(name.Schemaname, name.Relname); ref != nil && c.Relation(ref.OID) != nil {
			r := c.Relation(ref.OID)
			keepOldNames(name, ref, r)
			name.Relname, name.Schemaname = r.Name, ""
			if !visible(r) || withNames[r.Name] {
				name.Schemaname = c.Schema(r.Schema).Name
			}
			intrudes := func(now catalog.Column) bool { return isNew(now, ref, r) && (takesAll || words[now.Name]) }
			if slices.ContainsFunc(r.Columns, intrudes) && !sampled[node] && writtenBy(node) == nil {
				narrowings = append(narrowings, func() { node.Node = withoutNewColumns(name, ref, r).Node })
			}
		}
	})
	for _, narrow := range narrowings {
		narrow()
	}
}

// isNew reports whether r has gained a column since a view was made.
func isNew(now catalog.Column, then *catalog.Reference, r *catalog.Relation) bool {
	return !slices.ContainsFunc(then.Columns, func(old catalog.Column) bool {
		return r.External == nil && old.Number == now.Number || r.External != nil && old.Name == now.Name
	})
}

// withoutNewColumns returns a subquery to stand where name does.
func withoutNewColumns(name *pg.RangeVar, then *catalog.Reference, r *catalog.Relation) *pg.Node {
	var targets []*pg.Node
	for _, c := range r.Columns {
		if !isNew(c, then, r) {
			targets = append(targets, pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(c.Name)}, -1))
		}
	}
	alias := cmp.Or(name.Alias, &pg.Alias{Aliasname: name.Relname})
	name.Alias = nil
	return subqueryAs(selectOf(targets, &pg.Node{Node: &pg.Node_RangeVar{RangeVar: name}}), alias)
}

// withOutputNames returns query with the names that its view gives the columns.
func withOutputNames(query *pg.Node, view *catalog.Relation) *pg.Node {
	var names []*pg.Node
	differ := false
	for i, own := range view.View.Outputs {
		names, differ = append(names, pg.MakeStrNode(view.Columns[i].Name)), differ || own != view.Columns[i].Name
	}
	if !differ {
		return query
	}
	star := pg.MakeColumnRefNode([]*pg.Node{pg.MakeAStarNode()}, -1)
	return selectOf([]*pg.Node{star}, subqueryAs(query, &pg.Alias{Aliasname: view.Name, Colnames: names}))
}

func selectOf(targets []*pg.Node, from *pg.Node) *pg.Node {
	query := &pg.SelectStmt{Op: pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT, FromClause: []*pg.Node{from}}
	for _, target := range targets {
		query.TargetList = append(query.TargetList, pg.MakeResTargetNodeWithVal(target, -1))
	}
	return &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}
}

func subqueryAs(query *pg.Node, alias *pg.Alias) *pg.Node {
	return &pg.Node{Node: &pg.Node_RangeSubselect{RangeSubselect: &pg.RangeSubselect{Subquery: query, Alias: alias}}}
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
		columns = append(columns, alias)
		if alias.GetString_().Sval != now.Name {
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
