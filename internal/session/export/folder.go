package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/files/layout"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// successMarker is what other tools look for in a complete folder.
	successMarker = "_SUCCESS"
	// writerPrefix starts the name of the sign that each writer has while it works.
	writerPrefix = "_WRITING-"
	// undoTime bounds the removal of a failed statement's files.
	undoTime = 30 * time.Second
)

// Mode says what becomes of the files that a folder already has.
type Mode uint8

// The modes.
const (
	Fresh Mode = iota // there must be none
	Append
	Overwrite
)

// Folder is a destination of many files.
type Folder struct {
	Store    objstore.Store
	Path     string
	Encoding Encoding
	// PartitionBy has the positions of the columns that become key=value folders.
	PartitionBy []int
	Mode        Mode
	// StoreOptions are those that Store was resolved with.
	StoreOptions map[string]string

	before *contents
	lease  time.Duration
}

// Runner runs a plan, and hands its batches to out one at a time.
type Runner func(ctx context.Context, q plan.Query, out func(*vector.Batch) error) error

// Observe notes what the folder holds. It comes before the query is bound, because
// that may read the folder, and an overwrite must not replace rows that it has not seen.
func (f *Folder) Observe(ctx context.Context) (err error) {
	f.lease = cmp.Or(f.lease, leaseTime)
	if err := listing.CheckAncestors(ctx, f.Store, objstore.Join(f.Path, successMarker)); err != nil {
		return err
	}
	f.before, err = f.survey(ctx)
	return err
}

// Write stores a query's rows, and returns their number. If it fails, the
// folder is as it was, or else is left marked for the next job to recover.
func (f *Folder) Write(ctx context.Context, env *function.Env, q plan.Query, run Runner) (rows int64, err error) {
	if err := f.checkKeys(); err != nil {
		return 0, err
	}
	j := &job{Folder: f, written: map[string]bool{}}
	err = j.do(ctx, func() error {
		q, target := j.plan(env, q)
		err := run(ctx, q, func(receipts *vector.Batch) error {
			for i := range receipts.Rows {
				j.written[receipts.Columns[0].Value(i).Clone().S] = true
				rows += receipts.Columns[1].Value(i).N
			}
			return nil
		})
		if err == nil && rows == 0 && len(f.PartitionBy) == 0 && (f.Mode == Overwrite || !j.hadFiles) {
			return j.writeEmpty(ctx, env, target)
		}
		return err
	})
	return rows, err
}

// checkKeys refuses a key that has the name of another column, in any letter case,
// since readers would put the key's value in that column.
func (f *Folder) checkKeys() error {
	if len(f.PartitionBy) == 0 {
		return nil
	}
	columns := slices.Clone(f.Encoding.Columns)
	for _, key := range f.PartitionBy {
		for i := range columns {
			if strings.EqualFold(columns[i].Name, columns[key].Name) {
				columns[i].Name = columns[key].Name
			}
		}
	}
	return checkNames(columns)
}

// job is one statement's writing to a folder.
type job struct {
	*Folder
	claim
	written map[string]bool
	// What the folder was like before.
	hadFiles, wasSuccess bool
}

// do claims the folder, and commits the files that write adds to it.
func (j *job) do(ctx context.Context, write func() error) error {
	// A folder that will be refused is not marked, even for a moment.
	if len(j.before.claims) == 0 {
		if err := j.checkContents(j.before); err != nil {
			return err
		}
	}
	found, err := j.acquire(ctx)
	if err != nil {
		return err
	}
	stopHeartbeat := j.keepAlive(ctx, j.lease/heartbeatsInLease)
	var proposal outcome
	if err = j.begin(ctx, found); err == nil {
		err = write()
	}
	if err == nil {
		proposal, err = j.prepare(ctx)
	}
	// It is too late to cancel: the job is now either finished or undone.
	ctx = context.WithoutCancel(ctx)
	committed, settleErr := j.settle(ctx, proposal)
	stopHeartbeat()
	if settleErr == nil {
		settleErr = j.release(ctx)
	}
	switch {
	case committed && settleErr != nil:
		return fmt.Errorf("the rows are written, but folder \"%s\" stays incomplete until the next COPY to it: %w",
			j.Path, settleErr)
	case committed:
		return nil
	case settleErr == nil && j.wasSuccess:
		j.restoreSuccess(ctx)
	}
	return cmp.Or(err, settleErr, j.errLost())
}

// restoreSuccess puts back the marker that a failed job removed, unless another job is at work.
func (j *job) restoreSuccess(ctx context.Context) {
	_, err := j.Store.Stat(ctx, objstore.StatRequest{Path: j.child(layout.IncompleteMarker)})
	if errors.Is(err, fs.ErrNotExist) {
		_ = j.Store.Put(ctx, objstore.PutRequest{Path: j.child(successMarker)}) // the statement has an error already
	}
}

func (j *job) relative(file string) string {
	return strings.TrimPrefix(file, objstore.Join(j.Path, ""))
}

