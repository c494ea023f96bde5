package distributed_test

import (
	"fmt"
	"slices"

	"github.com/dfd-sql/dfd/distributed"
)

// The views in the schema dfd come from this package, since only it can ask the other nodes.
func ExampleViewNames() {
	fmt.Println(slices.Sorted(slices.Values(distributed.ViewNames())))
	// Output: [nodes operators queries stage_tasks tasks]
}
