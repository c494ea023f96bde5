// Package builtin gathers the families of built-in functions into one table.
package builtin

import (
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/aggregate"
	"github.com/dfd-sql/dfd/internal/function/array"
	"github.com/dfd-sql/dfd/internal/function/bitstring"
	"github.com/dfd-sql/dfd/internal/function/conditional"
	"github.com/dfd-sql/dfd/internal/function/contrib"
	"github.com/dfd-sql/dfd/internal/function/datetime"
	"github.com/dfd-sql/dfd/internal/function/json"
	"github.com/dfd-sql/dfd/internal/function/mysql"
	"github.com/dfd-sql/dfd/internal/function/network"
	"github.com/dfd-sql/dfd/internal/function/number"
	"github.com/dfd-sql/dfd/internal/function/ranges"
	"github.com/dfd-sql/dfd/internal/function/regex"
	"github.com/dfd-sql/dfd/internal/function/system"
	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/function/usertype"
	"github.com/dfd-sql/dfd/internal/function/window"
)

//go:generate go run ./manual ../../../docs/functions.md

// Table returns the built-in functions and casts.
var Table = sync.OnceValue(func() *function.Table {
	return function.NewTable(
		slices.Concat(
			aggregate.Funcs(),
			number.Funcs(),
			datetime.Funcs(),
			window.Funcs(),
			system.Funcs(),
			function.WithASCIITwins(text.Funcs()),
			array.Funcs(),
			conditional.Funcs(),
			function.WithASCIITwins(regex.Funcs()),
			json.Funcs(),
			mysql.Funcs(),
			bitstring.Funcs(),
			network.Funcs(),
			ranges.Funcs(),
			usertype.Funcs(),
			contrib.Funcs(),
		),
		slices.Concat(
			number.Casts(),
			text.Casts(),
			system.Casts(),
			datetime.Casts(),
			json.Casts(),
			bitstring.Casts(),
			network.Casts(),
		),
	)
})
