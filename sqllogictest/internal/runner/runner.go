// Package runner runs sqllogictest files against any server that speaks the
// PostgreSQL protocol. A Go test uses it like this:
//
//	result, err := runner.RunFile(t.Context(), dsn, path, runner.Options{})
//	if err != nil {
//		t.Fatal(err)
//	}
//	for _, failure := range result.Failures {
//		t.Error(failure)
//	}
//
// Each file has its own connection and schema, so files may run concurrently.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sqllogictest/internal/script"
)

// DefaultTimeout limits a statement unless [Options] says otherwise.
const DefaultTimeout = 30 * time.Second

// Options adjusts a run. The zero value is ready to use.
type Options struct {
	// Timeout limits each statement.
	Timeout time.Duration
	// Setup holds statements, such as SET, to run on each new connection.
	Setup []string
	// Rewrite replaces wrong query results and wrong SQLSTATEs in the file with
	// the server's. Every other kind of failure is still reported.
	Rewrite bool
}

// An Outcome classifies a record that was run.
type Outcome string

// The outcomes.
const (
	Passed          Outcome = "passed"
	WrongAnswer     Outcome = "wrong-answer"
	UnexpectedError Outcome = "unexpected-error"
	NotSupported    Outcome = "not-supported"
	MissingError    Outcome = "missing-error"
	WrongError      Outcome = "wrong-error"
	Timeout         Outcome = "timeout"
	ConnectionLost  Outcome = "connection-lost"
)

// A Failure is a record that did not pass.
type Failure struct {
	Path    string
	Line    int
	SQL     string
	Outcome Outcome
	Detail  string
}

// String formats the failure as "path:line: outcome: detail", then the SQL.
func (f Failure) String() string {
	return fmt.Sprintf("%s:%d: %s: %s\n\t%s", f.Path, f.Line, f.Outcome, f.Detail, strings.ReplaceAll(f.SQL, "\n", "\n\t"))
}

// A Result sums up one file.
type Result struct {
	Passed    int
	Rewritten int // counted in Passed too
	Failures  []Failure
}

// Find returns the .slt and .slt.gz files under the folder root in lexical
// order, or root itself if it is a file.
func Find(root string) ([]string, error) {
	var paths []string
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && (path == root || strings.HasSuffix(strings.TrimSuffix(path, ".gz"), ".slt")) {
			paths = append(paths, path)
		}
		return err
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s holds no .slt files", root)
	}
	return paths, err
}

// RunFile runs the file at path on the server at dsn. A failing record does not
// stop the file. An error means that the file could not be read, run to its end
// or cleaned up after; the result then covers the records that did run.
func RunFile(ctx context.Context, dsn, path string, opts Options) (result Result, err error) {
	file, err := script.Load(path)
	if err != nil {
		return result, err
	}
	s, err := openSession(ctx, dsn, cmp.Or(opts.Timeout, DefaultTimeout), opts.Setup)
	if err != nil {
		return result, fmt.Errorf("%s: %w", path, err)
	}
	defer func() {
		if closeErr := s.close(context.WithoutCancel(ctx)); err == nil && closeErr != nil {
			err = fmt.Errorf("%s: %w", path, closeErr)
		}
	}()
	for _, r := range file.Records {
		if err := s.ensureConnected(ctx); err != nil {
			return result, fmt.Errorf("%s:%d: %w", path, r.Line, err)
		}
		got := s.ask(ctx, r.SQL, r.Types)
		if ctx.Err() != nil {
			return result, ctx.Err()
		}
		switch outcome, detail := judge(r, got); {
		case outcome == Passed:
			result.Passed++
		case opts.Rewrite && rewrite(file, r, got, outcome):
			result.Passed++
			result.Rewritten++
		default:
			result.Failures = append(result.Failures, Failure{path, r.Line, r.SQL, outcome, detail})
		}
	}
	if result.Rewritten > 0 {
		return result, file.Save(path)
	}
	return result, nil
}

// judge classifies the reply to a record, and explains a failure.
func judge(r script.Record, got reply) (Outcome, string) {
	switch {
	case got.err != nil:
		return judgeError(r, got), got.err.Error()
	case r.Kind == script.StatementError:
		return MissingError, "the statement succeeded"
	case r.Kind == script.StatementOK:
		return Passed, ""
	case got.columns != len(r.Types):
		return WrongAnswer, fmt.Sprintf("got %d columns, want %d", got.columns, len(r.Types))
	}
	if err := r.Check(got.rows); err != nil {
		return WrongAnswer, err.Error()
	}
	return Passed, ""
}

func judgeError(r script.Record, got reply) Outcome {
	const unsupported = string(pgerror.FeatureNotSupported)
	switch code := sqlState(got.err); {
	case errors.Is(got.err, context.DeadlineExceeded):
		return Timeout
	case code == "" || got.disconnected:
		return ConnectionLost
	case code == r.Code:
		return Passed
	case code == unsupported:
		return NotSupported
	case r.Kind != script.StatementError:
		return UnexpectedError
	case r.Code == "":
		return Passed
	}
	return WrongError
}

// rewrite makes the record expect the reply, and reports whether it could.
func rewrite(file *script.Script, r script.Record, got reply, outcome Outcome) bool {
	switch {
	case outcome == WrongAnswer && got.columns == len(r.Types):
		file.ExpectRows(r, got.rows)
	case outcome == WrongError:
		file.ExpectError(r, sqlState(got.err))
	default:
		return false
	}
	return true
}

// sqlState returns the code of an error that the server sent, or "".
func sqlState(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}
