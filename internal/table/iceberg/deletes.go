package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// A delete file applies to the data files of its partition that are older than it, by sequence
// number. Position deletes also apply to those of their own commit, and equality deletes that
// have no partition apply to every partition.

// deleteIndex finds the delete files of a snapshot that may apply to a data file.
type deleteIndex struct {
	// Position deletes are under their one data file, if they name it, and else under their partition.
	byTarget, byPartition map[string][]*entry
	// keyed has the equality deletes of each partition.
	keyed  map[string][]*keyedFiles
	weight int
}

// everywhere is the key of the partition that a spec without fields has.
const everywhere = ""

// keyedFiles are the equality deletes of one partition that have the same fields, newest first.
type keyedFiles struct {
	ids     []int32
	entries []*entry
	objects []objstore.Object
}

// partitioner makes keys for partitions, which are equal even if a type was promoted between two files.
type partitioner struct {
	scan *scan
	// results has the type of each field of a spec. It is Unknown if the bytes can stand for the value.
	results map[int32][]scalar
}

func (p *partitioner) keyOf(by *spec, e *entry) string {
	if by.isUnpartitioned() {
		return everywhere
	}
	key := strconv.AppendInt(nil, int64(by.ID), 10)
	for i, t := range p.resultsOf(by) {
		v := types.Value{S: e.partition[i].data, Null: e.partition[i].null}
		if decoded, ok := t.decode(v.S); ok && !v.Null {
			v = decoded
		}
		key = v.AppendIdentity(key)
	}
	return string(key)
}

func (p *partitioner) resultsOf(by *spec) []scalar {
	if known, ok := p.results[by.ID]; ok {
		return known
	}
	results := make([]scalar, len(by.Fields))
	for i, f := range by.Fields {
		lineage := p.scan.lineageOf(f.Source, p.scan.schema)
		if lineage == nil || f.Transform.name != identity && f.Transform.name != truncate {
			continue
		}
		// Only numbers are promoted, and each is read in its widest type, which is the same for every schema.
		switch t, _ := lineage[len(lineage)-1].Type.sqlType(); {
		case t.IsInteger():
			results[i].Type = types.Int8
		case t.IsFixed():
			results[i].Type = types.Fixed(types.MaxDigits128, 0)
		case t.Layout() == types.LayoutFloat64:
			results[i].Type = types.Float8
		}
	}
	if p.results == nil {
		p.results = map[int32][]scalar{}
	}
	p.results[by.ID] = results
	return results
}

func (s *scan) deleteIndex(ctx context.Context) (*deleteIndex, error) {
	for _, m := range s.list.deletes {
		if err := s.check(ctx, m.Path); err != nil {
			return nil, err
		}
	}
	key := s.keyOf(s.snapshot.ManifestList, s.snapshot.ID)
	return s.format.deletes.Get(ctx, key, func(ctx context.Context) (*deleteIndex, error) {
		manifests, err := inParallel(ctx, s.list.deletes, s.manifest)
		if err != nil {
			return nil, err
		}
		return indexDeletes(manifests, &partitioner{scan: s}), nil
	})
}

func indexDeletes(manifests []*manifest, partitions *partitioner) *deleteIndex {
	x := &deleteIndex{
		byTarget: map[string][]*entry{}, byPartition: map[string][]*entry{}, keyed: map[string][]*keyedFiles{},
	}
	for _, m := range manifests {
		x.weight += m.weight()
		for _, e := range m.entries {
			switch partition := partitions.keyOf(m.spec, e); {
			case e.content == holdsKeys:
				x.addKeyed(partition, e)
			case e.target != "":
				x.byTarget[e.target] = append(x.byTarget[e.target], e)
			default:
				x.byPartition[partition] = append(x.byPartition[partition], e)
			}
		}
	}
	for _, groups := range x.keyed {
		for _, g := range groups {
			slices.SortStableFunc(g.entries, func(a, b *entry) int { return cmp.Compare(b.sequence, a.sequence) })
			for _, e := range g.entries {
				g.objects = append(g.objects, e.Object)
			}
		}
	}
	return x
}

func (x *deleteIndex) addKeyed(partition string, e *entry) {
	groups, ids := x.keyed[partition], slices.Sorted(slices.Values(e.keyIDs))
	i := slices.IndexFunc(groups, func(g *keyedFiles) bool { return slices.Equal(g.ids, ids) })
	if i < 0 {
		i, groups = len(groups), append(groups, &keyedFiles{ids: ids})
	}
	groups[i].entries = append(groups[i].entries, e)
	x.keyed[partition] = groups
}

// positionsFor returns the position deletes of a data file. A deletion vector has all the earlier ones.
func (x *deleteIndex) positionsFor(data *entry, partition string) []*entry {
	found := slices.Concat(x.byTarget[data.Path], x.byPartition[partition])
	found = slices.DeleteFunc(found, func(e *entry) bool { return e.sequence < data.sequence })
	if slices.ContainsFunc(found, (*entry).isVector) {
		return slices.DeleteFunc(found, func(e *entry) bool { return !e.isVector() })
	}
	return found
}

// deleter gives data files their deletes. It is not safe for concurrent use.
type deleter struct {
	*scan
	index      *deleteIndex
	partitions partitioner
	// keys has the fields of the equality deletes that have been met, all of whose files may be read.
	keys map[*keyedFiles]table.EqualityDeletes
	// waiting has the data files that each file of positions has yet to be read for.
	waiting map[*entry][]*table.DataFile
}

