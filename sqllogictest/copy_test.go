package sqllogictest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/dfd-sql/dfd/internal/s3mock"
	"github.com/dfd-sql/dfd/sqllogictest/internal/runner"
	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/inmem"
)

// The script needs a folder of its own, which DIR stands for.
func TestCopyToFoldersOnThreeNodes(t *testing.T) {
	script, err := os.ReadFile("testdata/copy_to.template")
	if err != nil {
		t.Fatal(err)
	}
	s3mock.Start(t)
	for _, dir := range []string{t.TempDir(), "s3://" + s3mock.Bucket + "/out"} {
		network := inmem.NewNetwork()
		dsn := serveCluster(t, func(name string) endpoint {
			return endpoint{name, network, func(w transport.Worker) { network.Register(name, w) }}
		})
		path := filepath.Join(t.TempDir(), "copy_to.slt")
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(string(script), "DIR", dir)), 0o666); err != nil {
			t.Fatal(err)
		}
		result, err := runner.RunFile(t.Context(), dsn, path, runner.Options{})
		if err != nil || len(result.Failures) > 0 {
			t.Error(dir, err, result.Failures)
		}
	}
}

func TestCopyToOneFileKeepsTheOrderOfASortedQuery(t *testing.T) {
	const rows = 100_000
	conn, err := pgx.Connect(t.Context(), serveInMemory(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(context.Background())
	path := filepath.Join(t.TempDir(), "sorted.csv")
	query := fmt.Sprintf("SELECT n * 7919 %% %d FROM generate_series(1, %[1]d) n ORDER BY 1", rows)
	if _, err := conn.Exec(t.Context(), fmt.Sprintf("COPY (%s) TO '%s' (FORMAT csv)", query, path)); err != nil {
		t.Fatal(err)
	}
	var want strings.Builder
	for n := range rows {
		fmt.Fprintln(&want, n)
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != want.String() {
		t.Errorf("the file has other rows, or another order: %v", err)
	}
}
