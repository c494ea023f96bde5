package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/function/usertype"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// domainTest is the constraints of a domain, bound once for a statement.
type domainTest struct {
	value plan.Column
	// terms are each true, or else fail.
	terms []plan.Expr
}

// withoutDomain returns the base of t or, for an array of a domain, an array of that domain's base.
func withoutDomain(t types.Type) types.Type {
	t = t.Base()
	if element := t.Element(); element.Domain() != nil && !element.IsArray() {
		return types.ArrayOf(element.Base())
	}
	return t
}

func isDomainArray(t types.Type) bool { return t.IsArray() && t.Element().Domain() != nil }

func sameDomain(a, b types.Type) bool {
	return a.Domain() != nil && b.Domain() != nil && a.Domain().OID == b.Domain().OID
}

// commonDomain returns t with the domain that all of exprs have, or else with none.
func commonDomain(t types.Type, exprs []plan.Expr) types.Type {
	first := exprs[0].Type()
	if slices.ContainsFunc(exprs, func(e plan.Expr) bool { return e.Type().OID() != first.OID() }) {
		return withoutDomain(t)
	}
	return t.InDomainOf(first)
}

// adoptDomainArray gives the untyped among exprs the type of the others, if that is one array of a domain.
func (b *binder) adoptDomainArray(exprs []plan.Expr) []plan.Expr {
	first := slices.IndexFunc(exprs, func(e plan.Expr) bool { return !isUntyped(e) })
	if first < 0 || !isDomainArray(exprs[first].Type()) {
		return exprs
	}
	t := exprs[first].Type().Base()
	if slices.ContainsFunc(exprs, func(e plan.Expr) bool { return !isUntyped(e) && e.Type().Base() != t }) {
		return exprs
	}
	return mapSlice(exprs, func(e plan.Expr) plan.Expr { return b.fitUntyped(e, t) })
}

// adoptElementDomain is like [binder.adoptDomainArray], for the polymorphic arguments of a call, which it changes.
func (b *binder) adoptElementDomain(args []plan.Expr, params []types.Type) {
	isShared := func(param types.Type) bool { return param.Polymorphic() && !param.Is(types.KindAny) }
	var array types.Type
	for i, param := range params {
		if !isShared(param) || isUntyped(args[i]) {
			continue
		}
		t := args[i].Type().Base()
		if !param.IsArray() || !isDomainArray(t) || array.IsArray() && t != array {
			return
		}
		array = t
	}
	for i, param := range params {
		switch {
		case !array.IsArray() || !isShared(param):
		case param.IsArray():
			args[i] = b.fitUntyped(args[i], array)
		default:
			args[i] = b.fitUntyped(args[i], array.Element())
		}
	}
}

// intoDomains makes e fail unless it obeys each domain in its type that a value of type from is not known to.
func (b *binder) intoDomains(e plan.Expr, from types.Type) plan.Expr {
	var uses repeater
	value := uses.repeat(b, e)
	terms := b.domainTerms(value, from)
	switch {
	case len(terms) == 0:
		return e
	case len(uses.lets) == 0 || !slices.ContainsFunc(terms, plan.HasSubquery):
		return uses.around(onlyIf(plan.AllOf(terms), value))
	case plan.IsVolatile(e):
		return b.unsupported(nowhere, "checking a volatile value against a domain that reads tables")
	}
	// No subquery may read what a Let computes, but one can read a row of its own.
	row := &plan.Project{Input: plan.OneRow(), Items: []plan.Item{{Column: uses.lets[0].Name, Expr: e}}}
	return b.scalar(row, onlyIf(plan.AllOf(terms), value))
}

// domainTerms returns the tests that intoDomains makes of a value, those of its parts first.
func (b *binder) domainTerms(value plan.Expr, from types.Type) (terms []plan.Expr) {
	t := value.Type()
	if !t.HasDomain() || sameDomain(from, t) {
		return nil
	}
	if t.IsArray() {
		element := b.ids.Column("element", t.Element())
		inner := b.domainTerms(element.Ref(), from.Element())
		if slices.ContainsFunc(inner, plan.HasSubquery) {
			b.unsupported(nowhere, "an array of a domain whose check reads tables")
		}
		if len(inner) > 0 {
			terms = append(terms, not(&plan.AnyElement{Array: value, Element: element, Test: not(plan.AllOf(inner))}))
		}
	}
	for i := range t.Fields() {
		var was types.Type
		if from.SameKind(t) && len(from.Fields()) == len(t.Fields()) {
			was = from.Fields()[i].Type
		}
		terms = append(terms, b.domainTerms(b.field(value, i), was)...)
	}
	if len(terms) > 0 {
		terms = []plan.Expr{anyOf(&plan.IsNull{Arg: value}, plan.AllOf(terms))}
	}
	if t.Domain() == nil {
		return terms
	}
	test := b.testOf(t)
	for _, term := range test.terms {
		if plan.HasSubquery(term) { // It is the body of a function.
			term = b.cloneSubqueries(term)
		}
		terms = append(terms, plan.Substitute(term, map[plan.ColumnID]plan.Expr{test.value.ID: value}))
	}
	return terms
}

