package flightsql_test

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	arrowsql "github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/flightsql"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

const endless = "SELECT * FROM generate_series(1, 1000000000000)"

type server struct {
	t       *testing.T
	address string
	// admin is a superuser's session that does not go through the server.
	admin *dfd.Session
}

func serve(t *testing.T, password string, options flightsql.Options) server {
	engine := must(dfd.Open(t.Context(), dfd.Options{Warehouse: t.TempDir(), Password: password}))
	s := server{t: t, admin: must(engine.NewSession(t.Context(), dfd.SessionOptions{}))}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s.address = listener.Addr().String()
	done := make(chan error)
	go func() { done <- flightsql.Serve(t.Context(), listener, engine, options) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
		s.admin.Close()
		engine.Close()
	})
	return s
}

// await waits until a query of the admin's gives true.
func (s server) await(condition string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if got := must(lines(must(s.admin.Query(s.t.Context(), condition)))); slices.Equal(got, []string{"true"}) {
			return
		} else if time.Now().After(deadline) {
			s.t.Fatalf("%s gives %q", condition, got)
		}
	}
}

type client struct {
	*arrowsql.Client
	t   *testing.T
	ctx context.Context
}

func (s server) dial() client { return s.dialWith(insecure.NewCredentials()) }

func (s server) dialWith(transport credentials.TransportCredentials) client {
	c := must(arrowsql.NewClient(s.address, nil, nil, grpc.WithTransportCredentials(transport)))
	s.t.Cleanup(func() { c.Close() })
	return client{c, s.t, s.t.Context()}
}

func (c client) exec(sql string) int64 { return must(c.ExecuteUpdate(c.ctx, sql)) }

func (c client) fetch(info *flight.FlightInfo, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	reader, err := c.DoGet(c.ctx, info.Endpoint[0].Ticket)
	if err != nil {
		return nil, err
	}
	if promised := must(flight.DeserializeSchema(info.Schema, memory.DefaultAllocator)); !promised.Equal(reader.Schema()) {
		c.t.Errorf("the schema was to be %v, and is %v", promised, reader.Schema())
	}
	return lines(reader)
}

func (c client) query(sql string) ([]string, error) { return c.fetch(c.Execute(c.ctx, sql)) }

