package iceberg

import (
	"context"
	"maps"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/pgerror"
)

// Committed is a catalog's table, without a transaction's changes. It answers
// for that one table what a [table.Versioned] format does for any folder.
type Committed struct{ draft *Draft }

// Committed returns the table that the draft was made from. After [Draft.Replace], that has no snapshots.
func (d *Draft) Committed() Committed {
	r := d.base
	if d.replaced {
		r = new(*d.root)
		r.metadata = new(*d.root.metadata)
		r.Current, r.Snapshots, r.SnapshotLog, r.Refs = noSnapshot, nil, nil, nil
	}
	return Committed{&Draft{home: d.home, base: r, root: r}}
}

// Snapshots returns the versions that can be read, oldest first.
func (c Committed) Snapshots(_ context.Context, spec table.Spec) ([]table.Snapshot, error) {
	return c.draft.root.history(), checkVersionOnly(spec)
}

// Open returns the version that a spec's option names.
func (c Committed) Open(ctx context.Context, spec table.Spec) (plan.Table, error) {
	if err := checkVersionOnly(spec); err != nil {
		return nil, err
	}
	version, named := spec.Options[table.VersionOption]
	if !named {
		version = mainBranch
	}
	s, err := c.draft.scan(version)
	if err == nil {
		s.list, err = s.manifestList(ctx, s.snapshot)
	}
	if err != nil {
		return nil, err
	}
	return s.table(ctx)
}

func checkVersionOnly(spec table.Spec) error {
	for _, name := range slices.Sorted(maps.Keys(spec.Options)) {
		if name != table.VersionOption {
			return pgerror.New(pgerror.InvalidParameterValue, "a table of a catalog has no option \"%s\"", name)
		}
	}
	return nil
}
