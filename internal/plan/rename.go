package plan

// columnMapper applies a function to every column in a list, copying the list.
type columnMapper func(Column) Column

func (f columnMapper) optional(c Column) Column {
	if c.ID == 0 {
		return c
	}
	return f(c)
}

func (f columnMapper) list(columns []Column) []Column { return mapAll(columns, f) }

func (f columnMapper) sortKeys(keys []SortKey) []SortKey {
	return mapAll(keys, func(k SortKey) SortKey { k.Column = f(k.Column); return k })
}

func (f columnMapper) keyFilters(filters []KeyFilter) []KeyFilter {
	return mapAll(filters, func(k KeyFilter) KeyFilter { k.Column = f(k.Column); return k })
}

func mapAll[T any](list []T, f func(T) T) []T {
	if list == nil {
		return nil
	}
	mapped := make([]T, len(list))
	for i, element := range list {
		mapped[i] = f(element)
	}
	return mapped
}

// MapOperands returns a copy of n with f applied to each column that it reads
// directly, rather than through an expression.
func MapOperands(n Node, mapColumn func(Column) Column) Node {
	f := columnMapper(mapColumn)
	n = Copy(n)
	switch n := n.(type) {
	case *Scan:
		n.KeyFilters = f.keyFilters(n.KeyFilters)
	case *Join:
		n.Keys = mapAll(n.Keys, func(k JoinKey) JoinKey { return JoinKey{f(k.Left), f(k.Right), k.NullsEqual} })
		n.KeyFilters = f.keyFilters(n.KeyFilters)
	case *Aggregate:
		n.Keys = f.list(n.Keys)
		n.Calls = mapAll(n.Calls, func(c AggregateCall) AggregateCall {
			if n.Phase == Final {
				c.State = f.list(c.State)
			} else {
				c.Args, c.Filter, c.OrderBy = f.list(c.Args), f.optional(c.Filter), f.sortKeys(c.OrderBy)
			}
			return c
		})
	case *Sort:
		n.Keys = f.sortKeys(n.Keys)
	case *Window:
		n.PartitionBy, n.OrderBy = f.list(n.PartitionBy), f.sortKeys(n.OrderBy)
		n.Calls = mapAll(n.Calls, func(c WindowCall) WindowCall {
			c.Args, c.Filter = f.list(c.Args), f.optional(c.Filter)
			c.Frame.Start.Offset, c.Frame.End.Offset = f.optional(c.Frame.Start.Offset), f.optional(c.Frame.End.Offset)
			return c
		})
	case *Union:
		n.From = mapAll(n.From, f.list)
	case *Custom:
		n.From = mapAll(n.From, f.list)
	case *Unnest:
		n.Calls = mapAll(n.Calls, func(c SetCall) SetCall { c.Args = f.list(c.Args); return c })
	case *Shared:
		n.From = f.list(n.From)
	case *Recursive:
		n.SeedFrom, n.StepFrom = f.list(n.SeedFrom), f.list(n.StepFrom)
	case *Write:
		n.From = f.list(n.From)
	}
	return n
}

// renameOutputs applies f to the columns that n defines, in place.
func renameOutputs(n Node, f columnMapper) {
	switch n := n.(type) {
	case *Scan:
		n.Cols = f.list(n.Cols)
	case *Values:
		n.Cols = f.list(n.Cols)
	case *Union:
		n.Cols = f.list(n.Cols)
	case *Shared:
		n.Cols = f.list(n.Cols)
	case *Recursive:
		n.Cols = f.list(n.Cols)
	case *Write:
		n.Cols = f.list(n.Cols)
	case *Custom:
		n.Cols = f.list(n.Cols)
	case *Project:
		n.Items = mapAll(n.Items, func(it Item) Item { return Item{f(it.Column), it.Expr} })
	case *Join:
		n.Mark = f.optional(n.Mark)
	case *Aggregate:
		n.Calls = mapAll(n.Calls, func(c AggregateCall) AggregateCall { c.Column = f(c.Column); return c })
	case *Window:
		n.Calls = mapAll(n.Calls, func(c WindowCall) WindowCall { c.Column = f(c.Column); return c })
	case *Unnest:
		n.Calls = mapAll(n.Calls, func(c SetCall) SetCall { c.Cols = f.list(c.Cols); return c })
		n.Ordinality = f.optional(n.Ordinality)
	}
}

// Rename returns a copy of the tree under n, subqueries included, with f
// applied to every mention of a column.
func Rename(n Node, f func(Column) Column) Node {
	n = MapOperands(MapInputs(n, func(input Node) Node { return Rename(input, f) }), f)
	renameOutputs(n, f)
	return MapExprs(n, func(e Expr) Expr { return renameExpr(e, f) })
}

func renameExpr(e Expr, f columnMapper) Expr {
	switch e := MapArgs(e, func(arg Expr) Expr { return renameExpr(arg, f) }).(type) {
	case *Ref:
		return f(e.Column).Ref()
	case *Subquery:
		return &Subquery{e.Kind, Rename(e.Input, f), f.optional(e.Result), e.Test}
	default:
		return e
	}
}

// Clone returns a copy of the tree under n that defines new columns, so that
// both can be in one plan, and the function that gives the copy's column for
// one of the original's. The copy keeps the keys of its With nodes: a Shared
// node reads the nearest one that encloses it.
func Clone(n Node, ids *IDs) (Node, func(Column) Column) {
	fresh := map[ColumnID]ColumnID{}
	Walk(n, func(n Node) {
		EachDefined(n, func(c Column) { fresh[c.ID] = ColumnID(ids.Next()) })
	})
	rename := func(c Column) Column {
		if id, ok := fresh[c.ID]; ok {
			c.ID = id
		}
		return c
	}
	return Rename(n, rename), rename
}
