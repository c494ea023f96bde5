package delta

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// snapshot is one version of a table. Nobody changes it.
type snapshot struct {
	// last is the file of the log that was replayed last.
	last     logFile
	protocol *protocol
	metadata *metadata
	schema   *schema
	files    []*dataFile
	// rows may be a guess.
	rows int64
}

// dataFile is a file of a snapshot. Its deletion vector has not been read.
type dataFile struct {
	table.DataFile
	deletion *deletion
}

// fileKey tells files apart. Each new deletion vector makes a file another.
type fileKey struct {
	path     string
	deletion deletionID
}

func (f *dataFile) key() fileKey {
	if f.deletion == nil {
		return fileKey{path: f.Object.Path}
	}
	return fileKey{f.Object.Path, f.deletion.deletionID}
}

func (s *snapshot) weight() int {
	weight := 1024 + 4*len(s.metadata.Schema)
	for _, f := range s.files {
		weight += int(unsafe.Sizeof(*f)) + len(f.Object.Path) + len(f.Object.Version) + 64*len(f.Partition)
		for i := range f.Stats {
			weight += int(unsafe.Sizeof(f.Stats[i])) + len(f.Stats[i].Min.S) + len(f.Stats[i].Max.S)
		}
		if f.deletion != nil {
			weight += int(unsafe.Sizeof(*f.deletion)) + len(f.deletion.path) + len(f.deletion.inline)
		}
	}
	return weight
}

// snapshot returns a version. It starts from kept, if it can, which is nil or an earlier answer.
func (l *log) snapshot(ctx context.Context, version int64, kept *snapshot) (*snapshot, error) {
	if kept != nil {
		if s, err := l.advance(ctx, version, kept); s != nil || err != nil {
			return s, err
		}
	}
	start, commits, err := l.segment(ctx, version)
	if err != nil {
		return nil, err
	}
	r := &replay{log: l, positions: map[fileKey]int{}}
	if start != nil {
		if err := r.load(ctx, start); err != nil {
			return nil, err
		}
	}
	if err := l.eachCommit(ctx, commits, r.apply); err != nil {
		return nil, err
	}
	return r.finish(ctx)
}

// advance applies the commits that have followed a snapshot. It returns nil if the
// log must be replayed afresh, as when the table has been made anew.
func (l *log) advance(ctx context.Context, version int64, kept *snapshot) (*snapshot, error) {
	// It is quicker to read a checkpoint than more commits than this.
	const mostCommits = 256
	c, err := l.list(ctx, kept.last.version)
	if err != nil || !c.has(kept.last) {
		return nil, err
	}
	if version != latest || c.newest() == kept.last.version {
		return kept, nil
	}
	commits, whole := c.between(kept.last.version+1, c.newest())
	if !whole || len(commits) > mostCommits {
		return nil, nil
	}
	r := &replay{
		log: l, protocol: kept.protocol, metadata: kept.metadata,
		positions: make(map[fileKey]int, len(kept.files)), entries: make([]entry, len(kept.files)),
	}
	for i, file := range kept.files {
		r.entries[i].file = file
		r.positions[file.key()] = i
	}
	if err := l.eachCommit(ctx, commits, r.apply); err != nil {
		return nil, err
	}
	// The kept files' partitions and statistics are in terms of the old schema.
	if r.metadata != kept.metadata || r.protocol != kept.protocol {
		return nil, nil
	}
	return r.finish(ctx)
}

// replay is a snapshot in the making.
type replay struct {
	log      *log
	last     logFile
	protocol *protocol
	metadata *metadata
	// metadataFile is the file of the log that the metadata came from.
	metadataFile string
	// entries are in the order of their adding. positions finds those that have not been removed.
	entries   []entry
	positions map[fileKey]int
}

// entry is a file that was added, or the zero value once it is removed.
type entry struct {
	file *dataFile
	// add, from the log's file source, waits for the last schema to say what its values mean.
	add    *fileAction
	source string
}

// inFile names the file of the log that an error is about. One with no SQLSTATE means damage.
func inFile(file string, err error) error {
	if err == nil {
		return nil
	}
	if _, coded := errors.AsType[*pgerror.Error](err); coded {
		return fmt.Errorf("Delta Lake file \"%s\": %w", file, err) //nolint:staticcheck // It starts with a name.
	}
	return damaged(file, "%v", err)
}

// apply takes a commit. Its actions have no order, so those that remove come first.
func (r *replay) apply(commit logFile, actions []action) error {
	for _, a := range actions {
		if a.Remove == nil {
			continue
		}
		file, err := r.locate(a.Remove)
		if err != nil {
			return inFile(commit.Path, err)
		}
		r.remove(file.key())
	}
	for _, a := range actions {
		if err := r.take(commit.Path, a); err != nil {
			return err
		}
	}
	r.last = commit
	return nil
}

func (r *replay) remove(key fileKey) {
	if i, ok := r.positions[key]; ok {
		r.entries[i] = entry{}
		delete(r.positions, key)
	}
}

// take applies an action, unless it removes.
func (r *replay) take(source string, a action) error {
	if a.Protocol != nil {
		r.protocol = a.Protocol
	}
	if a.Metadata != nil {
		r.metadata, r.metadataFile = a.Metadata, source
	}
	if a.Add == nil {
		return nil
	}
	file, err := r.locate(a.Add)
	if err != nil {
		return inFile(source, err)
	}
	r.remove(file.key())
	r.positions[file.key()] = len(r.entries)
	r.entries = append(r.entries, entry{file, a.Add, source})
	return nil
}

// locate returns a file with all that does not depend on the schema.
func (r *replay) locate(a *fileAction) (*dataFile, error) {
	location, err := resolve(r.log.root, a.Path)
	if err != nil {
		return nil, err
	}
	file := &dataFile{DataFile: table.DataFile{Object: objstore.Object{Path: location, Size: max(a.Size, 0)}}}
	if a.DeletionVector != nil {
		file.deletion, err = a.DeletionVector.locate(r.log.root)
	}
	return file, err
}

func (r *replay) finish(ctx context.Context) (*snapshot, error) {
	if r.protocol == nil {
		return nil, damaged(r.last.Path, "the log has no protocol up to there")
	}
	if err := r.protocol.check(r.log.root); err != nil {
		return nil, err
	}
	if r.metadata == nil {
		return nil, damaged(r.last.Path, "the log has no schema up to there")
	}
	columns, err := parseSchema(r.metadata, r.protocol)
	if err != nil {
		return nil, inFile(r.metadataFile, err)
	}
	s := &snapshot{last: r.last, protocol: r.protocol, metadata: r.metadata, schema: columns}
	s.files = slices.Grow(s.files, len(r.positions))
	paths := make(map[string]bool, len(r.positions))
	for _, e := range r.entries {
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case e.file == nil:
			continue
		case paths[e.file.Object.Path]:
			return nil, damaged(e.source, "it adds \"%s\", which the table has already", e.file.Object.Path)
		case e.add != nil:
			if e.file.Partition, err = columns.partitionOf(e.add); err != nil {
				return nil, inFile(e.source, err)
			}
			e.file.Object.Version = table.LoggedVersion(r.metadata.ID, string(e.add.Modified))
			e.file.Rows, e.file.Stats = columns.statsOf(e.add)
		}
		paths[e.file.Object.Path] = true
		s.files = append(s.files, e.file)
		s.rows += table.FileList{&e.file.DataFile}.Rows()
		if e.file.deletion != nil {
			s.rows = max(s.rows-e.file.deletion.rows, 0)
		}
	}
	return s, nil
}
