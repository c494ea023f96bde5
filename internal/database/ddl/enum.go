package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func (d *definer) createEnum(st *pg.CreateEnumStmt) error {
	r, err := d.newType(st.TypeName, catalog.KindEnum)
	if err != nil {
		return err
	}
	for i, name := range pgtree.Strings(st.Vals) {
		if labelIndex(r, name) >= 0 {
			return pgerror.New(pgerror.UniqueViolation, "enum label \"%s\" is given more than once", name)
		}
		if err := d.insertLabel(r, i, name); err != nil {
			return err
		}
	}
	return d.put(r)
}

func labelIndex(enum *catalog.Relation, name string) int {
	return slices.IndexFunc(enum.Labels, func(label catalog.Label) bool { return label.Name == name })
}

func checkLabel(name string) error {
	if len(name) > catalog.MaxName {
		return pgerror.New(pgerror.InvalidName, "invalid enum label \"%s\"", name).
			WithDetail("Labels must be %d bytes or less.", catalog.MaxName)
	}
	return nil
}

// insertLabel puts a label at a position, with a sort order between those of its neighbours.
func (d *definer) insertLabel(enum *catalog.Relation, position int, name string) error {
	if err := checkLabel(name); err != nil {
		return err
	}
	oid, err := d.newOID()
	if err != nil {
		return err
	}
	label, labels := catalog.Label{OID: oid, Name: name, Order: 1}, enum.Labels
	switch {
	case len(labels) == 0:
	case position == 0:
		label.Order = labels[0].Order - 1
	case position == len(labels):
		label.Order = labels[position-1].Order + 1
	default:
		label.Order = (labels[position-1].Order + labels[position].Order) / 2
		if label.Order == labels[position-1].Order || label.Order == labels[position].Order {
			for i := range labels {
				labels[i].Order = float32(i + 1)
			}
			label.Order = float32(position) + 0.5
		}
	}
	enum.Labels = slices.Insert(labels, position, label)
	return nil
}

func errNoLabel(name string) error {
	return pgerror.New(pgerror.InvalidParameterValue, "\"%s\" is not an existing enum label", name)
}

func (d *definer) alterEnum(st *pg.AlterEnumStmt) error {
	r, err := d.alteredType(pg.MakeListNode(st.TypeName), pg.ObjectType_OBJECT_TYPE)
	if err != nil {
		return err
	}
	if r.Kind != catalog.KindEnum {
		return pgerror.New(pgerror.WrongObjectType, "%s is not an enum", r.Name)
	}
	r.Labels = slices.Clone(r.Labels)
	renames := st.OldVal != ""
	switch {
	case !renames && !st.NewValIsAfter && st.NewValNeighbor == "" && labelIndex(r, "") >= 0:
		// The parser's tree is the same for both.
		return pgerror.Unsupported("renaming the empty label, or adding one before it,")
	case renames && labelIndex(r, st.OldVal) < 0:
		return errNoLabel(st.OldVal)
	case labelIndex(r, st.NewVal) >= 0:
		return d.skipping(st.SkipIfNewValExists,
			pgerror.New(pgerror.DuplicateObject, "enum label \"%s\" already exists", st.NewVal))
	case renames:
		return d.renameLabel(r, st.OldVal, st.NewVal)
	}
	position := len(r.Labels)
	if st.NewValNeighbor != "" || !st.NewValIsAfter {
		if position = labelIndex(r, st.NewValNeighbor); position < 0 {
			return errNoLabel(st.NewValNeighbor)
		}
		if st.NewValIsAfter {
			position++
		}
	}
	if err := d.insertLabel(r, position, st.NewVal); err != nil {
		return err
	}
	return d.reshape(r)
}

// renameLabel also respells the literals in stored SQL that have the label. Rows need nothing.
func (d *definer) renameLabel(enum *catalog.Relation, from, to string) error {
	if err := checkLabel(to); err != nil {
		return err
	}
	respellings, err := d.literalsOf(enum)
	if err != nil {
		return err
	}
	enum.Labels[labelIndex(enum, from)].Name = to
	if err := d.reshape(enum); err != nil {
		return err
	}
	for _, r := range respellings {
		if err := d.respell(r); err != nil {
			return err
		}
	}
	return nil
}

// storedLiterals are the literals of users' types in the SQL of one relation.
type storedLiterals struct {
	relation uint32
	// trees has the parse tree of each of the relation's [catalog.Relation.Texts], or nil.
	trees []*pg.Node
	types map[*pg.A_Const]types.Type
}

// literalsOf finds the literals that may hold values of a type. Only binding tells them from other strings.
func (d *definer) literalsOf(t *catalog.Relation) (all []storedLiterals, err error) {
	for _, user := range d.usersOf(t) {
		found := storedLiterals{relation: user.OID, types: map[*pg.A_Const]types.Type{}}
		for position := range user.Texts() {
			tree, err := d.rebind(user, position, func(literal *pg.A_Const, t types.Type) { found.types[literal] = t })
			if err != nil {
				return nil, err
			}
			found.trees = append(found.trees, tree)
		}
		all = append(all, found)
	}
	return all, nil
}

// respell writes each literal as today's version of its type does.
func (d *definer) respell(found storedLiterals) (err error) {
	r, changed := d.catalog().Relation(found.relation).CloneTexts(), false
	for position, tree := range found.trees {
		if tree == nil {
			continue
		}
		respelled := false
		pgtree.EachNode(tree.ProtoReflect(), func(node *pg.Node) {
			if t, ok := found.types[node.GetAConst()]; ok {
				literal := node.GetAConst().GetSval()
				now, _ := d.catalog().Type(t.OID())
				text := types.MigrateText(t, now, literal.Sval, &d.req.Scope.Env.Settings)
				respelled = respelled || text != literal.Sval
				literal.Sval = text
			}
		})
		if !respelled {
			continue
		}
		changed = true
		if *r.Texts()[position], err = deparse(tree); err != nil {
			return err
		}
	}
	if !changed {
		return nil
	}
	return d.reshape(r)
}
