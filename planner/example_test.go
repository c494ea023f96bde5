package planner_test

import (
	"fmt"

	"github.com/dfd-sql/dfd/planner"
)

// These are the names that SET dfd.disabled_rules takes, in the order in which the rules first run.
func ExampleRules() {
	fmt.Println(planner.Rules()[:3])
	// Output: [inline_ctes prune_columns simplify]
}
