package rewrite

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
)

// descent is what [PushPaths] asks of one node that defines nested columns. That is a scan, or
// else a relay: a union or a reader of a With, which takes its columns from those of others.
type descent struct {
	// columns are the new ones, each for one of parts.
	columns []plan.Column
	parts   []plan.Part
	// list, if set, is the one that a scan unnests.
	list *plan.Part
	// relay, if set, adds a column to such a node at once.
	relay func(plan.Part, plan.Column)
}

func (p *pathPusher) startScan(scan *plan.Scan) inReach {
	var reach inReach
	_, descends := scan.Table.(plan.NestedTable)
	for _, c := range scan.Cols {
		if !descends || !c.T.IsNested() {
			continue
		}
		if reach == nil {
			reach, p.scans[scan] = inReach{}, &descent{}
		}
		reach[c.ID] = reachable{plan.Part{Of: c, Shape: c.T}, p.scans[scan], !scan.Sample.IsSet()}
	}
	return reach
}

func (p *pathPusher) startUnion(union plan.Union, below inReach) (plan.Node, inReach) {
	union.Cols, union.From = slices.Clip(union.Cols), slices.Clone(union.From)
	sources := make([]*[]plan.Column, len(union.From))
	for i := range union.From {
		union.From[i] = slices.Clip(union.From[i])
		sources[i] = &union.From[i]
	}
	return &union, p.startRelay(&union.Cols, sources, below)
}

// startRelay takes the columns of a node, and each list of those that they come from.
func (p *pathPusher) startRelay(columns *[]plan.Column, sources []*[]plan.Column, below inReach) inReach {
	if len(below) == 0 {
		return nil
	}
	d := &descent{relay: func(part plan.Part, column plan.Column) {
		position := plan.IndexOf(*columns, part.Of.ID)
		for _, from := range sources {
			source := below[(*from)[position].ID]
			source.Path = source.Path.Then(part.Path...)
			*from = append(*from, p.read(source, column.T).Column)
		}
		*columns = append(*columns, column)
	}}
	reach := inReach{}
	for i, c := range *columns {
		isOutOfReach := func(from *[]plan.Column) bool {
			source, ok := below[(*from)[i].ID]
			return !ok || source.As != plan.AsTyped
		}
		if c.T.IsNested() && !slices.ContainsFunc(sources, isOutOfReach) {
			reach[c.ID] = reachable{Part: plan.Part{Of: c, Shape: c.T}, descent: d}
		}
	}
	return reach
}

// read returns the column that has a part in type t, which it adds if need be.
func (p *pathPusher) read(r reachable, t types.Type) *plan.Ref {
	path := r.wholePath()
	for i, part := range r.parts {
		if part.Of.ID == r.Of.ID && r.columns[i].T == t && slices.Equal(part.Path, path) {
			return r.columns[i].Ref()
		}
	}
	column := p.IDs.Column(r.Of.Name+path.String(), t)
	p.add(r, column)
	return column.Ref()
}

func (p *pathPusher) add(r reachable, column plan.Column) {
	part := plan.Part{Of: r.Of, Path: r.wholePath()}
	r.parts, r.columns = append(r.parts, part), append(r.columns, column)
	p.added.Add(column.ID)
	if r.relay != nil {
		r.relay(part, column)
	}
}

// wholePath returns the path that gives the part as it is rendered. Text needs only its type.
func (r reachable) wholePath() nested.Path {
	if r.As == plan.AsJSON {
		return r.Path.Then(nested.Step{Op: nested.Document})
	}
	return r.Path
}

// scanning returns a scan that does what has been asked of it.
func (d *descent) scanning(scan plan.Scan) *plan.Scan {
	member := func(part plan.Part, t types.Type) plan.Member {
		return plan.Member{Field: scan.Fields[plan.IndexOf(scan.Cols, part.Of.ID)], Path: part.Path, Type: t}
	}
	var list *plan.Member
	if d.list != nil {
		list = new(member(*d.list, d.list.Shape))
		scan.Name += ", unnesting " + d.list.Of.Name + d.list.Path.String()
	}
	members := make([]plan.Member, len(d.parts))
	scan.Fields = slices.Clip(scan.Fields)
	for i, part := range d.parts {
		members[i] = member(part, d.columns[i].T)
		scan.Fields = append(scan.Fields, len(scan.Table.Fields())+i)
	}
	scan.Table = scan.Table.(plan.NestedTable).Descend(members, list)
	scan.Source, scan.Cols = scan.Table.Source(), slices.Concat(scan.Cols, d.columns)
	return &scan
}
