package external

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// browseTimeout bounds what a client waits for one catalog while it browses all schemas.
	browseTimeout = 5 * time.Second
	// silencePause is how long a catalog that has used that up is left out.
	silencePause = 30 * time.Second
)

// Connections holds a node's catalogs. It is safe for concurrent use.
type Connections struct {
	stores  *objstore.Resolver
	formats table.Formats

	mu   sync.Mutex
	open map[cache.Fingerprint]*Connection
}

// NewConnections returns the catalogs of a node, of which there are none yet. The caller closes them.
func NewConnections(stores *objstore.Resolver, formats table.Formats) *Connections {
	return &Connections{stores: stores, formats: formats, open: map[cache.Fingerprint]*Connection{}}
}

// Connect returns the catalog of a definition.
func (c *Connections) Connect(kind, location string, options map[string]string) (*Connection, error) {
	var key cache.Digest
	key.Strings(kind, location)
	key.Map(options)
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.open[key.Sum()]; known != nil {
		return known, nil
	}
	connect := kinds[kind].Connect
	if connect == nil {
		return nil, pgerror.Unsupported("a schema that is STORED AS %s", kind).
			WithHint("The kinds are %s.", strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
	}
	if err := c.checkLocation(location); err != nil {
		return nil, err
	}
	made, err := connect(Definition{Location: location, Options: options, Stores: c.stores, Formats: c.formats})
	if err != nil {
		return nil, err
	}
	c.open[key.Sum()] = &Connection{Catalog: made}
	return c.open[key.Sum()], nil
}

func (c *Connections) checkLocation(location string) error {
	if objstore.Scheme(location) == "" {
		return nil
	}
	public, secret := objstore.CutSecret(location)
	if user, _, _ := strings.Cut(secret, "?"); strings.Contains(user, ":") {
		return pgerror.New(pgerror.InvalidParameterValue, "the location \"%s\" cannot carry a password", public).
			WithHint("A definition is stored in the warehouse, so its secrets come from the server's environment.")
	}
	return c.stores.Permit(location)
}

// Close closes the catalogs.
func (c *Connections) Close() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, connection := range c.open {
		if closer, ok := connection.Catalog.(io.Closer); ok {
			err = errors.Join(err, closer.Close())
		}
	}
	clear(c.open)
	return err
}

// Connection is a catalog, with what the node remembers of its health.
type Connection struct {
	Catalog Catalog
	// silentSince is nil unless the last attempt to browse the catalog got no answer.
	silentSince atomic.Pointer[time.Time]
}

var errSilent = pgerror.New(pgerror.ConnectionFailure, "its catalog did not answer within %s", browseTimeout)

// Browse runs a request on behalf of a statement that is about all schemas. Clients send
// many of those, so a catalog that hangs costs the first one a timeout, and the next ones nothing.
func (c *Connection) Browse(ctx context.Context, request func(context.Context) error) error {
	if since := c.silentSince.Load(); since != nil && time.Since(*since) < silencePause {
		return errSilent
	}
	ctx, cancel := context.WithTimeoutCause(ctx, browseTimeout, errSilent)
	defer cancel()
	err := request(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errSilent) {
		c.silentSince.Store(new(time.Now()))
		return errSilent
	}
	return err
}

// Open is [Catalog.Open]. An answer shows that the catalog is worth browsing again.
func (c *Connection) Open(ctx context.Context, req Request) (*Table, error) {
	opened, err := c.Catalog.Open(ctx, req)
	if err == nil {
		c.silentSince.Store(nil)
	}
	return opened, err
}
