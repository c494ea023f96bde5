package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/objstore"
)

const (
	// Once a snapshot has so many small manifests of one kind, the next merges them.
	usualMergeCount = 100
	// A manifest is small below so many entries, and merging fills one up to that.
	manifestEntries = 10000
)

// snapshotWriter writes the manifests of one attempt to commit a draft.
//
// It copies the records of the parent's manifest list, and rewrites only the manifests
// that lose a file. The lost files stay in those as deleted entries, since that is where
// other engines look when they validate their own commits.
type snapshotWriter struct {
	*Draft
	// latest is the table that the snapshot goes on top of.
	latest *scan
	id     int64
	// sequence is the snapshot's own number.
	sequence int64

	mu sync.Mutex
	// paths are those of the files that have been written.
	paths []string
	// counts are for the summary.
	counts map[string]int64
}

// group is the manifests that can be merged with each other.
type group struct{ content, spec int32 }

// write returns a snapshot that has the draft's changes, given the entries of its position deletes.
func (w *snapshotWriter) write(ctx context.Context, deletes map[int32][]fullEntry) (*snapshot, error) {
	data, err := w.manifests(ctx, holdsData, w.latest.list.data, w.newDataEntries(), w.losesData)
	if err != nil {
		return nil, err
	}
	oldest, err := w.oldestData(ctx)
	if err != nil {
		return nil, err
	}
	// A delete file goes with the last data file that it could apply to.
	isSpent := func(e *entry) bool { return w.truncated || w.changed[e.target].removes() || e.sequence < oldest }
	kept, err := w.manifests(ctx, holdsPositions, w.latest.list.deletes, deletes, isSpent)
	if err != nil {
		return nil, err
	}
	s := &snapshot{
		ID: w.id, Sequence: w.sequence, Schema: &w.definition().CurrentSchema, Summary: w.summary(data, kept),
		// Catalogs refuse a history that goes backwards, as a slow clock would make it.
		Millis:       max(time.Now().UnixMilli(), w.latest.Updated),
		ManifestList: newPath(w.root.folderFor("metadata"), fmt.Sprintf("snap-%d-1-", w.id), ".avro"),
	}
	header := map[string]string{
		"snapshot-id": jsonText(s.ID), "sequence-number": jsonText(s.Sequence),
		"format-version": jsonText(writtenVersion),
	}
	if parent := w.latest.snapshot; parent != nil && !w.replaced {
		s.Parent, s.Millis = &parent.ID, max(s.Millis, parent.Millis+1)
	}
	header["parent-snapshot-id"] = jsonText(s.Parent)
	list, err := encodeRecords(listSchema, listSchema, header, slices.Concat(data, kept))
	if err != nil {
		return nil, err
	}
	return s, w.put(ctx, s.ManifestList, list)
}

// mayLose reports whether the snapshot removes anything. An append should not have to read every manifest.
func (w *snapshotWriter) mayLose() bool { return w.truncated || len(w.changed) > 0 }

// oldestData returns a sequence number that no data file of the snapshot is below.
func (w *snapshotWriter) oldestData(ctx context.Context) (int64, error) {
	if !w.mayLose() {
		return 0, nil
	}
	manifests, err := inParallel(ctx, w.latest.list.data, w.latest.manifest)
	if err != nil {
		return 0, err
	}
	oldest := w.sequence
	for _, m := range manifests {
		for _, e := range m.entries {
			if !w.losesData(e) {
				oldest = min(oldest, e.sequence)
			}
		}
	}
	return oldest, nil
}

// definition returns the metadata that has the table's schema and specs as they will be.
func (w *snapshotWriter) definition() *metadata {
	if w.root == w.base {
		return w.latest.metadata // Another engine may have added a spec, or widened a column.
	}
	return w.root.metadata
}

func (w *snapshotWriter) losesData(e *entry) bool { return w.truncated || w.changed[e.Path].removes() }

// newDataEntries returns those of the draft's files that it has not removed again, by spec.
func (w *snapshotWriter) newDataEntries() map[int32][]fullEntry {
	entries := map[int32][]fullEntry{}
	for _, m := range w.added {
		for i, e := range m.unwritten.entries {
			if !w.changed[e.Path].removes() {
				entries[*m.Spec] = append(entries[*m.Spec], m.written[i].record(holdsData, e.partition))
			}
		}
	}
	return entries
}

