package dfd_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/restmock"
	"github.com/dfd-sql/dfd/internal/s3mock"
)

func (l *lakehouse) schemaWith(name, options string) string {
	return "CREATE EXTERNAL SCHEMA " + name + " STORED AS iceberg LOCATION '" + l.URL + "' OPTIONS (namespace 'sales', " + options + ")"
}

// demand makes the catalog refuse the requests that lack a proof, and quote what they had.
func (l *lakehouse) demand(isValid func(authorization string) bool) {
	l.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if given := r.Header.Get("Authorization"); !isValid(given) {
			http.Error(w, fmt.Sprintf(`{"error": {"message": "no good: %s"}}`, given), http.StatusUnauthorized)
			return
		}
		serve(w, r)
	})
}

func TestARESTCatalogIsListedInPages(t *testing.T) {
	l := startLakehouse(t, 1)
	for _, name := range []string{"a", `"B c/d"`, "e", "f", "g"} {
		l.run(l.one, "CREATE TABLE sales."+name+" (n int)")
	}
	l.expect("SELECT table_name FROM information_schema.tables WHERE table_schema = 'sales'", "B c/d, a, e, f, g")
	l.expect(`SELECT count(*) FROM sales."B c/d"`, "0")
	for sql, want := range map[string]string{
		"CREATE EXTERNAL SCHEMA absent STORED AS iceberg LOCATION '" + l.URL + "'":      "3F000",
		"CREATE EXTERNAL SCHEMA x STORED AS iceberg LOCATION '" + l.URL + "/elsewhere'": "42704",
		"CREATE EXTERNAL SCHEMA x STORED AS iceberg LOCATION '/a/folder'":               "22023",
		l.schemaWith("x", "token 'abc'"):                                                "22023",
		l.schemaWith("x", "token_env 'a.b.c'"):                                          "22023",
		l.schemaWith("x", `"vended.s3.access-key-id" 'abc'`):                            "22023",
		l.schemaWith("x", "token_env 'DFD_TEST_UNSET'"):                                 "42704",
	} {
		expectIn(t, l.one, sql, want)
	}
}

func TestAnotherLetterCaseDoesNotEvadeAGrant(t *testing.T) {
	l := startLakehouse(t, 1)
	l.run(l.one, "CREATE TABLE sales.pay AS SELECT 1 n", "CREATE ROLE ann LOGIN", "GRANT USAGE ON SCHEMA sales TO ann",
		"GRANT ALL ON ALL TABLES IN SCHEMA sales TO ann", "REVOKE ALL ON sales.pay FROM ann")
	l.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		r.URL.Path = strings.ToLower(r.URL.Path)
		serve(w, r)
	})
	ann := connect(t, l.engines[0], dfd.SessionOptions{User: "ann"})
	expectIn(t, ann, "TABLE sales.pay", "42501")
	for _, sql := range []string{`TABLE sales."PAY"`, `DELETE FROM sales."Pay"`, `TRUNCATE sales."Pay"`} {
		expectIn(t, ann, sql, "42P01")
	}
}

func TestARESTCatalogTakesATokenOrASignature(t *testing.T) {
	s3mock.Start(t)
	l := startLakehouse(t, 1)
	l.demand(func(given string) bool { return given == "Bearer right" })
	t.Setenv("LAKE_TOKEN", "a-wrong-token")
	if got := ask(t, l.one, l.schemaWith("x", "token_env 'LAKE_TOKEN'")); !strings.HasPrefix(got, "42501") || strings.Contains(got, "a-wrong-token") {
		t.Errorf("a wrong token gave %s", got)
	}
	t.Setenv("LAKE_TOKEN", "right")
	l.run(l.one, l.schemaWith("x", "token_env 'LAKE_TOKEN'"))

	l.demand(func(given string) bool {
		return strings.HasPrefix(given, "AWS4-HMAC-SHA256 Credential="+s3mock.AccessKey) && strings.Contains(given, "/eu-west-1/glue/")
	})
	l.run(l.one, l.schemaWith("y", "signing_name 'glue', signing_region 'eu-west-1'"), "CREATE TABLE y.t AS SELECT 1")
}

