package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/dfd-sql/dfd/objstore/s3"
	"github.com/dfd-sql/dfd/pgerror"
)

// authorizer proves who is asking, in the one way that a schema's options choose.
// Secrets are read from the environment when they are needed, and appear in no error.
type authorizer struct {
	client *client
	// tokenVariable holds a bearer token.
	tokenVariable string

	// credentialVariable holds an OAuth2 client's "id:secret", for which tokenURL gives out tokens.
	credentialVariable string
	tokenURL, scope    string
	granted            atomic.Pointer[grant]
	renewals           singleflight.Group

	// service is the name to sign for with AWS's SigV4.
	service string
	signer  *s3.Signer
}

// grant is a token that a client has been given.
type grant struct {
	token string
	// renewAt is zero if the token has no known end.
	renewAt time.Time
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func newAuthorizer(c *client, options map[string]string) (*authorizer, error) {
	a := &authorizer{
		client: c, tokenVariable: options["token_env"], credentialVariable: options["credential_env"],
		tokenURL: cmp.Or(options["oauth2_server_uri"], c.location+"/v1/oauth/tokens"),
		scope:    cmp.Or(options["scope"], "catalog"),
		service:  options["signing_name"],
	}
	ways := 0
	for _, name := range []string{"token_env", "credential_env", "signing_name"} {
		value, given := options[name]
		if !given {
			continue
		}
		// The value is not shown, since it may be the secret itself.
		if strings.HasSuffix(name, "_env") && !variableName.MatchString(value) {
			return nil, invalid("option \"%s\" must be the name of an environment variable", name)
		}
		ways++
	}
	switch {
	case ways > 1:
		return nil, invalid("only one of the options token_env, credential_env and signing_name can be given")
	case a.credentialVariable == "" && options["oauth2_server_uri"]+options["scope"] != "":
		return nil, invalid("the options oauth2_server_uri and scope need credential_env")
	case a.service == "" && options["signing_region"] != "":
		return nil, invalid("the option signing_region needs signing_name")
	case a.service != "":
		var err error
		region := cmp.Or(options["signing_region"], options["region"])
		if a.signer, err = s3.NewSigner(context.Background(), region, options["profile"]); err != nil {
			return nil, err
		}
	}
	return a, cmp.Or(checkURL(a.tokenURL), c.stores.Permit(a.tokenURL))
}

func secretIn(variable string) (string, error) {
	if secret := strings.TrimSpace(os.Getenv(variable)); secret != "" {
		return secret, nil
	}
	return "", pgerror.New(pgerror.UndefinedObject, "environment variable \"%s\" is not set for the server", variable).
		WithHint("Every node that clients connect to needs it.")
}

// authorize adds the proof to a request, and returns the token that it has used, if any.
func (a *authorizer) authorize(req *http.Request, body []byte) (token string, err error) {
	switch {
	case a.service != "":
		return "", a.signer.Sign(req.Context(), req, body, a.service)
	case a.tokenVariable != "":
		token, err = secretIn(a.tokenVariable)
	case a.credentialVariable != "":
		token, err = a.token(req.Context())
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return token, err
}

// token returns the client's token, which it renews, once for all who wait, before it ends.
func (a *authorizer) token(ctx context.Context) (string, error) {
	if g := a.granted.Load(); g != nil && (g.renewAt.IsZero() || time.Now().Before(g.renewAt)) {
		return g.token, nil
	}
	renewed := a.renewals.DoChan("", func() (any, error) { return a.logIn(context.WithoutCancel(ctx)) })
	select {
	case result := <-renewed:
		token, _ := result.Val.(string)
		return token, result.Err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// forget drops a token that the catalog has refused, and reports whether another can be had.
func (a *authorizer) forget(token string) bool {
	if g := a.granted.Load(); g != nil && g.token == token {
		a.granted.CompareAndSwap(g, nil)
	}
	return a.credentialVariable != ""
}

// logIn is OAuth2's flow for client credentials.
func (a *authorizer) logIn(ctx context.Context) (string, error) {
	credential, err := secretIn(a.credentialVariable)
	if err != nil {
		return "", err
	}
	form := url.Values{"grant_type": {"client_credentials"}, "scope": {a.scope}, "client_secret": {credential}}
	if id, secret, hasID := strings.Cut(credential, ":"); hasID {
		form.Set("client_id", id)
		form.Set("client_secret", secret)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.tokenURL, strings.NewReader(form.Encode()))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	asked := time.Now()
	got := a.client.send(req)
	if got.status == 0 {
		return "", pgerror.New(pgerror.ConnectionFailure, "could not get a token: %v", got.failure)
	}
	var answer struct {
		Token   string      `json:"access_token"`
		Seconds json.Number `json:"expires_in"`
		Error   string      `json:"error"`
	}
	_ = json.Unmarshal(got.body, &answer) // An answer in another form has no token.
	if answer.Token == "" {
		code := pgerror.InsufficientPrivilege
		if got.isTransient() {
			code = pgerror.ConnectionException
		}
		return "", pgerror.New(code, "\"%s\" gave no token for the credential in %s: it answered %d %.100q",
			a.tokenURL, a.credentialVariable, got.status, a.scrub(answer.Error, ""))
	}
	g := &grant{token: answer.Token}
	if seconds, _ := answer.Seconds.Float64(); seconds > 0 {
		const usedShare = 0.9
		g.renewAt = asked.Add(time.Duration(min(seconds, 1<<30) * usedShare * float64(time.Second)))
	}
	a.granted.Store(g)
	return g.token, nil
}

// scrub takes the secrets out of what a server has said, which may quote the request.
func (a *authorizer) scrub(message, token string) string {
	credential, _ := secretIn(a.credentialVariable)
	secrets := []string{token, credential[strings.IndexByte(credential, ':')+1:]}
	for _, secret := range secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "********")
		}
	}
	// AWS explains a wrong signature with the headers that it has seen, of which one is the session's token.
	if a.service != "" {
		message, _, _ = strings.Cut(message, "\n")
	}
	return message
}

// hint says what may be wrong with a request that was denied.
func (a *authorizer) hint() string {
	if variable := cmp.Or(a.tokenVariable, a.credentialVariable); variable != "" {
		return "The secret came from the environment variable " + variable + "."
	}
	if a.service != "" {
		return "The request was signed with the server's AWS credentials."
	}
	return "The options token_env, credential_env and signing_name say how to log in."
}
