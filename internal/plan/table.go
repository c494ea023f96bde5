package plan

import (
	"context"
	"iter"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/readahead"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
)

// Table is a table as one statement sees it: a fixed set of files or rows. It
// is used only on the node that plans the statement. Fields are named by their
// position in Fields. An implementation embeds [BasicTable].
type Table interface {
	// Fields returns the columns. A fixed numeric has as few digits as the
	// statistics of all the data prove, whatever its modifier says.
	Fields() []types.Field
	// Source returns what reads the table's splits, on any node.
	Source() Source
	// Rows returns the number of rows, or a guess at it.
	Rows() float64
	// Stats describes a field. It is cheap after the first time.
	Stats(ctx context.Context, field int) FieldStats
	// Traits returns the rest of what the table says of itself.
	Traits() TableTraits

	// Prune returns a scan that yields the same rows as the given one of this table.
	// Its table may lack data that the filters rule out. The planner calls it before
	// it makes estimates.
	Prune(ctx context.Context, scan *Scan) (*Scan, error)
	// Offer is like Prune, but the table may take on filters, which then leave the
	// scan. The planner calls it after it has made its estimates. A positive limit
	// says that any so many rows are enough.
	Offer(ctx context.Context, scan *Scan, limit int64) (*Scan, error)

	// Splits cuts the table into pieces that hold each row exactly once, leaving out
	// those that the request's condition rules out. It lists no further than its
	// caller reads.
	Splits(ctx context.Context, req SplitRequest) SplitBatches
}

// NestedTable is a [Table] that can read parts of its nested fields on their own.
type NestedTable interface {
	Table
	// Descend returns a table that has the fields of this one, and then one for each member.
	// If list is not nil, the table has a row for each element of that list, which is the
	// one that the members' paths may step into with [nested.Each].
	Descend(members []Member, list *Member) NestedTable
}

// Member is a part of a nested field: what [nested.Read] gives for a path and a type.
type Member struct {
	Field int
	Path  nested.Path
	Type  types.Type
}

// BasicTable has the methods of a [Table] that knows nothing of its rows.
type BasicTable struct{}

// Stats implements [Table].
func (BasicTable) Stats(context.Context, int) FieldStats { return FieldStats{} }

// Traits implements [Table].
func (BasicTable) Traits() TableTraits { return TableTraits{} }

// Prune implements [Table].
func (BasicTable) Prune(_ context.Context, scan *Scan) (*Scan, error) { return scan, nil }

// Offer implements [Table].
func (BasicTable) Offer(_ context.Context, scan *Scan, _ int64) (*Scan, error) { return scan, nil }

// TableTraits is what a table says of itself as a whole.
type TableTraits struct {
	// Unmeasured says that the table may be large, and that no field has statistics.
	Unmeasured bool
	// Monitors says that its rows tell of the running queries.
	Monitors bool
	// Remarks are what those who query it should be told.
	Remarks []Remark
	// Keys are a promise, so each must hold for every row.
	Keys []UniqueKey
}

// UniqueKey is some fields in which no two rows agree.
type UniqueKey struct {
	Fields []int
	// NullsRepeat says that the fields can be NULL, and exempts the rows in which one is.
	NullsRepeat bool
}

// Remark tells of a guess about a file that could surprise.
type Remark struct {
	// Column is the position of the column that it is about, or WholeFile.
	Column int
	// Text names the file, the cause and what overrides the guess.
	Text string
	// Quiet remarks only explain why a query was refused.
	Quiet bool
}

// WholeFile is the Column of a Remark that is about no column.
const WholeFile = -1

// FieldStats is what the planner knows of a field without reading all of it.
// Only NotNull is a promise; the rest guides estimates.
type FieldStats struct {
	NotNull bool
	// Min and Max are meaningful if HasRange is set.
	HasRange bool
	Min, Max types.Value
	// Distinct is the number of different values, or 0 if it is unknown.
	Distinct float64
	// Clustered says that the values mostly ascend from one part of the table to the next.
	Clustered bool
	// Sample, if not nil, is flat and holds at most a batch of rows spread over
	// the table: the same rows for each field. Nobody changes it.
	Sample *vector.Vector
}

// SplitRequest asks for a table's splits.
type SplitRequest struct {
	// Where is a hint: the scan filters every row regardless.
	Where Condition
	// AtLeast, if above 1, asks for so many splits however small they get, as
	// far as there are rows. Otherwise a small table is one split, in row order.
	AtLeast int
	// Keys says that the reader will be used as a [KeyedReader].
	Keys bool
}

// SplitBatches is a stream of splits. An error ends it.
type SplitBatches = iter.Seq2[SplitBatch, error]

