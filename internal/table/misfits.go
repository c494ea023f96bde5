package table

import (
	"context"
	"math"
	"runtime"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// vetMemory bounds what finding the bad rows of one table may hold.
const vetMemory = 1 << 30

// Misfits is the rows of a file that have a value which does not fit its field.
type Misfits struct {
	// Rows holds their positions, and is nil if there are none.
	Rows    *roaring.Bitmap
	Skipped format.Skipped
}

// FindMisfits reads some of a table's files, and returns the misfits of each. The
// files must have footers, and their format's readers must be [format.Vetter]s.
func FindMisfits(ctx context.Context, cache *Cache, def Definition, files []*DataFile) ([]Misfits, error) {
	fields, err := narrow(ctx, def)
	if err != nil {
		return nil, err
	}
	def.Fields = fields
	t := newTable(cache, def)
	var splits []plan.Split
	var fileOf []int // of each split
	for i, file := range files {
		for _, split := range pack(piecesOf(file), 0) {
			splits, fileOf = append(splits, split), append(fileOf, i)
		}
	}
	account := memory.NewPool(vetMemory).Open()
	defer account.Close()
	found := make([]Misfits, len(splits))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, split := range splits {
		group.Go(guarded(func() error { return t.vet(ctx, account, split, &found[i]) }))
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	misfits := make([]Misfits, len(files))
	for i, some := range found {
		all := &misfits[fileOf[i]]
		all.Skipped.Add(some.Skipped)
		if all.Rows == nil {
			all.Rows = some.Rows
		} else if some.Rows != nil {
			all.Rows.Or(some.Rows)
		}
	}
	return misfits, nil
}

func (t *Table) vet(ctx context.Context, account *memory.Account, split plan.Split, found *Misfits) error {
	slot := heldSlot{ctx: ctx, slots: t.source.cache.slots}
	defer slot.release()
	req := plan.ReadRequest{Memory: account, Stores: t.def.Stores, Wait: slot.without}
	for i, f := range t.fields {
		if !f.Type.Is(types.KindText) {
			req.Fields, req.Types = append(req.Fields, i), append(req.Types, f.Type)
		}
	}
	r, err := t.source.newReader(req)
	if err != nil {
		return err
	}
	defer r.Close()
	if _, err := r.Open(ctx, split, nil); err != nil {
		return err
	}
	vetter := r.parts.(format.Vetter)
	for {
		// Taking the slot anew for each run lets queries have their turns.
		if err := slot.without(func() error { return context.Cause(ctx) }); err != nil {
			return err
		}
		if n, err := r.Next(); n == 0 || err != nil {
			return err
		}
		for _, row := range vetter.Misfits(&found.Skipped) {
			position := r.first + int64(row)
			if position > math.MaxUint32 {
				return pgerror.Unsupported("skipping a row after the first %d of file \"%s\"", int64(math.MaxUint32), r.open.Path)
			}
			if found.Rows == nil {
				found.Rows = roaring.New()
			}
			found.Rows.Add(uint32(position))
		}
	}
}

// heldSlot is one goroutine's use of a node's slots. It starts without one.
type heldSlot struct {
	ctx     context.Context
	slots   Slots
	holding bool
}

// without runs wait with no slot, and then takes one.
func (s *heldSlot) without(wait func() error) error {
	s.release()
	if err := wait(); err != nil {
		return err
	}
	err := s.slots.Acquire(s.ctx)
	s.holding = err == nil
	return err
}

func (s *heldSlot) release() {
	if s.holding {
		s.holding = false
		s.slots.Release()
	}
}
