package layering

import (
	"bytes"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module     = "github.com/dfd-sql/dfd"
	moduleRoot = "../.."
	rootName   = "."
)

// layers lists the module's components from the top down. A component is a
// package with all those beneath it that are not listed themselves. It may
// import its own packages, and components on lower lines.
var layers = [][]string{
	{"cmd", "sqllogictest", "internal/exampledb", "internal/cmd", "internal/layering"},
	{"flightsql", "console", "sqldriver"},
	{"transport/flight", "cluster", "objstore/gcs", "objstore/azure"},
	{rootName},
	{"pgwire"},
	{"internal/door"},
	{"internal/session"},
	{"distributed", "internal/database", "internal/querylog"},
	{"sql", "planner", "internal/exec", "internal/access"},
	{"internal/catalog"},
	{"source/metrics"},
	{"internal/extension", "internal/external"},
	{"internal/table"},
	{"internal/format"},
	{"internal/eval", "internal/explain", "internal/warehouse"},
	{"internal/plan"},
	{"internal/function", "internal/conceal"},
	{"internal/vector", "internal/readahead", "internal/diskcache"},
	{"internal/types", "internal/memory", "internal/faultstore", "internal/immutable", "internal/scram", "internal/pgtree", "internal/telemetry"},
	{"source", "operator", "udf", "transport", "internal/collation", "internal/budget", "internal/charset"},
	{"objstore"},
	{"pgerror", "internal/cache", "internal/host", "internal/s3mock", "internal/restmock", "internal/testport", "internal/torture"},
}

// locate returns the component that holds a package, and its line in layers.
// Packages are named relative to the module.
func locate(pkg string) (component string, line int, ok bool) {
	for {
		if line := slices.IndexFunc(layers, func(l []string) bool { return slices.Contains(l, pkg) }); line >= 0 {
			return pkg, line, true
		}
		if pkg = path.Dir(pkg); pkg == rootName {
			return "", 0, false
		}
	}
}

// checkImport says why pkg may not import dep, if it may not. Packages in no
// layer are left to TestEveryPackageHasALayer.
func checkImport(pkg, dep string) error {
	from, fromLine, fromKnown := locate(pkg)
	to, toLine, toKnown := locate(dep)
	if fromKnown && toKnown && from != to && toLine <= fromLine {
		return fmt.Errorf("%s imports %s, but %s is not on a lower line than %s", pkg, dep, to, from)
	}
	return nil
}

// relative names a package of this module relative to it.
func relative(importPath string) (name string, inModule bool) {
	if importPath == module {
		return rootName, true
	}
	return strings.CutPrefix(importPath, module+"/")
}

// list maps each package of the module to a list field of go list, such as Imports.
func list(t *testing.T, field string) map[string][]string {
	t.Helper()
	watchSources(t)
	cmd := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "./...")
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = moduleRoot, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list: %v\n%s", err, &stderr)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		name, _ := relative(words[0])
		packages[name] = words[1:]
	}
	return packages
}

// watchSources reads the module's folders. The test cache cannot see what a
// child process reads, and would otherwise replay a pass after imports change.
func watchSources(t *testing.T) {
	t.Helper()
	err := filepath.WalkDir(moduleRoot, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && slices.Contains([]string{".git", "bin", "data", "testdata"}, d.Name()) {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryPackageHasALayer(t *testing.T) {
	for pkg := range list(t, "Imports") {
		if _, _, ok := locate(pkg); !ok {
			t.Errorf("%s is in no layer: add it to layers in internal/layering/layering_test.go, on a line above all that it imports", pkg)
		}
	}
}

func TestImportsPointDown(t *testing.T) {
	for pkg, imports := range list(t, "Imports") {
		for _, importPath := range imports {
			if dep, ok := relative(importPath); ok {
				if err := checkImport(pkg, dep); err != nil {
					t.Error(err)
				}
			}
		}
	}
}

// A program that embeds the engine, with sqldriver or without, does not pay for gRPC.
func TestEngineLinksNoGRPC(t *testing.T) {
	_, rootLine, _ := locate(rootName)
	for pkg, deps := range list(t, "Deps") {
		if _, line, ok := locate(pkg); ok && (line >= rootLine || pkg == "sqldriver") && slices.Contains(deps, "google.golang.org/grpc") {
			t.Errorf("%s links gRPC, which only the layers above the root package may; arrow-go's pqarrow and the OTLP exporters bring it in", pkg)
		}
	}
}

func TestCheckImport(t *testing.T) {
	for _, tt := range []struct {
		pkg, dep string
		allowed  bool
	}{
		{"sql/internal/bind", "internal/plan", true},
		{"internal/plan", "sql", false},
		{"sql", "planner", false},
		{"internal/exec/join", "internal/exec", true},
		{"transport/flight", "transport", true},
		{"transport/inmem", "transport/flight", false},
		{"cmd/dfd-server", rootName, true},
		{"pgwire", rootName, false},
	} {
		if err := checkImport(tt.pkg, tt.dep); (err == nil) != tt.allowed {
			t.Errorf("%s importing %s: got %v, want allowed = %t", tt.pkg, tt.dep, err, tt.allowed)
		}
	}
	if component, _, ok := locate("internal/unlisted"); ok {
		t.Errorf("an unlisted package was placed in %s", component)
	}
}
