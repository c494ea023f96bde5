// Package scan is the operator that reads a table.
//
// Each thread takes splits from a feed and reads them with its own
// [plan.Reader]. For each run of rows it applies the filters one at a time,
// decoding just the columns that the next filter reads, and only for the rows
// that are left. The other columns are decoded last. The filters are the
// query's own and those that joins publish, and they are reordered as the scan
// learns which ones drop the most. Remote splits are fetched ahead of the threads.
package scan

import (
	"cmp"
	"sync/atomic"

	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/readahead"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Scan is the operator for a plan.Scan.
type Scan struct {
	Task *pipe.Task
	Node *plan.Scan
	// Output lists the columns to yield.
	Output []plan.Column
	// Feed is nil to read all of the node's Table.
	Feed    pipe.SplitFeed
	Filters keyfilter.Board
	// Cutoff, if not nil, is that of a top-N above.
	Cutoff *keyfilter.Cutoff
	// HeadStarts may be nil.
	HeadStarts *HeadStarts

	// What the scan has done so far.
	Splits, SplitsPruned, RowsRead, BytesRead atomic.Int64
}

// Run implements pipe.Operator.
func (s *Scan) Run(out pipe.Sink) error {
	var sample sampler
	if s.Node.Sample.IsSet() {
		var err error
		if sample, err = newSampler(s.Task, s.Node.Sample); err != nil {
			return err
		}
	}
	feed, threads := s.Feed, s.Task.Threads()
	stopFeed := func() {}
	if feed == nil {
		own := newTableFeed(s)
		defer own.close()
		var err error
		if threads, err = own.start(); threads == 0 || err != nil {
			return err
		}
		feed, stopFeed = own, own.close
	}
	threads = min(threads, s.affordableThreads())
	early := s.HeadStarts.take(s.Node)
	if early != nil {
		defer early.Close()
	}
	ahead := &lookahead{feed: feed, task: s.Task}
	defer ahead.close()
	return s.Task.Parallel(threads, func(t *pipe.Thread) (err error) {
		r := &scanner{Scan: s, thread: t, early: early, sampler: sample}
		defer func() {
			if err = cmp.Or(err, r.close()); err != nil {
				stopFeed() // other threads may be waiting for it
			}
		}()
		for {
			r.current.close()
			if r.current, err = ahead.next(t, r.prefetch); r.current.split == nil || err != nil {
				return err
			}
			if err := r.scan(t, out); err != nil {
				return err
			}
		}
	})
}

// affordableThreads returns how many readers fit in memory. Each holds a page and a
// dictionary for every column, which most writers let grow to a megabyte.
func (s *Scan) affordableThreads() int {
	const bytesPerColumn = 2 << 20
	return max(1, s.Task.Memory.Comfortable()/(bytesPerColumn*max(len(s.Node.Cols), 1)))
}

// scanner is one thread's part of a scan.
type scanner struct {
	*Scan
	thread  *pipe.Thread
	current fetched
	early   *readahead.Batch // the scan's head start, or nil
	reader  plan.Reader
	sampler sampler
	filters filterList
	cutoff  cutoffState
	columns []column
	output  []int // indexes into columns

	// rows are those of the current run that have passed so far; nil means all.
	rows, rowBuffer []int32
	count           int
	batch           vector.Batch
}

// column is the state of one column within the current run.
type column struct {
	// values has the rows that have passed so far, or is nil until it is decoded.
	values *vector.Vector
	// uses counts the filters, and the output, that have yet to read it.
	uses, usesPerRun int
	buffers          [2]*vector.Vector
}

// prepare makes the scanner ready, when it first has a split to deal with.
func (r *scanner) prepare() (err error) {
	if r.reader != nil {
		return nil
	}
	node, task := r.Node, r.Task
	r.output, r.columns = plan.Positions(node.Cols, r.Output), make([]column, len(node.Cols))
	for i, c := range node.Cols {
		r.columns[i].buffers = [2]*vector.Vector{vector.New(c.T), vector.New(c.T)}
	}
	if r.filters, err = newFilterList(task, node); err != nil {
		return err
	}
	reader, err := node.Source.NewReader(plan.ReadRequest{
		Fields: node.Fields, Types: plan.TypesOf(node.Cols), Env: task.Env, Memory: task.Memory, Stores: task.Stores,
		Fetched: func() *readahead.Batch { return r.current.batch }, Wait: r.thread.Block,
	})
	if err == nil {
		r.reader = reader
	}
	return err
}

func (r *scanner) close() error {
	defer r.current.close()
	if r.reader == nil {
		return nil
	}
	r.BytesRead.Add(r.reader.BytesRead())
	return r.reader.Close()
}

// scan reads the current split.
func (r *scanner) scan(t *pipe.Thread, out pipe.Sink) error {
	if err := cmp.Or(t.Check(), r.prepare()); err != nil {
		return err
	}
	if err := r.followCutoff(); err != nil {
		return err
	}
	if r.current.batch != nil {
		r.current.batch.Wait = t.Block
	}
	wanted := r.filters.startSplit(r.Filters)
	if wanted {
		var err error
		if wanted, err = r.reader.Open(r.Task.Context, r.current.split, r.filters.bounds); err != nil {
			return err
		}
	}
	if !wanted {
		r.SplitsPruned.Add(1)
		return nil
	}
	r.Splits.Add(1)
	for run := 0; ; run++ {
		n, err := r.reader.Next()
		if n == 0 || err != nil {
			return err
		}
		r.RowsRead.Add(int64(n))
		if run%runsPerReview == 0 {
			if err := r.followCutoff(); err != nil {
				return err
			}
			r.filters.review()
			r.countUses()
		}
		if err := r.readRun(t, n, out); err != nil {
			return err
		}
		if err := t.Check(); err != nil {
			return err
		}
	}
}

func (r *scanner) countUses() {
	for i := range r.columns {
		r.columns[i].usesPerRun = 0
	}
	for _, i := range r.output {
		r.columns[i].usesPerRun++
	}
	for _, f := range r.filters.active {
		for _, i := range f.columns {
			r.columns[i].usesPerRun++
		}
	}
}

func (r *scanner) readRun(t *pipe.Thread, n int, out pipe.Sink) error {
	r.rows, r.count = nil, n
	for i := range r.columns {
		c := &r.columns[i]
		c.values, c.uses = nil, c.usesPerRun
	}
	if r.Node.Sample.IsSet() {
		picked, err := r.sampler.pick(r.reader)
		if err != nil || len(picked) == 0 {
			return err
		}
		r.narrow(picked)
	}
	for _, f := range r.filters.active {
		if err := r.load(f.columns); err != nil {
			return err
		}
		passed, err := f.predicate.Select(&r.batch)
		f.record(r.count, len(passed))
		if err != nil || len(passed) == 0 {
			return err
		}
		if len(passed) < r.count {
			r.narrow(passed)
		}
	}
	if err := r.load(r.output); err != nil {
		return err
	}
	return out(t, &r.batch)
}

// load makes batch the given columns of the rows that have passed.
func (r *scanner) load(columns []int) (err error) {
	r.batch.Rows, r.batch.Columns = r.count, r.batch.Columns[:0]
	for _, i := range columns {
		c := &r.columns[i]
		if c.values == nil {
			if c.values, err = r.reader.Column(i, r.rows); err != nil {
				return err
			}
		}
		c.uses--
		r.batch.Columns = append(r.batch.Columns, c.values)
	}
	return nil
}

// narrow keeps only the passed rows, in the columns that are still needed.
func (r *scanner) narrow(passed []int32) {
	if r.rows == nil {
		r.rowBuffer = append(r.rowBuffer[:0], passed...)
	} else {
		vector.Gather(r.rowBuffer, r.rows, passed)
	}
	r.rows, r.count = r.rowBuffer[:len(passed)], len(passed)
	for i := range r.columns {
		if c := &r.columns[i]; c.values != nil && c.uses > 0 {
			spare := c.buffers[vector.Bit(c.values == c.buffers[0])]
			spare.Gather(c.values, passed)
			c.values = spare
		}
	}
}
