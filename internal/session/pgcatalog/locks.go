package pgcatalog

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// lockRows fills pg_locks. Unlike other tables it asks the cluster only once it is scanned.
func (c *Catalog) lockRows(ctx context.Context) (filler, error) {
	statuses, err := c.session.Locks(ctx)
	return func(m *model, add func(row)) {
		for _, status := range statuses {
			add(lockRow(m, status))
		}
	}, err
}

func lockRow(m *model, status lock.Status) row {
	r := row{
		"pid": number(status.PID), "mode": str(status.Mode.String()), "fastpath": no,
		"granted": truth(status.WaitingSince.IsZero()),
	}
	if !status.WaitingSince.IsZero() {
		r["waitstart"] = types.IntValue(status.WaitingSince.UnixMicro())
	}
	switch status.Kind {
	case lock.Advisory, lock.AdvisoryPair:
		r["locktype"], r["database"] = str("advisory"), number(status.OID)
		r["classid"], r["objid"] = number(uint32(status.Number>>32)), number(uint32(status.Number))
		r["objsubid"] = number(either(status.Kind == lock.Advisory, 1, 2))
		return r
	case lock.Row:
		r["locktype"] = str("tuple")
	case lock.Key:
		r["locktype"] = str("key")
	default:
		r["locktype"] = str("relation")
	}
	if m.stored.Catalog.Relation(status.OID) != nil {
		r["relation"], r["database"] = number(status.OID), number(m.stored.Catalog.Database().OID)
		return r
	}
	if status.Kind == lock.Object || status.Kind == lock.Name {
		r["locktype"] = str("object")
	}
	r["objid"] = number(status.OID)
	return r
}

var blockingPIDs = &function.Func{
	Name: "pg_blocking_pids", Args: []types.Type{types.Int4}, Result: types.ArrayOf(types.Int4),
	Volatility: function.Volatile, Local: true,
	Doc: "The sessions, on any node, whose locks the session with the given PID is waiting for.",
	Row: func(c *function.Call, args []types.Value) (types.Value, error) {
		statuses, err := c.Env.Session.(Session).Locks(c.Context)
		i := slices.IndexFunc(statuses, func(s lock.Status) bool { return int64(s.PID) == args[0].N && s.BlockedBy != nil })
		if i < 0 {
			return array(), err
		}
		return array(each(statuses[i].BlockedBy, number)...), nil
	},
}