// expect returns a function that checks the rows of a result.
func (c client) expect(want ...string) func(*flight.FlightInfo, error) {
	return func(info *flight.FlightInfo, err error) {
		c.t.Helper()
		if got, err := c.fetch(info, err); err != nil || !slices.Equal(got, want) {
			c.t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func lines(reader array.RecordReader) (found []string, _ error) {
	defer reader.Release()
	for reader.Next() {
		for i := range int(reader.RecordBatch().NumRows()) {
			var values []string
			for _, column := range reader.RecordBatch().Columns() {
				values = append(values, column.ValueStr(i))
			}
			found = append(found, strings.Join(values, " "))
		}
	}
	return found, reader.Err()
}

func expectFailure(t *testing.T, err error, code codes.Code, sqlstate string) {
	t.Helper()
	if status.Code(err) != code || !strings.Contains(err.Error(), "(SQLSTATE "+sqlstate+")") {
		t.Errorf("got %v, want %s with %s", err, code, sqlstate)
	}
}

func record(schema *arrow.Schema, rows string) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	return must(batch, err)
}

func TestStatements(t *testing.T) {
	c := serve(t, "", flightsql.Options{}).dial()
	if n := c.exec("CREATE TABLE t (a int, b text); INSERT INTO t VALUES (1, 'x'), (2, NULL)"); n != 2 {
		t.Errorf("%d rows were inserted", n)
	}
	c.expect("1 x", "2 (null)")(c.Execute(c.ctx, "TABLE t ORDER BY a"))
	c.expect()(c.Execute(c.ctx, "TABLE t LIMIT 0"))
	c.expect()(c.Execute(c.ctx, ""))

	// A statement with no columns runs once, however often its ticket is used.
	info := must(c.Execute(c.ctx, "UPDATE t SET a = a + 10"))
	c.expect("23")(c.Execute(c.ctx, "SELECT sum(a) FROM t"))
	c.expect()(info, nil)
	c.expect("23")(c.Execute(c.ctx, "SELECT sum(a) FROM t"))

	if got := must(c.query("SELECT repeat('x', 5000) || i FROM generate_series(1, 3000) i")); len(got) != 3000 {
		t.Errorf("%d of the wide rows came", len(got))
	}
	_, err := c.query("TABLE nowhere")
	expectFailure(t, err, codes.NotFound, "42P01")
	_, err = c.query("SELECT 1 / (i - 9000) FROM generate_series(1, 10000) i")
	expectFailure(t, err, codes.InvalidArgument, "22012")
	_, err = c.query("SELECT repeat('x', 100000)::int")
	expectFailure(t, err, codes.InvalidArgument, "22P02")
	_, err = c.DoGet(c.ctx, &flight.Ticket{Ticket: must(arrowsql.CreateStatementQueryTicket([]byte("SELECT 1")))})
	expectFailure(t, err, codes.InvalidArgument, "08P01")
}

func TestEachConnectionHasASession(t *testing.T) {
	s := serve(t, "", flightsql.Options{})
	c, other := s.dial(), s.dial()
	c.exec("SET application_name = 'mine'; CREATE TEMP TABLE scratch AS SELECT 1")
	c.exec("BEGIN; CREATE TABLE pending (a int)")
	c.expect("mine 1")(c.Execute(c.ctx, "SELECT current_setting('application_name'), * FROM scratch"))
	other.expect(" (null)")(other.Execute(c.ctx, "SELECT current_setting('application_name'), to_regclass('pending')"))

	options := must(flight.NewSessionOptionValues(map[string]any{"schema": "pg_catalog", "statement_timeout": int64(60000), "dfd.nothing": true}))
	if failed := must(other.SetSessionOptions(c.ctx, &flight.SetSessionOptionsRequest{SessionOptions: options})).Errors; len(failed) != 1 || failed["dfd.nothing"] == nil {
		t.Errorf("these options failed: %v", failed)
	}
	options = must(other.GetSessionOptions(c.ctx, &flight.GetSessionOptionsRequest{})).SessionOptions
	if options["schema"].GetStringValue() != "pg_catalog" || options["statement_timeout"].GetStringValue() != "1min" {
		t.Errorf("the options are %v", options)
	}

	s.await("SELECT count(*) = 3 FROM pg_stat_activity")
	must(other.CloseSession(c.ctx, &flight.CloseSessionRequest{}))
	must(c.DoGet(c.ctx, must(c.Execute(c.ctx, endless)).Endpoint[0].Ticket))
	c.Close()
	s.await("SELECT count(*) = 1 AND to_regclass('pending') IS NULL FROM pg_stat_activity")
}

func TestATerminatedSessionIsReportedOnce(t *testing.T) {
	s := serve(t, "", flightsql.Options{})
	c := s.dial()
	s.await("SELECT pg_terminate_backend(" + must(c.query("SELECT pg_backend_pid()"))[0] + ")")
	s.await("SELECT count(*) = 1 FROM pg_stat_activity")
	_, err := c.query("SELECT 1")
	expectFailure(t, err, codes.Unavailable, "57P01")
	c.expect("1")(c.Execute(c.ctx, "SELECT 1"))
}

func TestAQueryRunsWhileAnotherIsUnread(t *testing.T) {
	c := serve(t, "", flightsql.Options{}).dial()
	c.exec("SET dfd.dialect = mysql")
	must(c.DoGet(c.ctx, must(c.Execute(c.ctx, "SELECT generate_series(1, 1000000000000)")).Endpoint[0].Ticket))
	c.expect("3")(c.Execute(c.ctx, "SELECT 7 DIV 2"))
}

func TestCancellation(t *testing.T) {
	const idle = "SELECT count(*) = 1 FROM pg_stat_activity WHERE state = 'active'"
	s := serve(t, "", flightsql.Options{})
	c := s.dial()

	ctx, hangUp := context.WithCancel(c.ctx)
	must(c.DoGet(ctx, must(c.Execute(ctx, endless)).Endpoint[0].Ticket))
	hangUp()
	s.await(idle)

	info := must(c.Execute(c.ctx, endless))
	reader := must(c.DoGet(c.ctx, info.Endpoint[0].Ticket))
	must(s.dial().CancelFlightInfo(c.ctx, &flight.CancelFlightInfoRequest{Info: info}))
	c.exec("SET application_name = 'the session is free before the rows are read'")
	_, err := lines(reader)
	expectFailure(t, err, codes.Canceled, "57014")

	info = must(c.Execute(c.ctx, endless))
	must(c.CancelFlightInfo(c.ctx, &flight.CancelFlightInfoRequest{Info: info}))
	_, err = c.fetch(info, nil)
	expectFailure(t, err, codes.Canceled, "57014")
}

func TestPreparedStatements(t *testing.T) {
	c := serve(t, "", flightsql.Options{}).dial()
	c.exec("CREATE TABLE t (a bigint NOT NULL, b text)")
	insert := must(c.Prepare(c.ctx, "INSERT INTO t VALUES ($1, $2)"))
	insert.SetParameters(record(insert.ParameterSchema(), `[{"$1": 1, "$2": "it's"}, {"$1": 2, "$2": ""}, {"$1": 3}]`))
	if n := must(insert.ExecuteUpdate(c.ctx)); n != 3 {
		t.Errorf("%d rows were inserted", n)
	}
	insert.SetParameters(record(insert.ParameterSchema(), `[{"$1": 4}, {"$2": "fails, and takes the other with it"}]`))
	_, err := insert.ExecuteUpdate(c.ctx)
	expectFailure(t, err, codes.InvalidArgument, "23502")

	query := must(c.Prepare(c.ctx, "SELECT a, b FROM t WHERE a >= $1 ORDER BY a"))
	_, err = c.fetch(query.Execute(c.ctx))
	expectFailure(t, err, codes.InvalidArgument, "08P01")
	query.SetParameters(record(arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Uint8}}, nil), `[{"n": 3}, {"n": 1}]`))
	c.expect("3 (null)", "1 it's", "2 ", "3 (null)")(query.Execute(c.ctx))

	if n := must(must(c.Prepare(c.ctx, "DELETE FROM t")).ExecuteUpdate(c.ctx)); n != 3 {
		t.Errorf("%d rows were deleted", n)
	}
	closed := arrowsql.NewPreparedStatement(c.Client, query.Handle())
	if err := query.Close(c.ctx); err != nil {
		t.Fatal(err)
	}
	_, err = closed.Execute(c.ctx)
	expectFailure(t, err, codes.NotFound, "26000")
}

