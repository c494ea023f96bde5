package roles

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
)

// onType applies the statement to a type or a domain.
func (g *grant) onType(name *pg.Node) error {
	r, err := g.FindType(name, g.Objtype)
	if err != nil {
		return err
	}
	r = r.Clone()
	if r.ACL, err = g.applyTo(access.Relation(r)); err != nil {
		return err
	}
	return g.put(r)
}
