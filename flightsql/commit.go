package flightsql

import (
	"context"
	"regexp"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

// startsWithCommit matches SQL whose first statement is COMMIT, or its synonym END.
var startsWithCommit = regexp.MustCompile(`(?is)^(?:[\s;]|--[^\n]*\n|/\*(?:[^*]|\*+[^*/])*\*+/)*(?:commit|end)\b`)

var (
	errRolledBack = pgerror.New(pgerror.InFailedTransaction, "the transaction had failed, and was rolled back")
	errNotBegun   = pgerror.New("25P01", "there is no transaction to commit").
			WithDetail("If this client began one, it was lost with its connection, " +
			"and each statement since has committed by itself.").
		WithHint("Log in with a handshake, so that a lost session fails the very next call.")
)

// checkCommit fails a COMMIT that would commit nothing. PostgreSQL's clients learn
// of that from the command's tag or from a warning, and Flight SQL carries neither.
func checkCommit(ctx context.Context, session *dfd.Session, sql string) error {
	switch state := session.State(); {
	case !startsWithCommit.MatchString(sql):
	case state.Failed:
		if _, err := session.Exec(ctx, "ROLLBACK"); err != nil {
			return err
		}
		return errRolledBack
	case !state.InTransaction && !clientOf(ctx).login.echoed.Load():
		return errNotBegun
	}
	return nil
}