func TestAnOAuth2TokenIsRenewed(t *testing.T) {
	l := startLakehouse(t, 1)
	t.Setenv("LAKE_CLIENT", "me:my:secret")
	var issued, valid atomic.Int32
	var life atomic.Value
	life.Store("3600")
	l.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		switch {
		case r.URL.Path == "/v1/oauth/tokens" && r.FormValue("client_id")+" "+r.FormValue("client_secret") == "me my:secret":
			valid.Store(issued.Add(1))
			fmt.Fprintf(w, `{"access_token": "t%d", "expires_in": %s}`, valid.Load(), life.Load())
		case r.Header.Get("Authorization") == fmt.Sprint("Bearer t", valid.Load()):
			serve(w, r)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	expectTokens := func(want int32, statements ...string) {
		t.Helper()
		if l.run(l.one, statements...); issued.Load() != want {
			t.Errorf("after %s, %d tokens have been issued, want %d", statements, issued.Load(), want)
		}
	}
	expectTokens(1, l.schemaWith("x", "credential_env 'LAKE_CLIENT'"), "CREATE TABLE x.t AS SELECT 1", "TABLE x.t")
	valid.Store(-1)
	life.Store("1e-9")
	expectTokens(3, "TABLE x.t", "TABLE x.t") // The first is refused, and the second has ended.
	t.Setenv("LAKE_CLIENT", "me:wrong")
	expectIn(t, l.one, "TABLE x.t", "42501")
}

func TestVendedCredentialsReachTheWorkersAndNoUser(t *testing.T) {
	store := s3mock.Start(t)
	const key, secret, token = "vended-key", "vended-secret", "vended-token"
	store.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if !strings.Contains(r.Header.Get("Authorization"), key) || r.Header.Get("X-Amz-Security-Token") != token {
			s3mock.Fail(w, http.StatusForbidden, "AccessDenied")
			return
		}
		r.Header.Set("Authorization", strings.Replace(r.Header.Get("Authorization"), key, s3mock.AccessKey, 1))
		serve(w, r)
	})
	l := startLakehouse(t, 3)
	l.Server = restmock.Start(t, "s3a://"+s3mock.Bucket+"/tables")
	l.Vend(map[string]string{"s3.access-key-id": key, "s3.secret-access-key": secret, "s3.session-token": token})
	l.run(l.one, l.schemaWith("x", "endpoint '"+store.URL+"'"), "CREATE TABLE own AS SELECT generate_series(1, 9000) n",
		"CREATE TABLE x.t AS TABLE own", "UPDATE x.t SET n = 0 WHERE n > 3 AND n < 9000", "CREATE VIEW v AS TABLE x.t")
	expect(t, l.other, "SELECT sum(n) FROM v", "9006")
	for _, sql := range []string{"EXPLAIN (ANALYZE, VERBOSE) UPDATE x.t SET n = 1 WHERE n = 2", "SELECT pg_get_viewdef('v'::regclass)"} {
		if got := ask(t, l.one, sql); strings.Contains(got, "vended") {
			t.Errorf("%s shows %s", sql, got)
		}
	}
	l.Vend(nil)
	expectIn(t, l.one, "SELECT sum(n) FROM v", "42501")
}

func TestARESTCatalogCannotLeadOutOfTheAllowedPaths(t *testing.T) {
	inside, outside := t.TempDir(), t.TempDir()
	l := &lakehouse{T: t, Server: restmock.Start(t, inside)}
	s := connect(t, open(t, dfd.Options{AllowPaths: []string{l.URL, inside}}), asText)
	l.run(s, l.schemaWith("x", "warehouse 'w'"), "CREATE TABLE x.t AS SELECT 1 n",
		`ALTER TABLE x.t SET ("write.data.path" = '`+outside+`')`)
	expectIn(t, s, "INSERT INTO x.t VALUES (2)", "42501")
	l.Put("t", strings.ReplaceAll(l.Metadata("t"), inside, outside))
	expectIn(t, s, "TABLE x.t", "42501")
	other := restmock.Start(t, inside)
	expectIn(t, s, l.schemaWith("y", "credential_env 'HOME', oauth2_server_uri '"+other.URL+"'"), "42501")
}