func (b *binder) rulesOf(domain types.Type) types.DomainRules {
	return b.env.Settings.UserTypes().DomainRules(domain.OID())
}

func (b *binder) testOf(domain types.Type) *domainTest {
	if test := b.domains[domain]; test != nil {
		return test
	}
	test, rules := &domainTest{value: b.ids.Column("value", domain)}, b.rulesOf(domain)
	if b.domains == nil {
		b.domains = map[types.Type]*domainTest{}
	}
	b.domains[domain] = test
	require := func(holds plan.Expr, code pgerror.Code, message, constraint string) {
		test.terms = append(test.terms, b.builtinCall(usertype.Require, types.Bool, holds,
			text(string(code)), text(message), text(rules.Schema), text(domain.Name()), text(constraint)))
	}
	if rules.NotNull {
		message := fmt.Sprintf("domain %s does not allow null values", domain)
		require(isNotNull(test.value.Ref()), pgerror.NotNullViolation, message, "")
	}
	value := column{Column: test.value, name: "value", collation: declaredAs(rules.Collation)}
	for _, check := range rules.Checks {
		holds := b.storedExpr(check.Expr, "check constraints", &rangeVar{columns: []column{value}})
		message := fmt.Sprintf("value for domain %s violates check constraint \"%s\"", domain, check.Name)
		require(b.condition("CHECK", holds), pgerror.CheckViolation, message, check.Name)
	}
	return test
}

// storedExpr binds an expression that the catalog keeps as text.
func (b *binder) storedExpr(text string, place clause, table *rangeVar) plan.Expr {
	e := invalid()
	b.inStoredText(func() {
		node, err := parse.Expr(text)
		if err != nil {
			b.report(err, nowhere)
			return
		}
		e = b.standalone(node, place, table)
	})
	return e
}

// castToDomain converts e as a cast to the domain's base does, and then checks it.
func (b *binder) castToDomain(e plan.Expr, domain types.Type, at int32) plan.Expr {
	if sameDomain(e.Type(), domain) {
		return e
	}
	if param, ok := e.(*plan.Param); ok && isUntyped(e) {
		e = b.like(param, b.infer(param, domain))
	}
	return b.enterDomain(b.cast(e, domain.Base(), at), domain)
}

// enterDomain checks e, which is of the domain's base.
func (b *binder) enterDomain(e plan.Expr, domain types.Type) plan.Expr {
	checked := b.intoDomains(b.relabel(e, e.Type().InDomainOf(domain)), e.Type().Base())
	if name := b.rulesOf(domain).Collation; name != "" && b.derive(e).strength != explicit {
		return b.derived(checked, declaredAs(name))
	}
	return checked
}

// domainDefault returns what a column of a domain gets if it has no default of its own.
func (w *writer) domainDefault(c Column) plan.Expr {
	var value plan.Expr = plan.Null(types.Unknown)
	if text := w.rulesOf(c.Type).Default; text != "" {
		value = w.stored(text, "DEFAULT expressions", nil)
	}
	return w.assign(value, c.Type, c.Name)
}

// checkAssembled checks the values of a row that were put together from parts, which a domain must see only whole.
func (w *writer) checkAssembled(row []plan.Expr) []plan.Expr {
	for i, c := range w.table.Columns {
		if row[i] != nil && c.Type.Domain() != nil {
			row[i] = w.assign(row[i], c.Type, c.Name)
		}
	}
	return row
}

// ifInDomains returns e where it obeys the domains in a type, and otherwise another value.
func (b *binder) ifInDomains(e plan.Expr, t types.Type, otherwise plan.Expr) plan.Expr {
	var uses repeater
	value := uses.repeat(b, e)
	holds := withoutFailing(plan.AllOf(b.domainTerms(b.relabel(value, t), e.Type())))
	return uses.around(&plan.Case{Whens: []plan.When{{Cond: holds, Result: value}}, Else: otherwise, T: e.Type()})
}

// withoutFailing returns the tests of a domain, changed to be false where they would fail.
func withoutFailing(e plan.Expr) plan.Expr {
	if call, ok := e.(*plan.Call); ok && call.Func.Name == usertype.Require {
		return isNotFalse(call.Args[0])
	}
	return plan.MapArgs(e, withoutFailing)
}

// populatesDomains reports whether a call fills a record from JSON, and so may break the domains in it.
func populatesDomains(r resolved, args []plan.Expr) bool {
	return strings.Contains(r.f.Name, "_populate_record") && r.result.Is(types.KindRecord) && args[0].Type().HasDomain()
}
