package substrait

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// stringScalars holds the standard's string functions, and DataFusion's operators on strings.
var stringScalars = map[string]scalar{
	"concat": {1, many, concat}, "str_concat": operator(2, "||"),
	"like": like("~~"), "ilike": like("~~*"),
	"substring": renamed("substr"), "trim": renamed("btrim"), "string_split": renamed("string_to_array"),
	"starts_with": search(func(c *call, text, part plan.Expr) plan.Expr { return c.Call("starts_with", text, part) }),
	"ends_with": search(func(c *call, text, part plan.Expr) plan.Expr {
		return c.Call("starts_with", c.Call("reverse", text), c.Call("reverse", part))
	}),
	"strpos": search(func(c *call, text, part plan.Expr) plan.Expr { return c.Call("strpos", text, part) }),
	"contains": search(func(c *call, text, part plan.Expr) plan.Expr {
		return c.Compare(plan.Gt, c.Call("strpos", text, part), integer(0))
	}),
	"count_substring": search(countSubstring),
	"replace_slice": {4, 4, func(c *call, args []plan.Expr) plan.Expr {
		return c.sql("overlay", args[0], args[3], args[1], args[2])
	}},
	"capitalize": reusing(1, 1, func(c *call, args []plan.Expr) plan.Expr {
		return c.Operator("||", c.Call("upper", c.Call("left", args[0], integer(1))), c.Call("substr", args[0], integer(2)))
	}),

	"regex_match": operator(2, "~"), "regex_imatch": operator(2, "~*"),
	"regex_not_match": operator(2, "!~"), "regex_not_imatch": operator(2, "!~*"),
	"regexp_match_substring": {2, 5, func(c *call, args []plan.Expr) plan.Expr {
		args = padded(args, 2, integer(1), integer(1), integer(0))
		return c.sql("regexp_substr", args[0], args[1], args[2], args[3], c.regexFlags(), args[4])
	}},
	"regexp_strpos": {2, 4, func(c *call, args []plan.Expr) plan.Expr {
		return c.sql("regexp_instr", append(padded(args, 2, integer(1), integer(1)), integer(0), c.regexFlags())...)
	}},
	"regexp_count_substring": {2, 3, func(c *call, args []plan.Expr) plan.Expr {
		return c.sql("regexp_count", append(padded(args, 2, integer(1)), c.regexFlags())...)
	}},
	"regexp_replace": {3, 5, func(c *call, args []plan.Expr) plan.Expr {
		return c.sql("regexp_replace", append(padded(args, 3, integer(1), integer(0)), c.regexFlags())...)
	}},
	"regexp_string_split": {2, 2, func(c *call, args []plan.Expr) plan.Expr {
		return c.sql("regexp_split_to_array", args[0], args[1], c.regexFlags())
	}},
}

// padded returns args with the defaults of those that are missing after the required ones.
func padded(args []plan.Expr, required int, defaults ...plan.Expr) []plan.Expr {
	return append(args, defaults[len(args)-required:]...)
}

func (c *call) ignoresCase() bool {
	return c.option("case_sensitivity", caseSensitivities...) != "CASE_SENSITIVE"
}

var caseSensitivities = []string{"CASE_SENSITIVE", "CASE_INSENSITIVE", "CASE_INSENSITIVE_ASCII"}

// asksForASCII reports whether an option gives a case to ASCII letters alone.
func (c *call) asksForASCII() bool {
	if c.option("char_set", "UTF8", "ASCII_ONLY") == "ASCII_ONLY" {
		return true
	}
	// Whether case is ignored is for the function itself to ask, so this works on a copy.
	peek := *c
	peek.options = slices.Clone(c.options)
	return peek.option("case_sensitivity", caseSensitivities...) == "CASE_INSENSITIVE_ASCII"
}

func concat(c *call, args []plan.Expr) plan.Expr {
	if c.option("null_handling", "ACCEPT_NULLS", "IGNORE_NULLS") == "IGNORE_NULLS" {
		return c.Call("concat", args...)
	}
	return strict(renamed("concat")).bind(c, args)
}

// like may have a third argument, the escape character, which is NULL for the usual one.
func like(symbol string) scalar {
	return scalar{2, 3, func(c *call, args []plan.Expr) plan.Expr {
		pattern := args[1]
		if len(args) == 3 {
			if escape, constant := args[2].(*plan.Const); !constant || !escape.Value.Null {
				pattern = c.Call("like_escape", pattern, args[2])
			}
		}
		if c.ignoresCase() {
			return c.Operator("~~*", args[0], pattern)
		}
		return c.Operator(symbol, args[0], pattern)
	}}
}

// search returns a function that looks for a part of a text, perhaps in any letter case.
func search(find func(c *call, text, part plan.Expr) plan.Expr) scalar {
	return scalar{2, 2, func(c *call, args []plan.Expr) plan.Expr {
		if c.ignoresCase() {
			return find(c, c.Call("lower", args[0]), c.Call("lower", args[1]))
		}
		return find(c, args[0], args[1])
	}}
}

func countSubstring(c *call, text, part plan.Expr) plan.Expr {
	return c.Reusing([]plan.Expr{c.Cast(text, types.Text), part}, func(args []plan.Expr) plan.Expr {
		removed := c.Operator("-", c.Call("length", args[0]), c.Call("length", c.Call("replace", args[0], args[1], untyped(""))))
		return c.Operator("/", removed, c.Call("length", c.Case([]plan.When{{Cond: c.Compare(plan.Eq, args[1], untyped("")), Result: untyped(" ")}}, args[1])))
	})
}

// regexFlags returns PostgreSQL's flags for the options of a regular expression.
func (c *call) regexFlags() plan.Expr {
	multiline := c.option("multiline", "MULTILINE_DISABLED", "MULTILINE_ENABLED") == "MULTILINE_ENABLED"
	dotAll := c.option("dotall", "DOTALL_DISABLED", "DOTALL_ENABLED") == "DOTALL_ENABLED"
	flags := map[[2]bool]string{{false, false}: "p", {false, true}: "s", {true, false}: "n", {true, true}: "w"}[[2]bool{multiline, dotAll}]
	if c.ignoresCase() {
		flags += "i"
	}
	return untyped(flags)
}
