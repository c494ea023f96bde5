package extension

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/source"
)

// Source implements [plan.Source] for a table of a format or, if Schema is set, of a provider.
type Source struct {
	Owner            owner
	Format, Location string
	Options          map[string]string
	Schema, Name     string
	Fields           []types.Field
	Filters          []plan.Condition
	Limit            int64

	reader source.Reader
}

// Split implements [plan.Split].
type Split struct {
	Data []byte
	// Count is the source's own guess at the rows, and Guess one from its statistics.
	Count, Guess int64
}

// Rows implements [plan.Split].
func (s Split) Rows() int64 { return cmp.Or(s.Count, s.Guess) }

func (r *Registry) linkSource(s *Source) error {
	switch format, isForeign := r.formats[s.Format].(*foreignFormat); {
	case isForeign:
		s.reader = format.inner
	case r.Provides(s.Schema):
		s.reader = r.providers[s.Schema].it
	default:
		return s.Owner.missing()
	}
	return nil
}

func (s *Source) spec() source.Spec {
	spec := source.Spec{Name: s.Name, Location: s.Location, Options: s.Options}
	if s.Fields != nil {
		spec.Columns = sqlarrow.Schema(s.Fields)
	}
	return spec
}

func (s *Source) scan() (source.Scan, error) {
	filters, err := Filters(s.Filters, s.Fields)
	return source.Scan{Filters: filters, Limit: s.Limit}, err
}

// NewReader implements [plan.Source].
func (s *Source) NewReader(req plan.ReadRequest) (plan.Reader, error) {
	scan, err := s.scan()
	r := &reader{source: s.reader, wait: req.Wait, req: source.ReadRequest{Table: s.spec(), Scan: scan, Stores: req.Stores}}
	fields := make([]types.Field, len(req.Fields))
	for i, field := range req.Fields {
		fields[i] = types.Field{Name: s.Fields[field].Name, Type: req.Types[i]}
		r.req.Columns = append(r.req.Columns, fields[i].Name)
	}
	r.in = newInflow(s.Owner, fields, true)
	r.picked = r.in.batch.Like()
	return r, err
}

// reader implements [plan.Reader]. The source runs without one of the node's
// slots, since nothing says when it computes and when it waits.
type reader struct {
	source source.Reader
	req    source.ReadRequest
	wait   func(func() error) error
	in     *inflow
	picked *vector.Batch

	// The current run is the rows of split from first up to end.
	split      []byte
	first, end uint64
}

func (r *reader) Open(ctx context.Context, split plan.Split, _ []plan.Bound) (bool, error) {
	req := r.req
	req.Split = source.Split{Data: split.(Split).Data, Rows: split.(Split).Count}
	r.split, r.end = req.Split.Data, 0
	return true, r.wait(func() error {
		return r.in.open(ctx, func() (array.RecordReader, error) { return r.source.Read(ctx, req) })
	})
}

func (r *reader) Next() (n int, err error) {
	err = r.wait(func() (err error) {
		n, err = r.in.next()
		return err
	})
	r.first, r.end = r.end, r.end+uint64(n)
	return n, err
}

// AppendKeys implements [plan.KeyedReader]. A row is known by its split, and its position there.
func (r *reader) AppendKeys(keys []uint64) ([]uint64, error) {
	base := xxh3.Hash(r.split)
	for position := r.first; position < r.end; position++ {
		keys = append(keys, base+position)
	}
	return keys, nil
}

func (r *reader) Column(i int, rows []int32) (*vector.Vector, error) {
	all, err := r.in.column(i)
	if err != nil || rows == nil {
		return all, err
	}
	r.picked.Columns[i].Gather(all, rows)
	return r.picked.Columns[i], nil
}

func (*reader) BytesRead() int64 { return 0 }
func (r *reader) Close() error   { return r.in.Close() }
