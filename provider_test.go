package dfd_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/source"
)

// watched is a provider that notes what it is asked.
type watched struct {
	numbers
	noting sync.Mutex
	asked  []string
}

func (w *watched) note(question string) {
	w.noting.Lock()
	defer w.noting.Unlock()
	w.asked = append(w.asked, question)
}

func (w *watched) Tables(ctx context.Context) ([]string, error) {
	w.note("list")
	return w.numbers.Tables(ctx)
}

func (w *watched) Open(ctx context.Context, req source.OpenRequest) (source.Table, error) {
	w.note(req.Name)
	return w.numbers.Open(ctx, req)
}

// providing opens an engine with the provided schemas live and other, and returns a way to log in to it.
func providing(t *testing.T, p source.Provider) func(user, database string) *dfd.Session {
	extension := dfd.Extension{Name: "maths", Schemas: map[string]source.Provider{"live": p, "other": new(numbers)}}
	engine := must(dfd.Open(t.Context(), dfd.Options{Warehouse: t.TempDir(), Extensions: []dfd.Extension{extension}}))
	t.Cleanup(func() { engine.Close() })
	return func(user, database string) *dfd.Session {
		s := must(engine.NewSession(t.Context(), dfd.SessionOptions{User: user, Database: database}))
		t.Cleanup(func() { s.Close() })
		return s
	}
}

func TestAProviderIsAskedOnlyForWhatIsUsed(t *testing.T) {
	p := new(watched)
	s := providing(t, p)("dfd", "dfd")
	for _, c := range []struct{ sql, want string }{
		{"CREATE TABLE t (id serial); INSERT INTO t DEFAULT VALUES", ""},
		{"TABLE live.fed", "fed"},
		{"SHOW TABLES", "list"},
		{"SELECT table_name FROM information_schema.tables", "list"},
		{"SELECT relname FROM pg_class", "list"},
		{"SELECT column_name FROM information_schema.columns", "list absent fed plain"},
		{"SELECT column_name FROM information_schema.columns WHERE table_name IN ('t', 'fed')", "list fed"},
		{"SELECT column_name FROM information_schema.columns WHERE table_schema = 'public'", "list"},
		{"SELECT attname FROM pg_attribute WHERE attrelid = 'live.plain'::regclass", "list plain"},
	} {
		p.asked = nil
		must(s.Exec(t.Context(), c.sql))
		if got := strings.Join(p.asked, " "); got != c.want {
			t.Errorf("%s asked for %q, want %q", c.sql, got, c.want)
		}
	}
}

func TestProvidedTablesObeyGrants(t *testing.T) {
	logIn := providing(t, new(numbers))
	admin := logIn("dfd", "dfd")
	must(admin.Exec(t.Context(), "CREATE ROLE ann LOGIN; CREATE ROLE bob"))
	ann := logIn("ann", "dfd")
	const denied, rows = "42501", "100"
	for _, c := range []struct{ change, table, want string }{
		{"SELECT", "live.plain", denied},
		{"GRANT USAGE ON SCHEMA live TO ann", "live.plain", denied},
		{"GRANT SELECT ON live.plain TO ann", "live.plain", rows},
		{"SELECT", "live.fed", denied},
		{"GRANT SELECT ON ALL TABLES IN SCHEMA live TO ann", "live.unlisted", rows},
		{"REVOKE SELECT ON live.fed FROM ann", "live.fed", denied},
		{"REVOKE SELECT ON ALL TABLES IN SCHEMA live FROM ann", "live.plain", denied},
		{"ALTER SCHEMA live OWNER TO ann", "live.plain", denied},
		{"ALTER SCHEMA live OWNER TO dfd; GRANT pg_read_all_data TO ann", "live.plain", rows},
		{"REVOKE pg_read_all_data FROM ann; CREATE VIEW v AS TABLE live.plain; GRANT SELECT ON v TO ann", "v", rows},
		{"ALTER VIEW v OWNER TO bob", "v", denied},
	} {
		must(admin.Exec(t.Context(), c.change))
		expectIn(t, ann, "SELECT count(*) FROM "+c.table, c.want)
	}

	must(admin.Exec(t.Context(), "GRANT USAGE ON SCHEMA live TO ann; GRANT SELECT ON live.fed TO ann"))
	expect(t, ann, "SELECT table_name FROM information_schema.tables WHERE table_schema IN ('live', 'other')", "fed")
	expect(t, ann, "SELECT count(*) FROM pg_attribute WHERE attrelid = 'live.plain'::regclass", "0")
	expect(t, ann, "SELECT attname FROM pg_attribute WHERE attrelid = 'live.fed'::regclass", "n, square")
	expect(t, ann, "SELECT column_name FROM information_schema.columns WHERE table_name = 'fed'", "n, square")
	expect(t, ann, "SHOW TABLES", "live fed external table, public v view")
	for sql, want := range map[string]string{
		"DROP ROLE ann": "2BP01", "DROP TABLE live.fed": "42809", "DROP SCHEMA live": denied, "CREATE SCHEMA other": "42P06",
		"CREATE TABLE live.fed2 ()": denied, "GRANT SELECT (n) ON live.fed TO ann": "0A000",
		"GRANT SELECT ON live.absent TO ann": "42P01",
	} {
		expectIn(t, admin, sql, want)
	}

	// Each database has grants of its own.
	must(admin.Exec(t.Context(), "CREATE DATABASE own OWNER ann"))
	inOwn := logIn("ann", "own")
	expectIn(t, inOwn, "TABLE live.fed", denied)
	expectIn(t, inOwn, "GRANT USAGE ON SCHEMA live TO ann", denied)

	must(ann.Exec(t.Context(), "BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE live.fed"))
	must(admin.Exec(t.Context(), "REVOKE SELECT ON live.fed FROM ann"))
	expectIn(t, ann, "TABLE live.fed", denied)
	must(admin.Exec(t.Context(), "GRANT SELECT ON live.fed TO bob; DROP OWNED BY bob; DROP ROLE bob"))
}

// A view reads with its owner's rights, so its user's search path must not choose what it reads.
func TestAViewKeepsToTheProviderThatItNamed(t *testing.T) {
	p := new(watched)
	logIn := providing(t, p)
	must(logIn("dfd", "dfd").Exec(t.Context(), `SET search_path = other, public; CREATE VIEW v AS TABLE plain;
		CREATE ROLE ann LOGIN; GRANT SELECT ON public.v TO ann; GRANT USAGE ON SCHEMA live TO ann`))
	p.asked = nil
	ann := logIn("ann", "dfd")
	must(ann.Exec(t.Context(), "SET search_path = live"))
	expect(t, ann, "SELECT count(*) FROM public.v", "100")
	if p.asked != nil {
		t.Errorf("schema live was asked for %q", p.asked)
	}
}
