package extension

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
)

// inflow checks the records of an extension, and cuts them into runs of at most
// a batch of rows. It serves one reader after another.
type inflow struct {
	owner  owner
	fields []types.Field
	// byName finds the fields among a record's columns. Otherwise it has just those, in order.
	byName bool

	ctx       context.Context
	reader    array.RecordReader
	record    arrow.RecordBatch
	from, to  int // the current run of record
	schema    *arrow.Schema
	positions []int // of the fields in schema
	importers []sqlarrow.Importer
	batch     *vector.Batch
}

func newInflow(o owner, fields []types.Field, byName bool) *inflow {
	in := &inflow{owner: o, fields: fields, byName: byName, importers: make([]sqlarrow.Importer, len(fields)), batch: &vector.Batch{}}
	for _, f := range fields {
		in.batch.Columns = append(in.batch.Columns, vector.New(f.Type))
	}
	return in
}

// open starts on the reader that the extension returns.
func (in *inflow) open(ctx context.Context, start func() (array.RecordReader, error)) error {
	if err := in.Close(); err != nil {
		return err
	}
	in.ctx = ctx
	return in.owner.call(ctx, func() error {
		reader, err := start()
		if err != nil {
			return err
		}
		if in.reader = reader; reader == nil {
			return in.owner.broke("returned neither a reader nor an error")
		}
		return nil
	})
}

// next moves to the next run, and returns its length, which is 0 at the end.
func (in *inflow) next() (int, error) {
	for in.record == nil || in.to == int(in.record.NumRows()) {
		in.record, in.to = nil, 0
		if err := in.owner.call(in.ctx, in.fetch); err != nil {
			return 0, err
		}
		// A reader that stops because it was cancelled has not reached its end.
		if err := context.Cause(in.ctx); err != nil || in.record == nil {
			return 0, err
		}
	}
	in.from, in.to = in.to, min(in.to+vector.BatchSize, int(in.record.NumRows()))
	return in.to - in.from, nil
}

func (in *inflow) fetch() error {
	if !in.reader.Next() {
		return in.reader.Err()
	}
	record := in.reader.RecordBatch()
	if schema := record.Schema(); schema != in.schema {
		if err := in.locate(schema); err != nil {
			return err
		}
	}
	in.record = record
	return nil
}

func (in *inflow) locate(schema *arrow.Schema) error {
	if !in.byName && schema.NumFields() != len(in.fields) {
		return in.owner.broke("returned %d columns instead of %d", schema.NumFields(), len(in.fields))
	}
	in.schema, in.positions = nil, in.positions[:0]
	have := schema.Fields()
	for at, f := range in.fields {
		if in.byName {
			if at = slices.IndexFunc(have, func(a arrow.Field) bool { return a.Name == f.Name }); at < 0 {
				return in.owner.broke("returned no column \"%s\"", f.Name)
			}
		}
		if !sqlarrow.Fits(have[at].Type, f.Type) {
			return in.owner.broke("returned %s for column \"%s\", which has the type %s", have[at].Type, f.Name, types.FormatType(f.Type))
		}
		in.positions = append(in.positions, at)
	}
	in.schema = schema
	return nil
}

// column returns a field of the current run.
func (in *inflow) column(i int) (*vector.Vector, error) {
	v := in.batch.Columns[i]
	return v, in.owner.call(in.ctx, func() error {
		return in.owner.gave(in.importers[i].Read(v, in.record.Column(in.positions[i]), in.from, in.to))
	})
}

// Next implements plan.Batches.
func (in *inflow) Next() (_ *vector.Batch, err error) {
	if in.batch.Rows, err = in.next(); in.batch.Rows == 0 {
		return nil, err
	}
	for i := range in.fields {
		if _, err := in.column(i); err != nil {
			return nil, err
		}
	}
	return in.batch, nil
}

// Close releases the reader, if there is one.
func (in *inflow) Close() error {
	reader := in.reader
	if in.reader, in.record = nil, nil; reader == nil {
		return nil
	}
	return in.owner.call(in.ctx, func() error { reader.Release(); return nil })
}
