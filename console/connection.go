package console

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

// What one answer may hold. A result that goes beyond is cut.
const (
	mostRows    = 10_000
	mostBytes   = 32 << 20
	mostNotices = 100
)

// answer is what some statements returned, up to the first that failed.
type answer struct {
	Results []result  `json:"results"`
	Notices []problem `json:"notices"`
	Error   *problem  `json:"error,omitempty"`
	// Started and Ended are microseconds since 1970 by this node's clock. They
	// tell which rows of dfd.queries belong to the answer.
	Started int64 `json:"started"`
	Ended   int64 `json:"ended"`
	// Session is the state that the statements left an editor's session in.
	Session *state `json:"session,omitempty"`
}

type result struct {
	Columns []column `json:"columns"`
	// Rows hold text, so that no number loses digits in JavaScript. Nil is NULL.
	Rows [][]*string `json:"rows"`
	Tag  dfd.Tag     `json:"tag"`
	// Cut says that there were more rows. No result follows one that is cut,
	// so the editor sends one statement at a time.
	Cut bool `json:"cut"`
}

type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

type problem struct {
	Code    pgerror.Code `json:"code"`
	Message string       `json:"message"`
	Detail  string       `json:"detail,omitempty"`
	Hint    string       `json:"hint,omitempty"`
	// Position counts the characters of the SQL from 1.
	Position int `json:"position,omitempty"`
}

func problemOf(err error, sql string) *problem {
	e := pgerror.From(err)
	p := &problem{Code: e.Code, Message: e.Message, Detail: strings.TrimSpace(e.Detail + "\n" + e.Where), Hint: e.Hint}
	if e.Offset > 0 {
		p.Position = utf8.RuneCountInString(sql[:min(e.Offset-1, len(sql))]) + 1
	}
	return p
}

// connection is a session whose statements make answers.
type connection struct {
	*dfd.Session

	mu      sync.Mutex
	notices []problem
}

// connect opens a session for the editor, or else for the page's own SQL, on the database that the URL names.
func (c *Console) connect(r *http.Request, user string, forEditor bool) (_ *connection, err error) {
	conn, settings := &connection{}, map[string]string{"application_name": "dfd console"}
	if !forEditor {
		settings["dfd.dialect"] = "postgres" // whatever the default
	}
	conn.Session, err = c.engine.NewSession(r.Context(), dfd.SessionOptions{
		User: user, Database: r.URL.Query().Get("database"), Address: r.RemoteAddr, Settings: settings,
		AsText: func(string) bool { return true }, OnNotice: conn.note,
	})
	return conn, err
}

// state is what the editor must know of its session.
type state struct {
	// Transaction is "none", "open" or "failed", or "lost" once the session has ended.
	Transaction string `json:"transaction"`
	// Dialect says where a statement ends.
	Dialect string `json:"dialect"`
	PID     uint32 `json:"pid"`
}

func (c *connection) state() *state {
	s := &state{Transaction: "none", PID: c.PID()}
	s.Dialect, _ = c.Setting("dfd.dialect") // it exists
	switch {
	case c.Err() != nil:
		s.Transaction = "lost"
	case c.InFailedTransaction():
		s.Transaction = "failed"
	case c.InTransaction():
		s.Transaction = "open"
	}
	return s
}

func (c *connection) note(_ string, notice *pgerror.Error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.notices) < mostNotices {
		c.notices = append(c.notices, *problemOf(notice, ""))
	}
}

func (c *connection) run(ctx context.Context, sql string, args []string) answer {
	a := answer{Results: []result{}, Started: time.Now().UnixMicro()}
	if err := a.collect(ctx, c.Session, sql, args); err != nil {
		a.Error = problemOf(err, sql)
	}
	a.Ended = time.Now().UnixMicro()
	a.Notices = c.takeNotices()
	return a
}

func (c *connection) takeNotices() []problem {
	c.mu.Lock()
	defer c.mu.Unlock()
	notices := append([]problem{}, c.notices...)
	c.notices = nil
	return notices
}

func (a *answer) collect(ctx context.Context, session *dfd.Session, sql string, args []string) error {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg
	}
	rows, err := session.Query(ctx, sql, values...)
	if err != nil {
		return err
	}
	room := mostBytes
	for more := true; more; more = rows.NextResult() {
		r := result{Columns: columnsOf(rows.Schema()), Rows: [][]*string{}}
		for !r.Cut && rows.Next() {
			r.add(rows.RecordBatch(), &room)
		}
		if r.Cut {
			a.Results = append(a.Results, r)
			break
		}
		// Without a tag, the statement failed, and its rows are only some of them.
		if r.Tag = rows.Tag(); r.Tag != "" {
			a.Results = append(a.Results, r)
		}
	}
	return rows.Close()
}

func columnsOf(schema *arrow.Schema) []column {
	columns := make([]column, schema.NumFields())
	for i, field := range schema.Fields() {
		columns[i].Name = field.Name
		columns[i].Type, _ = field.Metadata.GetValue(dfd.TypeKey)
	}
	return columns
}

// add copies as many rows as fit, and takes their bytes from room.
func (r *result) add(batch arrow.RecordBatch, room *int) {
	const perValue = 24 // a pointer and a string's header
	for i := range int(batch.NumRows()) {
		for _, values := range batch.Columns() {
			*room -= perValue + values.(*array.String).ValueLen(i)
		}
		if r.Cut = len(r.Rows) == mostRows || *room < 0; r.Cut {
			return
		}
		r.Rows = append(r.Rows, rowOf(batch, i))
	}
}

func rowOf(batch arrow.RecordBatch, i int) []*string {
	row := make([]*string, batch.NumCols())
	for j, values := range batch.Columns() {
		if values.IsValid(i) {
			row[j] = new(strings.Clone(values.(*array.String).Value(i)))
		}
	}
	return row
}
