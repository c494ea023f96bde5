package session

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/distributed"
	"github.com/dfd-sql/dfd/internal/database/write"
	"github.com/dfd-sql/dfd/internal/explain"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// compileExplain compiles EXPLAIN.
func (x *execution) compileExplain(ctx context.Context, st *pg.ExplainStmt) (*command, error) {
	options, err := explainOptionsOf(st.Options)
	if err != nil {
		return nil, err
	}
	c := &command{result: textResult("QUERY PLAN")}
	if options.json {
		c.result.Columns[0].Type = types.JSON
	}
	node := st.Query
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
	if options.analyze && len(q.Writes) > 0 {
		return nil, pgerror.Unsupported("EXPLAIN ANALYZE of a statement that writes")
	}
	c.params = q.Params
	c.run = func(ctx context.Context, out output) (string, error) {
		start := time.Now()
		planned, err := x.plan(ctx, write.ForExplaining(q))
		if err != nil {
			return "", err
		}
		return "EXPLAIN", x.withinLimit(ctx, planned, func() error {
			if options.json {
				return x.explainAsJSON(ctx, planned, options.analyze, time.Since(start), out)
			}
			return x.explainAsText(ctx, planned, options.analyze, out)
		})
	}
	return c, nil
}

func (x *execution) explainAsText(ctx context.Context, q distributed.Query, analyze bool, out output) error {
	lines, err := x.session.engine.node.Explain(ctx, q, analyze)
	if err != nil {
		return err
	}
	rows := make([][]string, len(lines))
	for i := range lines {
		rows[i] = lines[i : i+1]
	}
	return out.text(rows)
}

func (x *execution) explainAsJSON(
	ctx context.Context, q distributed.Query, analyze bool, planning time.Duration, out output,
) error {
	document, err := x.session.engine.node.ExplainDocument(ctx, q, analyze)
	if err != nil {
		return err
	}
	if analyze {
		document.Planning = float64(planning.Microseconds()) / 1000
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode([]explain.Document{document}); err != nil {
		return err
	}
	value := types.TextValue(strings.TrimSpace(text.String()))
	return out(&vector.Batch{Rows: 1, Columns: []*vector.Vector{vector.Of(types.JSON, value)}})
}

// explainOptions are those that change what EXPLAIN does.
type explainOptions struct{ analyze, json bool }

func explainOptionsOf(options []*pg.Node) (o explainOptions, err error) {
	for _, node := range options {
		switch option := node.GetDefElem(); option.Defname {
		case "analyze":
			o.analyze, err = pgtree.BoolOption(option)
		case "verbose", "costs", "settings", "buffers", "wal", "timing", "summary", "memory":
			// A plan has one level of detail.
			_, err = pgtree.BoolOption(option)
		case "format":
			format := pgtree.OptionText(option)
			o.json = format == "json"
			if !o.json && format != "text" {
				err = pgerror.Unsupported("EXPLAIN in the format \"%s\"", format)
			}
		case "generic_plan", "serialize":
			err = pgerror.Unsupported("EXPLAIN (%s)", strings.ToUpper(option.Defname))
		default:
			err = pgerror.New(pgerror.SyntaxError, "unrecognized EXPLAIN option \"%s\"", option.Defname).At(int(option.Location))
		}
		if err != nil {
			return o, err
		}
	}
	return o, nil
}
