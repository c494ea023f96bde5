package ddl

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// The options that each statement takes, by their names in the tree.
var (
	alterDatabaseOptions  = []string{"is_template", "allow_connections", "connection_limit", "tablespace"}
	createDatabaseOptions = append([]string{
		"owner", "template", "strategy", "oid", "encoding", "locale", "lc_collate", "lc_ctype",
		"locale_provider", "builtin_locale", "icu_locale", "icu_rules", "collation_version",
	}, alterDatabaseOptions...)
)

// databaseOptions holds the options of CREATE or ALTER DATABASE, without those that say DEFAULT.
type databaseOptions map[string]string

func databaseOptionsOf(list []*pg.Node, known []string) (databaseOptions, error) {
	if _, err := pgtree.OptionsOf(list); err != nil {
		return nil, err
	}
	options := databaseOptions{}
	for _, node := range list {
		option := node.GetDefElem()
		if !slices.Contains(known, option.Defname) {
			return nil, pgerror.New(pgerror.SyntaxError, "option \"%s\" not recognized", option.Defname).
				At(int(option.Location))
		}
		if option.Arg != nil {
			options[option.Defname] = cmp.Or(option.Arg.GetFloat().GetFval(), optionWord(option))
		}
	}
	return options, nil
}

// applyTo gives db, which is new or a copy, the options that ALTER DATABASE can change.
func (o databaseOptions) applyTo(db *catalog.Database) (err error) {
	if space, given := o["tablespace"]; given && space != "pg_default" {
		return pgerror.New(pgerror.UndefinedObject, "tablespace \"%s\" does not exist", space)
	}
	if db.Template, err = o.boolean("is_template", db.Template); err != nil {
		return err
	}
	open, err := o.boolean("allow_connections", !db.Closed)
	if err != nil {
		return err
	}
	db.Closed = !open

	text, given := o["connection_limit"]
	if !given {
		return nil
	}
	switch limit, err := types.Parse(types.Int4, text, &types.Settings{}); {
	case err != nil:
		return pgerror.New(pgerror.SyntaxError, "connection_limit requires an integer value")
	case limit.N < catalog.NoConnectionLimit:
		return invalidOption("invalid connection limit: %d", limit.N)
	case limit.N == catalog.NoConnectionLimit:
		db.ConnectionLimit = nil
	default:
		db.ConnectionLimit = new(int32(limit.N))
	}
	return nil
}

func (o databaseOptions) boolean(name string, otherwise bool) (bool, error) {
	text, given := o[name]
	if !given {
		return otherwise, nil
	}
	value, err := types.Parse(types.Bool, text, &types.Settings{})
	if err != nil {
		return false, pgerror.New(pgerror.SyntaxError, "%s requires a Boolean value", name)
	}
	return value.Bool(), nil
}

// checkStorage refuses the options that would store a new database in a way that dfd has not.
func (o databaseOptions) checkStorage() error {
	if _, given := o["oid"]; given {
		return pgerror.Unsupported("choosing the OID of a database")
	}
	switch strings.ToLower(o["strategy"]) {
	case "", "wal_log", "file_copy":
	default:
		return pgerror.New(pgerror.InvalidParameterValue, "invalid create database strategy \"%s\"", o["strategy"]).
			WithHint("Valid strategies are \"wal_log\" and \"file_copy\".")
	}
	switch plainName(o["encoding"]) {
	case "", "utf8", "unicode", "6":
		return nil
	}
	return pgerror.Unsupported("a database in the encoding \"%s\"", o["encoding"]).
		WithHint("Every database is in UTF8.")
}

// unicodeLocale orders text by its bytes, and knows the case and the class of every letter.
const unicodeLocale = "C.UTF-8"

// checkLocale refuses the options under which PostgreSQL would order text or
// classify letters differently from dfd.
func (o databaseOptions) checkLocale() error {
	order := cmp.Or(o["lc_collate"], o["locale"], "C")
	letters := cmp.Or(o["builtin_locale"], o["locale"], unicodeLocale)
	provider := strings.ToLower(cmp.Or(o["locale_provider"], "builtin"))
	if provider == "libc" {
		letters = cmp.Or(o["lc_ctype"], o["locale"], unicodeLocale)
	}
	var refused string
	switch {
	case provider == "icu" || o["icu_locale"] != "" || o["icu_rules"] != "":
		refused = "an ICU locale"
	case provider != "builtin" && provider != "libc":
		return pgerror.New(pgerror.InvalidObjectDefinition, "unrecognized locale provider: %s", provider)
	case !slices.Contains([]string{"c", "posix", plainName(unicodeLocale)}, plainName(order)):
		refused = "the locale \"" + order + "\""
	case plainName(letters) != plainName(unicodeLocale):
		refused = "the locale \"" + letters + "\""
	default:
		return nil
	}
	return pgerror.Unsupported("a database with %s", refused).
		WithHint("Every database has the locale %s, so leave the locale out.", unicodeLocale)
}

// plainName returns the name of an encoding or a locale without what may vary in its spelling.
func plainName(name string) string {
	return strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name))
}
