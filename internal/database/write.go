package database

import (
	"context"
	"slices"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/sql"
)

// Write runs a query that was bound through s and changes rows, itself or in
// WITH. It gives the query's result to out, and returns the command's tag.
func (s *Statement) Write(ctx context.Context, q *sql.Query, out func(*vector.Batch) error) (string, error) {
	w, err := s.startWrite(ctx, q)
	if err != nil {
		return "", err
	}
	count, err := w.run(q, out)
	command := "SELECT"
	if q.Write != nil {
		command = q.Write.Command
	}
	if command == "INSERT" {
		command += " 0"
	}
	return counted(command, count), err
}

func counted(command string, rows int64) string { return command + " " + strconv.FormatInt(rows, 10) }

// write is the changes of one statement, all made against its snapshot.
type write struct {
	*Statement
	ctx      context.Context
	snapshot txn.View
	// changed has the locators of the rows that earlier parts have changed, by
	// table. A row changes only once in a statement.
	changed map[uint32]*roaring64.Bitmap
}

// startWrite runs the data-modifying queries of q's WITH.
func (s *Statement) startWrite(ctx context.Context, q *sql.Query) (*write, error) {
	snapshot, err := s.View(ctx)
	if err != nil {
		return nil, err
	}
	w := &write{Statement: s, ctx: ctx, snapshot: snapshot, changed: map[uint32]*roaring64.Bitmap{}}
	for _, before := range q.Before {
		var rows [][]types.Value
		_, err := w.run(before, func(b *vector.Batch) error {
			for i := range b.Rows {
				row := make([]types.Value, len(b.Columns))
				for j, column := range b.Columns {
					row[j] = column.Value(i).Clone()
				}
				rows = append(rows, row)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		before.Write.Supply(rows)
	}
	return w, nil
}

// run runs one query, and returns how many rows it changed or selected.
func (w *write) run(q *sql.Query, out func(*vector.Batch) error) (count int64, err error) {
	if q.Write == nil {
		err = w.req.Run(w.ctx, q.Plan, func(b *vector.Batch) error {
			count += int64(b.Rows)
			return out(b)
		})
		return count, err
	}
	table := w.snapshot.Catalog.Relation(q.Write.Table.OID)
	if err := w.mayChange(q.Write.Command); err != nil && !table.Temporary() {
		return 0, err
	}
	target, err := w.conn.txn.Target(w.ctx, table)
	if err != nil {
		return 0, err
	}
	if q.Write.Command == "INSERT" && len(q.Fields) == 0 {
		return w.store(w.ctx, table, target, q.Plan, q.Plan.Root.Columns()[sql.FirstValueColumn:])
	}

	sink := &changeSink{
		writer: target.Writer(w.ctx, w.conn.db.stores), columns: len(table.Columns),
		earlier: w.changed[table.OID], locators: roaring64.New(), returned: out,
	}
	defer sink.writer.Abort()
	if err := w.req.Run(w.ctx, q.Plan, sink.take); err != nil {
		return 0, err
	}
	added, err := sink.writer.Segments()
	if err != nil || sink.count == 0 {
		return 0, err
	}
	ids := w.snapshot.Data(table.OID).Identify(sink.locators)
	if sink.earlier != nil {
		sink.locators.Or(sink.earlier)
	}
	w.changed[table.OID] = sink.locators
	return sink.count, w.conn.txn.Write(table, ids, added)
}

// store appends some of a query's columns to a table, and counts the rows. They
// are written by whichever nodes compute them, which send back only receipts.
func (s *Statement) store(ctx context.Context, table *catalog.Relation, target managed.Target, q plan.Query, from []plan.Column) (count int64, err error) {
	q.Root = &plan.Write{Input: q.Root, From: from, Target: target, Cols: []plan.Column{q.IDs.Column("receipt", types.Bytea)}}
	var added []*managed.Segment
	err = s.req.Run(ctx, q, func(b *vector.Batch) error {
		for i := range b.Rows {
			segment, err := managed.ReadReceipt(b.Columns[0].Value(i))
			if err != nil {
				return err
			}
			added, count = append(added, segment), count+segment.Count
		}
		return nil
	})
	if err != nil || count == 0 {
		return 0, err
	}
	return count, s.conn.txn.Write(table, nil, added)
}

// changeSink takes the rows of a write's plan.
type changeSink struct {
	writer            *managed.Writer
	columns           int
	earlier, locators *roaring64.Bitmap
	returned          func(*vector.Batch) error
	count             int64

	affected, written []int32
	values, results   *vector.Batch
}

func (c *changeSink) take(b *vector.Batch) error {
	c.affected, c.written = c.affected[:0], c.written[:0]
	locators := b.Columns[sql.RowIDColumn].Int64s()
	for i, action := range b.Columns[sql.ActionColumn].Int32s() {
		if action != sql.InsertRow {
			if c.earlier != nil && c.earlier.Contains(uint64(locators[i])) {
				continue
			}
			c.locators.Add(uint64(locators[i]))
		}
		if c.affected = append(c.affected, int32(i)); action != sql.DeleteRow {
			c.written = append(c.written, int32(i))
		}
	}
	c.count += int64(len(c.affected))
	columns := b.Columns[sql.FirstValueColumn:]
	values, results := &vector.Batch{Rows: b.Rows, Columns: slices.Clip(columns[:c.columns])}, &vector.Batch{Rows: b.Rows, Columns: columns[c.columns:]}
	if c.values == nil {
		c.values, c.results = values.Like(), results.Like()
	}
	if len(c.written) > 0 {
		c.values.Gather(values, c.written)
		if err := c.writer.Write(c.values); err != nil {
			return err
		}
	}
	if len(c.affected) == 0 || len(results.Columns) == 0 {
		return nil
	}
	c.results.Gather(results, c.affected)
	return c.returned(c.results)
}
