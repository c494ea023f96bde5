package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"path"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
)

// checkpointColumns are the actions that count in a checkpoint. Its removals
// only serve whoever deletes old files.
var checkpointColumns = []types.Field{
	{Name: "add", Type: types.JSONB}, {Name: "metaData", Type: types.JSONB},
	{Name: "protocol", Type: types.JSONB}, {Name: "sidecar", Type: types.JSONB},
}

// load starts a replay from a checkpoint.
func (r *replay) load(ctx context.Context, parts checkpoint) error {
	var sidecars []string
	for _, part := range parts {
		err := r.log.eachAction(ctx, part.Object, func(a action) error {
			if a.Sidecar == nil {
				return r.take(part.Path, a)
			}
			location, err := resolve(objstore.Join(r.log.folder(), "_sidecars"), a.Sidecar.Path)
			sidecars = append(sidecars, location)
			return inFile(part.Path, err)
		})
		if err != nil {
			return err
		}
	}
	for _, location := range sidecars {
		store, err := r.log.storeOf(ctx, location)
		if err != nil {
			return err
		}
		object, err := store.Stat(ctx, objstore.StatRequest{Path: location})
		if err != nil {
			return err
		}
		if err := r.log.eachRow(ctx, object, func(a action) error { return r.take(location, a) }); err != nil {
			return err
		}
	}
	r.last = parts[0]
	return nil
}

// eachAction visits the actions of a part of a checkpoint.
func (l *log) eachAction(ctx context.Context, part objstore.Object, visit func(action) error) error {
	if path.Ext(part.Path) != ".json" {
		return l.eachRow(ctx, part, visit)
	}
	actions, err := l.readJSON(ctx, part.Path)
	for _, a := range actions {
		if err := visit(a); err != nil {
			return err
		}
	}
	return err
}

// eachRow reads a Parquet file as a table of JSON, so that one decoder serves for all actions.
func (l *log) eachRow(ctx context.Context, file objstore.Object, visit func(action) error) error {
	def := table.Definition{
		Fields: table.NumberFields(checkpointColumns), ByName: true,
		Format: table.Parquet, Options: l.options, Stores: l.stores, Remote: table.IsRemote(file.Path),
	}
	var text []byte
	return l.cache.ReadFile(ctx, def, file, func(columns []*vector.Vector) error {
		for i, column := range columns {
			for row := range column.Len() {
				if column.IsNull(row) {
					continue
				}
				text = fmt.Appendf(text[:0], "{%q:", checkpointColumns[i].Name)
				text = append(jsonb.Value(column.Value(row).S).AppendText(text), '}')
				var a action
				if err := json.Unmarshal(text, &a); err != nil {
					return inFile(file.Path, err)
				}
				if err := visit(a); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
