package querylog

import (
	"io"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// maxText is how much of a statement, an error or a name is kept.
const maxText = 8 << 10

// Entry is a statement that has ended.
type Entry struct {
	Started time.Time
	Elapsed time.Duration
	PID     uint32
	// User is the role that logged in, and Role the one whose rights counted.
	User, Role, Database Object
	Client, Application  string
	// SQL may hold secrets until the entry is stored. Parsed says that it is known where they are.
	SQL    string
	Parsed bool
	// Code and Error are empty if the statement succeeded.
	Code  pgerror.Code
	Error string
	Rows  int64
	budget.Usage

	// normalized is SQL with parameters in place of its literals.
	normalized string
}

// Object is a role or a database.
type Object struct {
	OID  uint32
	Name string
}

// shorten cuts the entry's texts, and copies them, so that they keep nothing larger alive.
func (e *Entry) shorten() {
	for _, text := range []*string{&e.SQL, &e.Error, &e.Application} {
		*text = strings.Clone(strings.ToValidUTF8((*text)[:min(len(*text), maxText)], "\uFFFD"))
		*text = strings.ReplaceAll(*text, "\x00", "\uFFFD")
	}
}

// size returns about how many bytes the entry takes in memory.
func (e *Entry) size() int {
	const fixed = 300
	return fixed + 2*len(e.SQL) + len(e.Error) + len(e.Application)
}

// mask takes the secrets out of some entries. It scans their text, so it runs off the statements' path.
func mask(entries []Entry) {
	type masked struct{ redacted, normalized string }
	seen := map[string]masked{}
	for i := range entries {
		e := &entries[i]
		if !e.Parsed {
			// A message of the parser quotes the text.
			e.SQL, e.Error = sql.MaskLiterals(e.SQL), ""
			continue
		}
		m, ok := seen[e.SQL]
		if !ok {
			m.redacted = sql.Redact(e.SQL)
			m.normalized = sql.Normalize(m.redacted)
			seen[e.SQL] = m
		}
		if m.redacted != e.SQL {
			e.Error = ""
		}
		e.SQL, e.normalized, e.Error = m.redacted, m.normalized, objstore.Redact(e.Error)
	}
}

// fields are the columns of the files. They are matched by name, so a release can add one.
var fields = []types.Field{
	{Name: "started_at", Type: types.TimestampTZ}, {Name: "node", Type: types.Text}, {Name: "pid", Type: types.Int4},
	{Name: "user_oid", Type: types.Int8}, {Name: "user_name", Type: types.Text},
	{Name: "role_oid", Type: types.Int8}, {Name: "role_name", Type: types.Text},
	{Name: "database_oid", Type: types.Int8}, {Name: "database_name", Type: types.Text},
	{Name: "client", Type: types.Text}, {Name: "application_name", Type: types.Text},
	{Name: "sql", Type: types.Text}, {Name: "normalized_sql", Type: types.Text}, {Name: "queryid", Type: types.Int8},
	{Name: "sqlstate", Type: types.Text}, {Name: "error", Type: types.Text}, {Name: "rows", Type: types.Int8},
	{Name: "elapsed_ms", Type: types.Float8}, {Name: "cpu_ms", Type: types.Float8},
	{Name: "peak_memory_bytes", Type: types.Int8}, {Name: "scanned_bytes", Type: types.Int8},
	{Name: "exchanged_bytes", Type: types.Int8}, {Name: "spilled_bytes", Type: types.Int8},
}

// appendValues appends a value for each of the fields.
func (e *Entry) appendValues(row []types.Value, node string) []types.Value {
	const success = "00000"
	code, queryID := types.TextValue(success), types.Null
	if e.Code != "" {
		code = text(string(e.Code))
	}
	if e.normalized != "" {
		queryID = types.IntValue(int64(xxh3.HashString(e.normalized)))
	}
	return append(row,
		types.IntValue(e.Started.UnixMicro()), text(node), types.IntValue(e.PID),
		types.IntValue(e.User.OID), text(e.User.Name),
		types.IntValue(e.Role.OID), text(e.Role.Name),
		types.IntValue(e.Database.OID), text(e.Database.Name),
		text(e.Client), types.TextValue(e.Application),
		types.TextValue(e.SQL), text(e.normalized), queryID,
		code, text(e.Error), types.IntValue(e.Rows),
		milliseconds(e.Elapsed), milliseconds(e.CPU),
		types.IntValue(e.PeakMemory), types.IntValue(e.ScannedBytes),
		types.IntValue(e.ExchangedBytes), types.IntValue(e.SpilledBytes))
}

// text returns NULL for the empty string.
func text(s string) types.Value { return types.Value{S: s, Null: s == ""} }

func milliseconds(d time.Duration) types.Value {
	return types.FloatValue(float64(d.Microseconds()) / 1000)
}

// encode writes a node's entries as a Parquet file.
func encode(out io.Writer, node string, entries []Entry) error {
	var columns []parquet.Field
	var columnTypes []types.Type
	for _, f := range fields {
		columns = append(columns, parquet.Field{Name: f.Name, Type: f.Type})
		columnTypes = append(columnTypes, f.Type)
	}
	w, err := parquet.NewWriter(out, columns)
	if err != nil {
		return err
	}
	b := vector.NewBatch(columnTypes)
	var row []types.Value
	for chunk := range slices.Chunk(entries, vector.BatchSize) {
		b.Reset(len(chunk))
		for i := range chunk {
			row = chunk[i].appendValues(row[:0], node)
			for j, value := range row {
				b.Columns[j].Set(i, value)
			}
		}
		if err := w.Write(b); err != nil {
			return err
		}
	}
	return w.Close()
}