func readOf(table string) arrowsql.SubstraitPlan {
	var plan pb.Plan
	err := prototext.Unmarshal(fmt.Appendf(nil, "relations {root {input {read {named_table {names: %q}}}}}", table), &plan)
	return arrowsql.SubstraitPlan{Plan: must(proto.Marshal(must(&plan, err)))}
}

func TestSubstrait(t *testing.T) {
	c := serve(t, "", flightsql.Options{}).dial()
	c.exec("CREATE TABLE t AS SELECT 7 AS a")
	c.expect("7")(c.ExecuteSubstrait(c.ctx, readOf("t")))
	c.expect("7")(must(c.PrepareSubstrait(c.ctx, readOf("t"))).Execute(c.ctx))
	_, err := c.ExecuteSubstrait(c.ctx, arrowsql.SubstraitPlan{})
	expectFailure(t, err, codes.InvalidArgument, "22P03")
}

func TestCatalogCalls(t *testing.T) {
	c := serve(t, "", flightsql.Options{}).dial()
	c.exec(`CREATE SCHEMA shop; CREATE TABLE shop."Parent" (a int, b date, PRIMARY KEY (b, a));
		CREATE TABLE child (x date, y int, FOREIGN KEY (x, y) REFERENCES shop."Parent" (b, a)); CREATE VIEW v AS SELECT 1;
		SET dfd.dialect = mysql`)
	c.expect("dfd")(c.GetCatalogs(c.ctx))
	c.expect("dfd shop")(c.GetDBSchemas(c.ctx, &arrowsql.GetDBSchemasOpts{DbSchemaFilterPattern: new("s_o%")}))
	c.expect("SYSTEM TABLE", "TABLE", "VIEW")(c.GetTableTypes(c.ctx))
	c.expect("dfd public child TABLE", "dfd public v VIEW", "dfd shop Parent TABLE")(c.GetTables(c.ctx, &arrowsql.GetTablesOpts{}))
	c.expect("dfd public v VIEW")(c.GetTables(c.ctx, &arrowsql.GetTablesOpts{TableTypes: []string{"VIEW"}}))
	c.expect()(c.GetTables(c.ctx, &arrowsql.GetTablesOpts{Catalog: new("other")}))
	c.expect("dfd pg_catalog pg_class SYSTEM TABLE")(c.GetTables(c.ctx, &arrowsql.GetTablesOpts{DbSchemaFilterPattern: new("pg_catalog"), TableNameFilterPattern: new("pg_class")}))

	described := strings.Fields(must(c.fetch(c.GetTables(c.ctx, &arrowsql.GetTablesOpts{TableNameFilterPattern: new("P%"), IncludeSchema: true})))[0])
	schema := must(flight.DeserializeSchema(must(base64.StdEncoding.DecodeString(described[4])), memory.DefaultAllocator))
	if schema.NumFields() != 2 || schema.Field(1).Name != "b" || schema.Field(1).Type.ID() != arrow.DATE32 {
		t.Errorf("the table's schema is %v", schema)
	}

	parent, child := arrowsql.TableRef{DBSchema: new("shop"), Table: "Parent"}, arrowsql.TableRef{Table: "child"}
	c.expect("dfd shop Parent b 1 Parent_pkey", "dfd shop Parent a 2 Parent_pkey")(c.GetPrimaryKeys(c.ctx, parent))
	links := c.expect("dfd shop Parent b dfd public child x 1 child_x_y_fkey Parent_pkey 3 3", "dfd shop Parent a dfd public child y 2 child_x_y_fkey Parent_pkey 3 3")
	links(c.GetExportedKeys(c.ctx, parent))
	links(c.GetImportedKeys(c.ctx, child))
	links(c.GetCrossReference(c.ctx, parent, child))
	c.expect()(c.GetImportedKeys(c.ctx, parent))

	if got := must(c.fetch(c.GetXdbcTypeInfo(c.ctx, new(int32(4))))); len(got) != 1 || !strings.HasPrefix(got[0], "integer 4 10") {
		t.Errorf("type 4 is %q", got)
	}
	if got := must(c.fetch(c.GetSqlInfo(c.ctx, []arrowsql.SqlInfo{arrowsql.SqlInfoFlightSqlServerName}))); len(got) != 1 || !strings.Contains(got[0], "dfd") {
		t.Errorf("the server's name is %q", got)
	}
}

