// Package substrait binds Substrait plans, straight from their protobuf form.
//
// A Substrait relation yields a list of columns that expressions read by
// position. Here each becomes a [bind.Rows], and a [bind.Builder] resolves
// types and functions, and finds tables, exactly as it does for SQL. So a plan
// has the rights, the meaning and the planner of the query that it spells.
//
// Functions are known by name alone, whichever extension a plan says they come
// from: add:i32_i32 and DataFusion's bare add are the same. A type that a plan
// declares for a column or a result is honoured with a cast.
//
// Nothing in a plan is skipped unless Substrait says that it may be. A field or
// an option that is not understood is an error, since it could change the rows.
package substrait

import (
	"context"
	"fmt"
	"strings"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/bind"
)

// Extensions gives meaning to the parts of a plan that Substrait leaves to its
// consumer. Each is a message with a type URL. A method returns nil and no
// error for a URL that nothing claims.
type Extensions interface {
	// Table returns the table of an extension read.
	Table(ctx context.Context, typeURL string, detail []byte) (plan.Table, error)
	// Relation returns the node of an extension relation. ids numbers its new columns.
	Relation(ctx context.Context, typeURL string, detail []byte, inputs []plan.Node, ids *plan.IDs) (plan.Node, error)
}

// binder holds the state of one plan.
type binder struct {
	bind.Builder
	*Plan
	ctx        context.Context
	extensions Extensions
	// outer holds the columns around each subquery being bound, outermost first.
	outer [][]plan.Column
	// padded holds the fixed-length literals that end in blanks.
	padded map[plan.Expr]bool
	// subtrees are the relations that references name. One that is being bound is nil.
	subtrees map[int32]*plan.With
	// shared has the same, each after those that it reads.
	shared []*plan.With
}

// Bind resolves p.
func Bind(ctx context.Context, p *Plan, scope bind.Scope, extensions Extensions) (*bind.Query, error) {
	b := &binder{
		Builder: bind.NewBuilder(ctx, scope), Plan: p, ctx: ctx, extensions: extensions,
		padded: map[plan.Expr]bool{}, subtrees: map[int32]*plan.With{},
	}
	rows, names := b.named(b.relation(relationOf(p.result)), p.result.GetRoot().GetNames())
	for i := len(b.shared) - 1; i >= 0; i-- {
		b.shared[i].Body, rows.Node = rows.Node, b.shared[i]
	}
	return b.Finish(rows, names)
}

// named returns a name for each column of rows. Substrait lists the names of
// nested fields too, depth first, and those are given to the records.
func (b *binder) named(rows bind.Rows, given []string) (bind.Rows, []string) {
	switch len(given) {
	case len(rows.Columns):
		return rows, given
	case 0:
		return rows, mapSlice(rows.Columns, func(c plan.Column) string { return c.Name })
	}
	fields := mapSlice(rows.Columns, func(c plan.Column) types.Field { return types.Field{Type: c.T} })
	if fields, rest, ok := withNames(fields, given); ok && len(rest) == 0 {
		exprs := rows.Refs()
		for i, field := range fields {
			if !field.Type.Equal(exprs[i].Type()) {
				exprs[i] = &plan.Cast{Arg: exprs[i], T: field.Type}
			}
		}
		return b.Project(rows.Node, exprs), mapSlice(fields, func(f types.Field) string { return f.Name })
	}
	b.malformed("its root has %d names for %d columns", len(given), len(rows.Columns))
	return rows, nil
}

// withNames names fields and those within them, and returns the names left over.
func withNames(fields []types.Field, names []string) (named []types.Field, rest []string, ok bool) {
	for _, field := range fields {
		if len(names) == 0 {
			return nil, nil, false
		}
		field.Name = names[0]
		var inner []types.Field
		if inner, names, ok = withNames(field.Type.Element().Fields(), names[1:]); !ok {
			return nil, nil, false
		}
		if len(inner) > 0 && field.Type.IsArray() {
			field.Type = types.ArrayOf(types.RecordOf(inner...))
		} else if len(inner) > 0 {
			field.Type = types.RecordOf(inner...)
		}
		named = append(named, field)
	}
	return named, names, true
}

func relationOf(r *pb.PlanRel) *pb.Rel {
	if root := r.GetRoot(); root != nil {
		return root.Input
	}
	return r.GetRel()
}

func errMalformed(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.InvalidBinaryRepresentation, "malformed Substrait plan: %s", fmt.Sprintf(format, args...))
}

func errUnsupported(format string, args ...any) *pgerror.Error {
	return pgerror.Unsupported("Substrait %s", fmt.Sprintf(format, args...))
}

func (b *binder) malformed(format string, args ...any) plan.Expr {
	return b.Fail(errMalformed(format, args...))
}

func (b *binder) unsupported(format string, args ...any) plan.Expr {
	return b.Fail(errUnsupported(format, args...))
}

// baseName returns the name of a function without its signature.
func baseName(compound string) string {
	name, _, _ := strings.Cut(compound, ":")
	return strings.ToLower(name)
}

func mapSlice[T, U any](list []T, f func(T) U) []U {
	mapped := make([]U, len(list))
	for i, element := range list {
		mapped[i] = f(element)
	}
	return mapped
}
