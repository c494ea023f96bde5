package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/ddl"
	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/types"
)

func (m *model) namespaceRows(add func(row)) {
	for _, s := range m.schemas {
		add(row{"oid": number(s.OID), "nspname": str(s.Name), "nspowner": number(access.Schema(s).Owner), "nspacl": m.aclOf(s.ACL)})
	}
}

func (m *model) classRows(add func(row)) {
	const pageSize = 8192
	for _, r := range m.relations() {
		checks := 0
		for _, k := range r.constraints {
			checks += either(k.Kind == catalog.Check, 1, 0)
		}
		add(row{
			"oid": number(r.OID), "relname": str(r.Name), "relnamespace": number(r.schema.OID),
			"relowner": number(r.object().Owner), "relacl": either(r.IsType(), types.Null, m.aclOf(r.ACL)), "reloptions": m.optionsOf(r),
			"reltype": number(r.rowType()), "reloftype": number(r.OfType), "relkind": str(r.Kind),
			"relpersistence": str(either(r.Temporary(), "t", either(r.Unlogged, "u", "p"))),
			"relispopulated": truth(r.View == nil || !r.View.Unpopulated),
			"relam":          number(r.accessMethod()),
			"relpages":       number((r.bytes + pageSize - 1) / pageSize), "reltuples": types.FloatValue(float64(float32(r.rows))),
			"relnatts": number(r.lastColumn()), "relchecks": number(checks), "relhasindex": truth(m.isIndexed(r)),
			"relrowsecurity": truth(r.RowSecurity.Enabled), "relforcerowsecurity": truth(r.RowSecurity.Forced),
			"relreplident": str(either(r.Managed() && r.OID >= catalog.FirstOID, cmp.Or(r.ReplicaIdentity, "d"), "n")),
			"relhasrules":  truth(r.View != nil),
			// PostgreSQL enforces foreign keys with triggers, and clients look for no keys without them.
			"relhastriggers": truth(m.inForeignKey(r)),
		})
	}
}

func (r *relation) accessMethod() int {
	if r.Index != nil {
		return indexMethods[r.Index.Method]
	}
	return either(r.Managed(), heapOID, 0)
}

// lastColumn returns the greatest number that a column of r has had.
func (r *relation) lastColumn() int16 { return max(r.LastColumn, int16(len(r.Columns))) }

// optionsOf returns a relation's reloptions.
func (m *model) optionsOf(r *relation) types.Value {
	var options []string
	if r.View != nil && r.View.Barrier {
		options = append(options, "security_barrier=true")
	}
	if r.View != nil && r.View.Invoker {
		options = append(options, "security_invoker=true")
	}
	if r.View != nil && r.View.CheckOption != "" {
		options = append(options, "check_option="+r.View.CheckOption)
	}
	var sortedBy []string
	for _, number := range r.SortedBy {
		sortedBy = append(sortedBy, text.QuoteIdent(r.Column(number).Name))
	}
	if sortedBy != nil {
		options = append(options, "sorted_by="+strings.Join(sortedBy, ", "))
	}
	if shapes := ddl.ShapesOption(m.stored.Catalog, &r.Relation); shapes != "" {
		options = append(options, shapes)
	}
	return arrayOrNull(options, str)
}

func (m *model) attributeRows(add func(row)) {
	for _, r := range m.relations() {
		live := r.Columns
		for n := int16(1); n <= r.lastColumn(); n++ {
			i := slices.IndexFunc(live, func(c catalog.Column) bool { return c.Number == n })
			if i < 0 {
				// pg_dump insists on numbers without gaps.
				add(row{
					"attrelid": number(r.OID), "attname": str(fmt.Sprintf("........pg.dropped.%d........", n)), "attnum": number(n),
					"attisdropped": yes, "attislocal": yes, "atttypmod": number(-1), "attalign": str("i"), "attstorage": str("p"),
				})
				continue
			}
			c := live[i]
			if i == 0 {
				live = live[1:]
			}
			add(row{
				"attrelid": number(r.OID), "attname": str(c.Name), "attnum": number(c.Number), "attislocal": yes, "attcacheoff": number(-1),
				"atttypid": number(c.Type.OID()), "atttypmod": number(c.Type.DeclaredTypmod()), "attlen": number(c.Type.Length()),
				"attndims": number(either(c.Type.IsArray(), 1, 0)), "attcollation": collationOf(c.Type, c.Collation),
				"attbyval": byValue(c.Type), "attalign": alignmentOf(c.Type), "attstorage": storageOf(c.Type),
				"attnotnull": truth(c.NotNull), "atthasdef": truth(hasDefault(c)),
				"attacl": m.aclOf(c.ACL), "attidentity": str(c.Identity), "attgenerated": str(either(c.Generated, "s", "")),
			})
		}
	}
}

