package distributed

import (
	"context"
	"time"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/internal/plan"
	memorytable "github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/transport"
)

// ViewNames returns the names of the tables in the schema dfd.
func ViewNames() []string { return []string{"nodes", "queries", "tasks", "operators", "stage_tasks"} }

// View returns the table of the schema dfd that has the given name, or nil.
// Each scan of it asks every node of the cluster.
func (n *Node) View(name string, watches Watcher) plan.Table {
	if open := n.views[name]; open != nil {
		return open(watches)
	}
	return nil
}

// Watcher reports whether the reader of a view may see what a user's queries say. The empty name stands for all users.
type Watcher func(ctx context.Context, user string) bool

// view marks a table as one of the schema dfd.
type view struct{ *memorytable.Table }

func (view) Traits() plan.TableTraits { return plan.TableTraits{Monitors: true} }

func (n *Node) newViews() map[string]func(Watcher) plan.Table {
	field := func(name string, t types.Type) types.Field { return types.Field{Name: name, Type: t} }
	return map[string]func(Watcher) plan.Table{
		"nodes": n.newView(topicLoad, nodeRows,
			field("name", types.Text), field("state", types.Text),
			field("version", types.Text), field("threads", types.Int4),
			field("memory_used", types.Int8), field("tasks_run", types.Int8), field("memory_limit", types.Int8),
			field("tasks_running", types.Int4), field("address", types.Text)),
		"queries": n.newView(topicQueries, queryRows,
			field("id", types.Text), field("node", types.Text), field("state", types.Text), field("sql", types.Text),
			field("attempts", types.Int4), field("spilled_bytes", types.Int8), field("tasks", types.Int4),
			field("user_name", types.Text), field("started_at", types.TimestampTZ), field("elapsed_ms", types.Float8),
			field("error", types.Text), field("progress", types.Float8), field("scanned_bytes", types.Int8),
			field("exchanged_bytes", types.Int8), field("pid", types.Int4), field("trace_id", types.Text)),
		"tasks": n.newView(topicTasks, taskRows,
			field("query_id", types.Text), field("stage", types.Int4),
			field("task", types.Int4), field("node", types.Text),
			field("started_at", types.TimestampTZ)),
		"operators":   n.newView(topicProfiles, operatorRows, operatorFields...),
		"stage_tasks": n.newView(topicProfiles, stageTaskRows, stageTaskFields...),
	}
}

// newView returns the table of what rowsOf makes of each member and its reply,
// which is nil if it gave none.
func (n *Node) newView(
	about topic, rowsOf func(transport.Member, *reply) [][]types.Value, fields ...types.Field,
) func(Watcher) plan.Table {
	const usualRows = 10
	load := func(ctx context.Context, watches Watcher) ([][]types.Value, error) {
		members := n.members()
		var rows [][]types.Value
		for i, r := range n.call(ctx, members, request{Topic: about}) {
			conceal(ctx, r, watches)
			rows = append(rows, rowsOf(members[i], r)...)
		}
		return rows, context.Cause(ctx)
	}
	return func(watches Watcher) plan.Table {
		return view{memorytable.Lazy(fields, usualRows, func(ctx context.Context) ([][]types.Value, error) {
			return load(ctx, watches)
		})}
	}
}

// conceal takes from a reply, which may be nil, all that quotes a query which the reader may not see.
func conceal(ctx context.Context, r *reply, watches Watcher) {
	for i := 0; r != nil && i < len(r.Queries); i++ {
		q := &r.Queries[i]
		if !watches(ctx, q.User) {
			q.SQL, q.Error, q.Profile = "<insufficient privilege>", "", activity.Profile{}
		}
		if q.Restricted && !watches(ctx, "") {
			q.Usage, q.Progress, q.Profile = activity.Usage{}, activity.Progress{}, activity.Profile{}
		}
	}
}

func nodeRows(m transport.Member, r *reply) [][]types.Value {
	used, run, limit, running := types.Null, types.Null, types.Null, types.Null
	if r != nil {
		used, run = types.IntValue(r.MemoryUsed), types.IntValue(r.TasksRun)
		limit, running = types.IntValue(r.MemoryLimit), types.IntValue(r.TasksRunning)
	}
	return [][]types.Value{{
		text(m.Name), text(m.State.String()), text(m.Version), types.IntValue(m.Threads),
		used, run, limit, running, text(m.Address),
	}}
}

func queryRows(m transport.Member, r *reply) (rows [][]types.Value) {
	if r == nil {
		return nil
	}
	for _, q := range r.Queries {
		rows = append(rows, []types.Value{
			text(q.ID), text(m.Name), text(string(q.State)), text(q.SQL),
			types.IntValue(q.Attempts), types.IntValue(q.SpilledBytes),
			types.IntValue(q.Tasks), text(q.User), timestamp(q.Started),
			types.FloatValue(milliseconds(q.Elapsed)), text(q.Error),
			progress(q), types.IntValue(q.ScannedBytes), types.IntValue(q.ExchangedBytes),
			nonZero(int(q.PID)), text(q.TraceID),
		})
	}
	return rows
}

func taskRows(m transport.Member, r *reply) (rows [][]types.Value) {
	if r == nil {
		return nil
	}
	for _, t := range r.Tasks {
		rows = append(rows, []types.Value{
			text(t.Query), types.IntValue(t.Stage), types.IntValue(t.Task), text(m.Name), timestamp(t.Started),
		})
	}
	return rows
}

// text returns NULL for the empty string.
func text(s string) types.Value { return types.Value{S: s, Null: s == ""} }

func timestamp(t time.Time) types.Value { return types.IntValue(t.UnixMicro()) }

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// readsOnlyViews reports whether root reads some of the views, and no other table.
func (n *Node) readsOnlyViews(root plan.Node) bool {
	views, others := 0, 0
	plan.Walk(root, func(node plan.Node) {
		scan, isScan := node.(*plan.Scan)
		if isScan {
			if scan.Table.Traits().Monitors {
				views++
				return
			}
		}
		if isScan || !node.Traits().Pure {
			others++
		}
	})
	return views > 0 && others == 0
}
