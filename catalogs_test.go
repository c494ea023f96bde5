package dfd_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd"
)

// A scan that makes only some relations' rows must give what filtering all of them does.
func TestAFocusedCatalogScanMissesNoRow(t *testing.T) {
	s := connect(t, open(t, dfd.Options{}), asText)
	run(t, s, `CREATE SCHEMA other; CREATE TYPE mood AS ENUM ('sad'); CREATE DOMAIN plus AS int CHECK (VALUE > 0);
		CREATE TABLE parent (id serial PRIMARY KEY, m mood DEFAULT 'sad', p plus); CREATE INDEX ON parent (m);
		CREATE TABLE other.parent (id int REFERENCES public.parent, up int UNIQUE REFERENCES other.parent (up));
		CREATE VIEW _parent_view AS SELECT id FROM parent; CREATE POLICY open ON parent USING (true);
		COMMENT ON COLUMN parent.m IS 'a'; COMMENT ON CONSTRAINT parent_pkey ON parent IS 'b'; COMMENT ON SCHEMA other IS 'c'`)
	for table, columns := range map[string]string{
		"pg_class": "oid relname", "pg_attribute": "attrelid", "pg_attrdef": "adrelid", "pg_index": "indrelid indexrelid",
		"pg_constraint": "conrelid confrelid", "pg_sequence": "seqrelid", "pg_type": "oid typname typrelid",
		"pg_depend": "objid refobjid", "pg_description": "objoid", "pg_policy": "polrelid", "pg_rewrite": "ev_class",
		"pg_indexes": "tablename", "pg_policies": "tablename", "pg_stat_user_indexes": "relname relid",
		"information_schema.columns": "table_name", "information_schema.constraint_column_usage": "table_name",
		"information_schema.view_column_usage": "table_name",
	} {
		for column := range strings.FieldsSeq(columns) {
			wanted := `r::text ~ 'parent|mood|plus|[(,]16\d\d\d[,)]'`
			values := ask(t, s, fmt.Sprintf("SELECT DISTINCT %s FROM %s r WHERE %s", column, table, wanted))
			for value := range strings.SplitSeq(values, ", ") {
				query := "SELECT r::text FROM %s r WHERE %s = '%s' ORDER BY 1"
				whole := ask(t, s, fmt.Sprintf(query, "(SELECT * FROM "+table+" LIMIT 1000000)", column, value))
				if !strings.HasPrefix(whole, "(") {
					t.Errorf("%s has no row where %s is %s: %s", table, column, value, whole)
				}
				expect(t, s, fmt.Sprintf(query, table, column, value), whole)
			}
		}
	}
}

func TestOneTablesColumnsReadNoOtherTablesRows(t *testing.T) {
	s := connect(t, open(t, dfd.Options{}), asText)
	var script strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&script, "CREATE TABLE t_%d (id int PRIMARY KEY, a text DEFAULT 'x');", i)
	}
	run(t, s, script.String())
	read := regexp.MustCompile(`read (\d+) row`)
	for _, query := range []string{
		"SELECT column_name FROM information_schema.columns WHERE table_name = 't_500'",
		"SELECT attname FROM pg_attribute WHERE attrelid = 't_500'::regclass",
		`SELECT attname, typname, adbin FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid
			JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid
			LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
			WHERE n.nspname = 'public' AND c.relname LIKE 't_500'`,
	} {
		expect(t, s, "SELECT count(*) FROM ("+query+") q", "2")
		explained := ask(t, s, "EXPLAIN ANALYZE "+query)
		for _, match := range read.FindAllStringSubmatch(explained, -1) {
			if must(strconv.Atoi(match[1])) >= 1000 {
				t.Errorf("%s\n%s", query, explained)
			}
		}
	}
}
