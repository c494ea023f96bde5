// Package metrics tests /metrics with promtool.
package metrics

import (
	"bytes"
	"io"
	"net/http"
	"os/exec"
	"testing"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

func TestPromtoolAcceptsTheMetrics(t *testing.T) {
	node := nodes.Start(t, nodes.Options{})[0]
	response, err := http.Get("http://" + node.HTTP + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil || !bytes.Contains(page, []byte("dfd_query_duration_seconds_bucket")) {
		t.Fatalf("got %v and:\n%s", err, page)
	}
	promtool := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
	promtool.Stdin = bytes.NewReader(page)
	if said, err := promtool.CombinedOutput(); err != nil || len(said) > 0 {
		t.Errorf("promtool: %v\n%s", err, said)
	}
}
