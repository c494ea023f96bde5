package main

import (
	"testing"

	"github.com/dfd-sql/dfd/sqllogictest/internal/runner"
)

func TestAnAllowanceCoversOnlyRefusalsAndWhatFollowsThem(t *testing.T) {
	const refusal, unexpected = runner.NotSupported, runner.UnexpectedError
	for _, c := range []struct {
		outcomes []runner.Outcome
		want     bool
	}{
		{nil, true},
		{[]runner.Outcome{refusal, unexpected}, true},
		{[]runner.Outcome{unexpected, refusal}, false},
		{[]runner.Outcome{refusal, refusal}, false},
		{[]runner.Outcome{refusal, unexpected, unexpected}, false},
		{[]runner.Outcome{refusal, runner.MissingError}, false},
	} {
		var failures []runner.Failure
		for _, outcome := range c.outcomes {
			failures = append(failures, runner.Failure{Outcome: outcome})
		}
		allowed := allowance{refusals: 1, consequences: 1}
		if got := allowed.spend(failures); got != c.want {
			t.Errorf("%v: got %v, want %v", c.outcomes, got, c.want)
		}
	}
}
