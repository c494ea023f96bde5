package pgcatalog

import (
	"slices"
	"strings"
	"unicode"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// firstProcOID starts a range of OIDs that no system table or type has.
const firstProcOID = 6400

// proc is a row of pg_proc.
type proc struct {
	oid uint32
	*function.Func
}

// listProcs returns, by name, the functions that SQL can call by name and
// those that pg_type refers to.
func listProcs(table *function.Table) []proc {
	var funcs []*function.Func
	for f := range table.All() {
		notPlain := func(r rune) bool { return r != '_' && !unicode.IsLower(r) && !unicode.IsDigit(r) }
		if !strings.ContainsFunc(f.Name, notPlain) {
			funcs = append(funcs, f)
		}
	}
	listed := map[string]bool{}
	for _, t := range allTypes() {
		for _, io := range ioColumns {
			if name := ioName(t, io[1]); !listed[name] && table.Named(name) == nil {
				listed[name] = true
				funcs = append(funcs, &function.Func{Name: name, Result: types.Void})
			}
		}
	}
	slices.SortStableFunc(funcs, func(a, b *function.Func) int { return strings.Compare(a.Name, b.Name) })
	procs := make([]proc, len(funcs))
	for i, f := range funcs {
		procs[i] = proc{uint32(firstProcOID + i), f}
	}
	return procs
}

func (m *model) procsNamed(name string) []proc {
	procs := m.procs()
	first, _ := slices.BinarySearchFunc(procs, name, func(p proc, name string) int { return strings.Compare(p.Name, name) })
	end := first
	for end < len(procs) && procs[end].Name == name {
		end++
	}
	return procs[first:end]
}

func (m *model) procByOID(oid uint32) (proc, bool) {
	if procs, i := m.procs(), int(oid)-firstProcOID; i >= 0 && i < len(procs) {
		return procs[i], true
	}
	return proc{}, false
}

// reference returns p as a regproc.
func (p proc) reference() types.Value { return types.ObjectValue(p.oid, p.Name) }

func (p proc) kind() string {
	switch {
	case p.Aggregate != nil:
		return "a"
	case p.Window:
		return "w"
	}
	return "f"
}

// signature returns p as a regprocedure shows it.
func (p proc) signature() string {
	return p.Name + "(" + strings.Join(each(p.Args, types.Type.String), ",") + ")"
}

// arguments returns p's parameters as CREATE FUNCTION spells them.
func (p proc) arguments() string {
	words := each(p.Args, types.Type.String)
	for i, name := range p.ArgNames[:min(len(p.ArgNames), len(words))] {
		words[i] = strings.TrimSpace(name + " " + words[i])
	}
	if p.Variadic {
		words[len(words)-1] = "VARIADIC " + words[len(words)-1]
	}
	return strings.Join(words, ", ")
}

func (p proc) result() string { return either(p.Set != nil, "SETOF ", "") + p.Result.String() }

func (m *model) procRows(add func(row)) {
	for _, p := range m.procs() {
		r := row{
			"oid": number(p.oid), "proname": str(p.Name), "prosrc": str(p.Name), "prokind": str(p.kind()),
			"pronamespace": number(pgCatalogOID), "proowner": number(ownerOID), "prolang": number(internalLangOID),
			"procost": types.FloatValue(1), "prorows": types.FloatValue(either(p.Set != nil, 1000.0, 0)),
			"proisstrict": truth(!p.CalledOnNull && p.kind() == "f"), "proretset": truth(p.Set != nil),
			"provolatile": str([...]string{"i", "s", "v"}[p.Volatility]), "proparallel": str(either(p.Local, "r", "s")),
			"pronargs": number(len(p.Args)), "pronargdefaults": number(len(p.Defaults)), "proargnames": arrayOrNull(p.ArgNames, str),
			"prorettype":  number(p.Result.OID()),
			"proargtypes": vector(each(p.Args, func(t types.Type) types.Value { return number(t.OID()) })...),
		}
		if p.Variadic {
			r["provariadic"] = number(p.Args[len(p.Args)-1].OID())
		}
		add(r)
	}
	m.functionRows(add)
}

func (m *model) aggregateRows(add func(row)) {
	for _, p := range m.procs() {
		if a := p.Aggregate; a != nil {
			add(row{"aggfnoid": p.reference(), "aggkind": str(either(a.WithinGroup, "o", "n")), "aggnumdirectargs": number(a.DirectArgs)})
		}
	}
}
