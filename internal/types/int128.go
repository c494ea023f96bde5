package types

import "github.com/dfd-sql/dfd/internal/types/decimal"

// Int128 is a signed integer of 128 bits in two's complement.
type Int128 = decimal.Int128

// Int128Of widens n.
func Int128Of(n int64) Int128 { return decimal.Int128Of(n) }
