package roles

// This file stores the settings that sessions start with.

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
)

// alterRoleSet is ALTER ROLE with SET or RESET.
func (e *Editor) alterRoleSet(st *pg.AlterRoleSetStmt) error {
	switch {
	case st.Role == nil && st.Database == "":
		return e.alterCommonSettings(st.Setstmt)
	case st.Role == nil:
		return e.alterDatabaseSettings(st.Database, st.Setstmt)
	}
	r, err := e.alteredRole(st.Role)
	if err != nil {
		return err
	}
	if err := e.mayManage("alter", r); err != nil && r.OID != e.Role {
		return err
	}
	if st.Database != "" {
		return e.alterRoleSettingsIn(st.Database, r.OID, st.Setstmt)
	}
	if r.Settings, err = e.withSetting(r.Settings, st.Setstmt); err != nil {
		return err
	}
	return e.putRole(r)
}

// alterCommonSettings is ALTER ROLE ALL, for every database.
func (e *Editor) alterCommonSettings(set *pg.VariableSetStmt) error {
	if !e.subject().Superuser {
		return access.Denied("to alter setting").
			WithDetail("Only roles with the SUPERUSER attribute may alter settings globally.")
	}
	settings, err := e.withSetting(e.Catalog().Cluster().CommonSettings, set)
	if err != nil {
		return err
	}
	return e.changeCluster(func(c *catalog.Cluster) { c.CommonSettings = settings })
}

// alterDatabaseSettings changes what every session in a database starts with.
func (e *Editor) alterDatabaseSettings(database string, set *pg.VariableSetStmt) error {
	db, err := e.directory().FindDatabase(database)
	if err != nil {
		return err
	}
	if err := e.subject().DemandOwner(access.Database(db)); err != nil {
		return err
	}
	settings, err := e.withSetting(db.Settings, set)
	if err != nil {
		return err
	}
	return e.changeDatabase(db, func(db *catalog.Database) { db.Settings = settings })
}

// alterRoleSettingsIn changes what a role's sessions start with in one database.
func (e *Editor) alterRoleSettingsIn(database string, role uint32, set *pg.VariableSetStmt) error {
	db, err := e.directory().FindDatabase(database)
	if err != nil {
		return err
	}
	settings, err := e.withSetting(db.RoleSettings[role], set)
	if err != nil {
		return err
	}
	return e.changeDatabase(db, func(db *catalog.Database) {
		db.RoleSettings[role] = settings
		if len(settings) == 0 {
			delete(db.RoleSettings, role)
		}
	})
}

// withSetting returns a copy of settings, changed by a SET or a RESET.
func (e *Editor) withSetting(settings []catalog.Setting, set *pg.VariableSetStmt) ([]catalog.Setting, error) {
	settings = slices.Clone(settings)
	if set.Kind == pg.VariableSetKind_VAR_RESET_ALL {
		return slices.DeleteFunc(settings, func(s catalog.Setting) bool { return e.MayStore(s.Name) == nil }), nil
	}
	if err := e.MayStore(set.Name); err != nil {
		return nil, err
	}
	named := func(s catalog.Setting) bool { return strings.EqualFold(s.Name, set.Name) }
	if set.Kind == pg.VariableSetKind_VAR_RESET || set.Kind == pg.VariableSetKind_VAR_SET_DEFAULT {
		return slices.DeleteFunc(settings, named), nil
	}
	setting, err := e.Setting(set)
	if i := slices.IndexFunc(settings, named); i >= 0 {
		return slices.Replace(settings, i, i+1, setting), err
	}
	return append(settings, setting), err
}
