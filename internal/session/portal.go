package session

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Portal is a statement with its arguments, and the place reached in its rows.
// A cursor of SQL is a portal too. It lasts until its transaction ends.
type Portal struct {
	Text string
	// Result is nil if the statement has no rows. The caller may set its Binary.
	Result *Result

	statement *Statement
	args      []types.Value
	// simple marks a statement of a simple query, which nothing describes before it runs.
	simple bool
	// cursor holds the rows that the client has yet to fetch.
	cursor *cursor
	// tag is set once the statement has run. That of a query stays empty.
	tag     string
	started bool
	// hold says that the portal outlasts the commit of its transaction.
	hold bool
	// binary says in which form FETCH, in a simple query, sends the rows.
	binary bool
	// born is the number of savepoints that the transaction had made, or -1 if it has committed.
	born    int
	created time.Time
	// report lasts from the first Execute until the last.
	report *report
}

// Argument is the value of a parameter. Nil Data is NULL.
type Argument struct {
	Data   []byte
	Binary bool
}

// Bind makes a portal of a statement and an argument for each of its
// parameters. The empty name is reused freely.
func (s *Session) Bind(name string, st *Statement, args []Argument) (*Portal, error) {
	if name == "" {
		s.ClosePortal("")
	}
	p := &Portal{Text: st.Text, statement: st, args: make([]types.Value, len(args))}
	err := s.work(st.Text, func(context.Context) (err error) {
		if err := s.admit(st.parsed.Node); err != nil {
			return err
		}
		x := s.newExecution(st, nil)
		st.refreshParams(&x.env.Settings)
		for i, arg := range args {
			p.args[i], err = arg.parse(st.Params[i], &x.env.Settings)
			if err == nil && st.Params[i].HasDomain() {
				err = x.catalog.CheckDomains(st.Params[i], p.args[i])
			}
			if err != nil {
				e := pgerror.From(err)
				e.Where = fmt.Sprintf("parameter $%d", i+1)
				return e
			}
		}
		if p.Result, err = s.Describe(st); err != nil {
			return err
		}
		return s.addPortal(name, p)
	})
	return p, s.observeRefusal(st.Text, true, err)
}

func (a Argument) parse(t types.Type, settings *types.Settings) (types.Value, error) {
	switch {
	case a.Data == nil:
		return types.Null, nil
	case a.Binary:
		value, err := types.ParseBinary(t, a.Data)
		if err == nil && t.IsObjectName() {
			return settings.Object(t, value.ObjectID())
		}
		return value, err
	}
	text := string(a.Data)
	if err := types.CheckText(text); err != nil {
		return types.Value{}, err
	}
	return types.Parse(t, text, settings)
}

func (s *Session) addPortal(name string, p *Portal) error {
	if s.portals[name] != nil {
		return pgerror.New(pgerror.DuplicateCursor, "cursor \"%s\" already exists", name)
	}
	p.born, p.created, s.portals[name] = s.transaction().savepointsMade, time.Now(), p
	return nil
}

// Portal returns the portal of the given name.
func (s *Session) Portal(name string) (*Portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, pgerror.New(pgerror.InvalidCursorName, "portal \"%s\" does not exist", name)
}

// ClosePortal ends a portal and its query, if there is one of that name.
func (s *Session) ClosePortal(name string) {
	if p := s.portals[name]; p != nil {
		delete(s.portals, name)
		if p.cursor != nil {
			defer p.report.end(nil) // the client wants no more of its rows
		}
		p.dropCursor()
	}
}

func (s *Session) closePortals(chosen func(*Portal) bool) {
	for name, p := range s.portals {
		if chosen(p) {
			s.ClosePortal(name)
		}
	}
}

func (p *Portal) dropCursor() {
	if p.cursor != nil {
		p.cursor.close()
		p.cursor = nil
	}
}

