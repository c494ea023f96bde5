package files

import (
	"context"
	"fmt"
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
)

// skipBadRows deletes the rows whose values do not fit the table's types, if
// the options ask for that, and remarks on how many rows are left out.
//
// Doing so before any scan makes the table the same whichever columns a query
// reads, and wherever it runs.
func (f *Format) skipBadRows(ctx context.Context, def *table.Definition, manifest table.FileList) error {
	if len(manifest) == 0 || manifest[0].Footer.Skipped == nil {
		return nil
	}
	misfits, err := table.FindMisfits(ctx, f.cache, *def, manifest)
	if err != nil {
		return err
	}
	var all format.Skipped
	for _, file := range manifest {
		all.Add(*file.Footer.Skipped)
	}
	for i, m := range misfits {
		manifest[i].Deleted = m.Rows
		all.Add(m.Skipped)
	}
	if all.Rows == 0 {
		return nil
	}
	text := fmt.Sprintf("skipped %d bad rows, such as this: %s", all.Rows, all.Example)
	if all.Rows == 1 {
		text = "skipped 1 bad row: " + all.Example
	}
	def.Remarks = slices.Insert(def.Remarks, 0, plan.Remark{Column: plan.WholeFile, Text: text})
	return nil
}
