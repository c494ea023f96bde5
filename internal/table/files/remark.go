package files

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/internal/types"
)

// gatherRemarks keeps the first remark on each field that has a guessed type,
// and the first few on whole files.
func gatherRemarks(files []file, fields []types.Field, declared bool) []plan.Remark {
	var remarks []plan.Remark
	const mostOnFiles = 3
	onFiles := 0
	for _, f := range files {
		for _, r := range f.Remarks {
			if r.Column == format.WholeFile {
				if onFiles++; onFiles <= mostOnFiles {
					remarks = append(remarks, r)
				}
				continue
			}
			column := &f.Columns[r.Column]
			field := slices.IndexFunc(fields, func(f types.Field) bool { return strings.EqualFold(f.Name, column.Name) })
			if declared || field < 0 || fields[field].Type.Kind != column.Type.Kind && (len(files) > 1 || !column.Type.Is(types.KindUnknown)) {
				continue
			}
			if r.Column = field; !slices.ContainsFunc(remarks, func(other format.Remark) bool { return other.Column == field }) {
				remarks = append(remarks, r)
			}
		}
	}
	if more := onFiles - mostOnFiles; more > 0 {
		remarks = append(remarks, format.Remark{Column: format.WholeFile, Text: fmt.Sprintf("there are %d more such notices on other files", more)})
	}
	return remarks
}

// remarkOnLeftOut names the files that may hold data, but not in the table's format.
func remarkOnLeftOut(l *listing.Listing) []plan.Remark {
	if len(l.LeftOut) == 0 {
		return nil
	}
	text := fmt.Sprintf("file \"%s\" is left out, since it is not named as %s", l.LeftOut[0], l.Format)
	if len(l.LeftOut) > 1 {
		text += fmt.Sprintf("; %d files are left out in all", len(l.LeftOut))
	}
	return []plan.Remark{{Column: plan.WholeFile, Text: text}}
}
