package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/datetime"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

const (
	maxArguments                  = 100
	tooManyArguments pgerror.Code = "54023"
)

// builtin returns the one function with the given name.
func (b *binder) builtin(name string) *function.Func {
	overloads := b.env.Functions.Named(name)
	if len(overloads) == 0 {
		b.report(pgerror.Internal("the function table lacks %s", name), nowhere)
		return &function.Func{Name: name}
	}
	return overloads[0]
}

// builtinCall calls a function that stands behind syntax, and so needs no resolution.
func (b *binder) builtinCall(name string, result types.Type, args ...plan.Expr) plan.Expr {
	return &plan.Call{Func: b.builtin(name), Args: args, T: result}
}

// call binds a call of a scalar function as if the query had written it.
func (b *binder) call(name string, at int32, args ...plan.Expr) plan.Expr {
	return b.resolve(name, args, nil, at).call()
}

// resolve chooses among the overloads of name. The last of args have names.
func (b *binder) resolve(name string, args []plan.Expr, names []string, at int32) resolved {
	if b.err != nil {
		return resolved{}
	}
	if name == "unnest" && len(args) == 1 && len(names) == 0 && args[0].Type().IsNested() {
		return b.unnestList(args[0], at)
	}
	best := b.overloads(name, args, names)
	if len(best) == 1 {
		return b.instantiate(best[0], args, at)
	}
	call := strings.TrimSuffix(name, function.SpreadName("")) + "(" + describeArguments(args, names) + ")"
	if len(best) == 0 && strings.HasPrefix(name, "dblink") {
		b.report(pgerror.Unsupported("function %s", call).WithHint(OtherDatabaseHint), at)
	}
	if b.isMissing(name) {
		b.unsupported(at, "function %s", call)
	}
	if len(best) == 0 {
		b.report(hintAtExtension(b.hintAtFunction(noFunction(call), name), name), at)
	}
	b.report(ambiguousFunction(call), at)
	return resolved{}
}

func noFunction(call string) *pgerror.Error {
	return pgerror.New(pgerror.UndefinedFunction, "function %s does not exist", call).
		WithHint("No function matches the given name and argument types. You might need to add explicit type casts.")
}

func ambiguousFunction(call string) *pgerror.Error {
	return pgerror.New(pgerror.AmbiguousFunction, "function %s is not unique", call).
		WithHint("Could not choose a best candidate function. You might need to add explicit type casts.")
}

func (b *binder) overloads(name string, args []plan.Expr, names []string) []candidate {
	candidates, given := b.candidates(name, len(args), names), typesOf(args)
	if exact := exactMatches(candidates, given); len(exact) > 0 {
		return exact
	}
	return b.bestMatches(candidates, given)
}

