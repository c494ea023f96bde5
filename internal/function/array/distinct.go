package array

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// distinctElements lists each value in an array once, and no NULL.
func distinctElements(c *function.Call, args []types.Value, out function.SetWriter) error {
	const valueSize = 48
	elements := args[0].Elements()
	size := int64(elements.Len()) * valueSize
	if err := c.Memory.Reserve(size); err != nil {
		return err
	}
	defer c.Memory.Release(size)
	values := slices.DeleteFunc(elements.Values(), func(v types.Value) bool { return v.Null })
	compare := func(a, b types.Value) int { return types.Compare(c.Result, a, b) }
	slices.SortFunc(values, compare)
	for i, value := range values {
		if i == 0 || compare(values[i-1], value) != 0 {
			if err := out.Write(values[i : i+1]...); err != nil {
				return err
			}
		}
	}
	return nil
}
