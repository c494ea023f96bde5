package azure

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
)

// vendedSAS starts the options in which an Iceberg catalog's signatures travel. An account or its host follows.
const vendedSAS = objstore.VendedPrefix + "adls.sas-token."

type options struct {
	remote.Options
	// vended is the catalog's SAS for the account vendedFor.
	vended, vendedFor string
}

// Connector returns the connector for Azure's schemes. It reads the environment
// when a set of options is first used, and makes no request.
func Connector() objstore.Connector { return connector(defaultToken) }

func connector(search func(context.Context) (remote.Token, error)) objstore.Connector {
	var services remote.Memo[options, *service]
	own := &remote.Bearer{Search: search}
	return func(_ context.Context, req objstore.ResolveRequest) (objstore.Store, error) {
		o, err := parseOptions(req)
		if err != nil {
			return nil, err
		}
		s, err := services.Get(o, func() (*service, error) {
			configured, err := configuredAccount()
			return &service{options: o, configured: configured, own: own}, err
		})
		if err != nil {
			return nil, err
		}
		if _, err := s.container(req.Location); err != nil {
			return nil, err
		}
		return remote.NewStore(s), nil
	}
}

func parseOptions(req objstore.ResolveRequest) (o options, err error) {
	if o.Options, err = remote.ParseOptions(req); err != nil {
		return o, err
	}
	at, err := addressOf(req.Location)
	for _, name := range slices.Sorted(maps.Keys(req.Options)) {
		host, isSAS := strings.CutPrefix(name, vendedSAS)
		if account, _, _ := strings.Cut(host, "."); isSAS && (account == at.account || at.account == "") {
			o.vended, o.vendedFor = req.Options[name], account
		}
	}
	return o, err
}

// service implements [remote.Service], for all accounts.
type service struct {
	options    options
	configured account
	own        *remote.Bearer
	containers remote.Memo[address, *client]
}

// client is that of a container.
type client struct {
	*container.Client
	// identity says whose requests it makes. It is empty if they have the node's own token.
	identity string
}

func (s *service) Origin() string {
	o, a := s.options, s.configured
	return strings.Join([]string{o.Endpoint, o.vendedFor, a.name, a.endpoint}, " ")
}

func (*service) Locate(path string) remote.Location {
	at, _ := split(path)
	return at
}

func (s *service) Identity(at remote.Location) string {
	if c, err := s.container(at.Path); err == nil && c.identity != "" {
		return c.identity
	}
	if s.own.Anonymous() {
		return "No Azure credentials were found, so the request was anonymous."
	}
	return "The credentials came from DefaultAzureCredential."
}

func (s *service) container(path string) (*client, error) {
	at, err := addressOf(path)
	if err != nil {
		return nil, err
	}
	return s.containers.Get(at, func() (*client, error) {
		a := s.accountOf(at)
		if a.endpoint == "" {
			return nil, remote.Invalid("\"%s\" names no storage account", path).
				WithHint("Set AZURE_STORAGE_CONNECTION_STRING or AZURE_STORAGE_ACCOUNT for the server, " +
					"or write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH.")
		}
		return s.connect(a, at.container)
	})
}

// accountOf returns the account of a container, with the environment's settings only if they are meant for it.
func (s *service) accountOf(at address) account {
	a := s.configured
	name := cmp.Or(at.account, s.options.vendedFor, a.name, accountAt(s.options.Endpoint))
	if a.name != "" && a.name != name {
		a = account{}
	}
	a.name = name
	if a.endpoint == "" && name != "" {
		a.endpoint = "https://" + name + ".blob." + cmp.Or(at.suffix, usualSuffix)
	}
	a.endpoint = cmp.Or(s.options.Endpoint, a.endpoint)
	return a
}

func (s *service) connect(a account, name string) (*client, error) {
	c := &client{}
	transport, location := remote.Transport, objstore.Join(a.endpoint, url.PathEscape(name))
	var key *container.SharedKeyCredential
	var err error
	switch {
	case s.options.Anonymous:
		c.identity = "The request was anonymous."
	case s.options.vended != "" && s.options.vendedFor == a.name:
		c.identity = "The credentials came from the catalog."
		location += "?" + strings.TrimPrefix(s.options.vended, "?")
	case a.key != "": // A signature gives away nothing, so any endpoint may have it.
		c.identity = "The credentials were the key of account \"" + a.name + "\"."
		if key, err = container.NewSharedKeyCredential(a.name, a.key); err != nil {
			return nil, unavailable("the account's key is not in base64")
		}
	case s.options.Endpoint != "":
		c.identity = "The request was anonymous, since a table's endpoint gets no token or SAS."
	case a.sas != "":
		c.identity = "The credentials were the SAS in the environment."
		location += "?" + strings.TrimPrefix(a.sas, "?")
	default:
		transport = s.own
	}
	if _, err := url.Parse(location); err != nil {
		return nil, remote.Invalid("the name or the SAS of account \"%s\" is malformed", a.name)
	}
	var settings container.ClientOptions
	settings.Transport = remote.NewClient(transport)
	settings.Retry.MaxRetries = -1 // A write must know of each attempt that got no answer.
	if key != nil {
		c.Client, err = container.NewClientWithSharedKeyCredential(location, key, &settings)
	} else {
		c.Client, err = container.NewClientWithNoCredential(location, &settings)
	}
	return c, err
}
