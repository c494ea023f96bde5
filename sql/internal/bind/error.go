package bind

import (
	"errors"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// nowhere is the position of an error that has none.
const nowhere int32 = -1

// invalid returns the stand-in for an expression that failed to bind. As an
// untyped NULL, it fits anywhere.
func invalid() plan.Expr { return plan.Null(types.Unknown) }

// report keeps err, with its position, unless an earlier error is kept.
func (b *binder) report(err error, at int32) plan.Expr {
	if b.err == nil {
		b.err = err
		if failure, ok := errors.AsType[*pgerror.Error](err); ok && failure.Message == err.Error() {
			b.err = failure.At(int(at))
		}
	}
	return invalid()
}

func (b *binder) fail(at int32, code pgerror.Code, format string, args ...any) plan.Expr {
	return b.report(pgerror.New(code, format, args...), at)
}

func (b *binder) unsupported(at int32, format string, args ...any) plan.Expr {
	return b.report(pgerror.Unsupported(format, args...), at)
}

// inStoredText runs bind on text from the catalog. The positions of its errors
// are dropped, because they do not refer to the client's statement.
func (b *binder) inStoredText(bind func()) {
	if b.err != nil {
		return
	}
	stored, note := b.stored, b.Note
	b.stored, b.Note = true, nil
	bind()
	b.stored, b.Note = stored, note
	if failure, ok := errors.AsType[*pgerror.Error](b.err); ok && failure.Offset != 0 {
		unplaced := *failure
		unplaced.Offset = 0
		b.err = &unplaced
	}
}

// locate returns where the text of e starts.
func (b *binder) locate(e plan.Expr) int32 {
	if node, ok := b.sources[e]; ok {
		return startOf(node)
	}
	if cast, ok := e.(*plan.Cast); ok {
		return b.locate(cast.Arg)
	}
	return nowhere
}

// startOf returns where the text of an expression starts. The location in a
// node is that of its operator, which may follow an operand.
func startOf(node *pg.Node) int32 {
	var operand *pg.Node
	switch n := node.GetNode().(type) {
	case nil:
		return nowhere
	case *pg.Node_AExpr:
		operand = n.AExpr.Lexpr
	case *pg.Node_BoolExpr:
		operand = n.BoolExpr.Args[0]
	case *pg.Node_NullTest:
		operand = n.NullTest.Arg
	case *pg.Node_BooleanTest:
		operand = n.BooleanTest.Arg
	case *pg.Node_SubLink:
		operand = n.SubLink.Testexpr
	case *pg.Node_AIndirection:
		operand = n.AIndirection.Arg
	case *pg.Node_CollateClause:
		operand = n.CollateClause.Arg
	case *pg.Node_SortBy:
		operand = n.SortBy.Node
	case *pg.Node_TypeCast:
		operand = n.TypeCast.Arg
	case *pg.Node_FuncCall:
		if len(n.FuncCall.Args) > 0 {
			operand = n.FuncCall.Args[0]
		}
	}
	at := nowhere
	if located, ok := payload(node).Interface().(interface{ GetLocation() int32 }); ok {
		at = located.GetLocation()
	}
	if start := startOf(operand); at < 0 || 0 <= start && start < at {
		return start
	}
	return at
}

// payload returns the message that node wraps.
func payload(node *pg.Node) protoreflect.Message {
	m := node.ProtoReflect()
	if field := m.WhichOneof(m.Descriptor().Oneofs().Get(0)); field != nil {
		return m.Get(field).Message()
	}
	return m
}

// syntaxName returns what to call syntax that is not supported.
func syntaxName(node *pg.Node) string {
	switch name := string(payload(node).Descriptor().Name()); {
	case name == "CurrentOfExpr":
		return "WHERE CURRENT OF"
	case name == "RangeTableFunc" || strings.HasPrefix(name, "Xml"):
		return "XML"
	default:
		return name
	}
}
