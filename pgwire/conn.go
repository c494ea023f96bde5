package pgwire

import (
	"context"
	"errors"
	"net"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/session"
	"github.com/dfd-sql/dfd/pgerror"
)

// conn is one client's connection. It is the [session.Client] of its session.
type conn struct {
	// ctx ends when the connection must, and its cause is the client's last message.
	ctx     context.Context
	end     context.CancelCauseFunc
	in      *reader
	out     writer
	rows    rowEncoder
	session *session.Session
	// binding is the hash of the certificate that the client was shown, if any.
	binding []byte
	// text is the SQL that the positions in errors refer to.
	text string
	// skipping says that an error has voided the messages up to the next Sync.
	skipping bool
}

var errGone = pgerror.New(pgerror.ConnectionFailure, "connection to client lost")

// farewellTimeout is how long a closing connection waits for its client to
// take what is left to write.
const farewellTimeout = time.Second

func serveConn(ctx context.Context, socket net.Conn, engine *session.Engine, terms admission) {
	c := &conn{}
	// This is the TLS connection if there is one, whose closing tells the client that nothing was cut off.
	defer func() { c.out.socket.Close() }()
	c.ctx, c.end = context.WithCancelCause(ctx)
	defer c.end(errGone)
	c.in = newReader(c.ctx, socket, c.end)
	c.out = writer{socket: socket, end: c.end}
	defer context.AfterFunc(c.ctx, func() {
		_ = socket.SetReadDeadline(longAgo)
		_ = socket.SetWriteDeadline(time.Now().Add(farewellTimeout))
	})()

	if err := c.run(engine, terms); err != nil && !errors.Is(err, errGone) {
		c.out.send(new(pgproto3.ErrorResponse(c.report("FATAL", pgerror.From(err)))))
		_ = c.out.flush() // there is nobody else to tell
	}
}

func (c *conn) run(engine *session.Engine, terms admission) (err error) {
	defer pipe.Recover(&err)
	login, err := c.startup(engine, terms)
	if login == nil {
		return err
	}
	if c.session, err = engine.Connect(c.ctx, *login, c); err != nil {
		return err
	}
	defer c.session.Close()
	defer c.in.stopWatching()
	c.greet()

	for c.ctx.Err() == nil {
		message, err := c.in.next()
		if err != nil {
			return err
		}
		if _, ok := message.(*pgproto3.Terminate); ok {
			return nil
		}
		c.in.watch()
		c.handle(message)
	}
	return context.Cause(c.ctx)
}

func (c *conn) handle(message pgproto3.FrontendMessage) {
	if _, ok := message.(*pgproto3.Sync); c.skipping && !ok {
		return
	}
	c.text = ""
	switch m := message.(type) {
	case *pgproto3.Query:
		c.finish(c.query(m))
	case *pgproto3.Sync:
		c.skipping = false
		c.finish(c.session.Sync())
	case *pgproto3.FunctionCall:
		c.finish(pgerror.Unsupported("the fast-path function call"))
	case *pgproto3.Flush:
		_ = c.out.flush() // a failure ends the connection
	case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail:
		// The rest of a COPY that has already failed.
	default:
		if err := c.extended(message); err != nil {
			c.skipping = true
			c.fail(err)
			_ = c.out.flush()
		}
	}
}

func (c *conn) query(m *pgproto3.Query) error {
	if err := c.decodeMessage(m); err != nil {
		return err
	}
	c.text = m.String
	return c.session.Query(m.String)
}

// finish ends a round trip, whose outcome was err.
func (c *conn) finish(err error) {
	if err != nil {
		c.fail(err)
	}
	if c.ctx.Err() != nil {
		return
	}
	for name, value := range c.session.ChangedSettings() {
		c.out.send(&pgproto3.ParameterStatus{Name: name, Value: c.shown(value)})
	}
	c.out.send(&pgproto3.ReadyForQuery{TxStatus: byte(c.session.Idle())})
	_ = c.out.flush()
}

func (c *conn) fail(err error) {
	c.session.Abort()
	if c.ctx.Err() != nil {
		return
	}
	response := pgproto3.ErrorResponse(c.report("ERROR", pgerror.From(err)))
	if errors.Is(err, session.ErrResultChanged) {
		// Drivers know this error by the routine that raises it in PostgreSQL.
		response.Routine = "RevalidateCachedQuery"
	}
	c.out.send(&response)
}

// report returns the fields of an error or a notice.
func (c *conn) report(severity string, e *pgerror.Error) pgproto3.NoticeResponse {
	fields := pgproto3.NoticeResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(e.Code),
		Message: c.shown(e.Message), Detail: c.shown(e.Detail), Hint: c.shown(e.Hint), Where: c.shown(e.Where),
		SchemaName: c.shown(e.Schema), TableName: c.shown(e.Table),
		ColumnName: c.shown(e.Column), DataTypeName: c.shown(e.DataType), ConstraintName: c.shown(e.Constraint),
	}
	if e.Offset > 0 && e.Offset <= len(c.text)+1 {
		fields.Position = int32(utf8.RuneCountInString(c.text[:e.Offset-1]) + 1)
	}
	return fields
}

// Notice sends a message that is not a failure.
func (c *conn) Notice(severity string, notice *pgerror.Error) {
	c.out.send(new(c.report(severity, notice)))
}

// Complete ends the answer to one statement.
func (c *conn) Complete(tag string) {
	if tag == "" {
		c.out.send(&pgproto3.EmptyQueryResponse{})
	} else {
		c.out.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	}
}

// Disconnect ends the connection. Any goroutine may call it.
func (c *conn) Disconnect(cause error) { c.end(cause) }

func violation(format string, args ...any) error {
	return pgerror.New(pgerror.ProtocolViolation, format, args...)
}
