package glue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/files"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	partitionBudget = 128 << 20
	// nullPartition is Hive's word for a key that is NULL.
	nullPartition = "__HIVE_DEFAULT_PARTITION__"
)

// openPlain opens a table whose columns Glue has. One that cannot be read still shows them.
func (c *catalog) openPlain(ctx context.Context, req external.Request, t *tableInfo) (*external.Table, error) {
	if format := t.format(); format != table.Parquet && !req.ColumnsOnly {
		return nil, errFormat("table", t.Name, format)
	}
	opened := &external.Table{}
	var fields []table.Field
	for i, column := range t.columns() {
		field := table.Field{Name: column.Name, ID: int32(i + 1), Default: types.Null, Lossless: true}
		var err error
		if field.Type, field.Members, err = parseType(column.Type); err != nil {
			return nil, fmt.Errorf("column \"%s\" of Glue table \"%s\": %w", column.Name, t.Name, err)
		}
		fields = append(fields, field)
		shown := external.Column{Name: field.Name, Type: field.Type, Comment: column.Comment}
		opened.Columns = append(opened.Columns, shown)
	}
	if req.ColumnsOnly {
		return opened, nil
	}
	location, err := locate(t.Name, t.StorageDescriptor.folder())
	if err != nil {
		return nil, err
	}
	partitions := []files.Partition{{Location: location}}
	if keys := fields[len(fields)-len(t.PartitionKeys):]; len(keys) > 0 {
		if partitions, err = c.partitionsOf(ctx, req, t, keys); err != nil {
			return nil, err
		}
	}
	format, ok := c.def.Formats[table.Parquet].(*files.Format)
	if !ok {
		return nil, pgerror.Internal("the format of Parquet files is not the built-in one")
	}
	spec := table.Spec{Location: location, Options: c.storeOptions, Stores: c.def.Stores}
	if opened.Rows, err = format.OpenRegistered(ctx, spec, fields, partitions); err != nil {
		return nil, err
	}
	opened.Columns = append(opened.Columns, external.ColumnsOf(opened.Rows.Fields()[len(fields):])...)
	return opened, nil
}

func errFormat(what, name, format string) error {
	return pgerror.Unsupported("Glue %s \"%s\" (%s)", what, name, format).
		WithHint("Iceberg, Delta Lake and Parquet are read through Glue. CREATE EXTERNAL TABLE reads other files.")
}

// columns ends with the partition keys. A crawler also lists a key that the files have among the others.
func (t *tableInfo) columns() []columnInfo {
	stored := slices.DeleteFunc(slices.Clone(t.StorageDescriptor.Columns), func(c columnInfo) bool {
		isNamesake := func(key columnInfo) bool { return strings.EqualFold(key.Name, c.Name) }
		return slices.ContainsFunc(t.PartitionKeys, isNamesake)
	})
	return append(stored, t.PartitionKeys...)
}

// partitionList is a table's partitions, and when Glue was asked for them.
type partitionList struct {
	all []partitionInfo
	at  time.Time
}

func (l partitionList) weight() (bytes int) {
	for i := range l.all {
		bytes += 512 + len(l.all[i].StorageDescriptor.Location)
	}
	return bytes
}

// listPartitions asks Glue for each statement, unless that takes several pages. Such a list is kept as a listing is.
func (c *catalog) listPartitions(ctx context.Context, name string) (partitionList, error) {
	lifetime, err := table.ListingLifetime(c.storeOptions)
	if err != nil {
		return partitionList{}, err
	}
	if kept, ok := c.partitions.Lookup(name); ok && time.Since(kept.at) < lifetime {
		return kept, nil
	}
	list, pages := partitionList{at: time.Now()}, 0
	req := request{TableName: name, ExcludeColumnSchema: true}
	err = c.client.pages(ctx, "GetPartitions", req, func(page *answer) bool {
		if len(page.Partitions) > 0 {
			list.all, pages = append(list.all, page.Partitions...), pages+1
		}
		return page.Partitions != nil
	})
	if errors.Is(err, errNotFound) {
		return list, pgerror.New(pgerror.UndefinedTable, "Glue table \"%s\" has been dropped", name)
	}
	if err == nil && pages > 1 {
		c.partitions.Put(name, list)
	}
	return list, err
}

func (c *catalog) partitionsOf(
	ctx context.Context, req external.Request, t *tableInfo, keys []table.Field,
) ([]files.Partition, error) {
	list, err := table.Pin(c.pinKey(req, "partitions"), func() (partitionList, error) {
		return c.listPartitions(ctx, t.Name)
	})
	if err != nil {
		return nil, err
	}
	partitions := make([]files.Partition, len(list.all))
	for i := range list.all {
		given, p := &list.all[i], &partitions[i]
		if p.Values, err = partitionValues(keys, given.Values); err != nil {
			return nil, fmt.Errorf("partition %q of Glue table \"%s\": %w", given.Values, t.Name, err)
		}
		p.Location, p.Refusal = locate(t.Name, given.StorageDescriptor.Location)
		if format := given.StorageDescriptor.format(table.Parquet); format != table.Parquet {
			p.Refusal = errFormat("partition", p.Location, format)
		}
	}
	// Glue keeps no order.
	slices.SortFunc(partitions, func(a, b files.Partition) int { return cmp.Compare(a.Location, b.Location) })
	return partitions, nil
}

func partitionValues(keys []table.Field, texts []string) ([]table.PartitionValue, error) {
	if len(texts) != len(keys) {
		return nil, pgerror.New(pgerror.DataCorrupted, "it has %d values for %d keys", len(texts), len(keys))
	}
	values := make([]table.PartitionValue, len(keys))
	for i, key := range keys {
		values[i] = table.PartitionValue{ID: key.ID, Value: types.Null}
		if texts[i] == nullPartition {
			continue
		}
		var err error
		if values[i].Value, err = types.Parse(key.Type.Dynamic(), texts[i], &types.Settings{}); err != nil {
			return nil, err
		}
	}
	return values, nil
}