// checkContents refuses a folder whose files do not suit the mode.
func (j *job) checkContents(found *contents) error {
	if err := j.checkUnclaimed(found); err != nil || j.Mode == Append {
		return err
	}
	seen := make(map[string]bool, len(j.before.data))
	for _, file := range j.before.data {
		seen[file] = true
	}
	for _, file := range found.live() {
		switch {
		case j.id != "" && j.owns(file):
		case j.Mode == Fresh:
			return pgerror.New(pgerror.DuplicateFile, "folder \"%s\" is not empty", j.Path).
				WithHint("Use the option OVERWRITE or APPEND.")
		case !outputPattern.MatchString(j.relative(file)):
			return pgerror.New(pgerror.DuplicateFile,
				"cannot overwrite folder \"%s\": it holds \"%s\", which COPY did not write", j.Path, file)
		case !seen[file]:
			return pgerror.New(pgerror.ObjectInUse,
				"cannot overwrite folder \"%s\": another COPY has written it since this one began", j.Path).
				WithHint("Run the statement again.")
		}
	}
	return nil
}

// begin tells other tools that the folder is not complete.
func (j *job) begin(ctx context.Context, found *contents) error {
	if err := j.checkContents(found); err != nil {
		return err
	}
	j.hadFiles = len(found.live()) > 0
	_, err := j.Store.Stat(ctx, objstore.StatRequest{Path: j.child(successMarker)})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	j.wasSuccess = true
	return j.Store.Delete(ctx, objstore.DeleteRequest{Path: j.child(successMarker)})
}

// writeEmpty leaves a file without rows, so that the columns can be read back.
func (j *job) writeEmpty(ctx context.Context, env *function.Env, t Target) error {
	w := t.newWriter(ctx, env, j.Store)
	defer w.Abort()
	if err := w.start(j.Path); err != nil {
		return err
	}
	j.written[w.path] = true
	return w.end()
}

// prepare returns the commit to propose. It lists the folder before the job is
// known to hold it still, so what it replaces cannot be a later job's.
func (j *job) prepare(ctx context.Context) (outcome, error) {
	found, err := j.survey(ctx)
	if err == nil {
		err = j.check(ctx)
	}
	if err == nil {
		err = j.checkContents(found)
	}
	if err == nil {
		err = j.abandonLostWriters(ctx, found.signs)
	}
	if err != nil {
		return outcome{}, err
	}
	replaced := slices.Concat(found.signs, found.unclaimed)
	for _, file := range found.data {
		unwanted := j.Mode == Overwrite || j.owns(file) || layout.IsAbandoned(file, found.abandoned)
		if unwanted && !j.written[file] && outputPattern.MatchString(j.relative(file)) {
			replaced = append(replaced, file)
		}
	}
	for i, file := range replaced {
		replaced[i] = j.relative(file)
	}
	return outcome{Commit: true, Replaced: replaced}, nil
}

// abandonLostWriters disowns the writers of attempts that were lost with their nodes.
func (j *job) abandonLostWriters(ctx context.Context, signs []string) error {
	for _, sign := range signs {
		prefix := layout.PartPrefix + strings.TrimPrefix(path.Base(sign), writerPrefix)
		lost := j.owns(sign)
		for file := range j.written {
			lost = lost && !strings.HasPrefix(path.Base(file), prefix)
		}
		if !lost {
			continue
		}
		if err := j.abandon(ctx, prefix); err != nil {
			return err
		}
	}
	return nil
}

// settle decides the job's outcome and carries it out. After an error, the claim must stay.
func (j *job) settle(ctx context.Context, proposal outcome) (committed bool, err error) {
	decided, err := j.decide(ctx, proposal)
	if err != nil {
		// The proposal may or may not have been stored. An abort finds out which.
		decided, err = j.decide(ctx, outcome{})
	}
	switch {
	case err != nil && proposal.Commit:
		return false, fmt.Errorf("it is not known whether the rows were written to folder \"%s\": %w", j.Path, err)
	case err != nil:
		return false, err
	case decided == nil && proposal.Commit:
		return j.learnOutcome(ctx)
	case decided == nil:
		return false, j.removeFiles(ctx)
	case decided.Commit:
		return true, j.finishCommit(ctx, decided)
	}
	return false, j.undo(ctx)
}

// learnOutcome finds how a rival has settled the job's claim, which is by abandoning its files if it aborted.
func (j *job) learnOutcome(ctx context.Context) (committed bool, err error) {
	record, err := lookUp(ctx, j.Store, j.abandonedRecord(layout.PartPrefix+j.id))
	if err != nil {
		return false, err
	}
	if record == nil {
		return true, nil
	}
	return false, j.removeFiles(ctx)
}

// undo puts the folder back as it was.
func (j *job) undo(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, undoTime)
	defer cancel()
	if j.awaitWriters(ctx) != nil {
		if err := j.abandon(ctx, layout.PartPrefix+j.id); err != nil {
			return err
		}
	}
	return j.removeFiles(ctx)
}

// awaitWriters returns once the job's writers on other nodes have stopped too.
func (j *job) awaitWriters(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, j.lease)
	defer cancel()
	for {
		children, err := j.Store.List(ctx, objstore.ListRequest{Path: j.Path})
		working := slices.ContainsFunc(children, func(o objstore.Object) bool {
			return strings.HasPrefix(path.Base(o.Path), writerPrefix+j.id)
		})
		if err != nil || !working {
			return err
		}
		if err := pause(ctx, backoffStep); err != nil {
			return err
		}
	}
}
