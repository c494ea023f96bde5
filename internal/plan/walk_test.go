package plan

import (
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/types"
)

// correlated returns a filter of one scan by a subquery over another, which reads outer.
func correlated(ids *IDs, outer Column) *Filter {
	a, b := ids.Column("a", types.Int8), ids.Column("b", types.Int8)
	inner := &Filter{
		Input: &Scan{Name: "inner", Cols: []Column{b}},
		Conds: []Expr{&Compare{Left: b.Ref(), Right: a.Ref()}, &Compare{Left: b.Ref(), Right: outer.Ref()}},
	}
	return &Filter{
		Input: &Scan{Name: "outer", Cols: []Column{a}},
		Conds: []Expr{&Not{Arg: &Subquery{Kind: ExistsSubquery, Input: inner}}},
	}
}

func TestWalkEntersSubqueries(t *testing.T) {
	var ids IDs
	var scans []string
	Walk(correlated(&ids, ids.Column("x", types.Int8)), func(n Node) {
		if scan, ok := n.(*Scan); ok {
			scans = append(scans, scan.Name)
		}
	})
	if want := []string{"inner", "outer"}; !slices.Equal(scans, want) {
		t.Errorf("got %v, want %v", scans, want)
	}
}

func TestCloneDefinesNewColumnsAndReadsTheSameOuterOnes(t *testing.T) {
	var ids IDs
	outer := ids.Column("x", types.Int8)
	original := correlated(&ids, outer)
	lastOld := ColumnID(ids.Last)
	clone, rename := Clone(original, &ids)

	Walk(clone, func(n Node) {
		EachDefined(n, func(c Column) {
			if c.ID <= lastOld {
				t.Errorf("the clone defines %s again", c.Name)
			}
		})
	})
	if got := OuterColumns(clone); len(got) != 1 || got[0].ID != outer.ID {
		t.Errorf("the clone's outer columns are %v", got)
	}
	if got, want := rename(original.Columns()[0]).ID, clone.Columns()[0].ID; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOrderLastsThroughTheNodesThatKeepIt(t *testing.T) {
	sorted := &Sort{Input: OneRow()}
	for name, test := range map[string]struct {
		node Node
		want bool
	}{
		"row-wise nodes":     {&Limit{Input: &Project{Input: &Filter{Input: &Unnest{Input: sorted}}}}, true},
		"semi join's left":   {&Join{Kind: SemiJoin, Left: sorted, Right: OneRow()}, true},
		"semi join's right":  {&Join{Kind: SemiJoin, Left: OneRow(), Right: sorted}, false},
		"inner join":         {&Join{Left: sorted, Right: OneRow()}, false},
		"a CTE's body":       {&With{Def: OneRow(), Body: sorted}, true},
		"a CTE's definition": {&With{Def: sorted, Body: OneRow()}, false},
		"aggregate":          {&Aggregate{Input: sorted}, false},
	} {
		if got := IsOrdered(test.node); got != test.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
