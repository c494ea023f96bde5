// Package emulator starts stand-ins for the clouds' services, on free loopback
// ports, and stops them when the test ends. The programs must be on PATH.
//
// The variables that it gives a node name an endpoint and credentials for each
// service, so that no SDK looks for any others.
package emulator

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/dfd-sql/dfd/internal/testport"
)

// Each store has one bucket, and Azure's has one account.
const (
	Bucket     = "lake"
	Account    = "acme"
	AccountKey = "dGVzdC1hY2NvdW50LWtleQ=="

	accessKey = "test-access-key"
	secretKey = "test-secret-key"
)

// run starts a program, and returns once ready has succeeded.
func run(t testing.TB, cmd *exec.Cmd, ready func(context.Context) error, variables ...string) {
	t.Helper()
	var log bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = t.TempDir(), append(os.Environ(), variables...), &log, &log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() {
		_ = cmd.Process.Kill() // it may have exited already
		_ = cmd.Wait()
	}
	t.Cleanup(stop)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for err := ready(ctx); err != nil; err = ready(ctx) {
		if ctx.Err() != nil {
			stop()
			t.Fatalf("%s did not start: %v\n%s", cmd.Path, err, &log)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// answers returns a check that a request succeeds.
func answers(method, url, body string) func(context.Context) error {
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
		if err != nil {
			return err
		}
		answer, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		if answer.StatusCode != http.StatusOK {
			return fmt.Errorf("it answered %s", answer.Status)
		}
		return nil
	}
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address) // the address is a listener's
	return port
}

// MinIO starts an S3 server, and returns its address.
func MinIO(t testing.TB) string {
	address, drive := testport.FreeAddress(t), t.TempDir()
	// A folder at the top of the drive is a bucket.
	if err := os.Mkdir(filepath.Join(drive, Bucket), 0o700); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("minio", "server", "--quiet", "--address", address, "--certs-dir", t.TempDir(), drive)
	run(t, cmd, answers(http.MethodGet, "http://"+address+"/minio/health/cluster", ""),
		"MINIO_ROOT_USER="+accessKey, "MINIO_ROOT_PASSWORD="+secretKey, "MINIO_UPDATE=off", "MINIO_BROWSER=off")
	return address
}

// AWSVariables lead to a [MinIO], or to a relay in front of it.
func AWSVariables(address string) []string {
	return []string{
		"AWS_ENDPOINT_URL=http://" + address, "AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey,
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Azurite starts a server of Azure's blobs, and returns its address.
func Azurite(t testing.TB) string {
	address := testport.FreeAddress(t)
	client, err := container.NewClientFromConnectionString(ConnectionString(address), Bucket, nil)
	if err != nil {
		t.Fatal(err)
	}
	create := func(ctx context.Context) error {
		if conn, err := net.Dial("tcp", address); err != nil || conn.Close() != nil {
			return err // the SDK would pause for seconds
		}
		_, err := client.Create(ctx, nil)
		return err
	}
	cmd := exec.Command("azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", portOf(address),
		"--inMemoryPersistence", "--disableTelemetry", "--silent")
	run(t, cmd, create, "AZURITE_ACCOUNTS="+Account+":"+AccountKey)
	return address
}

// ConnectionString leads to an [Azurite], or to a relay in front of it.
func ConnectionString(address string) string {
	return fmt.Sprintf("AccountName=%s;AccountKey=%s;BlobEndpoint=http://%s/%[1]s", Account, AccountKey, address)
}

// FakeGCS starts a server of Google Cloud Storage, which clients will reach through
// a relay, and returns its own address.
func FakeGCS(t testing.TB, relay string) string {
	address := testport.FreeAddress(t)
	cmd := exec.Command("fake-gcs-server", "-scheme", "http", "-host", "127.0.0.1", "-port", portOf(address),
		"-backend", "memory", "-external-url", "http://"+relay, "-log-level", "error")
	run(t, cmd, answers(http.MethodPost, "http://"+address+"/storage/v1/b", `{"name": "`+Bucket+`"}`))
	return address
}

// Moto starts a mock of AWS's services, and returns its address.
func Moto(t testing.TB) string {
	address := testport.FreeAddress(t)
	cmd := exec.Command("moto_server", "--host", "127.0.0.1", "--port", portOf(address))
	run(t, cmd, answers(http.MethodGet, "http://"+address+"/moto-api/data.json", ""), AWSVariables(address)...)
	return address
}
