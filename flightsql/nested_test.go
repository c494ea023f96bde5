package flightsql_test

import (
	"testing"

	"github.com/dfd-sql/dfd/flightsql"
)

func TestNestedColumnsAreStructsListsAndMaps(t *testing.T) {
	c := serve(t, "", flightsql.Options{}).dial()
	c.expect(
		`{"country":"DE","lat":52.5} [{"price":"9.9","quantity":2,"sku":"A-1"}] [{"key":"campaign","value":"spring"}]`,
		"(null) [] []",
	)(c.Execute(c.ctx, "SELECT * FROM '../docs/testdata/data/visits.parquet'"))
}
