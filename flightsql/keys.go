package flightsql

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"
)

func (s *service) GetFlightInfoPrimaryKeys(_ context.Context, _ flightsql.TableRef, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.info(d, schema_ref.PrimaryKeys, d.Cmd), nil
}

func (s *service) DoGetPrimaryKeys(ctx context.Context, table flightsql.TableRef) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	return s.answerQuery(ctx, schema_ref.PrimaryKeys, `
		SELECT current_database() AS catalog_name, n.nspname AS db_schema_name, t.relname AS table_name,
			a.attname AS column_name, key_sequence, c.conname AS key_name
		FROM pg_catalog.pg_constraint c
		CROSS JOIN unnest(c.conkey) WITH ORDINALITY AS k (attnum, key_sequence)
		JOIN pg_catalog.pg_class t ON t.oid = c.conrelid
		JOIN pg_catalog.pg_namespace n ON n.oid = t.relnamespace
		JOIN pg_catalog.pg_attribute a ON a.attrelid = t.oid AND a.attnum = k.attnum
		WHERE c.contype = 'p' AND n.nspname = coalesce($1, n.nspname) AND t.relname = $2
		ORDER BY db_schema_name, key_sequence`,
		table.DBSchema, table.Table)
}

func (s *service) GetFlightInfoImportedKeys(_ context.Context, _ flightsql.TableRef, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.info(d, schema_ref.ImportedKeys, d.Cmd), nil
}

func (s *service) DoGetImportedKeys(ctx context.Context, table flightsql.TableRef) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	return s.DoGetCrossReference(ctx, flightsql.CrossTableRef{FKRef: table})
}

func (s *service) GetFlightInfoExportedKeys(_ context.Context, _ flightsql.TableRef, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.info(d, schema_ref.ExportedKeys, d.Cmd), nil
}

func (s *service) DoGetExportedKeys(ctx context.Context, table flightsql.TableRef) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	return s.DoGetCrossReference(ctx, flightsql.CrossTableRef{PKRef: table})
}

func (s *service) GetFlightInfoCrossReference(_ context.Context, _ flightsql.CrossTableRef, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.info(d, schema_ref.CrossReference, d.Cmd), nil
}

// DoGetCrossReference lists foreign keys. A side with no table matches any.
// Flight SQL numbers the actions cascade, restrict, set null, no action and set default from 0.
func (s *service) DoGetCrossReference(ctx context.Context, r flightsql.CrossTableRef) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	return s.answerQuery(ctx, schema_ref.CrossReference, `
		SELECT current_database() AS pk_catalog_name, pn.nspname AS pk_db_schema_name, pt.relname AS pk_table_name, pa.attname AS pk_column_name,
			current_database() AS fk_catalog_name, fn.nspname AS fk_db_schema_name, ft.relname AS fk_table_name, fa.attname AS fk_column_name,
			key_sequence, c.conname AS fk_key_name,
			(SELECT min(p.conname::text) FROM pg_catalog.pg_constraint p
				WHERE p.conrelid = c.confrelid AND p.conkey = c.confkey AND p.contype IN ('p', 'u')) AS pk_key_name,
			strpos('crnad', c.confupdtype::text) - 1 AS update_rule, strpos('crnad', c.confdeltype::text) - 1 AS delete_rule
		FROM pg_catalog.pg_constraint c
		CROSS JOIN unnest(c.confkey, c.conkey) WITH ORDINALITY AS k (pk, fk, key_sequence)
		JOIN pg_catalog.pg_class pt ON pt.oid = c.confrelid
		JOIN pg_catalog.pg_namespace pn ON pn.oid = pt.relnamespace
		JOIN pg_catalog.pg_attribute pa ON pa.attrelid = pt.oid AND pa.attnum = k.pk
		JOIN pg_catalog.pg_class ft ON ft.oid = c.conrelid
		JOIN pg_catalog.pg_namespace fn ON fn.oid = ft.relnamespace
		JOIN pg_catalog.pg_attribute fa ON fa.attrelid = ft.oid AND fa.attnum = k.fk
		WHERE c.contype = 'f' AND pn.nspname = coalesce($1, pn.nspname) AND $2::text IN ('', pt.relname)
			AND fn.nspname = coalesce($3, fn.nspname) AND $4::text IN ('', ft.relname)
		ORDER BY pk_db_schema_name, pk_table_name, fk_db_schema_name, fk_table_name, fk_key_name, key_sequence`,
		r.PKRef.DBSchema, r.PKRef.Table, r.FKRef.DBSchema, r.FKRef.Table)
}
