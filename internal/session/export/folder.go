package export

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/files"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// filePrefix starts the name of every file of rows, and successMarker is what
	// other tools look for in a complete folder.
	filePrefix    = "part-"
	successMarker = "_SUCCESS"
	// writerPrefix starts the name of the marker that each writer has while it works.
	writerPrefix = "_WRITING-"
	// undoTime bounds the removal of a failed statement's files.
	undoTime        = 30 * time.Second
	parallelDeletes = 16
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
}

// Runner runs a plan, and hands its batches to out one at a time.
type Runner func(ctx context.Context, q plan.Query, out func(*vector.Batch) error) error

// Write stores a query's rows, and returns their number. If it fails, the
// folder is as it was, or else is left marked as incomplete.
func (f *Folder) Write(ctx context.Context, env *function.Env, q plan.Query, run Runner) (rows int64, err error) {
	j := &job{Folder: f, id: strings.ToLower(rand.Text()[:10]), written: map[string]bool{}}
	q, target := j.plan(env, q)
	if err := j.begin(ctx); err != nil {
		return 0, err
	}
	err = run(ctx, q, func(receipts *vector.Batch) error {
		for i := range receipts.Rows {
			j.written[receipts.Columns[0].Value(i).Clone().S] = true
			rows += receipts.Columns[1].Value(i).N
		}
		return nil
	})
	if err == nil && rows == 0 && len(f.PartitionBy) == 0 && (f.Mode == Overwrite || !j.hadFiles) {
		err = j.writeEmpty(ctx, env, target)
	}
	if err == nil {
		err = checkClaim(ctx, f.Store, f.Path, j.id)
	}
	if err != nil {
		j.undo(ctx)
		return 0, err
	}
	// Old files are about to go, so it is too late to cancel.
	return rows, j.finish(context.WithoutCancel(ctx))
}

// job is one statement's writing to a folder.
type job struct {
	*Folder
	// id is in the marker, and in the names of the job's files.
	id      string
	written map[string]bool
	// What the folder was like before.
	hadFiles, wasIncomplete, wasSuccess bool
}

func (j *job) child(name string) string { return objstore.Join(j.Path, name) }

func (j *job) owns(file string) bool { return strings.HasPrefix(path.Base(file), filePrefix+j.id) }

// outputPattern matches the path, within its folder, of a file that a job could have written.
var outputPattern = regexp.MustCompile(`^([^/]+=[^/]*/)*` + filePrefix + `[^/]*$`)

// replaces reports whether a file may be deleted to overwrite the folder.
func (j *job) replaces(file string) bool {
	return outputPattern.MatchString(strings.TrimPrefix(file, j.child("")))
}

