package settings

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/distributed"
	"github.com/dfd-sql/dfd/internal/charset"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/pgerror"
)

// ServerVersion is the release of PostgreSQL that the engine behaves as.
const ServerVersion = "17.0"

// Definition describes a setting.
type Definition struct {
	Name, Default, Doc string
	// Type is bool, enum, integer or string.
	Type    string
	Choices []string
	// List says that SET may give several values, and Identifiers that they are names.
	List, Identifiers bool

	units      []unit
	assign     assigner // nil for a setting that cannot change
	show       func(*Values) string
	reported   bool // clients are told of each change
	custom     bool
	privileged bool // only a superuser may change it
	limit      bool // only a superuser may raise it
}

// ReadOnly reports whether the setting cannot be changed.
func (d *Definition) ReadOnly() bool { return d.assign == nil }

// InBaseUnit returns a value of the setting as a bare number, with the unit that
// it then counts. The value of a setting that has no unit stays as it is.
func (d *Definition) InBaseUnit(text string) (value, suffix string) {
	for _, u := range d.units {
		if n, ok := parseQuantity(text, d.units); ok && u.size == 1 {
			return strconv.Itoa(int(n)), u.suffix
		}
	}
	return text, ""
}

// Lookup returns the setting of the given name, in any letter case. Any
// qualified name outside of dfd's own is a custom setting, which holds text.
func Lookup(name string) (*Definition, error) {
	if i, ok := slices.BinarySearchFunc(definitions, name, compareName); ok {
		return definitions[i], nil
	}
	if isCustom(name) {
		return &Definition{Name: name, Type: "string", assign: anyText, custom: true}, nil
	}
	return nil, unrecognized(name)
}

// All yields every setting, by name.
func All() iter.Seq[*Definition] { return slices.Values(definitions) }

func compareName(d *Definition, name string) int {
	return strings.Compare(strings.ToLower(d.Name), strings.ToLower(name))
}

func unrecognized(name string) error {
	return pgerror.New(pgerror.UndefinedObject, "unrecognized configuration parameter \"%s\"", name)
}

var definitions = slices.SortedFunc(slices.Values(slices.Concat(
	effective(), identityDefinitions(), limitDefinitions(), loggingDefinitions(), fixed(), inert())),
	func(a, b *Definition) int { return compareName(a, b.Name) })

