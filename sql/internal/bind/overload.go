package bind

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// candidate is an overload, laid out for one call.
type candidate struct {
	f *function.Func
	// params has the declared type for each argument, in the call's order.
	params []types.Type
	// positions, under named notation, has each argument's place among f.Args.
	positions []int
}

func typesOf(exprs []plan.Expr) []types.Type { return mapSlice(exprs, plan.Expr.Type) }

// candidates returns the overloads of name that take count arguments, the last of which have names.
func (b *binder) candidates(name string, count int, names []string) []candidate {
	return candidatesAmong(b.env.Functions.Named(name), count, names)
}

func candidatesAmong(overloads []*function.Func, count int, names []string) []candidate {
	var found []candidate
	for _, f := range overloads {
		switch declared := len(f.Args); {
		case len(names) > 0:
			if c, ok := namedCandidate(f, count, names); ok {
				found = append(found, c)
			}
		case f.Variadic && count > declared:
			found = append(found, candidate{f: f, params: slices.Concat(f.Args, slices.Repeat(f.Args[declared-1:], count-declared))})
		case count <= declared && count >= declared-len(f.Defaults):
			found = append(found, candidate{f: f, params: f.Args[:count]})
		}
	}
	return found
}

func namedCandidate(f *function.Func, count int, names []string) (candidate, bool) {
	c := candidate{f: f}
	for i := range count {
		position := i
		if named := i - (count - len(names)); named >= 0 {
			position = slices.Index(f.ArgNames, names[named])
		}
		if position < 0 || position >= len(f.Args) || slices.Contains(c.positions, position) {
			return c, false
		}
		c.positions, c.params = append(c.positions, position), append(c.params, f.Args[position])
	}
	for required := range len(f.Args) - len(f.Defaults) {
		if !slices.Contains(c.positions, required) {
			return c, false
		}
	}
	return c, true
}

