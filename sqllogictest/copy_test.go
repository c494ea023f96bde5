package sqllogictest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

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
