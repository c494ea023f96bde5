// Package iceberg tests nodes beside other engines, on the tables of a real REST catalog.
package iceberg

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/dfd-sql/dfd/internal/testport"
)

const (
	accessKey = "test-access-key"
	secretKey = "test-secret-key"
	// bucket is where SeaweedFS's catalog puts tables unless a client asks for another.
	bucket = "warehouse"
)

// awsSettings lead to one store, and nowhere else.
func awsSettings(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey,
		"AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// command returns one that gets none of the test's own AWS settings.
func command(env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	isAWS := func(variable string) bool { return strings.HasPrefix(variable, "AWS_") }
	cmd.Env = slices.Concat(slices.DeleteFunc(os.Environ(), isAWS), []string{"AWS_EC2_METADATA_DISABLED=true"}, env)
	return cmd
}

// start runs a program until the test ends, and shows the end of its log if that fails.
func start(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	var log bytes.Buffer
	if cmd.Stderr = &log; cmd.Stdout == nil {
		cmd.Stdout = &log
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have exited already
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", cmd.Args[0], log.Bytes()[max(0, log.Len()-1500):])
		}
	})
}

// await tries something until it works, as it will once a server is up.
func await(t *testing.T, what string, try func() error) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(time.Second) {
		err := try()
		if err == nil {
			return
		}
		if time.Since(began) > 10*time.Minute {
			t.Fatalf("%s did not start: %v", what, err)
		}
	}
}

// startMinIO returns the URL of a store that has the bucket.
func startMinIO(t *testing.T) string {
	address := testport.FreeAddress(t)
	env := []string{"MINIO_ROOT_USER=" + accessKey, "MINIO_ROOT_PASSWORD=" + secretKey, "MINIO_UPDATE=off", "MINIO_BROWSER=off"}
	start(t, command(env, "minio", "server", "--quiet", "--address", address, "--certs-dir", t.TempDir(), t.TempDir()))
	client := s3.New(s3.Options{
		BaseEndpoint: aws.String("http://" + address), UsePathStyle: true, Region: "us-east-1", Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	})
	await(t, "MinIO", func() error {
		_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String(bucket)})
		return err
	})
	return "http://" + address
}

// oneCommitAtATime returns the URL of a relay to a catalog. SeaweedFS checks a commit and then stores it
// without a lock, so of two that arrive within milliseconds it may accept both, whoever sends them.
func oneCommitAtATime(t *testing.T, catalog string) string {
	target, err := url.Parse(catalog)
	if err != nil {
		t.Fatal(err)
	}
	relay := httputil.NewSingleHostReverseProxy(target)
	var turn sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			turn.Lock()
			defer turn.Unlock()
		}
		relay.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// startSeaweedFS returns the URLs of its catalog and of its own store. AWS's keys in env become its user's.
func startSeaweedFS(t *testing.T, env ...string) (catalog, store string) {
	folder := t.TempDir()
	args := []string{
		"server", "-dir=" + folder, "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=0",
		"-s3.localSocket=" + filepath.Join(folder, "s3"), "-filer.localSocket=" + filepath.Join(folder, "filer"),
	}
	ports := map[string]string{}
	for _, name := range []string{
		"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc",
		"s3.port", "s3.port.grpc", "s3.port.iceberg",
	} {
		_, ports[name], _ = net.SplitHostPort(testport.FreeAddress(t))
		args = append(args, "-"+name+"="+ports[name])
	}
	start(t, command(env, "weed", args...))
	catalog = "http://127.0.0.1:" + ports["s3.port.iceberg"]
	await(t, "SeaweedFS", func() error {
		response, err := http.Get(catalog + "/v1/config")
		if err != nil {
			return err
		}
		return response.Body.Close()
	})
	shell := command(nil, "weed", "shell", fmt.Sprintf("-master=127.0.0.1:%s.%s", ports["master.port"], ports["master.port.grpc"]))
	shell.Stdin = strings.NewReader("s3tables.bucket -create -name " + bucket + " -account 000000000000\n")
	if output, err := shell.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("ARN")) {
		t.Fatalf("could not make the table bucket: %v\n%s", err, output)
	}
	return catalog, "http://127.0.0.1:" + ports["s3.port"]
}