// eachDefault visits the columns that have a default, which it numbers.
func (m *model) eachDefault(visit func(oid uint32, r *relation, c catalog.Column)) {
	// An OID follows from the relation's, so that it is the same whichever others are looked at.
	const columnBits, span = 11, 1 << 30
	for _, r := range m.relations() {
		for _, c := range r.Columns {
			if hasDefault(c) {
				visit(firstDerivedOID+(r.OID<<columnBits|uint32(c.Number))%span, r, c)
			}
		}
	}
}

// defaultRows has the text of each expression where PostgreSQL has its tree,
// which clients pass only to pg_get_expr.
func (m *model) defaultRows(add func(row)) {
	m.eachDefault(func(oid uint32, r *relation, c catalog.Column) {
		add(row{"oid": number(oid), "adrelid": number(r.OID), "adnum": number(c.Number), "adbin": str(m.defaultOf(c))})
	})
}

// eachConstraint visits the constraints table by table.
func (m *model) eachConstraint(visit func(*constraint)) {
	for _, r := range m.relations() {
		for _, k := range r.constraints {
			visit(k)
		}
	}
}

func (m *model) constraintRows(add func(row)) {
	defer m.domainConstraintRows(add)
	m.eachConstraint(func(k *constraint) {
		r := row{
			"oid": number(k.OID), "conname": str(k.Name), "connamespace": number(k.table.schema.OID), "contype": str(k.Kind),
			"conrelid": number(k.table.OID), "conkey": arrayOrNull(k.Columns, number), "conbin": unlessEmpty(k.Expr),
			"convalidated": truth(k.Valid()), "condeferrable": truth(k.Deferrable), "condeferred": truth(k.Deferred),
			"conislocal": yes, "connoinherit": truth(k.Kind != catalog.Check),
			"confupdtype": str(" "), "confdeltype": str(" "), "confmatchtype": str(" "),
		}
		if index := m.indexOf(k); index != nil {
			r["conindid"] = number(index.OID)
		}
		if k.Kind == catalog.ForeignKey {
			r["confrelid"], r["confkey"] = number(m.targetOf(k).OID), arrayOrNull(k.Foreign.Columns, number)
			r["confupdtype"], r["confdeltype"], r["confmatchtype"] = str(k.Foreign.OnUpdate), str(k.Foreign.OnDelete), str(k.Foreign.Match)
		}
		add(r)
	})
}

// each visits the relations of one kind.
func (m *model) each(kind catalog.Kind, visit func(*relation)) {
	for _, r := range m.relations() {
		if r.Kind == kind {
			visit(r)
		}
	}
}

func (m *model) indexRows(add func(row)) {
	m.each(catalog.KindIndex, func(r *relation) {
		x := r.Index
		var exprs []string
		for _, key := range x.Keys {
			if key.Column == 0 {
				exprs = append(exprs, key.Expr)
			}
		}
		columns := append(r.keyColumns(), x.Include...)
		zeros := vector(slices.Repeat([]types.Value{number(0)}, len(x.Keys))...)
		options := each(x.Keys, func(key catalog.IndexKey) types.Value {
			return number(either(key.Descending, 1, 0) | either(key.NullsFirst, 2, 0))
		})
		add(row{
			"indexrelid": number(r.OID), "indrelid": number(x.Table),
			"indnatts": number(len(columns)), "indnkeyatts": number(len(x.Keys)), "indkey": vector(each(columns, number)...),
			"indisunique": truth(x.Unique), "indisprimary": truth(r.key != nil && r.key.Kind == catalog.PrimaryKey),
			"indnullsnotdistinct": truth(x.NullsNotDistinct), "indimmediate": yes, "indisvalid": yes, "indisready": yes, "indislive": yes,
			"indisclustered": truth(x.Clustered), "indisreplident": truth(x.ReplicaIdentity),
			"indcollation": zeros, "indclass": zeros, "indoption": vector(options...),
			"indexprs": unlessEmpty(strings.Join(exprs, ", ")), "indpred": either(x.Where == "", types.Null, str("("+x.Where+")")),
		})
	})
}

