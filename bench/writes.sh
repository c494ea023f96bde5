#!/bin/sh
# Times writes to keyed tables on the server at a DSN, which may be dfd or PostgreSQL.
# Needs PostgreSQL's psql and pgbench. docs/performance.md has the figures.
set -eu
dsn=$1
rows=${2:-10000000}
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

sql() { psql -Xq -v ON_ERROR_STOP=1 -c 'SET client_min_messages = error' -c "$1" "$dsn"; }
timed() { printf '%-44s%s\n' "$1" "$(psql -Xq -v ON_ERROR_STOP=1 -c '\timing' -c "$2" "$dsn" | sed -n 's/^Time: //p')"; }
# repeated prints the mean time of a statement, in which :n is a random row.
repeated() {
	printf '\\set n random(1, %d)\n%s\n' $((rows * 2)) "$2" >"$scratch/script"
	printf '%-44s%s\n' "$1" "$(pgbench -n -M prepared -t 500 -f "$scratch/script" "$dsn" | sed -n 's/^latency average = //p')"
}

sql 'DROP TABLE IF EXISTS w_source, w_plain, w_ascending, w_plain_random, w_random, w_long'
sql "CREATE TABLE w_source AS SELECT i::bigint AS id, md5(i::text)::uuid AS uuid, i % 1000 AS n, 'note ' || i AS note FROM generate_series(1, $rows) i"
sql 'CREATE TABLE w_plain (id bigint, n int, note text); CREATE TABLE w_ascending (id bigint PRIMARY KEY, n int, note text)'
sql 'CREATE TABLE w_plain_random (id uuid, n int, note text); CREATE TABLE w_random (id uuid PRIMARY KEY, n int, note text)'

timed 'load, ascending IDs, no key' 'INSERT INTO w_plain SELECT id, n, note FROM w_source'
timed 'load, ascending IDs, with a key' 'INSERT INTO w_ascending SELECT id, n, note FROM w_source'
timed 'load, random UUIDs, no key' 'INSERT INTO w_plain_random SELECT uuid, n, note FROM w_source'
timed 'load, random UUIDs, with a key' 'INSERT INTO w_random SELECT uuid, n, note FROM w_source'

update='ON CONFLICT (id) DO UPDATE SET n = excluded.n'
repeated 'upsert of one row, ascending IDs' "INSERT INTO w_ascending VALUES (:n, 1, 'new') $update"
repeated 'upsert of one row, random UUIDs' "INSERT INTO w_random VALUES (md5(:n::text)::uuid, 1, 'new') $update"
half="generate_series($((rows - 499999)), $((rows + 500000))) i"
timed 'upsert of a million rows, ascending IDs' "INSERT INTO w_ascending SELECT i, 2, 'new' FROM $half $update"
timed 'upsert of a million rows, random UUIDs' "INSERT INTO w_random SELECT md5(i::text)::uuid, 2, 'new' FROM $half $update"

# Each figure is the mean of the 500 writes around it.
long() {
	sql 'DROP TABLE IF EXISTS w_long; CREATE TABLE w_long (id int PRIMARY KEY, n int)'
	{
		printf '%s\n' 'BEGIN;' '\timing'
		seq 10250 | sed "s/.*/$2;/"
	} | psql -Xq -v ON_ERROR_STOP=1 "$dsn" | awk -v name="$1" '
		NR > 750 && NR <= 1250 { early += $2 }
		NR > 9750 { late += $2 }
		END { printf "%-44s%.3f ms, %.3f ms\n", name, early / 500, late / 500 }'
}
long '1,000th and 10,000th insert' 'INSERT INTO w_long VALUES (&, 0)'
long '1,000th and 10,000th upsert' "INSERT INTO w_long VALUES (& \/ 2, 0) $update"
sql 'DROP TABLE w_source, w_plain, w_ascending, w_plain_random, w_random, w_long'
