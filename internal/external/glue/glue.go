// Package glue presents a database of AWS Glue's Data Catalog as an external schema.
//
// Glue says only where an Iceberg or Delta Lake table is, and the table's own
// metadata says the rest. Of a table of plain Parquet files, it has the columns and
// the folder of each partition. Nothing is written.
package glue

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/s3"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	service = "glue"
	// browseTime is how long the list of tables serves the requests for their columns.
	browseTime = 2 * time.Second
)

// catalog implements [external.Catalog] and [external.History].
type catalog struct {
	def    external.Definition
	client client
	// storeOptions say how to reach the tables' files.
	storeOptions map[string]string
	listed       atomic.Pointer[tableList]
	partitions   *cache.Cache[string, partitionList]
}

type tableList struct {
	byName map[string]*tableInfo
	at     time.Time
}

// Connect is the Connect of an [external.Kind].
func Connect(def external.Definition) (external.Catalog, error) {
	err := def.CheckOptions(
		"catalog_id", "region", "profile", "endpoint", "anonymous", "requester_pays", table.ListingOption)
	if err != nil {
		return nil, err
	}
	if def.Location == "" || objstore.Scheme(def.Location) != "" {
		return nil, pgerror.New(pgerror.InvalidParameterValue, "the location must be the name of a Glue database")
	}
	if _, err := table.ListingLifetime(def.Options); err != nil {
		return nil, err
	}
	c := &catalog{def: def, storeOptions: maps.Clone(def.Options)}
	delete(c.storeOptions, "catalog_id")
	c.partitions = cache.New[string](partitionBudget, partitionList.weight)
	c.client = client{catalogID: def.Options["catalog_id"], database: def.Location}
	ctx := context.Background() // for reading settings
	if c.client.signer, err = s3.NewSigner(ctx, def.Options["region"], def.Options["profile"]); err != nil {
		return nil, err
	}
	if c.client.endpoint, err = c.client.signer.Endpoint(ctx, service); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *catalog) Tables(ctx context.Context) (names []string, err error) {
	byName := map[string]*tableInfo{}
	err = c.client.pages(ctx, "GetTables", request{}, func(page *answer) bool {
		for _, t := range page.TableList {
			if t != nil && !t.isView() {
				byName[t.Name] = t
				names = append(names, t.Name)
			}
		}
		return page.TableList != nil
	})
	if errors.Is(err, errNotFound) {
		return nil, pgerror.New(pgerror.InvalidSchemaName,
			"Glue database \"%s\" does not exist at %s", c.client.database, c.client.endpoint)
	}
	if err != nil {
		return nil, err
	}
	c.listed.Store(&tableList{byName: byName, at: time.Now()})
	return names, nil
}

// find returns nil if there is no such table.
func (c *catalog) find(ctx context.Context, req external.Request) (*tableInfo, error) {
	if list := c.listed.Load(); req.ColumnsOnly && list != nil && time.Since(list.at) < browseTime {
		if t := list.byName[req.Name]; t != nil {
			return t, nil
		}
	}
	return table.Pin(c.pinKey(req, "table"), func() (*tableInfo, error) {
		got, err := c.client.call(ctx, "GetTable", request{Name: req.Name})
		switch {
		case errors.Is(err, errNotFound):
			return nil, nil
		case err != nil:
			return nil, err
		case got.Table == nil:
			return nil, c.client.fail(pgerror.ProtocolViolation, "the answer to GetTable has no table")
		case got.Table.Name != req.Name: // Glue ignores letter case, and a grant does not.
			return nil, nil
		}
		return got.Table, nil
	})
}

// pinKey names something that a statement must see only one version of.
func (c *catalog) pinKey(req external.Request, what string) table.Spec {
	location := c.client.database + "/" + req.Name
	return table.Spec{Format: "glue " + what, Location: location, Options: c.def.Options, Pins: req.Pins}
}

func (c *catalog) Open(ctx context.Context, req external.Request) (*external.Table, error) {
	return c.OpenAt(ctx, req, time.Time{})
}

func (c *catalog) OpenAt(ctx context.Context, req external.Request, at time.Time) (*external.Table, error) {
	t, err := c.find(ctx, req)
	if t == nil || err != nil {
		return nil, err
	}
	var opened *external.Table
	switch format := t.format(); {
	case format == table.Iceberg || format == table.Delta:
		opened, err = c.openVersioned(ctx, req, t, format, at)
	case !at.IsZero():
		err = pgerror.Unsupported("FOR SYSTEM_TIME AS OF on table \"%s\", which keeps no history,", t.Name)
	default:
		opened, err = c.openPlain(ctx, req, t)
	}
	if err != nil {
		return nil, err
	}
	opened.Comment = cmp.Or(t.Description, t.Parameters["comment"])
	return opened, nil
}

func (c *catalog) openVersioned(
	ctx context.Context, req external.Request, t *tableInfo, format string, at time.Time,
) (*external.Table, error) {
	location := t.Parameters["metadata_location"]
	if format == table.Delta {
		location = t.StorageDescriptor.folder()
	}
	location, err := locate(t.Name, location)
	if err != nil {
		return nil, err
	}
	options := maps.Clone(c.storeOptions)
	delete(options, table.ListingOption)
	if !table.IsRemote(location) {
		options = nil
	}
	return c.def.OpenFiles(ctx, req, table.Spec{Format: format, Location: location, Options: options}, at)
}

// locate returns the usual spelling of a location that Glue has for a table.
func locate(name, location string) (string, error) {
	location = table.UsualSpelling(location)
	if objstore.Scheme(location) == "" && !filepath.IsAbs(location) {
		return "", pgerror.New(pgerror.InvalidParameterValue,
			"Glue has \"%s\" as a location of table \"%s\", which is neither a URL nor an absolute path",
			location, name)
	}
	return location, nil
}

func (t *tableInfo) isView() bool { return strings.HasSuffix(t.TableType, "_VIEW") }

// format returns a table format's name, or else words for what cannot be read.
func (t *tableInfo) format() string {
	is := func(parameter, value string) bool { return strings.EqualFold(t.Parameters[parameter], value) }
	const provider = "spark.sql.sources.provider"
	switch {
	case t.isView():
		return "a view"
	case is("table_type", table.Iceberg):
		return table.Iceberg
	case is("table_type", table.Delta), is(provider, table.Delta):
		return table.Delta
	case is(provider, "hudi"):
		return "Hudi"
	case is("transactional", "true"):
		return "Hive ACID"
	case is("projection.enabled", "true"):
		return "partition projection"
	}
	return t.StorageDescriptor.format(strings.ToLower(t.Parameters["classification"]))
}

// format goes by the names of Hive's classes, and returns usual if there are none.
func (s *storageInfo) format(usual string) string {
	input, serde := s.InputFormat, s.SerdeInfo.SerializationLibrary
	switch isParquet := strings.Contains(input, "Parquet"); {
	case input == "" && serde == "":
		return cmp.Or(usual, "no format")
	case strings.Contains(input, "Hoodie"):
		return "Hudi"
	case isParquet, input == "" && strings.Contains(serde, "Parquet"):
		return table.Parquet
	case strings.Contains(input, "Orc"):
		return "ORC"
	}
	class := cmp.Or(input, serde)
	return class[strings.LastIndexByte(class, '.')+1:]
}

// folder prefers Spark's record, since Spark may give Hive's a placeholder.
func (s *storageInfo) folder() string { return cmp.Or(s.SerdeInfo.Parameters["path"], s.Location) }
