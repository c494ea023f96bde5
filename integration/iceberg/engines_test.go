package iceberg

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/dfd-sql/dfd/internal/testport"
)

// query returns dfd's rows as lines of text, with a bar between values.
func query(ctx context.Context, conn *pgx.Conn, sql string) (string, error) {
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil {
		return "", err
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		values := make([]string, len(row))
		for i, value := range row {
			values[i] = string(value)
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return strings.Join(lines, "\n"), nil
}

// pyiceberg is a running peer.py.
type pyiceberg struct {
	requests *json.Encoder
	answers  *bufio.Reader
}

func startPyiceberg(t *testing.T, catalog, store string) *pyiceberg {
	properties := fmt.Sprintf(`{"s3.endpoint": %q, "s3.access-key-id": %q, "s3.secret-access-key": %q, "s3.region": "us-east-1"}`,
		store, accessKey, secretKey)
	cmd := command(awsSettings(store), "python", "peer.py", catalog, properties)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		t.Fatal(err)
	}
	start(t, cmd)
	return &pyiceberg{json.NewEncoder(in), bufio.NewReader(out)}
}

// call runs a method of the script's.
func (p *pyiceberg) call(words ...string) error {
	if err := p.requests.Encode(words); err != nil {
		return err
	}
	answer, err := p.answers.ReadString('\n')
	if err == nil && answer != "\n" {
		err = fmt.Errorf("pyiceberg could not %s: %s", words, answer)
	}
	return err
}

// trino is the URL of a server whose catalog lake is the REST catalog.
type trino string

// startTrino does not wait for the server, which takes long to start.
func startTrino(t *testing.T, catalog, store string) trino {
	prefix, folder, address := os.Getenv("TRINO_PREFIX"), t.TempDir(), testport.FreeAddress(t)
	home := filepath.Join(prefix, "opt", "trino-server")
	_, port, _ := net.SplitHostPort(address)
	server := []string{
		"node.environment=test", "node.id=one", "node.bind-ip=127.0.0.1", "node.internal-address=127.0.0.1",
		"http-server.http.port=" + port, "http-server.log.enabled=false", "discovery.uri=http://" + address,
		"web-ui.enabled=false",
	}
	lake := []string{
		"connector.name=iceberg", "iceberg.catalog.type=rest", "iceberg.rest-catalog.uri=" + catalog,
		"hive.s3.endpoint=" + store, "hive.s3.aws-access-key=" + accessKey, "hive.s3.aws-secret-key=" + secretKey,
		"hive.s3.region=us-east-1", "hive.s3.path-style-access=true", "hive.s3.ssl.enabled=false",
	}
	err := errors.Join(
		os.MkdirAll(filepath.Join(folder, "etc", "catalog"), 0o700),
		os.Mkdir(filepath.Join(folder, "plugin"), 0o700),
		os.Symlink(filepath.Join(home, "plugin", "iceberg"), filepath.Join(folder, "plugin", "iceberg")),
		os.WriteFile(filepath.Join(folder, "etc", "config.properties"), []byte(strings.Join(server, "\n")), 0o600),
		os.WriteFile(filepath.Join(folder, "etc", "catalog", "lake.properties"), []byte(strings.Join(lake, "\n")), 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	cmd := command([]string{"LC_ALL=C.UTF-8"}, filepath.Join(prefix, "bin", "java"),
		"-Xmx2G", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true", "-Duser.timezone=UTC",
		"-Dfile.encoding=UTF-8", "-Dcom.amazonaws.sdk.disableEc2Metadata=true", "-Dconfig=etc/config.properties",
		"-cp", filepath.Join(home, "lib", "*"), "io.trino.server.TrinoServer")
	cmd.Dir = folder
	start(t, cmd)
	return trino("http://" + address)
}

// query returns rows of varchars as dfd's are returned.
func (url trino) query(ctx context.Context, sql string) (string, error) {
	var lines []string
	for method, next, body := http.MethodPost, string(url)+"/v1/statement", sql; next != ""; method, body = http.MethodGet, "" {
		req, err := http.NewRequestWithContext(ctx, method, next, strings.NewReader(body))
		if err != nil {
			return "", err
		}
		req.Header = http.Header{"X-Trino-User": {"test"}, "X-Trino-Catalog": {"lake"}, "X-Trino-Time-Zone": {"UTC"}}
		response, err := http.DefaultClient.Do(req)
		if err != nil {
			return "", err
		}
		var page struct {
			NextURI string
			Data    [][]json.RawMessage
			Error   *struct{ Message string }
		}
		err = json.NewDecoder(response.Body).Decode(&page)
		response.Body.Close()
		if err != nil {
			return "", err
		}
		if page.Error != nil {
			return "", fmt.Errorf("Trino could not run %s: %s", sql, page.Error.Message)
		}
		for _, row := range page.Data {
			values := make([]string, len(row))
			for i, value := range row {
				_ = json.Unmarshal(value, &values[i]) // A count of changed rows is left out.
			}
			lines = append(lines, strings.Join(values, "|"))
		}
		next = page.NextURI
	}
	return strings.Join(lines, "\n"), nil
}
