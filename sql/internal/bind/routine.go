package bind

import (
	"context"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// This file chooses among the SQL functions that users have made, which are called routines
// here to tell them from those of the function table. inline.go replaces a call by its body.

// Routines finds SQL functions.
type Routines interface {
	// Find returns the overloads of a name, in the order of the search path. An empty schema means that path.
	// stored says that the name is in text from the catalog, whose author's right to use the schema was checked.
	Find(ctx context.Context, schema, name string, stored bool) ([]*Routine, error)
	// BuiltinsFirst reports whether pg_catalog comes first on the search path, as it does unless it is named.
	BuiltinsFirst() bool
}

// Routine is a SQL function.
type Routine struct {
	OID          uint32
	Schema, Name string
	Inputs       []Parameter
	// Variadic says that the last input is an array, whose elements a call may list.
	Variadic bool
	// Result is a record with fields if there are several outputs. Column is the name of the only one, if it has any.
	Result             types.Type
	Column             string
	ReturnsSet, Strict bool
	Volatility         function.Volatility
	// Open returns the body, or says why the caller may not run it.
	Open func() (*Body, error)
}

// Parameter is an input of a routine. Default is the text of an expression, or empty.
type Parameter struct {
	Name    string
	Type    types.Type
	Default string
}

// Body is a routine's statements, with all that they can see.
type Body struct {
	Text     string
	Catalog  Catalog
	Routines Routines
	// Env, if not nil, finds the types, extensions and objects that Text names, in place of the caller's.
	Env *function.Env
	// Standard says that the names in Text were resolved when the routine was made.
	Standard bool
	// Definer is the name of the role that it runs as, if that is not its caller.
	Definer string
}

// Calls says what becomes of a statement's calls of routines.
type Calls struct {
	// Opaque leaves them as calls, in a plan that is only checked and never run. Their
	// bodies may then name things that do not exist yet, as they do while a dump is loaded.
	Opaque bool
	// Note, if not nil, is told which routine each call in the statement's own text means.
	Note func(call *pg.FuncCall, routine uint32)
}

// caller is the text that is being bound, as far as it decides what calls mean.
type caller struct {
	Calls
	routines Routines
	// stored says that the text is from the catalog, where a bare name always means a built-in function.
	stored bool
	// active is the innermost routine that is being expanded, and definer is as in [Body].
	active  *activation
	definer string
	// soleCall is a call that runs exactly once, and is all that the statement does.
	soleCall *pg.FuncCall
}

// signature is a routine in the form that overloads are chosen in.
type signature struct {
	routine uint32
	// spread says that the call lists the elements of a variadic parameter.
	spread bool
}

// ownFunctions are the built-in names that PostgreSQL lacks. A schema from there may have made its own.
var ownFunctions = []string{
	"approx_count_distinct", "approx_percentile", "arg_max", "arg_min", "count_if", "median", "time_bucket",
}

func isOwnFunction(name string) bool {
	return slices.Contains(ownFunctions, name) || strings.HasPrefix(name, "extract_") ||
		strings.HasPrefix(name, "mysql_")
}

// findRoutines returns the routines that a call may mean.
func (b *binder) findRoutines(names []string, at int32) []*Routine {
	schema, name := "", names[len(names)-1]
	if len(names) > 1 {
		schema = names[len(names)-2]
	}
	isSystem := slices.Contains([]string{"pg_catalog", "information_schema", parse.Schema}, schema)
	if b.err != nil || b.routines == nil || isSystem || schema == "" && b.stored {
		return nil
	}
	if len(names) == 3 {
		b.checkDatabase(names, at)
	}
	routines, err := b.routines.Find(b.ctx, schema, name, b.stored)
	if err != nil {
		b.report(err, at)
	}
	return routines
}

// mayBeBuiltin reports whether a call has the bare name of a built-in function.
func (b *binder) mayBeBuiltin(syntax *pg.FuncCall) bool {
	name := lastString(syntax.Funcname)
	return len(syntax.Funcname) == 1 && !isInternal(name) && len(b.env.Functions.Named(name)) > 0
}

// onlyRoutines returns the routines that a call may mean, unless built-in functions compete with them.
func (b *binder) onlyRoutines(syntax *pg.FuncCall) []*Routine {
	if b.mayBeBuiltin(syntax) {
		return nil
	}
	return b.findRoutines(stringsOf(syntax.Funcname), syntax.Location)
}

// isSettled reports whether no routine could suit a call better than a built-in function does.
// The catalog is then left alone, so that such calls work while the warehouse is out of reach.
func (b *binder) isSettled(name string, args []plan.Expr, names []string) bool {
	if b.routines == nil || b.stored {
		return true
	}
	best := b.overloads(name, args, names)
	if len(best) != 1 || isOwnFunction(name) || !b.routines.BuiltinsFirst() {
		return false
	}
	fits := func(param types.Type, arg plan.Expr) bool {
		return sameKind(param, arg.Type()) || isUntyped(arg) && param.Is(types.KindText)
	}
	return best[0].f.Aggregate != nil || best[0].f.Window || slices.EqualFunc(best[0].params, args, fits)
}

// routineCall resolves a call whose arguments are bound. It reports false if the call means no routine.
func (b *binder) routineCall(
	syntax *pg.FuncCall, routines []*Routine, args []plan.Expr, names []string,
) (resolved, bool) {
	name, at := lastString(syntax.Funcname), syntax.Location
	var builtins []candidate
	if b.mayBeBuiltin(syntax) && !b.isSettled(name, args, names) {
		routines, builtins = b.findRoutines([]string{name}, at), b.candidates(name, len(args), names)
	}
	if len(routines) == 0 || b.err != nil {
		return resolved{}, false
	}
	best := b.bestRoutines(name, builtins, routines, args, names, !syntax.FuncVariadic)
	isRoutine := func(c candidate) bool { return b.routineOf[c.f] != nil }
	call := strings.Join(stringsOf(syntax.Funcname), ".") + "(" + describeArguments(args, names) + ")"
	switch {
	case len(best) == 0 && (len(syntax.Funcname) > 1 || isInternal(name)):
		b.report(noFunction(call), at)
	case !slices.ContainsFunc(best, isRoutine):
		return resolved{}, false
	case len(best) > 1:
		b.report(ambiguousFunction(call), at)
	case decoration(syntax) != "":
		b.checkCallForm(best[0].f, syntax)
	default:
		if b.Note != nil {
			b.Note(syntax, b.routineOf[best[0].f].OID)
		}
		return b.instantiateRoutine(best[0], args, at), true
	}
	return resolved{}, true
}

// routineResult gives a resolved call to plain, and derives the collation of what that makes of it.
func (b *binder) routineResult(r resolved, plain func(resolved) plan.Expr) plan.Expr {
	if b.err != nil {
		return invalid()
	}
	if !isCollatable(r.result) {
		return plain(r)
	}
	common := b.deriveCommon(r.args...)
	return b.derived(plain(r), common)
}

// bestRoutines is like overloads, for routines together with some built-in candidates.
func (b *binder) bestRoutines(
	name string, builtins []candidate, routines []*Routine, args []plan.Expr, names []string, spread bool,
) []candidate {
	var all []candidate
	for _, routine := range routines {
		if !routine.Variadic || !spread || len(names) == 0 {
			all = append(all, candidatesAmong([]*function.Func{b.funcOf(routine, spread)}, len(args), names)...)
		}
	}
	if b.routines.BuiltinsFirst() && !isOwnFunction(name) {
		all = slices.Concat(builtins, all)
	} else {
		all = slices.Concat(all, builtins)
	}
	given := typesOf(args)
	var visible []candidate
	for _, c := range all {
		hides := func(earlier candidate) bool {
			return b.schemaOf(earlier.f) != b.schemaOf(c.f) &&
				slices.EqualFunc(earlier.params, c.params, isSameDeclared)
		}
		if b.accepts(c.params, given) && !slices.ContainsFunc(visible, hides) {
			visible = append(visible, c)
		}
	}
	if exact := preferPlain(keep(visible, func(c candidate) bool {
		return slices.EqualFunc(c.params, given, isSameDeclared)
	})); len(exact) > 0 {
		return exact
	}
	return b.bestMatches(visible, given)
}

// isSameDeclared is like sameKind, but tells domains and the forms of records apart.
func isSameDeclared(a, b types.Type) bool {
	sameField := func(x, y types.Field) bool { return x.Name == y.Name && sameKind(x.Type, y.Type) }
	return sameKind(a, b) && a.OID() == b.OID() &&
		slices.EqualFunc(a.Element().Fields(), b.Element().Fields(), sameField)
}

// schemaOf returns the schema of a routine, or "" for a built-in function.
func (b *binder) schemaOf(f *function.Func) string {
	if routine := b.routineOf[f]; routine != nil {
		return routine.Schema
	}
	return ""
}

// funcOf describes a routine as a function, which is the same one for all its calls. It cannot be run.
func (b *binder) funcOf(routine *Routine, spread bool) *function.Func {
	key := signature{routine.OID, spread && routine.Variadic}
	if b.signatures == nil {
		b.signatures, b.routineOf = map[signature]*function.Func{}, map[*function.Func]*Routine{}
	}
	f := b.signatures[key]
	if f == nil {
		f = &function.Func{
			Name: routine.Name, Variadic: key.spread, Result: types.Any, Column: routine.Column,
			Volatility: routine.Volatility, CalledOnNull: !routine.Strict,
		}
		for _, p := range routine.Inputs {
			f.Args, f.ArgNames = append(f.Args, p.Type), append(f.ArgNames, p.Name)
			if p.Default != "" {
				f.Defaults = append(f.Defaults, p.Default)
			}
		}
		if last := len(f.Args) - 1; key.spread {
			f.Args[last] = f.Args[last].Element()
		}
		if routine.ReturnsSet {
			f.Set = func(*function.Call, []types.Value, function.SetWriter) error {
				return pgerror.Internal("function %s was not inlined", routine.Name)
			}
		}
		b.signatures[key] = f
	}
	b.routineOf[f] = routine // Its rights are those of the latest caller.
	return f
}

// instantiateRoutine gives each input of the chosen routine one argument of its type.
func (b *binder) instantiateRoutine(c candidate, given []plan.Expr, at int32) resolved {
	routine := b.routineOf[c.f]
	args := make([]plan.Expr, max(len(routine.Inputs), len(given)))
	params := make([]types.Type, len(args))
	for i, arg := range given {
		position := i
		if c.positions != nil {
			position = c.positions[i]
		}
		args[position], params[position] = arg, c.params[i]
	}
	for i, p := range routine.Inputs {
		if args[i] == nil {
			args[i], params[i] = b.storedExpr(p.Default, "DEFAULT expressions", &rangeVar{}), p.Type
		}
	}
	d, ok := b.deduce(params, typesOf(args))
	if !ok {
		b.fail(at, pgerror.DatatypeMismatch, "arguments of function %s that are polymorphic are not alike",
			routine.Name)
	}
	for i, param := range params {
		if params[i] = d.apply(param); params[i].Element().Is(types.KindUnknown) {
			b.fail(nowhere, pgerror.DatatypeMismatch,
				"could not determine polymorphic type because input has type unknown")
		}
		args[i] = b.conformTo(args[i], params[i], at)
	}
	if b.err != nil {
		return resolved{}
	}
	if last := len(routine.Inputs) - 1; c.f.Variadic && len(given) > last {
		elements := mapSlice(args[last:], func(e plan.Expr) plan.Expr { return b.fit(e, params[last]) })
		args = append(args[:last], b.arrayOf(elements, params[last]))
	}
	b.routineOf[c.f] = routine
	return resolved{c.f, args, d.apply(routine.Result)}
}

// conformTo converts e to a declared type. A number keeps the form that it has.
func (b *binder) conformTo(e plan.Expr, to types.Type, at int32) plan.Expr {
	from := e.Type()
	switch {
	case isShapeless(to) && sameKind(from, to):
		return e
	case to.UserOID() != 0:
		return b.assign(e, to, "")
	case isSameDeclared(from, to) && from.IsNested() == to.IsNested() && (to.Mod == 0 || to.Mod == from.Mod):
		return e
	case to.Mod != 0 || to.IsNested():
		return b.assign(e, to, "")
	}
	return b.cast(e, to, at)
}

// routineAttribute binds value.name as a call of a routine, or returns nil if there is no such routine.
func (b *binder) routineAttribute(value plan.Expr, name string, at int32) plan.Expr {
	args := []plan.Expr{value}
	routines := b.findRoutines([]string{name}, at)
	if len(routines) == 0 {
		return nil
	}
	best := b.bestRoutines(name, nil, routines, args, nil, true)
	switch {
	case len(best) != 1:
		return nil
	case b.Note != nil:
		return b.report(pgerror.Unsupported("calling function %s as if it were a column, in a definition,", name).
			WithHint("Write the call as %s(...).", name), at)
	}
	return b.callValue(b.instantiateRoutine(best[0], args, at), &pg.FuncCall{Location: at})
}

// callValue binds a resolved call of a scalar or set-returning function outside FROM.
func (b *binder) callValue(r resolved, syntax *pg.FuncCall) plan.Expr {
	switch {
	case r.f == nil:
		return invalid()
	case b.inlines(r) && r.f.Set != nil:
		if row := b.callValue(b.routineAsSet(r, syntax), syntax); b.err == nil {
			return b.field(row, 0)
		}
		return invalid()
	case b.inlines(r):
		return b.inlineValue(r, syntax)
	case r.f.Set != nil:
		return b.setFunc(r, syntax.Location)
	case b.definer != "":
		return b.asDefiner(r, syntax.Location)
	}
	return r.call()
}

func (b *binder) inlines(r resolved) bool { return b.routineOf[r.f] != nil && !b.Opaque }

// asDefiner makes a call that asks about the current role ask about the one that a routine runs as.
func (b *binder) asDefiner(r resolved, at int32) plan.Expr {
	name, role := r.f.Name, b.definerName()
	asksOfRole := name == "pg_has_role" || strings.HasPrefix(name, "has_") && strings.HasSuffix(name, "_privilege")
	switch {
	case name == "current_user":
		return role
	case asksOfRole && len(r.args) == 2, name == "has_column_privilege" && len(r.args) == 3:
		return b.call(name, at, append([]plan.Expr{role}, r.args...)...)
	}
	return r.call()
}

func (b *binder) definerName() plan.Expr {
	return &plan.Const{T: types.Name, Value: types.TextValue(b.definer)}
}
