// Randomquery asks a server and a reference, such as PostgreSQL, the same random
// queries, and prints the shortest of those on which they disagree.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/dfd-sql/dfd/sqllogictest/internal/randomquery"
)

type command struct {
	Server    string   `arg:"" help:"DSN of the server under test."`
	Reference string   `arg:"" help:"DSN of the server that is right."`
	First     uint64   `help:"Seed of the first query."`
	Count     int      `default:"20000" help:"Number of answers to compare."`
	Show      int      `default:"5" help:"Number of disagreements to print."`
	Set       []string `sep:"none" help:"A setting for the server under test, as name=value."`
}

// queriesPerDataSet is how many queries run before the tables get new rows.
const queriesPerDataSet = 500

type tally struct {
	passed, skipped int
	failures        []string
}

func (t *tally) compared() int { return t.passed + len(t.failures) }

func main() {
	var c command
	k := kong.Parse(&c, kong.Name("randomquery"))
	var t tally
	for seed := c.First; t.compared() < c.Count; seed += queriesPerDataSet - seed%queriesPerDataSet {
		k.FatalIfErrorf(c.compare(context.Background(), seed, &t))
	}
	slices.SortFunc(t.failures, func(a, b string) int { return len(a) - len(b) })
	for _, failure := range t.failures[:min(c.Show, len(t.failures))] {
		fmt.Println(failure)
	}
	fmt.Printf("%d passed, %d failed, %d skipped\n", t.passed, len(t.failures), t.skipped)
	if len(t.failures) > 0 {
		os.Exit(1)
	}
}

// compare runs the queries from first on that share its data set.
func (c *command) compare(ctx context.Context, first uint64, t *tally) (err error) {
	var settings []string
	for _, setting := range c.Set {
		settings = append(settings, "SET "+setting)
	}
	dataSet := first / queriesPerDataSet
	server, err := randomquery.Open(ctx, c.Server, dataSet, settings...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close(ctx)) }()
	reference, err := randomquery.Open(ctx, c.Reference, dataSet, "SET statement_timeout = '2s'")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, reference.Close(ctx)) }()

	for seed := first; seed/queriesPerDataSet == dataSet && t.compared() < c.Count; seed++ {
		q := randomquery.New(seed)
		want, err := reference.Ask(ctx, q)
		if err != nil {
			return err
		}
		// The reference may refuse a query, run out of time, or fold a constant
		// into an error: none of these says what the rows should be.
		if want.Error != nil {
			t.skipped++
			continue
		}
		got, err := server.Ask(ctx, q)
		if err != nil {
			return fmt.Errorf("query %d: %s: %w", seed, q.SQL, err)
		}
		if difference := got.Difference(want); difference != "" {
			t.failures = append(t.failures, fmt.Sprintf("-- query %d\n%s;\n%s\n", seed, q.SQL, difference))
		} else {
			t.passed++
		}
	}
	return nil
}
