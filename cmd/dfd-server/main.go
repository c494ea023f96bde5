// Dfd-server serves Parquet, CSV and JSON files to PostgreSQL clients, alone
// or as one node of a cluster.
//
//	dfd-server [flags] [PATH...]
//
// docs/configuration.md describes the flags.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/dfd-sql/dfd/pgerror"
)

func main() {
	f, err := parseFlags(os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "dfd-server: %v\nRun dfd-server --help for the flags.\n", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills the process
	if err := run(ctx, f); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "dfd-server:", err)
		if hint := pgerror.From(err).Hint; hint != "" {
			fmt.Fprintln(os.Stderr, hint)
		}
		os.Exit(1)
	}
}
