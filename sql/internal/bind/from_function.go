package bind

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// fromCall is one function of an item of FROM.
type fromCall struct {
	// name is the function's, and column the name that it declares for its one column, if any.
	name, column string
	// value is the function's result. For a set, it reads the columns of set.
	value plan.Expr
	set   *setCall
	// fields are the columns that the result gives, and scalar says that it is not a record.
	fields []target
	scalar bool
	// rows is set for a routine that has nothing beside it, whose body value then reads.
	rows *result
}

// fromFunctions binds a function in FROM, or the several of ROWS FROM.
func (b *binder) fromFunctions(item *pg.RangeFunction) source {
	defer b.switchTo(inFromFunction)()
	var calls []fromCall
	for _, node := range item.Functions {
		pair := node.GetList().Items
		call, definitions := pair[0].GetFuncCall(), pair[1].GetList().GetItems()
		if len(item.Coldeflist) > 0 {
			if len(item.Functions) > 1 || len(definitions) > 0 || item.Ordinality {
				b.fail(startOf(item.Coldeflist[0]), pgerror.SyntaxError, "a column definition list must follow its own function inside ROWS FROM()")
			}
			definitions = item.Coldeflist
		}
		if format, ok := fileFormat(call); ok {
			if len(item.Functions) > 1 || item.Ordinality || len(definitions) > 0 {
				b.unsupported(call.Location, "%s with ROWS FROM, WITH ORDINALITY or column types", lastString(call.Funcname))
			}
			return b.files(call, format, item.Alias)
		}
		// In FROM alone, unnest takes several arrays and reads them side by side.
		if len(call.GetArgs()) > 1 && len(call.Funcname) == 1 && stringOf(call.Funcname[0]) == "unnest" && len(definitions) == 0 {
			for _, arg := range call.Args {
				calls = append(calls,
					b.fromCall(pg.MakeFuncCallNode(call.Funcname, []*pg.Node{arg}, call.Location), nil, false))
			}
			continue
		}
		calls = append(calls, b.fromCall(pair[0], definitions, len(item.Functions) == 1 && !item.Ordinality))
	}
	table := &rangeVar{name: calls[0].name, scalar: len(calls) == 1 && calls[0].scalar && !item.Ordinality}
	if c := &calls[0]; len(calls) == 1 && c.scalar && item.Alias != nil && c.column == "" {
		c.fields[0].name = item.Alias.Aliasname
	}
	return b.declare(b.sideBySide(calls, item.Ordinality), table, item.Alias)
}

func (b *binder) fromCall(node *pg.Node, definitions []*pg.Node, alone bool) fromCall {
	var c fromCall
	var declared types.Type
	for _, node := range definitions {
		def := node.GetColumnDef()
		if slices.ContainsFunc(declared.Fields(), func(f types.Field) bool { return f.Name == def.Colname }) {
			b.fail(nowhere, pgerror.DuplicateColumn, "column name \"%s\" specified more than once", def.Colname)
		}
		declared = types.RecordOf(append(declared.Fields(), types.Field{Name: def.Colname, Type: b.typeName(def.TypeName)})...)
	}
	if call := node.GetFuncCall(); call != nil {
		c.value = b.funcCall(call, func(r resolved) plan.Expr {
			if len(definitions) > 0 && r.result.Is(types.KindRecord) && len(r.result.Fields()) == 0 {
				r.result, definitions = declared, nil
			}
			if c.column = r.f.Column; b.inlines(r) {
				return b.routineSource(&c, r, call, alone)
			}
			if declared.HasDomain() {
				r.result = r.result.Unchecked()
			}
			if r.f.Set == nil {
				return r.call()
			}
			c.set = b.newSetCall(r, call.Location)
			return b.setValue(c.set)
		})
	} else {
		c.value = b.typed(b.expr(node))
	}
	if definitions == nil && declared.HasDomain() {
		c.value = b.fit(c.value, declared)
	}
	c.name, _ = b.nameOf(node)
	switch t := c.value.Type(); {
	case len(definitions) > 0 && t.Is(types.KindRecord) && (c.set == nil || !c.set.spread()):
		if !slices.EqualFunc(t.Fields(), declared.Fields(), func(a, b types.Field) bool { return sameKind(a.Type, b.Type) }) {
			b.fail(nowhere, pgerror.DatatypeMismatch, "function return row and query-specified return row do not match")
			break
		}
		c.fields = b.fieldsOfRecord(c.value)
		for i := range c.fields {
			c.fields[i].name = declared.Fields()[i].Name
		}
	case len(definitions) > 0:
		b.fail(startOf(definitions[0]), pgerror.SyntaxError, "a column definition list is only allowed for functions returning \"record\"")
	case !t.Is(types.KindRecord):
		c.fields, c.scalar = []target{{name: cmp.Or(c.column, c.name), expr: c.value}}, true
	case len(t.Fields()) == 0:
		b.fail(startOf(node), pgerror.SyntaxError, "a column definition list is required for functions returning \"record\"")
	default:
		c.fields = b.fieldsOfRecord(c.value)
	}
	if c.rows != nil && b.err == nil && c.rows.row.Is(types.KindRecord) {
		for i, value := range c.rows.values { // A record would not keep the forms of numbers.
			c.fields[i].expr = value
		}
	}
	return c
}

