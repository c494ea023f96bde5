// Sample writes the data set that "make run" serves: a small shop, as one
// folder of Parquet files for each of customers, products and orders.
//
//	sample DIR
//
// The data is made up, and the same every time.
package main

import (
	"fmt"
	"os"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: sample DIR")
		os.Exit(2)
	}
	if err := writeShop(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "sample:", err)
		os.Exit(1)
	}
}
