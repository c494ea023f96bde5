package main

import (
	"strings"
	"syscall"
	"testing"
)

func TestKilledNodeLeavesAnErrorAndNoTasks(t *testing.T) {
	const endless = "select count(*) from t a, t b, t c where (a.i + b.i + c.i) % 7 = 0"
	const alive, busy = "select count(*) from dfd.nodes where state = 'alive'", "select count(distinct node) from dfd.tasks"
	for _, victim := range []string{"worker", "coordinator"} {
		t.Run(victim, func(t *testing.T) {
			dir, gossip := t.TempDir(), freeAddress(t)
			nodes := map[string]*process{"coordinator": start(t, dir, "--gossip-listen", gossip, "--set", "dfd.distribute=always")}
			nodes["worker"] = start(t, dir, "--join", gossip)
			observer, conn := start(t, dir, "--join", gossip).connect(t), nodes["coordinator"].connect(t)
			await(t, conn, alive, "3")
			expect(t, conn, "create table t as select i from generate_series(1, 20000) i", "")

			outcome := make(chan string)
			go func() { outcome <- answer(t, conn, endless) }()
			await(t, observer, busy, "3")
			_ = nodes[victim].stop(syscall.SIGKILL)
			if got := <-outcome; victim == "worker" && got != "08006" {
				t.Errorf("the query ended with %s", got)
			}
			await(t, observer, "select (select count(*) from dfd.tasks) + sum(memory_used) from dfd.nodes", "0")
		})
	}
}

func TestNodeWithAnotherWarehouseIsRefused(t *testing.T) {
	gossip := freeAddress(t)
	start(t, t.TempDir(), "--gossip-listen", gossip)
	said, err := command(t, t.TempDir(), "--join", gossip).CombinedOutput()
	if want := "node " + gossip + " has another warehouse"; err == nil || !strings.Contains(string(said), want) {
		t.Errorf("the server ended with %v, and said: %s", err, said)
	}
}