func keep(candidates []candidate, test func(candidate) bool) []candidate {
	var kept []candidate
	for _, c := range candidates {
		if test(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

// exactMatches returns the candidate that takes just the given types, if there is one.
func exactMatches(candidates []candidate, args []types.Type) []candidate {
	return preferPlain(keep(candidates, func(c candidate) bool { return slices.EqualFunc(c.params, args, sameKind) }))
}

// preferPlain drops a variadic candidate that ties with a plain one.
func preferPlain(candidates []candidate) []candidate {
	return keep(candidates, func(c candidate) bool {
		return !c.f.Variadic || !slices.ContainsFunc(candidates, func(other candidate) bool {
			return !other.f.Variadic && slices.EqualFunc(c.params, other.params, sameKind)
		})
	})
}

// bestMatches follows the steps of "Type Conversion" in PostgreSQL's manual.
// More than one result means that the call is ambiguous.
func (b *binder) bestMatches(candidates []candidate, args []types.Type) []candidate {
	candidates = preferPlain(keep(candidates, func(c candidate) bool { return b.accepts(c.params, args) }))
	candidates = highestScoring(candidates, args, sameKind)
	candidates = highestScoring(candidates, args, func(param, arg types.Type) bool {
		return sameKind(param, arg) || param.Preferred() && param.Category() == arg.Category()
	})
	known := slices.DeleteFunc(slices.Clone(args), func(t types.Type) bool { return t.Is(types.KindUnknown) })
	if len(candidates) < 2 || len(known) == len(args) {
		return candidates
	}
	if fitting := byUnknownCategories(candidates, args); len(fitting) > 0 {
		candidates = fitting
	}
	if known = slices.CompactFunc(known, sameKind); len(candidates) > 1 && len(known) == 1 {
		assumed := slices.Repeat(known, len(args))
		if fitting := keep(candidates, func(c candidate) bool { return b.accepts(c.params, assumed) }); len(fitting) == 1 {
			return fitting
		}
	}
	return candidates
}

// highestScoring keeps the candidates for which counts holds at the most typed arguments.
func highestScoring(candidates []candidate, args []types.Type, counts func(param, arg types.Type) bool) []candidate {
	var best []candidate
	highest := 0
	for _, c := range candidates {
		score := 0
		for i, arg := range args {
			if !arg.Is(types.KindUnknown) && counts(c.params[i], arg) {
				score++
			}
		}
		if score > highest {
			best, highest = nil, score
		}
		if score == highest {
			best = append(best, c)
		}
	}
	return best
}

// byUnknownCategories settles on a category for each untyped argument: string
// if any candidate takes one there, or else the one that all take. It keeps the
// candidates that take it, in its preferred type if any does.
func byUnknownCategories(candidates []candidate, args []types.Type) []candidate {
	fitting := candidates
	for i, arg := range args {
		if !arg.Is(types.KindUnknown) {
			continue
		}
		takes := func(category types.Category) func(candidate) bool {
			return func(c candidate) bool { return categoryOf(c.params[i]) == category }
		}
		category := types.CategoryString
		if !slices.ContainsFunc(candidates, takes(category)) {
			if category = categoryOf(candidates[0].params[i]); len(keep(candidates, takes(category))) < len(candidates) {
				return nil
			}
		}
		isPreferred := func(c candidate) bool { return c.params[i].Preferred() }
		if fitting = keep(fitting, takes(category)); slices.ContainsFunc(keep(candidates, takes(category)), isPreferred) {
			fitting = keep(fitting, isPreferred)
		}
	}
	return fitting
}

func categoryOf(t types.Type) types.Category {
	if t.Polymorphic() {
		return types.CategoryPseudo
	}
	return t.Category()
}

// accepts reports whether args convert implicitly to params.
func (b *binder) accepts(params, args []types.Type) bool {
	polymorphic := false
	for i, param := range params {
		if param.Polymorphic() {
			polymorphic = true
		} else if !b.castable(args[i], param, function.Implicit) {
			return false
		}
	}
	if !polymorphic {
		return true
	}
	_, ok := b.deduce(params, args)
	return ok
}

// deduction is what the polymorphic types of a signature stand for in one call.
type deduction struct{ element, compatible types.Type }

func (b *binder) deduce(params, args []types.Type) (deduction, bool) {
	var d deduction
	var compatibles []plan.Expr
	var scalarElement, scalarCompatible, wantsEnum bool
	for i, param := range params {
		if !param.Polymorphic() || param.Kind == types.KindAny {
			continue
		}
		arg, isCompatible := args[i], param.Element().Is(types.KindAnyCompatible)
		if param.IsArray() || param.Kind == types.KindAnyNonArray {
			scalarElement, scalarCompatible = scalarElement || !isCompatible, scalarCompatible || isCompatible
		}
		wantsEnum = wantsEnum || param.Is(types.KindAnyEnum)
		if arg.Is(types.KindUnknown) {
			continue
		}
		if param.IsArray() {
			if !arg.IsArray() {
				return d, false
			}
			arg = arg.Element()
		}
		switch {
		case isCompatible:
			compatibles = append(compatibles, plan.Null(arg))
		case d.element.Is(types.KindUnknown):
			d.element = bare(arg)
		case !sameKind(d.element, arg):
			return d, false
		}
	}
	var misfit plan.Expr
	d.compatible, misfit = b.commonKind(compatibles)
	nestsArrays := scalarElement && d.element.IsArray() || scalarCompatible && d.compatible.IsArray()
	return d, misfit == nil && !nestsArrays && (!wantsEnum || d.element.Is(types.KindEnum)) &&
		!slices.ContainsFunc(compatibles, func(e plan.Expr) bool { return !b.castable(e.Type(), d.compatible, function.Implicit) })
}

// apply returns t with its polymorphic types replaced.
func (d deduction) apply(t types.Type) types.Type {
	actual := d.element
	switch {
	case t.UserOID() != 0:
		return t
	case len(t.Fields()) > 0:
		return types.RecordOf(mapSlice(t.Fields(), func(f types.Field) types.Field {
			return types.Field{Name: f.Name, Type: d.apply(f.Type)}
		})...)
	case !t.Polymorphic():
		return t
	case t.Element().Is(types.KindAnyCompatible):
		actual = d.compatible
	}
	if t.IsArray() {
		return types.ArrayOf(actual)
	}
	return actual
}

// resolved is a call whose function is chosen and whose arguments are converted.
type resolved struct {
	f      *function.Func
	args   []plan.Expr
	result types.Type
}

func (r resolved) call() plan.Expr {
	if r.f == nil {
		return invalid()
	}
	return &plan.Call{Func: r.f, Args: r.args, T: r.result}
}

// arrange puts the arguments in the function's order, and adds the defaults.
func (c candidate) arrange(args []plan.Expr) ([]plan.Expr, []types.Type) {
	if c.positions == nil && len(args) >= len(c.f.Args) {
		return slices.Clone(args), slices.Clone(c.params)
	}
	all := make([]plan.Expr, len(c.f.Args))
	for i, value := range c.f.Defaults {
		all[len(all)-len(c.f.Defaults)+i] = &plan.Const{T: types.Unknown, Value: types.TextValue(value)}
	}
	for i, arg := range args {
		if c.positions != nil {
			i = c.positions[i]
		}
		all[i] = arg
	}
	return all, slices.Clone(c.f.Args)
}

// instantiate converts args for the chosen candidate. Its result has no function if that fails.
func (b *binder) instantiate(c candidate, given []plan.Expr, at int32) resolved {
	args, params := c.arrange(given)
	b.adoptElementDomain(args, params)
	d, _ := b.deduce(params, typesOf(args))
	for i, param := range params {
		switch arg := args[i]; {
		case param.Kind == types.KindAny && c.f.Name == "pg_typeof" && isConstant(arg):
			params[i] = arg.Type()
		case param.Kind == types.KindAny:
			args[i] = b.typed(arg)
			params[i] = args[i].Type().Dynamic()
		case d.apply(param).Element().Is(types.KindUnknown):
			b.fail(nowhere, pgerror.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
		default:
			params[i] = d.apply(param)
		}
	}
	result := d.apply(c.f.Result)
	if result.Is(types.KindJSONB) && c.f.Result.Polymorphic() {
		result = resultShape(c.params, given)
	}
	if c.f.Resolve != nil && b.err == nil {
		for i := range params {
			params[i] = naturalType(args[i], params[i])
		}
		var err error
		if params, result, err = c.f.Resolve(params); err != nil {
			b.report(err, at)
		}
	}
	if b.err != nil {
		return resolved{}
	}
	for i := range args {
		args[i] = b.fit(args[i], params[i])
	}
	if c.f.Refine != nil {
		if last, ok := args[len(args)-1].(*plan.Const); ok && !last.Value.Null {
			result = c.f.Refine(params, last.Value)
		}
	}
	return b.inLanguage(resolved{b.collated(c.f, args, at), args, result.WithTypmod(-1)})
}
