package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// What a file holds. A manifest lists either data, or deletes of both kinds.
const (
	holdsData = iota
	holdsPositions
	holdsKeys
)

// statusDeleted marks an entry that only records the removal of its file.
const statusDeleted = 2

var errEncrypted = pgerror.Unsupported("an encrypted Iceberg table")

// manifestList is the manifests of a snapshot.
type manifestList struct {
	data, deletes []*manifestFile
	// firstFile numbers the data files of all the manifests. It has the number of each manifest's first.
	firstFile map[*manifestFile]int
	// files and rows count the data files and their rows, deleted ones included.
	files int
	rows  int64
}

// manifestFile is a record of a manifest list.
type manifestFile struct {
	Path       string         `avro:"manifest_path"`
	Length     int64          `avro:"manifest_length"`
	Spec       *int32         `avro:"partition_spec_id"`
	Content    int32          `avro:"content"`
	Sequence   int64          `avro:"sequence_number"`
	Partitions []fieldSummary `avro:"partitions"`
	Key        []byte         `avro:"key_metadata"`

	AddedFiles    int32 `avro:"added_files_count"`
	ExistingFiles int32 `avro:"existing_files_count"`
	AddedRows     int64 `avro:"added_rows_count"`
	ExistingRows  int64 `avro:"existing_rows_count"`
	// Older writers have these names for the first two.
	AddedDataFiles    int32 `avro:"added_data_files_count"`
	ExistingDataFiles int32 `avro:"existing_data_files_count"`

	// Only a writer needs these, to copy them to the next list.
	LeastSequence    int64 `avro:"min_sequence_number"`
	Snapshot         int64 `avro:"added_snapshot_id"`
	DeletedFiles     int32 `avro:"deleted_files_count"`
	DeletedDataFiles int32 `avro:"deleted_data_files_count"`
	DeletedRows      int64 `avro:"deleted_rows_count"`

	// recordedPath is Path as the list has it.
	recordedPath string
	// A manifest that only a draft has is unwritten, and written has the same files as their writers described them.
	unwritten *manifest
	written   []writtenFile
}

// files counts the live entries, or is zero if the list does not say.
func (m *manifestFile) files() int {
	return int(m.AddedFiles) + int(m.ExistingFiles) + int(m.AddedDataFiles) + int(m.ExistingDataFiles)
}

// fieldSummary describes the values that one partition field has in a manifest.
type fieldSummary struct {
	HasNull bool    `avro:"contains_null"`
	HasNaN  *bool   `avro:"contains_nan"`
	Lower   *string `avro:"lower_bound"`
	Upper   *string `avro:"upper_bound"`
}

func (l *manifestList) weight() int {
	weight := 256
	for _, m := range slices.Concat(l.data, l.deletes) {
		weight += int(unsafe.Sizeof(*m)) + len(m.Path) + 128*len(m.Partitions)
	}
	return weight
}

// manifestList returns the manifests of a snapshot, which may be nil.
func (r *root) manifestList(ctx context.Context, s *snapshot) (*manifestList, error) {
	if s == nil {
		return &manifestList{}, nil
	}
	if s.KeyID != "" {
		return nil, blame(r.path, errEncrypted)
	}
	path := r.path
	if s.ManifestList != "" {
		path = r.locate(s.ManifestList)
	}
	if err := r.check(ctx, path); err != nil {
		return nil, err
	}
	return r.format.lists.Get(ctx, r.keyOf(path, s.ID), func(ctx context.Context) (*manifestList, error) {
		manifests, err := r.readManifestFiles(ctx, s, path)
		if err != nil {
			return nil, err
		}
		return r.sortManifests(ctx, manifests)
	})
}

func (r *root) readManifestFiles(ctx context.Context, s *snapshot, path string) ([]*manifestFile, error) {
	var manifests []*manifestFile
	if s.ManifestList == "" {
		if s.Manifests == nil {
			return nil, blame(path, fmt.Errorf("snapshot %d has no manifests", s.ID))
		}
		for _, path := range s.Manifests {
			manifests = append(manifests, &manifestFile{Path: r.locate(path), recordedPath: path})
		}
		return manifests, nil
	}
	data, err := r.read(ctx, path)
	if err != nil {
		return nil, err
	}
	_, err = eachRecord(ctx, data, func(m *manifestFile) error {
		switch {
		case m.Path == "" || m.Spec == nil:
			return errors.New("it is no manifest list")
		case len(m.Key) > 0:
			return errEncrypted
		case m.Content != holdsData && m.Content != holdsPositions:
			return pgerror.Unsupported("an Iceberg manifest of content %d", m.Content)
		}
		m.recordedPath, m.Path = m.Path, r.locate(m.Path)
		manifests = append(manifests, m)
		return nil
	})
	if err == nil && len(manifests) == 0 && cmp.Or(s.Summary["total-data-files"], "0") != "0" {
		err = format.ErrCutShort
	}
	return manifests, blame(path, err)
}

