package flightsql

import (
	"strings"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	driver "github.com/apache/arrow-adbc/go/adbc/driver/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
	"github.com/dfd-sql/dfd/internal/testport"
)

// With no user the driver makes no handshake, but it sends back the token that it is offered.
func TestADBCWithoutAHandshakeKeepsToItsSession(t *testing.T) {
	address := testport.FreeAddress(t)
	node := nodes.Start(t, nodes.Options{Args: []string{"--flight-sql-listen", address}})[0]
	c := cluster{t: t, sql: node.Connect(t)}
	c.overPostgres("CREATE DATABASE staging")
	database := must(driver.NewDriver(memory.DefaultAllocator).NewDatabase(map[string]string{
		adbc.OptionKeyURI: "grpc://" + address, driver.OptionRPCCallHeaderPrefix + "database": "staging",
	}))
	defer database.Close()
	c.flight = must(database.Open(t.Context()))
	defer c.flight.Close()
	if got := must(c.overFlight(t.Context(), sqlOf("SELECT current_database()"))); got[0][0] != "staging" {
		t.Errorf("the database is %q", got)
	}

	must(c.overFlight(t.Context(), sqlOf("BEGIN")))
	c.overPostgres("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid()")
	c.await(t, "SELECT count(*) = 1 FROM pg_stat_activity")
	for range 2 {
		_, err := c.overFlight(t.Context(), sqlOf("SELECT 1"))
		if err == nil || !strings.Contains(err.Error(), "08003") {
			t.Errorf("after the session had ended, a query gave %v", err)
		}
	}
}
