#!/bin/sh
# Runs pgbench's default script for a minute with 8 clients, which are dealt out to the given DSNs, and checks the books.
set -eu
scale=${SCALE:-1}
seconds=${DURATION:-60}
clients=8
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

pgbench --initialize --quiet --scale "$scale" "$1" 2>/dev/null
nodes=$#
for dsn; do
	share=$(((clients + nodes - 1) / nodes))
	pgbench --no-vacuum --client "$share" --time "$seconds" "$dsn" >"$scratch/$nodes" &
	clients=$((clients - share))
	nodes=$((nodes - 1))
done
wait
awk '/^tps/ { rate += $3 } /^number of failed/ { failed += $5 } /^number of transactions actually/ { done += $NF }
	END { printf "%d transactions, %d failed, %.0f a second\n", done, failed, rate }' "$scratch"/*
psql -XAt "$1" -c "
	SELECT count(*) || ' in the history, balanced: ' || (
		sum(delta) = (SELECT sum(abalance) FROM pgbench_accounts) AND
		sum(delta) = (SELECT sum(tbalance) FROM pgbench_tellers) AND
		sum(delta) = (SELECT sum(bbalance) FROM pgbench_branches))
	FROM pgbench_history"
