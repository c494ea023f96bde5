package parse

import (
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/pgerror"
)

// Any text is statements that are parts of it, or an ordinary error with a place in it.
func FuzzStatements(f *testing.F) {
	for _, seed := range []string{
		"select try_cast(a as int[]) from 'x.csv' t join ('y' u cross join z) using (é), lateral (select 1) s; show tables",
		"create external table if not exists s.t (a int, \"B\" numeric(3, 1)) stored as csv location $$p$$ options (k 'v', header true)",
		"refresh table t; describe 'p'; describe select U&'\\0041' /* c */ qualify x; delete from t using 'p' -- c",
		"summarize select * exclude (a), lag(b ignore nulls) over () from l asof join r using (t) qualify c",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		statements, err := Statements(text)
		if err != nil {
			if e := pgerror.From(err); e.Code == pgerror.InternalError || e.Offset < 0 || e.Offset > len(text)+1 {
				t.Fatalf("got %#v", e)
			}
		}
		for _, s := range statements {
			if (s.Node == nil) == (s.Command == nil) || !strings.Contains(text, s.Text) {
				t.Fatalf("got %+v", s)
			}
		}
	})
}