func (r *root) sortManifests(ctx context.Context, manifests []*manifestFile) (*manifestList, error) {
	list := &manifestList{firstFile: map[*manifestFile]int{}}
	// A list has the newest first, and a scan should give the oldest rows first.
	for _, m := range slices.Backward(manifests) {
		if m.Content != holdsData {
			list.deletes = append(list.deletes, m)
			continue
		}
		list.data = append(list.data, m)
		list.firstFile[m] = list.files
		if rows := m.AddedRows + m.ExistingRows; rows > 0 && m.files() > 0 {
			list.files, list.rows = list.files+m.files(), list.rows+rows
			continue
		}
		// Version 1 may leave the counts out.
		read, err := r.manifest(ctx, m)
		if err != nil {
			return nil, err
		}
		list.files += len(read.entries)
		for _, e := range read.entries {
			list.rows += e.rows
		}
	}
	return list, nil
}

// eachRecord visits the records of an Avro file, and returns the keys and values of its header.
func eachRecord[T any](ctx context.Context, data []byte, visit func(*T) error) (header map[string][]byte, err error) {
	defer format.CatchDamage(&err)
	// Partition values stay as they were written, since their meaning comes from the table's schema.
	options := []avro.SchemaOpt{avro.WithLaxNames(nil)}
	for _, logical := range []string{
		"date", "time-micros", "timestamp-micros", "timestamp-nanos",
		"local-timestamp-micros", "local-timestamp-nanos", "decimal", "uuid",
	} {
		options = append(options, avro.CustomType{LogicalType: logical})
	}
	r, err := ocf.NewReader(bytes.NewReader(data),
		ocf.WithSchemaOpts(options...), ocf.WithDecodeOpts(avro.SkipUnknown()))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for context.Cause(ctx) == nil {
		record := new(T)
		if err := r.Decode(record); errors.Is(err, io.EOF) {
			return r.Metadata(), nil
		} else if err != nil {
			return nil, err
		}
		if err := visit(record); err != nil {
			return nil, err
		}
	}
	return nil, context.Cause(ctx)
}

// manifest is the live files of one partition spec. It depends on no schema.
type manifest struct {
	spec    *spec
	entries []*entry
}

// entry is a data file or a delete file.
type entry struct {
	objstore.Object
	// recordedPath is Path as other engines spell it.
	recordedPath   string
	content        int32
	format         string
	rows, sequence int64
	// partition has a value for each field of the spec, in the form of a bound.
	partition []partitionValue
	// metrics are in the order of their IDs.
	metrics []metrics

	// keyIDs are the fields of an equality delete.
	keyIDs []int32
	// target is the only data file that some position deletes are for, or "".
	target string
	// A deletion vector is so many bytes at an offset.
	offset, length int64
}

type partitionValue struct {
	data string
	null bool
}

// metrics describes one column of a file. A count is -1 if it is unknown.
type metrics struct {
	id                 int32
	hasLower, hasUpper bool
	nulls, nans        int64
	lower, upper       string
}

func (m *manifest) weight() int {
	weight := 256
	for _, e := range m.entries {
		weight += int(unsafe.Sizeof(*e)) + len(e.Path) + len(e.Version) + len(e.target) + 48*len(e.partition)
		for i := range e.metrics {
			weight += int(unsafe.Sizeof(e.metrics[i])) + len(e.metrics[i].lower) + len(e.metrics[i].upper)
		}
	}
	return weight
}

func (m metrics) compareID(id int32) int { return cmp.Compare(m.id, id) }

func (e *entry) metricsOf(id int32) metrics {
	if i, ok := slices.BinarySearchFunc(e.metrics, id, metrics.compareID); ok {
		return e.metrics[i]
	}
	return metrics{id: id, nulls: -1, nans: -1}
}

// entryRecord is a record of a manifest.
type entryRecord struct {
	Status   int32  `avro:"status"`
	Sequence *int64 `avro:"sequence_number"`
	Snapshot *int64 `avro:"snapshot_id"`
	File     struct {
		Content   int32            `avro:"content"`
		Path      string           `avro:"file_path"`
		Format    string           `avro:"file_format"`
		Partition avro.ArrayRecord `avro:"partition"`
		Rows      int64            `avro:"record_count"`
		Size      int64            `avro:"file_size_in_bytes"`
		Nulls     []pair[int64]    `avro:"null_value_counts"`
		NaNs      []pair[int64]    `avro:"nan_value_counts"`
		Lower     []pair[string]   `avro:"lower_bounds"`
		Upper     []pair[string]   `avro:"upper_bounds"`
		Key       []byte           `avro:"key_metadata"`
		KeyIDs    []int32          `avro:"equality_ids"`
		Target    string           `avro:"referenced_data_file"`
		Offset    int64            `avro:"content_offset"`
		Length    int64            `avro:"content_size_in_bytes"`
	} `avro:"data_file"`
}

// pair is an element of a map from field IDs.
type pair[T any] struct {
	ID    int32 `avro:"key"`
	Value T     `avro:"value"`
}

