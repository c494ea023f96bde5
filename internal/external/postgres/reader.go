package postgres

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// maxRunBytes ends a run of wide rows before it has a whole batch.
const maxRunBytes = 1 << 20

// reader is a [plan.Reader]. It receives a run's bytes without a thread slot, and decodes only what is asked for.
type reader struct {
	table   *remoteTable
	req     plan.ReadRequest
	columns []*vector.Vector

	// These belong to the query under way, and conn is nil if there is none.
	ctx     context.Context
	abandon context.CancelFunc
	conn    *pgxpool.Conn
	result  *pgconn.ResultReader

	// data has the values of the run's rows, and cells says where each lies, row by row.
	data     []byte
	cells    []cell
	rows     int
	reserved int64
	received int64
}

// cell is a value within a run. NULL has a negative length.
type cell struct{ start, length int32 }

func (t *remoteTable) NewReader(req plan.ReadRequest) (plan.Reader, error) {
	return &reader{table: t, req: req, columns: vector.NewBatch(req.Types).Columns}, nil
}

func (r *reader) Open(ctx context.Context, split plan.Split, bounds []plan.Bound) (bool, error) {
	r.stop()
	t := r.table
	text, where := t.query(r.req.Fields, split.(pageRange), bounds)
	life := t.life
	if life == nil {
		life = ctx
	}
	err := r.req.Wait(func() (err error) {
		if r.conn, err = t.snapshot.take(ctx, life); err != nil {
			return t.catalog.blame(ctx, t.schema, err)
		}
		r.ctx, r.abandon = context.WithCancel(ctx)
		binaryForm := []int16{pgx.BinaryFormatCode}
		r.result = r.conn.Conn().PgConn().ExecParams(r.ctx, text, where.values, where.oids, binaryForm, binaryForm)
		return nil
	})
	if err != nil {
		return false, err
	}
	return true, r.checkTypes()
}

// checkTypes fails if the table was altered after it had been described.
func (r *reader) checkTypes() error {
	for i, field := range r.result.FieldDescriptions() {
		c := r.table.columns[r.req.Fields[i]]
		if field.DataTypeOID != c.Type.OID() || c.Type.IsFixed() && field.TypeModifier != c.Type.Typmod() {
			return pgerror.New(pgerror.SerializationFailure,
				"column \"%s\" of %s in schema \"%s\" has just changed its type", c.Name, r.table.name, r.table.schema)
		}
	}
	return nil
}

func (r *reader) Next() (int, error) {
	r.data, r.cells, r.rows = r.data[:0], r.cells[:0], 0
	if r.conn == nil {
		return 0, nil
	}
	if err := r.req.Wait(r.receive); err != nil {
		return 0, err
	}
	r.received += int64(len(r.data))
	if grown := int64(cap(r.data)) - r.reserved; grown > 0 {
		if err := r.req.Memory.Reserve(grown); err != nil {
			return 0, err
		}
		r.reserved += grown
	}
	return r.rows, nil
}

func (r *reader) receive() error {
	for r.rows < vector.BatchSize && len(r.data) < maxRunBytes {
		if !r.result.NextRow() {
			return r.finish()
		}
		for _, value := range r.result.Values() {
			c := cell{int32(len(r.data)), int32(len(value))}
			if value == nil {
				c.length = -1
			}
			r.cells = append(r.cells, c)
			r.data = append(r.data, value...)
		}
		r.rows++
	}
	return nil
}

// finish ends a query that has no more rows.
func (r *reader) finish() error {
	if _, err := r.result.Close(); err != nil {
		return r.table.catalog.blame(r.ctx, r.table.schema, err)
	}
	r.abandon()
	r.table.snapshot.giveBack(r.conn)
	r.conn = nil
	return nil
}

// stop ends a query that is under way. The driver then cancels it on the server, and drops the connection.
func (r *reader) stop() {
	if r.conn != nil {
		r.abandon()
		_, _ = r.result.Close() // Nobody wants its outcome.
		r.conn.Release()
		r.conn = nil
	}
}

func (r *reader) Column(i int, rows []int32) (*vector.Vector, error) {
	if rows == nil {
		rows = vector.AllRows(r.rows)
	}
	out := r.columns[i]
	out.Reset(len(rows))
	field := r.table.columns[r.req.Fields[i]].Field
	decode := decoderOf(field.Type)
	for j, row := range rows {
		c := r.cells[int(row)*len(r.columns)+i]
		if c.length < 0 {
			out.Set(j, types.Null)
			continue
		}
		value, err := decode(r.data[c.start : c.start+c.length])
		if err != nil {
			e := pgerror.From(err)
			e.Where = "column \"" + field.Name + "\" of a table in schema \"" + r.table.schema + "\""
			return nil, e
		}
		out.Set(j, value)
	}
	return out, nil
}

// decoderOf returns what reads a type's binary form. The commonest types need neither a check nor a copy.
func decoderOf(t types.Type) func([]byte) (types.Value, error) {
	parse := func(data []byte) (types.Value, error) { return types.ParseBinary(t, data) }
	switch {
	case isText(t):
		return func(data []byte) (types.Value, error) { return types.BytesValue(data), nil }
	case t.Is(types.KindInt4), t.Is(types.KindInt8), t.Is(types.KindFloat8):
		isFloat := t.Is(types.KindFloat8)
		return func(data []byte) (types.Value, error) {
			switch {
			case len(data) == 8 && isFloat:
				return types.FloatValue(math.Float64frombits(binary.BigEndian.Uint64(data))), nil
			case len(data) == 8:
				return types.IntValue(int64(binary.BigEndian.Uint64(data))), nil
			case len(data) == 4:
				return types.IntValue(int32(binary.BigEndian.Uint32(data))), nil
			}
			return parse(data)
		}
	}
	return parse
}

func (r *reader) BytesRead() int64 { return r.received }

func (r *reader) Close() error {
	r.stop()
	r.req.Memory.Release(r.reserved)
	r.reserved = 0
	return nil
}
