package copier

import (
	"cmp"
	"path"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/charset"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/session/copydata"
	"github.com/dfd-sql/dfd/internal/session/export"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/pgerror"
)

// dataFormat is what the options of a COPY say of its data.
type dataFormat struct {
	export.Encoding
	charset *charset.Charset
	// These are for a folder.
	partitionBy []int
	mode        export.Mode
}

// formats has each format's kind, and the native one whose options it takes.
var formats = map[string]struct {
	kind export.Kind
	like copydata.Format
}{
	"text":    {export.Native, copydata.Text},
	"csv":     {export.Native, copydata.CSV},
	"binary":  {export.Native, copydata.Binary},
	"parquet": {export.Parquet, copydata.Binary},
	"json":    {export.JSON, copydata.Binary},
}

func (c *Copier) formatOf(st *pg.CopyStmt, columns []copydata.Column, toFolder bool) (f dataFormat, err error) {
	options, err := pgtree.OptionsOf(st.Options)
	if err != nil {
		return f, err
	}
	name := "text"
	if options["format"] != nil {
		name = pgtree.OptionText(options["format"])
	} else if toFolder || strings.HasSuffix(st.Filename, ".parquet") {
		name = "parquet"
	}
	format, known := formats[name]
	if !known {
		return f, pgerror.New(pgerror.InvalidParameterValue, "COPY format \"%s\" not recognized", name)
	}
	f.Kind, f.Options = format.kind, copydata.Defaults(format.like)
	if f.Kind != export.Native && st.IsFrom {
		return f, pgerror.Unsupported("COPY FROM in the format %s", name).
			WithHint("Use INSERT INTO ... SELECT * FROM read_%s(...).", name)
	}
	f.Columns, f.Settings = columns, &c.Env.Settings
	if toFolder && f.Format == copydata.CSV && options["header"] == nil {
		f.Header = copydata.AnyHeader
	}
	if !st.IsFrom && !toFolder {
		f.Compression = map[string]string{".gz": "gzip", ".zst": "zstd"}[path.Ext(st.Filename)]
	}
	for _, node := range st.Options {
		option := node.GetDefElem()
		switch {
		case table.IsStoreOption(option.Defname) && st.Filename != "": // locate reads it
		case slices.Contains([]string{"partition_by", "overwrite", "append", "compression"}, option.Defname):
			err = f.applyToFiles(option, st, toFolder)
		case f.Kind != export.Native && slices.Contains([]string{"delimiter", "null", "header"}, option.Defname):
			err = pgerror.New(pgerror.SyntaxError,
				"cannot specify %s in %s mode", strings.ToUpper(option.Defname), strings.ToUpper(name))
		default:
			err = f.apply(option, st.IsFrom)
		}
		if err != nil {
			return f, err
		}
	}
	if options["escape"] == nil {
		f.Escape = f.Quote
	}
	f.charset, err = c.charsetOf(st, f)
	return f, cmp.Or(err, f.Options.Check(), f.Check())
}

// applyToFiles applies the options that PostgreSQL does not have.
func (f *dataFormat) applyToFiles(option *pg.DefElem, st *pg.CopyStmt, toFolder bool) error {
	name := strings.ToUpper(option.Defname)
	switch {
	case st.IsFrom || st.Filename == "":
		return pgerror.New(pgerror.FeatureNotSupported, "COPY %s needs a file or a folder to write to", name)
	case name == "COMPRESSION":
		f.Compression = strings.ToLower(pgtree.OptionText(option))
		return nil
	case name == "PARTITION_BY":
		return f.applyPartitions(option)
	}
	on, err := pgtree.BoolOption(option)
	switch {
	case !on:
		return err
	case f.mode != export.Fresh:
		return pgerror.New(pgerror.SyntaxError, "cannot specify both OVERWRITE and APPEND")
	case name == "OVERWRITE":
		f.mode = export.Overwrite
	case !toFolder:
		return pgerror.New(pgerror.FeatureNotSupported, "COPY APPEND needs a folder to write to").
			WithHint("End a folder's name with a slash.")
	default:
		f.mode = export.Append
	}
	return nil
}

func (f *dataFormat) applyPartitions(option *pg.DefElem) error {
	names := []string{pgtree.OptionText(option)}
	if list := option.Arg.GetList(); list != nil {
		names = names[:0]
		for _, item := range list.Items {
			names = append(names, item.GetString_().GetSval())
		}
	}
	for _, name := range names {
		switch i := slices.IndexFunc(f.Columns, func(c copydata.Column) bool { return c.Name == name }); {
		case i < 0:
			return pgerror.New(pgerror.InvalidColumnReference,
				"PARTITION_BY column \"%s\" not referenced by COPY", name)
		case slices.Contains(f.partitionBy, i):
			return pgerror.New(pgerror.DuplicateColumn, "column \"%s\" specified more than once", name)
		case !f.Columns[i].Type.Comparable():
			return pgerror.New(pgerror.UndefinedFunction,
				"cannot partition by column \"%s\" of type %s, which has no order", name, f.Columns[i].Type)
		default:
			f.partitionBy = append(f.partitionBy, i)
		}
	}
	if len(f.partitionBy) == len(f.Columns) {
		return pgerror.New(pgerror.InvalidColumnReference, "PARTITION_BY leaves no column for the files")
	}
	return nil
}

