package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/pgerror"
)

// The commands in this file tune PostgreSQL's storage, replication and triggers. None changes
// a result, so they are checked as PostgreSQL checks them, and at most recorded.

// storageChange returns what applies such a command to a copy of a relation, or nil for any other command.
func (d *definer) storageChange(command pg.AlterTableType) func(*catalog.Relation, *pg.AlterTableCmd) error {
	switch command {
	case pg.AlterTableType_AT_SetStatistics, pg.AlterTableType_AT_SetOptions, pg.AlterTableType_AT_ResetOptions,
		pg.AlterTableType_AT_SetStorage, pg.AlterTableType_AT_SetCompression:
		return checkColumnTuning
	case pg.AlterTableType_AT_SetLogged, pg.AlterTableType_AT_SetUnLogged:
		return d.setLogged
	case pg.AlterTableType_AT_ClusterOn, pg.AlterTableType_AT_DropCluster:
		return d.clusterOn
	case pg.AlterTableType_AT_ReplicaIdentity:
		return d.setReplicaIdentity
	case pg.AlterTableType_AT_SetTableSpace, pg.AlterTableType_AT_SetAccessMethod, pg.AlterTableType_AT_DropOids:
		return checkPlacement
	case pg.AlterTableType_AT_EnableTrig, pg.AlterTableType_AT_EnableAlwaysTrig, pg.AlterTableType_AT_EnableReplicaTrig,
		pg.AlterTableType_AT_DisableTrig, pg.AlterTableType_AT_EnableTrigAll, pg.AlterTableType_AT_DisableTrigAll,
		pg.AlterTableType_AT_EnableTrigUser, pg.AlterTableType_AT_DisableTrigUser:
		return d.switchTriggers
	}
	return nil
}

func checkColumnTuning(r *catalog.Relation, cmd *pg.AlterTableCmd) error {
	switch {
	case r.Index != nil:
		return nil
	case r.Kind == catalog.KindView || r.Sequence != nil:
		return expect(r, catalog.KindTable)
	case cmd.Name == "":
		return pgerror.New(pgerror.FeatureNotSupported, "cannot refer to non-index column by number")
	}
	c, value := r.ColumnNamed(cmd.Name), cmd.Def.GetString_().GetSval()
	if c == nil {
		return namespace.NoColumn(r, cmd.Name)
	}
	isStorage := cmd.Subtype == pg.AlterTableType_AT_SetStorage
	isCompression := cmd.Subtype == pg.AlterTableType_AT_SetCompression
	switch {
	case cmd.Def.GetInteger().GetIval() < -1:
		return invalidOption("statistics target %d is too low", cmd.Def.GetInteger().GetIval())
	case isStorage && !slices.Contains([]string{"plain", "external", "extended", "main", "default"}, value):
		return invalidOption("invalid storage type \"%s\"", value)
	case isCompression && !slices.Contains([]string{"pglz", "lz4", "default"}, value):
		return invalidOption("invalid compression method \"%s\"", value)
	case (isStorage || isCompression) && value != "plain" && value != "default" && c.Type.Length() > 0:
		return pgerror.New(pgerror.FeatureNotSupported, "column data type %s can only have storage PLAIN", c.Type)
	}
	return nil
}

func checkPlacement(_ *catalog.Relation, cmd *pg.AlterTableCmd) error {
	switch {
	case cmd.Subtype == pg.AlterTableType_AT_SetTableSpace && cmd.Name != "pg_default":
		return pgerror.New(pgerror.UndefinedObject, "tablespace \"%s\" does not exist", cmd.Name)
	case cmd.Subtype == pg.AlterTableType_AT_SetAccessMethod && cmd.Name != "" && cmd.Name != "heap":
		return pgerror.New(pgerror.UndefinedObject, "access method \"%s\" does not exist", cmd.Name)
	}
	return nil
}

func (d *definer) setLogged(r *catalog.Relation, cmd *pg.AlterTableCmd) error {
	switch {
	case r.Kind != catalog.KindTable && r.Sequence == nil:
		return expect(r, catalog.KindTable)
	case r.Temporary():
		return pgerror.New(pgerror.InvalidTableDefinition,
			"cannot change logged status of table \"%s\" because it is temporary", r.Name)
	}
	r.Unlogged = cmd.Subtype == pg.AlterTableType_AT_SetUnLogged
	if err := d.put(r); err != nil {
		return err
	}
	for _, child := range slices.AppendSeq([]*catalog.Relation{r}, d.catalog().Dependents(r.OID)) {
		if err := d.checkLogged(child); err != nil {
			return err
		}
	}
	return nil
}

