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

	"github.com/dfd-sql/dfd/pgerror"
)

const (
	newestVersion = 3
	mainBranch    = "main"
	noSnapshot    = -1
)

// metadata is a metadata file.
type metadata struct {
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
	Properties struct {
		NameMapping string `json:"schema.name-mapping.default"`
	} `json:"properties"`

	// Version 1 may have these in place of the lists.
	OnlySchema *schema          `json:"schema"`
	OnlySpec   []partitionField `json:"partition-spec"`

	// names has what the files that have no field IDs call each field.
	names  map[int32][]string
	weight int
}

type snapshot struct {
	ID           int64  `json:"snapshot-id"`
	Millis       int64  `json:"timestamp-ms"`
	Schema       *int   `json:"schema-id"`
	ManifestList string `json:"manifest-list"`
	// Manifests may stand in for the list in version 1.
	Manifests []string `json:"manifests"`
	KeyID     string   `json:"key-id"`
	Summary   struct {
		Operation string `json:"operation"`
		DataFiles string `json:"total-data-files"`
	} `json:"summary"`
}

// ref is a tag or a branch.
type ref struct {
	Snapshot int64  `json:"snapshot-id"`
	Type     string `json:"type"`
}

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
	m.Location = strings.TrimRight(usualSpelling(m.Location), "/")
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
	if m.Properties.NameMapping == "" {
		for lineage := range lineages(m.Schemas[0].Fields) {
			f := lineage[len(lineage)-1]
			m.names[f.ID] = []string{f.Name}
		}
		return nil
	}
	var pending []mappedField
	if err := json.Unmarshal([]byte(m.Properties.NameMapping), &pending); err != nil {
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
