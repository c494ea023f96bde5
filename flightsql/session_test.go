package flightsql_test

import (
	"context"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"github.com/dfd-sql/dfd/flightsql"
)

func (c client) withToken() client {
	c.ctx = must(c.Client.Client.AuthenticateBasicToken(c.ctx, "dfd", ""))
	return c
}

func TestATokenHasOneSessionOnAllItsConnections(t *testing.T) {
	s := serve(t, "", flightsql.Options{})
	first, second := s.dial().withToken(), s.dial()
	second.ctx = first.ctx
	first.exec("SET application_name = 'shared'; CREATE TABLE t (a int)")
	second.expect("shared")(second.Execute(second.ctx, "SHOW application_name"))

	first.exec("BEGIN; INSERT INTO t VALUES (1)")
	_, err := second.ExecuteUpdate(second.ctx, "COMMIT")
	expectFailure(t, err, codes.FailedPrecondition, "55000")
	first.Close()
	s.await("SELECT count(*) = 1 AND NOT EXISTS (TABLE t) FROM pg_stat_activity")
	_, err = second.ExecuteUpdate(second.ctx, "COMMIT")
	expectFailure(t, err, codes.FailedPrecondition, "08003")
}

func TestAClosedSessionStaysClosed(t *testing.T) {
	c := serve(t, "", flightsql.Options{}).dial().withToken()
	must(c.CloseSession(c.ctx, &flight.CloseSessionRequest{}))
	_, err := c.query("SELECT 1")
	expectFailure(t, err, codes.FailedPrecondition, "08003")
}

func TestCommittingAFailedTransactionFails(t *testing.T) {
	c := serve(t, "", flightsql.Options{}).dial()
	c.exec("CREATE TABLE t (a int)")
	for _, commit := range []func() error{
		func() error { _, err := c.ExecuteUpdate(c.ctx, "/* a * b */ -- c\n commit; SELECT 1"); return err },
		func() error { _, err := c.query("END"); return err },
	} {
		c.exec("BEGIN; INSERT INTO t VALUES (1)")
		_, err := c.query("TABLE nowhere")
		expectFailure(t, err, codes.NotFound, "42P01")
		expectFailure(t, commit(), codes.FailedPrecondition, "25P02")
		c.expect("0")(c.Execute(c.ctx, "SELECT count(*) FROM t"))
	}
}

func TestAWriteThatReturnsRowsRunsExactlyOnce(t *testing.T) {
	c := serve(t, "", flightsql.Options{}).dial()
	c.exec("CREATE TABLE t (a int)")
	unread := must(c.Execute(c.ctx, "INSERT INTO t VALUES (1) RETURNING a"))
	c.expect("2")(c.Execute(c.ctx, "WITH w AS (INSERT INTO t VALUES (2) RETURNING a) TABLE w"))
	c.expect()(c.Execute(c.ctx, "DELETE FROM t WHERE a = 0 RETURNING a"))
	c.expect("1", "2")(c.Execute(c.ctx, "TABLE t ORDER BY a"))

	c.expect("1")(unread, nil)
	_, err := c.fetch(unread, nil)
	expectFailure(t, err, codes.FailedPrecondition, "55000")
	c.expect("2")(c.Execute(c.ctx, "SELECT count(*) FROM t"))
}

func TestASpareSessionNeverChangesAnAnswer(t *testing.T) {
	c := serve(t, "", flightsql.Options{}).dial()
	occupy := func() context.CancelFunc {
		ctx, cancel := context.WithCancel(c.ctx)
		must(c.DoGet(ctx, must(c.Execute(ctx, endless)).Endpoint[0].Ticket))
		return cancel
	}
	release := occupy()
	_, err := c.query("SELECT set_config('app.tenant', 'a', false)")
	expectFailure(t, err, codes.FailedPrecondition, "55000")
	release()

	c.exec("CREATE TABLE t AS SELECT 'lasting' AS kind; CREATE TEMP TABLE t AS SELECT 'temporary' AS kind")
	ticket := must(c.Execute(c.ctx, "TABLE t"))
	time.AfterFunc(300*time.Millisecond, occupy())
	c.expect("temporary")(ticket, nil)
}

func TestChoosingADatabase(t *testing.T) {
	s := serve(t, "", flightsql.Options{})
	must(s.admin.Exec(t.Context(), "CREATE DATABASE staging"))
	in := func(c client, database string) client {
		c.ctx = metadata.AppendToOutgoingContext(c.ctx, "database", database)
		return c
	}
	choose := func(c client, database string) error {
		options := must(flight.NewSessionOptionValues(map[string]any{"catalog": database, "TimeZone": "Asia/Tokyo"}))
		_, err := c.SetSessionOptions(c.ctx, &flight.SetSessionOptionsRequest{SessionOptions: options})
		return err
	}
	chosen := in(s.dial(), "dfd").withToken()
	if err := choose(chosen, "staging"); err != nil {
		t.Fatal(err)
	}
	for _, c := range []client{
		in(s.dial(), "staging"), in(s.dial(), "staging").withToken(), in(s.dial().withToken(), "staging"), chosen,
	} {
		c.expect("staging")(c.Execute(c.ctx, "SELECT current_database()"))
		c.expect("staging")(c.GetCatalogs(c.ctx))
	}
	chosen.expect("Asia/Tokyo")(chosen.Execute(chosen.ctx, "SHOW TimeZone"))
	expectFailure(t, choose(chosen, "dfd"), codes.FailedPrecondition, "55000")

	_, err := in(s.dial(), "nowhere").query("SELECT 1")
	expectFailure(t, err, codes.NotFound, "3D000")
	expectFailure(t, choose(s.dial(), "nowhere"), codes.NotFound, "3D000")
}
