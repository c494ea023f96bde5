// Package superset_test drives a real Apache Superset through its REST API.
package superset_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

const sales = `sold_at,shop,amount
2024-01-05 10:00:00,north,10
2024-01-31 23:59:59,south,5
2024-02-01 00:00:00,north,7
2024-04-15 12:00:00,north,1
2024-04-16 12:00:00,south,2
`

// startWarehouse returns the URI with which Superset connects as a role that can only read.
func startWarehouse(t *testing.T) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "sales.csv")
	if err := os.WriteFile(file, []byte(sales), 0o600); err != nil {
		t.Fatal(err)
	}
	certificate, key := nodes.Certificate(t)
	cluster := nodes.Start(t, nodes.Options{Count: 3, Password: "secret", Args: []string{"--tls-cert", certificate, "--tls-key", key}})
	if _, err := cluster[0].Connect(t).Exec(t.Context(), `
		CREATE EXTERNAL TABLE sales STORED AS csv LOCATION '`+file+`';
		CREATE TABLE shops (name text PRIMARY KEY);
		CREATE VIEW northern AS SELECT * FROM sales WHERE shop = 'north';
		CREATE ROLE superset LOGIN PASSWORD 'readonly';
		GRANT SELECT ON ALL TABLES IN SCHEMA public TO superset`); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("postgresql://superset:readonly@%s/dfd?sslmode=verify-full&sslrootcert=%s", cluster[1].SQL, certificate)
}

type created struct{ ID int }

func TestChartByMonth(t *testing.T) {
	uri, s := startWarehouse(t), startSuperset(t)
	database := call[created](t, s, http.MethodPost, "database/",
		fmt.Sprintf(`{"database_name": "dfd", "sqlalchemy_uri": %q, "expose_in_sqllab": true, "allow_dml": true}`, uri))

	type table struct{ Value, Type string }
	tables := call[struct{ Result []table }](t, s, http.MethodGet, fmt.Sprintf("database/%d/tables/?q=(schema_name:public)", database.ID), "")
	if want := []table{{"northern", "view"}, {"sales", "table"}, {"shops", "table"}}; !slices.Equal(tables.Result, want) {
		t.Errorf("the tables are %v, want %v", tables.Result, want)
	}

	dataset := call[created](t, s, http.MethodPost, "dataset/", fmt.Sprintf(`{"database": %d, "schema": "public", "table_name": "sales"}`, database.ID))
	type point struct {
		Month float64 `json:"sold_at"` // in milliseconds
		Total float64
	}
	chart := call[struct{ Result []struct{ Data []point } }](t, s, http.MethodPost, "chart/data", fmt.Sprintf(`{
		"datasource": {"id": %d, "type": "table"},
		"queries": [{
			"columns": [{"columnType": "BASE_AXIS", "expressionType": "SQL", "sqlExpression": "sold_at", "label": "sold_at", "timeGrain": "P1M"}],
			"metrics": [{"expressionType": "SIMPLE", "aggregate": "SUM", "column": {"column_name": "amount"}, "label": "total"}],
			"filters": [{"col": "sold_at", "op": "TEMPORAL_RANGE", "val": "2024-01-01 : 2025-01-01"}],
			"orderby": [["total", false]]
		}]}`, dataset.ID))
	month := func(m time.Month) float64 { return float64(time.Date(2024, m, 1, 0, 0, 0, 0, time.UTC).UnixMilli()) }
	if want := []point{{month(time.January), 15}, {month(time.February), 7}, {month(time.April), 3}}; len(chart.Result) != 1 || !slices.Equal(chart.Result[0].Data, want) {
		t.Errorf("the chart has %v, want %v", chart.Result, want)
	}

	answer, _ := s.send(t.Context(), http.MethodPost, "sqllab/execute/", fmt.Sprintf(`{"database_id": %d, "sql": "DELETE FROM shops"}`, database.ID))
	if !strings.Contains(string(answer), "permission denied for table shops") {
		t.Errorf("a write got %s", answer)
	}
}
