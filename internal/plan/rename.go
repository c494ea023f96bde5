package plan

// MapOperands returns a copy of n with f applied to each column that it reads
// directly, rather than through an expression.
func MapOperands(n Node, f func(Column) Column) Node {
	copied, d := copyWithParts(n, inputParts|usedParts)
	defer d.release()
	for _, slot := range d.columnSlots {
		*slot = f(*slot)
	}
	return copied
}

// Rename returns a copy of the tree under n, subqueries included, with f
// applied to every mention of a column.
func Rename(n Node, f func(Column) Column) Node {
	copied, d := copyWithParts(n, inputParts|exprParts|columnParts)
	defer d.release()
	for _, slot := range d.inputSlots {
		*slot = Rename(*slot, f)
	}
	for _, slot := range d.columnSlots {
		*slot = f(*slot)
	}
	for _, slot := range d.exprSlots {
		*slot = renameExpr(*slot, f)
	}
	return copied
}

func renameExpr(e Expr, f func(Column) Column) Expr {
	switch e := MapArgs(e, func(arg Expr) Expr { return renameExpr(arg, f) }).(type) {
	case *Ref:
		return f(e.Column).Ref()
	case *Subquery:
		renamed := *e
		renamed.Input = Rename(e.Input, f)
		if e.Result.ID != 0 {
			renamed.Result = f(e.Result)
		}
		return &renamed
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
