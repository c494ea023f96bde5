package ddl

import (
	"cmp"
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// maxParameters is PostgreSQL's limit.
const maxParameters = 100

func invalidFunction(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.InvalidFunctionDefinition, format, args...)
}

// DescribeFunction returns a function as the binder sees it, without its body.
func DescribeFunction(c catalog.Snapshot, r *catalog.Relation) *sql.Routine {
	f := r.Function
	routine := &sql.Routine{
		OID: r.OID, Schema: c.Schema(r.Schema).Name, Name: r.Name,
		Result: f.Result.In(c), ReturnsSet: f.ReturnsSet, Strict: f.Strict,
		Volatility: map[string]function.Volatility{
			catalog.Immutable: function.Immutable, catalog.Stable: function.Stable, catalog.Volatile: function.Volatile,
		}[f.Volatility],
	}
	for _, p := range f.Inputs() {
		routine.Inputs = append(routine.Inputs, sql.Parameter{Name: p.Name, Type: p.Type.In(c), Default: p.Default})
		routine.Variadic = p.Mode == catalog.Variadic
	}
	switch outputs := f.Outputs(); len(outputs) {
	case 0:
	case 1:
		routine.Column = outputs[0].Name
	default:
		fields := make([]types.Field, len(outputs))
		for i, p := range outputs {
			fields[i] = types.Field{Name: cmp.Or(p.Name, "column"+strconv.Itoa(i+1)), Type: p.Type.In(c)}
		}
		routine.Result = types.RecordOf(fields...)
	}
	return routine
}

func (d *definer) createFunction(st *pg.CreateFunctionStmt) error {
	name, err := rangeVarOf(pgtree.Strings(st.Funcname))
	if err != nil {
		return err
	}
	schema, err := d.home(name)
	if err != nil {
		return err
	}
	const defaultCost = 100
	f := &catalog.Function{Volatility: catalog.Volatile, Parallel: "u", Cost: defaultCost}
	options, err := functionOptionsOf(st.Options)
	if err != nil {
		return err
	}
	if err := checkLanguage(options, st.SqlBody != nil); err != nil {
		return err
	}
	if err := d.declareSignature(f, st); err != nil {
		return err
	}
	if err := d.applyFunctionOptions(f, st.Options); err != nil {
		return err
	}
	r, err := d.functionToPut(schema, name.Relname, f, st.Replace, options["window"] != nil)
	if err != nil {
		return err
	}
	switch source := pgtree.Strings(options.List("as")); {
	case st.SqlBody != nil && source != nil:
		return invalidFunction("duplicate function body specified")
	case st.SqlBody != nil:
		return d.putStandardBody(r, st.SqlBody)
	case len(source) == 0:
		return invalidFunction("no function body specified")
	case len(source) > 1:
		return invalidFunction("only one AS item needed for language \"sql\"")
	default:
		return d.putStringBody(r, source[0])
	}
}

func checkLanguage(options pgtree.Options, hasStandardBody bool) error {
	if options["language"] == nil {
		if hasStandardBody {
			return nil
		}
		return invalidFunction("no language specified")
	}
	switch language := pgtree.OptionText(options["language"]); language {
	case "sql":
		return nil
	case "plpgsql", "c", "internal", "plperl", "plperlu", "plpython3u", "pltcl", "pltclu", "plv8":
		return pgerror.Unsupported("a function in the language %s", language).WithHint("Only LANGUAGE sql is.")
	default:
		return pgerror.New(pgerror.UndefinedObject, "language \"%s\" does not exist", language)
	}
}

