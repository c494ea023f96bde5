package table

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/arrow"
	"github.com/dfd-sql/dfd/internal/format/avro"
	"github.com/dfd-sql/dfd/internal/format/csv"
	"github.com/dfd-sql/dfd/internal/format/json"
	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/format/xlsx"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// The formats that data files can have.
const (
	Parquet = "parquet"
	CSV     = "csv"
	JSON    = "json"
	Excel   = "xlsx"
	Arrow   = "arrow"
	Avro    = "avro"
)

// FileFormats lists them. Of the files in a folder, those that come first here decide its format.
var FileFormats = []string{Parquet, CSV, JSON, Arrow, Avro, Excel}

// FileFormat returns what reads the data files of a format, with a table's options.
func FileFormat(name string, options map[string]string) (format.Format, error) {
	switch name {
	case Parquet:
		return parquet.Format{}, nil
	case CSV:
		return csv.New(FormatOptions(options))
	case JSON:
		return json.New(FormatOptions(options))
	case Excel:
		return xlsx.New(FormatOptions(options))
	case Arrow:
		return arrow.Format{}, nil
	case Avro:
		return avro.Format{}, nil
	}
	return nil, pgerror.Unsupported("the file format \"%s\"", name)
}

// IsText reports whether a format's files are plain text.
func IsText(name string) bool { return name == CSV || name == JSON }

// IsGuessed reports whether a format's files leave their header and types to be
// guessed. Only such a format has options.
func IsGuessed(name string) bool { return IsText(name) || name == Excel }

// fileKinds describes what [format.Identify] and the names of files can show.
var fileKinds = map[string]string{
	Parquet: "a Parquet file", Excel: "an Excel workbook", Arrow: "an Arrow file", Avro: "an Avro file",
	"orc": "an ORC file", "feather": "a Feather file of version 1",
	"xls": "an Excel 97-2003 workbook (.xls)", "xlsb": "a binary Excel workbook (.xlsb)",
	"ods": "an OpenDocument spreadsheet (.ods)", "encrypted": "an encrypted workbook",
}

// CheckKind refuses a file of a kind that is known, but that no format reads.
func CheckKind(path, kind string) error {
	if fileKinds[kind] == "" || slices.Contains(FileFormats, kind) {
		return nil
	}
	hint := "Save it as .xlsx, without a password, or as CSV."
	if kind == "orc" || kind == "feather" {
		hint = "Convert it to Parquet."
	}
	return pgerror.New(pgerror.FeatureNotSupported, "file \"%s\" is %s, which is not supported", path, fileKinds[kind]).
		WithHint("%s", hint)
}

// explainFailure returns the error for a file that a format could not describe.
// That it is of another kind is a better one than whatever the format met first.
func explainFailure(file objstore.Reader, path, formatName string, failure error) error {
	kind := format.Identify(file)
	if kind == "" || kind == formatName {
		return failure
	}
	if err := CheckKind(path, kind); err != nil {
		return err
	}
	return pgerror.New(pgerror.DataCorrupted, "file \"%s\" is %s, but is read as %s", path, fileKinds[kind], formatName).
		WithHint("Use read_%s, or STORED AS %[1]s.", kind)
}

// ListingOption gives the seconds for which a remote listing is used again.
const ListingOption = "listing_seconds"

// ListingLifetime returns the value of [ListingOption] among some options.
func ListingLifetime(options map[string]string) (time.Duration, error) {
	text, given := options[ListingOption]
	if !given {
		return 30 * time.Second, nil
	}
	seconds, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return 0, pgerror.New(pgerror.InvalidParameterValue,
			"option \"%s\" must be a whole number, not \"%s\"", ListingOption, text)
	}
	return time.Duration(seconds) * time.Second, nil
}

var storeOptions = []string{
	"endpoint", "region", "profile", "anonymous", "requester_pays", ListingOption, objstore.SecretOption,
}

// IsStoreOption reports whether an option says how to reach files, and not how to read them.
func IsStoreOption(name string) bool {
	return slices.Contains(storeOptions, name) || objstore.IsSecretOption(name)
}

// FormatOptions returns the options that say how to read files.
func FormatOptions(options map[string]string) map[string]string {
	options = maps.Clone(options)
	maps.DeleteFunc(options, func(name, _ string) bool { return IsStoreOption(name) })
	return options
}
