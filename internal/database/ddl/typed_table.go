package ddl

// A typed table takes its columns from a composite type, and changes only with it.

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/pgerror"
)

// compositeNamed returns the type that follows OF.
func (d *definer) compositeNamed(name *pg.TypeName) (*catalog.Relation, error) {
	t, err := d.resolveType(name)
	if err != nil {
		return nil, err
	}
	r := d.catalog().Relation(t.OID())
	if r == nil || r.Kind != catalog.KindComposite {
		return nil, pgerror.New(pgerror.WrongObjectType, "type %s is not a composite type", t)
	}
	return r, d.subject().Demand(catalog.Usage, access.Relation(r))
}

// columnsOf gives the table the columns of a type, with the options that
// elements has for them. It returns the other elements.
func (b *tableBuilder) columnsOf(name *pg.TypeName, elements []*pg.Node) ([]*pg.Node, error) {
	composite, err := b.compositeNamed(name)
	if err != nil {
		return nil, err
	}
	b.table.OfType = composite.OID
	options, rest := map[string][]*pg.Node{}, []*pg.Node(nil)
	for _, element := range elements {
		def := element.GetColumnDef()
		_, again := options[def.GetColname()]
		switch {
		case def == nil:
			rest = append(rest, element)
		case composite.ColumnNamed(def.Colname) == nil:
			return nil, pgerror.New(pgerror.UndefinedColumn, "column \"%s\" does not exist", def.Colname)
		case again:
			return nil, pgerror.New(pgerror.DuplicateColumn, "column \"%s\" specified more than once", def.Colname)
		default:
			options[def.Colname] = def.Constraints
		}
	}
	for _, field := range composite.Columns {
		c, err := appendColumn(b.table, catalog.Column{Name: field.Name, Type: field.Type, Collation: field.Collation})
		if err == nil {
			err = b.columnOptions(c, options[field.Name], false)
		}
		if err != nil {
			return nil, err
		}
		if c.Generated || c.Identity != "" {
			return nil, pgerror.Unsupported("a generated or identity column of a typed table")
		}
	}
	return rest, nil
}

// setTableType is ALTER TABLE with OF or NOT OF.
func (d *definer) setTableType(table *catalog.Relation, cmd *pg.AlterTableCmd) error {
	if cmd.Subtype == pg.AlterTableType_AT_DropOf {
		if table.OfType == 0 {
			return pgerror.New(pgerror.WrongObjectType, "\"%s\" is not a typed table", table.Name)
		}
		table.OfType = 0
		return d.put(table)
	}
	composite, err := d.compositeNamed(cmd.Def.GetTypeName())
	if err != nil {
		return err
	}
	same := func(a, b catalog.Column) bool { return a.Name == b.Name && sameType(&a, &b) }
	if !slices.EqualFunc(table.Columns, composite.Columns, same) {
		return pgerror.New(pgerror.DatatypeMismatch,
			"table \"%s\" does not have just the columns of type %s", table.Name, composite.Name)
	}
	table.OfType = composite.OID
	return d.put(table)
}

// changesColumns reports whether a statement would part a typed table from its type.
func changesColumns(st *pg.AlterTableStmt) bool {
	return slices.ContainsFunc(st.Cmds, func(node *pg.Node) bool {
		command := node.GetAlterTableCmd().Subtype
		return command == pg.AlterTableType_AT_AddColumn || command == pg.AlterTableType_AT_DropColumn ||
			command == pg.AlterTableType_AT_AlterColumnType
	})
}

func errTyped(table *catalog.Relation) error {
	return pgerror.New(pgerror.WrongObjectType, "cannot change the columns of typed table \"%s\"", table.Name).
		WithHint("Use ALTER TYPE ... CASCADE.")
}

// inTypedTables applies a change to a copy of each table of a composite type, if the statement says CASCADE.
func (d *definer) inTypedTables(
	composite uint32, behavior pg.DropBehavior, change func(*catalog.Relation) error,
) error {
	for table := range d.catalog().Dependents(composite) {
		if table.OfType != composite {
			continue
		}
		if behavior != pg.DropBehavior_DROP_CASCADE {
			return pgerror.New(pgerror.DependentObjectsStillExist,
				"cannot alter type \"%s\" because it is the type of a typed table",
				d.catalog().Relation(composite).Name).
				WithHint("Use ALTER ... CASCADE to alter the typed tables too.")
		}
		if err := d.subject().DemandOwner(access.Relation(table)); err != nil {
			return err
		}
		if err := d.lock(table, lock.AccessExclusive); err != nil {
			return err
		}
		if err := change(d.catalog().Relation(table.OID).Clone()); err != nil {
			return err
		}
	}
	return nil
}
