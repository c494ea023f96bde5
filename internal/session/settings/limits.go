package settings

import (
	"iter"
	"math"
	"time"

	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/pgerror"
)

// The settings of the limits that a session itself enforces.
const (
	TimeLimitSetting        = "dfd.statement_time_limit"
	ConcurrencyLimitSetting = "dfd.concurrent_query_limit"
)

// Limits are what a role's statements may take. Only a superuser can raise one. Zero is no limit.
type Limits struct {
	// Memory and Disk are bytes on each node.
	Memory, Disk int64
	Time         time.Duration
	// Queries is how many the user may run at once in the cluster.
	Queries int
}

// Budget returns the limits that each node enforces.
func (l Limits) Budget() budget.Limits { return budget.Limits{Memory: l.Memory, Disk: l.Disk} }

// within reports whether l allows nothing that other does not.
func (l Limits) within(other Limits) bool {
	return atMost(l.Memory, other.Memory) && atMost(l.Disk, other.Disk) &&
		atMost(l.Time, other.Time) && atMost(l.Queries, other.Queries)
}

func atMost[T ~int | ~int64](limit, other T) bool { return other == 0 || limit != 0 && limit <= other }

func limitDefinitions() []*Definition {
	return []*Definition{
		{
			Name: budget.MemorySetting, Default: "0", Type: "integer", units: kilobytes, limit: true,
			Doc:    "The memory that a statement may hold on each node; 0 is no limit.",
			assign: integer(0, math.MaxInt32, func(v *Values, n int) { v.Limits.Memory = int64(n) << 10 }),
		},
		{
			Name: budget.DiskSetting, Default: "-1", Type: "integer", units: kilobytes, limit: true,
			Doc:    "The temporary files that a statement may hold on each node; -1 is no limit.",
			assign: integer(-1, math.MaxInt32, assignDiskLimit),
		},
		{
			Name: TimeLimitSetting, Default: "0", Type: "integer", units: milliseconds, limit: true,
			Doc:    "The longest that a statement may run; 0 is no limit.",
			assign: timeout(func(v *Values) *time.Duration { return &v.Limits.Time }),
		},
		{
			Name: ConcurrencyLimitSetting, Default: "0", Type: "integer", limit: true,
			Doc:    "The queries that a user may run at once in the cluster; 0 is no limit.",
			assign: integer(0, math.MaxInt32, func(v *Values, n int) { v.Limits.Queries = n }),
		},
	}
}

func assignDiskLimit(v *Values, kB int) {
	v.Limits.Disk = 0
	if kB >= 0 {
		v.Limits.Disk = max(1, int64(kB)<<10) // No file fits in one byte.
	}
}

// MaySet says why the current role cannot give a setting a value, in a session that started with initial.
func (v *Values) MaySet(name, text string, initial *Values) error {
	d, err := Lookup(name)
	switch {
	case err != nil || v.Identity.Current().Superuser:
		return nil
	case d.privileged:
		return errDenied(d)
	case !d.limit:
		return nil
	}
	next, err := initial.With(name, text)
	if err == nil && !next.Limits.within(initial.Limits) {
		return errDenied(d).WithDetail("The limit is %s, and only a superuser can raise it.", initial.Of(d))
	}
	return err
}

// MayStore says why the current role cannot change what sessions start with for a setting.
func (v *Values) MayStore(name string) error {
	if d, err := Lookup(name); err == nil && d.Guarded() && !v.Identity.Current().Superuser {
		return errDenied(d)
	}
	return nil
}

// Guarded reports whether the setting is not every role's to change.
func (d *Definition) Guarded() bool { return d.privileged || d.limit }

func errDenied(d *Definition) *pgerror.Error {
	return pgerror.New(pgerror.InsufficientPrivilege, "permission denied to set parameter \"%s\"", d.Name)
}

// Inheriting returns v with the limits among the settings of some groups, by name and value.
// Of several for one setting, the tightest counts.
func (v *Values) Inheriting(groups iter.Seq2[string, string]) *Values {
	taken := map[*Definition]bool{}
	for name, text := range groups {
		d, err := Lookup(name)
		if err != nil || !d.limit {
			continue
		}
		next, err := v.With(name, text)
		if err == nil && (!taken[d] || next.Limits.within(v.Limits)) {
			v, taken[d] = next, true
		}
	}
	return v
}