func TestPasswordsAndRights(t *testing.T) {
	s := serve(t, "secret", flightsql.Options{})
	must(s.admin.Exec(t.Context(), `CREATE TABLE open AS SELECT 1; CREATE TABLE hidden AS SELECT 2;
		CREATE ROLE ann LOGIN PASSWORD 'a:b'; GRANT SELECT ON open TO ann; CREATE ROLE staff NOLOGIN PASSWORD 'x'`))
	c := s.dial()
	with := func(c client, header string) client {
		c.ctx = metadata.AppendToOutgoingContext(t.Context(), "authorization", header)
		return c
	}
	for _, stranger := range []client{c, with(c, "Bearer AAAA"), with(c, "Digest x")} {
		_, err := stranger.GetCatalogs(stranger.ctx)
		expectFailure(t, err, codes.Unauthenticated, "28000")
	}
	for user, password := range map[string]string{"dfd": "wrong", "nobody": "secret", "staff": "x"} {
		if _, err := c.Client.Client.AuthenticateBasicToken(c.ctx, user, password); status.Code(err) != codes.Unauthenticated {
			t.Errorf("%s logged in with %v", user, err)
		}
	}

	root := with(c, "Basic "+base64.StdEncoding.EncodeToString([]byte("dfd:secret")))
	ticket := must(root.Execute(root.ctx, "TABLE hidden"))
	ann := c
	ann.ctx = must(c.Client.Client.AuthenticateBasicToken(c.ctx, "ann", "a:b"))
	ann.expect("ann 1")(ann.Execute(ann.ctx, "SELECT current_user, * FROM open"))
	ann.expect("dfd public open TABLE")(ann.GetTables(ann.ctx, &arrowsql.GetTablesOpts{}))
	_, err := ann.ExecuteSubstrait(ann.ctx, readOf("hidden"))
	expectFailure(t, err, codes.PermissionDenied, "42501")
	_, err = ann.fetch(ticket, nil)
	expectFailure(t, err, codes.PermissionDenied, "42501")

	// A token works on other connections, until the password changes.
	second, third := s.dial(), s.dial()
	second.ctx, third.ctx = ann.ctx, ann.ctx
	second.expect("ann")(second.Execute(second.ctx, "SELECT current_user"))
	root.exec("ALTER ROLE ann PASSWORD 'new'")
	_, err = third.query("SELECT 1")
	expectFailure(t, err, codes.Unauthenticated, "28P01")
}

func TestTLS(t *testing.T) {
	// The test server is started only for its certificate.
	web := httptest.NewTLSServer(nil)
	defer web.Close()
	s := serve(t, "", flightsql.Options{TLS: &tls.Config{Certificates: web.TLS.Certificates}})
	c := s.dialWith(credentials.NewTLS(web.Client().Transport.(*http.Transport).TLSClientConfig))
	c.expect("1")(c.Execute(c.ctx, "SELECT 1"))
	if _, err := s.dial().query("SELECT 1"); status.Code(err) != codes.Unavailable {
		t.Errorf("a client without TLS got %v", err)
	}
}
