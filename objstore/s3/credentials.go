package s3

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// Credentials that name no expiry are looked up again this often, since
	// files are rewritten and roles attached while a server runs.
	reviewInterval = 5 * time.Minute
	// metadataTimeout is the wait for an instance metadata service that may not be there.
	metadataTimeout = time.Second
	// mostRoles bounds a chain of roles, which may be a loop.
	mostRoles = 8
)

// chain is a [credentials.Provider] that looks where AWS's tools do, in their
// order. Unlike [credentials.Chain], it reports a source that is set up but
// fails, and does not go on under another identity.
type chain struct {
	credentials.Expiry
	options         options
	profile, region string
	// source names where the last credentials came from, and is empty if there were none.
	source atomic.Pointer[string]
}

func (c *chain) identity() string {
	if source := c.source.Load(); source != nil && *source != "" {
		return "The credentials came from " + *source + "."
	} else if c.options.anonymous {
		return "The request was anonymous."
	}
	return "No AWS credentials were found, so the request was anonymous."
}

func (c *chain) Retrieve() (credentials.Value, error) { return c.RetrieveWithCredContext(nil) }

func (c *chain) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	if cc == nil {
		cc = &credentials.CredContext{Client: &http.Client{Transport: remote.Transport}}
	}
	source, value, err := c.find(cc)
	if err != nil {
		return value, pgerror.New(pgerror.InsufficientPrivilege, "could not get AWS credentials from %s: %v", source, err)
	}
	c.source.Store(&source)
	if value.Expiration.IsZero() {
		c.SetExpiration(time.Now().Add(reviewInterval), 0)
	} else {
		c.SetExpiration(value.Expiration, credentials.DefaultExpiryWindow)
	}
	return value, nil
}

func (c *chain) find(cc *credentials.CredContext) (source string, value credentials.Value, err error) {
	anonymous := credentials.Value{SignerType: credentials.SignatureAnonymous}
	if c.options.anonymous {
		return "", anonymous, nil
	}
	if c.options.profile == "" {
		if value, err = c.fromEnvironment(cc); err != nil || value.AccessKeyID != "" {
			return "the environment", value, err
		}
	}
	value, err = c.fromProfile(cc, c.profile, mostRoles)
	if source = fmt.Sprintf("profile \"%s\"", cmp.Or(c.profile, "default")); err != nil || value.AccessKeyID != "" {
		return source, value, err
	}
	if inContainer() {
		value, err = new(credentials.IAM).RetrieveWithCredContext(cc)
		return "the container's role", value, err
	}
	if value, err = fromInstance(cc); err == nil {
		return "the instance's role", value, nil
	}
	return "", anonymous, nil
}

func (c *chain) fromEnvironment(cc *credentials.CredContext) (credentials.Value, error) {
	value, err := new(credentials.EnvAWS).RetrieveWithCredContext(cc)
	if (value.AccessKeyID == "") != (value.SecretAccessKey == "") {
		return value, errors.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set")
	}
	if file := os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"); value.AccessKeyID == "" && file != "" {
		return c.fromWebIdentity(cc, file, os.Getenv("AWS_ROLE_ARN"))
	}
	return value, err
}

func (c *chain) fromWebIdentity(cc *credentials.CredContext, tokenFile, role string) (credentials.Value, error) {
	identity := credentials.STSWebIdentity{STSEndpoint: c.tokenService(), RoleARN: role}
	identity.GetWebIDTokenExpiry = func() (*credentials.WebIdentityToken, error) {
		token, err := os.ReadFile(tokenFile)
		return &credentials.WebIdentityToken{Token: strings.TrimSpace(string(token))}, err
	}
	return identity.RetrieveWithCredContext(cc)
}

// fromProfile returns no key, and no error, for a profile that says nothing of credentials.
func (c *chain) fromProfile(cc *credentials.CredContext, name string, roles int) (value credentials.Value, err error) {
	settings, err := loadProfile(name)
	if err != nil {
		return value, err
	}
	own := func() (credentials.Value, error) {
		if cmp.Or(settings["aws_access_key_id"], settings["credential_process"], settings["sso_role_name"]) == "" {
			return credentials.Value{}, nil
		}
		return (&credentials.FileAWSCredentials{Profile: cmp.Or(name, "default")}).RetrieveWithCredContext(cc)
	}
	role, parent := settings["role_arn"], settings["source_profile"]
	switch origin := settings["credential_source"]; {
	case role == "":
		return own()
	case roles == 0:
		return value, errors.New("its source profiles form a loop")
	case settings["web_identity_token_file"] != "":
		return c.fromWebIdentity(cc, settings["web_identity_token_file"], role)
	case origin == "Environment":
		value, err = c.fromEnvironment(cc)
	case origin == "EcsContainer" && inContainer():
		value, err = new(credentials.IAM).RetrieveWithCredContext(cc)
	case origin == "Ec2InstanceMetadata":
		value, err = fromInstance(cc)
	case parent == "" || parent == cmp.Or(name, "default"):
		value, err = own()
	default:
		value, err = c.fromProfile(cc, parent, roles-1)
	}
	if err != nil {
		return value, err
	} else if value.AccessKeyID == "" {
		return value, fmt.Errorf("there are no credentials with which to assume role \"%s\"", role)
	}
	assumed := credentials.STSAssumeRole{STSEndpoint: c.tokenService(), Options: credentials.STSAssumeRoleOptions{
		AccessKey: value.AccessKeyID, SecretKey: value.SecretAccessKey, SessionToken: value.SessionToken, Location: c.region,
		RoleARN: role, RoleSessionName: cmp.Or(settings["role_session_name"], "dfd"), ExternalID: settings["external_id"],
	}}
	return assumed.RetrieveWithCredContext(cc)
}

// tokenService returns the endpoint of STS.
func (c *chain) tokenService() string {
	amazon := "https://sts." + c.region + ".amazonaws.com"
	if strings.HasPrefix(c.region, "cn-") {
		amazon += ".cn"
	}
	return cmp.Or(os.Getenv("AWS_ENDPOINT_URL_STS"), os.Getenv("AWS_ENDPOINT_URL"), amazon)
}

func inContainer() bool {
	return os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != "" || os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != ""
}

func fromInstance(cc *credentials.CredContext) (credentials.Value, error) {
	if strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		return credentials.Value{}, errors.New("AWS_EC2_METADATA_DISABLED is set")
	}
	// The service is on the machine's own link, so never behind a proxy.
	direct := &http.Client{Timeout: metadataTimeout, Transport: &http.Transport{DisableKeepAlives: true}}
	instance := credentials.IAM{Client: direct, Endpoint: strings.TrimSuffix(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/")}
	return instance.RetrieveWithCredContext(cc)
}