func (r *root) manifest(ctx context.Context, file *manifestFile) (*manifest, error) {
	if file.unwritten != nil {
		return file.unwritten, nil
	}
	if err := r.check(ctx, file.Path); err != nil {
		return nil, err
	}
	key := r.keyOf(file.Path, file.Length, file.Sequence)
	return r.format.manifests.Get(ctx, key, func(ctx context.Context) (*manifest, error) {
		data, err := r.read(ctx, file.Path)
		if err != nil {
			return nil, err
		}
		m, err := r.parseManifest(ctx, data, file)
		return m, blame(file.Path, err)
	})
}

func (r *root) parseManifest(ctx context.Context, data []byte, file *manifestFile) (*manifest, error) {
	m := &manifest{}
	header, err := eachRecord(ctx, data, func(record *entryRecord) error {
		if record.Status == statusDeleted {
			return nil
		}
		e, err := r.entryOf(record, file)
		m.entries = append(m.entries, e)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(m.entries) < file.files() {
		return nil, format.ErrCutShort
	}
	specID := file.Spec
	if specID == nil {
		id, _ := strconv.ParseInt(string(header["partition-spec-id"]), 10, 32) // Without one, it is the first.
		specID = new(int32(id))
	}
	if m.spec, err = r.specOf(*specID); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(m.entries, func(e *entry) bool { return len(e.partition) != len(m.spec.Fields) }) {
		return nil, errors.New("a file's partition does not fit its spec")
	}
	return m, nil
}

func (r *root) entryOf(record *entryRecord, in *manifestFile) (*entry, error) {
	f := &record.File
	switch {
	case f.Content < holdsData || f.Content > holdsKeys:
		return nil, pgerror.Unsupported("an Iceberg file of content %d", f.Content)
	case f.Path == "" || f.Size < 0 || f.Rows > 1<<40 || (f.Content == holdsData) != (in.Content == holdsData):
		return nil, errors.New("an entry is malformed")
	case len(f.Key) > 0:
		return nil, errEncrypted
	}
	e := &entry{
		Object: objstore.Object{Path: r.locate(f.Path), Size: f.Size}, recordedPath: f.Path,
		content: f.Content, format: strings.ToUpper(f.Format), rows: max(f.Rows, 0), sequence: in.Sequence,
		metrics: metricsOf(record), keyIDs: f.KeyIDs, target: f.Target, offset: f.Offset, length: f.Length,
	}
	if record.Sequence != nil {
		e.sequence = *record.Sequence
	}
	added := e.sequence
	if added == 0 && record.Snapshot != nil {
		added = *record.Snapshot // Version 1 has no sequence numbers.
	}
	e.Version = table.LoggedVersion(r.UUID, strconv.FormatInt(added, 10))
	if paths := e.metricsOf(pathField); e.target == "" && paths.lower == paths.upper {
		e.target = paths.lower
	}
	e.target = r.locate(e.target)
	for _, v := range f.Partition {
		value, err := partitionValueOf(v)
		if err != nil {
			return nil, err
		}
		e.partition = append(e.partition, value)
	}
	return e, nil
}

func metricsOf(record *entryRecord) []metrics {
	f := &record.File
	all := make([]metrics, 0, max(len(f.Nulls), len(f.Lower)))
	of := func(id int32) *metrics {
		i, ok := slices.BinarySearchFunc(all, id, metrics.compareID)
		if !ok {
			all = slices.Insert(all, i, metrics{id: id, nulls: -1, nans: -1})
		}
		return &all[i]
	}
	for _, p := range f.Nulls {
		of(p.ID).nulls = p.Value
	}
	for _, p := range f.NaNs {
		of(p.ID).nans = p.Value
	}
	for _, p := range f.Lower {
		m := of(p.ID)
		m.lower, m.hasLower = p.Value, true
	}
	for _, p := range f.Upper {
		m := of(p.ID)
		m.upper, m.hasUpper = p.Value, true
	}
	return all
}

// partitionValueOf takes whatever the Avro library has made of a value.
func partitionValueOf(v any) (partitionValue, error) {
	order := binary.LittleEndian
	switch v := v.(type) {
	case nil:
		return partitionValue{null: true}, nil
	case bool:
		return partitionValue{data: string([]byte{byte(vector.Bit(v))})}, nil
	case int32:
		return partitionValue{data: string(order.AppendUint32(nil, uint32(v)))}, nil
	case int64:
		return partitionValue{data: string(order.AppendUint64(nil, uint64(v)))}, nil
	case float32:
		return partitionValue{data: string(order.AppendUint32(nil, math.Float32bits(v)))}, nil
	case float64:
		return partitionValue{data: string(order.AppendUint64(nil, math.Float64bits(v)))}, nil
	case string:
		return partitionValue{data: v}, nil
	case []byte:
		return partitionValue{data: string(v)}, nil
	}
	return partitionValue{}, pgerror.Unsupported("a partition value of type %T", v)
}
