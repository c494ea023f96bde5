package iceberg

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	newestVersion = 3
	mainBranch    = "main"
	noSnapshot    = -1
)

// metadata is a metadata file.
type metadata struct {
	Version       int            `json:"format-version"`
	UUID          string         `json:"table-uuid"`
	Updated       int64          `json:"last-updated-ms"`
	Location      string         `json:"location"`
	Schemas       []*schema      `json:"schemas"`
	CurrentSchema int            `json:"current-schema-id"`
	Specs         []spec         `json:"partition-specs"`
	Snapshots     []*snapshot    `json:"snapshots"`
	Current       int64          `json:"current-snapshot-id"`
	Refs          map[string]ref `json:"refs"`
	SnapshotLog   []struct {
		ID     int64 `json:"snapshot-id"`
		Millis int64 `json:"timestamp-ms"`
	} `json:"snapshot-log"`
	Properties properties `json:"properties"`

	// Only a writer needs these.
	LastSequence       int64       `json:"last-sequence-number"`
	LastColumn         int32       `json:"last-column-id"`
	LastPartitionField int32       `json:"last-partition-id"`
	DefaultSpec        int32       `json:"default-spec-id"`
	SortOrders         []sortOrder `json:"sort-orders"`
	DefaultSortOrder   int32       `json:"default-sort-order-id"`

	// Version 1 may have these in place of the lists.
	OnlySchema *schema          `json:"schema"`
	OnlySpec   []partitionField `json:"partition-spec"`

	// names has what the files that have no field IDs call each field.
	names map[int32][]string
	// recordedLocation is Location as other engines spell it.
	recordedLocation string
	weight           int
}

// properties are those of a table, or the summary of a snapshot.
type properties map[string]string

// UnmarshalJSON also takes the numbers and booleans that some writers leave without quotes.
func (p *properties) UnmarshalJSON(data []byte) error {
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	*p = make(properties, len(raw))
	for name, value := range raw {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		(*p)[name] = text
	}
	return nil
}

// number returns a property that is a positive integer, or else a default.
func (p properties) number(name string, otherwise int64) int64 {
	if n, err := strconv.ParseInt(p[name], 10, 64); err == nil && n > 0 {
		return n
	}
	return otherwise
}

// sortOrder is how the rows of new files should be sorted.
type sortOrder struct {
	ID     int32       `json:"order-id"`
	Fields []sortField `json:"fields"`
}

type sortField struct {
	Source    int32     `json:"source-id"`
	Transform transform `json:"transform"`
	Direction string    `json:"direction"`
	Nulls     string    `json:"null-order"`
}

type snapshot struct {
	ID           int64  `json:"snapshot-id"`
	Parent       *int64 `json:"parent-snapshot-id,omitempty"`
	Sequence     int64  `json:"sequence-number"`
	Millis       int64  `json:"timestamp-ms"`
	Schema       *int   `json:"schema-id"`
	ManifestList string `json:"manifest-list"`
	// Manifests may stand in for the list in version 1.
	Manifests []string   `json:"manifests,omitempty"`
	KeyID     string     `json:"key-id,omitempty"`
	Summary   properties `json:"summary"`
}

// ref is a tag or a branch.
type ref struct {
	Snapshot int64  `json:"snapshot-id"`
	Type     string `json:"type"`
	retention
}

// retention says how long a ref and its snapshots are kept.
type retention struct {
	LeastSnapshots *int   `json:"min-snapshots-to-keep,omitempty"`
	SnapshotMillis *int64 `json:"max-snapshot-age-ms,omitempty"`
	RefMillis      *int64 `json:"max-ref-age-ms,omitempty"`
}

// mappingProperty holds a table's name mapping.
const mappingProperty = "schema.name-mapping.default"

// mappedField is a part of a name mapping.
type mappedField struct {
	ID     *int32        `json:"field-id"`
	Names  []string      `json:"names"`
	Fields []mappedField `json:"fields"`
}

