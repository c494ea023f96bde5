package files

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// Remarks returns what those who query a table should be told, such as how many
// bad rows it leaves out. A remark's Column is one of the table's fields. A
// table that is not made of files has none.
func Remarks(t plan.Table) []format.Remark {
	if t, ok := t.(*table); ok {
		return t.remarks
	}
	return nil
}

// gatherRemarks keeps the first remark on each field that has a guessed type,
// and the first few on whole files.
func (t *table) gatherRemarks(files []file, declared bool) {
	const mostOnFiles = 3
	onFiles := 0
	for _, f := range files {
		for _, r := range f.Remarks {
			if r.Column == format.WholeFile {
				if onFiles++; onFiles <= mostOnFiles {
					t.remarks = append(t.remarks, r)
				}
				continue
			}
			column := &f.Columns[r.Column]
			field := slices.IndexFunc(t.fields, func(f types.Field) bool { return strings.EqualFold(f.Name, column.Name) })
			if declared || field < 0 || t.fields[field].Type.Kind != column.Type.Kind && (len(files) > 1 || !column.Type.Is(types.KindUnknown)) {
				continue
			}
			if r.Column = field; !slices.ContainsFunc(t.remarks, func(other format.Remark) bool { return other.Column == field }) {
				t.remarks = append(t.remarks, r)
			}
		}
	}
	if more := onFiles - mostOnFiles; more > 0 {
		t.remarks = append(t.remarks, format.Remark{Column: format.WholeFile, Text: fmt.Sprintf("there are %d more such notices on other files", more)})
	}
}

// remarkOnLeftOut names the files that may hold data, but not in the table's format.
func (t *table) remarkOnLeftOut(l *listing) {
	if len(l.leftOut) == 0 {
		return
	}
	text := fmt.Sprintf("file \"%s\" is left out, since it is not named as %s", l.leftOut[0], l.format)
	if len(l.leftOut) > 1 {
		text += fmt.Sprintf("; %d files are left out in all", len(l.leftOut))
	}
	t.remarks = append(t.remarks, format.Remark{Column: format.WholeFile, Text: text})
}
