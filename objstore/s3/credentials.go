package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/ssocreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"golang.org/x/sync/singleflight"

	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// Credentials that name no expiry are looked up again this often, since
	// files are rewritten while a server runs.
	reviewInterval = 5 * time.Minute
	// serviceTimeout bounds a request to a service that gives out credentials.
	serviceTimeout = 20 * time.Second
	// These bound the pause between two searches that find no credentials.
	firstSearchPause = time.Second
	lastSearchPause  = 30 * time.Second
)

// identity is a client, and whose requests it makes.
type identity struct {
	*s3.Client
	// credentials is nil for an anonymous identity. It renews those that expire.
	credentials aws.CredentialsProvider
	// source says where they come from.
	source string
	// reviewAt is zero unless the credentials name no expiry.
	reviewAt time.Time
	// An identity that is anonymous for want of credentials gives way to a new
	// search if it is denied after searchAt. The next one will wait for pause.
	searchAt time.Time
	pause    time.Duration
}

// describe says in a sentence who made a request.
func (id *identity) describe() string {
	switch {
	case id.credentials != nil:
		return "The credentials came from " + id.source + "."
	case id.searchAt.IsZero():
		return "The request was anonymous."
	}
	return "No AWS credentials were found, so the request was anonymous."
}

// identities keeps the identity of a store. The SDK's chain chooses one source
// of credentials, and a source that is set up but fails is an error.
//
// The chain ends with the instance's role, and nothing tells a machine that has
// none from a metadata service that failed. So then requests go out anonymous,
// which is all that a public bucket needs, and a denial starts another search.
type identities struct {
	options     options
	destination destination
	current     atomic.Pointer[identity]
	searches    singleflight.Group
}

// get returns an identity whose credentials, if it has any, are valid.
func (ids *identities) get(ctx context.Context) (*identity, error) {
	id := ids.current.Load()
	if id == nil || !id.reviewAt.IsZero() && time.Now().After(id.reviewAt) {
		return ids.replace(ctx, id)
	}
	if id.credentials == nil {
		return id, nil
	}
	if _, err := id.credentials.Retrieve(ctx); err != nil {
		if ctx.Err() == nil {
			ids.current.CompareAndSwap(id, nil) // the settings may be mended by the next request
		}
		return nil, unavailable(id.source, err)
	}
	return id, nil
}

// reconsider reports whether a request that the store refused with the given
// code is worth making again, because the identity may have changed.
func (ids *identities) reconsider(ctx context.Context, id *identity, code string) (bool, error) {
	lacksCredentials := !id.searchAt.IsZero() && !time.Now().Before(id.searchAt)
	if !lacksCredentials && code != "ExpiredToken" {
		return false, nil
	}
	next, err := ids.replace(ctx, id)
	return err == nil && next.credentials != nil, err
}

