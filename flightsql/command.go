package flightsql

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd"
)

// command is a statement with its arguments. It belongs to no session, and is
// prepared in whichever runs it. In JSON, it is a ticket.
type command struct {
	// ID tells one execution from another, to cancel it by.
	ID string `json:"id,omitempty"`
	// SQL is the statement, unless Plan is not nil.
	SQL  string `json:"sql,omitempty"`
	Plan []byte `json:"plan"`
	// Runs has the arguments for each time that the statement is to run.
	Runs []arguments `json:"runs"`
	// Kept says that the statement has run, and that its session keeps the rows under the ID.
	Kept bool `json:"kept,omitempty"`
}

// arguments are in PostgreSQL's text form. Nil is NULL.
type arguments [][]byte

func (a arguments) values() []any {
	values := make([]any, len(a))
	for i, text := range a {
		if text != nil {
			values[i] = string(text)
		}
	}
	return values
}

// once is the Runs of a statement with no parameters.
var once = []arguments{nil}

func sqlCommand(text string) command { return command{SQL: text, Runs: once} }

func planCommand(plan []byte) command { return command{Plan: append([]byte{}, plan...), Runs: once} }

// with prepares the command in a session, for the time that work takes.
func (c command) with(ctx context.Context, session *dfd.Session, work func(*dfd.Statement) error) (err error) {
	var statement *dfd.Statement
	if c.Plan != nil {
		statement, err = session.PrepareSubstrait(ctx, c.Plan)
	} else {
		statement, err = session.Prepare(ctx, c.SQL)
	}
	if err != nil {
		return err
	}
	defer statement.Close()
	return work(statement)
}

// description is what is known of a command before it runs.
type description struct {
	schema, params *arrow.Schema
	isQuery        bool
}

// describe checks the command.
func (c command) describe(ctx context.Context) (d description, err error) {
	err = clientOf(ctx).useAny(ctx, func(session *dfd.Session) error {
		return c.with(ctx, session, func(statement *dfd.Statement) error {
			d = description{statement.Schema(), statement.Params(), statement.IsQuery()}
			return nil
		})
	})
	return d, err
}

// update runs the command for its effect, and returns the number of rows that it changed.
func (c command) update(ctx context.Context) (count int64, err error) {
	err = clientOf(ctx).use(ctx, func(session *dfd.Session) error {
		if err := checkCommit(ctx, session, c.SQL); err != nil {
			return err
		}
		return c.with(ctx, session, func(statement *dfd.Statement) error {
			return c.atomically(ctx, session, func(args arguments) error {
				tag, err := statement.Exec(ctx, args.values()...)
				count += tag.Rows()
				return err
			})
		})
	})
	return count, err
}

// eachBatch runs the prepared command, and passes on its rows.
func (c command) eachBatch(
	ctx context.Context, session *dfd.Session, statement *dfd.Statement, take func(arrow.RecordBatch) error,
) error {
	return c.atomically(ctx, session, func(args arguments) error {
		rows, err := statement.Query(ctx, args.values()...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			if err := take(rows.RecordBatch()); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// atomically calls run for each of the Runs. They are one transaction, or part of the client's.
func (c command) atomically(ctx context.Context, session *dfd.Session, run func(arguments) error) (err error) {
	if len(c.Runs) > 1 && !session.InTransaction() {
		if _, err := session.Exec(ctx, "BEGIN"); err != nil {
			return err
		}
		defer func() {
			if err == nil {
				_, err = session.Exec(ctx, "COMMIT")
			}
			if session.InTransaction() {
				_, _ = session.Exec(context.WithoutCancel(ctx), "ROLLBACK") // it fails only if the session is gone
			}
		}()
	}
	for _, args := range c.Runs {
		if err := run(args); err != nil {
			return err
		}
	}
	return nil
}
