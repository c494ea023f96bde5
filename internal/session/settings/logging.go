package settings

import (
	"math"
	"time"

	"github.com/dfd-sql/dfd/sql"
)

// Logging says which statements go into the server's log. The zero value has none do so.
type Logging struct {
	// Statements is the setting log_statement.
	Statements string
	All        bool
	// Slow is how long a statement must take, or zero.
	Slow time.Duration
}

// Wants reports whether a statement that took so long is to be logged.
func (l Logging) Wants(statement sql.Statement, elapsed time.Duration) bool {
	switch {
	case l.All || l.Statements == "all" || l.Slow > 0 && elapsed >= l.Slow:
		return true
	case l.Statements == "mod":
		return statement.Effect() >= sql.ChangesRows
	case l.Statements == "ddl":
		return statement.Effect() == sql.ChangesDefinitions
	}
	return false
}

func loggingDefinitions() []*Definition {
	return []*Definition{
		{
			Name: "log_statement", Default: "none", Type: "enum", Choices: []string{"none", "ddl", "mod", "all"},
			Doc:    "The kinds of statement that go into the server's log.",
			assign: choice(func(v *Values) *string { return &v.Logging.Statements }), privileged: true,
		},
		{
			Name: "log_duration", Default: "off", Type: "bool",
			Doc:    "Whether every statement goes into the server's log, with its time.",
			assign: boolean(func(v *Values) *bool { return &v.Logging.All }), privileged: true,
		},
		{
			Name: "log_min_duration_statement", Default: "-1", Type: "integer", units: milliseconds,
			Doc:    "Statements that take this long go into the server's log; -1 is none.",
			assign: integer(-1, math.MaxInt32, assignSlow), privileged: true,
		},
	}
}

func assignSlow(v *Values, ms int) {
	v.Logging.Slow = 0
	if ms >= 0 {
		v.Logging.Slow = max(1, time.Duration(ms)*time.Millisecond)
	}
}
