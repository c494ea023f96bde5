// Command manual writes the page that lists the built-in functions, from the
// function table, to the file that its argument names.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/builtin"
)

const introduction = `# Functions and operators

<!-- Generated from the function table by "go generate ./internal/function/builtin". Do not edit. -->

A function that PostgreSQL 17 also has gives the same result, type and errors. Brackets mark arguments that may be left out, and
"..." one that may repeat. The comparisons, AND, OR, NOT, CASE, COALESCE, NULLIF, GREATEST, LEAST and IN are part of the language,
and so are not listed.
`

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual FILE")
	}
	if err := os.WriteFile(os.Args[1], []byte(page(builtin.Table())), 0o644); err != nil {
		log.Fatal(err)
	}
}

// entry is the overloads of one name within one section.
type entry struct {
	name             string
	signatures, docs []string
}

func page(table *function.Table) string {
	entries := map[string][]*entry{}
	for f := range table.All() {
		if !callable(f) {
			continue
		}
		list := entries[section(f)]
		if len(list) == 0 || list[len(list)-1].name != f.Name {
			list = append(list, &entry{name: f.Name})
			entries[section(f)] = list
		}
		e := list[len(list)-1]
		e.signatures = append(e.signatures, "`"+signature(f)+"`")
		if f.Doc != "" && !slices.Contains(e.docs, f.Doc) {
			e.docs = append(e.docs, f.Doc)
		}
	}
	var b strings.Builder
	b.WriteString(introduction)
	inCell := strings.NewReplacer("|", `\|`)
	for _, title := range sections {
		fmt.Fprintf(&b, "\n## %s\n\n| Name | Description | Forms |\n|---|---|---|\n", title)
		for _, e := range entries[title] {
			fmt.Fprintf(&b, "| `%s` | %s | %s |\n", inCell.Replace(e.name),
				inCell.Replace(strings.Join(e.docs, " ")), inCell.Replace(strings.Join(e.signatures, "<br>")))
		}
	}
	return b.String()
}

// callable leaves out the functions that only the binder names: no plain
// identifier has a capital, a space or a dot.
func callable(f *function.Func) bool {
	return !strings.ContainsFunc(f.Name, func(c rune) bool { return unicode.IsUpper(c) || c == ' ' || c == '.' })
}

func isOperator(f *function.Func) bool { return !strings.ContainsFunc(f.Name, unicode.IsLetter) }

var sections = [...]string{"Scalar functions", "Aggregates", "Window functions", "Set-returning functions", "Operators"}

func section(f *function.Func) string {
	switch {
	case f.Aggregate != nil:
		return sections[1]
	case f.Window:
		return sections[2]
	case f.Set != nil:
		return sections[3]
	case isOperator(f):
		return sections[4]
	}
	return sections[0]
}

func signature(f *function.Func) string {
	args := make([]string, len(f.Args))
	for i, t := range f.Args {
		if args[i] = t.String(); i < len(f.ArgNames) {
			args[i] = f.ArgNames[i] + " " + args[i]
		}
		if i >= len(args)-len(f.Defaults) {
			args[i] = "[" + args[i] + "]"
		}
	}
	if f.Variadic {
		args[len(args)-1] += "..."
	}
	call := "(" + strings.Join(args, ", ") + ")"
	if isOperator(f) {
		call = strings.Join(slices.Insert(args, len(args)-1, f.Name), " ")
	} else if a := f.Aggregate; a != nil && a.WithinGroup {
		direct := min(a.DirectArgs, len(args))
		call = "(" + strings.Join(args[:direct], ", ") + ") WITHIN GROUP (ORDER BY " + args[len(args)-1] + ")"
	}
	return call + " → " + f.Result.String()
}
