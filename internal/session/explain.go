package session

import (
	"context"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/database/write"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/pgerror"
)

// compileExplain compiles EXPLAIN.
func (x *execution) compileExplain(ctx context.Context, explain *pg.ExplainStmt) (*command, error) {
	analyze, err := explainOptions(explain.Options)
	if err != nil {
		return nil, err
	}
	c := &command{result: textResult("QUERY PLAN")}
	node := explain.Query
	if execute := node.GetExecuteStmt(); execute != nil {
		if x.args == nil {
			return c, nil
		}
		st, args, err := x.resolveExecute(ctx, execute)
		if err != nil {
			return nil, err
		}
		x, node = x.session.newExecution(st, args), st.parsed.Node
	}
	if declare := node.GetDeclareCursorStmt(); declare != nil {
		node = declare.Query
	}
	if !isQuery(node) {
		return nil, pgerror.Unsupported("EXPLAIN of anything but SELECT, INSERT, UPDATE, DELETE and MERGE")
	}
	q, err := x.bind(ctx, node)
	if err != nil {
		return nil, err
	}
	if analyze && len(q.Writes) > 0 {
		return nil, pgerror.Unsupported("EXPLAIN ANALYZE of a statement that writes")
	}
	c.params = q.Params
	c.run = func(ctx context.Context, out output) (string, error) {
		planned, err := x.plan(ctx, write.ForExplaining(q))
		if err != nil {
			return "", err
		}
		lines, err := x.session.engine.node.Explain(ctx, planned, analyze)
		if err != nil {
			return "", err
		}
		rows := make([][]string, len(lines))
		for i := range lines {
			rows[i] = lines[i : i+1]
		}
		return "EXPLAIN", out.text(rows)
	}
	return c, nil
}

// explainOptions reports whether the options ask for the query to be run.
func explainOptions(options []*pg.Node) (analyze bool, err error) {
	for _, node := range options {
		switch option := node.GetDefElem(); option.Defname {
		case "analyze":
			analyze, err = pgtree.BoolOption(option)
		case "verbose", "costs", "settings", "buffers", "wal", "timing", "summary", "memory":
			// A plan has one level of detail.
			_, err = pgtree.BoolOption(option)
		case "format":
			if format := pgtree.OptionText(option); format != "text" {
				err = pgerror.Unsupported("EXPLAIN in the format \"%s\"", format)
			}
		case "generic_plan", "serialize":
			err = pgerror.Unsupported("EXPLAIN (%s)", strings.ToUpper(option.Defname))
		default:
			err = pgerror.New(pgerror.SyntaxError, "unrecognized EXPLAIN option \"%s\"", option.Defname).At(int(option.Location))
		}
		if err != nil {
			return false, err
		}
	}
	return analyze, nil
}
