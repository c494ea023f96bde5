package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/dfd-sql/dfd"
)

type downloadRequest struct {
	Session string `json:"session"`
	// SQL is one query, without a semicolon.
	SQL     string `json:"sql"`
	Parquet bool   `json:"parquet"`
}

// part is one line of a download. The last line says that it is done or why it
// failed, so the page never takes some of the rows for all of them.
type part struct {
	// Result has the next rows, which the page writes as CSV.
	Result *result `json:"result,omitempty"`
	// Bytes are the next of a Parquet file.
	Bytes []byte   `json:"bytes,omitempty"`
	Error *problem `json:"error,omitempty"`
	Done  bool     `json:"done,omitempty"`
}

// serveDownload runs a query again in the editor's session, and streams all of its result.
func (c *Console) serveDownload(w http.ResponseWriter, r *http.Request, user string) {
	req, ok := decode[downloadRequest](w, r, longestRequest)
	if !ok {
		return
	}
	session, release, err := c.sessions.use(user, req.Session)
	if err != nil {
		refuse(w, http.StatusGone, err)
		return
	}
	defer release()
	defer session.takeNotices() // the first run showed them

	w.Header().Set("Content-Type", "application/x-ndjson")
	ctx, out := r.Context(), parts{json.NewEncoder(w)}
	err = readOnly(ctx, session.Session, func() error {
		if !req.Parquet {
			return out.sendRows(ctx, session.Session, req.SQL)
		}
		_, err := session.CopyTo(ctx, out, "COPY (\n"+req.SQL+"\n) TO STDOUT (FORMAT parquet)")
		return err
	})
	last := part{Done: true}
	if err != nil {
		last = part{Error: problemOf(err, "")}
	}
	_ = out.Encode(last) // the browser has gone
}

// readOnly does work that can neither change anything nor, by failing, spoil the session's transaction.
func readOnly(ctx context.Context, session *dfd.Session, work func() error) error {
	begin, end := "BEGIN READ ONLY", "ROLLBACK"
	if session.InTransaction() {
		begin = "SAVEPOINT dfd_download; SET TRANSACTION READ ONLY"
		end = "ROLLBACK TO dfd_download; RELEASE dfd_download"
	}
	// These must run whole, even if the browser goes.
	ctx = context.WithoutCancel(ctx)
	if _, err := session.Exec(ctx, begin); err != nil {
		return err
	}
	err := work()
	if _, endErr := session.Exec(ctx, end); endErr != nil {
		// The page could not know what state the session is in.
		return errors.Join(err, endErr, session.Close())
	}
	return err
}

// parts writes the lines of a download.
type parts struct{ *json.Encoder }

// Write implements [io.Writer]. It keeps lines short, since the page must hold each whole.
func (p parts) Write(data []byte) (int, error) {
	const mostLineBytes = 1 << 20
	for piece := range slices.Chunk(data, mostLineBytes) {
		if err := p.Encode(part{Bytes: piece}); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

func (p parts) sendRows(ctx context.Context, session *dfd.Session, sql string) error {
	rows, err := session.Query(ctx, sql)
	if err != nil {
		return err
	}
	defer rows.Release()
	// The first part has no rows, so that an empty result still has its header.
	next := result{Columns: columnsOf(rows.Schema()), Rows: [][]*string{}}
	for {
		if err := p.Encode(part{Result: &next}); err != nil {
			return err
		}
		if !rows.Next() {
			return rows.Err()
		}
		batch := rows.RecordBatch()
		next.Rows = next.Rows[:0]
		for i := range int(batch.NumRows()) {
			next.Rows = append(next.Rows, rowOf(batch, i))
		}
	}
}
