package main

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"github.com/dfd-sql/dfd/sqllogictest/internal/runner"
)

// A report counts records by suite and outcome.
type report map[string]map[runner.Outcome]int

func (r report) add(path string, result runner.Result) {
	suite := filepath.Base(filepath.Dir(path))
	if r[suite] == nil {
		r[suite] = map[runner.Outcome]int{}
	}
	r[suite][runner.Passed] += result.Passed
	for _, f := range result.Failures {
		r[suite][f.Outcome]++
	}
}

func (r report) print(w io.Writer) {
	columns := []runner.Outcome{
		runner.Passed, runner.WrongAnswer, runner.UnexpectedError, runner.NotSupported,
		runner.MissingError, runner.WrongError, runner.Timeout, runner.ConnectionLost,
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "suite")
	for _, outcome := range columns {
		fmt.Fprint(table, "\t", outcome)
	}
	fmt.Fprintln(table)
	var all, passed int
	for _, suite := range slices.Sorted(maps.Keys(r)) {
		fmt.Fprint(table, suite)
		for _, outcome := range columns {
			fmt.Fprint(table, "\t", r[suite][outcome])
			all += r[suite][outcome]
		}
		fmt.Fprintln(table)
		passed += r[suite][runner.Passed]
	}
	table.Flush()
	fmt.Fprintf(w, "%d passed, %d failed\n", passed, all-passed)
}

// printFile prints a file's first failures, and what was rewritten.
func printFile(w io.Writer, path string, result runner.Result, show int) {
	for _, f := range result.Failures[:min(show, len(result.Failures))] {
		fmt.Fprintln(w, f)
	}
	if hidden := len(result.Failures) - show; hidden > 0 {
		fmt.Fprintf(w, "%s: %d failures not shown\n", path, hidden)
	}
	if result.Rewritten > 0 {
		fmt.Fprintf(w, "%s: rewrote %d records\n", path, result.Rewritten)
	}
}
