package export

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/files/layout"
	"github.com/dfd-sql/dfd/internal/types"
)

// plan returns a query that writes q's rows, and yields the path and the number
// of rows of each file.
func (j *job) plan(env *function.Env, q plan.Query) (plan.Query, Target) {
	target := Target{Folder: j.Path, Job: j.id, Encoding: j.Encoding, StoreOptions: j.StoreOptions}
	target.Encoding.Columns, target.Encoding.Settings = nil, nil
	all := q.Root.Columns()
	var stored, keys []plan.Column
	for i, c := range j.Encoding.Columns {
		if !slices.Contains(j.PartitionBy, i) {
			stored, target.Encoding.Columns = append(stored, all[i]), append(target.Encoding.Columns, c)
		}
	}
	var keyTypes []types.Type
	for _, i := range j.PartitionBy {
		keyTypes = append(keyTypes, j.Encoding.Columns[i].Type)
		keys, target.Keys = append(keys, all[i]), append(target.Keys, j.Encoding.Columns[i].Name)
	}
	target.Extension = layout.KeyTypesTag(keyTypes) + j.Encoding.extension()
	write := &plan.Write{Input: q.Root, From: slices.Concat(stored, keys), Target: target}
	if len(keys) > 0 {
		// A window brings each partition's rows to one thread, in one run, so a
		// writer needs one open file however many partitions there are. Reading
		// its result keeps the planner from dropping it.
		number := plan.WindowCall{Column: q.IDs.Column("row_number", types.Int8), Func: env.Functions.Named("row_number")[0], Frame: plan.DefaultFrame}
		input, order := withoutOrder(q.Root)
		write.Input = &plan.Window{Input: input, PartitionBy: keys, OrderBy: order, Calls: []plan.WindowCall{number}}
		write.From = append(write.From, number.Column)
	}
	write.Cols = []plan.Column{q.IDs.Column("path", types.Text), q.IDs.Column("rows", types.Int8)}
	q.Root = write
	return q, target
}

// withoutOrder takes a query's ORDER BY off it, and has it yield the keys.
func withoutOrder(root plan.Node) (plan.Node, []plan.SortKey) {
	switch n := root.(type) {
	case *plan.Sort:
		return n.Input, n.Keys
	case *plan.Limit:
		if _, order := withoutOrder(n.Input); !slices.ContainsFunc(order, func(k plan.SortKey) bool { return plan.IndexOf(n.Columns(), k.ID) < 0 }) {
			return n, order
		}
	case *plan.Project:
		input, order := withoutOrder(n.Input)
		project := &plan.Project{Input: input, Items: slices.Clone(n.Items)}
		for _, key := range order {
			if plan.IndexOf(project.Columns(), key.ID) < 0 {
				project.Items = append(project.Items, plan.Item{Column: key.Column, Expr: key.Ref()})
			}
		}
		return project, order
	}
	return root, nil
}