func (m *model) sequenceRows(add func(row)) {
	m.each(catalog.KindSequence, func(r *relation) {
		s := r.Sequence
		add(row{
			"seqrelid": number(r.OID), "seqtypid": number(r.sequenceType().OID()), "seqstart": number(s.Start), "seqincrement": number(s.Increment),
			"seqmin": number(s.Min), "seqmax": number(s.Max), "seqcache": number(s.Cache), "seqcycle": truth(s.Cycle),
		})
	})
}

func (m *model) descriptionRows(add func(row)) {
	describe := func(class, oid uint32, column int16, comment string) {
		if comment != "" {
			add(row{"classoid": number(class), "objoid": number(oid), "objsubid": number(column), "description": str(comment)})
		}
	}
	for _, s := range m.schemas {
		describe(pgNamespaceOID, s.OID, 0, s.Comment)
	}
	for _, r := range m.relations() {
		describe(pgClassOID, r.OID, 0, either(r.IsType(), "", r.Comment))
		for _, c := range r.Columns {
			describe(pgClassOID, r.OID, c.Number, c.Comment)
		}
	}
	m.eachConstraint(func(k *constraint) { describe(pgConstraintOID, k.OID, 0, k.Comment) })
	m.eachTypeComment(func(class, oid uint32, comment string) { describe(class, oid, 0, comment) })
	m.eachFunction(func(f *catalog.Relation) { describe(pgProcOID, f.OID, 0, f.Comment) })
	m.eachPolicy(func(_ *relation, p catalog.Policy) { describe(pgPolicyOID, p.OID, 0, p.Comment) })
	for _, p := range m.procs() {
		describe(pgProcOID, p.oid, 0, p.Doc)
	}
}

func (m *model) tableListRows(add func(row)) {
	m.each(catalog.KindTable, func(r *relation) {
		add(row{
			"schemaname": str(r.schema.Name), "tablename": str(r.Name), "tableowner": m.ownerName(r.object()),
			"hasindexes": truth(m.isIndexed(r)), "hasrules": no, "hastriggers": truth(m.inForeignKey(r)), "rowsecurity": truth(r.RowSecurity.Enabled),
		})
	})
}

func (m *model) viewListRows(add func(row)) {
	m.each(catalog.KindView, func(r *relation) {
		add(row{"schemaname": str(r.schema.Name), "viewname": str(r.Name), "viewowner": m.ownerName(r.object()), "definition": m.viewDefinition(r)})
	})
}

func (m *model) materializedListRows(add func(row)) {
	m.each(catalog.KindMaterializedView, func(r *relation) {
		add(row{
			"schemaname": str(r.schema.Name), "matviewname": str(r.Name), "matviewowner": m.ownerName(r.object()),
			"hasindexes": truth(m.isIndexed(r)), "ispopulated": truth(!r.View.Unpopulated), "definition": m.viewDefinition(r),
		})
	})
}

func (m *model) indexListRows(add func(row)) {
	m.each(catalog.KindIndex, func(r *relation) {
		add(row{
			"schemaname": str(r.schema.Name), "tablename": str(r.table.Name), "indexname": str(r.Name),
			"indexdef": str(m.indexDefinition(r, r.table.qualifiedName())),
		})
	})
}

func (m *model) sequenceListRows(add func(row)) {
	m.each(catalog.KindSequence, func(r *relation) {
		s, last := r.Sequence, types.Null
		if value, drawn := m.stored.Counter(r.OID); drawn && m.subject.May(catalog.Select|catalog.Usage, r.object()) {
			last = number(value)
		}
		add(row{
			"schemaname": str(r.schema.Name), "sequencename": str(r.Name), "sequenceowner": m.ownerName(r.object()), "data_type": typeName(r.sequenceType()),
			"start_value": number(s.Start), "min_value": number(s.Min), "max_value": number(s.Max),
			"increment_by": number(s.Increment), "cycle": truth(s.Cycle), "cache_size": number(s.Cache), "last_value": last,
		})
	})
}
