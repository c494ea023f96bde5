package pgcatalog

import (
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
)

func (m *model) namespaceRows(add func(row)) {
	for _, s := range m.schemas {
		add(row{"oid": number(s.oid), "nspname": str(s.name), "nspowner": number(ownerOID)})
	}
}

func (m *model) classRows(add func(row)) {
	const pageSize = 8192
	for _, r := range m.relations {
		checks := 0
		for _, k := range r.constraints {
			checks += either(k.kind == check, 1, 0)
		}
		add(row{
			"oid": number(r.oid), "relname": str(r.name), "relnamespace": number(r.schema.oid), "relowner": number(ownerOID),
			"relkind": str(r.kind), "relpersistence": str(either(r.temporary, "t", "p")), "relispopulated": yes,
			"relam":    number(map[relationKind]int{kindTable: heapOID, kindIndex: btreeOID}[r.kind]),
			"relpages": number((r.bytes + pageSize - 1) / pageSize), "reltuples": types.FloatValue(float64(float32(r.rows))),
			"relnatts": number(len(r.columns)), "relchecks": number(checks), "relhasindex": truth(len(r.indexes) > 0),
			"relreplident": str(either(r.kind == kindTable, "d", "n")), "relhasrules": truth(r.kind == kindView),
			// PostgreSQL enforces foreign keys with triggers, and clients look for no keys without them.
			"relhastriggers": truth(r.referenced),
		})
	}
}

func (m *model) attributeRows(add func(row)) {
	for _, r := range m.relations {
		for _, c := range r.columns {
			add(row{
				"attrelid": number(r.oid), "attname": str(c.name), "attnum": number(c.number), "attislocal": yes, "attcacheoff": number(-1),
				"atttypid": number(c.typ.OID()), "atttypmod": number(c.typ.Typmod()), "attlen": number(c.typ.Length()),
				"attndims": number(either(c.typ.Array, 1, 0)), "attcollation": collationOf(c.typ),
				"attbyval": byValue(c.typ), "attalign": alignmentOf(c.typ), "attstorage": storageOf(c.typ),
				"attnotnull": truth(c.notNull), "atthasdef": truth(c.expr != ""),
				"attidentity": str(c.identity), "attgenerated": str(either(c.generated, "s", "")),
			})
		}
	}
}

// defaultRows has the text of each expression where PostgreSQL has its tree,
// which clients pass only to pg_get_expr.
func (m *model) defaultRows(add func(row)) {
	oid := uint32(firstDerivedOID)
	for _, r := range m.relations {
		for _, c := range r.columns {
			if c.expr != "" {
				oid++
				add(row{"oid": number(oid), "adrelid": number(r.oid), "adnum": number(c.number), "adbin": str(c.expr)})
			}
		}
	}
}

// eachConstraint visits the constraints table by table.
func (m *model) eachConstraint(visit func(*constraint)) {
	for _, r := range m.relations {
		for _, k := range r.constraints {
			visit(k)
		}
	}
}

func (m *model) constraintRows(add func(row)) {
	m.eachConstraint(func(k *constraint) {
		r := row{
			"oid": number(k.oid), "conname": str(k.name), "connamespace": number(k.table.schema.oid), "contype": str(k.kind),
			"conrelid": number(k.table.oid), "conkey": arrayOrNull(k.columns, number), "conbin": unlessEmpty(k.expr),
			"convalidated": yes, "conislocal": yes, "connoinherit": truth(k.kind != check),
			"confupdtype": str(" "), "confdeltype": str(" "), "confmatchtype": str(" "),
		}
		if k.index != nil {
			r["conindid"] = number(k.index.oid)
		}
		if k.kind == foreignKey {
			r["confrelid"], r["confkey"] = number(k.target.oid), arrayOrNull(k.targetColumns, number)
			r["confupdtype"], r["confdeltype"], r["confmatchtype"] = str(k.onUpdate), str(k.onDelete), str("s")
		}
		add(r)
	})
}

// each visits the relations of one kind.
func (m *model) each(kind relationKind, visit func(*relation)) {
	for _, r := range m.relations {
		if r.kind == kind {
			visit(r)
		}
	}
}

