package listing

import (
	"context"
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

// This file refuses to use the files of a Delta Lake, Iceberg or Hudi table as
// plain files.

func errTableFormat(folder, kind string) error {
	cause := pgerror.Unsupported("using it as plain files").
		WithDetail("Only the table's log says which of its files hold its rows.")
	return fmt.Errorf("folder \"%s\" holds a table of %s: %w", strings.TrimSuffix(folder, "/"), kind, cause)
}

// tableFormatOf returns the name of the table format whose log o is, if any.
func tableFormatOf(ctx context.Context, store objstore.Store, o objstore.Object) string {
	switch name := path.Base(o.Path); {
	case strings.HasPrefix(name, ".hoodie_partition_metadata"):
		return "Hudi"
	case !o.Folder:
	case name == "_delta_log":
		return "Delta Lake"
	case name == ".hoodie":
		return "Hudi"
	case name == "metadata":
		// A folder that cannot be listed is reported when it is walked.
		logs, _ := store.List(ctx, objstore.ListRequest{Path: o.Path})
		isLog := func(o objstore.Object) bool { return strings.Contains(path.Base(o.Path), ".metadata.json") }
		if slices.ContainsFunc(logs, isLog) {
			return "Iceberg"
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
