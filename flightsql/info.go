package flightsql

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql/schema_ref"

	"github.com/dfd-sql/dfd"
)

// describeServer sets what GetSqlInfo answers.
func (s *service) describeServer() error {
	return errors.Join(
		s.RegisterSqlInfo(flightsql.SqlInfoFlightSqlServerName, "dfd"),
		s.RegisterSqlInfo(flightsql.SqlInfoFlightSqlServerVersion, dfd.Version()),
		s.RegisterSqlInfo(flightsql.SqlInfoFlightSqlServerArrowVersion, arrow.PkgVersion),
		s.RegisterSqlInfo(flightsql.SqlInfoFlightSqlServerReadOnly, false),
		s.RegisterSqlInfo(flightsql.SqlInfoFlightSqlServerSql, true),
		s.RegisterSqlInfo(flightsql.SqlInfoFlightSqlServerSubstrait, true),
		s.RegisterSqlInfo(flightsql.SqlInfoFlightSqlServerSubstraitMinVersion, "0.30.0"),
		s.RegisterSqlInfo(flightsql.SqlInfoFlightSqlServerSubstraitMaxVersion, "0.85.0"),
		s.RegisterSqlInfo(flightsql.SqlInfoFlightSqlServerCancel, true),
		// This is about Flight SQL's own calls for transactions. BEGIN and COMMIT work.
		s.RegisterSqlInfo(flightsql.SqlInfoFlightSqlServerTransaction, int32(flightsql.SqlTransactionNone)),
		s.RegisterSqlInfo(flightsql.SqlInfoFlightSqlServerBulkIngestion, false),
		s.RegisterSqlInfo(flightsql.SqlInfoDDLCatalog, false),
		s.RegisterSqlInfo(flightsql.SqlInfoDDLSchema, true),
		s.RegisterSqlInfo(flightsql.SqlInfoDDLTable, true),
		s.RegisterSqlInfo(flightsql.SqlInfoIdentifierQuoteChar, `"`),
		s.RegisterSqlInfo(flightsql.SqlInfoIdentifierCase, int32(flightsql.SqlCaseSensitivityLowerCase)),
		s.RegisterSqlInfo(flightsql.SqlInfoNullOrdering, int32(flightsql.SqlNullOrderingSortHigh)),
		s.RegisterSqlInfo(flightsql.SqlInfoSearchStringEscape, `\`),
		s.RegisterSqlInfo(flightsql.SqlInfoSchemaTerm, "schema"),
		s.RegisterSqlInfo(flightsql.SqlInfoCatalogTerm, "database"),
	)
}

func (s *service) GetFlightInfoXdbcTypeInfo(_ context.Context, _ flightsql.GetXdbcTypeInfo, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.info(d, schema_ref.XdbcTypeInfo, d.Cmd), nil
}

// DoGetXdbcTypeInfo lists the types that ODBC and JDBC have a number for. Each is nullable (1) and searchable (3).
func (s *service) DoGetXdbcTypeInfo(ctx context.Context, r flightsql.GetXdbcTypeInfo) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	return s.answerQuery(ctx, schema_ref.XdbcTypeInfo, `
		SELECT type_name, data_type, data_type AS sql_data_type, column_size, quote AS literal_prefix, quote AS literal_suffix,
			1 AS nullable, data_type IN (1, 12) AS case_sensitive, 3 AS searchable, false AS fixed_prec_scale
		FROM (VALUES
			('boolean', -7, 1, NULL), ('smallint', 5, 5, NULL), ('integer', 4, 10, NULL), ('bigint', -5, 19, NULL),
			('numeric', 2, 1000, NULL), ('real', 7, 8, NULL), ('double precision', 8, 17, NULL),
			('character', 1, 10485760, ''''), ('character varying', 12, 10485760, ''''), ('text', 12, NULL, ''''), ('bytea', -3, NULL, ''''),
			('date', 91, NULL, ''''), ('time', 92, NULL, ''''), ('timestamp', 93, NULL, ''''), ('timestamptz', 93, NULL, ''''),
			('interval', 10, NULL, '''')) AS t (type_name, data_type, column_size, quote)
		WHERE data_type = coalesce($1, data_type)
		ORDER BY data_type, type_name`,
		r.GetDataType())
}