// add gives a file its equality deletes. Its deleted positions come with the next loadPositions.
func (d *deleter) add(ctx context.Context, file *table.DataFile, by *spec, data *entry) (err error) {
	if len(d.list.deletes) == 0 {
		return nil
	}
	if d.index == nil {
		if d.index, err = d.deleteIndex(ctx); err != nil {
			return err
		}
		d.partitions.scan = d.scan
		d.keys, d.waiting = map[*keyedFiles]table.EqualityDeletes{}, map[*entry][]*table.DataFile{}
	}
	partition := d.partitions.keyOf(by, data)
	for _, e := range d.index.positionsFor(data, partition) {
		d.waiting[e] = append(d.waiting[e], file)
	}
	groups := d.index.keyed[everywhere]
	if partition != everywhere {
		groups = slices.Concat(groups, d.index.keyed[partition])
	}
	for _, g := range groups {
		newer := sort.Search(len(g.entries), func(i int) bool { return g.entries[i].sequence <= data.sequence })
		if newer == 0 {
			continue
		}
		deletes, err := d.keysOf(ctx, g)
		if err != nil {
			return err
		}
		deletes.Files = g.objects[:newer:newer]
		file.EqualityDeletes = append(file.EqualityDeletes, deletes)
		if err := d.addConstants(file, deletes.Fields, by, data); err != nil {
			return blame(data.Path, err)
		}
	}
	return nil
}

// addConstants gives a file the partition values of some keys that the scan does not have, and the file may lack.
func (d *deleter) addConstants(file *table.DataFile, keys []table.Field, by *spec, data *entry) error {
	for i, f := range by.Fields {
		key := slices.IndexFunc(keys, func(k table.Field) bool { return k.Kind == table.Stored && k.ID == f.Source })
		isKnown := slices.ContainsFunc(file.Partition, func(p table.PartitionValue) bool { return p.ID == f.Source })
		if key < 0 || isKnown || f.Transform.name != identity {
			continue
		}
		value, err := scalar{Type: keys[key].Type}.constant(data.partition[i])
		if err != nil {
			return err
		}
		file.Partition = append(file.Partition, table.PartitionValue{ID: f.Source, Value: value})
	}
	return nil
}

func (d *deleter) keysOf(ctx context.Context, g *keyedFiles) (table.EqualityDeletes, error) {
	if known, ok := d.keys[g]; ok {
		return known, nil
	}
	deletes, err := d.keyFields(g.ids)
	if err != nil {
		return deletes, blame(g.entries[0].Path, err)
	}
	for _, e := range g.entries {
		if err := d.checkParquet(ctx, e); err != nil {
			return deletes, err
		}
	}
	d.keys[g] = deletes
	return deletes, nil
}

// keyFields returns how to read the fields that have some IDs. One within a struct is a member of its column.
func (s *scan) keyFields(ids []int32) (deletes table.EqualityDeletes, err error) {
	if len(ids) == 0 {
		return deletes, errors.New("its entry does not say which columns it deletes by")
	}
	var members []table.Field
	for i, id := range ids {
		lineage := s.lineageOf(id, s.schema)
		if lineage == nil {
			return deletes, fmt.Errorf("it deletes by field %d, which its table has never had", id)
		}
		leaf := lineage[len(lineage)-1]
		inCollection := slices.ContainsFunc(lineage, func(f *field) bool { return f.ID == noField })
		if inCollection || leaf.Type.members() != nil || leaf.Type.inNanos() {
			return deletes, pgerror.Unsupported("an equality delete by \"%s\", of type %s", leaf.Name, leaf.Type.Name)
		}
		column, err := s.fieldsOf([]field{*lineage[0]})
		if err != nil {
			return deletes, err
		}
		deletes.Fields, deletes.Key = append(deletes.Fields, column[0]), append(deletes.Key, i)
		if len(lineage) == 1 {
			continue
		}
		member := table.Field{Name: leaf.Name, Kind: table.Member, Root: i}
		if member.Type, err = leaf.Type.sqlType(); err != nil {
			return deletes, err
		}
		for _, f := range lineage[1:] {
			member.Path = append(member.Path, nested.Step{Op: nested.Field, Name: f.Name})
		}
		deletes.Key[i], members = len(ids)+len(members), append(members, member)
	}
	deletes.Fields = append(deletes.Fields, members...)
	return deletes, nil
}

// loadPositions gives the files that have been added their deleted positions.
func (d *deleter) loadPositions(ctx context.Context) error {
	entries := slices.Collect(maps.Keys(d.waiting))
	loaded, err := inParallel(ctx, entries, d.positionsIn)
	if err != nil {
		return err
	}
	parts := map[*table.DataFile][]*roaring.Bitmap{}
	for i, e := range entries {
		for _, file := range d.waiting[e] {
			if deleted := loaded[i][file.Object.Path]; deleted != nil {
				parts[file] = append(parts[file], deleted)
			}
		}
	}
	for file, bitmaps := range parts {
		file.Deleted = bitmaps[0]
		if len(bitmaps) > 1 {
			file.Deleted = roaring.FastOr(bitmaps...)
		}
	}
	clear(d.waiting)
	return nil
}
