package pgwire

import (
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

func halfOpen[T any](lower, upper T) pgtype.Range[T] {
	return pgtype.Range[T]{
		Lower: lower, Upper: upper, LowerType: pgtype.Inclusive, UpperType: pgtype.Exclusive, Valid: true,
	}
}

// pgx finds users' types in the catalogs, and then sends and reads them in binary, as parameters and in COPY.
func TestPgxReadsAndWritesTypes(t *testing.T) {
	ctx := t.Context()
	conn, err := pgx.Connect(ctx, startServer(t, time.Minute).dsn())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, `
		CREATE TYPE mood AS ENUM ('sad', 'happy');
		CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
		CREATE TYPE pet AS (name text, legs positive, mood mood)`)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"mood", "_mood", "positive", "_positive", "pet", "_pet"} {
		loaded, err := conn.LoadType(ctx, name)
		if err != nil {
			t.Fatalf("loading %s: %v", name, err)
		}
		conn.TypeMap().RegisterType(loaded)
	}
	if all, err := conn.LoadTypes(ctx, []string{"public.pet"}); err != nil || len(all) == 0 {
		t.Errorf("LoadTypes found %d types: %v", len(all), err)
	}

	type pet struct {
		Name string
		Legs int32
		Mood string
	}
	day := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	days := halfOpen(day, day.AddDate(0, 0, 2))
	for _, c := range []struct {
		typ   string
		value any
		text  string
	}{
		{"mood", "happy", "happy"},
		{"mood[]", []string{"happy", "sad"}, "{happy,sad}"},
		{"positive", int32(4), "4"},
		{"positive[]", []int32{1, 2}, "{1,2}"},
		{"pet", pet{"a b", 4, "sad"}, `("a b",4,sad)`},
		{"pet[]", []pet{{"a", 2, "happy"}}, `{"(a,2,happy)"}`},
		{"inet", netip.MustParsePrefix("2001:db8::1/64"), "2001:db8::1/64"},
		{"cidr", netip.MustParsePrefix("10.1.0.0/16"), "10.1.0.0/16"},
		{"bit(9)", pgtype.Bits{Bytes: []byte{0xA0, 0x80}, Len: 9, Valid: true}, "101000001"},
		{"varbit", pgtype.Bits{Bytes: []byte{0x40}, Len: 2, Valid: true}, "01"},
		{"int4range", halfOpen[int32](-1, 5), "[-1,5)"},
		{"int8range", halfOpen[int64](0, 1<<40), "[0,1099511627776)"},
		{"numrange", halfOpen(0.5, 2), "[0.5,2)"},
		{"daterange", days, "[2024-01-01,2024-01-03)"},
		{"tsrange", days, `["2024-01-01 00:00:00","2024-01-03 00:00:00")`},
		{"tstzrange", halfOpen(day.Local(), day.Add(time.Hour).Local()),
			`["2024-01-01 00:00:00+00","2024-01-01 01:00:00+00")`},
	} {
		t.Run(c.typ, func(t *testing.T) {
			table := pgx.Identifier{"of " + c.typ}
			_, err := conn.Exec(ctx, "CREATE TABLE "+table.Sanitize()+" (v "+c.typ+")")
			if err == nil {
				_, err = conn.Exec(ctx, "INSERT INTO "+table.Sanitize()+" VALUES ($1)", c.value)
			}
			if err == nil {
				_, err = conn.CopyFrom(ctx, table, []string{"v"}, pgx.CopyFromRows([][]any{{c.value}}))
			}
			if err != nil {
				t.Fatal(err)
			}
			var text string
			var count int
			got := reflect.New(reflect.TypeOf(c.value))
			row := conn.QueryRow(ctx, "SELECT v, v::text, count(*) FROM "+table.Sanitize()+" GROUP BY v")
			if err := row.Scan(got.Interface(), &text, &count); err != nil {
				t.Fatal(err)
			}
			if !reflect.DeepEqual(got.Elem().Interface(), c.value) || text != c.text || count != 2 {
				t.Errorf("got %d rows of %v, or %s; want 2 of %v, or %s", count, got.Elem(), text, c.value, c.text)
			}
		})
	}

	// Values that arrive whole are checked like any others.
	_, err = conn.Exec(ctx, `INSERT INTO "of pet" VALUES ($1)`, pet{"snake", 0, "sad"})
	wantCode(t, err, "23514")
	_, err = conn.CopyFrom(ctx, pgx.Identifier{"of positive[]"}, []string{"v"}, pgx.CopyFromRows([][]any{{[]int32{0}}}))
	wantCode(t, err, "23514")
}
