package table

import (
	"maps"
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/csv"
	"github.com/dfd-sql/dfd/internal/format/json"
	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// The formats that data files can have.
const (
	Parquet = "parquet"
	CSV     = "csv"
	JSON    = "json"
)

// FileFormat returns what reads the data files of a format, with a table's options.
func FileFormat(name string, options map[string]string) (format.Format, error) {
	switch name {
	case Parquet:
		return parquet.Format{}, nil
	case CSV:
		return csv.New(FormatOptions(options))
	case JSON:
		return json.New(FormatOptions(options))
	}
	return nil, pgerror.Unsupported("the file format \"%s\"", name)
}

// ListingOption gives the seconds for which a remote listing is used again.
const ListingOption = "listing_seconds"

var storeOptions = []string{
	"endpoint", "region", "profile", "anonymous", "requester_pays", ListingOption, objstore.SecretOption,
}

// IsStoreOption reports whether an option says how to reach files, and not how to read them.
func IsStoreOption(name string) bool { return slices.Contains(storeOptions, name) }

// FormatOptions returns the options that say how to read files.
func FormatOptions(options map[string]string) map[string]string {
	options = maps.Clone(options)
	maps.DeleteFunc(options, func(name, _ string) bool { return IsStoreOption(name) })
	return options
}
