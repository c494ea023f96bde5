package parse

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/dfd-sql/dfd/pgerror"
)

// maxNesting bounds the messages that nest in a decoded tree. A level of
// syntax takes two or more.
const maxNesting = 3 * maxDepth

func errTooDeep() error {
	return pgerror.New(pgerror.StatementTooComplex, "statement is nested too deeply: the limit is %d levels", maxDepth).
		WithHint("Split long chains of operators, joins or set operations.")
}

// bracket tracks the text between a pair of brackets, or CASE and END.
type bracket struct {
	// chain counts joins and set operations, each of which nests all before it.
	chain int
	// run counts the operators in the current item of a list, or of a run of AND
	// and OR, and inner is the depth of the deepest bracket in that item.
	run, inner int
	// deepest is the depth of the deepest item before it.
	deepest int
	// between says that the next AND belongs to BETWEEN.
	between bool
}

func (b *bracket) depth() int { return 1 + b.chain + max(b.deepest, b.run+b.inner) }

func (b *bracket) endItem() { b.deepest, b.run, b.inner = max(b.deepest, b.run+b.inner), 0, 0 }

// depthBound returns a bound on the depth of the tree that tokens parse to.
// Lists are flat in the tree, as are runs of AND and of OR.
func depthBound(tokens []token) int {
	open := []bracket{{}}
	closeInnermost := func() {
		last := len(open) - 1
		open[last-1].inner = max(open[last-1].inner, open[last].depth())
		open = open[:last]
	}
	deepest := 0
	for _, t := range tokens {
		top := &open[len(open)-1]
		switch t.kind {
		case '(', '[', pg.Token_CASE:
			if open = append(open, bracket{}); len(open) > maxDepth {
				return len(open)
			}
		case ')', ']', pg.Token_END_P:
			if len(open) > 1 {
				closeInnermost()
			}
		case ';':
			if len(open) == 1 {
				deepest = max(deepest, top.depth())
				*top = bracket{}
			}
		case pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT, pg.Token_JOIN:
			top.chain++
			top.endItem()
		case pg.Token_BETWEEN:
			top.between = true
			top.run++
		case pg.Token_AND:
			if !top.between {
				top.endItem()
			}
			top.between = false
		case ',', pg.Token_OR, pg.Token_WHEN:
			top.endItem()
		case pg.Token_IDENT, pg.Token_ICONST, pg.Token_FCONST, pg.Token_SCONST, pg.Token_PARAM, '.':
		default:
			top.run++
		}
	}
	for len(open) > 1 {
		closeInnermost()
	}
	return max(deepest, open[0].depth())
}

// nesting returns how deeply messages nest in m.
func nesting(m protoreflect.Message) int {
	deepest := 0
	eachChild(m, func(child protoreflect.Message) { deepest = max(deepest, nesting(child)) })
	return deepest + 1
}

func eachChild(m protoreflect.Message, visit func(protoreflect.Message)) {
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				visit(value.List().Get(i).Message())
			}
		default:
			visit(value.Message())
		}
		return true
	})
}
