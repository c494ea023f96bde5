package bind

import (
	"regexp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/function"
	textfunc "github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// derivation is the collation of an expression, and how it came by it.
//
// Plans do not hold collations. The binder notes
// the derivation of what reads a column or has a COLLATE clause, and works out
// the rest from those when a function needs to know.
type derivation struct {
	name     collation.Name
	strength strength
}

// strength says which derivation wins where two meet.
type strength uint8

const (
	underived     strength = iota // the type's own collation holds, if it has one
	implicit                      // from a column or a type
	indeterminate                 // two implicit ones met, and neither was the default
	explicit                      // from a COLLATE clause
)

const (
	collationMismatch      pgerror.Code = "42P21"
	indeterminateCollation pgerror.Code = "42P22"
)

func isCollatable(t types.Type) bool { return t.Element().Category() == types.CategoryString }

// declaredAs returns the derivation of a column that was declared with name, which may be empty.
func declaredAs(name collation.Name) derivation {
	if name == "" {
		return derivation{}
	}
	return derivation{name, implicit}
}

// forType returns what d comes to for a value of type t.
func (d derivation) forType(t types.Type) derivation {
	switch {
	case !isCollatable(t):
		return derivation{}
	case d.strength != underived:
		return d
	case t.Element().Is(types.KindName):
		return derivation{collation.C, implicit}
	}
	return derivation{collation.Default, implicit}
}

// outside returns d as it is seen from outside the query that made it.
func (d derivation) outside() derivation {
	if d.strength == explicit {
		d.strength = implicit
	}
	return d
}

// declaration returns what a column of type t must be declared with to have d.
func (d derivation) declaration(t types.Type) collation.Name {
	if d.strength == indeterminate || d.name == (derivation{}).forType(t).name {
		return ""
	}
	return d.name
}

// ResolveCollation returns the collation that a clause gives values of type t.
func ResolveCollation(clause *pg.CollateClause, t types.Type) (collation.Name, error) {
	if !isCollatable(t) && !t.Is(types.KindUnknown) {
		err := pgerror.New(pgerror.DatatypeMismatch, "collations are not supported by type %s", t)
		return "", err.At(int(clause.Location))
	}
	name, found := collation.Lookup(lastString(clause.Collname))
	if !found && !mayBeLocale(string(name)) {
		err := pgerror.New(pgerror.UndefinedObject, "collation \"%s\" for encoding \"UTF8\" does not exist", name)
		return "", err.At(int(clause.Location))
	}
	if !found {
		err := pgerror.Unsupported("collation \"%s\"", lastString(clause.Collname))
		return "", err.WithHint("pg_collation lists those that there are, such as \"und-x-icu\".").At(int(clause.Location))
	}
	return name, nil
}

// mayBeLocale reports whether a name has the form of a collation that PostgreSQL takes from its libraries.
var mayBeLocale = regexp.MustCompile(`-x-icu$|^[a-z]{2,3}_[A-Z]{2}|^C\.`).MatchString

// collationFor binds COLLATION FOR.
func (b *binder) collationFor(e plan.Expr, at int32) plan.Expr {
	if !isUntyped(e) && !isCollatable(e.Type()) {
		return b.fail(at, pgerror.DatatypeMismatch, "collations are not supported by type %s", e.Type())
	}
	if d := b.derive(e); d.strength != underived && d.strength != indeterminate {
		return text(textfunc.QuoteIdent(string(d.name)))
	}
	return plan.Null(types.Text)
}

// collate binds a COLLATE clause.
func (b *binder) collate(syntax *pg.CollateClause) plan.Expr {
	e := b.expr(syntax.Arg)
	name, err := ResolveCollation(syntax, e.Type())
	if err != nil {
		return b.report(err, syntax.Location)
	}
	// Every reader of a column of USING gets the same expression, so the note goes on a copy.
	switch shared := e.(type) {
	case *plan.Cast:
		e = new(*shared)
	case *plan.Coalesce:
		e = new(*shared)
	}
	b.derivations[e] = derivation{name, explicit}
	b.hasCollate = true
	return e
}

// derived returns e, having noted that it has the derivation d.
func (b *binder) derived(e plan.Expr, d derivation) plan.Expr {
	if d.forType(e.Type()) != (derivation{}).forType(e.Type()) {
		b.derivations[e] = d
	}
	return e
}

// refTo reads a column of a table or a subquery.
func (b *binder) refTo(c column) plan.Expr { return b.derived(c.Ref(), c.collation.outside()) }

// derive returns the derivation of e.
func (b *binder) derive(e plan.Expr) derivation {
	if d, ok := b.derivations[e]; ok || !isCollatable(e.Type()) {
		return d
	}
	var d derivation
	switch e := e.(type) {
	case *plan.Ref, *plan.Const, *plan.Param, *plan.Subquery:
		return d.forType(e.Type())
	case *plan.Let:
		d = b.derive(e.Body)
	default:
		plan.EachArg(e, func(arg plan.Expr) { d = b.merge(d, b.derive(arg)) })
	}
	d = d.forType(e.Type())
	b.derivations[e] = d
	return d
}

// deriveCommon returns the derivation that exprs have together.
func (b *binder) deriveCommon(exprs ...plan.Expr) derivation {
	var d derivation
	for _, e := range exprs {
		d = b.merge(d, b.derive(e))
	}
	return d
}

func (b *binder) merge(x, y derivation) derivation {
	switch {
	case y.strength > x.strength:
		return y
	case y.strength < x.strength || x.name == y.name:
		return x
	case x.strength == explicit:
		b.fail(nowhere, collationMismatch, "collation mismatch between explicit collations \"%s\" and \"%s\"",
			x.name, y.name)
		return x
	case x.name == collation.Default:
		return y
	case y.name == collation.Default:
		return x
	}
	// The conflict matters to an order only if one side has a language's.
	for _, d := range [...]derivation{x, y} {
		if d.name.IsLinguistic() {
			return derivation{d.name, indeterminate}
		}
	}
	return derivation{strength: indeterminate}
}

// checkCollations fails if two COLLATE clauses that differ meet in e.
func (b *binder) checkCollations(e plan.Expr) {
	if !b.hasCollate {
		return
	}
	if comparison, ok := e.(*plan.Compare); ok {
		b.deriveCommon(comparison.Left, comparison.Right)
	}
	b.derive(e)
}

// collated returns the variant of f for the collation of args.
func (b *binder) collated(f *function.Func, args []plan.Expr, at int32) *function.Func {
	if !f.UsesCtype && !b.hasCollate {
		return f
	}
	d := b.deriveCommon(args...)
	if !f.UsesCtype {
		return f
	}
	if d.strength == indeterminate {
		b.report(pgerror.New(indeterminateCollation, "could not determine which collation to use for %s", f.Name).
			WithHint("Use the COLLATE clause to set the collation explicitly."), at)
	}
	if d.name.Ctype() != collation.ASCII && !b.asciiOnly {
		return f
	}
	twins := b.env.Functions.Named(function.ASCIIName(f.Name))
	return twins[slices.IndexFunc(twins, func(twin *function.Func) bool {
		return slices.EqualFunc(twin.Args, f.Args, types.Type.Equal)
	})]
}

// InASCII returns what body binds, with a case and a class for ASCII characters alone.
func (u Builder) InASCII(body func() plan.Expr) plan.Expr {
	u.b.asciiOnly = true
	defer func() { u.b.asciiOnly = false }()
	return body()
}