// effective returns the settings that change what the engine does.
func effective() []*Definition {
	levels := []string{string(Serializable), string(RepeatableRead), string(ReadCommitted), string(ReadUncommitted)}
	return []*Definition{
		{
			Name: "search_path", Default: `"$user", public`, Type: "string", List: true, Identifiers: true,
			Doc:    "The schemas in which unqualified names are looked up.",
			assign: names(func(v *Values) *[]string { return &v.SearchPath }),
		},
		{
			Name: "TimeZone", Default: "UTC", Type: "string", reported: true, assign: assignTimeZone,
			Doc: "The zone in which timestamps are read and shown.",
		},
		{
			Name: "DateStyle", Default: "ISO, MDY", Type: "string", List: true, reported: true, assign: assignDateStyle,
			Doc: "How dates are shown, and the order of the fields in an ambiguous one.",
		},
		{
			Name: "IntervalStyle", Default: "postgres", Type: "enum", reported: true, assign: assignIntervalStyle,
			Choices: []string{"postgres", "postgres_verbose", "sql_standard", "iso_8601"}, Doc: "How intervals are shown.",
		},
		{
			Name: "bytea_output", Default: "hex", Type: "enum", assign: assignByteaOutput,
			Choices: []string{"escape", "hex"}, Doc: "How bytea is shown.",
		},
		{
			Name: "extra_float_digits", Default: "1", Type: "integer",
			Doc:    "Above 0, floats are shown exactly; otherwise they are rounded by so many more digits.",
			assign: integer(-15, 3, func(v *Values, n int) { v.Types.ExtraFloatDigits = n - 1 }),
		},
		{
			Name: "application_name", Type: "string", reported: true, assign: assignApplication,
			Doc: "The name of the client, for pg_stat_activity.",
		},
		{
			Name: "client_encoding", Default: "UTF8", Type: "string", reported: true, assign: assignEncoding,
			Doc: "The encoding of the client's text: UTF8, or one with single bytes such as LATIN1.",
		},
		{
			Name: "client_min_messages", Default: "notice", Type: "enum", Doc: "The least severe notices that the client is sent.",
			Choices: []string{"debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "info", "notice", "warning", "error"},
			assign:  choice(func(v *Values) *string { return &v.MinMessages }),
		},
		{
			Name: "statement_timeout", Default: "0", Type: "integer", units: milliseconds,
			Doc:    "Cancels a statement that runs longer; 0 is no limit.",
			assign: timeout(func(v *Values) *time.Duration { return &v.StatementTimeout }),
		},
		{
			Name: "lock_timeout", Default: "0", Type: "integer", units: milliseconds,
			Doc:    "Cancels a statement that waits longer for a lock; 0 is no limit.",
			assign: timeout(func(v *Values) *time.Duration { return &v.LockTimeout }),
		},
		{
			Name: "session_replication_role", Default: "origin", Type: "enum", Choices: []string{"origin", "replica", "local"},
			Doc:    "With replica, foreign keys are neither checked nor acted on. Only a superuser may set it.",
			assign: choice(func(v *Values) *string { return &v.ReplicationRole }), privileged: true,
		},
		{
			Name: "restrict_nonsystem_relation_kind", Type: "string", List: true, assign: assignRestricted,
			Doc: "With view among its words, statements can read no view but the system's.",
		},
		{
			Name: "row_security", Default: "on", Type: "bool",
			Doc:    "With off, a query that a policy would filter fails instead.",
			assign: boolean(func(v *Values) *bool { return &v.RowSecurity }),
		},
		{
			Name: "check_function_bodies", Default: "on", Type: "bool",
			Doc:    "With off, CREATE FUNCTION does not check a body that is given as a string.",
			assign: boolean(func(v *Values) *bool { return &v.CheckFunctionBodies }),
		},
		{
			Name: "idle_in_transaction_session_timeout", Default: "0", Type: "integer", units: milliseconds,
			Doc:    "Ends a session that is idle for longer within a transaction; 0 is no limit.",
			assign: timeout(func(v *Values) *time.Duration { return &v.IdleInTransactionTimeout }),
		},
		{
			Name: "idle_session_timeout", Default: "0", Type: "integer", units: milliseconds,
			Doc:    "Ends a session that is idle for longer outside a transaction; 0 is no limit.",
			assign: timeout(func(v *Values) *time.Duration { return &v.IdleTimeout }),
		},
		{
			Name: "transaction_isolation", Default: string(ReadCommitted), Type: "enum", Choices: levels,
			Doc:    "The isolation level of the current transaction.",
			assign: choice(func(v *Values) *Isolation { return &v.Mode.Isolation }),
			show:   func(v *Values) string { return string(v.Mode.Isolation) },
		},
		{
			Name: "transaction_read_only", Default: "off", Type: "bool", Doc: "Whether the current transaction refuses to write.",
			assign: boolean(func(v *Values) *bool { return &v.Mode.ReadOnly }),
			show:   func(v *Values) string { return onOff(v.Mode.ReadOnly) },
		},
		{
			Name: "default_transaction_isolation", Default: string(ReadCommitted), Type: "enum", Choices: levels,
			Doc:    "The isolation level of each new transaction.",
			assign: choice(func(v *Values) *Isolation { return &v.DefaultMode.Isolation }),
		},
		{
			Name: "default_transaction_read_only", Default: "off", Type: "bool", reported: true,
			Doc:    "Whether each new transaction refuses to write.",
			assign: boolean(func(v *Values) *bool { return &v.DefaultMode.ReadOnly }),
		},
		{
			Name: "dfd.distribute", Default: "auto", Type: "enum", Choices: []string{"auto", "always", "never"},
			Doc:    "Whether a query runs on several nodes.",
			assign: choice(func(v *Values) *distributed.Distribute { return &v.Distribute }),
		},
		{
			Name: "dfd.adaptive_joins", Default: "auto", Type: "enum", Choices: []string{"auto", "always", "never"},
			Doc:    "Whether the rows that arrive may change a join's broadcast or shuffle.",
			assign: choice(func(v *Values) *distributed.Adapt { return &v.Adapt.Joins }),
		},
		{
			Name: "dfd.adaptive_tasks", Default: "auto", Type: "enum", Choices: []string{"auto", "always", "never"},
			Doc:    "Whether the rows that arrive decide how many tasks share them.",
			assign: choice(func(v *Values) *distributed.Adapt { return &v.Adapt.Tasks }),
		},
		{
			Name: "dfd.spread_hot_keys", Default: "auto", Type: "enum", Choices: []string{"auto", "always", "never"},
			Doc:    "Whether a shuffled join spreads the keys that have many of its rows.",
			assign: choice(func(v *Values) *distributed.Adapt { return &v.Adapt.Skew }),
		},
		{
			Name: "dfd.retry", Default: "query", Type: "enum", Choices: []string{"query", "task"},
			Doc:    "What runs again when a node is lost.",
			assign: choice(func(v *Values) *distributed.Retry { return &v.Retry }),
		},
		{
			Name: "dfd.join_distribution", Default: "auto", Type: "enum", Choices: []string{"auto", "broadcast", "shuffle"},
			Doc:    "How the rows of a distributed join meet, wherever that is correct.",
			assign: choice(func(v *Values) *distributed.JoinDistribution { return &v.Joins }),
		},
		{
			Name: "dfd.dialect", Default: "postgres", Type: "enum", Choices: []string{"postgres", "mysql"},
			Doc: "The grammar of queries.", assign: choice[string](nil),
		},
		{
			Name: "dfd.disabled_rules", Type: "string", List: true, Doc: "The rules of planning and distribution to leave out, between commas.",
			assign: names(func(v *Values) *[]string { return &v.DisabledRules }),
		},
		{
			Name: "dfd.forced_rules", Type: "string", List: true,
			Doc:    "The rules of distribution to apply wherever they are correct, between commas.",
			assign: names(func(v *Values) *[]string { return &v.ForcedRules }),
		},
		{
			Name: "dfd.link_speed", Default: "0", Type: "integer",
			Doc:    "The megabits a second between two nodes that plans reckon with. 0 has it measured.",
			assign: integer(0, math.MaxInt32, func(v *Values, n int) { v.LinkSpeed = n }),
		},
		{
			Name: "dfd.exchange_compression", Default: "auto", Type: "enum", Choices: []string{"auto", "none", "s2", "zstd"},
			Doc:    "How rows are compressed between nodes.",
			assign: choice(func(v *Values) *distributed.Compression { return &v.Compression }),
		},
	}
}

// fixed returns the settings that have one value. Those that clients set
// anyway accept that value.
func fixed() []*Definition {
	on, text := onlyDefault(boolean(nil)), onlyDefault(anyText)
	return []*Definition{
		{Name: "server_version", Default: ServerVersion, Type: "string", reported: true, Doc: "The release of PostgreSQL that dfd behaves as."},
		{Name: "server_version_num", Default: "170000", Type: "integer", Doc: "The same release as a number."},
		{Name: "server_encoding", Default: "UTF8", Type: "string", reported: true, Doc: "The encoding of all text."},
		{Name: "integer_datetimes", Default: "on", Type: "bool", reported: true, Doc: "Times are held as integers."},
		{Name: "in_hot_standby", Default: "off", Type: "bool", reported: true, Doc: "Every node accepts writes."},
		{Name: "max_connections", Default: "262143", Type: "integer", Doc: "The most sessions on this node: --max-connections."},
		{Name: "max_identifier_length", Default: "63", Type: "integer", Doc: "The most bytes in a name."},
		{Name: "max_index_keys", Default: "32", Type: "integer", Doc: "The most columns in a key."},
		{Name: "max_function_args", Default: "100", Type: "integer", Doc: "The most arguments in a call."},
		{Name: "max_prepared_transactions", Default: "0", Type: "integer", Doc: "There is no two-phase commit."},
		{Name: "timezone_abbreviations", Default: "Default", Type: "string", assign: text, Doc: "The set of zone abbreviations."},
		{Name: "block_size", Default: "8192", Type: "integer", Doc: "The unit of pg_class.relpages."},
		{Name: "standard_conforming_strings", Default: "on", Type: "bool", reported: true, assign: on, Doc: "A backslash in a plain string is itself."},
		{Name: "backslash_quote", Default: "safe_encoding", Type: "string", assign: text, Doc: "An escape string may hold \\'."},
		{
			Name: "tcp_user_timeout", Default: "0", Type: "integer", units: milliseconds,
			assign: onlyDefault(integer(0, math.MaxInt32, nil)), Doc: "The system's own time-out applies.",
		},
		{Name: "array_nulls", Default: "on", Type: "bool", assign: on, Doc: "NULL in an array's text is a null element."},
		{Name: "transform_null_equals", Default: "off", Type: "bool", assign: on, Doc: "x = NULL is never true."},
		{Name: "lc_monetary", Default: "C", Type: "string", assign: text, Doc: "The locale of amounts of money."},
		{Name: "lc_numeric", Default: "C", Type: "string", assign: text, Doc: "The locale of formatted numbers."},
		{Name: "lc_time", Default: "C", Type: "string", assign: text, Doc: "The locale of formatted dates."},
		{Name: "transaction_timeout", Default: "0", Type: "integer", units: milliseconds, assign: onlyDefault(integer(0, math.MaxInt32, nil)), Doc: "Transactions have no time limit."},
	}
}

// inert returns the settings that clients and dumps set, and that no result depends on.
func inert() []*Definition {
	var all []*Definition
	add := func(like Definition, names ...string) {
		for _, name := range names {
			like.Name, like.Doc = name, "Accepted for compatibility; it has no effect."
			all = append(all, new(like))
		}
	}
	count := integer(0, math.MaxInt32, nil)
	add(Definition{Type: "bool", Default: "on", assign: boolean(nil)},
		"escape_string_warning", "synchronize_seqscans",
		"enable_bitmapscan", "enable_hashagg", "enable_hashjoin", "enable_indexonlyscan", "enable_indexscan",
		"enable_material", "enable_memoize", "enable_mergejoin", "enable_nestloop", "enable_seqscan", "enable_sort", "geqo",
		"enable_async_append", "enable_gathermerge", "enable_incremental_sort", "enable_parallel_append", "enable_parallel_hash",
		"enable_partition_pruning", "enable_tidscan", "parallel_leader_participation")
	add(Definition{Type: "bool", Default: "off", assign: boolean(nil)},
		"default_transaction_deferrable", "default_with_oids", "jit", "quote_all_identifiers", "transaction_deferrable",
		"enable_partitionwise_aggregate", "enable_partitionwise_join")
	add(Definition{Type: "integer", Default: "0", assign: count, units: milliseconds}, "client_connection_check_interval")
	add(Definition{Type: "integer", Default: "0", assign: count},
		"max_parallel_workers_per_gather", "max_parallel_workers", "max_parallel_maintenance_workers", "effective_io_concurrency")
	add(Definition{Type: "integer", Default: "8", assign: count}, "from_collapse_limit", "join_collapse_limit")
	add(Definition{Type: "integer", Default: "100", assign: count}, "default_statistics_target")
	add(Definition{Type: "string", Default: "1", assign: anyText},
		"cursor_tuple_fraction", "hash_mem_multiplier", "random_page_cost", "seq_page_cost")
	add(Definition{Type: "string", Default: "pg_catalog.simple", assign: anyText}, "default_text_search_config")
	add(Definition{Type: "integer", Default: "4MB", assign: count, units: kilobytes}, "maintenance_work_mem", "work_mem",
		"effective_cache_size", "temp_buffers")
	add(Definition{Type: "string", assign: anyText}, "default_tablespace")
	add(Definition{Type: "string", Default: "heap", assign: anyText}, "default_table_access_method")
	add(Definition{Type: "string", Default: "C", assign: anyText}, "lc_messages")
	add(Definition{Type: "string", Default: "auto", assign: anyText}, "plan_cache_mode")
	add(Definition{Type: "string", Default: "on", assign: anyText}, "synchronous_commit")
	add(Definition{Type: "string", Default: "content", assign: anyText}, "xmloption")
	return all
}

func assignTimeZone(_ *Definition, v *Values, text string) (_ string, err error) {
	v.Types.TimeZone, err = datetime.ParseZoneSetting(text)
	return v.Types.TimeZone.String(), err
}

func assignDateStyle(_ *Definition, v *Values, text string) (_ string, err error) {
	v.Types.DateStyle, err = datetime.ParseDateStyle(text, v.Types.DateStyle)
	return v.Types.DateStyle.String(), err
}

func assignIntervalStyle(_ *Definition, v *Values, text string) (_ string, err error) {
	v.Types.IntervalStyle, err = datetime.ParseIntervalStyle(text)
	return v.Types.IntervalStyle.String(), err
}

func assignByteaOutput(d *Definition, v *Values, text string) (string, error) {
	chosen, err := choice[string](nil)(d, v, text)
	v.Types.EscapeBytea = chosen == "escape"
	return chosen, err
}

func assignEncoding(d *Definition, v *Values, text string) (string, error) {
	chosen, err := charset.Named(text)
	switch pgerror.CodeOf(err) {
	case "":
		v.Charset = chosen
		return chosen.Name, nil
	case pgerror.InvalidParameterValue:
		return "", invalid(d, text)
	}
	return "", err
}

func assignApplication(_ *Definition, v *Values, text string) (string, error) {
	v.Application = text
	return text, nil
}

func assignRestricted(d *Definition, v *Values, text string) (string, error) {
	text, err := names(func(v *Values) *[]string { return &v.Restricted })(d, v, text)
	for _, kind := range v.Restricted {
		if kind != "view" && kind != "foreign-table" {
			return "", invalid(d, text).WithDetail("Unrecognized key word: \"%s\".", kind)
		}
	}
	return text, err
}
