package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/sql"
)

var repository = os.DirFS("../..")

func manualPage(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func manualPages() []string {
	pages, _ := fs.Glob(repository, "docs/*.md") // the pattern is valid
	return append(pages, "README.md", "CONTRIBUTING.md", "CHANGELOG.md")
}

var (
	sqlBlock     = regexp.MustCompile("(?ms)^ *```sql\n(.*?)^ *```")
	statementEnd = regexp.MustCompile(`(?m);[ \t]*(?:--.*?(?:fails with (\w{5}).*)?)?$|\z`)
)

// CONTRIBUTING.md describes what a page's SQL may rely on.
func TestManualHasSQLThatRuns(t *testing.T) {
	shop := t.TempDir()
	writeShop := sync.OnceValues(exec.CommandContext(t.Context(), "go", "run", "../../internal/cmd/sample", shop).CombinedOutput)
	for _, page := range manualPages() {
		blocks := sqlBlock.FindAllStringSubmatch(manualPage(t, page), -1)
		if blocks == nil {
			continue
		}
		t.Run(page, func(t *testing.T) {
			if said, err := writeShop(); err != nil {
				t.Fatalf("%v: %s", err, said)
			}
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS("../../docs/testdata")); err != nil {
				t.Fatal(err)
			}
			conn := start(t, dir, shop).connect(t)
			if setup, err := os.ReadFile(filepath.Join(dir, strings.TrimSuffix(path.Base(page), ".md")+".sql")); err == nil {
				runExample(t, conn, dir, string(setup))
			}
			for _, block := range blocks {
				runExample(t, conn, dir, block[1])
			}
		})
	}
}

func runExample(t *testing.T, conn *pgconn.PgConn, dir, example string) {
	if strings.Contains(example, "://") { // it would reach for another machine
		if _, err := sql.Parse(example); err != nil {
			t.Errorf("%s\ndoes not parse: %v", example, err)
		}
		return
	}
	example = strings.ReplaceAll(example, "'/data/", "'"+dir+"/data/")
	from := 0
	for _, end := range statementEnd.FindAllStringSubmatchIndex(example, -1) {
		statement, want, got := example[from:end[1]], "", ""
		if from = end[1]; end[2] >= 0 {
			want = example[end[2]:end[3]]
		}
		_, err := conn.Exec(t.Context(), statement).ReadAll()
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
			got = failure.Code
		}
		if got != want || want == "" && err != nil {
			t.Errorf("%s\ngot the error %v", strings.TrimSpace(statement), err)
		}
	}
}

func TestManualListsEveryFlagAndSetting(t *testing.T) {
	page := manualPage(t, "docs/configuration.md")
	parser, err := newParser(&flags{})
	if err != nil {
		t.Fatal(err)
	}
	known := map[string]*kong.Flag{}
	for _, flag := range parser.Model.Flags {
		if known[flag.Name] = flag; !flag.Hidden && !regexp.MustCompile("`--"+flag.Name+"[` ]").MatchString(page) {
			t.Errorf("docs/configuration.md lacks --%s", flag.Name)
		}
	}
	for _, match := range regexp.MustCompile("`--([a-z-]+)").FindAllStringSubmatch(page, -1) {
		if known[match[1]] == nil {
			t.Errorf("docs/configuration.md has --%s, which is no flag", match[1])
		}
	}
	listed := regexp.MustCompile("`([\\w.]+\\*?)`").FindAllStringSubmatch(page, -1)
	for setting := range settings.All() {
		if !slices.ContainsFunc(listed, func(pattern []string) bool { matches, _ := path.Match(pattern[1], setting.Name); return matches }) {
			t.Errorf("docs/configuration.md lacks the setting %s", setting.Name)
		}
	}
}

func TestManualIsIndexedAndItsLinksResolve(t *testing.T) {
	index := manualPage(t, "docs/README.md")
	link, notInAnchor := regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`), regexp.MustCompile(`[^\w \n#-]`)
	for _, page := range manualPages() {
		if name := path.Base(page); path.Dir(page) == "docs" && name != "README.md" && !strings.Contains(index, "("+name+")") {
			t.Errorf("docs/README.md does not list %s", name)
		}
		for _, match := range link.FindAllStringSubmatch(manualPage(t, page), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = path.Join(path.Dir(page), match[1])
			}
			_, err := fs.Stat(repository, target)
			if err == nil && anchor != "" {
				headings := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(manualPage(t, target)), ""), " ", "-")
				if !strings.Contains(headings, "#-"+anchor+"\n") {
					err = errors.New("there is no such heading")
				}
			}
			if err != nil {
				t.Errorf("%s links to %s: %v", page, match[0][1:], err)
			}
		}
	}
}
