package s3

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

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
				action, strings.TrimPrefix(signer(r), "nobody")+r.FormValue("WebIdentityToken"), r.FormValue("RoleArn"), expiry)
		case r.URL.Path == "/latest/api/token", strings.HasSuffix(r.URL.Path, "/security-credentials/"):
			fmt.Fprint(w, "name")
		case strings.HasSuffix(r.URL.Path, "/security-credentials/name"):
			role("instance")
		case r.URL.Path == "/container":
			role("container")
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
credential_process = echo {"Version":1,"AccessKeyId":"process","SecretAccessKey":"s"}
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
		{want: "container", env: pairs{"AWS_CONTAINER_CREDENTIALS_FULL_URI": "MOCK/container"}},
		{want: "instance"},
		{want: "nobody", env: pairs{"AWS_EC2_METADATA_DISABLED": "true"}},
		{want: `profile "absent" does not exist`, code: pgerror.UndefinedObject, options: pairs{"profile": "absent"}},
		{want: "form a loop", code: pgerror.InsufficientPrivilege, options: pairs{"profile": "circular"}},
		{want: "the container's role", code: pgerror.InsufficientPrivilege, env: pairs{"AWS_CONTAINER_CREDENTIALS_FULL_URI": "MOCK/broken"}},
		{want: "only one of", code: pgerror.InsufficientPrivilege, env: pairs{"AWS_ACCESS_KEY_ID": "half"}},
		{want: "could not read the AWS settings", code: pgerror.InvalidParameterValue, env: pairs{"AWS_CONFIG_FILE": file("bad", "mock-secret\n")}},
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
