package sqldriver_test

import (
	"database/sql"
	"testing"
	"time"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sqldriver"
)

func TestThePoolReplacesASessionSilentlyOnlyIfNothingIsLost(t *testing.T) {
	engine := must(dfd.Open(t.Context(), dfd.Options{Warehouse: t.TempDir()}))
	defer engine.Close()
	admin := sql.OpenDB(sqldriver.NewConnector(engine, dfd.SessionOptions{}))
	defer admin.Close()
	db := sql.OpenDB(sqldriver.NewConnector(engine, dfd.SessionOptions{}))
	defer db.Close()
	db.SetMaxOpenConns(1)

	for statement, want := range map[string]pgerror.Code{
		"SELECT 1":                    "",
		"BEGIN":                       pgerror.AdminShutdown,
		"SET TimeZone = 'Asia/Tokyo'": pgerror.AdminShutdown,
		"CREATE TEMP TABLE t (a int)": pgerror.AdminShutdown,
	} {
		must(db.Exec(statement))
		const others = " FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
		for must(must(admin.Exec("SELECT pg_terminate_backend(pid)"+others)).RowsAffected()) > 0 {
			time.Sleep(time.Millisecond)
		}
		if _, err := db.Exec("SELECT 1"); pgerror.CodeOf(err) != want {
			t.Errorf("after %s, the next call gave %v", statement, err)
		}
		must(db.Exec("SELECT 1"))
	}
}
