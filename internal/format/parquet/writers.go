package parquet

import (
	"fmt"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
)

// This file lists the statistics that writers are known to get wrong.

// writerVersion is the program that a footer names. The version is 0 if it names none.
type writerVersion struct {
	name  string
	major int
}

func parseWriter(createdBy string) (w writerVersion) {
	w.name, _, _ = strings.Cut(createdBy, " ")
	if _, version, found := strings.Cut(createdBy, " version "); found {
		_, _ = fmt.Sscanf(version, "%d", &w.major)
	}
	return w
}

// faults says which of a leaf's statistics cannot be believed, in the footer or in a page index.
type faults struct{ ranges, nulls bool }

// faults takes whether the writer may have held the leaf's values as categories.
func (w writerVersion) faults(l *leaf, categorical bool) faults {
	decimalBytes := l.logical == logicalDecimal && !l.signed()
	switch w.name {
	case "Polars":
		// It merges the ranges of pages as unsigned bytes, and leaves out a page that holds NaN.
		// It counts a chunk's NULLs once for each page. Its older versions ordered unsigned
		// integers as signed, and it does not say which version it is.
		isFloat := l.sqlType.Layout() == types.LayoutFloat64
		return faults{ranges: decimalBytes || isFloat || l.unsigned && l.bits >= 32, nulls: true}
	case "Arrow2":
		// Its ranges have missed values even of plain integers, and its counts the NULLs of dictionaries.
		return faults{ranges: true, nulls: true}
	case "fastparquet-python":
		// It takes the first and the last category for the range, whatever their values.
		return faults{ranges: categorical}
	case "parquet-cpp", "parquet-cpp-arrow":
		// It compared the bytes of a decimal as if each had a sign. Of a dictionary, it
		// counted no NULLs, and took the range from the first values alone.
		oldDictionary := categorical && w.major < 12
		return faults{ranges: decimalBytes && w.major < 4 || oldDictionary, nulls: oldDictionary}
	}
	return faults{}
}
