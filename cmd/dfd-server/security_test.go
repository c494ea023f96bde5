package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dfd-sql/dfd/internal/testport"
)

// secured returns a server with TLS and a cluster secret, whose superuser has the password "first-word".
func secured(t *testing.T, dir string, args ...string) *exec.Cmd {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	certificate, signing := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, key.Public(), key)
	private, encoding := x509.MarshalECPrivateKey(key)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private})...)
	file := filepath.Join(t.TempDir(), "server.pem")
	if err := errors.Join(signing, encoding, os.WriteFile(file, both, 0o600)); err != nil {
		t.Fatal(err)
	}
	cmd := command(t, dir, append(args, "--tls-cert", file, "--tls-key", file)...)
	cmd.Env = append(cmd.Env, "DFD_PASSWORD=first-word", "DFD_CLUSTER_SECRET=a secret")
	return cmd
}

func (p *process) address() string {
	parsed, _ := url.Parse(p.dsn) // the server made it
	return parsed.Host
}

func (p *process) logIn(t *testing.T, credentials, options string) (*pgconn.PgConn, error) {
	conn, err := pgconn.Connect(t.Context(), "postgres://"+credentials+"@"+p.address()+"/dfd?"+options)
	if err == nil {
		t.Cleanup(func() { conn.Conn().Close() })
	}
	return conn, err
}

func (p *process) as(t *testing.T, credentials string) *pgconn.PgConn {
	t.Helper()
	conn, err := p.logIn(t, credentials, "sslmode=require&channel_binding=require")
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestPasswordsAreCheckedAndNeverKept(t *testing.T) {
	dir := t.TempDir()
	p := launch(t, secured(t, dir, "--slow-query", "1ns", "--log-level", "debug"))
	log := make(chan []byte)
	go func() {
		said, _ := io.ReadAll(p.log)
		log <- said
	}()
	admin, watcher := p.as(t, "dfd:first-word"), p.as(t, "dfd:first-word")
	expect(t, admin, "CREATE USER ann PASSWORD 'second-word'; CREATE USER bob; CREATE USER cy PASSWORD 'third-word' VALID UNTIL '2001-01-01'; SELECT count(*) FROM pg_user", "4")
	expect(t, watcher, `SELECT count(*) FILTER (WHERE text LIKE '%USER a_n%') > 0 AND count(*) FILTER (WHERE text ~ '-wor[d]') = 0
		FROM (SELECT query FROM pg_stat_activity UNION ALL SELECT sql FROM dfd.queries) AS shown (text) WHERE text NOT LIKE '%FILTER%'`, "t")
	expect(t, admin, "ALTER ROLE ann PASSWORD 'fourth-word", "42601")

	for options, want := range map[string]string{"sslmode=disable": "f", "sslmode=require": "t", "sslmode=require&sslnegotiation=direct": "t"} {
		conn, err := p.logIn(t, "ann:second-word", options)
		if err != nil {
			t.Fatalf("%s: %v", options, err)
		}
		expect(t, conn, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()", want)
	}
	for _, user := range []string{"dfd", "ann", "bob", "cy", "nobody"} {
		_, err := p.logIn(t, user+":third-word", "sslmode=require")
		want := pgconn.PgError{Severity: "FATAL", SeverityUnlocalized: "FATAL", Code: "28P01", Message: `password authentication failed for user "` + user + `"`}
		if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || *failure != want {
			t.Errorf("%s: got %v", user, err)
		}
	}

	_ = p.cmd.Process.Signal(syscall.SIGKILL)
	kept := string(<-log)
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			kept += string(data)
		}
		return err
	})
	if err != nil || strings.Contains(kept, "-word") || !strings.Contains(kept, "CREATE USER ann PASSWORD '********'") {
		t.Errorf("the log and the warehouse hold (%v):\n%s", err, kept)
	}
}

func TestNothingRunsBeforeThePassword(t *testing.T) {
	p := launch(t, secured(t, t.TempDir()))
	encode := func(messages ...pgproto3.FrontendMessage) (encoded []byte) {
		for _, m := range messages {
			encoded, _ = m.Encode(encoded)
		}
		return encoded
	}
	hello := &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "dfd"}}
	for name, input := range map[string][]byte{
		"a query":             encode(hello, &pgproto3.Query{String: "SELECT 1"}),
		"a bare password":     encode(hello, &pgproto3.PasswordMessage{Password: "first-word"}),
		"another mechanism":   encode(hello, &pgproto3.SASLInitialResponse{AuthMechanism: "PLAIN", Data: []byte("n,,n=,r=a")}),
		"an empty proof":      encode(hello, &pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte("n,,n=,r=a")}, &pgproto3.SASLResponse{}),
		"a gigabyte":          append(encode(hello), "p\x3F\xFF\xFF\xFF"...),
		"text in TLS's place": encode(&pgproto3.SSLRequest{}, hello),
	} {
		socket, err := net.Dial("tcp", p.address())
		if err != nil {
			t.Fatal(err)
		}
		_, writing := socket.Write(input)
		answers, _ := io.ReadAll(socket)
		socket.Close()
		if writing != nil || !strings.Contains(string(answers), "FATAL\x00C08P01") {
			t.Errorf("%s: got %q (%v), want the end of the connection with 08P01", name, answers, writing)
		}
	}
}