// functionToPut returns a new function, or a copy of the one that f replaces.
func (d *definer) functionToPut(
	schema uint32, name string, f *catalog.Function, replace, isWindow bool,
) (*catalog.Relation, error) {
	old := d.catalog().FunctionLike(schema, name, f)
	switch {
	case old != nil && d.catalog().IsOrphan(old):
		if err := d.did(d.txn.Drop(old.OID)); err != nil {
			return nil, err
		}
	case old != nil && !replace:
		return nil, pgerror.New(pgerror.DuplicateFunction,
			"function \"%s\" already exists with same argument types", name)
	case old != nil && isWindow:
		return nil, pgerror.New(pgerror.WrongObjectType, "cannot change routine kind")
	case isWindow:
		return nil, pgerror.Unsupported("a window function in SQL")
	case old != nil:
		r := old.Clone()
		r.Function, r.View = f, nil
		return r, cmp.Or(d.subject().DemandOwner(access.Relation(old)), d.checkReplacedFunction(old, f))
	}
	r, err := d.newRelationIn(schema, name, catalog.KindFunction, d.req.Role)
	if err != nil {
		return nil, err
	}
	r.Function = f
	r.Protection = access.Functions.New(d.catalog().Database(), d.catalog().Schema(schema), d.req.Role)
	return r, nil
}

// checkReplacedFunction makes sure that whatever calls a function can go on doing so.
func (d *definer) checkReplacedFunction(old *catalog.Relation, f *catalog.Function) error {
	refuse := func(format string, args ...any) error {
		return invalidFunction(format, args...).WithHint("Use DROP FUNCTION %s first.", signatureOf(d.catalog(), old))
	}
	was := old.Function
	sameOutput := func(a, b catalog.Parameter) bool { return a.Name == b.Name && a.Type == b.Type }
	isRecord := max(len(was.Outputs()), len(f.Outputs())) > 1
	if was.Result != f.Result || was.ReturnsSet != f.ReturnsSet ||
		isRecord && !slices.EqualFunc(was.Outputs(), f.Outputs(), sameOutput) {
		return refuse("cannot change return type of existing function")
	}
	inputs := f.Inputs()
	for i, p := range was.Inputs() {
		switch {
		case p.Name != "" && p.Name != inputs[i].Name:
			return refuse("cannot change name of input parameter \"%s\"", p.Name)
		case p.Default != "" && inputs[i].Default == "":
			return refuse("cannot remove parameter defaults from existing function")
		}
	}
	return nil
}

var parameterModes = map[pg.FunctionParameterMode]catalog.ParameterMode{
	pg.FunctionParameterMode_FUNC_PARAM_DEFAULT: catalog.In, pg.FunctionParameterMode_FUNC_PARAM_IN: catalog.In,
	pg.FunctionParameterMode_FUNC_PARAM_OUT: catalog.Out, pg.FunctionParameterMode_FUNC_PARAM_INOUT: catalog.InOut,
	pg.FunctionParameterMode_FUNC_PARAM_VARIADIC: catalog.Variadic,
	pg.FunctionParameterMode_FUNC_PARAM_TABLE:    catalog.TableColumn,
}

// declareSignature gives f its parameters and its result.
func (d *definer) declareSignature(f *catalog.Function, st *pg.CreateFunctionStmt) error {
	for _, node := range st.Parameters {
		p, err := d.declareParameter(node.GetFunctionParameter())
		if err != nil {
			return err
		}
		if err := d.checkParameter(f, p); err != nil {
			return err
		}
		f.Parameters = append(f.Parameters, p)
	}
	if len(f.Inputs()) > maxParameters {
		return pgerror.New("54023", "functions cannot have more than %d arguments", maxParameters)
	}
	outputs := f.Outputs()
	implied := catalog.DeclaredType(types.RecordOf().OID())
	if len(outputs) == 1 {
		implied = outputs[0].Type
	}
	var err error
	switch {
	case st.ReturnType != nil:
		f.ReturnsSet = st.ReturnType.Setof
		f.Result, err = d.declaredType(st.ReturnType)
	case len(outputs) == 0:
		err = invalidFunction("function result type must be specified")
	default:
		f.Result = implied
	}
	switch result := f.Result.In(d.catalog()); {
	case err != nil:
		return err
	case len(outputs) > 0 && f.Result != implied:
		return invalidFunction("function result type must be %s because of OUT parameters", implied.In(d.catalog()))
	case result.Is(types.KindAny) || result.Is(types.KindUnknown):
		return invalidFunction("SQL functions cannot return type %s", result)
	}
	if f.ReturnsSet {
		const defaultRows = 1000
		f.Rows = defaultRows
	}
	return d.checkPolymorphism(f)
}

