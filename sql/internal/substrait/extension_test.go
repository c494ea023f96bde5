package substrait_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/operator"
	"github.com/dfd-sql/dfd/pgerror"
)

// cells yields one number: Start, and one more for each cell of its inputs.
type cells struct{ Start int64 }

func (cells) Schema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Name: "cells", Type: arrow.PrimitiveTypes.Int64}}, nil)
}

func (c cells) Execute(_ context.Context, req operator.ExecuteRequest) (array.RecordReader, error) {
	count := c.Start
	for _, input := range req.Inputs {
		for input.Next() {
			count += input.RecordBatch().NumRows() * input.RecordBatch().NumCols()
		}
		if err := input.Err(); err != nil {
			return nil, err
		}
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, c.Schema())
	builder.Field(0).(*array.Int64Builder).Append(count)
	return array.NewRecordReader(c.Schema(), []arrow.RecordBatch{builder.NewRecordBatch()})
}

func TestExtensionRelations(t *testing.T) {
	session := open(t, dfd.Extension{
		Name:  "counting",
		Nodes: []operator.Registration{operator.Register("cells", operator.JSON[cells](), operator.Restriction{})},
		Relations: map[string]operator.Relation{"example.org/Cells": func(_ context.Context, req operator.RelationRequest) (operator.Node, error) {
			return cells{Start: int64(100 * len(req.Detail))}, nil
		}},
	})
	const detail = ` detail {type_url: "example.org/Cells" value: "x"}`
	for rel, want := range map[string]string{
		"extension_leaf {" + detail + "}":                                  "100",
		unary("extension_single", pick(readU, 0, 0, 1), detail+emit(0, 0)): "115 | 115",
		"extension_multi {" + each("inputs", readT, threes) + detail + "}": "122",
	} {
		if got, err := lines(session.QuerySubstrait(t.Context(), encode(t, parse(t, root(rel))))); err != nil || !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got %q, %v; want %s", rel, got, err, want)
		}
	}
}

func TestExtensionTables(t *testing.T) {
	session, folder := open(t), t.TempDir()
	if _, err := session.Exec(t.Context(), `CREATE ROLE reader; COPY (
		SELECT 'cpu' AS metric_name, 0::smallint AS metric_type, 60::bigint AS timestamp_secs, 0.5::float8 AS value, 'web' AS service
		) TO '`+folder+"/split.parquet'"); err != nil {
		t.Fatal(err)
	}
	message := protowire.AppendString(protowire.AppendTag(nil, 1, protowire.BytesType), folder)
	run := func(rest string) ([]string, error) {
		table := fmt.Sprintf(`extension_table {detail {type_url: "type.googleapis.com/dfd.metrics.v1.Table" value: %q}}`, message)
		return lines(session.QuerySubstrait(t.Context(), encode(t, parse(t, root("read {"+table+rest+"}")))))
	}
	for rest, want := range map[string]string{
		"": "cpu | 0 | 60 | 0.5 | web",
		schema("service string {}", "value fp64 {}"):                                                    "web | 0.5",
		schema("service string {}", "value fp64 {}") + " projection {select {struct_items {field: 1}}}": "0.5",
	} {
		if got, err := run(rest); err != nil || !slices.Equal(got, []string{want}) {
			t.Errorf("%s: got %q, %v; want %s", rest, got, err, want)
		}
	}
	if _, err := session.Exec(t.Context(), "SET ROLE reader"); err != nil {
		t.Fatal(err)
	}
	if _, err := run(""); pgerror.CodeOf(err) != pgerror.InsufficientPrivilege {
		t.Errorf("a role that may name no files got %v", err)
	}
}