// record returns the entry that adds a file.
func (f *writtenFile) record(content int32, partition []partitionValue) fullEntry {
	var values, nulls, nans []pair[int64]
	var lower, upper []pair[[]byte]
	for _, m := range f.Metrics {
		values = append(values, pair[int64]{m.ID, f.Rows})
		nulls = append(nulls, pair[int64]{m.ID, m.Nulls})
		if m.NaNs != nil {
			nans = append(nans, pair[int64]{m.ID, *m.NaNs})
		}
		if m.Lower != nil {
			lower = append(lower, pair[[]byte]{m.ID, m.Lower})
		}
		if m.Upper != nil {
			upper = append(upper, pair[[]byte]{m.ID, m.Upper})
		}
	}
	file := fullFile{
		Content: content, Path: f.Path, Format: "PARQUET", Rows: f.Rows, Size: f.Size, partition: partition,
		Values: &values, Nulls: &nulls, NaNs: &nans, Lower: &lower, Upper: &upper,
	}
	if content == holdsData {
		file.Order = &f.Order
	}
	return fullEntry{Status: statusAdded, File: file}
}

// manifests returns the snapshot's manifests of one content, newest first. They have the
// new entries, and those of the old manifests, which come oldest first, that are not lost.
func (w *snapshotWriter) manifests(
	ctx context.Context, content int32, old []*manifestFile, added map[int32][]fullEntry, isLost func(*entry) bool,
) ([]listRecord, error) {
	plans, err := w.planManifests(ctx, old, isLost)
	if err != nil {
		return nil, err
	}
	carried, err := inParallel(ctx, plans, func(ctx context.Context, p manifestPlan) (listRecord, error) {
		if !p.isRewritten {
			return p.from[0].record(), nil
		}
		var entries []fullEntry
		for _, m := range p.from {
			some, err := w.carryOver(ctx, m, isLost)
			if err != nil {
				return listRecord{}, err
			}
			entries = append(entries, some...)
		}
		return w.writeManifest(ctx, group{content, p.spec}, entries)
	})
	if err != nil {
		return nil, err
	}
	for _, by := range w.definition().Specs {
		for entries := range slices.Chunk(added[by.ID], manifestEntries) {
			record, err := w.writeManifest(ctx, group{content, by.ID}, entries)
			if err != nil {
				return nil, err
			}
			carried = append(carried, record)
		}
	}
	slices.Reverse(carried)
	return carried, nil
}

// manifestPlan says what becomes of some old manifests of one spec. Unless they are rewritten as one, there is one.
type manifestPlan struct {
	from        []*manifestFile
	spec        int32
	entries     int
	isRewritten bool
}

func (w *snapshotWriter) planManifests(
	ctx context.Context, old []*manifestFile, isLost func(*entry) bool,
) (plans []manifestPlan, _ error) {
	each, err := inParallel(ctx, old, func(ctx context.Context, file *manifestFile) (manifestPlan, error) {
		p := manifestPlan{from: []*manifestFile{file}, entries: file.files()}
		// A list of version 1 may lack what one of version 2 must say.
		isDescribed := file.Spec != nil && file.Snapshot != 0 && file.AddedRows+file.ExistingRows > 0 && p.entries > 0
		if isDescribed && !w.mayLose() {
			p.spec = *file.Spec
			return p, nil
		}
		m, err := w.latest.manifest(ctx, file)
		if err != nil {
			return p, err
		}
		p.spec, p.entries = m.spec.ID, len(m.entries)
		p.isRewritten = !isDescribed || slices.ContainsFunc(m.entries, isLost)
		return p, nil
	})
	if err != nil {
		return nil, err
	}
	each = slices.DeleteFunc(each, func(p manifestPlan) bool { return p.entries == 0 })
	if !w.merges(each) {
		return each, nil
	}
	for _, p := range each {
		last := len(plans) - 1
		if last < 0 || plans[last].spec != p.spec || plans[last].entries+p.entries > manifestEntries {
			plans = append(plans, p)
			continue
		}
		plans[last].from = append(plans[last].from, p.from...)
		plans[last].entries += p.entries
		plans[last].isRewritten = true
	}
	return plans, nil
}