func (f *dataFormat) apply(option *pg.DefElem, isFrom bool) (err error) {
	name, value := strings.ToUpper(option.Defname), pgtree.OptionText(option)
	switch forced := strings.HasPrefix(name, "FORCE_"); {
	case f.Format == copydata.Binary && (name == "DELIMITER" || name == "NULL"):
		return pgerror.New(pgerror.SyntaxError, "cannot specify %s in BINARY mode", name)
	case f.Format != copydata.CSV && (name == "QUOTE" || name == "ESCAPE" || forced):
		return pgerror.New(pgerror.FeatureNotSupported, "COPY %s requires CSV mode", name)
	case name == "FORCE_QUOTE" && isFrom:
		return pgerror.New(pgerror.FeatureNotSupported, "COPY %s cannot be used with COPY FROM", name)
	case forced && name != "FORCE_QUOTE" && !isFrom:
		return pgerror.New(pgerror.InvalidParameterValue, "COPY %s cannot be used with COPY TO", name)
	}
	switch name {
	case "FORMAT":
	case "FREEZE": // a hint for a storage that dfd does not have
		_, err = pgtree.BoolOption(option)
	case "HEADER":
		err = f.applyHeader(option, isFrom)
	case "NULL":
		f.Null = value
	case "DELIMITER":
		f.Delimiter, err = oneByte(option)
	case "QUOTE":
		f.Quote, err = oneByte(option)
	case "ESCAPE":
		f.Escape, err = oneByte(option)
	case "FORCE_QUOTE":
		err = f.force(option, func(c *copydata.Column) { c.ForceQuote = true })
	case "FORCE_NOT_NULL":
		err = f.force(option, func(c *copydata.Column) { c.ForceNotNull = true })
	case "FORCE_NULL":
		err = f.force(option, func(c *copydata.Column) { c.ForceNull = true })
	case "ENCODING":
		f.charset, err = charset.Named(value)
	case "ON_ERROR", "LOG_VERBOSITY", "DEFAULT":
		usual := map[string][]string{"ON_ERROR": {"stop"}, "LOG_VERBOSITY": {"default", "verbose"}}
		if !slices.Contains(usual[name], strings.ToLower(value)) {
			err = pgerror.Unsupported("COPY with %s '%s'", name, value)
		}
	default:
		err = pgerror.New(pgerror.SyntaxError, "option \"%s\" not recognized", option.Defname).At(int(option.Location))
	}
	return err
}

func (f *dataFormat) applyHeader(option *pg.DefElem, isFrom bool) error {
	if strings.EqualFold(pgtree.OptionText(option), "match") {
		f.Header = copydata.MatchHeader
		if !isFrom {
			return pgerror.New(pgerror.FeatureNotSupported, "cannot use \"match\" with HEADER in COPY TO")
		}
	} else if on, err := pgtree.BoolOption(option); on {
		f.Header = copydata.AnyHeader
	} else {
		return err
	}
	if f.Format == copydata.Binary {
		return pgerror.New(pgerror.FeatureNotSupported, "cannot specify HEADER in BINARY mode")
	}
	return nil
}

func oneByte(option *pg.DefElem) (byte, error) {
	if value := pgtree.OptionText(option); len(value) == 1 {
		return value[0], nil
	}
	return 0, pgerror.New(pgerror.FeatureNotSupported, "COPY %s must be a single one-byte character", option.Defname)
}

// force marks the columns that an option lists, or all of them for a star.
func (f *dataFormat) force(option *pg.DefElem, mark func(*copydata.Column)) error {
	if option.Arg.GetAStar() != nil {
		for i := range f.Columns {
			mark(&f.Columns[i])
		}
		return nil
	}
	if option.Arg.GetList() == nil {
		return pgerror.New(pgerror.InvalidParameterValue,
			"argument to option \"%s\" must be a list of column names", option.Defname)
	}
	for _, item := range option.Arg.GetList().Items {
		name := item.GetString_().GetSval()
		i := slices.IndexFunc(f.Columns, func(c copydata.Column) bool { return c.Name == name })
		if i < 0 {
			return pgerror.New(pgerror.InvalidColumnReference,
				"%s column \"%s\" not referenced by COPY", strings.ToUpper(option.Defname), name)
		}
		mark(&f.Columns[i])
	}
	return nil
}
