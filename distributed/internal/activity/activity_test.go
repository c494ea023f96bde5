package activity

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestLogKeepsRunningAndRecentQueries(t *testing.T) {
	const extra = 5
	l := NewLog()
	start := func(sql string) *Query { return l.StartQuery(t.Context(), Query{SQL: sql}) }
	start("x" + strings.Repeat("é", longestText))
	for i := range recentQueries + extra {
		l.EndQuery(start(strconv.Itoa(i)), Usage{Tasks: 1}, nil)
	}
	l.EndQuery(start("a look at the views"), Usage{}, nil)

	queries := l.Queries()
	if len(queries) != recentQueries+1 {
		t.Fatalf("the log has %d queries", len(queries))
	}
	for _, q := range queries {
		if q.State == Running {
			if len(q.SQL) > longestText || !utf8.ValidString(q.SQL) {
				t.Errorf("a long statement was kept as %d bytes, or cut within a character", len(q.SQL))
			}
		} else if i, err := strconv.Atoi(q.SQL); err != nil || i < extra || q.State != Finished {
			t.Errorf("the log still has %+v", q)
		}
	}
}
