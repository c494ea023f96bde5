package session

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/session/copydata"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// copyFormat is what the options of a COPY say of its data.
type copyFormat struct {
	copydata.Options
	// parquet says that the data is a Parquet file, of which only Columns tells.
	parquet bool
}

func copyFormatOf(st *pg.CopyStmt, columns []copydata.Column, settings *types.Settings) (f copyFormat, err error) {
	options := map[string]*pg.DefElem{}
	for _, node := range st.Options {
		option := node.GetDefElem()
		if options[option.Defname] != nil {
			return f, pgerror.New(pgerror.SyntaxError, "conflicting or redundant options").At(int(option.Location))
		}
		options[option.Defname] = option
	}
	name := "text"
	if options["format"] != nil {
		name = optionText(options["format"])
	} else if strings.HasSuffix(st.Filename, ".parquet") {
		name = "parquet"
	}
	format, known := map[string]copydata.Format{"text": copydata.Text, "csv": copydata.CSV, "binary": copydata.Binary, "parquet": copydata.Binary}[name]
	if !known {
		return f, pgerror.New(pgerror.InvalidParameterValue, "COPY format \"%s\" not recognized", name)
	}
	f = copyFormat{Options: copydata.Defaults(format), parquet: name == "parquet"}
	if f.parquet && st.IsFrom {
		return f, pgerror.Unsupported("COPY FROM in the format parquet").WithHint("Use INSERT INTO ... SELECT * FROM read_parquet(...).")
	}
	f.Columns, f.Settings = columns, settings
	for _, node := range st.Options {
		if err := f.apply(node.GetDefElem(), st.IsFrom); err != nil {
			return f, err
		}
	}
	if options["escape"] == nil {
		f.Escape = f.Quote
	}
	return f, f.Check()
}

func (f *copyFormat) apply(option *pg.DefElem, isFrom bool) (err error) {
	name, value := strings.ToUpper(option.Defname), optionText(option)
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
		_, err = boolOption(option)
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
	case "ENCODING", "ON_ERROR", "LOG_VERBOSITY", "DEFAULT":
		usual := map[string][]string{"ENCODING": {"utf8", "utf-8"}, "ON_ERROR": {"stop"}, "LOG_VERBOSITY": {"default", "verbose"}}
		if !slices.Contains(usual[name], strings.ToLower(value)) {
			err = pgerror.Unsupported("COPY with %s '%s'", name, value)
		}
	default:
		err = pgerror.New(pgerror.SyntaxError, "option \"%s\" not recognized", option.Defname).At(int(option.Location))
	}
	return err
}

func (f *copyFormat) applyHeader(option *pg.DefElem, isFrom bool) error {
	if strings.EqualFold(optionText(option), "match") {
		if f.Header = copydata.MatchHeader; !isFrom {
			return pgerror.New(pgerror.FeatureNotSupported, "cannot use \"match\" with HEADER in COPY TO")
		}
	} else if on, err := boolOption(option); on {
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
	if value := optionText(option); len(value) == 1 {
		return value[0], nil
	}
	return 0, pgerror.New(pgerror.FeatureNotSupported, "COPY %s must be a single one-byte character", option.Defname)
}

// force marks the columns that an option lists, or all of them for a star.
func (f *copyFormat) force(option *pg.DefElem, mark func(*copydata.Column)) error {
	if option.Arg.GetAStar() != nil {
		for i := range f.Columns {
			mark(&f.Columns[i])
		}
		return nil
	}
	if option.Arg.GetList() == nil {
		return pgerror.New(pgerror.InvalidParameterValue, "argument to option \"%s\" must be a list of column names", option.Defname)
	}
	for _, item := range option.Arg.GetList().Items {
		name := item.GetString_().GetSval()
		i := slices.IndexFunc(f.Columns, func(c copydata.Column) bool { return c.Name == name })
		if i < 0 {
			return pgerror.New(pgerror.InvalidColumnReference, "%s column \"%s\" not referenced by COPY", strings.ToUpper(option.Defname), name)
		}
		mark(&f.Columns[i])
	}
	return nil
}
