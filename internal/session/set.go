package session

import (
	"context"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// runSet is SET and RESET.
func (x *execution) runSet(ctx context.Context, set *pg.VariableSetStmt) (string, error) {
	s := x.session
	if set.IsLocal && !s.txn.inBlock() {
		s.warn(pgerror.NoActiveTransaction, "SET LOCAL can only be used in transaction blocks")
	}
	switch set.Kind {
	case pg.VariableSetKind_VAR_RESET_ALL:
		s.changeSettings((*settings.State).ResetAll)
		return "RESET", nil
	case pg.VariableSetKind_VAR_RESET:
		return "RESET", x.Set(set.Name, nil, false)
	case pg.VariableSetKind_VAR_SET_DEFAULT:
		return "SET", x.Set(set.Name, nil, set.IsLocal)
	case pg.VariableSetKind_VAR_SET_MULTI:
		return "SET", s.runSetTransaction(ctx, set)
	}
	value, err := x.assignedText(ctx, set)
	if err != nil {
		return "", err
	}
	return "SET", x.Set(set.Name, &value, set.IsLocal)
}

// assignedText returns what follows TO as the one string that a setting takes.
func (x *execution) assignedText(ctx context.Context, set *pg.VariableSetStmt) (string, error) {
	d, err := settings.Lookup(set.Name)
	switch {
	case err != nil:
		return "", err
	case set.Kind == pg.VariableSetKind_VAR_SET_CURRENT:
		return x.Setting(set.Name)
	case len(set.Args) > 1 && !d.List:
		return "", pgerror.New(pgerror.InvalidParameterValue, "SET %s takes only one argument", set.Name)
	}
	words := make([]string, len(set.Args))
	for i, arg := range set.Args {
		switch constant := arg.GetAConst(); {
		case arg.GetTypeCast() != nil:
			// The grammar allows a cast only in SET TIME ZONE INTERVAL.
			offset, err := x.evaluate(ctx, sql.ExprRequest{Expr: arg, Clause: "SET", Type: types.Interval})
			if err != nil {
				return "", err
			}
			words[i] = "INTERVAL '" + types.Format(types.Interval, offset, &types.Settings{}) + "'"
		case constant == nil:
			return "", pgerror.New(pgerror.SyntaxError, "SET takes only constants")
		case d.Identifiers && constant.GetSval() != nil:
			words[i] = text.QuoteIdent(pgtree.ConstantText(constant))
		default:
			words[i] = pgtree.ConstantText(constant)
		}
	}
	return strings.Join(words, ", "), nil
}

func (s *Session) runSetTransaction(ctx context.Context, set *pg.VariableSetStmt) error {
	switch set.Name {
	case "SESSION CHARACTERISTICS":
		return s.setModes("default_", set.Args, set.IsLocal)
	case "TRANSACTION":
		if !s.txn.inBlock() {
			s.warn(pgerror.NoActiveTransaction, "SET TRANSACTION can only be used in transaction blocks")
		}
		return s.setModes("", set.Args, true)
	case "TRANSACTION SNAPSHOT":
		return s.importSnapshot(ctx, pgtree.ConstantText(set.Args[0].GetAConst()))
	}
	return pgerror.Unsupported("SET %s", set.Name)
}

// setModes applies ISOLATION LEVEL, READ ONLY and DEFERRABLE, which the grammar
// gives as the settings transaction_isolation and so on.
func (s *Session) setModes(prefix string, modes []*pg.Node, local bool) error {
	for _, node := range modes {
		mode := node.GetDefElem()
		if err := s.set(prefix+mode.Defname, new(pgtree.OptionText(mode)), local); err != nil {
			return err
		}
	}
	return nil
}

// set changes a setting, to its initial value if value is nil.
func (s *Session) set(name string, value *string, local bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value == nil {
		initial, err := s.settings.InitialValue(name)
		if err != nil {
			return err
		}
		value = &initial
	}
	next := s.settings
	if err := next.Set(name, *value, local); err != nil {
		return err
	}
	if err := s.txn.checkModeChange(s.settings.Current.Mode, next.Current.Mode); err != nil {
		return err
	}
	s.settings = next
	return nil
}

// compileShow compiles SHOW.
func (s *Session) compileShow(name string) (*command, error) {
	if name == "all" {
		return &command{result: textResult("name", "setting", "description"), run: s.showAll}, nil
	}
	d, err := settings.Lookup(name)
	if err != nil {
		return nil, err
	}
	return &command{result: textResult(d.Name), run: func(_ context.Context, out output) (string, error) {
		value, err := s.values().Show(name)
		if err != nil {
			return "", err
		}
		return "SHOW", out.text([][]string{{value}})
	}}, nil
}

func (s *Session) showAll(_ context.Context, out output) (string, error) {
	var rows [][]string
	values := s.values()
	for d := range settings.All() {
		rows = append(rows, []string{d.Name, values.Of(d), d.Doc})
	}
	return "SHOW", out.text(rows)
}

// runDiscard is DISCARD.
func (x *execution) runDiscard(ctx context.Context, target pg.DiscardMode) (string, error) {
	s := x.session
	if target == pg.DiscardMode_DISCARD_ALL {
		if s.txn.inBlock() {
			return "", pgerror.New(pgerror.ActiveTransaction, "DISCARD ALL cannot run inside a transaction block")
		}
		s.closePortals(func(*Portal) bool { return true })
		clear(s.statements)
		if err := x.setSessionUser(ctx, nil, false); err != nil {
			return "", err
		}
		s.changeSettings((*settings.State).ResetAll)
	}
	return strings.ReplaceAll(target.String(), "_", " "), x.discardStored(ctx, target)
}
