package main

import (
	"os"
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/builtin"
)

func TestPageIsCurrent(t *testing.T) {
	written, err := os.ReadFile("../../../../docs/functions.md")
	if err != nil {
		t.Fatal(err)
	}
	if string(written) != page(builtin.Table()) {
		t.Error("docs/functions.md is out of date: run go generate ./internal/function/builtin")
	}
}

func TestEveryFunctionIsDescribed(t *testing.T) {
	table := builtin.Table()
	for f := range table.All() {
		if callable(f) && !slices.ContainsFunc(table.Named(f.Name), func(f *function.Func) bool { return f.Doc != "" }) {
			t.Errorf("no overload of %s has a Doc", f.Name)
		}
	}
}
