// Package s3 tests nodes against a real S3 server.
package s3

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/jackc/pgx/v5"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

const (
	accessKey = "test-access-key"
	secretKey = "test-secret-key"
	bucket    = "lake"
)

// server is a MinIO with one bucket, behind a relay that can delay each request.
type server struct {
	client   *s3.Client
	relay    string
	delay    atomic.Int64
	requests atomic.Int64
}

func startServer(t *testing.T) *server {
	t.Helper()
	address := nodes.FreeAddress(t)
	cmd := exec.Command("minio", "server", "--quiet", "--address", address, "--certs-dir", t.TempDir(), t.TempDir())
	cmd.Env = append(os.Environ(), "MINIO_ROOT_USER="+accessKey, "MINIO_ROOT_PASSWORD="+secretKey, "MINIO_UPDATE=off", "MINIO_BROWSER=off")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have exited already
		_ = cmd.Wait()
	})
	client := s3.New(s3.Options{
		BaseEndpoint: aws.String("http://" + address), UsePathStyle: true, Region: "us-east-1", Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	})
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if _, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String(bucket)}); err == nil {
			break
		} else if time.Since(began) > time.Minute {
			t.Fatalf("MinIO did not start: %v", err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	s := &server{client: client, relay: listener.Addr().String()}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.forward(conn, address)
		}
	}()
	return s
}

// upload copies a file to the bucket.
func (s *server) upload(t *testing.T, path, key string) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := s.client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: aws.String(bucket), Key: &key, Body: file}); err != nil {
		t.Fatal(err)
	}
}

var requestLine = regexp.MustCompile(`^(GET|HEAD|PUT|POST|DELETE) /`)

// forward relays bytes, which costs far less than relaying requests would. A
// client sends its next request only after the last answer, so each starts a read.
func (s *server) forward(client net.Conn, address string) {
	defer client.Close()
	upstream, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer upstream.Close()
	go func() {
		defer client.Close()
		_, _ = io.Copy(client, upstream) // either side may hang up
	}()
	for buffer := make([]byte, 64<<10); ; {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		if requestLine.Match(buffer[:n]) {
			s.requests.Add(1)
			time.Sleep(time.Duration(s.delay.Load()))
		}
		if _, err := upstream.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// startNodes starts a cluster whose warehouse is in the bucket.
func (s *server) startNodes(t *testing.T, count int, args ...string) []*nodes.Node {
	t.Helper()
	return nodes.Start(t, nodes.Options{Count: count, Warehouse: "s3://" + bucket + "/warehouse", Args: args, Env: []string{
		"AWS_ENDPOINT_URL=http://" + s.relay, "AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey,
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}})
}

// tryQuery returns rows as lines of text, with a bar between values.
func tryQuery(ctx context.Context, conn *pgx.Conn, sql string) (string, error) {
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil {
		return "", fmt.Errorf("%s: %w", sql, err)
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

func query(t *testing.T, conn *pgx.Conn, sql string) string {
	t.Helper()
	rows, err := tryQuery(t.Context(), conn, sql)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func expect(t *testing.T, conn *pgx.Conn, sql, want string) {
	t.Helper()
	if got := query(t, conn, sql); got != want {
		t.Errorf("%s\ngot  %s\nwant %s", sql, got, want)
	}
}
