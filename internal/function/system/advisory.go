package system

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

func advisoryFuncs() []*function.Func {
	funcs := []*function.Func{{
		Name: "pg_advisory_unlock_all", Result: types.Void, Volatility: function.Volatile, Local: true,
		Doc: "Releases the session's advisory locks.",
		Row: func(c *function.Call, _ []types.Value) (types.Value, error) {
			c.Env.Session.AdvisoryLocks().UnlockAll()
			return types.Value{}, nil
		},
	}}
	for _, shared := range []bool{false, true} {
		suffix, what := "", "an exclusive advisory lock"
		if shared {
			suffix, what = "_shared", "a shared advisory lock"
		}
		session := function.AdvisoryLock{Shared: shared}
		transaction := function.AdvisoryLock{Shared: shared, ForTransaction: true}
		add := func(name string, result types.Type, row function.RowFunc, doc string) {
			for _, key := range [][]types.Type{args(types.Int8), args(types.Int4, types.Int4)} {
				funcs = append(funcs, &function.Func{
					Name: name + suffix, Args: key, Result: result, Row: row, Doc: doc,
					Volatility: function.Volatile, Local: true, Stepwise: true,
				})
			}
		}
		add("pg_advisory_lock", types.Void, advisoryLock(session, true), "Waits for "+what+", for the session.")
		add("pg_advisory_xact_lock", types.Void, advisoryLock(transaction, true), "Waits for "+what+", for the transaction.")
		add("pg_try_advisory_lock", types.Bool, advisoryLock(session, false), "Takes "+what+" for the session, if it is free.")
		add("pg_try_advisory_xact_lock", types.Bool, advisoryLock(transaction, false), "Takes "+what+" for the transaction, if it is free.")
		add("pg_advisory_unlock", types.Bool, advisoryUnlock(session), "Releases "+what+" of the session.")
	}
	return funcs
}

func withKey(l function.AdvisoryLock, key []types.Value) function.AdvisoryLock {
	l.Key = uint64(key[0].N)
	if len(key) == 2 {
		l.Pair = true
		l.Key = l.Key<<32 | uint64(uint32(key[1].N))
	}
	return l
}

func advisoryLock(l function.AdvisoryLock, wait bool) function.RowFunc {
	return func(c *function.Call, key []types.Value) (result types.Value, err error) {
		take := func() error {
			taken, err := c.Env.Session.AdvisoryLocks().Lock(c.Context, withKey(l, key), wait)
			if !wait {
				result = types.BoolValue(taken)
			}
			return err
		}
		if c.Block != nil {
			err = c.Block(take)
		} else {
			err = take()
		}
		return result, err
	}
}

func advisoryUnlock(l function.AdvisoryLock) function.RowFunc {
	return func(c *function.Call, key []types.Value) (types.Value, error) {
		return types.BoolValue(c.Env.Session.AdvisoryLocks().Unlock(withKey(l, key))), nil
	}
}
