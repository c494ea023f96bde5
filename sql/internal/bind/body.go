package bind

import (
	"cmp"
	"context"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/array"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// activation is a routine whose body is being bound.
type activation struct {
	routine    *Routine
	statements []*pg.Node
	// params has what stands for each input.
	params *rangeVar
	outer  *activation
	// recursive says that a call of the same routine has been met.
	recursive bool
}

// result is what a routine's last statement yields, in the declared types.
type result struct {
	node plan.Node
	// values read node. They are the fields of a record of type row or, if that is unknown, the one value.
	values []plan.Expr
	row    types.Type
	// isVoid says that the values are computed only for their effects.
	isVoid bool
	// hasNoFrom says that the statement is a SELECT without FROM.
	hasNoFrom bool
}

// valueOfResult returns a result as one value.
func (b *binder) valueOfResult(r result) plan.Expr {
	switch {
	case r.isVoid:
		return discarding(b.record(anonymous(r.values)))
	case r.row.Is(types.KindUnknown):
		return r.values[0]
	}
	args := make([]plan.Expr, len(r.values))
	for i, field := range r.row.Fields() {
		args[i] = b.fit(r.values[i], field.Type)
	}
	row := b.builtinCall(array.Row, r.row.Base(), args...)
	if r.row.Domain() != nil {
		return b.enterDomain(row, r.row)
	}
	return row
}

// discarding returns an expression that computes e, and gives a void NULL.
func discarding(e plan.Expr) plan.Expr { return onlyIf(&plan.IsNull{Arg: e}, plan.Null(types.Void)) }

// expand binds the body of one call.
func (b *binder) expand(routine *Routine, r resolved, isSole bool) *expansion {
	x := &expansion{routine: routine}
	if !b.enter() {
		return x
	}
	defer b.leave()
	body, err := routine.Open()
	if err != nil {
		b.report(err, nowhere)
		return x
	}
	x.definer = body.Definer != ""
	outer, env, catalog, views, scans := b.caller, b.env, b.catalog, b.views, b.scans
	b.inStoredText(func() {
		b.grow(len(body.Text))
		statements := b.parseBody(body.Text)
		writes := b.checkEffects(routine, statements, r.args, isSole)
		for _, arg := range r.args {
			direct := writes || isSole && !varies(arg) && isSmall(arg) // The body may pass it to one that writes.
			x.args = append(x.args, argument{arg, b.standInFor(arg, direct)})
		}
		if b.err != nil {
			return
		}
		b.catalog, b.views, b.routines, b.stored, b.soleCall = body.Catalog, nil, body.Routines, body.Standard, nil
		b.env, b.definer = cmp.Or(body.Env, b.env), cmp.Or(body.Definer, b.definer)
		if isSole && len(statements) == 1 {
			b.soleCall = soleCallOf(statements[0])
		}
		b.active = newActivation(routine, statements, x.args, b.active)
		x.result = b.bodyResult(routine, r.result, writes && x.isSkipped(b))
		x.recursive = b.active.recursive
	})
	b.caller, b.env, b.catalog, b.views = outer, env, catalog, views
	b.isTransient = b.isTransient || b.scans > scans
	return x
}

// isSkipped reports whether a call that writes must do nothing, since the routine is strict.
func (x *expansion) isSkipped(b *binder) bool {
	if !x.routine.Strict {
		return false
	}
	return slices.ContainsFunc(x.args, func(arg argument) bool {
		return isNull(b.folded(b.withParams(arg.value), true))
	})
}

// withParams refuses a value that is only known once the statement runs.
func (b *binder) withParams(e plan.Expr) plan.Expr {
	if plan.Contains(e, func(e plan.Expr) bool { _, ok := e.(*plan.Param); return ok }) {
		b.unsupported(nowhere, "a parameter as the argument of a STRICT function that writes")
	}
	return e
}

func (b *binder) parseBody(text string) []*pg.Node {
	parsed, err := parse.Statements(text)
	if err != nil {
		b.report(err, nowhere)
	}
	return mapSlice(parsed, func(s parse.Statement) *pg.Node { return s.Node })
}

// standInFor returns what a body reads in the place of an argument.
func (b *binder) standInFor(arg plan.Expr, direct bool) plan.Expr {
	if _, isParam := arg.(*plan.Param); isParam || direct || isLiteral(arg) {
		return arg
	}
	return b.derived(b.ids.Column("argument", arg.Type()).Ref(), b.derive(arg))
}

func newActivation(routine *Routine, statements []*pg.Node, args []argument, outer *activation) *activation {
	params := &rangeVar{name: routine.Name, isParameters: true}
	for i, p := range routine.Inputs {
		standIn := args[i].standIn
		params.columns = append(params.columns,
			column{Column: plan.Column{T: standIn.Type()}, name: p.Name, merged: standIn})
	}
	return &activation{routine: routine, statements: statements, params: params, outer: outer}
}

// routineParam binds $n in a body.
func (b *binder) routineParam(ref *pg.ParamRef) plan.Expr {
	if n, params := int(ref.Number), b.active.params.columns; 1 <= n && n <= len(params) {
		return params[n-1].merged
	}
	return b.fail(ref.Location, pgerror.UndefinedParameter, "there is no parameter $%d", ref.Number)
}

// paramField binds names that start with a parameter of a composite type, and otherwise returns nil.
func (b *binder) paramField(names []string, at int32) plan.Expr {
	if b.active == nil || b.level.outermost().params() == nil {
		return nil
	}
	switch _, table := b.findRange("", names[0], at); {
	case table == b.active.params && len(names) > 1:
		names = names[1:]
	case table != nil && table != b.active.params:
		return nil
	}
	_, c := b.columnAmong([]entry{{rangeVar: b.active.params}}, names[0], at)
	if c == nil {
		return nil
	}
	e := c.merged
	for _, name := range names[1:] {
		e = b.selectField(e, name, at)
	}
	return e
}

func (lv *level) outermost() *level {
	for lv.parent != nil {
		lv = lv.parent
	}
	return lv
}

// params returns the parameters of a routine, if the level is the one that holds them.
func (lv *level) params() *rangeVar {
	if len(lv.visible) == 1 && lv.visible[0].isParameters {
		return lv.visible[0].rangeVar
	}
	return nil
}

func isWrite(statement *pg.Node) bool {
	_, ok := payload(statement).Interface().(modification)
	return ok
}

func isSelect(statement *pg.Node) bool {
	return statement.GetSelectStmt() != nil && statement.GetSelectStmt().IntoClause == nil
}

// soleCallOf returns the call that a statement consists of, as in SELECT f(1) and SELECT * FROM f(1), or nil.
func soleCallOf(statement *pg.Node) *pg.FuncCall {
	stmt := statement.GetSelectStmt()
	switch {
	case stmt == nil || stmt.WithClause != nil:
	case len(stmt.FromClause) == 1 && len(stmt.FromClause[0].GetRangeFunction().GetFunctions()) == 1:
		return stmt.FromClause[0].GetRangeFunction().Functions[0].GetList().Items[0].GetFuncCall()
	case len(stmt.FromClause) == 0 && len(stmt.TargetList) == 1:
		if stmt.WhereClause == nil && stmt.HavingClause == nil && stmt.LimitCount == nil {
			return stmt.TargetList[0].GetResTarget().Val.GetFuncCall()
		}
	}
	return nil
}

func varies(e plan.Expr) bool {
	return plan.IsVolatile(e) || plan.HasSubquery(e) || !plan.Reads(e).Empty()
}

// checkEffects refuses a body that one plan cannot stand for, and reports whether it writes.
// A write becomes part of the calling statement, so it must run once, on values that are known beforehand.
func (b *binder) checkEffects(routine *Routine, statements []*pg.Node, args []plan.Expr, isSole bool) (writes bool) {
	if slices.ContainsFunc(statements, func(s *pg.Node) bool { return s == nil || !isSelect(s) && !isWrite(s) }) {
		b.unsupported(nowhere, "a statement other than SELECT, INSERT, UPDATE, DELETE or MERGE in function %s",
			routine.Name)
		return false
	}
	switch writes = slices.ContainsFunc(statements, isWrite); {
	case !writes:
	case routine.Volatility != function.Volatile:
		b.fail(nowhere, pgerror.FeatureNotSupported, "function %s is not volatile, so it may not write", routine.Name)
	case len(statements) > 1:
		b.unsupported(nowhere, "calling function %s, which writes and has several statements,", routine.Name)
	case !isSole || slices.ContainsFunc(args, varies):
		b.report(pgerror.Unsupported("calling function %s, which writes, as part of a larger query", routine.Name).
			WithHint("Call it by itself and with plain values, as in SELECT %s(...).", routine.Name), nowhere)
	}
	return writes
}

// bodyResult binds the statements of the active routine. If it is skipped, it writes nothing and has no rows.
func (b *binder) bodyResult(routine *Routine, declared types.Type, skipped bool) result {
	level, action, writes := b.level, b.mergeAction, len(b.writes)
	defer func() { b.level, b.mergeAction = level, action }()
	b.level, b.mergeAction = paramLevel(b.active), nil

	rel, statements := noRelation(), b.active.statements
	for i, statement := range statements {
		if isWrite(statement) {
			rel = b.writeInBody(routine, statement, skipped)
			continue
		}
		rel = b.query(statement.GetSelectStmt(), queryOptions{})
		if i < len(statements)-1 && (plan.HasVolatile(rel.node) || len(b.writes) > writes) {
			b.unsupported(nowhere, "calling function %s, whose statements before the last have effects,", routine.Name)
		}
	}
	if len(b.writes) > writes && !b.isStatement {
		b.unsupported(nowhere, "calling function %s, which locks rows, outside a query", routine.Name)
	}
	return b.declaredResult(rel, statements, declared)
}

func paramLevel(a *activation) *level {
	return &level{clause: inFromFunction, visible: []entry{{rangeVar: a.params}}}
}

// writeInBody makes a body's write an effect of the calling statement, and returns the rows of its RETURNING.
func (b *binder) writeInBody(routine *Routine, statement *pg.Node, skipped bool) relation {
	writes := b.writes
	rel, part := b.write(statement)
	switch {
	case b.err != nil:
		return noRelation()
	case skipped:
		b.writes = writes
		return relation{&plan.Values{Cols: planColumns(rel.columns)}, rel.columns}
	}
	effect := b.addEffect(routine.Name, rel.node)
	effect.part = part
	return effect.relation(b.ids, rel.columns)
}

// declaredResult converts the rows of a routine's last statement to the type that it declares.
func (b *binder) declaredResult(rel relation, statements []*pg.Node, declared types.Type) result {
	r := result{node: rel.node, values: mapSlice(rel.columns, b.refTo), isVoid: declared.Is(types.KindVoid)}
	mismatch := func(format string, args ...any) {
		b.report(pgerror.New(pgerror.InvalidFunctionDefinition,
			"return type mismatch in function declared to return %s", declared).WithDetail(format, args...), nowhere)
	}
	convert := func(i int, to types.Type) {
		if from := r.values[i].Type(); !b.castable(from, to, function.Assignment) {
			mismatch("Final statement returns %s instead of %s at column %d.", from, to, i+1)
		}
		if r.values[i] = b.conformTo(r.values[i], to, nowhere); to.Mod == 0 {
			r.values[i] = b.relabel(r.values[i], r.values[i].Type().WithTypmod(-1))
		}
	}
	if len(statements) > 0 {
		last := statements[len(statements)-1].GetSelectStmt()
		r.hasNoFrom = last != nil && len(last.FromClause) == 0
	}
	fields := declared.Fields()
	isWholeRow := len(r.values) == 1 && r.values[0].Type().Is(types.KindRecord) &&
		(len(fields) != 1 || !fields[0].Type.Is(types.KindRecord))
	switch {
	case b.err != nil || r.isVoid:
	case len(r.values) == 0:
		mismatch("Function's final statement must be SELECT or INSERT/UPDATE/DELETE/MERGE RETURNING.")
	case !declared.Is(types.KindRecord) && len(r.values) > 1:
		mismatch("Final statement must return exactly one column.")
	case !declared.Is(types.KindRecord) || isWholeRow:
		convert(0, declared)
	case len(fields) == 0:
		r.row = b.record(mapSlice(rel.columns, func(c column) target {
			return target{name: c.name, expr: c.Ref()}
		})).Type()
	case len(r.values) != len(fields):
		mismatch("Final statement returns %d columns instead of %d.", len(r.values), len(fields))
	default:
		for i, field := range fields {
			convert(i, field.Type)
		}
		r.row = declared
	}
	return r
}

// CheckBody binds each statement of a routine that is being made, and checks the result of the last.
// It leaves alone the statements that only running could check.
func CheckBody(ctx context.Context, routine *Routine, statements []*pg.Node, scope Scope) ([]*Query, error) {
	var queries []*Query
	scope.Calls.Opaque = true
	for i, statement := range statements {
		if statement == nil || !isSelect(statement) && !isWrite(statement) {
			break // Later statements may name what this one makes.
		}
		b := newBinder(ctx, scope, &plan.IDs{})
		args := mapSlice(routine.Inputs, func(p Parameter) argument {
			return argument{standIn: b.ids.Column(p.Name, p.Type).Ref()}
		})
		b.active = newActivation(routine, statements, args, nil)
		b.level = paramLevel(b.active)
		rel := b.statement(statement)
		if i == len(statements)-1 {
			b.declaredResult(rel, statements, routine.Result)
		}
		if b.err != nil {
			return nil, b.err
		}
		queries = append(queries, b.finishQuery(rel))
	}
	if len(statements) == 0 {
		b := newBinder(ctx, scope, &plan.IDs{})
		b.declaredResult(noRelation(), nil, routine.Result)
		return nil, b.err
	}
	return queries, nil
}

func describeArguments(args []plan.Expr, names []string) string {
	described := mapSlice(typesOf(args), types.Type.String)
	for i, name := range names {
		arg := &described[len(args)-len(names)+i]
		*arg = name + " => " + *arg
	}
	return strings.Join(described, ", ")
}
