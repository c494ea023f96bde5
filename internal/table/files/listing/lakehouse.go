package listing

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/files/layout"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// This file recognises the folder of a Delta Lake, Iceberg or Hudi table, and refuses
// to use its files as plain files.

const hudi = "hudi"

var tableTitles = map[string]string{table.Delta: "Delta Lake", table.Iceberg: "Iceberg", hudi: "Hudi"}

// tableError says that a folder is a table's.
type tableError struct{ folder, format string }

func errTableFormat(folder, format string) error {
	return &tableError{strings.TrimSuffix(folder, "/"), format}
}

func (e *tableError) Error() string {
	return fmt.Sprintf("folder \"%s\" holds a table of %s: %v", e.folder, tableTitles[e.format], e.Unwrap())
}

func (e *tableError) Unwrap() error {
	cause := pgerror.Unsupported("using it as plain files").
		WithDetail("Only the table's log says which of its files hold its rows.")
	if e.format == hudi {
		return cause
	}
	return cause.WithHint("To read the table, name its folder alone, with no format or as %s.", e.format)
}

// TableFormatIn returns the format of a table that can be read, if a listing has
// failed because the location is its folder. Otherwise it returns "".
func TableFormatIn(err error, location string) string {
	found, ok := errors.AsType[*tableError](err)
	if !ok || found.format == hudi || found.folder != strings.TrimSuffix(location, "/") {
		return ""
	}
	return found.format
}

// TableFormatAt is [TableFormatIn] for a location that has not been listed.
func TableFormatAt(ctx context.Context, spec table.Spec) (string, error) {
	spec, err := Locate(spec)
	if err != nil {
		return "", err
	}
	store, err := spec.Stores.Resolve(ctx, objstore.ResolveRequest{Location: spec.Location, Options: spec.Options})
	if err != nil {
		return "", err
	}
	// Any other failure is met again by whoever reads the location.
	_, err = VisibleChildren(ctx, store, spec.Location)
	return TableFormatIn(err, spec.Location), nil
}

// tableFormatOf returns the name of the table format whose log o is, if any.
func tableFormatOf(ctx context.Context, store objstore.Store, o objstore.Object) string {
	switch name := path.Base(o.Path); {
	case strings.HasPrefix(name, ".hoodie_partition_metadata"):
		return hudi
	case !o.Folder:
	case name == "_delta_log":
		return table.Delta
	case name == ".hoodie":
		return hudi
	case name == "metadata":
		// A folder that cannot be listed is reported when it is walked.
		logs, _ := store.List(ctx, objstore.ListRequest{Path: o.Path})
		isLog := func(o objstore.Object) bool { return strings.Contains(path.Base(o.Path), ".metadata.json") }
		if slices.ContainsFunc(logs, isLog) {
			return table.Iceberg
		}
	}
	return ""
}

// CheckAncestors refuses a location that lies inside a table. On a disk it looks
// at every folder above. In a bucket, where each look is a request, it looks at
// the nearest that is neither a partition nor Iceberg's folder "data".
func CheckAncestors(ctx context.Context, store objstore.Store, location string) error {
	if strings.HasPrefix(objstore.Scheme(location), "http") {
		return nil
	}
	if !table.IsRemote(location) {
		if target, err := filepath.EvalSymlinks(location); err == nil {
			location = filepath.ToSlash(target)
		}
	}
	for inner := strings.TrimSuffix(location, "/"); ; {
		slash := strings.LastIndexByte(inner, '/')
		if slash <= 0 || inner[slash-1] == '/' {
			return nil
		}
		folder := inner[:slash]
		logs := []string{"_delta_log", ".hoodie"}
		if path.Base(inner) == "data" {
			logs = append(logs, "metadata")
		}
		inner = folder
		if table.IsRemote(location) && layout.IsPartition(objstore.Object{Path: folder, Folder: true}) {
			continue
		}
		for _, name := range logs {
			// Rights often end above the location, so an error proves nothing.
			log, err := store.Stat(ctx, objstore.StatRequest{Path: objstore.Join(folder, name)})
			if err != nil {
				continue
			}
			if kind := tableFormatOf(ctx, store, log); kind != "" {
				return errTableFormat(folder, kind)
			}
		}
		if table.IsRemote(location) && path.Base(folder) != "data" {
			return nil
		}
	}
}