func (m *model) indexRows(add func(row)) {
	m.each(kindIndex, func(r *relation) {
		x := r.index
		var exprs []string
		for i, column := range x.columns {
			if column == 0 {
				exprs = append(exprs, x.keys[i])
			}
		}
		zeros := vector(slices.Repeat([]types.Value{number(0)}, len(x.columns))...)
		add(row{
			"indexrelid": number(r.oid), "indrelid": number(x.table.oid),
			"indnatts": number(len(x.columns)), "indnkeyatts": number(len(x.columns)), "indkey": vector(each(x.columns, number)...),
			"indisunique": truth(x.unique), "indisprimary": truth(x.key != nil && x.key.kind == primaryKey),
			"indimmediate": yes, "indisvalid": yes, "indisready": yes, "indislive": yes,
			"indcollation": zeros, "indclass": zeros, "indoption": zeros,
			"indexprs": unlessEmpty(strings.Join(exprs, ", ")), "indpred": unlessEmpty(x.predicate),
		})
	})
}

func (m *model) sequenceRows(add func(row)) {
	m.each(kindSequence, func(r *relation) {
		s := r.sequence
		add(row{
			"seqrelid": number(r.oid), "seqtypid": number(s.typ.OID()), "seqstart": number(s.start), "seqincrement": number(s.increment),
			"seqmin": number(s.least), "seqmax": number(s.most), "seqcache": number(1), "seqcycle": truth(s.cycle),
		})
	})
}

// dependRows ties each sequence to the column that it numbers.
func (m *model) dependRows(add func(row)) {
	m.each(kindSequence, func(r *relation) {
		if s := r.sequence; s.owner != nil {
			add(row{
				"classid": number(pgClassOID), "objid": number(r.oid),
				"refclassid": number(pgClassOID), "refobjid": number(s.owner.oid), "refobjsubid": number(s.column),
				"deptype": str(either(s.owner.column(s.column).identity != "", "i", "a")),
			})
		}
	})
}

func (m *model) descriptionRows(add func(row)) {
	describe := func(class, oid uint32, column int16, comment string) {
		if comment != "" {
			add(row{"classoid": number(class), "objoid": number(oid), "objsubid": number(column), "description": str(comment)})
		}
	}
	for _, s := range m.schemas {
		describe(pgNamespaceOID, s.oid, 0, s.comment)
	}
	for _, r := range m.relations {
		describe(pgClassOID, r.oid, 0, r.comment)
		for _, c := range r.columns {
			describe(pgClassOID, r.oid, c.number, c.comment)
		}
	}
	m.eachConstraint(func(k *constraint) { describe(pgConstraintOID, k.oid, 0, k.comment) })
}

func (m *model) tableListRows(add func(row)) {
	m.each(kindTable, func(r *relation) {
		add(row{
			"schemaname": str(r.schema.name), "tablename": str(r.name), "tableowner": str(m.env.User),
			"hasindexes": truth(len(r.indexes) > 0), "hasrules": no, "hastriggers": truth(r.referenced), "rowsecurity": no,
		})
	})
}

func (m *model) viewListRows(add func(row)) {
	m.each(kindView, func(r *relation) {
		add(row{"schemaname": str(r.schema.name), "viewname": str(r.name), "viewowner": str(m.env.User), "definition": r.viewDefinition()})
	})
}

func (m *model) indexListRows(add func(row)) {
	m.each(kindIndex, func(r *relation) {
		add(row{
			"schemaname": str(r.schema.name), "tablename": str(r.index.table.name), "indexname": str(r.name),
			"indexdef": str(r.indexDefinition(r.index.table.qualifiedName())),
		})
	})
}

func (m *model) sequenceListRows(add func(row)) {
	m.each(kindSequence, func(r *relation) {
		s := r.sequence
		add(row{
			"schemaname": str(r.schema.name), "sequencename": str(r.name), "sequenceowner": str(m.env.User), "data_type": typeName(s.typ),
			"start_value": number(s.start), "min_value": number(s.least), "max_value": number(s.most),
			"increment_by": number(s.increment), "cycle": truth(s.cycle), "cache_size": number(1),
		})
	})
}
