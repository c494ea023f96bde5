package sqllogictest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/planner"
)

// asOfTables have NULLs in every column, and times that tie.
const asOfTables = `
	CREATE TABLE l AS SELECT i AS id, nullif(i * 7 % 5, 0) AS k, nullif(i % 3, 2) AS j, nullif(i * 11 % 41, 3) AS t
		FROM generate_series(1, 90) s (i);
	CREATE TABLE r AS SELECT i AS id, nullif(i * 3 % 4, 0) AS k, nullif(i % 7 % 3, 2) AS j, nullif(i * 13 % 37, 5) AS t
		FROM generate_series(1, 70) s (i)`

// randomAsOf returns a query with an ASOF join, and the lateral query that defines it.
// They show only the time of the right row, since any of those that tie may be taken.
func randomAsOf(seed uint64) (asOf, lateral string) {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	time := pick("%s.t", "%s.t::bigint", "%s.t / 3.0", "%s.t::numeric(30, 2)", "-%s.t::float8", "%s.t::text",
		"date '2024-01-01' + %s.t", "%s.t * interval '5 hours'", "coalesce(%s.t, 9)")
	leftTime, rightTime := fmt.Sprintf(time, "l"), fmt.Sprintf(time, "r")
	op, direction := pick("<", "<="), "ASC"
	if random.IntN(2) == 0 {
		op, direction = pick(">", ">="), "DESC"
	}
	on := strings.Join([]string{
		pick("true", "l.k = r.k", "r.k::text = l.k::text", "l.k IS NOT DISTINCT FROM r.k"),
		leftTime + " " + op + " " + rightTime,
		pick("true", "true", "l.j = r.j", "l.j <> r.j", "l.id % 3 > 0", "r.id % 3 > 0", "l.k = 2", "r.j IN (SELECT 1)"),
	}, " AND ")
	kind := pick("", "LEFT ")
	head := "SELECT concat(l.id, ':', " + rightTime + ") FROM l "
	tail := pick("", "", " WHERE l.k = 1", " WHERE r.t > 20", " WHERE r.id IS NULL",
		" JOIN r x ON x.id = l.t AND x.j = 1", " JOIN l x ON x.t = r.t AND x.k = 1",
		" WHERE EXISTS (SELECT FROM r x WHERE x.id = r.t + l.id)")
	if strings.HasPrefix(time, "coalesce") {
		tail = "" // Rows that tie can differ in r.t.
	}
	nearest := fmt.Sprintf("SELECT * FROM r WHERE %s ORDER BY %s %s LIMIT 1", on, rightTime, direction)
	asOf = head + "ASOF " + kind + "JOIN r ON " + on + tail
	lateral = head + kind + "JOIN LATERAL (" + nearest + ") r ON true" + tail
	return asOf, lateral
}

func TestAsOfJoinsAgreeWithLateralQueries(t *testing.T) {
	alone, cluster := serve(t, open(t, dfd.Options{Warehouse: t.TempDir()})), serveInMemory(t)
	connect := func(dsn, setup string) *pgx.Conn {
		conn, err := pgx.Connect(t.Context(), dsn)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close(context.Background()) })
		if _, err := conn.Exec(t.Context(), setup); err != nil {
			t.Fatal(err)
		}
		return conn
	}
	ask := func(conn *pgx.Conn, query string) []string {
		rows, _ := conn.Query(t.Context(), query)
		answer, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			t.Fatalf("%s: %v", query, err)
		}
		slices.Sort(answer)
		return answer
	}
	const spread = "SET dfd.distribute = always; SET dfd.join_distribution = "
	usual := connect(alone, asOfTables)
	variants := map[string]*pgx.Conn{
		"as usual":      usual,
		"without rules": connect(alone, "SET dfd.disabled_rules = '"+strings.Join(planner.Rules(), ",")+"'"),
		"broadcast":     connect(cluster, asOfTables+"; "+spread+"broadcast"),
		"shuffled":      connect(cluster, spread+"shuffle"),
	}
	for seed := range uint64(200) {
		asOf, lateral := randomAsOf(seed)
		want := ask(usual, lateral)
		for name, conn := range variants {
			if got := ask(conn, asOf); !slices.Equal(got, want) {
				t.Fatalf("seed %d, %s: %s\n got %v\nwant %v", seed, name, asOf, got, want)
			}
		}
	}
}
