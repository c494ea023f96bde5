package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dfd-sql/dfd/internal/s3mock"
)

// startExporter starts a server that shares nothing with others but the disk and the S3 mock.
func startExporter(t *testing.T) *process {
	cmd := command(t, t.TempDir(), "--threads", "2")
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "AWS_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	p := launch(t, cmd)
	p.keepLog(t, "a server")
	return p
}

// rivalCopy writes one row, which holds a tag, into each of two partitions or into the first alone.
type rivalCopy struct {
	option        string
	intoPartition bool
}

func (c rivalCopy) sql(folder, tag string) string {
	if c.intoPartition {
		return fmt.Sprintf("COPY (SELECT '%s' AS tag) TO '%s/k=1/' (FORMAT parquet%s)", tag, folder, c.option)
	}
	const rows = "SELECT '%s' AS tag, k FROM generate_series(1, 2) k"
	return fmt.Sprintf("COPY ("+rows+") TO '%s' (PARTITION_BY k%s)", tag, folder, c.option)
}

// apply returns the tags in each partition after the statement.
func (c rivalCopy) apply(state [2]string, tag string) [2]string {
	for k := range state {
		switch {
		case c.intoPartition && k > 0:
		case c.option == ", APPEND":
			tags := []byte(state[k] + tag)
			slices.Sort(tags)
			state[k] = string(tags)
		default:
			state[k] = tag
		}
	}
	return state
}

func TestRivalCopiesAndTheirReadersSeeOneVersion(t *testing.T) {
	s3mock.Start(t)
	first, second := startExporter(t), startExporter(t)
	writers := [2]*pgconn.PgConn{first.connect(t), second.connect(t)}
	reader := second.connect(t)
	for _, root := range []string{t.TempDir(), "s3://" + s3mock.Bucket} {
		random := rand.New(rand.NewPCG(1, 2))
		options := []string{", OVERWRITE", ", OVERWRITE", ", APPEND", ""}
		for round := range 100 {
			copies := [2]rivalCopy{{option: ", OVERWRITE"}, {options[random.IntN(4)], random.IntN(3) == 0}}
			folder := fmt.Sprintf("%s/%d", root, round)
			raceCopies(t, writers, reader, folder, copies, random.IntN(4))
		}
	}
}

func raceCopies(t *testing.T, writers [2]*pgconn.PgConn, reader *pgconn.PgConn, folder string, copies [2]rivalCopy, way int) {
	var before [2]string
	if copies[1].option != "" {
		before = [2]string{"o", "o"}
		expect(t, writers[0], rivalCopy{}.sql(folder, "o"), "")
	}
	const tags = "coalesce(string_agg(tag, '' ORDER BY tag) FILTER (WHERE _file LIKE '%%/k=%d/%%'), '')"
	both := fmt.Sprintf("SELECT "+tags+" || ' ' || "+tags+" FROM '%s", 1, 2, folder)
	query := both + []string{"'", "/*/*.parquet'", "/k=1'", "/k=1/*.parquet'"}[way]

	var outcomes [2]string
	var writing sync.WaitGroup
	for i, tag := range []string{"a", "b"} {
		writing.Go(func() { outcomes[i] = answer(t, writers[i], copies[i].sql(folder, tag)) })
	}
	done, seen := make(chan struct{}), make(chan []string)
	go func() {
		for answers := []string(nil); ; answers = append(answers, answer(t, reader, query)) {
			select {
			case <-done:
				seen <- answers
				return
			default:
			}
		}
	}()
	writing.Wait()
	close(done)
	answers := <-seen

	// The statements that succeeded took effect in one order or the other.
	after := answer(t, writers[1], both+"'")
	for _, order := range [][2]int{{0, 1}, {1, 0}} {
		states := [][2]string{before}
		for _, i := range order {
			if outcomes[i] == "" {
				states = append(states, copies[i].apply(states[len(states)-1], "ab"[i:i+1]))
			} else if outcomes[i] != "55006" && outcomes[i] != "58P02" {
				t.Fatalf("%s: %s", copies[i].sql(folder, "x"), outcomes[i])
			}
		}
		allowed := []string{"55006", "58P01", "58030"}
		for _, state := range states {
			if way >= 2 {
				state[1] = ""
			}
			allowed = append(allowed, state[0]+" "+state[1])
		}
		last := states[len(states)-1]
		torn := slices.ContainsFunc(answers, func(got string) bool { return !slices.Contains(allowed, got) })
		if len(states) > 1 && after == last[0]+" "+last[1] && !torn {
			return
		}
	}
	t.Fatalf("%s: %+v gave %q and left %q, while %s saw %q", folder, copies, outcomes, after, query, slices.Compact(answers))
}

func TestAKilledCopyIsUndoneByTheNext(t *testing.T) {
	t.Parallel()
	doomed, survivor, folder := start(t, t.TempDir()), start(t, t.TempDir()).connect(t), t.TempDir()
	expect(t, survivor, "COPY (SELECT 1 AS n) TO '"+folder+"'", "")
	const endless = "COPY (SELECT n FROM generate_series(1, 1e15::bigint) n WHERE n %% 1000000 = 0) TO '%s' (OVERWRITE)"
	doomed.connect(t).Exec(t.Context(), fmt.Sprintf(endless, folder))
	for signs := []string(nil); len(signs) == 0; time.Sleep(time.Millisecond) {
		signs, _ = filepath.Glob(filepath.Join(folder, "_WRITING-*"))
	}
	_ = doomed.stop(syscall.SIGKILL)
	expect(t, survivor, "SELECT sum(n) FROM '"+folder+"'", "55006")
	expect(t, survivor, "COPY (SELECT 2 AS n) TO '"+folder+"' (APPEND)", "")
	expect(t, survivor, "SELECT sum(n) FROM '"+folder+"'", "3")
	if _, err := os.Stat(filepath.Join(folder, "_SUCCESS")); err != nil {
		t.Error(err)
	}
}
