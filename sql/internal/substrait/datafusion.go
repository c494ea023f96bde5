package substrait

// This file holds the ways in which DataFusion's plans depart from Substrait.

import (
	"slices"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/sql/internal/bind"
)

// isUnsigned reports whether a variation of an integer type is the unsigned one.
func (b *binder) isUnsigned(variation uint32) bool { return b.dataFusion && variation == 1 }

// integerType returns signed, or wider if the variation is unsigned.
func (b *binder) integerType(variation uint32, signed, wider types.Type) types.Type {
	if b.isUnsigned(variation) {
		return wider
	}
	return signed
}

// labelsByMask reports whether the rest of the plan expects a bit for each key
// that a row's grouping set lacks, before the measures. Substrait has the
// number of the set, after them.
func (b *binder) labelsByMask(rel *pb.AggregateRel) bool {
	return b.dataFusion && rel.Common.GetEmit() == nil
}

func (b *binder) groupingMask(by bind.Grouping, set []int) (mask int) {
	if len(by.Keys) > 31 {
		b.unsupported("aggregate with more than 31 keys in its grouping sets")
	}
	for key := range by.Keys {
		if mask <<= 1; !slices.Contains(set, key) {
			mask |= 1
		}
	}
	return mask
}

// switchOperand returns the operand of a simple CASE, which comes as a first
// clause with no result, or nil.
func switchOperand(e *pb.Expression_IfThen) *pb.Expression {
	if len(e.Ifs) > 0 && e.Ifs[0].Then == nil {
		return e.Ifs[0].If
	}
	return nil
}

// dataFusionScalars holds the functions that DataFusion means otherwise than the standard or PostgreSQL.
var dataFusionScalars = map[string]scalar{
	"concat": renamed("concat"), "regexp_replace": renamed("regexp_replace"),
	"date_bin": {2, 3, func(c *call, args []plan.Expr) plan.Expr {
		return c.Call("date_bin", padded(args, 2, untyped("epoch"))...)
	}},
}

// dataFusionNames gives the standard's name, or else PostgreSQL's, for DataFusion's own.
var dataFusionNames = map[string]string{
	"greatest": "greatest_skip_null", "least": "least_skip_null",
	"negative": "negate", "signum": "sign", "isnan": "is_nan", "nvl": "coalesce", "ifnull": "coalesce",
	"is_unknown": "is_null", "is_not_unknown": "is_not_null",
	"bitwise_shift_left": "shift_left", "bitwise_shift_right": "shift_right", "instr": "strpos", "uuid": "gen_random_uuid",
	"to_timestamp_seconds": "to_timestamp", "from_unixtime": "to_timestamp",
	"approx_distinct": "approx_count_distinct", "mean": "avg", "var": "var_samp", "var_sample": "var_samp", "covar": "covar_samp",
}