func (d *definer) declareParameter(declared *pg.FunctionParameter) (p catalog.Parameter, err error) {
	p = catalog.Parameter{Name: declared.Name, Mode: parameterModes[declared.Mode]}
	if declared.ArgType.Setof {
		return p, invalidFunction("functions cannot accept set arguments")
	}
	if p.Type, err = d.declaredType(declared.ArgType); err != nil || declared.Defexpr == nil {
		return p, err
	}
	if !p.IsInput() {
		return p, invalidFunction("only input parameters can have default values")
	}
	nothing := &catalog.Relation{}
	if _, err := d.check(d.defaultRequest(p, declared.Defexpr), nothing); err != nil {
		return p, err
	}
	p.Default, err = d.storedText(nothing, declared.Defexpr)
	return p, err
}

func (d *definer) defaultRequest(p catalog.Parameter, value *pg.Node) sql.ExprRequest {
	req := sql.ExprRequest{Expr: value, Clause: "parameter defaults", Target: p.Name}
	if !p.Type.Polymorphic() {
		req.Type = p.Type.In(d.catalog())
	}
	return req
}

// checkParameter says why p cannot follow the parameters that f has.
func (d *definer) checkParameter(f *catalog.Function, p catalog.Parameter) error {
	for _, before := range f.Parameters {
		overlap := before.IsInput() && p.IsInput() || before.IsOutput() && p.IsOutput()
		switch {
		case p.Name != "" && p.Name == before.Name && overlap:
			return invalidFunction("parameter name \"%s\" used more than once", p.Name)
		case !p.IsInput():
		case before.Mode == catalog.Variadic:
			return invalidFunction("VARIADIC parameter must be the last input parameter")
		case before.Default != "" && p.Default == "":
			return invalidFunction("input parameters after one with a default value must also have defaults")
		}
	}
	t := p.Type.In(d.catalog())
	isAbstract := t.Is(types.KindAny) || t.Is(types.KindUnknown) || t.Is(types.KindVoid) ||
		t.Element().Is(types.KindRecord) && t.UserOID() == 0
	switch {
	case p.IsInput() && isAbstract:
		return invalidFunction("SQL functions cannot have arguments of type %s", t)
	case p.Mode == catalog.Variadic && !t.IsArray():
		return invalidFunction("VARIADIC parameter must be an array")
	}
	return nil
}

// checkPolymorphism makes sure that a call's arguments decide each polymorphic output.
func (d *definer) checkPolymorphism(f *catalog.Function) error {
	isCompatible := func(t catalog.DeclaredType) bool { return t.In(d.catalog()).Element().Is(types.KindAnyCompatible) }
	for _, output := range append(f.Outputs(), catalog.Parameter{Type: f.Result}) {
		t := output.Type
		decides := func(p catalog.Parameter) bool {
			return p.Type.Polymorphic() && isCompatible(p.Type) == isCompatible(t)
		}
		if t.Polymorphic() && !slices.ContainsFunc(f.Inputs(), decides) {
			return invalidFunction("cannot determine result data type").
				WithDetail("A result of type %s requires at least one input of a polymorphic type of its family.",
					t.In(d.catalog()))
		}
	}
	return nil
}

func (d *definer) declaredType(name *pg.TypeName) (catalog.DeclaredType, error) {
	if name.PctType {
		t, err := d.typeOfColumn(pgtree.Strings(name.Names))
		return catalog.DeclaredType(t.Plain().OID()), err
	}
	name = proto.CloneOf(name)
	name.Setof = false
	t, err := d.resolveType(name)
	return catalog.DeclaredType(t.OID()), err
}

// typeOfColumn resolves table.column%TYPE.
func (d *definer) typeOfColumn(parts []string) (types.Type, error) {
	name, err := rangeVarOf(parts[:len(parts)-1])
	if err != nil {
		return types.Unknown, err
	}
	r, err := d.anyRelation(name, false)
	if err != nil {
		return types.Unknown, err
	}
	numbers, err := columnNumbers(r, parts[len(parts)-1:])
	if err != nil {
		return types.Unknown, err
	}
	return r.Column(numbers[0]).Type, nil
}
