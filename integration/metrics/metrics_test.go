// Package metrics tests /metrics with the linter behind "promtool check metrics".
package metrics

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

func TestPrometheusLinterAcceptsTheMetrics(t *testing.T) {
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
	if problems, err := promlint.New(bytes.NewReader(page)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("got the error %v, and the problems %v", err, problems)
	}
}
