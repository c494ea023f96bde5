package distributed

import (
	"go.opentelemetry.io/otel/attribute"

	"github.com/dfd-sql/dfd/internal/telemetry"
	"github.com/dfd-sql/dfd/transport"
)

// reportMetrics has the node's state read whenever metrics are collected. What a
// query took on any node counts towards its coordinator's totals, once it has ended.
func (n *Node) reportMetrics() {
	t, log := n.config.Telemetry, n.host.Log
	count := func(name, help string) telemetry.Metric { return telemetry.Metric{Name: name, Help: help} }
	size := func(name, help string) telemetry.Metric { return telemetry.Metric{Name: name, Unit: "By", Help: help} }

	t.Gauge(count("dfd.queries.running", "Queries that this node coordinates now."), func() int64 {
		return log.Count("running")
	})
	t.Gauge(count("dfd.queries.queued", "Queries that wait to be admitted."), func() int64 {
		return log.Count("queued")
	})
	t.Counter(count("dfd.query.retries", "Attempts at queries after the first."), func() int64 {
		return log.Totals().Retries
	})
	t.Counter(size("dfd.scanned", "What this node's queries read from files."), func() int64 {
		return log.Totals().ScannedBytes
	})
	t.Counter(size("dfd.exchanged", "What this node's queries moved between tasks."), func() int64 {
		return log.Totals().ExchangedBytes
	})
	t.Counter(size("dfd.spilled", "What this node's queries wrote to disk for lack of memory."), func() int64 {
		return log.Totals().SpilledBytes
	})

	t.Gauge(size("dfd.memory.used", "Memory that queries hold on this node."), n.config.Memory.Used)
	t.Gauge(size("dfd.memory.limit", "Memory that queries may hold on this node."), n.config.Memory.Limit)
	t.Gauge(count("dfd.threads", "Threads that compute at once."), func() int64 {
		return int64(n.config.Scheduler.Threads())
	})
	t.Gauge(count("dfd.tasks.running", "Tasks on this node now."), func() int64 {
		running, _ := log.TaskCounts()
		return int64(running)
	})
	t.Counter(count("dfd.tasks", "Tasks that have ended on this node."), func() int64 {
		_, ended := log.TaskCounts()
		return ended
	})
	t.Gauges(count("dfd.members", "Nodes of the cluster, as this one sees them."),
		func(report func(int64, ...attribute.KeyValue)) {
			members := map[transport.State]int64{transport.Alive: 0, transport.Draining: 0, transport.Dead: 0}
			for _, m := range n.members() {
				members[m.State]++
			}
			for state, count := range members {
				report(count, attribute.String("state", state.String()))
			}
		})
}