func TestRolesHoldOnEveryNode(t *testing.T) {
	dir, gossip := t.TempDir(), testport.FreeAddress(t)
	a := launch(t, secured(t, dir, "--gossip-listen", gossip))
	b := launch(t, secured(t, dir, "--join", gossip, "--set", "dfd.distribute=always"))
	admin := a.as(t, "dfd:first-word")
	await(t, admin, "SELECT count(*) FROM dfd.nodes WHERE state = 'alive'", "2")
	expect(t, admin, `CREATE USER ann PASSWORD 'a' CONNECTION LIMIT 2; CREATE USER bob PASSWORD 'b';
		CREATE TABLE t AS SELECT generate_series(1, 100) AS n; GRANT SELECT ON t TO ann`, "")
	sleeper, ann, bob := a.as(t, "ann:a"), b.as(t, "ann:a"), b.as(t, "bob:b")
	expect(t, ann, "SELECT sum(n) FROM t WHERE n <> 4711", "5050")
	expect(t, bob, "SELECT sum(n) FROM t", "42501")
	if _, err := b.logIn(t, "ann:a", ""); err == nil || !strings.Contains(err.Error(), "53300") {
		t.Errorf("a third connection gave %v", err)
	}

	slept := make(chan string)
	go func() { slept <- answer(t, sleeper, "SELECT pg_sleep(4711)") }()
	const sleeping = " FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(4711)'"
	await(t, ann, "SELECT count(*)"+sleeping, "1")
	for _, quoting := range []string{"query FROM pg_stat_activity", "sql FROM dfd.queries", "title || detail FROM dfd.operators"} {
		seen := "SELECT count(*) > 0 FROM (SELECT " + quoting + ") AS q (text) WHERE text ~ '47[1]1'"
		expect(t, ann, seen, "t")
		expect(t, admin, seen, "t")
		expect(t, bob, seen, "f")
	}
	expect(t, bob, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE usename = 'ann'", "42501")
	expect(t, ann, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'dfd'", "42501")
	expect(t, ann, "SELECT pg_cancel_backend(pid)"+sleeping, "t")
	if got := <-slept; got != "57014" {
		t.Errorf("the canceled query gave %s", got)
	}

	said, err := command(t, dir, "--join", gossip).CombinedOutput()
	if err == nil || !strings.Contains(string(said), "DFD_CLUSTER_SECRET") {
		t.Errorf("a node without the secret ended with %v, and said: %s", err, said)
	}
	expect(t, admin, "SELECT count(*) FROM dfd.nodes", "2")
}

func TestOtherMachinesNeedAPassword(t *testing.T) {
	for _, flag := range []string{"--listen=:5433", "--behind-tls-proxy"} {
		t.Setenv(passwordVariable, "")
		if _, err := parseFlags([]string{flag}); err == nil || !strings.Contains(err.Error(), passwordVariable) {
			t.Errorf("%s: got %v", flag, err)
		}
		t.Setenv(passwordVariable, "a")
		if _, err := parseFlags([]string{flag}); err != nil {
			t.Error(err)
		}
	}
}

func TestACancelOverTLSEndsWithCloseNotify(t *testing.T) {
	p := launch(t, secured(t, t.TempDir()))
	conn, outcome := p.as(t, "dfd:first-word"), make(chan string)
	go func() { outcome <- answer(t, conn, "SELECT pg_sleep(4711)") }()
	await(t, p.as(t, "dfd:first-word"), "SELECT count(*) FROM pg_stat_activity WHERE state = 'active'", "2")

	socket := must(net.Dial("tcp", p.address()))
	defer socket.Close()
	// Version 1.2 shows the type of each record, and the request is direct, with no SSLRequest.
	secure := tls.Client(socket, &tls.Config{InsecureSkipVerify: true, MaxVersion: tls.VersionTLS12})
	must(secure.Write(must((&pgproto3.CancelRequest{ProcessID: conn.PID(), SecretKey: conn.SecretKey()}).Encode(nil))))
	const alertRecord = 21
	if rest := must(io.ReadAll(socket)); len(rest) == 0 || rest[0] != alertRecord {
		t.Errorf("the connection ended with %x", rest)
	}
	if got := <-outcome; got != "57014" {
		t.Errorf("the canceled query gave %s", got)
	}
}

func TestOnlySuperusersAreShownABadValueInAFile(t *testing.T) {
	dir := t.TempDir()
	conn, file := start(t, dir).connect(t), filepath.Join(dir, "pay.csv")
	if err := os.WriteFile(file, []byte("id,pay\n1,10\n2,hidden\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(t, conn, `CREATE EXTERNAL TABLE pay (id int, pay int) STORED AS csv LOCATION '`+file+`' OPTIONS (header 'true');
		CREATE VIEW total AS SELECT sum(pay) FROM pay; CREATE ROLE ann; GRANT SELECT ON total TO ann`, "")
	for role, wantShown := range map[string]bool{"dfd": true, "ann": false} {
		expect(t, conn, "SET SESSION AUTHORIZATION "+role, "")
		err := conn.Exec(t.Context(), "TABLE total").Close()
		said := fmt.Sprintf("%#v", err)
		if strings.Contains(said, "hidden") != wantShown || !strings.Contains(said, "line 3") {
			t.Errorf("%s got %s", role, said)
		}
		expect(t, conn, "SELECT bool_or(error LIKE '%hidden%') FROM dfd.queries WHERE error <> ''", "f")
	}
}
