package s3

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"

	"github.com/dfd-sql/dfd/internal/s3mock"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

var keyPattern = regexp.MustCompile(`Credential=([^/]+)/`)

// signer returns the access key that signed a request.
func signer(r *http.Request) string {
	if match := keyPattern.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
		return match[1]
	}
	return "nobody"
}

// credentialServices plays the instance's metadata, a container's agent and
// STS. Every object holds the key that asked for it.
func credentialServices(server *s3mock.Server) s3mock.Hook {
	expiry := time.Now().Add(time.Hour).Format(time.RFC3339)
	return func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		role := func(key string) {
			fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":"s","Token":"t","Expiration":%q}`, key, expiry)
		}
		switch action := r.FormValue("Action"); {
		case action != "":
			fmt.Fprintf(w, `<%[1]sResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><%[1]sResult><Credentials><AccessKeyId>%s-as-%s</AccessKeyId>
				<SecretAccessKey>s</SecretAccessKey><Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>`,
				action, strings.TrimPrefix(signer(r), "nobody")+strings.TrimSpace(r.FormValue("WebIdentityToken")), r.FormValue("RoleArn"), expiry)
		case r.URL.Path == "/latest/api/token", strings.HasSuffix(r.URL.Path, "/security-credentials/"):
			fmt.Fprint(w, "name")
		case strings.HasSuffix(r.URL.Path, "/security-credentials/name"):
			role("instance")
		case r.URL.Path == "/container":
			role("container")
		case r.URL.Path == "/token":
			fmt.Fprint(w, `{"accessToken":"refreshed","expiresIn":3600,"refreshToken":"r"}`)
		case r.URL.Path == "/federation/credentials":
			fmt.Fprintf(w, `{"roleCredentials":{"accessKeyId":%q,"secretAccessKey":"s","sessionToken":"t","expiration":%d}}`,
				r.Header.Get("X-Amz-Sso_bearer_token"), time.Now().Add(time.Hour).UnixMilli())
		case r.URL.Path == "/broken":
			w.WriteHeader(http.StatusNotFound)
		default:
			server.Put("who", []byte(signer(r)))
			serve(w, r)
		}
	}
}

const sharedConfig = `
[profile analyst]
role_arn = reader
source_profile = work
[profile circular]
role_arn = a
source_profile = circular2
[profile circular2]
role_arn = b
source_profile = circular
[profile program]
credential_process = "/bin/echo" '{"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "s"}'
[profile chatty]
credential_process = echo the key is mock-secret
`

