package remote

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Options are those of a table's options that concern a [Service].
type Options struct {
	// Endpoint never gets the node's own tokens, since whoever may name one could then take them.
	Endpoint  string
	Anonymous bool
}

// ParseOptions refuses a location with credentials in it, and the options that only S3 can honour.
func ParseOptions(req objstore.ResolveRequest) (o Options, err error) {
	location, secret := objstore.CutSecret(req.Location)
	if secret != "" || req.Options[objstore.SecretOption] != "" {
		return o, Invalid("the location \"%s\" cannot carry credentials", location).
			WithHint("The server finds them in its environment, as the cloud's own tools do.")
	}
	if req.Options["profile"] != "" {
		return o, Invalid("option \"profile\" applies only to S3")
	}
	if cmp.Or(req.Options["requester_pays"], "false") != "false" {
		return o, pgerror.Unsupported("option \"requester_pays\" outside S3")
	}
	if o.Anonymous, err = strconv.ParseBool(cmp.Or(req.Options["anonymous"], "false")); err != nil {
		return o, Invalid("option \"anonymous\" must be true or false")
	}
	o.Endpoint, err = ParseEndpoint(req.Options["endpoint"], "https")
	return o, err
}

// Invalid is the error for a bad option or setting.
func Invalid(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.InvalidParameterValue, format, args...)
}

// ParseEndpoint returns a server's URL, with a scheme and with no slash at its end. It leaves "" as it is.
func ParseEndpoint(text, usualScheme string) (string, error) {
	if text == "" {
		return "", nil
	}
	if !strings.Contains(text, "://") {
		text = usualScheme + "://" + text
	}
	u, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return "", Invalid("\"%s\" is not a valid endpoint", objstore.Redact(text)).
			WithHint("An endpoint is http:// or https://, a host and perhaps a port, with no password or query.")
	}
	return u.String(), nil
}

// Memo remembers what was made for each of a few keys, such as a store for each set of options.
type Memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

// Get returns the value of a key, which it makes if there is none. An error is not kept.
func (m *Memo[K, V]) Get(key K, create func() (V, error)) (V, error) {
	const mostKeys = 256
	m.mu.Lock()
	defer m.mu.Unlock()
	if value, ok := m.values[key]; ok {
		return value, nil
	}
	value, err := create()
	if err != nil {
		return value, err
	}
	if m.values == nil || len(m.values) == mostKeys {
		m.values = map[K]V{}
	}
	m.values[key] = value
	return value, nil
}
