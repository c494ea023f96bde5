package dfd_test

import (
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
)

func TestAnExportedSnapshotIsReadOnAnyNode(t *testing.T) {
	c := startCluster(t, 2, noExtension)
	exporter, writer := connect(t, c.engines[0], asText), connect(t, c.engines[1], asText)
	run(t, writer, "CREATE TABLE t AS SELECT 1 AS a")
	run(t, exporter, "BEGIN ISOLATION LEVEL REPEATABLE READ")
	importing := "SET TRANSACTION SNAPSHOT '" + ask(t, exporter, "SELECT pg_export_snapshot()") + "'"
	run(t, writer, "UPDATE t SET a = 2; CREATE TABLE later ()")

	for _, engine := range c.engines {
		s := connect(t, engine, asText)
		run(t, s, "BEGIN ISOLATION LEVEL REPEATABLE READ")
		run(t, s, importing)
		expect(t, s, "SELECT a, to_regclass('later') IS NULL FROM t", "1 t")
		expectCode(t, s, "UPDATE t SET a = 3", pgerror.SerializationFailure)
		run(t, s, "ROLLBACK")
		expectCode(t, s, "BEGIN; "+importing, pgerror.FeatureNotSupported)
		run(t, s, "ROLLBACK")
		expectCode(t, s, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; "+importing, pgerror.ActiveTransaction)
	}
	run(t, exporter, "COMMIT")
	expectCode(t, writer, "BEGIN ISOLATION LEVEL REPEATABLE READ; "+importing, pgerror.UndefinedObject)
}