func TestCredentialsAreFoundInTheOrderOfAWSTools(t *testing.T) {
	type pairs = map[string]string
	folder := t.TempDir()
	file := func(name, contents string) string {
		path := filepath.Join(folder, name)
		if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	work := "[work]\naws_access_key_id = work\naws_secret_access_key = s\n"
	withDefault := file("default", work+strings.ReplaceAll(work, "work", "default"))
	keys := pairs{"AWS_ACCESS_KEY_ID": "environment", "AWS_SECRET_ACCESS_KEY": "s", "AWS_SHARED_CREDENTIALS_FILE": withDefault}
	for _, c := range []struct {
		want         string
		code         pgerror.Code
		env, options pairs
	}{
		{want: "environment", env: keys},
		{want: "work", env: keys, options: pairs{"profile": "work"}},
		{want: "nobody", env: keys, options: pairs{"anonymous": "true"}},
		{want: "token-as-pod", env: pairs{"AWS_WEB_IDENTITY_TOKEN_FILE": file("token", "token\n"), "AWS_ROLE_ARN": "pod"}},
		{want: "default", env: pairs{"AWS_SHARED_CREDENTIALS_FILE": withDefault}},
		{want: "work", env: pairs{"AWS_PROFILE": "work"}},
		{want: "work-as-reader", env: pairs{"AWS_PROFILE": "analyst"}},
		{want: "process", options: pairs{"profile": "program"}},
		{want: "not the JSON", code: pgerror.InsufficientPrivilege, options: pairs{"profile": "chatty"}},
		{want: "container", env: pairs{"AWS_CONTAINER_CREDENTIALS_FULL_URI": "MOCK/container"}},
		{want: "instance"},
		{want: "nobody", env: pairs{"AWS_EC2_METADATA_DISABLED": "true"}},
		{want: `profile "absent" does not exist`, code: pgerror.UndefinedObject, options: pairs{"profile": "absent"}},
		{want: "part of a loop", code: pgerror.InsufficientPrivilege, options: pairs{"profile": "circular"}},
		{want: "the container's role", code: pgerror.InsufficientPrivilege, env: pairs{"AWS_CONTAINER_CREDENTIALS_FULL_URI": "MOCK/broken"}},
		{want: "only one of", code: pgerror.InsufficientPrivilege, env: pairs{"AWS_ACCESS_KEY_ID": "half"}},
		{want: "could not read the AWS settings", code: pgerror.InvalidParameterValue, env: pairs{"AWS_CONFIG_FILE": file("bad", "[default]\nmax_attempts = x\n")}},
	} {
		t.Run(c.want, func(t *testing.T) {
			server := s3mock.Start(t)
			server.Intercept(credentialServices(server))
			usual := pairs{
				"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_EC2_METADATA_DISABLED": "",
				"AWS_CONFIG_FILE": file("config", sharedConfig), "AWS_SHARED_CREDENTIALS_FILE": file("credentials", work),
			}
			for _, env := range []pairs{usual, c.env} {
				for name, value := range env {
					t.Setenv(name, strings.ReplaceAll(value, "MOCK", server.URL))
				}
			}
			var who []byte
			store, err := Connector()(t.Context(), objstore.ResolveRequest{Location: root, Options: c.options})
			if err == nil {
				who, err = objstore.Get(t.Context(), store, root+"/who")
			}
			if c.code != "" {
				expectError(t, err, c.code, c.want)
			} else if string(who) != c.want {
				t.Errorf("signed by %q, %v", who, err)
			}
		})
	}
}

func writeFile(t *testing.T, path, contents string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(contents), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// startWithoutKeys starts a server that is also the metadata service, with no keys in the environment.
func startWithoutKeys(t *testing.T) *s3mock.Server {
	server := s3mock.Start(t)
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"} {
		t.Setenv(name, "")
	}
	return server
}

func TestAnExpiredSSOLoginIsRefreshed(t *testing.T) {
	server := startWithoutKeys(t)
	server.Intercept(credentialServices(server))
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("AWS_ENDPOINT_URL_SSO", server.URL)
	t.Setenv("AWS_ENDPOINT_URL_SSO_OIDC", server.URL)
	t.Setenv("AWS_CONFIG_FILE", writeFile(t, filepath.Join(home, "config"), `
[default]
sso_session = work
sso_account_id = 1
sso_role_name = reader
[sso-session work]
sso_region = eu-west-1
sso_start_url = `+server.URL))
	cached, err := ssocreds.StandardCachedTokenFilepath("work")
	if err != nil || !strings.HasPrefix(cached, home) {
		t.Fatal(cached, err)
	}
	writeFile(t, cached,
		`{"accessToken":"old","expiresAt":"2020-01-01T00:00:00Z","refreshToken":"r","clientId":"c","clientSecret":"s"}`)
	expectContents(t, connect(t, nil), root+"/who", []byte("refreshed"))
}

func TestAFailedMetadataRequestDoesNotLeaveANodeAnonymous(t *testing.T) {
	server := startWithoutKeys(t)
	services := credentialServices(server)
	var down atomic.Bool
	var lookups atomic.Int32
	down.Store(true)
	server.Put("public", []byte("x"))
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/latest/") && down.Load():
			lookups.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
		case strings.HasSuffix(r.URL.Path, "/who") && signer(r) == "nobody":
			s3mock.Fail(w, http.StatusForbidden, "AccessDenied")
		default:
			services(w, r, serve)
		}
	})
	store := connect(t, nil)
	if lookups.Load() != 0 {
		t.Error("connecting made a request")
	}
	expectContents(t, store, root+"/public", []byte("x"))
	lookups.Store(0)
	if expectContents(t, store, root+"/public", []byte("x")); lookups.Load() != 0 {
		t.Error("a public object was not read without another search")
	}
	down.Store(false)
	expectContents(t, store, root+"/who", []byte("instance"))
}

func TestKeysThatHaveExpiredAreReadAgain(t *testing.T) {
	server := startWithoutKeys(t)
	const keys = "[default]\naws_access_key_id = %s\naws_secret_access_key = s\n"
	file := writeFile(t, filepath.Join(t.TempDir(), "credentials"), fmt.Sprintf(keys, "first"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	services := credentialServices(server)
	server.Intercept(services)
	store := connect(t, nil)
	expectContents(t, store, root+"/who", []byte("first"))

	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if signer(r) == "first" {
			s3mock.Fail(w, http.StatusBadRequest, "ExpiredToken")
		} else {
			services(w, r, serve)
		}
	})
	_, err := objstore.Get(t.Context(), store, root+"/who")
	expectError(t, err, pgerror.InsufficientPrivilege, "has expired")
	writeFile(t, file, fmt.Sprintf(keys, "second"))
	expectContents(t, store, root+"/who", []byte("second"))
}
