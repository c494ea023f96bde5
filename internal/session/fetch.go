package session

import (
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/pgerror"
)

// The options of DECLARE, as the grammar encodes them.
const (
	cursorBinary   = 0x01
	cursorScroll   = 0x02
	cursorNoScroll = 0x04
	cursorHold     = 0x20
)

// compileDeclare compiles DECLARE. The cursor's query is bound now, so it reads
// the tables as they are now.
func (x *execution) compileDeclare(ctx context.Context, declare *pg.DeclareCursorStmt) (*command, error) {
	s, has := x.session, func(option int32) bool { return declare.Options&option != 0 }
	if has(cursorScroll) && has(cursorNoScroll) {
		return nil, pgerror.New("42P11", "cannot specify both SCROLL and NO SCROLL")
	}
	query, err := x.compileQuery(ctx, declare.Query)
	if err != nil {
		return nil, err
	}
	if query.query.ChangesRows() {
		return nil, pgerror.Unsupported("a cursor over a query that writes")
	}
	c := utility(func(ctx context.Context) (string, error) {
		if !has(cursorHold) && !s.txn.inBlock() {
			return "", errNoBlock("DECLARE CURSOR")
		}
		p := &Portal{
			Text: x.statement.parsed.Text, Result: query.result, statement: x.statement,
			cursor: s.newCursor(query), started: true, hold: has(cursorHold), binary: has(cursorBinary),
		}
		p.cursor.scroll = has(cursorScroll)
		if !query.pausable { // It locks its rows, which it can do only all at once.
			if _, err := p.cursor.runToEnd(ctx); err != nil {
				p.cursor.close()
				return "", err
			}
		}
		return "DECLARE CURSOR", s.addPortal(declare.Portalname, p)
	})
	c.params = query.params
	return c, nil
}

// fetchResult returns the columns of a FETCH, or nil if it has no rows.
func (s *Session) fetchResult(fetch *pg.FetchStmt) *Result {
	p := s.portals[fetch.Portalname]
	if p == nil || p.Result == nil || fetch.Ismove {
		return nil
	}
	return &Result{Columns: p.Result.Columns, Binary: slices.Repeat([]bool{p.binary}, len(p.Result.Columns))}
}

// compileFetch compiles FETCH and MOVE.
func (s *Session) compileFetch(fetch *pg.FetchStmt) *command {
	return &command{result: s.fetchResult(fetch), run: func(ctx context.Context, out output) (string, error) {
		c, err := s.cursorNamed(ctx, fetch.Portalname)
		if err != nil {
			return "", err
		}
		verb := "FETCH"
		if fetch.Ismove {
			verb, out = "MOVE", discard
		}
		count, err := c.fetch(ctx, fetch, out)
		return counted(verb, count), err
	}}
}

// cursorNamed returns the cursor of a portal, which the protocol may have made.
func (s *Session) cursorNamed(ctx context.Context, name string) (*cursor, error) {
	p := s.portals[name]
	if p == nil {
		return nil, errNoCursor(name)
	}
	if !p.started && isQuery(p.statement.parsed.Node) {
		c, err := s.compilePortal(ctx, p)
		if err != nil {
			return nil, err
		}
		if c.pausable {
			p.started, p.cursor = true, s.newCursor(c)
		}
	}
	if p.cursor == nil {
		return nil, pgerror.New(pgerror.ObjectNotInPrerequisiteState, "portal \"%s\" cannot be run", name)
	}
	return p.cursor, nil
}

func errNoCursor(name string) error {
	return pgerror.New(pgerror.InvalidCursorName, "cursor \"%s\" does not exist", name)
}

func (c *cursor) fetch(ctx context.Context, fetch *pg.FetchStmt, out output) (int64, error) {
	if c.scroll {
		if err := c.keepRest(ctx); err != nil {
			return 0, err
		}
	}
	n := fetch.HowMany
	switch direction := fetch.Direction; {
	case direction == pg.FetchDirection_FETCH_ABSOLUTE && n >= 0:
		return c.seek(ctx, n, out)
	case direction == pg.FetchDirection_FETCH_ABSOLUTE && !c.scroll:
		return 0, errForwardOnly
	case direction == pg.FetchDirection_FETCH_ABSOLUTE:
		return c.seek(ctx, c.reached()+1+n, out)
	case n == 0 && fetch.Ismove && c.onRow():
		return 1, nil
	case n == 0 && !c.onRow():
		return 0, nil
	case n == 0, direction == pg.FetchDirection_FETCH_RELATIVE:
		return c.seek(ctx, c.position+n, out)
	case (n > 0) == (direction == pg.FetchDirection_FETCH_FORWARD):
		return c.forward(ctx, max(n, -n), out)
	}
	return c.backward(max(n, -n), out)
}

// runClose is CLOSE. The name is empty for ALL.
func (s *Session) runClose(name string) (string, error) {
	if name == "" {
		s.closePortals(func(*Portal) bool { return true })
		return "CLOSE CURSOR ALL", nil
	}
	if s.portals[name] == nil {
		return "", errNoCursor(name)
	}
	s.ClosePortal(name)
	return "CLOSE CURSOR", nil
}