// Execute sends the client a portal's next rows: at most limit, unless that is
// zero. It reports whether it stopped at the limit. last says that [Session.Sync]
// comes next, so that an implicit transaction can commit before the statement is
// called complete, and the statement can run again if that fails.
func (s *Session) Execute(p *Portal, limit int64, last bool) (suspended bool, err error) {
	if p.statement.parsed.Text == "" {
		s.client.Complete("")
		return false, nil
	}
	if limit == 0 {
		limit = math.MaxInt64
	}
	if p.report == nil {
		p.report = s.observe(p.statement.parsed, p.Text)
	}
	err = s.work(p.Text, func(ctx context.Context) error {
		tag, err := s.advance(p.report.into(ctx), p, limit, last)
		if err != nil {
			return err
		}
		if suspended = tag == ""; suspended {
			p.report.rows += limit
			return nil
		}
		if last {
			if err := s.commitImplicit(ctx); err != nil {
				return err
			}
		}
		p.report.rows += rowsIn(tag)
		s.client.Complete(tag)
		return nil
	})
	if err != nil && slices.Contains([]pgerror.Code{pgerror.IOError, pgerror.UndefinedFile}, pgerror.CodeOf(err)) {
		s.engine.extensions.Cache().ForgetListings() // one may have named a file that has changed or gone
	}
	if !suspended {
		p.report.end(err)
	}
	return suspended, err
}

// advance returns the portal's tag, or nothing if it stopped at the limit.
func (s *Session) advance(ctx context.Context, p *Portal, limit int64, last bool) (string, error) {
	if err := s.admit(p.statement.parsed.Node); err != nil {
		return "", err
	}
	switch {
	case !p.started:
		p.started = true
		if tag, err := s.start(ctx, p, limit, last); err != nil || p.cursor == nil {
			return tag, err
		}
	case p.Result == nil:
		return "", pgerror.New(pgerror.ObjectNotInPrerequisiteState, "the portal has run, and cannot be run again")
	case p.cursor == nil:
		return p.tagFor(0), nil
	}
	p.Result.Settings = s.values().Types
	count, err := p.cursor.forward(ctx, limit, s.outputOf(p))
	if err != nil || count == limit {
		return "", err
	}
	return p.tagFor(count), nil
}

// rowsIn returns the count that a tag ends with, or zero.
func rowsIn(tag string) int64 {
	rows, _ := strconv.ParseInt(tag[strings.LastIndexByte(tag, ' ')+1:], 10, 64)
	return rows
}

// tagFor returns the tag of an Execute that sent count rows.
func (p *Portal) tagFor(count int64) string {
	if p.tag == "" {
		return counted("SELECT", count)
	}
	if command := strings.TrimRight(p.tag, "0123456789"); command != p.tag {
		return counted(strings.TrimSpace(command), count)
	}
	return p.tag
}

func (s *Session) outputOf(p *Portal) output {
	return func(b *vector.Batch) error { return s.client.Rows(p.Result, b) }
}

// start runs a portal's statement and returns its tag, or else leaves its rows
// in a cursor.
func (s *Session) start(ctx context.Context, p *Portal, limit int64, last bool) (string, error) {
	c, err := s.compilePortal(ctx, p)
	if err != nil {
		return "", err
	}
	if c.writes && (last || c.commits) && !s.txn.inBlock() && s.stored.Untouched() {
		c = s.retrying(p, c)
	}
	if p.Result != nil {
		// Stopping must not interrupt the commit of what earlier statements wrote.
		p.Result.Stoppable = c.pausable && last && (s.txn.explicit || s.stored.Untouched())
	}
	if p.simple && p.Result != nil {
		s.client.Describe(p.Result)
	}
	if p.Result == nil || limit == math.MaxInt64 {
		p.tag, err = c.run(ctx, s.outputOf(p))
		return p.tag, err
	}
	p.cursor = s.newCursor(c)
	if !c.pausable {
		p.tag, err = p.cursor.runToEnd(ctx)
	}
	return "", err
}

func (s *Session) compilePortal(ctx context.Context, p *Portal) (*command, error) {
	args := p.args
	if args == nil {
		args = []types.Value{}
	}
	c, err := s.compile(ctx, p.statement, args)
	switch {
	case err != nil:
		return nil, err
	case p.simple:
		p.Result = c.result.clone()
	case !p.Result.sameTypes(c.result):
		return nil, ErrResultChanged
	}
	if p.Result != nil {
		p.Result.Settings = s.values().Types
	}
	return c, nil
}