// funcCall binds a call. It leaves one that is neither an aggregate nor a window function to plain.
func (b *binder) funcCall(syntax *pg.FuncCall, plain func(resolved) plan.Expr) plan.Expr {
	at := syntax.Location
	name, routines := lastString(syntax.Funcname), b.onlyRoutines(syntax)
	if len(routines) == 0 {
		name = b.functionName(syntax)
	}
	if name == parse.TryCast && len(syntax.Args) == 1 && syntax.Args[0].GetTypeCast() != nil {
		return b.tryCast(syntax.Args[0].GetTypeCast())
	}
	if message, ok := misplaced[name]; ok && stringOf(syntax.Funcname[0]) == parse.Schema {
		return b.fail(at, pgerror.SyntaxError, "%s", message)
	}
	if _, ok := fileFormat(syntax); ok {
		return b.fail(at, pgerror.FeatureNotSupported, "%s can only be used in FROM", name)
	}
	if isHypothetical(name, syntax) {
		return b.hypothetical(name, syntax)
	}
	args, names := b.arguments(syntax)
	if r, ok := b.routineCall(syntax, routines, args, names); ok {
		return b.routineResult(r, plain)
	}
	if len(args) == 1 && len(names) == 0 && decoration(syntax) == "" && !syntax.FuncVariadic {
		if e := b.castOrField(name, args[0], at); e != nil {
			return e
		}
	}
	if len(b.env.Functions.Named(name)) == 0 {
		b.refuseMissingCall(syntax)
	}
	if name == "pg_collation_for" && len(args) == 1 {
		return b.collationFor(args[0], at)
	}
	if name == "pg_typeof" && len(args) == 1 && args[0].Type().UserOID() != 0 {
		return b.userTypeOf(args[0].Type(), at)
	}
	if syntax.FuncVariadic {
		name, args = b.spread(name, args)
	}
	if name == "extract" && len(args) == 2 {
		name, args = fastExtract(args)
	}
	r := b.resolve(name, args, names, at)
	if b.checkCallForm(r.f, syntax); b.err != nil {
		return invalid()
	}
	// The results of all but scalar functions are columns, which do not show their arguments.
	var common derivation
	if isCollatable(r.result) {
		common = b.deriveCommon(r.args...)
	}
	switch {
	case syntax.Over != nil:
		return b.derived(b.outOfOrder(b.windowFunc(b.inOrderOf(r), syntax), r.result), common)
	case r.f.Aggregate != nil:
		return b.derived(b.outOfOrder(b.aggregateFunc(b.inOrderOf(r), syntax), r.result), common)
	}
	if populatesDomains(r, args) {
		r.result = r.result.Unchecked()
		return b.fit(plain(r), args[0].Type())
	}
	return b.derived(plain(r), common)
}

// functionName returns the name of a built-in function. Only the system's schemas have such.
func (b *binder) functionName(syntax *pg.FuncCall) string {
	names := stringsOf(syntax.Funcname)
	if extension, name := ExtensionOf(names, b.env.Settings.UserTypes()); extension != 0 {
		return name
	}
	name := names[len(names)-1]
	if len(names) > 1 && !slices.Contains([]string{"pg_catalog", "information_schema", parse.Schema}, names[len(names)-2]) || isInternal(name) {
		b.refuseMissingCall(syntax)
		b.fail(syntax.Location, pgerror.UndefinedFunction, "function %s does not exist", strings.Join(names, "."))
	}
	return name
}

// isInternal reports whether name has the form of those that stand behind syntax, which no query may call.
func isInternal(name string) bool {
	return strings.ContainsAny(name, " .") || strings.ToLower(name) != name
}

// arguments binds the arguments of a call, with the keys of WITHIN GROUP last,
// and returns the names of those that have any.
func (b *binder) arguments(syntax *pg.FuncCall) (args []plan.Expr, names []string) {
	nodes, _ := cutIgnoreNulls(syntax)
	for _, node := range nodes {
		named := node.GetNamedArgExpr()
		switch {
		case named == nil && len(names) > 0:
			b.fail(startOf(node), pgerror.SyntaxError, "positional argument cannot follow named argument")
		case named == nil:
		case slices.Contains(names, named.Name):
			b.fail(named.Location, pgerror.SyntaxError, "argument name \"%s\" used more than once", named.Name)
		default:
			node, names = named.Arg, append(names, named.Name)
		}
		args = append(args, b.expr(node))
	}
	if syntax.AggWithinGroup {
		for _, node := range syntax.AggOrder {
			args = append(args, b.expr(node.GetSortBy().Node))
		}
	}
	if len(args) > maxArguments {
		b.fail(syntax.Location, tooManyArguments, "cannot pass more than %d arguments to a function", maxArguments)
	}
	return args, names
}

// castOrField binds name(arg) where that means a cast or a record's field, and otherwise returns nil.
func (b *binder) castOrField(name string, arg plan.Expr, at int32) plan.Expr {
	from := arg.Type()
	if len(exactMatches(b.candidates(name, 1, nil), []types.Type{from})) > 0 {
		return nil
	}
	if from.Is(types.KindRecord) {
		if i := fieldIndex(from, name); i >= 0 {
			return b.field(arg, i)
		}
	} else if to, ok := types.ByName(name); ok && !to.Polymorphic() && b.castable(from, to, function.Explicit) {
		return b.cast(arg, to, at)
	}
	return nil
}