// sideBySide returns the rows of calls next to each other.
func (b *binder) sideBySide(calls []fromCall, ordinality bool) relation {
	if b.err != nil {
		return noRelation()
	}
	var sets []*setCall
	for _, c := range calls {
		if c.set != nil {
			sets = append(sets, c.set)
		}
	}
	var node plan.Node = plan.OneRow()
	if calls[0].rows != nil {
		node = calls[0].rows.node
	}
	var number, firstRow plan.Expr = plan.Int8(1), nil
	if len(sets) > 0 {
		if len(sets) < len(calls) {
			// A function that is not a set has one row, even beside empty sets.
			one := b.newSetCall(b.resolve("generate_series", []plan.Expr{integer(1), integer(1)}, nil, nowhere), nowhere)
			sets, firstRow = append(sets, one), isNotNull(b.setValue(one))
		}
		unnest := b.unnest(node, sets)
		if node = unnest; ordinality {
			unnest.Ordinality = b.ids.Column("ordinality", types.Int8)
			number = unnest.Ordinality.Ref()
		}
	}
	var fields []target
	for _, c := range calls {
		for _, field := range c.fields {
			if c.set == nil && firstRow != nil {
				field.expr = onlyIf(firstRow, field.expr)
			}
			fields = append(fields, field)
		}
	}
	if ordinality {
		fields = append(fields, target{name: "ordinality", expr: number})
	}
	p := b.project(node)
	columns := mapSlice(fields, func(field target) column {
		return column{name: field.name, collation: b.derive(field.expr)}
	})
	b.fill(p, columns, exprsOf(fields))
	return relation{only(p.node(), planColumns(columns)), columns}
}

// fileFormat reports whether call reads files, and in which format.
func fileFormat(call *pg.FuncCall) (format string, ok bool) {
	names := stringsOf(call.GetFuncname())
	if len(names) == 0 || len(names) > 1 && names[0] != parse.Schema {
		return "", false
	}
	switch name := names[len(names)-1]; name {
	case parse.ReadPath:
		return "", true
	case "read_parquet", "read_csv", "read_json", "read_xlsx", "read_arrow", "read_avro":
		return strings.TrimPrefix(name, "read_"), true
	case "table_snapshots", "table_files":
		return name, true
	}
	return "", false
}

// files binds a path in FROM, or a call that reads one.
func (b *binder) files(call *pg.FuncCall, format string, alias *pg.Alias) source {
	name := lastString(call.Funcname)
	files := Files{Format: format, Options: map[string]string{}}
	for i, arg := range call.Args {
		named := arg.GetNamedArgExpr()
		switch equals := arg.GetAExpr(); {
		case i == 0 && named == nil:
			files.Path = b.constantText(arg, name)
		case named != nil:
			files.Options[named.Name] = b.constantText(named.Arg, name)
		case lastString(equals.GetName()) == "=" && equals.Lexpr.GetColumnRef() != nil:
			files.Options[lastString(equals.Lexpr.GetColumnRef().Fields)] = b.constantText(equals.Rexpr, name)
		default:
			b.fail(startOf(arg), pgerror.SyntaxError, "%s takes one path, and then options as name => value", name)
		}
	}
	if files.Path == "" {
		b.fail(call.Location, pgerror.InvalidParameterValue, "a path to read must be given, and not be empty")
	}
	if b.err != nil {
		return b.declare(noRelation(), &rangeVar{}, nil)
	}
	table, err := b.catalog.Files(b.ctx, files)
	if err != nil {
		b.report(err, call.Location)
		return b.declare(noRelation(), &rangeVar{}, nil)
	}
	shown, _ := objstore.CutSecret(files.Path)
	if name == parse.ReadPath {
		name = nameOfPath(shown)
	}
	return b.declare(b.scan(&Relation{Name: shown, Table: table, Columns: fileColumns(table), AnyCase: true}), &rangeVar{name: name}, alias)
}

// fileColumns hides the field that holds each row's path, or leaves it out if
// the files have a column of that name.
func fileColumns(table plan.Table) (columns []Column) {
	const path = "_file"
	fields := table.Fields()
	for i, f := range fields {
		hidden := f.Name == path && i == len(fields)-1
		if !hidden || !slices.ContainsFunc(columns, func(c Column) bool { return c.Name == path }) {
			columns = append(columns, Column{Name: f.Name, Type: f.Type, Hidden: hidden})
		}
	}
	return columns
}

// nameOfPath returns the last part of a path that has no wildcard, without its extensions.
func nameOfPath(path string) string {
	for _, part := range slices.Backward(strings.Split(path, "/")) {
		if name, _, _ := strings.Cut(part, "."); name != "" && !strings.ContainsAny(name, "*?[{") {
			return name
		}
	}
	return "files"
}

// constantText returns the text of an argument that decides a table's columns,
// and so must be known before the statement runs.
func (b *binder) constantText(node *pg.Node, function string) string {
	c, ok := b.expr(node).(*plan.Const)
	switch {
	case !ok || c.Value.Null:
		b.unsupported(startOf(node), "an argument of %s that is NULL or not a constant", function)
		return ""
	case c.T.Is(types.KindBool):
		return strconv.FormatBool(c.Value.Bool())
	case c.T.Is(types.KindUnknown):
		return c.Value.S
	}
	return types.Format(c.T, c.Value, &b.env.Settings)
}
