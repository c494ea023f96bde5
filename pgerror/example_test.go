package pgerror_test

import (
	"errors"
	"fmt"

	"github.com/dfd-sql/dfd/pgerror"
)

func Example() {
	var err error = pgerror.New(pgerror.DataCorrupted, "block %d has a wrong checksum", 7).WithHint("Restore the file.")
	seen := pgerror.From(fmt.Errorf("reading a.log: %w", err))
	fmt.Println(seen.Code, seen.Message, seen.Hint)
	fmt.Println(pgerror.CodeOf(errors.New("any other error")))
	// Output:
	// XX001 reading a.log: block 7 has a wrong checksum Restore the file.
	// XX000
}
