// Package stores runs one suite on an emulator of each cloud's object store.
package stores

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dfd-sql/dfd/integration/internal/emulator"
	"github.com/dfd-sql/dfd/integration/internal/nodes"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/azure"
	"github.com/dfd-sql/dfd/objstore/gcs"
	"github.com/dfd-sql/dfd/objstore/s3"
)

// cloud is an emulator behind a relay that can lose its answers.
type cloud struct {
	// root is the bucket's URL, and spellings are all the ways to write that.
	root      string
	spellings []string
	variables []string
	store     objstore.Store
	// checksCredentials is false for an emulator that lets anybody in.
	checksCredentials bool

	relay *httptest.Server
	// toLose counts the conditional writes whose answers are yet to be lost. Before each is, onLoss runs.
	toLose atomic.Int64
	onLoss atomic.Pointer[func()]
	// dataReads counts the requests to read Parquet files.
	dataReads atomic.Int64
}

func newCloud(t *testing.T, spellings ...string) *cloud {
	c := &cloud{root: spellings[0], spellings: spellings, relay: httptest.NewUnstartedServer(nil)}
	t.Cleanup(c.relay.Close)
	return c
}

func (c *cloud) address() string { return c.relay.Listener.Addr().String() }

// isConditional reports whether a request makes an object visible if it is absent.
func isConditional(r *http.Request) bool {
	isLastChunk := r.URL.Query().Has("upload_id") && !strings.HasSuffix(r.Header.Get("Content-Range"), "*")
	isWhole := r.URL.Query().Get("uploadType") == "multipart" && r.URL.Query().Get("ifGenerationMatch") == "0"
	return r.Header.Get("If-None-Match") == "*" || isLastChunk || isWhole
}

// connect starts the relay, and gives the test itself the variables that a node would get.
func (c *cloud) connect(t *testing.T, server string, connector objstore.Connector, variables ...string) *cloud {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server})
	proxy.Transport = &http.Transport{DisableCompression: true, DisableKeepAlives: true}
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	c.relay.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, ".parquet") {
			c.dataReads.Add(1)
		}
		if !isConditional(r) || c.toLose.Add(-1) < 0 {
			proxy.ServeHTTP(w, r)
			return
		}
		if rival := c.onLoss.Swap(nil); rival != nil {
			(*rival)()
		}
		proxy.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
	c.relay.Start()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	c.variables = variables
	c.store = must(connector(t.Context(), objstore.ResolveRequest{Location: c.root}))
	return c
}

func startS3(t *testing.T) *cloud {
	c := newCloud(t, "s3://lake")
	c.checksCredentials = true
	return c.connect(t, emulator.MinIO(t), s3.Connector(), emulator.AWSVariables(c.address())...)
}

func startAzure(t *testing.T) *cloud {
	c := newCloud(t, "abfss://lake@acme.dfs.core.windows.net", "az://lake",
		"az://acme.blob.core.windows.net/lake", "wasbs://lake@acme.blob.core.windows.net")
	c.checksCredentials = true
	variable := "AZURE_STORAGE_CONNECTION_STRING=" + emulator.ConnectionString(c.address())
	return c.connect(t, emulator.Azurite(t), azure.Connector(), variable)
}

func startGCS(t *testing.T) *cloud {
	c := newCloud(t, "gs://lake", "gcs://lake")
	return c.connect(t, emulator.FakeGCS(t, c.address()), gcs.Connector(), "STORAGE_EMULATOR_HOST="+c.address())
}

// startNodes starts a cluster whose warehouse is in the bucket, in a folder of the test's own.
func (c *cloud) startNodes(t *testing.T, count int, args ...string) []*nodes.Node {
	t.Helper()
	return nodes.Start(t, nodes.Options{Count: count, Warehouse: c.path(t, "warehouse"), Args: args, Env: c.variables})
}

func (c *cloud) path(t *testing.T, name string) string { return c.root + "/" + t.Name() + "/" + name }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestStores(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *cloud{"s3": startS3, "azure": startAzure, "gcs": startGCS} {
		t.Run(name, func(t *testing.T) {
			c := start(t)
			t.Run("folders", c.testFolders)
			t.Run("versions", c.testVersions)
			t.Run("racing_puts", c.testRacingPuts)
			t.Run("lost_answers", c.testLostAnswers)
			t.Run("aborted_upload", c.testAbortedUpload)
			t.Run("warehouse", c.testWarehouse)
			t.Run("copy", c.testCopy)
			t.Run("lakehouse", c.testLakehouse)
			t.Run("cache", c.testCache)
			t.Run("refusals", c.testRefusals)
			if name == "azure" {
				t.Run("sas", c.testSAS)
			}
		})
	}
}
