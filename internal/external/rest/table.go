package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/table/iceberg"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// home implements [iceberg.Home].
type home struct {
	*catalog
	name string
}

func (h home) Name() string { return h.name }

func (h home) path() []string { return append(h.tablesPath(), h.name) }

// loadedTable is what the catalog says of a table that is loaded or created.
type loadedTable struct {
	Location    string            `json:"metadata-location"`
	Metadata    json.RawMessage   `json:"metadata"`
	Config      map[string]string `json:"config"`
	Credentials []struct {
		Prefix string            `json:"prefix"`
		Config map[string]string `json:"config"`
	} `json:"storage-credentials"`
}

func (h home) Load(ctx context.Context) (*iceberg.Version, error) {
	// No table has these names, and in a URL they would mean something else.
	if h.name == "." || h.name == ".." {
		return nil, nil
	}
	var loaded loadedTable
	switch err := h.client.call(ctx, request{method: http.MethodGet, path: h.path()}, &loaded); {
	case statusOf(err) == http.StatusNotFound:
		return nil, nil
	case err != nil:
		return nil, err
	}
	return h.versionOf(ctx, &loaded)
}

// vendedProperties start the names of the properties that hold credentials for a store.
var vendedProperties = []string{
	"s3.access-key-id", "s3.secret-access-key", "s3.session-token", "gcs.oauth2.token", "adls.sas-token",
}

// versionOf settles how to reach a table's files. The schema's own options outrank the catalog's.
func (c *catalog) versionOf(ctx context.Context, loaded *loadedTable) (*iceberg.Version, error) {
	settings, err := c.client.settings(ctx)
	if err != nil {
		return nil, err
	}
	var table struct{ Location string }
	_ = json.Unmarshal(loaded.Metadata, &table) // Parsing all of it reports what is wrong.
	properties := maps.Clone(settings.properties)
	maps.Copy(properties, loaded.Config)
	maps.Copy(properties, loaded.credentialsFor(table.Location))

	options := map[string]string{}
	if strings.HasPrefix(objstore.Scheme(table.Location), "s3") {
		options["endpoint"] = properties["s3.endpoint"]
		options["region"] = cmp.Or(properties["s3.region"], properties["client.region"])
		maps.DeleteFunc(options, func(_, value string) bool { return value == "" })
	}
	hasOwnIdentity := c.storeOptions["profile"]+c.storeOptions["anonymous"] != ""
	for name, value := range properties {
		isNamed := func(start string) bool { return strings.HasPrefix(name, start) }
		if slices.ContainsFunc(vendedProperties, isNamed) && !hasOwnIdentity {
			options[objstore.VendedPrefix+name] = value
		}
	}
	maps.Copy(options, c.storeOptions)
	return &iceberg.Version{Location: loaded.Location, Metadata: loaded.Metadata, Options: options}, nil
}

// credentialsFor returns those whose prefix fits a location best.
func (t *loadedTable) credentialsFor(location string) (best map[string]string) {
	longest := -1
	for _, c := range t.Credentials {
		if len(c.Prefix) > longest && strings.HasPrefix(location+"/", c.Prefix) {
			best, longest = c.Config, len(c.Prefix)
		}
	}
	return best
}

func (h home) Commit(ctx context.Context, changes iceberg.CommitRequest) error {
	body := struct {
		Identifier identifier `json:"identifier"`
		iceberg.CommitRequest
	}{identifier{h.namespace, h.name}, changes}
	err := h.client.call(ctx, request{method: http.MethodPost, path: h.path(), body: body, commits: true}, nil)
	if statusOf(err) == http.StatusConflict {
		return iceberg.ErrConflict
	}
	return err
}

func (h home) Drop(ctx context.Context, purge bool) error {
	query := url.Values{"purgeRequested": {strconv.FormatBool(purge)}}
	err := h.client.call(ctx, request{method: http.MethodDelete, path: h.path(), query: query, commits: true}, nil)
	switch status := statusOf(err); {
	case status == http.StatusNotFound:
		return nil
	case purge && (status == http.StatusForbidden || status == http.StatusBadRequest):
		return h.Drop(ctx, false) // Some catalogs let a table be dropped only if its files stay.
	}
	return err
}

func (h home) Rename(ctx context.Context, to string) error {
	body := struct {
		Source      identifier `json:"source"`
		Destination identifier `json:"destination"`
	}{identifier{h.namespace, h.name}, identifier{h.namespace, to}}
	req := request{method: http.MethodPost, path: []string{"tables", "rename"}, body: body, commits: true}
	err := h.client.call(ctx, req, nil)
	switch statusOf(err) {
	case http.StatusConflict:
		return errExists(to)
	case http.StatusNotFound:
		if still, _ := h.Load(ctx); still != nil {
			return pgerror.Unsupported("renaming a table in the catalog at \"%s\"", h.Location)
		}
	}
	return err
}

func errExists(name string) error {
	return pgerror.New(pgerror.DuplicateTable, "relation \"%s\" already exists", name)
}

// Create implements [external.Writable]. It stages the table, so that nobody sees it before
// the transaction commits. In a catalog that cannot, the table is there from now on.
func (c *catalog) Create(ctx context.Context, name string, design iceberg.Design) (*iceberg.Draft, error) {
	body, err := design.Request(name)
	if err != nil {
		return nil, err
	}
	body.Stage = true
	var loaded loadedTable
	req := request{method: http.MethodPost, path: c.tablesPath(), body: body}
	err = c.client.call(ctx, req, &loaded)
	if status := statusOf(err); status == http.StatusBadRequest || isUnsupported(status) {
		body.Stage, req.commits = false, true
		err = c.client.call(ctx, req, &loaded)
	}
	switch status := statusOf(err); {
	case status == http.StatusConflict:
		return nil, errExists(name)
	case status == http.StatusNotFound:
		return nil, c.errNoNamespace()
	case err != nil:
		return nil, err
	}
	place := home{c, name}
	if body.Stage && loaded.Location != "" { // The catalog may have ignored the wish.
		now, err := place.Load(ctx)
		if err != nil {
			return nil, err
		}
		body.Stage = now == nil || now.Location != loaded.Location
	}
	version, err := c.versionOf(ctx, &loaded)
	if err != nil {
		return nil, err
	}
	return c.format.NewTable(ctx, place, version, c.Stores, body.Stage)
}
