package iceberg

import (
	"encoding/json"
	"maps"
	"slices"
)

// CommitRequest is what the REST protocol takes to change a table.
type CommitRequest struct {
	Requirements []requirement `json:"requirements"`
	Updates      []update      `json:"updates"`
}

// requirement is something that must hold of a table for its updates to be made. Its type says which fields count.
type requirement struct {
	Type string `json:"type"`
	UUID string `json:"uuid,omitempty"`
	Ref  string `json:"ref,omitempty"`
	// Snapshot is JSON's null for a ref that must not exist.
	Snapshot      json.RawMessage `json:"snapshot-id,omitempty"`
	Schema        *int            `json:"current-schema-id,omitempty"`
	LastColumn    *int32          `json:"last-assigned-field-id,omitempty"`
	LastPartition *int32          `json:"last-assigned-partition-id,omitempty"`
	Spec          *int32          `json:"default-spec-id,omitempty"`
	Order         *int32          `json:"default-sort-order-id,omitempty"`
}

// update is one change to a table's metadata. Its action says which fields count.
type update struct {
	Action   string `json:"action"`
	UUID     string `json:"uuid,omitempty"`
	Version  int    `json:"format-version,omitempty"`
	Location string `json:"location,omitempty"`

	Schema     *schema    `json:"schema,omitempty"`
	LastColumn int32      `json:"last-column-id,omitempty"`
	SchemaID   *int       `json:"schema-id,omitempty"`
	Spec       *spec      `json:"spec,omitempty"`
	SpecID     *int32     `json:"spec-id,omitempty"`
	Order      *sortOrder `json:"sort-order,omitempty"`
	OrderID    *int32     `json:"sort-order-id,omitempty"`

	Snapshot *snapshot `json:"snapshot,omitempty"`
	RefName  string    `json:"ref-name,omitempty"`
	*ref
	Snapshots []int64 `json:"snapshot-ids,omitempty"`

	Set     properties `json:"updates,omitempty"`
	Removed []string   `json:"removals,omitempty"`
}

// lastAdded stands for the ID of the schema, spec or order that the same request adds.
const lastAdded = -1

func (r *CommitRequest) require(q requirement) { r.Requirements = append(r.Requirements, q) }

func (r *CommitRequest) update(u update) { r.Updates = append(r.Updates, u) }

// request returns all that a commit of the draft asks for, apart from adding and removing snapshots.
func (d *Draft) request(latest *metadata) (r CommitRequest) {
	m := d.root.metadata
	if d.origin == staged {
		r.require(requirement{Type: "assert-create"})
		r.update(update{Action: "assign-uuid", UUID: m.UUID})
		r.update(update{Action: "upgrade-format-version", Version: m.Version})
		r.redefine(d.known(), m)
		r.update(update{Action: "set-location", Location: m.recordedLocation})
		return r
	}
	r.require(requirement{Type: "assert-table-uuid", UUID: m.UUID})
	r.require(requirement{Type: "assert-current-schema-id", Schema: &latest.CurrentSchema})
	if d.makesSnapshot() || d.expired != nil {
		r.requireRef(mainBranch, latest.Current)
	}
	if d.root != d.base {
		r.require(requirement{Type: "assert-last-assigned-field-id", LastColumn: &latest.LastColumn})
		r.require(requirement{Type: "assert-last-assigned-partition-id", LastPartition: &latest.LastPartitionField})
		r.require(requirement{Type: "assert-default-spec-id", Spec: &latest.DefaultSpec})
		r.require(requirement{Type: "assert-default-sort-order-id", Order: &latest.DefaultSortOrder})
		r.redefine(d.known(), m)
	}
	return r
}

// forget adds the removal of the snapshots that a draft expires. It must follow the
// draft's own snapshot, since a catalog drops a branch whose head is removed.
func (r *CommitRequest) forget(d *Draft, latest *metadata) {
	expired := d.expired
	if d.replaced {
		expired = latest.snapshotIDs()
	}
	if len(expired) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(latest.Refs)) {
		if name == mainBranch {
			continue
		}
		r.requireRef(name, latest.Refs[name].Snapshot)
		if d.replaced {
			r.update(update{Action: "remove-snapshot-ref", RefName: name})
		}
	}
	r.update(update{Action: "remove-snapshots", Snapshots: expired})
}

func (r *CommitRequest) requireRef(name string, snapshot int64) {
	id := "null"
	if snapshot != noSnapshot {
		id = jsonText(snapshot)
	}
	r.require(requirement{Type: "assert-ref-snapshot-id", Ref: name, Snapshot: json.RawMessage(id)})
}

// redefine adds the updates that turn one definition into another.
func (r *CommitRequest) redefine(from, to *metadata) {
	if len(to.Schemas) > len(from.Schemas) {
		added := *to.currentSchema()
		added.Type = "struct"
		r.update(update{Action: "add-schema", Schema: &added, LastColumn: to.LastColumn})
		r.update(update{Action: "set-current-schema", SchemaID: new(lastAdded)})
	} else if to.CurrentSchema != from.CurrentSchema {
		r.update(update{Action: "set-current-schema", SchemaID: &to.CurrentSchema})
	}

	if len(to.Specs) > len(from.Specs) {
		added := to.Specs[len(to.Specs)-1]
		added.Fields = append([]partitionField{}, added.Fields...)
		r.update(update{Action: "add-spec", Spec: &added})
		r.update(update{Action: "set-default-spec", SpecID: new(int32(lastAdded))})
	} else if to.DefaultSpec != from.DefaultSpec {
		r.update(update{Action: "set-default-spec", SpecID: &to.DefaultSpec})
	}

	if len(to.SortOrders) > len(from.SortOrders) {
		added := to.defaultOrder()
		added.Fields = append([]sortField{}, added.Fields...)
		r.update(update{Action: "add-sort-order", Order: &added})
		r.update(update{Action: "set-default-sort-order", OrderID: new(int32(lastAdded))})
	} else if to.DefaultSortOrder != from.DefaultSortOrder {
		r.update(update{Action: "set-default-sort-order", OrderID: &to.DefaultSortOrder})
	}

	set, removed := maps.Clone(to.Properties), maps.Clone(from.Properties)
	maps.DeleteFunc(set, func(name, value string) bool { return from.Properties[name] == value })
	maps.DeleteFunc(removed, func(name, value string) bool { return value == "" || to.Properties[name] != "" })
	if len(set) > 0 {
		r.update(update{Action: "set-properties", Set: set})
	}
	if len(removed) > 0 {
		r.update(update{Action: "remove-properties", Removed: slices.Sorted(maps.Keys(removed))})
	}
}

// addSnapshot makes a snapshot the head of the main branch, whose retention stays.
func (r *CommitRequest) addSnapshot(s *snapshot, latest *metadata) {
	head := ref{Snapshot: s.ID, Type: "branch", retention: latest.Refs[mainBranch].retention}
	r.update(update{Action: "add-snapshot", Snapshot: s})
	r.update(update{Action: "set-snapshot-ref", RefName: mainBranch, ref: &head})
}
