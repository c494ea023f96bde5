// Package s3 tests nodes against a real S3 server.
package s3

import (
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/integration/internal/emulator"
	"github.com/dfd-sql/dfd/integration/internal/nodes"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/s3"
)

const bucket = "s3://" + emulator.Bucket

// server is a MinIO with one bucket, behind a relay that can delay each request.
type server struct {
	store    objstore.Store
	relay    string
	delay    atomic.Int64
	requests atomic.Int64
}

func startServer(t *testing.T) *server {
	t.Helper()
	address := emulator.MinIO(t)
	for _, variable := range append(emulator.AWSVariables(address), "AWS_ENDPOINT_URL_S3=", "AWS_PROFILE=") {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	store, err := s3.Connector()(t.Context(), objstore.ResolveRequest{Location: bucket})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	s := &server{store: store, relay: listener.Addr().String()}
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
	data, err := os.ReadFile(path)
	if err == nil {
		err = s.store.Put(t.Context(), objstore.PutRequest{Path: bucket + "/" + key, Data: data})
	}
	if err != nil {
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

// startNodes starts a cluster that reaches the server through the relay.
func (s *server) startNodes(t *testing.T, options nodes.Options) []*nodes.Node {
	t.Helper()
	options.Env = emulator.AWSVariables(s.relay)
	return nodes.Start(t, options)
}