// merges reports whether there are so many small manifests that they slow every query down.
func (w *snapshotWriter) merges(plans []manifestPlan) bool {
	small := int64(0)
	for _, p := range plans {
		if p.entries < manifestEntries/2 {
			small++
		}
	}
	p := w.root.Properties
	return p["commit.manifest-merge.enabled"] != "false" &&
		small >= p.number("commit.manifest.min-count-to-merge", usualMergeCount)
}

// record returns what the next manifest list says of a manifest that it keeps.
func (m *manifestFile) record() listRecord {
	r := listRecord{
		Path: m.recordedPath, Length: m.Length, Spec: *m.Spec, Content: m.Content,
		Sequence: m.Sequence, LeastSequence: m.LeastSequence, Snapshot: m.Snapshot,
		AddedFiles: m.AddedFiles + m.AddedDataFiles, AddedRows: m.AddedRows,
		ExistingFiles: m.ExistingFiles + m.ExistingDataFiles, ExistingRows: m.ExistingRows,
		DeletedFiles: m.DeletedFiles + m.DeletedDataFiles, DeletedRows: m.DeletedRows,
	}
	if m.Partitions != nil {
		r.Partitions = &m.Partitions
	}
	return r
}

// carryOver returns the live entries of an old manifest, as a new one has them.
func (w *snapshotWriter) carryOver(
	ctx context.Context, file *manifestFile, isLost func(*entry) bool,
) (entries []fullEntry, _ error) {
	parsed, err := w.latest.manifest(ctx, file)
	if err != nil {
		return nil, err
	}
	data, err := w.latest.read(ctx, file.Path)
	if err != nil {
		return nil, err
	}
	errChanged := errors.New("it has changed since it was read")
	_, err = eachRecord(ctx, data, func(record *fullEntry) error {
		if record.Status == statusDeleted {
			return nil
		}
		if len(entries) == len(parsed.entries) || parsed.entries[len(entries)].recordedPath != record.File.Path {
			return errChanged
		}
		e := parsed.entries[len(entries)]
		record.File.partition = e.partition
		record.Sequence, record.FileSequence = &e.sequence, cmp.Or(record.FileSequence, &file.Sequence)
		record.Status, record.Snapshot = statusExisting, cmp.Or(record.Snapshot, &file.Snapshot)
		if isLost(e) {
			record.Status = statusDeleted
		}
		entries = append(entries, *record)
		return nil
	})
	if err == nil && len(entries) < len(parsed.entries) {
		err = errChanged
	}
	return entries, blame(file.Path, err)
}

// partitionColumns returns the fields of a spec.
func (w *snapshotWriter) partitionColumns(id int32) (*spec, []partitionColumn, error) {
	m := w.definition()
	by, err := m.specOf(id)
	if err != nil {
		return nil, nil, err
	}
	columns := make([]partitionColumn, len(by.Fields))
	for i, f := range by.Fields {
		source := dataType{Name: "int"}
		if lineage := m.lineageOf(f.Source, m.currentSchema()); lineage != nil {
			source = lineage[len(lineage)-1].Type
		}
		if columns[i], err = newPartitionColumn(f, f.Transform.result(source)); err != nil {
			return nil, nil, err
		}
	}
	return by, columns, nil
}

