package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/jackc/pgx/v5/pgconn"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/dfd-sql/dfd/internal/testport"
)

// visitor is a client of all the front doors. Each of its methods returns why it could not run SQL.
type visitor struct {
	dial      func(address string) (net.Conn, error)
	encrypted bool
	password  string
}

var unverified = &tls.Config{InsecureSkipVerify: true}

func dialTCP(address string) (net.Conn, error) { return net.Dial("tcp", address) }

func (v visitor) overPostgres(t *testing.T, address string) error {
	options := "sslmode=disable"
	if v.encrypted {
		options = "sslmode=require"
	}
	config := must(pgconn.ParseConfig(fmt.Sprintf("postgres://dfd:%s@%s/dfd?%s", v.password, address, options)))
	config.DialFunc = func(context.Context, string, string) (net.Conn, error) { return v.dial(address) }
	conn, err := pgconn.ConnectConfig(t.Context(), config)
	if err != nil {
		return err
	}
	defer conn.Close(t.Context())
	return conn.Exec(t.Context(), "SELECT 1").Close()
}

func (v visitor) overFlightSQL(t *testing.T, address string) error {
	security := insecure.NewCredentials()
	if v.encrypted {
		security = credentials.NewTLS(unverified)
	}
	dial := func(context.Context, string) (net.Conn, error) { return v.dial(address) }
	client := must(flightsql.NewClient(address, nil, nil,
		grpc.WithTransportCredentials(security), grpc.WithContextDialer(dial), grpc.WithNoProxy()))
	defer client.Close()
	ctx := t.Context()
	if v.password != "" {
		var err error
		if ctx, err = client.Client.AuthenticateBasicToken(ctx, "dfd", v.password); err != nil {
			return err
		}
	}
	_, err := client.ExecuteUpdate(ctx, "SELECT 1")
	return err
}

func (v visitor) overConsole(t *testing.T, address string) error {
	return v.request(t, http.MethodPost, address, "/api/query")
}

// request returns an error for any answer but 200, a redirect too.
func (v visitor) request(t *testing.T, method, address, path string) error {
	url := "http://" + address + path
	if v.encrypted {
		url = "https://" + address + path
	}
	request := must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(`{"sql": "SELECT 1"}`)))
	request.Header.Set("Content-Type", "application/json")
	request.SetBasicAuth("dfd", v.password)
	transport := &http.Transport{
		DialContext:     func(context.Context, string, string) (net.Conn, error) { return v.dial(address) },
		TLSClientConfig: unverified, DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status + " " + response.Header.Get("Location") + string(body))
	}
	return err
}

// expectRefusal checks that err has the given text, or is nil if that is empty.
func expectRefusal(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", what, err, want)
	}
}

func (v visitor) expectOpenRoutes(t *testing.T, address string) {
	t.Helper()
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		expectRefusal(t, path, v.request(t, http.MethodGet, address, path), "")
	}
}

func TestACertificateAddsHTTPSOnTheSamePort(t *testing.T) {
	address := testport.FreeAddress(t)
	launch(t, secured(t, t.TempDir(), "--http-listen", address))
	for _, encrypted := range []bool{false, true} {
		v := visitor{dial: dialTCP, encrypted: encrypted, password: "first-word"}
		expectRefusal(t, "the console", v.overConsole(t, address), "")
		v.expectOpenRoutes(t, address)
	}
}
