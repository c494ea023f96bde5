// Package clients_test drives psql, pg_dump and pgJDBC against a cluster that
// demands TLS and a password.
package clients_test

import (
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

const password = "correct horse"

type cluster struct {
	nodes       []*nodes.Node
	certificate string
}

// startCluster returns three nodes that know the role analyst, and nothing else.
func startCluster(t *testing.T) cluster {
	t.Helper()
	certificate, key := nodes.Certificate(t)
	c := cluster{certificate: certificate, nodes: nodes.Start(t, nodes.Options{
		Count: 3, Password: password, Args: []string{"--tls-cert", certificate, "--tls-key", key, "--set", "dfd.distribute=always"},
	})}
	psql(t, c.dsn("dfd", 0), "CREATE ROLE analyst LOGIN PASSWORD '"+password+"'")
	return c
}

// dsn makes libpq refuse anything but a verified server and SCRAM.
func (c cluster) dsn(user string, node int) string {
	return fmt.Sprintf("postgres://%s@%s/dfd?sslmode=verify-full&sslrootcert=%s&require_auth=scram-sha-256",
		url.UserPassword(user, password), c.nodes[node].SQL, c.certificate)
}

const loadSchema = `\i testdata/schema.sql`

func tryPsql(dsn, script string) (string, error) {
	cmd := exec.Command("psql", "--no-psqlrc", "--quiet", "--no-align", "--set=ON_ERROR_STOP=1", dsn)
	cmd.Stdin = strings.NewReader(script)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func psql(t *testing.T, dsn, script string) string {
	t.Helper()
	output, err := tryPsql(dsn, script)
	if err != nil {
		t.Fatalf("psql: %v\n%s", err, output)
	}
	return output
}

// run returns what a program prints, which must succeed.
func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd.Path, err, output, &complaints)
	}
	return string(output)
}

// wantSame reports the lines that differ.
func wantSame(t *testing.T, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got+"\n(end)", "\n"), strings.Split(want+"\n(end)", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			t.Errorf("line %d is\n\t%s\nwant\n\t%s", i+1, gotLines[i], wantLines[i])
		}
	}
}
