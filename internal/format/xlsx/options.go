package xlsx

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/dfd-sql/dfd/internal/format/textfile"
	"github.com/dfd-sql/dfd/pgerror"
)

// optionNames are a workbook's own options, and those of text that suit a sheet.
var optionNames = []string{
	"all_text", "date_order", "decimal", "error_cells", "first_year", "footer", "header", "keep_empty_rows",
	"merged_cells", "null", "on_error", "range", "sheet", "skip", "trim", "types", "units",
}

type options struct {
	sheet string
	area  area
	// nullErrors makes NULL of the cells that have no value to read.
	nullErrors bool
	// merged is "repeat", "once", or empty to repeat all but numbers.
	merged string

	// These follow from the options for text.
	decimal  string
	nullWord string
	// findsTitle says that the rows above the header are left to be guessed.
	findsTitle bool
}

// area is a rectangle of cells. Its edges count from 1, and lie within it.
type area struct{ top, left, bottom, right int32 }

var wholeSheet = area{top: 1, left: 1, bottom: excelize.TotalRows, right: excelize.MaxColumns}

// parseOptions also returns the options with which to read the sheet's text.
func parseOptions(given map[string]string) (options, map[string]string, error) {
	o := options{area: wholeSheet, decimal: given["decimal"], nullWord: `\N`}
	forText := map[string]string{"delimiter": ",", "quote": `"`, "escape": `"`, "row_labels": "false"}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(optionNames, name) {
			return o, nil, pgerror.New(pgerror.InvalidParameterValue, "option \"%s\" is not recognized", name).
				WithHint("The options are '%s'.", strings.Join(optionNames, "', '"))
		}
		if err := o.set(name, given[name], forText); err != nil {
			return o, nil, fmt.Errorf("option \"%s\": %w", name, err)
		}
	}
	if _, hasSkip := given["skip"]; !hasSkip && strings.ContainsAny(topLeft(given["range"]), digits) {
		forText["skip"] = strconv.Itoa(int(o.area.top - 1))
	}
	hasHeader := true
	if value, ok := given["header"]; ok {
		_ = textfile.Flag(&hasHeader)(value) // package csv refuses a bad value
	}
	o.findsTitle = forText["skip"] == "" && hasHeader
	return o, forText, nil
}

func (o *options) set(name, value string, forText map[string]string) error {
	switch lower := strings.ToLower(value); name {
	case "sheet":
		if value == "" {
			return textfile.Invalid(value, "the name of a sheet")
		}
		o.sheet = value
	case "range":
		var ok bool
		if o.area, ok = parseArea(value); !ok {
			return textfile.Invalid(value, "a range such as 'B3:F200', 'B3:F', 'B:F' or 'B3:'")
		}
	case "error_cells":
		if lower != "stop" && lower != "null" {
			return textfile.Invalid(value, "one of 'null', 'stop'")
		}
		o.nullErrors = lower == "null"
	case "merged_cells":
		if lower != "once" && lower != "repeat" {
			return textfile.Invalid(value, "one of 'once', 'repeat'")
		}
		o.merged = lower
	case "null":
		o.nullWord = value
		fallthrough
	default:
		forText[name] = value
	}
	return nil
}

const digits = "0123456789"

func topLeft(reference string) string {
	corner, _, _ := strings.Cut(reference, ":")
	return corner
}

// parseArea reads a range. What its corners leave out reaches to the sheet's edge.
func parseArea(reference string) (area, bool) {
	from, to, found := strings.Cut(strings.ReplaceAll(reference, "$", ""), ":")
	a := wholeSheet
	ok := found && parseCorner(from, &a.left, &a.top) && parseCorner(to, &a.right, &a.bottom)
	return a, ok && a.top <= a.bottom && a.left <= a.right
}

// parseCorner sets the column and the row that a reference such as B3, B or 3 has.
func parseCorner(reference string, column, row *int32) bool {
	letters := strings.TrimRight(reference, digits)
	if letters != "" {
		n, err := excelize.ColumnNameToNumber(letters)
		if err != nil || len(letters) > len("XFD") {
			return false
		}
		*column = int32(n)
	}
	if number := reference[len(letters):]; number != "" {
		n, err := strconv.Atoi(number)
		if err != nil || n < 1 || n > excelize.TotalRows {
			return false
		}
		*row = int32(n)
	}
	return true
}
