package ddl

// ALTER TYPE cannot reach the temporary objects of other sessions. So each session
// brings its own up to date, when a statement of its finds that a type has changed.

import (
	"context"
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/types"
)

// RefreshTemporary gives a session's temporary objects the versions of their types
// that a view of its transaction has, and returns the view that results.
func RefreshTemporary(t *txn.Txn, view txn.View) (txn.View, error) {
	// The type of one may be a part of another's, so a change calls for a further round.
	for changed := true; changed; {
		changed = false
		for r := range view.Catalog.Members(catalog.TemporarySchema) {
			current, err := refreshed(view.Catalog, r)
			if err == nil && current != r {
				changed = true
				view, err = t.PutRefreshed(current)
			}
			if err != nil {
				return view, err
			}
		}
	}
	return view, nil
}

// refreshed returns r, or a copy if the type of a column or a literal has changed. A dropped type stays as it was.
func refreshed(c catalog.Snapshot, r *catalog.Relation) (_ *catalog.Relation, err error) {
	if r, err = withTypesOf(c, r); err != nil {
		return nil, err
	}
	for i, spelling := range r.Spellings {
		literals, changed := currentLiterals(c, spelling.Literals)
		if !changed {
			continue
		}
		r = r.CloneTexts()
		r.Spellings = slices.Clone(r.Spellings)
		r.Spellings[i].Literals = literals
		if *r.Texts()[spelling.Position], err = spell(r.Spellings[i]); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// currentLiterals returns literals as values of today's types, and whether that is a change.
func currentLiterals(c catalog.Snapshot, literals map[int32]catalog.Literal) (map[int32]catalog.Literal, bool) {
	current, changed := maps.Clone(literals), false
	for at, was := range literals {
		now, _ := c.Type(was.Type.OID())
		migrate := types.Migrate(was.Type, now)
		if migrate == nil {
			continue
		}
		// One that does not convert is left to fail where it is used.
		if value, err := migrate(was.Value); err == nil {
			current[at], changed = catalog.Literal{Type: now, Value: value}, true
		}
	}
	return current, changed
}

func spell(s catalog.Spelling) (string, error) {
	var tree pg.Node
	if err := proto.Unmarshal(s.Tree, &tree); err != nil {
		return "", err
	}
	pgtree.EachNode(tree.ProtoReflect(), func(node *pg.Node) {
		if text := node.GetAConst().GetSval(); text != nil {
			if literal, found := s.Literals[node.GetAConst().Location]; found {
				text.Sval = types.Format(literal.Type, literal.Value, &types.Settings{})
			}
		}
	})
	return deparse(&tree)
}

// noteSpellings records the literals of the temporary relations that have changed since before.
// Only binding tells them from other strings, and once a label has been renamed it is too late for that.
func (d *definer) noteSpellings(before catalog.Snapshot) error {
	for r := range d.catalog().Members(catalog.TemporarySchema) {
		if r == before.Relation(r.OID) {
			continue
		}
		spellings, err := d.spellingsOf(r)
		if err == nil && len(spellings)+len(r.Spellings) > 0 {
			noted := r.Clone()
			noted.Spellings = spellings
			err = d.did(d.txn.Put(noted))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *definer) spellingsOf(r *catalog.Relation) (all []catalog.Spelling, err error) {
	for position, text := range r.Texts() {
		if !strings.ContainsAny(*text, "'$") {
			continue
		}
		s := catalog.Spelling{Position: position, Literals: map[int32]catalog.Literal{}}
		syntax := map[*pg.A_Const]types.Type{}
		tree, err := d.rebind(r, position, func(literal *pg.A_Const, t types.Type) { syntax[literal] = t })
		if err != nil {
			continue // Another session has dropped what it needs, so it fails wherever it is used.
		}
		// The binder also tells of the literals in the views that the text reads.
		pgtree.EachNode(tree.ProtoReflect(), func(node *pg.Node) {
			literal := node.GetAConst()
			if t, found := syntax[literal]; found {
				if value, err := types.Parse(t, literal.GetSval().GetSval(), &d.req.Scope.Env.Settings); err == nil {
					s.Literals[literal.Location] = catalog.Literal{Type: t, Value: value}
				}
			}
		})
		if len(s.Literals) == 0 {
			continue
		}
		if s.Tree, err = proto.Marshal(tree); err != nil {
			return nil, err
		}
		all = append(all, s)
	}
	return all, context.Cause(d.ctx)
}
