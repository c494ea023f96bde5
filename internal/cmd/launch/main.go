// Launch runs a cluster of dfd-server processes on loopback, for "make run"
// and "make bench".
//
//	launch [flags] [COMMAND [ARG...]]
//
// With a command, it runs that once the cluster has formed, with {dsn} and {http}
// in an argument standing for the first node's addresses. Without one, it says how
// to connect and waits for Ctrl-C. Either way all nodes are stopped at the end, or
// as soon as one of them exits.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

type options struct {
	server      string
	nodes       int
	usualPorts  bool
	divideCores bool
	pin         bool
	warehouse   string
	path        string
	settings    []string
	try         string
	command     []string
}

func main() {
	var o options
	flag.StringVar(&o.server, "server", "bin/dfd-server", "the server's `binary`")
	flag.IntVar(&o.nodes, "nodes", 3, "how many nodes to start")
	flag.BoolVar(&o.usualPorts, "usual-ports", false, "count up from the server's default ports (default: free ports)")
	flag.BoolVar(&o.divideCores, "divide-cores", false, "give each node an equal share of the cores (default: all of them)")
	flag.BoolVar(&o.pin, "pin", false, "give each node one thread, and a core of its own; needs taskset")
	flag.StringVar(&o.warehouse, "warehouse", "", "the nodes' shared `folder` (default: a temporary one)")
	flag.StringVar(&o.path, "path", "", "a `file or folder` to serve")
	flag.StringVar(&o.try, "try", "", "a `query` to suggest")
	flag.Func("set", "a setting's default as `name=value`; repeatable", func(s string) error {
		o.settings = append(o.settings, s)
		return nil
	})
	flag.Parse()
	o.command = flag.Args()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := launch(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "launch:", err)
		os.Exit(1)
	}
}

func launch(interrupt context.Context, o options, stdout io.Writer) error {
	if o.nodes < 1 {
		return errors.New("-nodes must be at least 1")
	}
	if o.pin && o.nodes > runtime.NumCPU() {
		return fmt.Errorf("-pin: there are %d cores for %d nodes", runtime.NumCPU(), o.nodes)
	}
	if o.warehouse == "" {
		dir, err := os.MkdirTemp("", "dfd-warehouse-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		o.warehouse = dir
	}
	nodes, err := chooseAddresses(o.nodes, o.usualPorts)
	if err != nil {
		return err
	}

	ctx, cancel := context.WithCancelCause(interrupt)
	c := cluster{nodes: nodes, pin: o.pin, cancel: cancel}
	defer c.stop()
	if err := c.start(ctx, o.server, o.serverArgs()); err != nil {
		return err
	}
	if len(o.command) > 0 {
		return runCommand(ctx, o.command, nodes[0], stdout)
	}
	printWelcome(stdout, nodes, o.try)
	<-ctx.Done()
	if interrupt.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

// serverArgs returns the arguments that all nodes have in common.
func (o options) serverArgs() []string {
	args := []string{"--warehouse", o.warehouse}
	if o.pin {
		args = append(args, "--threads", "1")
	} else if o.divideCores {
		args = append(args, "--threads", strconv.Itoa(max(1, runtime.NumCPU()/o.nodes)))
	}
	for _, s := range o.settings {
		args = append(args, "--set", s)
	}
	if o.path != "" {
		args = append(args, o.path)
	}
	return args
}

func runCommand(ctx context.Context, command []string, first node, stdout io.Writer) error {
	var args []string
	for _, arg := range command[1:] {
		args = append(args, strings.NewReplacer("{dsn}", first.dsn(), "{http}", first.http).Replace(arg))
	}
	cmd := exec.CommandContext(ctx, command[0], args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return errors.Join(context.Cause(ctx), fmt.Errorf("%s: %w", command[0], err))
	}
	return nil
}

func printWelcome(w io.Writer, nodes []node, try string) {
	fmt.Fprint(w, "\ndfd is ready. Connect to any node:\n\n")
	for _, n := range nodes {
		fmt.Fprintf(w, "    psql %s\n", n.dsn())
	}
	fmt.Fprintf(w, "\nor open the console at http://%s\n", nodes[0].http)
	if try != "" {
		fmt.Fprintf(w, "\nThen try:\n\n    %s;\n", try)
	}
	fmt.Fprint(w, "\nCtrl-C stops the cluster.\n\n")
}
