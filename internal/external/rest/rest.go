// Package rest is Apache Iceberg's REST catalog, as the kind of external schema "iceberg".
//
//	rest.go    the options, and the requests about a namespace
//	table.go   those about one table, as its [iceberg.Home]
//	client.go  sending a request, and explaining its failure
//	auth.go    tokens and signatures
//
// It asks the catalog for a table's metadata in every statement, and package iceberg does the
// rest. Credentials that come with a table become options of its store. They travel to the
// workers in plans, and are never stored.
package rest

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/iceberg"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Kind is what STORED AS iceberg means for a schema.
var Kind = external.Kind{Connect: connect, NameOption: "namespace", PlanTypes: []any{iceberg.Target{}}}

var ownOptions = []string{
	"warehouse", "prefix", "namespace", "create_namespace",
	"token_env", "credential_env", "oauth2_server_uri", "scope", "signing_name", "signing_region",
}

// catalog is one namespace of a REST catalog.
type catalog struct {
	external.Definition
	format *iceberg.Format
	client *client
	// namespace has a name for each level.
	namespace       []string
	createNamespace bool
	// storeOptions are those of the schema's options that say how to reach files.
	storeOptions map[string]string
}

func invalid(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.InvalidParameterValue, format, args...)
}

func connect(def external.Definition) (_ external.Catalog, err error) {
	c := &catalog{Definition: def, storeOptions: map[string]string{}}
	c.format, _ = def.Formats[table.Iceberg].(*iceberg.Format)
	known := slices.Clone(ownOptions)
	for name, value := range def.Options {
		switch {
		case name == "token" || name == "credential":
			return nil, invalid("option \"%s\" is refused, since SQL is no place for credentials", name).
				WithHint("Put it in a variable of the server's environment, and name that with %s_env.", name)
		case table.IsStoreOption(name) && !objstore.IsSecretOption(name) && name != table.ListingOption:
			known, c.storeOptions[name] = append(known, name), value
		}
	}
	if err := def.CheckOptions(known...); err != nil {
		return nil, err
	}
	c.namespace = strings.Split(def.Options["namespace"], ".")
	if slices.Contains(c.namespace, "") {
		return nil, invalid("\"%s\" is not the name of a namespace", def.Options["namespace"])
	}
	if text, given := def.Options["create_namespace"]; given {
		if c.createNamespace, err = strconv.ParseBool(text); err != nil {
			return nil, invalid("option \"create_namespace\" must be true or false")
		}
	}
	if c.client, err = newClient(def); err != nil {
		return nil, err
	}
	return c, nil
}

// Close implements [io.Closer].
func (c *catalog) Close() error {
	c.client.http.CloseIdleConnections()
	return nil
}

// tablesPath returns the path of the namespace's tables, a segment at a time.
func (c *catalog) tablesPath() []string {
	return []string{"namespaces", strings.Join(c.namespace, levelSeparator), "tables"}
}

// Prepare implements [external.Preparer].
func (c *catalog) Prepare(ctx context.Context) error {
	// Some catalogs list no tables for a namespace that they lack, and report nothing.
	var ignored struct{}
	err := c.client.call(ctx, request{method: http.MethodGet, path: c.tablesPath()[:2]}, &ignored)
	switch {
	case statusOf(err) != http.StatusNotFound:
		return nil // The listing that follows reports any failure that matters.
	case !c.createNamespace:
		return c.errNoNamespace()
	}
	body := struct {
		Namespace  []string `json:"namespace"`
		Properties struct{} `json:"properties"`
	}{Namespace: c.namespace}
	err = c.client.call(ctx, request{method: http.MethodPost, path: []string{"namespaces"}, body: body}, nil)
	if statusOf(err) == http.StatusConflict {
		return nil
	}
	return err
}

func (c *catalog) errNoNamespace() error {
	return pgerror.New(pgerror.InvalidSchemaName,
		"the catalog at \"%s\" has no namespace \"%s\"", c.Location, c.Options["namespace"]).
		WithHint("The option create_namespace 'true' makes CREATE EXTERNAL SCHEMA create it.")
}

// Tables implements [external.Catalog].
func (c *catalog) Tables(ctx context.Context) (names []string, _ error) {
	// A catalog pages only for a client that sends a token, of which the first is empty.
	seen := map[string]bool{}
	for token := ""; !seen[token]; {
		seen[token] = true
		var page struct {
			Identifiers []identifier `json:"identifiers"`
			Next        string       `json:"next-page-token"`
		}
		req := request{method: http.MethodGet, path: c.tablesPath(), query: url.Values{"pageToken": {token}}}
		if err := c.client.call(ctx, req, &page); statusOf(err) == http.StatusNotFound {
			return nil, c.errNoNamespace()
		} else if err != nil {
			return nil, err
		}
		for _, id := range page.Identifiers {
			names = append(names, id.Name)
		}
		if token = page.Next; token == "" {
			return names, nil
		}
	}
	return nil, pgerror.New(pgerror.ProtocolViolation, "the catalog at \"%s\" lists its tables in a circle", c.Location)
}

// identifier names a table.
type identifier struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
}

// Open implements [external.Catalog].
func (c *catalog) Open(ctx context.Context, req external.Request) (*external.Table, error) {
	return c.OpenAt(ctx, req, time.Time{})
}

// OpenAt implements [external.History].
func (c *catalog) OpenAt(ctx context.Context, req external.Request, at time.Time) (*external.Table, error) {
	draft, err := c.Draft(ctx, req)
	if draft == nil || err != nil {
		return nil, err
	}
	return external.OpenDraft(ctx, draft, iceberg.Reading{At: at, ColumnsOnly: req.ColumnsOnly})
}

// plainName matches the names that no catalog takes for a spelling of another.
var plainName = regexp.MustCompile(`^[a-z0-9_]+$`)

// Draft implements [external.Writable].
func (c *catalog) Draft(ctx context.Context, req external.Request) (*iceberg.Draft, error) {
	pinned := table.Spec{Format: "rest:" + req.Name, Location: c.Location, Options: c.Options, Pins: req.Pins}
	draft, err := table.Pin(pinned, func() (*iceberg.Draft, error) {
		place := home{c, req.Name}
		version, err := place.Load(ctx)
		if version == nil {
			return nil, err
		}
		return c.format.Draft(ctx, place, version, c.Stores)
	})
	if draft == nil || req.ColumnsOnly || plainName.MatchString(req.Name) {
		return draft, err
	}
	// Some catalogs find a table by other spellings, as in any letter case, but grants go by the listed name.
	names, err := c.Tables(ctx)
	if !slices.Contains(names, req.Name) {
		return nil, err
	}
	return draft, nil
}
