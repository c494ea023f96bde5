package s3

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/internal/s3mock"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// inMemory is a client that opens no socket, whatever host a request names.
type inMemory http.HandlerFunc

func (serve inMemory) Do(r *http.Request) (*http.Response, error) {
	if r.Body == nil {
		r.Body = http.NoBody
	}
	answer := httptest.NewRecorder()
	serve(answer, r)
	return answer.Result(), nil
}

// connectInMemory returns a store with no endpoint of the environment's, whose requests all go to serve.
func connectInMemory(t *testing.T, options map[string]string, serve inMemory) objstore.Store {
	t.Setenv("AWS_ENDPOINT_URL", "")
	s := connect(t, options).(*store)
	s.identities.destination.config.HTTPClient = serve
	return s
}

func TestEndpoints(t *testing.T) {
	type pairs = map[string]string
	fips, dualStack := pairs{"AWS_USE_FIPS_ENDPOINT": "true"}, pairs{"AWS_USE_DUALSTACK_ENDPOINT": "true"}
	for _, c := range []struct {
		want         string
		env, options pairs
	}{
		{want: "https://lake.s3.us-east-1.amazonaws.com/f"},
		{want: "https://lake.s3.cn-north-1.amazonaws.com.cn/f", env: pairs{"AWS_DEFAULT_REGION": "cn-north-1"}},
		{want: "https://lake.s3-fips.us-east-1.amazonaws.com/f", env: fips},
		{want: "https://lake.s3.dualstack.eu-west-1.amazonaws.com/f",
			env: dualStack, options: pairs{"region": "eu-west-1"}},
		{want: "https://lake.s3.eu-west-1.amazonaws.com/f",
			options: pairs{"endpoint": "s3.amazonaws.com", "region": "eu-west-1"}},
		{want: "https://store.test/lake/f", env: fips, options: pairs{"endpoint": "store.test"}},
		{want: "http://s3.test:9000/lake/f", env: pairs{"AWS_ENDPOINT_URL_S3": "http://s3.test:9000/"}},
		{want: "http://profile.test/lake/f", env: pairs{
			"AWS_CONFIG_FILE": writeFile(t, filepath.Join(t.TempDir(), "config"),
				"[default]\nendpoint_url = http://profile.test\n"),
		}},
	} {
		t.Run(c.want, func(t *testing.T) {
			s3mock.Start(t)
			for name, value := range c.env {
				t.Setenv(name, value)
			}
			store := connectInMemory(t, c.options, func(w http.ResponseWriter, r *http.Request) {
				asked, _, _ := strings.Cut(r.URL.String(), "?")
				http.ServeContent(w, r, "", time.Now(), strings.NewReader(asked))
			})
			expectContents(t, store, root+"/f", []byte(c.want))
		})
	}
}

func TestADirectoryBucket(t *testing.T) {
	const bucket = "s3://lake--usw2-az1--x-s3"
	server := s3mock.Start(t)
	denied := false
	serve := func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		switch {
		case r.URL.Host != "lake--usw2-az1--x-s3.s3express-usw2-az1.us-west-2.amazonaws.com":
			t.Errorf("a request went to %s", r.URL.Host)
		case query.Has("session") && denied:
			s3mock.Fail(w, http.StatusForbidden, "AccessDenied")
		case query.Has("session"):
			fmt.Fprintf(w, `<CreateSessionResult><Credentials><AccessKeyId>session</AccessKeyId>
				<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>%s</Expiration>
				</Credentials></CreateSessionResult>`, time.Now().UTC().Add(time.Hour).Format(time.RFC3339))
		case signer(r) != "session" || r.Header.Get("X-Amz-S3session-Token") != "t":
			s3mock.Fail(w, http.StatusForbidden, "AccessDenied")
		case query.Has("start-after"), r.Header.Get("Content-MD5") != "",
			r.Method == http.MethodPut && r.Header.Get("X-Amz-Checksum-Crc32") == "":
			s3mock.Fail(w, http.StatusNotImplemented, "NotImplemented")
		default:
			r.Header.Del("X-Amz-Checksum-Crc32")
			r.Header.Del("X-Amz-Checksum-Algorithm")
			r.URL.Path = "/" + s3mock.Bucket + r.URL.Path
			server.ServeHTTP(w, r)
		}
	}
	options := map[string]string{"region": "us-west-2"}
	store := connectInMemory(t, options, serve)
	for key, size := range map[string]int{"/d/1": 1, "/d/2": usualPartSize + 1} {
		w, err := store.Create(t.Context(), objstore.CreateRequest{Path: bucket + key, IfAbsent: true})
		if err != nil {
			t.Fatal(err)
		}
		_, _ = w.Write(make([]byte, size)) // Commit reports a failure too
		if _, err := w.Commit(); err != nil {
			t.Fatal(err)
		}
		expectContents(t, store, bucket+key, make([]byte, size))
	}
	rest := objstore.ListRequest{Path: bucket + "/d", After: bucket + "/d/1"}
	if got := names(store.List(t.Context(), rest)); got != bucket+"/d/2" {
		t.Errorf("listed %s", got)
	}
	denied = true
	_, err := objstore.Get(t.Context(), connectInMemory(t, options, serve), bucket+"/d/1")
	expectError(t, err, pgerror.InsufficientPrivilege, "is denied")
}

func TestAPrivateAuthority(t *testing.T) {
	server := s3mock.Start(t)
	secure := httptest.NewUnstartedServer(server)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	t.Setenv("AWS_ENDPOINT_URL", secure.URL)
	put := objstore.PutRequest{Path: root + "/f", Data: []byte("x")}
	expectError(t, connect(t, nil).Put(t.Context(), put), pgerror.IOError, "unknown authority")

	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	t.Setenv("AWS_CA_BUNDLE", writeFile(t, filepath.Join(t.TempDir(), "bundle.pem"), string(bundle)))
	store := connect(t, nil)
	if err := store.Put(t.Context(), put); err != nil {
		t.Fatal(err)
	}
	expectContents(t, store, put.Path, put.Data)
}

func TestRequesterPays(t *testing.T) {
	server := s3mock.Start(t)
	server.Put("f", []byte("x"))
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		signed := strings.Contains(r.Header.Get("Authorization"), "payer")
		if signed && r.Header.Get("X-Amz-Request-Payer") == "requester" {
			serve(w, r)
		} else {
			s3mock.Fail(w, http.StatusForbidden, "AccessDenied")
		}
	})
	_, err := objstore.Get(t.Context(), connect(t, nil), root+"/f")
	expectError(t, err, pgerror.InsufficientPrivilege, "is denied")
	store := connect(t, map[string]string{"requester_pays": "true"})
	expectContents(t, store, root+"/f", []byte("x"))
	if listed := names(store.List(t.Context(), objstore.ListRequest{Path: root})); listed != "f" {
		t.Errorf("listed %q", listed)
	}
}
