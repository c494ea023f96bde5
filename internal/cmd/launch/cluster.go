package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const (
	startTimeout = 30 * time.Second
	stopTimeout  = 10 * time.Second // then a node is killed
	pollInterval = 50 * time.Millisecond
)

// A cluster is a set of server processes that share one context: its end stops
// them all, and the exit of any of them ends it.
type cluster struct {
	nodes []node
	// pin keeps each node to the core of its number.
	pin     bool
	cancel  context.CancelCauseFunc
	running sync.WaitGroup
}

// start starts the nodes in turn, and returns when each sees all the others.
func (c *cluster) start(ctx context.Context, server string, commonArgs []string) error {
	for i, n := range c.nodes {
		args := []string{server, "--listen", n.sql, "--gossip-listen", n.gossip, "--http-listen", n.http}
		if i > 0 {
			args = append(args, "--join", c.nodes[0].gossip)
		}
		if c.pin {
			args = append([]string{"taskset", "--cpu-list", strconv.Itoa(i)}, args...)
		}
		cmd := exec.CommandContext(ctx, args[0], append(args[1:], commonArgs...)...)
		cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		cmd.WaitDelay = stopTimeout
		if err := cmd.Start(); err != nil {
			return err
		}
		c.running.Go(func() {
			_ = cmd.Wait() // ProcessState says the same, also for a clean exit
			c.cancel(fmt.Errorf("the node at %s stopped: %s", n.sql, cmd.ProcessState))
		})
		if err := await(ctx, n, n.checkHealth); err != nil {
			return err
		}
	}
	for _, n := range c.nodes {
		if err := await(ctx, n, func(ctx context.Context) error { return n.checkMembers(ctx, len(c.nodes)) }); err != nil {
			return err
		}
	}
	return nil
}

// stop returns when every node has exited.
func (c *cluster) stop() {
	c.cancel(nil)
	c.running.Wait()
}

// await repeats check until it succeeds.
func await(ctx context.Context, n node, check func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := check(limited)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(pollInterval):
		case <-limited.Done():
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return fmt.Errorf("the node at %s is not ready after %s: %w", n.sql, startTimeout, err)
		}
	}
}
