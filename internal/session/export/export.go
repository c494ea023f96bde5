// Package export writes a query's rows as files, for COPY TO.
//
// One file is one object, which appears whole or not at all. A [Folder] is many,
// written by whichever threads and nodes compute the rows. No store can publish
// those at once, so a marker says that the folder is incomplete until they are
// all there, and readers refuse a folder that has it.
//
// Writing a folder is a job, which goes through these steps:
//
//  1. It puts a claim in the marker, and makes sure that no other job has one on
//     the folder, on a partition of it or above it (acquire.go).
//  2. Its writers add files whose names hold the job's ID (target.go).
//  3. It stores its outcome, which is the moment of commit (claim.go).
//  4. It deletes the files that the outcome replaces, and then its claim.
//
// A later job that finds a claim with no heartbeat tries to store an abort as its
// outcome, and carries out whichever outcome was first. The nodes share nothing
// but the store, so they need not be of one cluster.
package export

import (
	"bufio"
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/session/copydata"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Kind is a family of formats.
type Kind uint8

// The kinds.
const (
	Native Kind = iota // one of PostgreSQL's: text, CSV or binary
	Parquet
	JSON // an object on each line
)

// Encoding says how rows become bytes. It is plain data.
type Encoding struct {
	Kind Kind
	// Options apply to the Native kind. The others use only the columns.
	copydata.Options
	// Compression is the name of a codec, or empty for the kind's usual one.
	Compression string
}

// Check reports columns or a compression that the kind cannot have.
func (f *Encoding) Check() error {
	if f.Kind != Native {
		if err := checkNames(f.Columns); err != nil {
			return err
		}
	}
	switch f.Compression {
	case "", "none", "gzip", "zstd":
		return nil
	case "snappy":
		if f.Kind == Parquet {
			return nil
		}
	}
	return pgerror.New(pgerror.InvalidParameterValue, "COPY compression \"%s\" not recognized", f.Compression).
		WithHint("Use none, gzip, zstd or, for Parquet, snappy.")
}

// checkNames refuses columns that a reader, who finds them by name, could not tell apart.
func checkNames(columns []copydata.Column) error {
	seen := make(map[string]bool, len(columns))
	for _, c := range columns {
		if seen[c.Name] {
			return pgerror.New(pgerror.DuplicateColumn, "column \"%s\" specified more than once", c.Name).
				WithHint("Give each column a name of its own with AS.")
		}
		seen[c.Name] = true
	}
	return nil
}

func (f *Encoding) extension() string {
	name := [...]string{copydata.Text: ".tsv", copydata.CSV: ".csv", copydata.Binary: ".bin"}[f.Format]
	switch f.Kind {
	case Parquet:
		return ".parquet"
	case JSON:
		name = ".json"
	}
	return name + map[string]string{"gzip": ".gz", "zstd": ".zst"}[f.Compression]
}

// Encoder writes rows. Close ends the data, and leaves the io.Writer open.
type Encoder interface {
	Write(b *vector.Batch) error
	Close() error
}

// NewEncoder starts the data, uncompressed unless it is Parquet. A row of text
// is one call to w.
func (f *Encoding) NewEncoder(ctx context.Context, env *function.Env, w io.Writer) (Encoder, error) {
	switch f.Kind {
	case Parquet:
		fields := make([]parquet.Field, len(f.Columns))
		for i, c := range f.Columns {
			fields[i] = parquet.Field{Name: c.Name, Type: c.Type}
		}
		return parquet.NewExportWriter(w, fields, f.Compression)
	case JSON:
		return newJSONEncoder(ctx, env, w, f.Columns)
	}
	options := f.Options
	options.Settings = &env.Settings
	return copydata.NewEncoder(w, options)
}

// File is an object that is being filled with rows. Commit or Abort ends it.
type File struct {
	object  objstore.Writer
	written countingWriter
	encoder Encoder
	// The encoder's bytes go through buffer, and then through packer if there is one.
	buffer *bufio.Writer
	packer io.WriteCloser
	rows   atomic.Int64

	// The threads that use Sink have lanes, and take turns at buffer.
	lanes lanes
	turn  sync.Mutex
	// moreRows returns an encoder for a lane of any kind but Parquet.
	moreRows func(w io.Writer) (Encoder, error)
}

const bufferSize = 256 << 10

type countingWriter struct {
	io.Writer
	bytes int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.bytes += int64(len(p))
	return w.Writer.Write(p)
}

// Create starts a file, which replaces any of its name when it is committed.
func (f *Encoding) Create(ctx context.Context, env *function.Env, store objstore.Store, path string) (*File, error) {
	object, err := store.Create(ctx, objstore.CreateRequest{Path: path})
	if err != nil {
		return nil, err
	}
	file := &File{object: object, written: countingWriter{Writer: object}}
	var out io.Writer = &file.written
	switch {
	case f.Kind == Parquet:
	case f.Compression == "gzip":
		file.packer = gzip.NewWriter(out)
		out = file.packer
	case f.Compression == "zstd":
		file.packer, err = zstd.NewWriter(out, zstd.WithEncoderConcurrency(1))
		out = file.packer
	}
	if file.buffer = bufio.NewWriterSize(out, bufferSize); err == nil {
		file.encoder, err = f.NewEncoder(ctx, env, file.buffer)
	}
	if err != nil {
		object.Abort()
		return nil, err
	}
	file.moreRows = func(w io.Writer) (Encoder, error) { return f.NewEncoder(ctx, env, w) }
	if text, ok := file.encoder.(*copydata.Encoder); ok {
		text.QuoteTextNull = true // A file may be read as a table, and not by COPY.
		file.moreRows = func(w io.Writer) (Encoder, error) {
			file.turn.Lock()
			defer file.turn.Unlock()
			return text.Fork(w)
		}
	}
	return file, nil
}

// ChargeTo counts the row groups of a Parquet file against an account. It must come before the first row.
func (f *File) ChargeTo(account *memory.Account) {
	if w, isParquet := f.encoder.(*parquet.Writer); isParquet {
		w.ChargeTo(account)
	}
}

// Write adds rows.
func (f *File) Write(b *vector.Batch) error {
	f.rows.Add(int64(b.Rows))
	return f.encoder.Write(b)
}

// Commit makes the file durable and visible, and returns its number of rows.
func (f *File) Commit() (rows int64, err error) {
	if err = f.lanes.flush(); err == nil {
		err = f.encoder.Close()
	}
	if err == nil {
		err = f.buffer.Flush()
	}
	if err == nil && f.packer != nil {
		err = f.packer.Close()
	}
	if err == nil {
		_, err = f.object.Commit()
	}
	return f.rows.Load(), err
}

// Abort discards the file. It does nothing after a Commit that succeeded.
func (f *File) Abort() { f.object.Abort() }