// SplitBatch is the splits that a table has found at one time, which may be none.
type SplitBatch struct {
	Splits []Split
	// Pruned counts the files, or parts of files, that were ruled out on the way.
	Pruned int64
	// Last says that no batch follows, so that nobody need wait to find out.
	Last bool
}

// AllAtOnce returns the stream whose only batch has the given splits.
func AllAtOnce(splits ...Split) SplitBatches {
	return func(yield func(SplitBatch, error) bool) { yield(SplitBatch{Splits: splits, Last: true}, nil) }
}

// FailedSplits returns the stream that has only an error.
func FailedSplits(err error) SplitBatches {
	return func(yield func(SplitBatch, error) bool) { yield(SplitBatch{}, err) }
}

// FirstBatch returns the start of a stream, and stops it there.
func FirstBatch(batches SplitBatches) (SplitBatch, error) {
	for batch, err := range batches {
		return batch, err
	}
	return SplitBatch{Last: true}, nil
}

// Splits returns the splits of the scan's table that its filters do not rule out.
func (n *Scan) Splits(ctx context.Context, atLeast int) SplitBatches {
	return n.Table.Splits(ctx, SplitRequest{Where: n.Where(), AtLeast: atLeast, Keys: n.Sample.IsSet()})
}

// Bound says that the only rows wanted are those where a field is not NULL and
// lies within limits. It is a hint: the scan filters every row regardless.
type Bound struct {
	Field int
	// Min and Max are inclusive, in the field's type. NULL means no limit.
	Min, Max types.Value
	// Values, if not empty, lists the only values wanted.
	Values []types.Value
}

// Split is the unit of work of a scan, such as a row group: one thread reads
// it. It is plain data that can travel to a worker, with everything that its
// Source needs to read it.
type Split interface {
	// Rows returns the number of rows, or a guess at it.
	Rows() int64
}

// Source reads splits. It is plain data that travels with the plan.
type Source interface {
	// NewReader returns a reader for one thread.
	NewReader(req ReadRequest) (Reader, error)
}

// ReadRequest says what a Reader is for.
type ReadRequest struct {
	// Fields are the positions of the columns to read, and Types their types.
	Fields []int
	Types  []types.Type
	Env    *function.Env
	Memory *memory.Account
	// Stores finds the node's object stores. Nil means only the local disk.
	Stores *objstore.Resolver
	// Fetched, if set, returns what a [Prefetcher] has started for the split
	// that is being opened, or nil.
	Fetched func() *readahead.Batch
	// Wait runs something that may block, without the thread's slot.
	Wait func(func() error) error
}

// Prefetcher is a Source whose splits may lie in remote files.
type Prefetcher interface {
	// IsRemote reports whether any do.
	IsRemote() bool
	// Prefetch starts fetching a split, and does not wait. It leaves the batch
	// empty if the split needs nothing remote.
	Prefetch(ctx context.Context, req PrefetchRequest) error
}

// PrefetchRequest says what a Reader will be asked for.
type PrefetchRequest struct {
	Split  Split
	Fields []int
	Bounds []Bound
	Stores *objstore.Resolver
	Into   *readahead.Batch
}

// Reader reads splits one after another, reusing its buffers. It decodes only
// what it is asked for, so a scan that asks for its filters' columns first
// never pays for the rest of a row that fails them.
type Reader interface {
	// Open starts on a split. It reports false if the bounds rule all of it out.
	Open(ctx context.Context, split Split, bounds []Bound) (bool, error)
	// Next moves to the next run of at most a batch of rows, and returns its
	// length, which is 0 at the end of the split.
	Next() (int, error)
	// Column returns the given rows of the current run, for the column at
	// index i of the request. The rows ascend; nil means all. It is called at
	// most once for each column and run, and its result is valid until Next.
	Column(i int, rows []int32) (*vector.Vector, error)
	// BytesRead returns how much the reader has fetched from storage so far.
	BytesRead() int64
	Close() error
}

// Target is where a Write puts rows. It is plain data that travels with the plan.
type Target interface {
	// NewWriter returns a writer for one thread.
	NewWriter(ctx context.Context, req WriteRequest) (Writer, error)
}

// WriteRequest says what a Writer has to work with.
type WriteRequest struct {
	Env    *function.Env
	Memory *memory.Account
	// Stores finds the node's object stores. Nil means only the local disk.
	Stores *objstore.Resolver
}

// Writer stores rows. Exactly one of Finish and Abort ends it.
type Writer interface {
	Write(b *vector.Batch) error
	// Finish makes the rows durable, and returns receipts that describe them.
	Finish() ([][]types.Value, error)
	Abort()
}
