// Slt runs sqllogictest files against a server that speaks the PostgreSQL protocol.
//
//	slt [flags] DSN FILE_OR_FOLDER...
//
// It prints one line for each suite (a file's suite is its folder), and last
// "N passed, M failed". The exit status is 0 if all passed, 1 if some failed,
// and 2 if a file could not be run.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/dfd-sql/dfd/sqllogictest/internal/runner"
)

const (
	exitPassed = iota
	exitFailed
	exitCannotRun
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var opts runner.Options
	flags := flag.NewFlagSet("slt", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprintln(stderr, "usage: slt [flags] DSN FILE_OR_FOLDER...")
		flags.PrintDefaults()
	}
	flags.DurationVar(&opts.Timeout, "timeout", runner.DefaultTimeout, "limit for one statement")
	flags.BoolVar(&opts.Rewrite, "rewrite", false, "write the server's results and SQLSTATEs into the files")
	flags.Func("setup", "`SQL` to run on each connection; repeatable", func(sql string) error {
		opts.Setup = append(opts.Setup, sql)
		return nil
	})
	show := flags.Int("show", 10, "failures to print for each file")
	var allowed allowance
	flags.IntVar(&allowed.refusals, "refusals", 0, "records that may be refused with 0A000 without failing the run")
	flags.IntVar(&allowed.consequences, "consequences", 0, "records that may meet another error after a refusal in their file")
	flags.IntVar(&allowed.differences, "differences", 0, "records that may have any other answer or error")
	if flags.Parse(args) != nil {
		return exitCannotRun
	}
	if flags.NArg() < 2 || *show < 0 {
		flags.Usage()
		return exitCannotRun
	}
	paths, err := findAll(flags.Args()[1:])
	if err != nil {
		fmt.Fprintln(stderr, "slt:", err)
		return exitCannotRun
	}

	status := exitPassed
	totals := report{}
	for _, path := range paths {
		result, err := runner.RunFile(ctx, flags.Arg(0), path, opts)
		totals.add(path, result)
		printFile(stdout, path, result, *show)
		if err != nil {
			fmt.Fprintln(stderr, "slt:", err)
			status = exitCannotRun
			break
		}
		if !allowed.spend(result.Failures) {
			status = exitFailed
		}
	}
	totals.print(stdout)
	return status
}

// allowance is the failures that a run may still have.
type allowance struct{ refusals, consequences, differences int }

// spend takes a file's failures from the allowance, and reports whether it covered them.
func (a *allowance) spend(failures []runner.Failure) bool {
	refused := false
	for _, failure := range failures {
		switch {
		case failure.Outcome == runner.NotSupported:
			refused = true
			a.refusals--
		case failure.Outcome == runner.UnexpectedError && refused:
			a.consequences--
		case failure.Outcome == runner.Timeout, failure.Outcome == runner.ConnectionLost:
			return false
		default:
			a.differences--
		}
	}
	return a.refusals >= 0 && a.consequences >= 0 && a.differences >= 0
}

func findAll(roots []string) ([]string, error) {
	var all []string
	for _, root := range roots {
		paths, err := runner.Find(root)
		if err != nil {
			return nil, err
		}
		all = append(all, paths...)
	}
	return all, nil
}