// begin marks the folder as incomplete, which also keeps other writers out.
func (j *job) begin(ctx context.Context) error {
	found, err := dataFiles(ctx, j.Store, j.Path)
	if err != nil {
		return err
	}
	foreign := slices.IndexFunc(found, func(file string) bool { return !j.replaces(file) })
	if j.hadFiles = len(found) > 0; j.hadFiles && j.Mode == Fresh {
		return pgerror.New(pgerror.DuplicateFile, "folder \"%s\" is not empty", j.Path).WithHint("Use the option OVERWRITE or APPEND.")
	} else if foreign >= 0 && j.Mode == Overwrite {
		return pgerror.New(pgerror.DuplicateFile, "cannot overwrite folder \"%s\": it holds \"%s\", which COPY did not write", j.Path, found[foreign])
	}
	marker := objstore.PutRequest{Path: j.child(files.IncompleteMarker), Data: []byte(j.id), IfAbsent: true}
	err = j.Store.Put(ctx, marker)
	if j.wasIncomplete = errors.Is(err, fs.ErrExist); j.wasIncomplete && j.Mode != Overwrite {
		return files.Incomplete(j.Path)
	} else if j.wasIncomplete {
		marker.IfAbsent = false
		err = j.Store.Put(ctx, marker)
	}
	if err == nil {
		if _, err = j.Store.Stat(ctx, objstore.StatRequest{Path: j.child(successMarker)}); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	if j.wasSuccess = err == nil; j.wasSuccess {
		err = j.Store.Delete(ctx, objstore.DeleteRequest{Path: j.child(successMarker)})
	}
	if err != nil {
		j.undo(ctx)
	}
	return err
}

// checkClaim makes sure that a folder is still being written by a job.
func checkClaim(ctx context.Context, store objstore.Store, folder, id string) error {
	holder, err := objstore.Get(ctx, store, objstore.Join(folder, files.IncompleteMarker))
	if errors.Is(err, fs.ErrNotExist) || err == nil && string(holder) != id {
		return pgerror.New(pgerror.ObjectInUse, "folder \"%s\" is no longer this statement's to write", folder).
			WithDetail("Another COPY has overwritten it, or it is a local folder that not every node shares.")
	}
	return err
}

// writeEmpty leaves a file without rows, so that the columns can be read back.
func (j *job) writeEmpty(ctx context.Context, env *function.Env, t Target) error {
	w := &writer{Target: t, ctx: ctx, env: env, store: j.Store}
	defer w.Abort()
	if err := w.start(j.Path); err != nil {
		return err
	}
	j.written[w.path] = true
	return w.end()
}

// finish removes what is replaced, and what attempts that were lost have left.
func (j *job) finish(ctx context.Context) error {
	err := j.remove(ctx, func(file string) bool {
		return !j.written[file] && (j.owns(file) || j.Mode == Overwrite && j.replaces(file))
	})
	signs, listErr := j.writerSigns(ctx, "")
	for _, sign := range signs {
		err = cmp.Or(err, j.Store.Delete(ctx, objstore.DeleteRequest{Path: sign}))
	}
	if err = cmp.Or(err, listErr); err != nil {
		return err
	}
	return j.release(ctx, true)
}

func (j *job) release(ctx context.Context, success bool) error {
	if success {
		if err := j.Store.Put(ctx, objstore.PutRequest{Path: j.child(successMarker)}); err != nil {
			return err
		}
	}
	return j.Store.Delete(ctx, objstore.DeleteRequest{Path: j.child(files.IncompleteMarker)})
}

// undo puts the folder back as it was. If it cannot, the marker stays.
func (j *job) undo(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTime)
	defer cancel()
	undoing := j.id + " undoing"
	err := checkClaim(ctx, j.Store, j.Path, j.id)
	if err == nil {
		err = j.Store.Put(ctx, objstore.PutRequest{Path: j.child(files.IncompleteMarker), Data: []byte(undoing)})
	}
	if err == nil {
		err = j.awaitWriters(ctx)
	}
	if j.remove(ctx, j.owns) == nil && err == nil && !j.wasIncomplete && checkClaim(ctx, j.Store, j.Path, undoing) == nil {
		_ = j.release(ctx, j.wasSuccess) // the statement has an error already
	}
}

// awaitWriters returns once the job's writers on other nodes have stopped too.
func (j *job) awaitWriters(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, undoTime/3)
	defer cancel()
	for ctx.Err() == nil {
		if signs, err := j.writerSigns(ctx, j.id); err != nil || len(signs) == 0 {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
	return ctx.Err()
}

// writerSigns returns the markers of one job's writers, or of all if id is empty.
func (j *job) writerSigns(ctx context.Context, id string) (signs []string, err error) {
	children, err := j.Store.List(ctx, objstore.ListRequest{Path: j.Path})
	for _, child := range children {
		if strings.HasPrefix(path.Base(child.Path), writerPrefix+id) {
			signs = append(signs, child.Path)
		}
	}
	return signs, err
}

func (j *job) remove(ctx context.Context, chosen func(file string) bool) error {
	found, err := dataFiles(ctx, j.Store, j.Path)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(parallelDeletes)
	for _, file := range found {
		if chosen(file) {
			group.Go(func() error { return j.Store.Delete(ctx, objstore.DeleteRequest{Path: file}) })
		}
	}
	return group.Wait()
}

// dataFiles returns the files below a folder, but for hidden ones and markers.
func dataFiles(ctx context.Context, store objstore.Store, folder string) (found []string, err error) {
	list := store.List
	if tree, ok := store.(objstore.TreeLister); ok {
		list = tree.ListTree
	}
	children, err := list(ctx, objstore.ListRequest{Path: folder})
	for _, child := range children {
		switch name := path.Base(child.Path); {
		case child.Folder:
			below, err := dataFiles(ctx, store, child.Path)
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		case name[0] != '.' && name[0] != '_':
			found = append(found, child.Path)
		}
	}
	return found, err
}
