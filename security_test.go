package dfd_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

func as(user string) dfd.SessionOptions {
	options := asText
	options.User = user
	return options
}

func run(t *testing.T, s *dfd.Session, sql string) {
	t.Helper()
	if _, err := s.Exec(t.Context(), sql); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

func expectDenied(t *testing.T, s *dfd.Session, sql string) {
	t.Helper()
	if got := ask(t, s, sql); !strings.HasPrefix(got, "42501 ") {
		t.Errorf("%s: got %s, want 42501", sql, got)
	}
}

// writeCSV makes a file with one row, in which the column n is 1.
func writeCSV(t *testing.T, path string) string {
	if err := os.WriteFile(path, []byte("n,word\n1,one\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// namingFile returns every kind of statement that names a file.
func namingFile(path string) (statements []string) {
	for _, format := range []string{
		"SELECT * FROM '%s'", "SELECT * FROM read_csv('%s')", "SELECT * FROM read_parquet('%s')", "SELECT * FROM read_json('%s')",
		"DESCRIBE '%s'", "EXPLAIN SELECT * FROM '%s'", "COPY (SELECT * FROM '%s') TO STDOUT",
		"CREATE TEMP VIEW v AS SELECT * FROM '%s'", "CREATE TEMP TABLE c AS SELECT * FROM '%s'",
		"CREATE EXTERNAL TABLE e STORED AS csv LOCATION '%s'", "COPY scratch FROM '%s' (FORMAT csv, HEADER)",
	} {
		statements = append(statements, fmt.Sprintf(format, path))
	}
	return statements
}

func TestOnlySuperusersNameFiles(t *testing.T) {
	file := writeCSV(t, t.TempDir()+"/given.csv")
	engine := open(t, dfd.Options{Paths: []string{file}})
	admin := connect(t, engine, asText)
	run(t, admin, fmt.Sprintf(`CREATE USER reader; GRANT CREATE ON SCHEMA public TO reader; GRANT pg_write_all_data TO reader;
		CREATE VIEW shown AS SELECT n FROM '%[1]s'; CREATE EXTERNAL TABLE hidden STORED AS csv LOCATION '%[1]s';
		GRANT SELECT ON given, shown TO reader`, file))
	reader := connect(t, engine, as("reader"))
	run(t, reader, "CREATE TEMP TABLE scratch (n int, word text)")
	expect(t, reader, "SELECT given.n + shown.n FROM given, shown", "2")
	expect(t, reader, "SHOW TABLES", "pg_temp scratch table, public given external table, public shown view")
	for _, sql := range append(namingFile(file), "COPY scratch TO '"+file+"'", "TABLE hidden", "DESCRIBE hidden", "REFRESH TABLE given") {
		expectDenied(t, reader, sql)
	}
	// A view reads its files with its owner's rights too.
	run(t, admin, "ALTER VIEW shown OWNER TO reader")
	expectDenied(t, reader, "TABLE shown")
}

func TestAllowPathsBoundSuperusersToo(t *testing.T) {
	in, out := t.TempDir(), t.TempDir()
	given, other := writeCSV(t, out+"/given.csv"), writeCSV(t, out+"/other.csv")
	writeCSV(t, in+"/plain.csv")
	if err := errors.Join(os.Symlink(other, in+"/link.csv"), os.Symlink(out, in+"/folder")); err != nil {
		t.Fatal(err)
	}
	warehouse := t.TempDir()
	engine := must(dfd.Open(t.Context(), dfd.Options{Warehouse: warehouse, Paths: []string{given}, AllowPaths: []string{in}}))
	t.Cleanup(func() { engine.Close() })
	s := connect(t, engine, asText)
	run(t, s, "CREATE TABLE scratch (n int, word text); INSERT INTO scratch SELECT generate_series(1, 5000)")
	run(t, s, "COPY scratch TO '"+in+"/copy.parquet'")
	expect(t, s, "SELECT count(*) FROM scratch JOIN given USING (n) JOIN '"+in+"/p*.csv' p USING (n) JOIN '"+in+"/copy.parquet' c USING (n)", "1")
	for _, path := range []string{given, "file://" + other, in + "/../" + out[strings.LastIndexByte(out, '/'):] + "/other.csv", in + "/link.csv", in + "/folder/other.csv", warehouse} {
		for _, sql := range append(namingFile(path), "COPY scratch TO '"+path+"' (FORMAT csv)") {
			expectDenied(t, s, sql)
		}
	}
	for _, path := range []string{in, in + "/*.csv", in + "/*/other.csv", in + "/**/o*.csv"} {
		expectDenied(t, s, "SELECT * FROM read_csv('"+path+"')")
	}
}

func TestWithoutAPasswordAnUnknownNameIsTheSuperuser(t *testing.T) {
	engine := open(t, dfd.Options{})
	guest := connect(t, engine, as("guest"))
	run(t, guest, "CREATE TABLE t (); CREATE USER reader PASSWORD 'unasked'; GRANT ALL ON t TO guest; ALTER TABLE t OWNER TO postgres")
	const who = "SELECT current_user, rolsuper, tableowner FROM pg_roles, pg_tables WHERE rolname = current_user AND tablename = 't'"
	expect(t, guest, who, "guest t guest")
	expect(t, connect(t, engine, asText), who, "dfd t dfd")
	expect(t, connect(t, engine, as("reader")), who, "reader f dfd")
	if err := engine.Authenticate(t.Context(), "reader", ""); err != nil {
		t.Error(err)
	}
}

func TestAConfiguredPasswordLastsUntilItChanges(t *testing.T) {
	warehouse := t.TempDir()
	for _, step := range []struct{ configured, want, then string }{
		{"first", "first", "ALTER ROLE dfd PASSWORD 'altered'"},
		{"first", "altered", ""},
		{"", "altered", "ALTER ROLE dfd PASSWORD NULL NOLOGIN"},
		{"second", "second", ""},
	} {
		engine := must(dfd.Open(t.Context(), dfd.Options{Warehouse: warehouse, Password: step.configured}))
		for _, password := range []string{"", "first", "altered", "second"} {
			if err := engine.Authenticate(t.Context(), "dfd", password); (err == nil) != (password == step.want) {
				t.Errorf("started with %q, the password %q gave %v", step.configured, password, err)
			}
		}
		if _, err := engine.NewSession(t.Context(), as("guest")); pgerror.CodeOf(err) != pgerror.InvalidAuthorization {
			t.Errorf("started with %q, an unknown name gave %v", step.configured, err)
		}
		s := connect(t, engine, asText)
		run(t, s, step.then)
		s.Close()
		engine.Close()
	}
}

func TestWhatARoleLogsInWith(t *testing.T) {
	engine := open(t, dfd.Options{})
	admin := connect(t, engine, asText)
	run(t, admin, `CREATE ROLE staff; CREATE USER ann IN ROLE staff CONNECTION LIMIT 1; CREATE USER bob;
		ALTER DATABASE dfd SET statement_timeout = '1h'; ALTER DATABASE dfd SET timezone = 'Europe/Paris';
		ALTER ROLE ann SET timezone = 'Asia/Tokyo'; ALTER ROLE ann SET role = staff; ALTER ROLE bob SET role = dfd`)
	const settings = "SELECT current_user, current_setting('statement_timeout'), current_setting('timezone')"
	ann, bob := connect(t, engine, as("ann")), connect(t, engine, as("bob"))
	expect(t, ann, settings, "staff 1h Asia/Tokyo")
	expect(t, bob, settings, "bob 1h Europe/Paris")
	expectDenied(t, ann, "SET SESSION AUTHORIZATION dfd")

	refused := func(options dfd.SessionOptions, want pgerror.Code) {
		t.Helper()
		if _, err := engine.NewSession(t.Context(), options); pgerror.CodeOf(err) != want {
			t.Errorf("%s with %v: got %v, want %s", options.User, options.Settings, err, want)
		}
	}
	refused(as("staff"), pgerror.InvalidAuthorization)
	refused(as("ann"), pgerror.TooManyConnections)
	refused(dfd.SessionOptions{User: "bob", Settings: map[string]string{"role": "dfd"}}, pgerror.InsufficientPrivilege)
	refused(dfd.SessionOptions{User: "bob", Settings: map[string]string{"session_authorization": "dfd"}}, pgerror.CannotChangeParameter)
	run(t, admin, "REVOKE ALL ON DATABASE dfd FROM PUBLIC")
	refused(as("bob"), pgerror.InsufficientPrivilege)
	expectDenied(t, bob, "CREATE TEMP TABLE t ()")
}

func TestASessionLosesWhatItsRoleLoses(t *testing.T) {
	engine := open(t, dfd.Options{})
	admin := connect(t, engine, asText)
	run(t, admin, "CREATE USER ann SUPERUSER; CREATE TABLE t ()")
	ann := connect(t, engine, as("ann"))
	run(t, ann, "PREPARE q AS TABLE t; EXECUTE q")
	for _, change := range []string{"ALTER ROLE ann NOSUPERUSER", "DROP ROLE ann; CREATE USER ann SUPERUSER"} {
		run(t, admin, change)
		for _, sql := range []string{"EXECUTE q", "TABLE pg_authid", "SET ROLE dfd", "SET SESSION AUTHORIZATION dfd", "ALTER ROLE CURRENT_USER SUPERUSER"} {
			if got := ask(t, ann, sql); !strings.HasPrefix(got, "42") {
				t.Errorf("after %s, %s gave %s", change, sql, got)
			}
		}
	}
}

func TestAForkKeepsToItsRole(t *testing.T) {
	engine := open(t, dfd.Options{})
	admin := connect(t, engine, asText)
	run(t, admin, "CREATE USER ann")
	ann := connect(t, engine, as("ann"))
	run(t, admin, "ALTER ROLE ann RENAME TO anna; CREATE USER ann SUPERUSER")
	if _, err := ann.Fork(t.Context()); pgerror.CodeOf(err) != pgerror.InvalidAuthorization {
		t.Errorf("forking under a name that another role has taken gave %v", err)
	}
}

func TestARoleCannotBeDroppedAndGrantedToAtOnce(t *testing.T) {
	engine := open(t, dfd.Options{})
	first, second := connect(t, engine, asText), connect(t, engine, asText)
	run(t, first, "CREATE TABLE t (); CREATE ROLE a; CREATE ROLE b")
	for _, c := range []struct {
		first, second string
		want          pgerror.Code
	}{
		{"GRANT SELECT ON t TO a", "DROP ROLE a", pgerror.DependentObjectsStillExist},
		{"DROP ROLE b", "GRANT SELECT ON t TO b", pgerror.UndefinedObject},
	} {
		run(t, first, "BEGIN; "+c.first)
		outcome := make(chan error)
		go func() {
			_, err := second.Exec(t.Context(), c.second)
			outcome <- err
		}()
		for waiting := ""; waiting != "1"; {
			waiting = ask(t, first, "SELECT count(*) FROM pg_locks WHERE NOT granted")
		}
		run(t, first, "COMMIT")
		if err := <-outcome; pgerror.CodeOf(err) != c.want {
			t.Errorf("%s, after waiting for %s, gave %v", c.second, c.first, err)
		}
	}
}