// attributeCall binds value.name as name(value), or returns nil if there is no such function.
func (b *binder) attributeCall(value plan.Expr, name string, at int32) plan.Expr {
	args := []plan.Expr{value}
	best := b.overloads(name, args, nil)
	if len(best) != 1 || best[0].f.Window {
		return b.routineAttribute(value, name, at)
	}
	switch r := b.instantiate(best[0], args, at); {
	case r.f == nil:
		return invalid()
	case r.f.Aggregate != nil:
		return b.aggregateFunc(r, &pg.FuncCall{Location: at})
	case r.f.Set != nil:
		return b.setFunc(r, at)
	default:
		return r.call()
	}
}

// spread rewrites a call whose last argument says VARIADIC.
func (b *binder) spread(name string, args []plan.Expr) (string, []plan.Expr) {
	last := args[len(args)-1]
	overloads := b.env.Functions.Named(name)
	i := slices.IndexFunc(overloads, func(f *function.Func) bool { return f.Variadic })
	switch {
	case i < 0:
		return name, args
	case !last.Type().IsArray() && overloads[i].Args[len(overloads[i].Args)-1].Polymorphic():
		b.fail(b.locate(last), pgerror.DatatypeMismatch, "VARIADIC argument must be an array")
	case len(b.env.Functions.Named(function.SpreadName(name))) == 0:
		b.unsupported(b.locate(last), "VARIADIC in a call of %s", name)
	}
	return function.SpreadName(name), args
}

// fastExtract picks the function for one field, where extract names a constant one.
func fastExtract(args []plan.Expr) (string, []plan.Expr) {
	if field, ok := args[0].(*plan.Const); ok && !field.Value.Null && !plan.Reads(args[1]).Empty() {
		if name, ok := datetime.ExtractName(field.Value.S, args[1].Type()); ok {
			return name, args[1:]
		}
	}
	return "extract", args
}

// decoration returns the first part of a call that only an aggregate may have, if any.
func decoration(syntax *pg.FuncCall) string {
	switch {
	case syntax.AggStar:
		return "*"
	case syntax.AggDistinct:
		return "DISTINCT"
	case syntax.AggWithinGroup:
		return "WITHIN GROUP"
	case len(syntax.AggOrder) > 0:
		return "ORDER BY"
	case syntax.AggFilter != nil:
		return "FILTER"
	case syntax.Over != nil:
		return "OVER"
	}
	return ""
}

// checkCallForm checks that a call is written as its kind of function requires.
func (b *binder) checkCallForm(f *function.Func, syntax *pg.FuncCall) {
	refuse := func(format string, args ...any) { b.fail(syntax.Location, pgerror.WrongObjectType, format, args...) }
	switch {
	case f == nil:
	case f.Window && syntax.Over == nil:
		refuse("window function %s requires an OVER clause", f.Name)
	case f.Window && syntax.AggWithinGroup:
		refuse("window function %s cannot have WITHIN GROUP", f.Name)
	case f.Window:
	case f.Aggregate == nil:
		if part := decoration(syntax); part != "" {
			refuse("%s specified, but %s is not an aggregate function", part, f.Name)
		}
	case f.Aggregate.WithinGroup && !syntax.AggWithinGroup:
		refuse("WITHIN GROUP is required for ordered-set aggregate %s", f.Name)
	case f.Aggregate.WithinGroup && syntax.Over != nil:
		b.unsupported(syntax.Location, "OVER for ordered-set aggregate %s", f.Name)
	case f.Aggregate.WithinGroup && f.Aggregate.DirectArgs != len(syntax.Args):
		b.fail(syntax.Location, pgerror.UndefinedFunction, "ordered-set aggregate %s takes %d direct arguments, not %d", f.Name, f.Aggregate.DirectArgs, len(syntax.Args))
	case !f.Aggregate.WithinGroup && syntax.AggWithinGroup:
		refuse("%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", f.Name)
	case len(f.Args) == 0 && !syntax.AggStar:
		refuse("%s(*) must be used to call a parameterless aggregate function", f.Name)
	}
}
