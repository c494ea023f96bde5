package s3

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

// Signer calls AWS's other services, such as a catalog, with the region and the
// credentials that a store would have. It is safe for concurrent use.
type Signer struct {
	identities identities
}

// NewSigner takes the values of the options region and profile, which may be empty. It makes no request.
func NewSigner(ctx context.Context, region, profile string) (*Signer, error) {
	o := options{region: region, profile: profile}
	d, err := findDestination(ctx, o)
	if err != nil {
		return nil, err
	}
	return &Signer{identities: identities{options: o, destination: d}}, nil
}

// Endpoint returns the URL that AWS's settings give a service, such as "glue", or else Amazon's own.
func (s *Signer) Endpoint(ctx context.Context, service string) (string, error) {
	cfg := s.identities.destination.config
	var env config.EnvConfig
	var profile config.SharedConfig
	for _, source := range cfg.ConfigSources {
		switch source := source.(type) {
		case config.EnvConfig:
			env = source
		case config.SharedConfig:
			profile = source
		}
	}
	// These two only look up what has been loaded.
	inEnv, _, _ := env.GetServiceBaseEndpoint(ctx, service)
	inProfile, _, _ := profile.GetServiceBaseEndpoint(ctx, service)
	named := cmp.Or(inEnv, env.BaseEndpoint, inProfile, profile.BaseEndpoint)
	if named != "" && !aws.ToBool(cmp.Or(env.IgnoreConfiguredEndpoints, profile.IgnoreConfiguredEndpoints)) {
		return remote.ParseEndpoint(named, "https")
	}
	if cmp.Or(env.UseFIPSEndpoint, profile.UseFIPSEndpoint) == aws.FIPSEndpointStateEnabled {
		service += "-fips"
	}
	endpoint := "https://" + service + "." + cfg.Region + ".amazonaws.com"
	if strings.HasPrefix(cfg.Region, "cn-") {
		endpoint += ".cn"
	}
	return endpoint, nil
}

// Sign signs a request, which has the given body, for a service.
func (s *Signer) Sign(ctx context.Context, req *http.Request, body []byte, service string) error {
	id, err := s.identities.get(ctx)
	if err == nil && id.credentials == nil {
		if _, err = s.identities.reconsider(ctx, id, ""); err == nil {
			id, err = s.identities.get(ctx)
		}
	}
	if err != nil {
		return err
	}
	if id.credentials == nil {
		return pgerror.New(pgerror.InsufficientPrivilege, "no AWS credentials were found")
	}
	credentials, err := id.credentials.Retrieve(ctx)
	if err != nil {
		return unavailable(id.source, err)
	}
	sum, region := sha256.Sum256(body), s.identities.destination.config.Region
	hash := hex.EncodeToString(sum[:])
	req.Header.Set("X-Amz-Content-Sha256", hash) // S3 and its kin want it said.
	return v4.NewSigner().SignHTTP(ctx, credentials, req, hash, service, region, time.Now())
}

// Do sends a request, trusting the authorities that AWS's settings name. It follows no redirect.
func (s *Signer) Do(req *http.Request) (*http.Response, error) {
	return s.identities.destination.config.HTTPClient.Do(req)
}
