package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dfd-sql/dfd/internal/testport"
)

// trio is a cluster of three processes, each of which restarts at the same addresses.
type trio struct {
	dir, spill  string
	args        []string
	gossip, web [3]string
	nodes       [3]*process
}

func startTrio(t *testing.T, args ...string) *trio {
	c := &trio{dir: t.TempDir(), spill: t.TempDir(), args: args}
	for i := range c.nodes {
		c.gossip[i], c.web[i] = testport.FreeAddress(t), testport.FreeAddress(t)
		c.start(t, i)
	}
	c.awaitAll(t)
	return c
}

// start starts a node. The first has nobody to join, so the others must find it again.
func (c *trio) start(t *testing.T, i int) {
	args := []string{
		"--gossip-listen", c.gossip[i], "--http-listen", c.web[i], "--spill-dir", c.spill, "--pprof",
		"--threads", "2", "--set", "dfd.distribute=always",
	}
	if i > 0 {
		args = append(args, "--join", c.gossip[0])
	}
	p := start(t, c.dir, slices.Concat(args, c.args)...)
	p.keepLog(t, c.gossip[i])
	c.nodes[i] = p
}

// awaitAll waits until every node counts on all three.
func (c *trio) awaitAll(t *testing.T) {
	t.Helper()
	// Which node is amiss, and how, shows in a failure.
	const amiss = `select count(*) || coalesce(string_agg(format(' %s is %s, at %s', name, state, address), '')
		filter (where state <> 'alive' or tasks_run is null), '') from dfd.nodes`
	for _, p := range c.nodes {
		conn := p.connect(t)
		await(t, conn, amiss, "3")
		conn.Close(t.Context())
	}
}

func awaitIdle(t *testing.T, conn *pgconn.PgConn) {
	t.Helper()
	await(t, conn, "select (select count(*) from dfd.tasks) + sum(memory_used) from dfd.nodes", "0")
}

// holdings is what a leak would add to.
type holdings struct{ goroutines, openFiles, spillFiles int }

func (c *trio) holdings(t *testing.T, i int) (h holdings) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+c.web[i]+"/debug/pprof/goroutine?debug=1", nil)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	profile, _ := io.ReadAll(response.Body)
	if _, err := fmt.Sscanf(string(profile), "goroutine profile: total %d", &h.goroutines); err != nil {
		t.Fatalf("%v in %s", err, profile)
	}

	named, _ := os.ReadDir(c.spill)
	h.openFiles, h.spillFiles = openIn(c.nodes[i], ""), openIn(c.nodes[i], c.spill)+len(named)
	return h
}

// openIn counts a process's open files whose paths start with prefix. It finds none but on Linux.
func openIn(p *process, prefix string) (count int) {
	descriptors := fmt.Sprintf("/proc/%d/fd/", p.cmd.Process.Pid)
	open, _ := os.ReadDir(descriptors)
	for _, descriptor := range open {
		if target, _ := os.Readlink(descriptors + descriptor.Name()); strings.HasPrefix(target, prefix) {
			count++
		}
	}
	return count
}
