package restmock

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// object is any JSON object.
type object map[string]any

const lastAdded = json.Number("-1")

func encode(v any) string {
	text, _ := json.Marshal(v) // It came from JSON.
	return string(text)
}

func decode(text string) (o object) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&o); err != nil {
		panic(err)
	}
	return o
}

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func (o object) number(key string) int64 {
	n, _ := strconv.ParseInt(encode(o[key]), 10, 64)
	return n
}

func (o object) child(key string) object {
	child, _ := o[key].(map[string]any)
	return child
}

func (o object) children(key string) (children []object) {
	items, _ := o[key].([]any)
	for _, item := range items {
		child, _ := item.(map[string]any)
		children = append(children, child)
	}
	return children
}

func (o object) add(key string, child object) {
	items, _ := o[key].([]any)
	o[key] = append(items, map[string]any(child))
}

func emptyTable() object {
	return decode(`{"format-version": 2, "last-sequence-number": 0, "last-partition-id": 999,
		"properties": {}, "refs": {}, "current-schema-id": 0, "default-spec-id": 0, "default-sort-order-id": 0}`)
}

// asserted has, for each requirement that compares one value, its key in the request and in the metadata.
var asserted = map[string][2]string{
	"assert-table-uuid":                 {"uuid", "table-uuid"},
	"assert-current-schema-id":          {"current-schema-id", "current-schema-id"},
	"assert-last-assigned-field-id":     {"last-assigned-field-id", "last-column-id"},
	"assert-last-assigned-partition-id": {"last-assigned-partition-id", "last-partition-id"},
	"assert-default-spec-id":            {"default-spec-id", "default-spec-id"},
	"assert-default-sort-order-id":      {"default-sort-order-id", "default-sort-order-id"},
}

// meets reports whether a requirement holds of a table, which may be nil.
func (o object) meets(r object) bool {
	kind := r.text("type")
	switch {
	case kind == "assert-create" || o == nil:
		return kind == "assert-create" && o == nil
	case kind == "assert-ref-snapshot-id":
		return encode(o.child("refs").child(r.text("ref"))["snapshot-id"]) == encode(r["snapshot-id"])
	}
	keys, known := asserted[kind]
	return known && encode(r[keys[0]]) == encode(o[keys[1]])
}

var fieldID = regexp.MustCompile(`"(?:field-|element-|key-|value-)?id":(\d+)`)

// raise makes a counter at least the greatest field ID in a schema or a spec.
func (o object) raise(counter string, in object) {
	for _, match := range fieldID.FindAllStringSubmatch(encode(in), -1) {
		id, _ := strconv.ParseInt(match[1], 10, 64)
		o[counter] = max(o.number(counter), id)
	}
}

// choose sets a key to the ID that an update names among those of a list.
func (o object) choose(key string, id any, list, idKey string) {
	if all := o.children(list); id == lastAdded {
		id = all[len(all)-1][idKey]
	}
	o[key] = id
}

// apply makes an update to a table's metadata, and reports whether that is valid.
func (o object) apply(u object) bool {
	switch u.text("action") {
	case "assign-uuid":
		o["table-uuid"] = u["uuid"]
	case "upgrade-format-version":
		o["format-version"] = u["format-version"]
	case "set-location":
		o["location"] = u["location"]
	case "add-schema":
		u.child("schema")["schema-id"] = len(o.children("schemas"))
		o.add("schemas", u.child("schema"))
		o.raise("last-column-id", u.child("schema"))
	case "set-current-schema":
		o.choose("current-schema-id", u["schema-id"], "schemas", "schema-id")
	case "add-spec":
		u.child("spec")["spec-id"] = len(o.children("partition-specs"))
		o.add("partition-specs", u.child("spec"))
		o.raise("last-partition-id", u.child("spec"))
	case "set-default-spec":
		o.choose("default-spec-id", u["spec-id"], "partition-specs", "spec-id")
	case "add-sort-order":
		o.add("sort-orders", u.child("sort-order"))
	case "set-default-sort-order":
		o.choose("default-sort-order-id", u["sort-order-id"], "sort-orders", "order-id")
	case "set-properties":
		maps.Copy(o.child("properties"), u.child("updates"))
	case "remove-properties":
		maps.DeleteFunc(o.child("properties"), func(name string, _ any) bool {
			return strings.Contains(encode(u["removals"]), encode(name))
		})
	default:
		return o.applyToSnapshots(u)
	}
	return true
}

func (o object) applyToSnapshots(u object) bool {
	switch u.text("action") {
	case "add-snapshot":
		s := u.child("snapshot")
		if s.number("sequence-number") <= o.number("last-sequence-number") {
			return false
		}
		o.add("snapshots", s)
		o["last-sequence-number"], o["last-updated-ms"] = s["sequence-number"], s["timestamp-ms"]
	case "set-snapshot-ref":
		o.child("refs")[u.text("ref-name")] = map[string]any{"snapshot-id": u["snapshot-id"], "type": u["type"]}
		o["current-snapshot-id"] = u["snapshot-id"]
		o.add("snapshot-log", object{"snapshot-id": u["snapshot-id"], "timestamp-ms": o["last-updated-ms"]})
	case "remove-snapshot-ref":
		delete(o.child("refs"), u.text("ref-name"))
	case "remove-snapshots":
		ids, _ := u["snapshot-ids"].([]any)
		all := o.children("snapshots")
		delete(o, "snapshots")
		for _, s := range all {
			if !slices.Contains(ids, s["snapshot-id"]) {
				o.add("snapshots", s)
			}
		}
	default:
		return false
	}
	return true
}
