// Package settings holds what SET changes and SHOW shows.
//
// [Values] is one immutable assignment of every setting, so a statement keeps
// the settings that it started with, and a rollback is a change of pointer. A
// [State] follows a session's values through its transactions. The settings
// themselves are one table, in definitions.go.
package settings

import (
	"iter"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/distributed"
	"github.com/dfd-sql/dfd/internal/charset"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Values gives every setting a value. Those that the engine acts on are fields.
type Values struct {
	Identity   Identity
	Types      types.Settings
	SearchPath []string
	// A timeout of zero is none.
	StatementTimeout, IdleInTransactionTimeout, IdleTimeout, LockTimeout time.Duration
	// Mode is that of the current transaction, and DefaultMode that of the next.
	Mode, DefaultMode Mode
	MinMessages       string
	ReplicationRole   string
	Application       string
	Charset           *charset.Charset
	Limits            Limits
	Logging           Logging
	// Restricted lists the kinds of relation that no statement may read.
	Restricted []string
	Distribute distributed.Distribute
	Joins      distributed.JoinDistribution
	Adapt      distributed.Adaptivity
	Retry      distributed.Retry
	distributed.Tuning
	// RowSecurity is off if a query that policies would filter is to fail instead.
	RowSecurity, CheckFunctionBodies bool

	// changed holds the settings that were assigned, by name in lower case.
	changed map[string]string
}

// Mode is how a transaction reads and writes.
type Mode struct {
	Isolation Isolation
	ReadOnly  bool
}

// Isolation is an isolation level, as SHOW spells it.
type Isolation string

// The isolation levels.
const (
	ReadUncommitted Isolation = "read uncommitted"
	ReadCommitted   Isolation = "read committed"
	RepeatableRead  Isolation = "repeatable read"
	Serializable    Isolation = "serializable"
)

// Defaults returns the values that hold until something is set.
func Defaults() *Values {
	mode := Mode{Isolation: ReadCommitted}
	return &Values{
		SearchPath: []string{"$user", "public"}, Mode: mode, DefaultMode: mode, MinMessages: "notice", Charset: charset.UTF8,
		Distribute: distributed.DistributeAuto, Joins: distributed.JoinAuto, changed: map[string]string{},
		RowSecurity: true, CheckFunctionBodies: true,
	}
}

// With returns v with one setting changed, as a client asked.
func (v *Values) With(name, text string) (*Values, error) {
	d, err := Lookup(name)
	if err != nil {
		return nil, err
	}
	if d.assign == nil {
		return nil, pgerror.New(pgerror.CannotChangeParameter, "parameter \"%s\" cannot be changed", d.Name)
	}
	next := v.clone()
	if next.changed[strings.ToLower(name)], err = d.assign(d, next, text); err != nil {
		return nil, err
	}
	return next, nil
}

// ForNode returns v as it is on a node that takes so many sessions, or with zero any number.
func (v *Values) ForNode(maxSessions int) *Values {
	next := v.clone()
	if maxSessions > 0 {
		next.changed["max_connections"] = strconv.Itoa(maxSessions)
	}
	return next
}

func (v *Values) clone() *Values {
	next := *v
	next.changed = maps.Clone(v.changed)
	return &next
}

// atStart returns v as a new transaction finds it.
func (v *Values) atStart() *Values {
	if v.Mode == v.DefaultMode {
		return v
	}
	next := *v
	next.Mode = v.DefaultMode
	return &next
}

// Show returns a setting's value as text.
func (v *Values) Show(name string) (string, error) {
	d, err := Lookup(name)
	if err != nil {
		return "", err
	}
	if _, ok := v.changed[strings.ToLower(name)]; d.custom && !ok {
		return "", unrecognized(name)
	}
	return v.Of(d), nil
}

// Of returns the value of d as text.
func (v *Values) Of(d *Definition) string {
	if d.show != nil {
		return d.show(v)
	}
	if text, ok := v.changed[strings.ToLower(d.Name)]; ok {
		return text
	}
	return d.Default
}

// Reported yields the settings that clients are told of, where they differ
// from those in before, which may be nil.
func (v *Values) Reported(before *Values) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		if v == before {
			return
		}
		for d := range All() {
			if d.reported && (before == nil || before.Of(d) != v.Of(d)) && !yield(d.Name, v.Of(d)) {
				return
			}
		}
	}
}

// Shows reports whether the client wants notices of the given severity.
func (v *Values) Shows(severity string) bool {
	return v.MinMessages != "error" && (v.MinMessages != "warning" || severity == "WARNING")
}

// Custom returns the settings that applications have invented, by name in lower case.
func (v *Values) Custom() map[string]string {
	custom := maps.Clone(v.changed)
	maps.DeleteFunc(custom, func(name, _ string) bool { return !isCustom(name) })
	return custom
}
