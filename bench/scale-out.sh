#!/bin/sh
# Runs a data set's queries on one pinned one-thread node and on NODES of them in turn, and compares the medians.
set -eu
runs=${RUNS:-5}
bin=${BIN:-$(dirname "$0")/../bin}
data=$(realpath "${1:?usage: scale-out.sh FOLDER}")
shift

# The script runs itself under each of the two clusters, which adds that one's DSN to its arguments.
case $# in
0) exec "$bin/launch" -server "$bin/dfd-server" -pin -nodes 1 "$0" "$data" '{dsn}' ;;
1) exec "$bin/launch" -server "$bin/dfd-server" -pin -nodes "${NODES:-2}" ${SET:+-set "$SET"} "$0" "$data" "$1" '{dsn}' ;;
esac
one=$1
many=$2
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

for folder in "$data"/*/; do
	table=$(basename "$folder")
	[ "$table" = queries ] && continue
	for dsn in "$one" "$many"; do
		psql -Xq -v ON_ERROR_STOP=1 "$dsn" -c "CREATE EXTERNAL TABLE $table STORED AS parquet LOCATION '$folder'"
	done
done

# milliseconds DSN FILE times a query from sending it until its last row has come.
milliseconds() {
	LC_ALL=C psql -XqAt -v ON_ERROR_STOP=1 -o /dev/null "$1" -c '\timing on' -f "$2" >"$scratch/timing"
	awk '/^Time:/ { sum += $2 } END { print sum }' "$scratch/timing"
}

median() { sort -g "$1" | awk '{ times[NR] = $1 } END { print (times[int((NR + 1) / 2)] + times[int(NR / 2) + 1]) / 2 }'; }

printf '%-16s %10s %10s %6s\n' query "1 node" "${NODES:-2} nodes" gain
for query in "$data"/queries/*.sql; do
	# Planning reads the footers and samples, which later runs find cached.
	for dsn in "$one" "$many"; do
		psql -Xq -v ON_ERROR_STOP=1 -o /dev/null "$dsn" -c "EXPLAIN $(cat "$query")"
	done
	rm -f "$scratch/one" "$scratch/many"
	for _ in $(seq "$runs"); do
		milliseconds "$one" "$query" >>"$scratch/one"
		milliseconds "$many" "$query" >>"$scratch/many"
	done
	echo "$(basename "$query" .sql) $(median "$scratch/one") $(median "$scratch/many")" | tee -a "$scratch/medians" |
		awk '{ printf "%-16s %10.1f %10.1f %6.2f\n", $1, $2, $3, $2 / $3 }'
done

awk '{ one += $2; many += $3; logs += log($2 / $3) }
	($2 > 200 || $3 > 200) && (!worst || $2 / $3 < least) { worst = $1; least = $2 / $3 }
	END {
		printf "total %.2f s against %.2f s: %.2f times as fast; geometric mean %.2f\n",
			one / 1000, many / 1000, one / many, exp(logs / NR)
		if (worst) printf "worst of over 200 ms: %s, %.2f times as fast\n", worst, least
	}' "$scratch/medians"
