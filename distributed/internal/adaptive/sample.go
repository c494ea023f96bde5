package adaptive

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/exec/hashing"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Sample is the hashes of some rows' keys, which stand for so many rows.
type Sample struct {
	Hashes []uint64
	Rows   float64
}

// counts returns how often each hash occurs.
func (s Sample) counts() map[uint64]int {
	counts := make(map[uint64]int, len(s.Hashes))
	for _, hash := range s.Hashes {
		counts[hash]++
	}
	return counts
}

// commonest returns the hash that occurs most, and its share of the sample.
func (s Sample) commonest() (hash uint64, share float64) {
	most := 0
	for h, count := range s.counts() {
		if count > most {
			hash, most = h, count
		}
	}
	return hash, float64(most) / float64(len(s.Hashes))
}

// Sampler looks for a hot key in one task's output. Each sample stands for twice
// the rows of the one before, so that a long task takes few. It is safe for concurrent use.
type Sampler struct {
	window, consumers int
	report            func(Sample)

	mu     sync.Mutex
	stride int
	// skip is how many rows pass before the next one is drawn.
	skip   int
	sample Sample
}

// NewSampler returns a sampler that reports each sample in which one key alone has a consumer's share.
func NewSampler(check Check, consumers int, report func(Sample)) *Sampler {
	return &Sampler{window: check.Window, stride: check.Stride, consumers: consumers, report: report}
}

// See draws from the hashes of a batch.
func (s *Sampler) See(hashes []uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The steps vary, since equal ones could fall in with a pattern in the rows.
	for ; s.skip < len(hashes); s.skip += 1 + rand.IntN(2*s.stride-1) {
		s.sample.Hashes = append(s.sample.Hashes, hashes[s.skip])
		if len(s.sample.Hashes) < s.window {
			continue
		}
		s.sample.Rows = float64(s.window * s.stride)
		if _, share := s.sample.commonest(); share*float64(s.consumers) >= 1 {
			s.report(s.sample)
		}
		s.sample = Sample{}
		s.stride *= 2
	}
	s.skip -= len(hashes)
}

// Statistics finds what the tables' samples say of a join's keys.
type Statistics struct {
	Context context.Context
	Env     *function.Env
	Memory  *memory.Pool
	// Hidden says that a sample may have rows which the user must not see. No key is computed of those.
	Hidden bool
}

// sample returns the keys of some rows of n. It has none unless they all come from one table.
func (s Statistics) sample(n plan.Node, keys []plan.Column) Sample {
	if s.Hidden {
		return Sample{}
	}
	var exprs []plan.Expr
	for _, key := range keys {
		exprs = append(exprs, key.Ref())
	}
	scan, exprs := trace(n, exprs)
	if scan == nil || slices.ContainsFunc(exprs, plan.IsVolatile) {
		return Sample{}
	}
	columns := plan.Reads(exprs...).Pick(scan.Cols)
	rows := &vector.Batch{}
	for i, position := range plan.Positions(scan.Cols, columns) {
		values := scan.Table.Stats(s.Context, scan.Fields[position]).Sample
		if values == nil || values.Type != columns[i].T || i > 0 && values.Len() != rows.Rows {
			return Sample{}
		}
		rows.Columns, rows.Rows = append(rows.Columns, values), values.Len()
	}
	if rows.Rows == 0 || rows.Rows > vector.BatchSize {
		return Sample{}
	}

	account := s.Memory.OpenFor(s.Context)
	defer account.Close()
	scope := eval.Scope{Context: s.Context, Env: s.Env, Memory: account, Input: columns}
	projection, err := eval.NewProjection(scope, exprs)
	if err == nil {
		rows, err = projection.Eval(rows)
	}
	if err != nil {
		return Sample{} // a filter may keep the bad row from the query
	}
	var hasher hashing.Hasher
	return Sample{Hashes: hasher.Hash(rows.Columns, rows.Rows), Rows: n.Meta().Estimate}
}

// trace returns the scan whose columns exprs are made of, and exprs in terms of those.
// It takes filters and joins to keep the proportions of the values.
func trace(n plan.Node, exprs []plan.Expr) (*plan.Scan, []plan.Expr) {
	if !plan.Reads(exprs...).SubsetOf(plan.SetOf(n.Columns()...)) {
		return nil, nil
	}
	switch n := n.(type) {
	case *plan.Scan:
		return n, exprs
	case *plan.Project:
		items := map[plan.ColumnID]plan.Expr{}
		for _, item := range n.Items {
			items[item.ID] = item.Expr
		}
		inlined := make([]plan.Expr, len(exprs))
		for i, e := range exprs {
			inlined[i] = plan.Substitute(e, items)
			if isLarge(inlined[i]) {
				return nil, nil
			}
		}
		return trace(n.Input, inlined)
	case *plan.Filter, *plan.Join:
		for _, input := range plan.Inputs(n) {
			if scan, traced := trace(input, exprs); scan != nil {
				return scan, traced
			}
		}
	}
	return nil, nil
}

// isLarge stops the inlining of projections, each of which can double an expression.
func isLarge(e plan.Expr) bool {
	const mostNodes = 200
	nodes := 0
	plan.WalkExpr(e, func(plan.Expr) { nodes++ })
	return nodes > mostNodes
}
