package substrait

import (
	"slices"
	"strings"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/bind"
)

// read binds a read. Its filters see the base schema, before the projection.
func (b *binder) read(rel *pb.ReadRel) bind.Rows {
	var rows bind.Rows
	switch r := rel.ReadType.(type) {
	case *pb.ReadRel_NamedTable_:
		rows = b.conform(b.namedTable(r.NamedTable.Names), rel.BaseSchema)
	case *pb.ReadRel_ExtensionTable_:
		rows = b.conform(b.extensionTable(r.ExtensionTable.Detail), rel.BaseSchema)
	case *pb.ReadRel_VirtualTable_:
		rows = b.virtualTable(r.VirtualTable, rel.BaseSchema)
	default:
		b.Fail(errUnhandled("kind of table", rel))
		return bind.NoRows()
	}
	for _, filter := range []*pb.Expression{rel.Filter, rel.BestEffortFilter} {
		if filter != nil {
			rows = b.Filter(rows, b.over(rows).expr(filter))
		}
	}
	if picked := rel.Projection.GetSelect(); picked != nil {
		return b.Project(rows.Node, mapSlice(picked.StructItems, func(item *pb.Expression_MaskExpression_StructItem) plan.Expr {
			if item.Child != nil {
				return b.unsupported("projection of a part of a column")
			}
			return b.columnAt(rows.Columns, item.Field).Ref()
		}))
	}
	return rows
}

func (b *binder) namedTable(names []string) bind.Rows {
	if len(names) < 1 || len(names) > 3 {
		b.malformed("the name of a table has %d parts", len(names))
		return bind.NoRows()
	}
	// Calcite folds names to upper case, where PostgreSQL folds them to lower.
	names = append(make([]string, 3-len(names)), names...)
	if whole := strings.Join(names, ""); whole == strings.ToUpper(whole) && !b.HasTable(names[1], names[2]) {
		names = mapSlice(names, strings.ToLower)
	}
	return b.Table(names[0], names[1], names[2])
}

func (b *binder) extensionTable(detail *anypb.Any) bind.Rows {
	if !b.Failed() {
		table, err := b.extensions.Table(b.ctx, detail.GetTypeUrl(), detail.GetValue())
		if err != nil {
			b.Fail(err)
		} else if table != nil {
			return b.Scan(detail.GetTypeUrl()[strings.LastIndexByte(detail.GetTypeUrl(), '/')+1:], table)
		}
	}
	b.unsupported("extension table \"%s\"", detail.GetTypeUrl())
	return bind.NoRows()
}

// conform returns the columns of a table that schema names, in its order and of its types.
func (b *binder) conform(table bind.Rows, schema *pb.NamedStruct) bind.Rows {
	if schema == nil {
		return table
	}
	names := schema.Names
	exprs := mapSlice(schema.Struct.GetTypes(), func(declared *pb.Type) plan.Expr {
		count := 1 + countFields(declared)
		if len(names) < count {
			return b.malformed("a schema has too few names")
		}
		own := names[:count]
		names = names[count:]
		return b.asDeclared(b.columnNamed(table.Columns, own[0]), declared, own[1:])
	})
	if len(names) > 0 {
		b.malformed("a schema has more names than fields")
	}
	return b.Project(table.Node, exprs)
}

// countFields returns the number of named fields within t.
func countFields(t *pb.Type) (n int) {
	for _, field := range t.GetStruct().GetTypes() {
		n += 1 + countFields(field)
	}
	for _, part := range []*pb.Type{t.GetList().GetType(), t.GetMap().GetKey(), t.GetMap().GetValue()} {
		if part != nil {
			n += countFields(part)
		}
	}
	return n
}

// columnNamed finds a column by its exact name, or else by the one name that differs only in case.
func (b *binder) columnNamed(columns []plan.Column, name string) plan.Column {
	if i := slices.IndexFunc(columns, func(c plan.Column) bool { return c.Name == name }); i >= 0 {
		return columns[i]
	}
	alike := slices.DeleteFunc(slices.Clone(columns), func(c plan.Column) bool { return !strings.EqualFold(c.Name, name) })
	if len(alike) != 1 {
		b.Fail(pgerror.New(pgerror.UndefinedColumn, "column \"%s\" does not exist", name))
		return plan.Column{}
	}
	return alike[0]
}

// asDeclared reads a column as the type that the plan takes it for. A column
// that already holds such values is left alone, so that scans can filter on it.
func (b *binder) asDeclared(c plan.Column, declared *pb.Type, fieldNames []string) plan.Expr {
	to, err := b.tryType(declared)
	from := c.T
	switch {
	case err != nil:
		// No expression of the plan can have such a type, so the column can only pass through.
		return c.Ref()
	case from.IsArray() != to.IsArray():
	case from.Element().Is(types.KindRecord) || to.Element().Is(types.KindRecord):
		if slices.EqualFunc(nestedNames(from), fieldNames, strings.EqualFold) && from.SameKind(to) {
			return c.Ref()
		}
	case from.Kind == to.Kind, isString(from) && isString(to),
		from.IsInteger() && (to.Is(types.KindInt2) || to.Is(types.KindInt4) && !from.Is(types.KindInt2)):
		return c.Ref()
	case from.Category() == to.Category(), isString(to) && (from.Is(types.KindNumeric) || !hasSubstraitType(from)):
		return b.Cast(c.Ref(), to)
	}
	return b.Fail(pgerror.New(pgerror.DatatypeMismatch, "column \"%s\" is of type %s, but the Substrait plan declares %s", c.Name, from, to))
}

// nestedNames returns the names of the fields within t, depth first.
func nestedNames(t types.Type) (names []string) {
	for _, field := range t.Element().Fields() {
		names = append(append(names, field.Name), nestedNames(field.Type)...)
	}
	return names
}

func (b *binder) virtualTable(table *pb.ReadRel_VirtualTable, schema *pb.NamedStruct) bind.Rows {
	constants := b.over(bind.NoRows())
	rows := mapSlice(table.Expressions, func(row *pb.Expression_Nested_Struct) []plan.Expr { return constants.exprs(row.Fields) })
	if len(rows) == 0 {
		rows = mapSlice(table.Values, func(row *pb.Expression_Literal_Struct) []plan.Expr { return mapSlice(row.Fields, b.literal) })
	}
	ts := mapSlice(schema.GetStruct().GetTypes(), b.typeOf)
	if schema == nil && len(rows) > 0 {
		ts = mapSlice(rows[0], func(e plan.Expr) types.Type { return b.Typed(e).Type().Dynamic().WithTypmod(-1) })
	}
	for _, row := range rows {
		if len(row) != len(ts) {
			b.malformed("a row of a virtual table has %d values for %d columns", len(row), len(ts))
		}
	}
	if b.Failed() {
		return bind.NoRows()
	}
	return b.Values(rows, ts)
}
