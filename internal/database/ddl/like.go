package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
)

// The bits of a LIKE clause's options.
const (
	likeComments = 1 << iota
	_
	likeConstraints
	likeDefaults
	likeGenerated
	likeIdentity
	likeIndexes
)

// like copies another relation's columns, and what else the clause includes.
func (b *tableBuilder) like(clause *pg.TableLikeClause) error {
	source, err := b.relationFor(catalog.Select, clause.Relation)
	if source != nil && source.IsType() {
		err = b.subject().Demand(catalog.Usage, access.Relation(source))
	}
	if err != nil {
		return err
	}
	if source.Index != nil || source.Sequence != nil {
		return pgerror.New(pgerror.WrongObjectType, "relation \"%s\" is invalid in LIKE clause", source.Name).
			At(int(clause.Relation.Location))
	}
	includes := func(option uint32) bool { return clause.Options&option != 0 }
	for _, from := range source.Columns {
		copied := catalog.Column{Name: from.Name, Type: from.Type, NotNull: from.NotNull, Collation: from.Collation}
		c, err := appendColumn(b.table, copied)
		if err != nil {
			return err
		}
		if includes(likeComments) {
			c.Comment = from.Comment
		}
		switch {
		case from.Identity != "" && includes(likeIdentity):
			c.Identity = from.Identity
			if err := b.ownSequence(b.table, c, "", *b.catalog().Relation(from.Sequences()[0]).Sequence); err != nil {
				return err
			}
		case from.Generated && includes(likeGenerated), from.Identity == "" && !from.Generated && includes(likeDefaults):
			c.Default, c.Generated = from.Default, from.Generated
		}
	}
	for _, c := range source.Constraints {
		if c.Kind == catalog.Check && includes(likeConstraints) {
			if c.OID, err = b.newOID(); err != nil {
				return err
			}
			c.Columns = b.renumber(source, c.Columns...)
			b.table.Constraints = append(b.table.Constraints, c)
		}
	}
	if includes(likeIndexes) {
		b.likeIndexes(source)
	}
	return nil
}

func (b *tableBuilder) likeIndexes(source *catalog.Relation) {
	for _, part := range b.catalog().Parts(source) {
		if key := keyOfIndex(source, part.OID); key != nil {
			declared := &pg.Constraint{Contype: pg.ConstrType_CONSTR_UNIQUE, Deferrable: key.Deferrable, Initdeferred: key.Deferred, Location: -1}
			if key.Kind == catalog.PrimaryKey {
				declared.Contype = pg.ConstrType_CONSTR_PRIMARY
			}
			for _, name := range columnNames(source, key.Columns) {
				declared.Keys = append(declared.Keys, pg.MakeStrNode(name))
			}
			b.constraints = append(b.constraints, declaredConstraint{Constraint: declared})
		} else if part.Index != nil {
			index := *part.Index
			index.Keys, index.Include = slices.Clone(index.Keys), b.renumber(source, index.Include...)
			for i, key := range index.Keys {
				if key.Column != 0 {
					index.Keys[i].Column = b.renumber(source, key.Column)[0]
				}
			}
			b.indexes = append(b.indexes, &index)
		}
	}
}

// renumber returns the numbers that columns of source have in the new table.
func (b *tableBuilder) renumber(source *catalog.Relation, numbers ...int16) (copied []int16) {
	for _, name := range columnNames(source, numbers) {
		copied = append(copied, b.table.ColumnNamed(name).Number)
	}
	return copied
}
