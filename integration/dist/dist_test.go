// Package dist tests the binaries of "make dist", away from the checkout.
package dist

import (
	"crypto/sha256"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

var emulators = map[string]string{"amd64": "qemu-x86_64-static", "arm64": "qemu-aarch64-static"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachBinaryServesFiles(t *testing.T) {
	dist := os.Getenv("DIST")
	sums, err := os.ReadFile(filepath.Join(dist, "SHA256SUMS"))
	must(t, err)
	for line := range strings.Lines(string(sums)) {
		sum, name, _ := strings.Cut(strings.TrimSpace(line), "  ")
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			program, err := os.ReadFile(filepath.Join(dist, name))
			must(t, err)
			if got := fmt.Sprintf("%x", sha256.Sum256(program)); got != sum {
				t.Errorf("its checksum is %s, not %s", got, sum)
			}
			must(t, os.WriteFile(name, program, 0o755))
			if !strings.Contains(name, "-linux-") {
				checkSystem(t, name)
				return
			}
			checkLinking(t, name)

			command := "./" + name
			if arch := strings.TrimPrefix(name, "dfd-server-linux-"); arch != runtime.GOARCH {
				command = emulators[arch] + " " + command
			}
			must(t, os.WriteFile("run", []byte("#!/bin/sh\nexec "+command+` "$@"`), 0o755))
			t.Setenv("DFD_SERVER_BINARY", "./run")
			checkServing(t)
		})
	}
}

// checkSystem is for a binary that cannot run here.
func checkSystem(t *testing.T, name string) {
	build, err := buildinfo.ReadFile(name)
	must(t, err)
	parts := strings.Split(strings.TrimSuffix(name, ".exe"), "-")
	for _, want := range []debug.BuildSetting{{Key: "GOOS", Value: parts[2]}, {Key: "GOARCH", Value: parts[3]}} {
		if !slices.Contains(build.Settings, want) {
			t.Errorf("it was not built with %v", want)
		}
	}
}

func checkLinking(t *testing.T, name string) {
	file, err := elf.Open(name)
	must(t, err)
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("it is not static")
	}
	build, err := buildinfo.ReadFile(name)
	must(t, err)
	if !slices.Contains(build.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "1"}) {
		t.Error("it lacks the C parser")
	}
}

func checkServing(t *testing.T) {
	psql := func(node *nodes.Node, sql string) string {
		out, err := exec.CommandContext(t.Context(), "psql", "-XAtc", sql, node.DSN).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", sql, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	must(t, os.Mkdir("files", 0o755))
	must(t, os.WriteFile("files/kinds.csv", []byte("kind,name\n0,even\n1,odd\n"), 0o644))
	psql(nodes.Start(t, nodes.Options{})[0], "COPY (SELECT n, n % 2 AS kind FROM generate_series(1, 10000) n) TO 'files/numbers.parquet'")

	got := psql(nodes.Start(t, nodes.Options{Args: []string{"files"}})[0], `
		SELECT name, sum(n), timestamptz '2025-07-01 12:00Z' AT TIME ZONE 'Asia/Tokyo'
		FROM numbers JOIN kinds USING (kind) WHERE n > 100 GROUP BY 1 ORDER BY 1`)
	if want := "even|25002450|2025-07-01 21:00:00\nodd|24997500|2025-07-01 21:00:00"; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
