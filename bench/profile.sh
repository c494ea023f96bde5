#!/usr/bin/env bash
# profile.sh DSN HTTP OUTPUT: profiles a server while it runs each suite for the same time.
set -euo pipefail
dsn=$1 http=$2 output=$3
data=${DATA:-data}
parts=$(mktemp -d)
trap 'rm -rf "$parts"' EXIT

for suite in tpch tpcds weblog; do
	[ -d "$data/$suite-1/queries" ] || bin/race gen $suite 1 "$data/$suite-1"
	PPROF_TMPDIR=$parts/saved go tool pprof -proto -seconds "${SECONDS_EACH:-60}" -output "$parts/$suite.prof" "http://$http/debug/pprof/profile" &
	while kill -0 $! 2>/dev/null; do bin/race run -runs 1 "$dsn" "$data/$suite-1" | tail -n 1; done
	wait $!
done
go tool pprof -proto -output "$output" "$parts"/*.prof
