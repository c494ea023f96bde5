package distributed

import (
	"math"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/transport"
)

var operatorFields = []types.Field{
	{Name: "query_id", Type: types.Text}, {Name: "stage", Type: types.Int4}, {Name: "operator", Type: types.Int4},
	{Name: "parent", Type: types.Int4}, {Name: "from_stage", Type: types.Int4},
	{Name: "title", Type: types.Text}, {Name: "detail", Type: types.Text}, {Name: "rows_expected", Type: types.Float8},
	{Name: "rows", Type: types.Int8}, {Name: "bytes", Type: types.Int8}, {Name: "time_ms", Type: types.Float8},
}

func operatorRows(_ transport.Member, r *reply) (rows [][]types.Value) {
	if r == nil {
		return nil
	}
	for _, q := range r.Queries {
		for _, o := range q.Profile.Operators {
			count, size, time := types.Null, types.Null, types.Null
			if o.Ran {
				count, size = types.IntValue(o.Rows), types.IntValue(o.Bytes)
				time = types.FloatValue(milliseconds(o.Time))
			}
			rows = append(rows, []types.Value{
				text(q.ID), types.IntValue(o.Stage), types.IntValue(o.Number), nonZero(o.Parent), nonZero(o.Sender),
				text(o.Title), text(o.Detail), types.FloatValue(math.Round(o.Expected)), count, size, time,
			})
		}
	}
	return rows
}

var stageTaskFields = []types.Field{
	{Name: "query_id", Type: types.Text}, {Name: "stage", Type: types.Int4}, {Name: "task", Type: types.Int4},
	{Name: "node", Type: types.Text}, {Name: "running", Type: types.Bool},
	{Name: "started_at", Type: types.TimestampTZ},
	{Name: "elapsed_ms", Type: types.Float8}, {Name: "busy_ms", Type: types.Float8},
	{Name: "rows_in", Type: types.Int8}, {Name: "rows_out", Type: types.Int8},
}

func stageTaskRows(_ transport.Member, r *reply) (rows [][]types.Value) {
	if r == nil {
		return nil
	}
	for _, q := range r.Queries {
		for _, t := range q.Profile.Tasks {
			rows = append(rows, []types.Value{
				text(q.ID), types.IntValue(t.Stage), types.IntValue(t.Task), text(t.Node),
				types.BoolValue(!t.Ended && q.State == activity.Running), timestamp(t.Started),
				types.FloatValue(milliseconds(t.Elapsed)), types.FloatValue(milliseconds(t.Busy)),
				types.IntValue(t.RowsIn), types.IntValue(t.RowsOut),
			})
		}
	}
	return rows
}

// progress returns the share of its tables' rows that a query is past, or NULL
// if it reads none. Work is left after the last row, so only the end brings it to 1.
func progress(q activity.Query) types.Value {
	switch {
	case q.State == activity.Finished:
		return types.FloatValue(1.0)
	case q.RowsToDo == 0:
		return types.Null
	}
	return types.FloatValue(min(0.99, math.Round(1000*q.RowsDone/q.RowsToDo)/1000))
}

// nonZero returns NULL for 0.
func nonZero(n int) types.Value { return types.Value{N: int64(n), Null: n == 0} }
