package ddl

import (
	"encoding/json"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/sql"
)

// A dump declares a nested column as jsonb, of which geo.lat is an error and items[1] the
// second element. The table option shapes gives the columns their shapes back. PostgreSQL
// refuses it, so only the tables that need it have it.

const (
	shapesOption = "shapes"
	// deepestShape is more than any file can have.
	deepestShape = 128
)

// memberKinds are those of the scalars in nested columns.
var memberKinds = []types.Kind{
	types.KindBool, types.KindInt2, types.KindInt4, types.KindInt8, types.KindFloat4, types.KindFloat8,
	types.KindNumeric, types.KindText, types.KindVarchar, types.KindBytea, types.KindUUID, types.KindJSONB,
	types.KindDate, types.KindTime, types.KindTimeTZ, types.KindTimestamp, types.KindTimestampTZ, types.KindInterval,
}

// shape is a column, or a member of one, as the option has it. Type is a form or a scalar's type.
type shape struct {
	Name    string  `json:"name,omitempty"`
	Type    string  `json:"type"`
	Members []shape `json:"members,omitempty"`
}

// ShapesOption returns the option as an element of reloptions, or "" if the table does not need it.
func ShapesOption(c catalog.Snapshot, r *catalog.Relation) string {
	var shapes []shape
	for _, column := range r.Columns {
		if column.Type.IsNested() {
			shapes = append(shapes, shapeOf(column.Name, column.Type))
		}
	}
	if shapes == nil || r.View != nil || !hasExpressions(c, r) && !viewsUseShapes(c, r.OID, map[uint32]bool{}) {
		return ""
	}
	text, _ := json.Marshal(shapes) // It has nothing but strings.
	return shapesOption + "=" + string(text)
}

func shapeOf(name string, t types.Type) shape {
	if element, isList := t.ListElement(); isList {
		return shape{name, types.FormList.String(), []shape{shapeOf("", element)}}
	}
	if !t.IsNested() {
		return shape{Name: name, Type: types.FormatType(t)}
	}
	s := shape{Name: name, Type: t.Form().String()}
	for _, member := range t.Members() {
		s.Members = append(s.Members, shapeOf(member.Name, member.Type))
	}
	return s
}

// hasExpressions reports whether a table has a check, a generated column or an index that computes anything.
func hasExpressions(c catalog.Snapshot, r *catalog.Relation) bool {
	isComputed := func(key catalog.IndexKey) bool { return key.Expr != "" }
	computes := func(part *catalog.Relation) bool {
		return part.Index != nil && (part.Index.Where != "" || slices.ContainsFunc(part.Index.Keys, isComputed))
	}
	return slices.ContainsFunc(r.Constraints, func(k catalog.Constraint) bool { return k.Kind == catalog.Check }) ||
		slices.ContainsFunc(r.Columns, func(column catalog.Column) bool { return column.Generated }) ||
		slices.ContainsFunc(c.Parts(r), computes)
}

// viewsUseShapes reports whether any view above a relation, however far, needs shapes.
func viewsUseShapes(c catalog.Snapshot, oid uint32, seen map[uint32]bool) bool {
	for r := range c.Dependents(oid) {
		if r.View == nil || seen[r.OID] {
			continue
		}
		seen[r.OID] = true
		if r.View.UsesShapes || viewsUseShapes(c, r.OID, seen) {
			return true
		}
	}
	return false
}

func isShapes(option *pg.Node) bool { return option.GetDefElem().Defname == shapesOption }

// setShapes applies the option, if it is among those of a new table.
func setShapes(r *catalog.Relation, options []*pg.Node) error {
	for _, node := range options {
		if !isShapes(node) {
			continue
		}
		var shapes []shape
		if err := json.Unmarshal([]byte(optionWord(node.GetDefElem())), &shapes); err != nil {
			return invalidOption("parameter \"shapes\" must be a JSON array of shapes")
		}
		for _, s := range shapes {
			column := r.ColumnNamed(s.Name)
			if column == nil || !column.Type.Is(types.KindJSONB) {
				return invalidOption("parameter \"shapes\" names \"%s\", which is no column of type jsonb", s.Name)
			}
			t, ok := s.resolve(0)
			if !ok || !t.IsNested() {
				return invalidOption("parameter \"shapes\" has an invalid shape for column \"%s\"", s.Name)
			}
			column.Type = t
		}
	}
	return nil
}

// resolve returns the type that s describes, if it describes one.
func (s shape) resolve(depth int) (types.Type, bool) {
	if len(s.Members) == 0 {
		return scalarNamed(s.Type)
	}
	members, names := make([]types.Field, len(s.Members)), map[string]bool{}
	for i, member := range s.Members {
		t, ok := member.resolve(depth + 1)
		if !ok || depth >= deepestShape {
			return t, false
		}
		members[i], names[member.Name] = types.Field{Name: member.Name, Type: t}, true
	}
	switch first := members[0].Type; {
	case s.Type == types.FormStruct.String() && len(names) == len(members):
		return types.StructOf(members...), true
	case s.Type == types.FormList.String() && len(members) == 1:
		return types.ListOf(first), true
	case s.Type == types.FormMap.String() && len(members) == 2:
		return types.MapOf(first, members[1].Type), !first.IsArray() && !first.Is(types.KindJSONB)
	}
	return types.Unknown, false
}

func scalarNamed(name string) (types.Type, bool) {
	node, err := sql.ParseExpr("NULL::" + name)
	if err != nil || node.GetTypeCast().GetArg().GetAConst() == nil {
		return types.Unknown, false
	}
	t, err := sql.ResolveType(node.GetTypeCast().TypeName, &types.Settings{})
	return t, err == nil && slices.Contains(memberKinds, t.Kind)
}
