package s3

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

// options are those of a table's options that concern the store.
type options struct {
	endpoint, region, profile string
	anonymous, requesterPays  bool
	// vended are the credentials that a catalog has given out, if it has.
	vended aws.Credentials
}

var (
	regionPattern = regexp.MustCompile(`^[\w-]{1,64}$`)
	// bucketPattern allows the names that Amazon once did, and other stores still do.
	bucketPattern = regexp.MustCompile(`^[A-Za-z0-9][\w.:-]{1,253}[A-Za-z0-9]$`)
	// usualEndpoint matches those that the SDK derives from a region.
	usualEndpoint = regexp.MustCompile(`^https://s3([.-][a-z]{2}-[a-z-]+-\d+)?\.amazonaws\.com(\.cn)?$`)
	// bucketInHost matches the stores that want a bucket's name in the host. Most know only the path.
	bucketInHost = regexp.MustCompile(`\.(amazonaws\.com|amazonaws\.com\.cn|aliyuncs\.com)$`)
)

func invalid(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.InvalidParameterValue, format, args...)
}

func parseOptions(req objstore.ResolveRequest) (o options, err error) {
	location, secret := objstore.CutSecret(req.Location)
	if secret != "" || req.Options[objstore.SecretOption] != "" {
		return o, invalid("the location \"%s\" cannot carry credentials", location).
			WithHint("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY for the server, or use the option profile.")
	}
	if bucket := parse(location).bucket; !bucketPattern.MatchString(bucket) || strings.HasPrefix(bucket, "arn:") {
		return o, invalid("\"%s\" in \"%s\" is not a valid bucket name", bucket, location)
	}
	o = options{endpoint: req.Options["endpoint"], region: req.Options["region"], profile: req.Options["profile"]}
	o.vended = aws.Credentials{
		AccessKeyID:     req.Options[objstore.VendedPrefix+"s3.access-key-id"],
		SecretAccessKey: req.Options[objstore.VendedPrefix+"s3.secret-access-key"],
		SessionToken:    req.Options[objstore.VendedPrefix+"s3.session-token"],
	}
	for name, flag := range map[string]*bool{"anonymous": &o.anonymous, "requester_pays": &o.requesterPays} {
		if *flag, err = strconv.ParseBool(cmp.Or(req.Options[name], "false")); err != nil {
			return o, invalid("option \"%s\" must be true or false", name)
		}
	}
	return o, nil
}

// load reads the environment and AWS's shared files.
func (o options) load(ctx context.Context, more ...func(*config.LoadOptions) error) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx, append(more,
		config.WithRegion(o.region),
		config.WithDefaultRegion("us-east-1"),
		config.WithSharedConfigProfile(o.profile),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(serviceTimeout)),
		config.WithLogger(logging.Nop{}),
	)...)
	if role, ok := errors.AsType[config.SharedConfigAssumeRoleError](err); ok {
		return cfg, pgerror.New(pgerror.InsufficientPrivilege,
			"there are no credentials with which to assume role \"%s\"", role.RoleARN).
			WithDetail("The source profile \"%s\" is missing, has none, or is part of a loop.", role.Profile)
	}
	if missing, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok {
		return cfg, pgerror.New(pgerror.UndefinedObject, "AWS profile \"%s\" does not exist", missing.Profile)
	}
	if err != nil {
		return cfg, invalid("could not read the AWS settings: %v", err)
	}
	return cfg, nil
}

// destination says where a store's requests go. Unlike its credentials, that never changes.
type destination struct {
	config aws.Config
	// endpoint is empty for Amazon's own, which depends on the bucket and its region.
	endpoint      string
	requesterPays bool
}

func findDestination(ctx context.Context, o options) (d destination, err error) {
	d.requesterPays = o.requesterPays
	if d.config, err = o.load(ctx, config.WithCredentialsProvider(aws.AnonymousCredentials{})); err != nil {
		return d, err
	}
	if !regionPattern.MatchString(d.config.Region) {
		return d, invalid("\"%s\" is not a valid region", d.config.Region)
	}
	d.endpoint = cmp.Or(o.endpoint, aws.ToString(s3.NewFromConfig(d.config).Options().BaseEndpoint))
	if d.endpoint, err = parseEndpoint(d.endpoint); err != nil {
		return d, err
	}
	transport := remote.Transport
	// The SDK has put the certificates of AWS_CA_BUNDLE in its own client.
	if client, ok := d.config.HTTPClient.(*awshttp.BuildableClient); ok {
		if tls := client.GetTransport().TLSClientConfig; tls != nil && tls.RootCAs != nil {
			transport = remote.TransportTrusting(tls.RootCAs)
		}
	}
	d.config.HTTPClient = &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return d, nil
}

func parseEndpoint(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	isServer := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
	if !isServer || u.User != nil || u.Path != "" || u.RawQuery != "" {
		return "", invalid("\"%s\" is not a valid S3 endpoint", objstore.Redact(text)).
			WithHint("An endpoint is http:// or https://, a host and perhaps a port, with no password or path.")
	}
	if usualEndpoint.MatchString(u.String()) {
		return "", nil // so that buckets in other regions are found too
	}
	return u.String(), nil
}

// name is the store's, for messages.
func (d destination) name() string { return cmp.Or(d.endpoint, "Amazon S3") }

// client returns one that signs with the given credentials, or not at all if they are nil.
func (d destination) client(credentials aws.CredentialsProvider) *s3.Client {
	return s3.NewFromConfig(d.config, func(o *s3.Options) {
		o.Credentials = credentials
		o.BaseEndpoint = nil
		if d.endpoint != "" {
			o.BaseEndpoint = &d.endpoint
			o.UsePathStyle = !bucketInHost.MatchString(d.endpoint)
			// These choose among Amazon's hosts, and the SDK refuses them beside a named one.
			o.EndpointOptions.UseFIPSEndpoint = aws.FIPSEndpointStateDisabled
			o.EndpointOptions.UseDualStackEndpoint = aws.DualStackEndpointStateDisabled
		}
		// The store makes its own attempts: a write must know of each that got no answer.
		o.Retryer = aws.NopRetryer{}
		o.RetryMaxAttempts = 0
		// Many stores refuse the SDK's checksums, and the chunked encoding that carries them.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1
		o.APIOptions = append(o.APIOptions, dropAcceptEncoding)
		if d.requesterPays {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
		}
	})
}

// dropAcceptEncoding leaves out a header that the SDK signs, and that Google's store and some proxies rewrite.
func dropAcceptEncoding(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip") // not every operation has it
	return nil
}
