package sqllogictest

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/distributed"
	"github.com/dfd-sql/dfd/internal/torture"
	"github.com/dfd-sql/dfd/planner"
	"github.com/dfd-sql/dfd/sqllogictest/internal/randomquery"
)

// TestTortureRandomQueries checks that neither a planner rule nor the way that a query
// is spread changes its answer.
func TestTortureRandomQueries(t *testing.T) {
	const queries = 300
	alone, cluster := serve(t, open(t, dfd.Options{Warehouse: t.TempDir()})), serveInMemory(t)
	session := func(dsn string, settings ...string) *randomquery.Session {
		s, err := randomquery.Open(t.Context(), dsn, 0, settings...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := s.Close(context.Background()); err != nil {
				t.Error(err)
			}
		})
		return s
	}
	ask := func(s *randomquery.Session, q randomquery.Query) randomquery.Answer {
		answer, err := s.Ask(t.Context(), q)
		if err != nil {
			t.Fatalf("%s: %v", q.SQL, err)
		}
		return answer
	}
	type variant struct {
		name string
		*randomquery.Session
	}
	without := func(rules ...string) variant {
		list := strings.Join(rules, ",")
		return variant{"without " + list, session(alone, "SET dfd.disabled_rules = '"+list+"'")}
	}
	spread := func(exchange string) variant {
		return variant{"with " + exchange, session(cluster, "SET dfd.join_distribution = "+exchange)}
	}
	cutting := func(forced, disabled []string, compression string) variant {
		settings := []string{
			"SET dfd.forced_rules = '" + strings.Join(forced, ",") + "'",
			"SET dfd.disabled_rules = '" + strings.Join(disabled, ",") + "'",
			"SET dfd.exchange_compression = " + compression,
		}
		return variant{"after " + strings.Join(settings, "; "), session(cluster, settings...)}
	}
	// With stay_local forced, nothing would be left for the others to do.
	spreading := slices.DeleteFunc(distributed.Rules(), func(rule string) bool { return rule == "stay_local" })
	usual := session(alone)
	always := []variant{without(planner.Rules()...), spread("broadcast"), spread("shuffle"), cutting(spreading, nil, "s2")}
	cutInTurn := []variant{cutting(nil, distributed.Rules(), "none")}
	for _, rule := range distributed.Rules() {
		cutInTurn = append(cutInTurn, cutting([]string{rule}, nil, "zstd"))
	}
	var inTurn []variant
	for _, rule := range planner.Rules() {
		inTurn = append(inTurn, without(rule))
	}

	// Each choice that is made while a query runs is forced on and off, and then all are together.
	var adaptive []variant
	for _, settings := range []string{
		"adaptive_joins = always", "adaptive_joins = always, join_distribution = shuffle", "adaptive_joins = never",
		"adaptive_tasks = always, join_distribution = shuffle", "adaptive_tasks = never",
		"spread_hot_keys = always, join_distribution = shuffle", "spread_hot_keys = never, join_distribution = shuffle",
		"adaptive_joins = always, adaptive_tasks = always, spread_hot_keys = always",
		"retry = task", "retry = task, join_distribution = shuffle, adaptive_tasks = always",
		"retry = task, adaptive_joins = always, spread_hot_keys = always",
	} {
		statement := "SET dfd." + strings.ReplaceAll(settings, ", ", "; SET dfd.")
		adaptive = append(adaptive, variant{"with " + settings, session(cluster, statement)})
	}

	for seed := range queries {
		q := randomquery.New(uint64(seed))
		want := ask(usual, q)
		if want.Error != nil {
			if want.Error.Code == "XX000" {
				t.Errorf("query %d: %s\n%v", seed, q.SQL, want)
			}
			continue
		}
		variants := append(slices.Clone(always), inTurn[seed%len(inTurn)], cutInTurn[seed%len(cutInTurn)])
		for i := range torture.Size(2, len(adaptive)) {
			variants = append(variants, adaptive[(2*seed+i)%len(adaptive)])
		}
		for _, v := range variants {
			if difference := ask(v.Session, q).Difference(want); difference != "" {
				t.Errorf("query %d, %s: %s\n%s", seed, v.name, q.SQL, difference)
			}
		}
	}
}
