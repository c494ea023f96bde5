// Package platforms vets the code for the systems that it is not being built on.
// "go vet" would first compile every dependency for each, which takes minutes, so this works from source.
package platforms

import (
	"os"
	"slices"
	"testing"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/analysis/suite/vet"
	"golang.org/x/tools/go/packages"
)

// needsFacts reports whether an analyzer would have to run on every dependency too.
func needsFacts(a *analysis.Analyzer) bool {
	return len(a.FactTypes) > 0 || slices.ContainsFunc(a.Requires, needsFacts)
}

func TestVet(t *testing.T) {
	for system, arch := range map[string]string{"windows": "amd64", "darwin": "arm64"} {
		t.Run(system, func(t *testing.T) {
			loaded, err := packages.Load(&packages.Config{
				Context: t.Context(), Mode: packages.LoadAllSyntax | packages.NeedModule, Dir: "../..", Tests: true,
				Env: append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0"),
			}, "./...")
			if err != nil || len(loaded) == 0 {
				t.Fatalf("loaded %d packages: %v", len(loaded), err)
			}
			if packages.PrintErrors(loaded) > 0 {
				t.Fatal("the code does not compile")
			}
			graph, err := checker.Analyze(slices.DeleteFunc(slices.Clone(vet.Suite), needsFacts), loaded, nil)
			if err != nil {
				t.Fatal(err)
			}
			for _, action := range graph.Roots {
				if action.Err != nil {
					t.Errorf("%v: %v", action, action.Err)
				}
				for _, d := range action.Diagnostics {
					t.Errorf("%v: %s", action.Package.Fset.Position(d.Pos), d.Message)
				}
			}
		})
	}
}