// replace searches for the successor of old, once for all the requests that used it.
func (ids *identities) replace(ctx context.Context, old *identity) (*identity, error) {
	done := ids.searches.DoChan("", func() (any, error) {
		if id := ids.current.Load(); id != old && id != nil {
			return id, nil
		}
		id, err := ids.search(context.WithoutCancel(ctx), old)
		ids.current.Store(id)
		return id, err
	})
	select {
	case result := <-done:
		id, _ := result.Val.(*identity)
		return id, result.Err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (ids *identities) search(ctx context.Context, old *identity) (*identity, error) {
	if ids.options.anonymous {
		return &identity{Client: ids.destination.client(nil)}, nil
	}
	if vended := ids.options.vended; vended.HasKeys() {
		given := credentials.StaticCredentialsProvider{Value: vended}
		return &identity{Client: ids.destination.client(given), credentials: given, source: "the table's catalog"}, nil
	}
	cfg, err := ids.loadChain(ctx)
	if err != nil {
		return nil, err
	}
	source := sourceOf(cfg.Credentials)
	found, err := cfg.Credentials.Retrieve(ctx)
	if err != nil && source == instanceRole {
		id := &identity{Client: ids.destination.client(nil), searchAt: time.Now(), pause: firstSearchPause}
		if old != nil && old.credentials == nil {
			id.searchAt = id.searchAt.Add(old.pause)
			id.pause = min(2*old.pause, lastSearchPause)
		}
		return id, nil
	}
	if err != nil {
		return nil, unavailable(source, err)
	}
	id := &identity{Client: ids.destination.client(cfg.Credentials), credentials: cfg.Credentials, source: source}
	if found.Source == config.CredentialsSourceName {
		id.source = "the environment"
	}
	if !found.CanExpire {
		id.reviewAt = time.Now().Add(reviewInterval)
	}
	return id, nil
}

// loadChain reads the settings, whose Credentials are then the source that the SDK has chosen.
func (ids *identities) loadChain(ctx context.Context) (aws.Config, error) {
	// The SDK would pass over half a key pair, and go on under another identity.
	env, _ := config.NewEnvConfig() // load reports its errors
	hasHalf := os.Getenv("AWS_ACCESS_KEY_ID")+os.Getenv("AWS_SECRET_ACCESS_KEY") != "" && !env.Credentials.HasKeys()
	if hasHalf && ids.options.profile == "" {
		reason := errors.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set")
		return aws.Config{}, unavailable("the environment", reason)
	}
	var metadata struct{ *imds.Client }
	cfg, err := ids.options.load(ctx,
		config.WithEC2RoleCredentialOptions(func(o *ec2rolecreds.Options) { o.Client = &metadata }),
		config.WithEndpointCredentialOptions(func(o *endpointcreds.Options) { o.HTTPClient = directClient() }),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, "dfd")
			if client, ok := o.Client.(*sts.Client); ok {
				o.Client = withEndpoint(client, env.BaseEndpoint)
			}
		}),
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			if client, ok := o.Client.(*sts.Client); ok {
				o.Client = withEndpoint(client, env.BaseEndpoint)
			}
		}),
	)
	// A machine with no metadata service should learn that within a second.
	metadata.Client = imds.NewFromConfig(cfg, func(o *imds.Options) {
		o.HTTPClient = directClient()
		o.DisableDefaultMaxBackoff = true
		o.Retryer = retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts = 2
			o.Backoff = retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })
		})
	})
	return cfg, err
}

// withEndpoint sends a client that has no endpoint of its own to that of
// AWS_ENDPOINT_URL. The SDK makes its chain before it reads that variable, and
// would show Amazon a token that is meant for another store.
func withEndpoint(client *sts.Client, endpoint string) *sts.Client {
	if endpoint == "" || client.Options().BaseEndpoint != nil {
		return client
	}
	return sts.New(client.Options(), func(o *sts.Options) { o.BaseEndpoint = &endpoint })
}

// directClient is for the services on the machine's own link, which are never behind a proxy.
func directClient() *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().WithTimeout(serviceTimeout).WithTransportOptions(func(t *http.Transport) {
		t.Proxy = nil
		t.DisableKeepAlives = true
	})
}

const instanceRole = "the instance's role"

func sourceOf(credentials aws.CredentialsProvider) string {
	for name, provider := range map[string]aws.CredentialsProvider{
		instanceRole:                       (*ec2rolecreds.Provider)(nil),
		"the container's role":             (*endpointcreds.Provider)(nil),
		"the web identity":                 (*stscreds.WebIdentityRoleProvider)(nil),
		"the profile's role":               (*stscreds.AssumeRoleProvider)(nil),
		"the profile's credential_process": (*processcreds.Provider)(nil),
		"the profile's SSO login":          (*ssocreds.Provider)(nil),
	} {
		if aws.IsCredentialsProvider(credentials, provider) {
			return name
		}
	}
	return "the profile"
}

// unavailable is the error for a source that fails. It leaves out what a
// service or a program answered, which may hold a secret.
func unavailable(source string, err error) error {
	reason := err.Error()
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		reason = fmt.Sprintf("the service answered %q", refusal.ErrorCode())
	} else if strings.Contains(reason, "parse failed of process output") {
		reason = "the program's output is not the JSON of credentials"
	}
	return pgerror.New(pgerror.InsufficientPrivilege, "could not get AWS credentials from %s: %s", source, reason)
}