// checkLogged refuses a foreign key from a table that PostgreSQL would keep through a crash to one that it would empty.
func (d *definer) checkLogged(table *catalog.Relation) error {
	isLogged := !table.Unlogged && !table.Temporary()
	for _, c := range table.Constraints {
		if c.Foreign != nil && c.Foreign.Table != table.OID && isLogged &&
			d.catalog().Relation(c.Foreign.Table).Unlogged {
			return pgerror.New(pgerror.InvalidTableDefinition,
				"logged table \"%s\" cannot reference unlogged table \"%s\"",
				table.Name, d.catalog().Relation(c.Foreign.Table).Name)
		}
	}
	return nil
}

// markIndex marks the named index of a table, if a name is given, and unmarks its others.
func (d *definer) markIndex(table *catalog.Relation, name string, mark func(*catalog.Index) *bool) error {
	if !table.Managed() {
		return pgerror.New(pgerror.WrongObjectType, "\"%s\" is not a table or materialized view", table.Name)
	}
	switch named := d.catalog().RelationNamed(table.Schema, name); {
	case name == "":
	case named == nil:
		return pgerror.New(pgerror.UndefinedObject, "index \"%s\" for table \"%s\" does not exist", name, table.Name)
	case named.Index == nil || named.Index.Table != table.OID:
		return pgerror.New(pgerror.WrongObjectType, "\"%s\" is not an index for table \"%s\"", name, table.Name)
	}
	for _, part := range d.catalog().Parts(table) {
		if part.Index == nil || *mark(part.Index) == (part.Name == name) {
			continue
		}
		part = part.Clone()
		part.Index = new(*part.Index)
		*mark(part.Index) = part.Name == name
		if err := d.put(part); err != nil {
			return err
		}
	}
	return nil
}

func (d *definer) clusterOn(table *catalog.Relation, cmd *pg.AlterTableCmd) error {
	return d.markIndex(table, cmd.Name, func(index *catalog.Index) *bool { return &index.Clustered })
}

func (d *definer) setReplicaIdentity(table *catalog.Relation, cmd *pg.AlterTableCmd) error {
	identity := cmd.Def.GetReplicaIdentityStmt()
	mark := func(index *catalog.Index) *bool { return &index.ReplicaIdentity }
	if err := d.markIndex(table, identity.Name, mark); err != nil {
		return err
	}
	if identity.Name != "" {
		if err := checkIdentifies(table, d.catalog().RelationNamed(table.Schema, identity.Name)); err != nil {
			return err
		}
	}
	table.ReplicaIdentity = identity.IdentityType
	return d.put(table)
}

// checkIdentifies says why an index does not tell all the rows of its table apart.
func checkIdentifies(table, r *catalog.Relation) error {
	refuse := func(code pgerror.Code, kind string) error {
		return pgerror.New(code, "cannot use %s index \"%s\" as replica identity", kind, r.Name)
	}
	switch key := keyOfIndex(table, r.OID); {
	case !r.Index.Unique:
		return refuse(pgerror.WrongObjectType, "non-unique")
	case key != nil && key.Deferrable:
		return refuse(pgerror.FeatureNotSupported, "non-immediate")
	case r.Index.Where != "":
		return refuse(pgerror.FeatureNotSupported, "partial")
	}
	for _, key := range r.Index.Keys {
		if key.Column == 0 {
			return refuse(pgerror.FeatureNotSupported, "expression")
		}
		if !table.Column(key.Column).NotNull {
			return refuse(pgerror.WrongObjectType, "nullable")
		}
	}
	return nil
}

// switchTriggers is ENABLE and DISABLE TRIGGER. No table has any, but in PostgreSQL ALL includes its foreign keys.
func (d *definer) switchTriggers(table *catalog.Relation, cmd *pg.AlterTableCmd) error {
	if err := expect(table, catalog.KindTable); err != nil {
		return err
	}
	if cmd.Name != "" {
		return pgerror.New(pgerror.UndefinedObject, "trigger \"%s\" for table \"%s\" does not exist",
			cmd.Name, table.Name)
	}
	hasKeys := slices.ContainsFunc(table.Constraints, func(c catalog.Constraint) bool { return c.Foreign != nil })
	for child := range d.catalog().Dependents(table.OID) {
		hasKeys = hasKeys || refersTo(child, table.OID)
	}
	if cmd.Subtype == pg.AlterTableType_AT_DisableTrigAll && hasKeys {
		return pgerror.Unsupported("DISABLE TRIGGER ALL on a table that has foreign keys").
			WithHint("SET session_replication_role = replica turns them off for the session.")
	}
	return nil
}

// refersTo reports whether a relation has a foreign key to a table.
func refersTo(child *catalog.Relation, parent uint32) bool {
	return slices.ContainsFunc(child.Constraints, func(c catalog.Constraint) bool {
		return c.Foreign != nil && c.Foreign.Table == parent
	})
}