func parseMetadata(data []byte) (*metadata, error) {
	data, err := inflate(data)
	if err != nil {
		return nil, err
	}
	// A later version may give any other key another meaning.
	var header struct {
		Version int `json:"format-version"`
	}
	switch err := json.Unmarshal(data, &header); {
	case err != nil:
		return nil, err
	case header.Version < 1:
		return nil, errors.New("it has no format-version")
	case header.Version > newestVersion:
		return nil, pgerror.Unsupported("Iceberg format version %d", header.Version)
	}
	m := &metadata{Current: noSnapshot, weight: 2 * len(data), names: map[int32][]string{}}
	if err := json.Unmarshal(data, m); err != nil {
		return nil, err
	}
	if len(m.Schemas) == 0 && m.OnlySchema != nil {
		m.Schemas, m.CurrentSchema = []*schema{m.OnlySchema}, m.OnlySchema.ID
	}
	if len(m.Specs) == 0 {
		m.Specs = []spec{{Fields: m.OnlySpec}}
	}
	if m.Location == "" || len(m.Schemas) == 0 || slices.Contains(m.Schemas, nil) || slices.Contains(m.Snapshots, nil) {
		return nil, errors.New("it lacks a location, a schema or a snapshot")
	}
	m.recordedLocation = strings.TrimRight(m.Location, "/")
	m.Location = strings.TrimRight(table.UsualSpelling(m.Location), "/")
	return m, m.mapNames()
}

func inflate(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return data, nil
	}
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	data, err = io.ReadAll(io.LimitReader(r, mostFileBytes+1))
	if len(data) > mostFileBytes {
		return nil, errTooLarge
	}
	return data, err
}

// mapNames fills names. Without a mapping, files that have no IDs can only be those
// that the table was made from, so they have the names of its first schema.
func (m *metadata) mapNames() error {
	mapping := m.Properties[mappingProperty]
	if mapping == "" {
		for lineage := range lineages(m.Schemas[0].Fields) {
			f := lineage[len(lineage)-1]
			m.names[f.ID] = []string{f.Name}
		}
		return nil
	}
	var pending []mappedField
	if err := json.Unmarshal([]byte(mapping), &pending); err != nil {
		return fmt.Errorf("its name mapping: %w", err)
	}
	for ; len(pending) > 0; pending = append(pending[1:], pending[0].Fields...) {
		if f := pending[0]; f.ID != nil {
			m.names[*f.ID] = f.Names
		}
	}
	return nil
}

// resolve returns the snapshot that a branch, a tag or an ID names, and the schema to read it
// with. A branch has the table's schema, and any other the one that it was written with.
func (m *metadata) resolve(name string) (*snapshot, *schema, error) {
	named, known := m.Refs[name]
	if name == mainBranch && (m.Current != noSnapshot || !known) {
		named, known = ref{Snapshot: m.Current, Type: "branch"}, true
	}
	if !known {
		id, err := strconv.ParseInt(name, 10, 64)
		if err != nil || m.snapshotOf(id) == nil {
			return nil, nil, pgerror.New(pgerror.InvalidParameterValue,
				"the table has no snapshot, tag or branch \"%s\"", name)
		}
		named.Snapshot = id
	}
	found, schemaID := m.snapshotOf(named.Snapshot), m.CurrentSchema
	switch {
	case found == nil && named.Snapshot != noSnapshot:
		return nil, nil, fmt.Errorf("it lacks snapshot %d", named.Snapshot)
	case found != nil && found.Schema != nil && named.Type != "branch":
		schemaID = *found.Schema
	}
	i := slices.IndexFunc(m.Schemas, func(s *schema) bool { return s.ID == schemaID })
	if i < 0 {
		return nil, nil, fmt.Errorf("it lacks schema %d", schemaID)
	}
	return found, m.Schemas[i], nil
}

func (m *metadata) snapshotOf(id int64) *snapshot {
	if i := slices.IndexFunc(m.Snapshots, func(s *snapshot) bool { return s.ID == id }); i >= 0 {
		return m.Snapshots[i]
	}
	return nil
}

func (m *metadata) specOf(id int32) (*spec, error) {
	if i := slices.IndexFunc(m.Specs, func(s spec) bool { return s.ID == id }); i >= 0 {
		return &m.Specs[i], nil
	}
	return nil, fmt.Errorf("its table has no partition spec %d", id)
}

// lineageOf returns a field, after those that hold it, or nil. It looks in the given schema,
// and then in the others from the newest back, since the field may have been dropped.
func (m *metadata) lineageOf(id int32, first *schema) []*field {
	for _, s := range slices.Backward(append(slices.Clip(m.Schemas), first)) {
		for lineage := range lineages(s.Fields) {
			if lineage[len(lineage)-1].ID == id {
				return lineage
			}
		}
	}
	return nil
}
