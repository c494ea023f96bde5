package settings

import (
	"reflect"

	"github.com/dfd-sql/dfd/distributed"
)

// BindsLike reports whether every statement means the same under v as under other.
func (v *Values) BindsLike(other *Values) bool {
	return v == other || reflect.DeepEqual(v.forBinding(), other.forBinding())
}

// forBinding drops the settings that act only once a statement runs. A new
// field counts until it is listed here, which costs time but is never wrong.
func (v *Values) forBinding() Values {
	b := *v
	b.StatementTimeout, b.IdleInTransactionTimeout, b.IdleTimeout, b.LockTimeout = 0, 0, 0, 0
	b.Mode, b.DefaultMode, b.MinMessages = Mode{}, Mode{}, ""
	b.Distribute, b.Joins, b.Tuning = "", "", distributed.Tuning{}
	b.Application, b.Charset, b.Limits, b.Logging = "", nil, Limits{}, Logging{}
	b.changed = nil
	return b
}
