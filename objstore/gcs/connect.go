package gcs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"regexp"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/option"
	storage "google.golang.org/api/storage/v1"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	usualEndpoint = "https://storage.googleapis.com"
	apiPath       = "/storage/v1"
	// vendedToken is the option in which an Iceberg catalog's token travels.
	vendedToken = objstore.VendedPrefix + "gcs.oauth2.token"
)

var bucketPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{1,220}[a-z0-9]$`)

type options struct {
	remote.Options
	token string
}

// Connector returns the connector for the scheme "gs". It reads the environment
// when a set of options is first used, and makes no request.
func Connector() objstore.Connector { return connector(defaultToken) }

func connector(search func(context.Context) (remote.Token, error)) objstore.Connector {
	var stores remote.Memo[options, objstore.Store]
	own := &remote.Bearer{Search: search}
	return func(ctx context.Context, req objstore.ResolveRequest) (objstore.Store, error) {
		common, err := remote.ParseOptions(req)
		if err != nil {
			return nil, err
		}
		if bucket := remote.Locate(req.Location).Bucket; !bucketPattern.MatchString(bucket) {
			return nil, remote.Invalid("\"%s\" in \"%s\" is not a valid bucket name", bucket, req.Location)
		}
		o := options{Options: common, token: req.Options[vendedToken]}
		return stores.Get(o, func() (objstore.Store, error) { return connect(ctx, o, own) })
	}
}

func connect(ctx context.Context, o options, own *remote.Bearer) (objstore.Store, error) {
	emulator, err := remote.ParseEndpoint(os.Getenv("STORAGE_EMULATOR_HOST"), "http")
	if err != nil {
		return nil, fmt.Errorf("STORAGE_EMULATOR_HOST: %w", err)
	}
	override, err := remote.ParseEndpoint(os.Getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE"), "https")
	if err != nil {
		return nil, fmt.Errorf("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE: %w", err)
	}
	s := &service{endpoint: strings.TrimSuffix(cmp.Or(o.Endpoint, emulator, override, usualEndpoint), apiPath)}
	transport, identity := remote.Transport, "The request was anonymous."
	switch isTrusted := s.endpoint == usualEndpoint || s.endpoint == strings.TrimSuffix(override, apiPath); {
	case o.Anonymous:
	case o.token != "":
		vended := func(context.Context) (remote.Token, error) { return remote.Token{Value: o.token}, nil }
		transport, identity = &remote.Bearer{Search: vended}, "The credentials came from the catalog."
	case isTrusted:
		transport, identity = own, "The credentials were Google's Application Default Credentials."
	default:
		identity = "The request was anonymous, since an emulator or a table's endpoint gets no credentials."
	}
	s.identity = func() string {
		if transport == own && own.Anonymous() {
			return "No Google credentials were found, so the request was anonymous."
		}
		return identity
	}
	api, err := storage.NewService(ctx,
		option.WithHTTPClient(remote.NewClient(storedBytes{transport})),
		option.WithEndpoint(s.endpoint+apiPath+"/"),
		option.WithLogger(slog.New(slog.DiscardHandler)),
	)
	if err != nil {
		return nil, remote.Invalid("could not set up Google Cloud Storage: %v", err)
	}
	s.objects = api.Objects
	return remote.NewStore(s), nil
}

// storedBytes asks for objects as they are stored. Google would otherwise unpack
// one whose Content-Encoding is gzip, and ignore the range. The SDK refuses the header.
type storedBytes struct{ next http.RoundTripper }

func (t storedBytes) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Query().Get("alt") == "media" {
		req = req.Clone(req.Context())
		req.Header.Set("Accept-Encoding", "gzip")
	}
	return t.next.RoundTrip(req)
}

// defaultToken looks for the credentials anew each time, since files are rewritten while a server runs.
func defaultToken(ctx context.Context) (remote.Token, error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: remote.SearchTimeout})
	found, err := google.FindDefaultCredentials(ctx, storage.CloudPlatformScope)
	if err != nil && strings.Contains(err.Error(), "could not find default credentials") {
		return remote.Token{}, remote.ErrNoCredentials
	}
	if err != nil {
		return remote.Token{}, unavailable(err)
	}
	return tokenFrom(found.TokenSource)
}

func tokenFrom(source oauth2.TokenSource) (remote.Token, error) {
	token, err := source.Token()
	if err != nil {
		return remote.Token{}, unavailable(err)
	}
	return remote.Token{Value: token.AccessToken, Expiry: token.Expiry}, nil
}

// unavailable is the error for credentials that fail. It leaves out what a service answered, which may hold a secret.
func unavailable(err error) error {
	reason, _, _ := strings.Cut(err.Error(), "{")
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response != nil {
		reason = "the service answered " + refusal.Response.Status
	}
	return pgerror.New(pgerror.InsufficientPrivilege, "could not get Google credentials: %s", objstore.Redact(reason))
}
