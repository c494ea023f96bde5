package flightsql

import (
	"context"
	"encoding/base64"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"

	"github.com/dfd-sql/dfd"
)

// The ticket of each of these calls is its request.

func (s *service) GetFlightInfoCatalogs(_ context.Context, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.info(d, schema_ref.Catalogs, d.Cmd), nil
}

func (s *service) DoGetCatalogs(ctx context.Context) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	return s.answerQuery(ctx, schema_ref.Catalogs, "SELECT current_database() AS catalog_name")
}

func (s *service) GetFlightInfoSchemas(_ context.Context, _ flightsql.GetDBSchemas, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.info(d, schema_ref.DBSchemas, d.Cmd), nil
}

func (s *service) DoGetDBSchemas(ctx context.Context, r flightsql.GetDBSchemas) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	return s.answerQuery(ctx, schema_ref.DBSchemas, `
		SELECT catalog_name, schema_name AS db_schema_name
		FROM information_schema.schemata
		WHERE catalog_name = coalesce($1, catalog_name) AND schema_name LIKE coalesce($2, '%')
		ORDER BY schema_name`,
		r.GetCatalog(), r.GetDBSchemaFilterPattern())
}

func (s *service) GetFlightInfoTableTypes(_ context.Context, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.info(d, schema_ref.TableTypes, d.Cmd), nil
}

func (s *service) DoGetTableTypes(context.Context) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	return s.answer(schema_ref.TableTypes, []row{{"table_type": "SYSTEM TABLE"}, {"table_type": "TABLE"}, {"table_type": "VIEW"}})
}

func (s *service) GetFlightInfoTables(_ context.Context, r flightsql.GetTables, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.info(d, tablesSchema(r), d.Cmd), nil
}

func tablesSchema(r flightsql.GetTables) *arrow.Schema {
	if r.GetIncludeSchema() {
		return schema_ref.TablesWithIncludedSchema
	}
	return schema_ref.Tables
}

// tablesQuery leaves the system's tables out, as psql does, unless their type or schema is asked for.
const tablesQuery = `
	SELECT * FROM (
		SELECT table_catalog AS catalog_name, table_schema AS db_schema_name, table_name,
			CASE WHEN table_schema IN ('pg_catalog', 'information_schema') THEN 'SYSTEM TABLE'
				WHEN table_type = 'VIEW' THEN 'VIEW' ELSE 'TABLE' END AS table_type
		FROM information_schema.tables WHERE table_type <> 'LOCAL TEMPORARY') t
	WHERE catalog_name = coalesce($1, catalog_name) AND db_schema_name LIKE coalesce($2, '%') AND table_name LIKE coalesce($3, '%')
		AND coalesce(table_type = ANY ($4::text[]), table_type <> 'SYSTEM TABLE' OR $2 <> '%', false)
	ORDER BY db_schema_name, table_name`

func (s *service) DoGetTables(ctx context.Context, r flightsql.GetTables) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	var tables []row
	err := inspect(ctx, func(session *dfd.Session) (err error) {
		tables, err = collect(ctx, session, tablesQuery, r.GetCatalog(), r.GetDBSchemaFilterPattern(), r.GetTableNameFilterPattern(), r.GetTableTypes())
		if r.GetIncludeSchema() {
			for _, table := range tables {
				table["table_schema"] = base64.StdEncoding.EncodeToString(flight.SerializeSchema(columnsOf(ctx, session, table), s.Alloc))
			}
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return s.answer(tablesSchema(r), tables)
}

// columnsOf returns a table's columns as a query gets them. One that cannot be
// read has none, so that it does not keep the others from being listed.
func columnsOf(ctx context.Context, session *dfd.Session, table row) *arrow.Schema {
	statement, err := session.Prepare(ctx, "TABLE "+identifier(table["db_schema_name"])+"."+identifier(table["table_name"]))
	if err != nil {
		return arrow.NewSchema(nil, nil)
	}
	defer statement.Close()
	fields := statement.Schema().Fields()
	for i, field := range fields {
		typeName, _ := field.Metadata.GetValue(dfd.TypeKey)
		fields[i].Metadata = arrow.NewMetadata([]string{dfd.TypeKey, flightsql.TypeNameKey}, []string{typeName, typeName})
	}
	return arrow.NewSchema(fields, nil)
}
