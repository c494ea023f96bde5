package files

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// vetMemory bounds what finding the bad rows of one table may hold.
const vetMemory = 1 << 30

// skipBadRows deletes the rows whose values do not fit the table's types, if
// the options ask for that, and remarks on how many rows are left out.
//
// Doing so before any scan makes the table the same whichever columns a query
// reads, and wherever it runs.
func (t *table) skipBadRows(ctx context.Context, files []file) error {
	if len(files) == 0 || files[0].Skipped == nil {
		return nil
	}
	var runs [][]Piece
	for rest := t.pieces; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].follows(&rest[n-1]) {
			n++
		}
		runs, rest = append(runs, rest[:n]), rest[n:]
	}
	misfits, account := make([]format.Skipped, len(runs)), memory.NewPool(vetMemory).Open()
	defer account.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, run := range runs {
		group.Go(guarded(func() error { return t.vet(ctx, account, run, &misfits[i]) }))
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var all format.Skipped
	for _, f := range files {
		all.Add(*f.Skipped)
	}
	for _, m := range misfits {
		all.Add(m)
		t.descriptionsWeight += 8 * int(m.Rows)
	}
	if all.Rows > 0 {
		text := fmt.Sprintf("skipped %d bad rows, such as this: %s", all.Rows, all.Example)
		if all.Rows == 1 {
			text = "skipped 1 bad row: " + all.Example
		}
		t.remarks = slices.Insert(t.remarks, 0, format.Remark{Column: format.WholeFile, Text: text})
	}
	return nil
}

// vet lists the bad rows of some pieces as deleted.
func (t *table) vet(ctx context.Context, account *memory.Account, pieces []Piece, skipped *format.Skipped) error {
	req := plan.ReadRequest{Memory: account, Stores: t.stores}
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
	vetter := r.parts.(format.Vetter)
	for i := range pieces {
		if _, err := r.Open(ctx, &Split{Pieces: pieces[i : i+1]}, nil); err != nil {
			return err
		}
		var deleted []int64
		for {
			n, err := r.Next()
			if err != nil {
				return err
			} else if n == 0 {
				break
			}
			for _, row := range vetter.Misfits(skipped) {
				deleted = append(deleted, r.first+int64(row))
			}
		}
		pieces[i].Deleted = deleted
	}
	return nil
}
