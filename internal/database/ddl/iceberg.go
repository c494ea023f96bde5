package ddl

// This file finds, empties, drops and maintains the tables of an external schema that can be written.

import (
	"cmp"
	"maps"
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/iceberg"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// icebergTable is such a table, within one statement.
type icebergTable struct {
	*definer
	schema *catalog.Schema
	name   string
	draft  *iceberg.Draft
}

// findIceberg returns the table that a name means, or nil if that is anything else, or nothing.
// It reads none of the table's files, so that one which is damaged can still be dropped.
func (d *definer) findIceberg(name *pg.RangeVar) (*icebergTable, error) {
	if name == nil || d.req.Scope.CheckDatabase(name) != nil {
		return nil, nil
	}
	schema, draft, err := d.Names().FindDraft(d.ctx, name.Schemaname, name.Relname)
	if draft == nil {
		return nil, err
	}
	return &icebergTable{definer: d, schema: schema, name: name.Relname, draft: draft}, nil
}

func (t *icebergTable) object() access.Object { return access.ProvidedTable(t.schema, t.name) }

// demandOwner also lets pass a role that could have created the table, and has all privileges on it.
func (t *icebergTable) demandOwner() error {
	held, _ := t.subject().Holds(t.object())
	if held == access.Tables.All && t.subject().May(catalog.Create, access.Schema(t.schema)) {
		return nil
	}
	return t.subject().DemandOwner(t.object())
}

// mayDefineAs says why a statement that names a kind of relation cannot alter or drop the table.
func (t *icebergTable) mayDefineAs(kind catalog.Kind) error {
	if err := expect(&catalog.Relation{Name: t.name, Kind: catalog.KindExternalTable}, kind); err != nil {
		return err
	}
	return t.demandOwner()
}

func (t *icebergTable) change() *external.Change {
	return &external.Change{Schema: t.schema.OID, Name: t.name, Draft: t.draft}
}

// keep makes a changed draft the transaction's, unless making it has failed.
func (t *icebergTable) keep(draft *iceberg.Draft, err error) error {
	if err != nil {
		return err
	}
	t.draft = draft
	return t.did(t.txn.ChangeExternal(t.change()))
}

// load adds the rows of a query to the draft, keeps it, and counts them.
func (t *icebergTable) load(q *sql.Query) (int64, error) {
	writes := t.Writes()
	count, err := writes.LoadExternal(t.ctx, t.change(), q)
	if err == nil {
		err = writes.Finish(t.ctx)
	}
	return count, t.did(err)
}

func (t *icebergTable) truncate() error {
	if err := t.subject().Demand(catalog.Truncate, t.object()); err != nil {
		return err
	}
	return t.keep(t.draft.Truncate())
}

// views returns those that read the table.
func (t *icebergTable) views() (views []*catalog.Relation) {
	reads := func(ref catalog.Reference) bool { return ref.OID == t.schema.OID && ref.Name == t.name }
	for r := range t.catalog().Dependents(t.schema.OID) {
		if slices.ContainsFunc(r.View.External, reads) {
			views = append(views, r)
		}
	}
	return views
}

// moveGrants gives the table's own grants to another name or, if that is empty, to none.
func (t *icebergTable) moveGrants(to string) error {
	schema := t.catalog().Schema(t.schema.OID)
	acl, hasOwn := schema.Provided[t.name]
	if _, isStale := schema.Provided[to]; !hasOwn && (!isStale || to == "") {
		return nil
	}
	return t.changeSchema(schema, func(s *catalog.Schema) {
		s.Provided = maps.Clone(s.Provided)
		delete(s.Provided, t.name)
		switch {
		case to == "":
		case hasOwn:
			s.Provided[to] = acl
		default:
			delete(s.Provided, to)
		}
	})
}

// namedIceberg drops a table, and marks the views that read it.
func (d *drop) namedIceberg(t *icebergTable, kind catalog.Kind) (string, error) {
	if err := t.mayDefineAs(kind); err != nil {
		return "", err
	}
	for _, view := range t.views() {
		d.cascadeTo(view)
	}
	if err := t.keep(t.draft.Drop(), nil); err != nil {
		return "", err
	}
	return "table " + t.name, t.moveGrants("")
}

// compact is VACUUM. With FULL it rewrites every file.
func (t *icebergTable) compact(full bool) error {
	if err := cmp.Or(t.req.MayChange("VACUUM"), t.subject().Demand(catalog.Maintain, t.object())); err != nil {
		return err
	}
	rows, rest, err := t.draft.Compact(t.ctx, full)
	if rest == nil || err != nil {
		return err
	}
	scan := &plan.Scan{Name: t.name, Table: rows, Source: rows.Source()}
	q := plan.Query{Root: scan}
	for i, f := range rows.Fields() {
		scan.Cols, scan.Fields = append(scan.Cols, q.IDs.Column(f.Name, f.Type)), append(scan.Fields, i)
	}
	t.draft = rest
	_, err = t.load(&sql.Query{Plan: q})
	return err
}

// vacuum is VACUUM, which has work to do only for Iceberg tables.
func (d *definer) vacuum(st *pg.VacuumStmt) error {
	full := slices.ContainsFunc(st.Options, func(option *pg.Node) bool {
		word := optionWord(option.GetDefElem())
		return option.GetDefElem().Defname == "full" && !slices.Contains([]string{"false", "off", "0"}, word)
	})
	var only *icebergTable
	for _, node := range st.Rels {
		t, err := d.findIceberg(node.GetVacuumRelation().GetRelation())
		switch {
		case err != nil:
		case t == nil:
			err = d.checkNames([]*pg.Node{node})
		case only == nil:
			only = t
		case !only.change().IsTo(t.schema.OID, t.name):
			err = pgerror.Unsupported("VACUUM of Iceberg tables \"%s\" and \"%s\" at once", only.name, t.name).
				WithHint("Vacuum each in a transaction of its own.")
		}
		if err != nil {
			return err
		}
	}
	if only == nil {
		return nil
	}
	return only.compact(full)
}

// expire is PURGE HISTORY.
func (t *icebergTable) expire(st *sql.PurgeHistory) (err error) {
	if err := t.demandOwner(); err != nil {
		return err
	}
	if len(st.Tables) > 1 {
		return pgerror.Unsupported("purging the history of Iceberg table \"%s\" together with another's", t.name)
	}
	// Another engine's clock may be ahead, so the present is not late enough.
	before := time.Now().AddDate(100, 0, 0)
	if st.Before != nil {
		if before, err = t.timeOf("PURGE HISTORY", st.Before); err != nil {
			return err
		}
	}
	return t.keep(t.draft.Expire(before))
}

// outside returns the namespace of an external schema.
func (d *definer) outside(schema *catalog.Schema) namespace.External {
	return namespace.External{Externals: d.Names().Externals, Schema: schema}
}