func (w *snapshotWriter) writeManifest(ctx context.Context, of group, entries []fullEntry) (listRecord, error) {
	r := listRecord{
		Path: newPath(w.root.folderFor("metadata"), "", "-m0.avro"), Spec: of.spec, Content: of.content,
		Sequence: w.sequence, LeastSequence: w.sequence, Snapshot: w.id,
	}
	by, columns, err := w.partitionColumns(of.spec)
	if err != nil {
		return r, blame(w.latest.path, err)
	}
	for i := range entries {
		e := &entries[i]
		e.File.Partition = make([]any, len(columns))
		for j := range columns {
			if e.File.Partition[j], err = columns[j].avroValue(e.File.partition[j]); err != nil {
				return r, blame(e.File.Path, err)
			}
		}
		if e.Status != statusExisting {
			e.Snapshot = &w.id
			w.count(e)
		}
		r.include(e)
	}
	r.Partitions = summarize(columns, entries)

	var declared, plain []string
	for _, c := range columns {
		declared = append(declared, optional(c.ID, avroName(c.Name), c.declared))
		plain = append(plain, optional(c.ID, avroName(c.Name), c.plain))
	}
	schema := *w.definition().currentSchema()
	schema.Type = "struct"
	header := map[string]string{
		"format-version": jsonText(writtenVersion), "content": []string{"data", "deletes"}[of.content],
		"schema": jsonText(schema), "schema-id": jsonText(schema.ID),
		"partition-spec": jsonText(append([]partitionField{}, by.Fields...)), "partition-spec-id": jsonText(by.ID),
	}
	data, err := encodeRecords(entrySchema(declared), entrySchema(plain), header, entries)
	if err != nil {
		return r, err
	}
	r.Length = int64(len(data))
	return r, w.put(ctx, r.Path, data)
}

// include counts an entry of the manifest.
func (r *listRecord) include(e *fullEntry) {
	switch e.Status {
	case statusAdded:
		r.AddedFiles++
		r.AddedRows += e.File.Rows
	case statusExisting:
		r.ExistingFiles++
		r.ExistingRows += e.File.Rows
		r.LeastSequence = min(r.LeastSequence, *e.Sequence)
	default:
		r.DeletedFiles++
		r.DeletedRows += e.File.Rows
	}
}

func (w *snapshotWriter) put(ctx context.Context, recorded string, data []byte) error {
	path := w.latest.locate(recorded)
	store, err := w.latest.storeOf(ctx, path)
	if err != nil {
		return err
	}
	w.mu.Lock()
	w.paths = append(w.paths, path)
	w.mu.Unlock()
	return store.Put(ctx, objstore.PutRequest{Path: path, Data: data})
}

// count adds a file that comes or goes to the summary.
func (w *snapshotWriter) count(e *fullEntry) {
	files := []string{"data-files", "delete-files", "delete-files"}[e.File.Content]
	rows := []string{"records", "position-deletes", "equality-deletes"}[e.File.Content]
	verb, sizeVerb := "added-", "added-"
	if e.Status == statusDeleted {
		verb, sizeVerb = "removed-", "removed-"
		if e.File.Content == holdsData {
			verb = "deleted-"
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.counts[verb+files]++
	w.counts[verb+rows] += e.File.Rows
	w.counts[sizeVerb+"files-size"] += e.File.Size
}

func (w *snapshotWriter) summary(data, deletes []listRecord) properties {
	counts := w.counts
	summary := properties{"operation": w.operation(), "engine-name": "dfd"}
	counts["total-data-files"], counts["total-records"] = liveIn(data)
	counts["total-delete-files"], _ = liveIn(deletes)
	// The manifest list has no other totals, so they are known only if the parent's are.
	for _, name := range []string{"files-size", "position-deletes", "equality-deletes"} {
		before := int64(0)
		if parent := w.latest.snapshot; parent != nil {
			var err error
			if before, err = strconv.ParseInt(parent.Summary["total-"+name], 10, 64); err != nil {
				before = math.MinInt64
			}
		}
		if before >= 0 {
			counts["total-"+name] = before + counts["added-"+name] - counts["removed-"+name]
		}
	}
	for name, n := range counts {
		if n >= 0 {
			summary[name] = strconv.FormatInt(n, 10)
		}
	}
	return summary
}

func liveIn(manifests []listRecord) (files, rows int64) {
	for _, m := range manifests {
		files += int64(m.AddedFiles + m.ExistingFiles)
		rows += m.AddedRows + m.ExistingRows
	}
	return files, rows
}

// operation says what kind of snapshot it is. Other engines validate their commits by that.
func (w *snapshotWriter) operation() string {
	switch {
	case !w.writesRows:
		return "replace"
	case !w.mayLose():
		return "append"
	case w.counts["added-data-files"] == 0:
		return "delete"
	}
	return "overwrite"
}
