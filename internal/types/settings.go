package types

import "github.com/dfd-sql/dfd/internal/types/datetime"

// Settings are the session's settings that change how values are read and
// written. They are plain data, so that they can travel to workers. The zero
// value means PostgreSQL's defaults, in UTC.
type Settings struct {
	TimeZone      datetime.Zone
	DateStyle     datetime.DateStyle
	IntervalStyle datetime.IntervalStyle
	// ExtraFloatDigits is the setting minus one, so that zero is the default.
	ExtraFloatDigits int
	// EscapeBytea shows bytea with backslash escapes, not in hexadecimal.
	EscapeBytea bool
	// Now is when the transaction began, as a timestamptz.
	Now int64

	names ObjectNames
	user  UserTypes
}
