package table

import (
	"context"
	"iter"
	"runtime"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
)

const (
	// batchFiles is the most files in one batch of splits.
	batchFiles = 4096
	// Pieces share a split up to so many rows.
	smallSplit = 1 << 16
	// A part is cut to occupy more threads only into pieces of at least so many rows.
	leastCut = 1 << 18
	// A scan of at most so many files has the footers of its large ones read at
	// once, since their parts are all the work that there is to share out.
	fewFiles = 32
	// Of more files, each is cut into shares of about so many rows, sight unseen.
	shareRows = 1 << 19
	// Each piece of a shuffled file takes all its deleted rows along. If it has
	// more than so many, it is cut into shares, which are fewer than its parts.
	manyDeleted = 4096
)

// Splits implements [plan.Table]. The splits come in the order of their rows.
func (t *Table) Splits(ctx context.Context, req plan.SplitRequest) iter.Seq2[plan.SplitBatch, error] {
	return func(yield func(plan.SplitBatch, error) bool) {
		s := splitter{table: t, req: req, matcher: NewMatcher(t.def.Fields, t.def.ByName)}
		unlisted := int64(t.def.Files)
		for file, err := range t.def.Manifest.Files(ctx, req.Where) {
			if err == nil {
				err = context.Cause(ctx)
			}
			if err != nil {
				yield(plan.SplitBatch{}, err)
				return
			}
			if len(s.files) == batchFiles {
				batch, err := s.flush()
				if !yield(batch, err) || err != nil {
					return
				}
			}
			if file.Inline == nil {
				unlisted--
			}
			s.add(file)
		}
		if err := s.describeFew(ctx); err != nil {
			yield(plan.SplitBatch{}, err)
			return
		}
		batch, err := s.flush()
		batch.Pruned += max(unlisted, 0)
		batch.Last = true
		yield(batch, err)
	}
}

// splitter turns files into splits, a batch at a time.
type splitter struct {
	table   *Table
	req     plan.SplitRequest
	matcher *Matcher
	// flushed says that there has been a batch already.
	flushed bool

	files  []*DataFile
	pruned int64
}

func (s *splitter) add(file *DataFile) {
	// A file that has a footer is pruned part by part instead.
	if file.Footer != nil || s.matcher.MayMatch(file, s.req.Where) {
		s.files = append(s.files, file)
	} else {
		s.pruned++
	}
}

// describeFew reads the footers that are worth it, if the scan has few files.
func (s *splitter) describeFew(ctx context.Context) (err error) {
	if s.flushed || s.table.def.Opaque || len(s.files) > max(fewFiles, s.req.AtLeast) {
		return nil
	}
	s.files, err = s.table.withFooters(ctx, s.files, func(file *DataFile) bool {
		return s.req.AtLeast > 1 || guessRows(file) > smallSplit
	})
	return err
}

// flush returns the splits of the files that have been added.
func (s *splitter) flush() (plan.SplitBatch, error) {
	pieces := make([]Piece, 0, len(s.files))
	for _, file := range s.files {
		var err error
		if pieces, err = s.appendPieces(pieces, file); err != nil {
			return plan.SplitBatch{}, err
		}
	}
	batch := plan.SplitBatch{Splits: s.arrange(pieces), Pruned: s.pruned}
	s.files, s.pruned, s.flushed = s.files[:0], 0, true
	return batch, nil
}

func (s *splitter) appendPieces(pieces []Piece, file *DataFile) ([]Piece, error) {
	if file.Inline != nil {
		return append(pieces, inlinePiece(file.Inline)), nil
	}
	header := s.headerOf(file)
	if file.Footer == nil {
		return append(pieces, s.shares(file)...), nil
	}
	b, err := s.matcher.bind(&header)
	if err != nil {
		return nil, err
	}
	first := len(pieces)
	for part := range partsOf(file) {
		if b.mayMatch(part, &s.req.Where) {
			pieces = append(pieces, Piece{File: &header, Part: part, To: part.Rows, Deleted: file.Deleted})
		} else {
			s.pruned++
		}
	}
	if file.PositionID != 0 && deletedRows(file) > manyDeleted {
		return append(pieces[:first], s.sharesWith(file, pieces[first:])...), nil
	}
	return pieces, nil
}

func (s *splitter) headerOf(file *DataFile) FileHeader {
	header := headerOf(file)
	if s.req.Keys {
		header.KeyOffsets, header.NeedsPositions = file.KeyOffsets, true
	}
	return header
}

// shares cuts a file into pieces whose parts their readers find for themselves.
func (s *splitter) shares(file *DataFile) []Piece {
	unopened := *file
	unopened.Footer = nil
	header, rows := s.headerOf(&unopened), guessRows(file)
	count := (rows + shareRows - 1) / shareRows
	if s.table.def.Opaque {
		count = 1
	}
	pieces := make([]Piece, count)
	for share := range count {
		pieces[share] = Piece{File: &header, To: rows / count, Share: share, Shares: count, Deleted: file.Deleted}
	}
	return pieces
}

// sharesWith returns the shares of a file that have any of the given parts.
func (s *splitter) sharesWith(file *DataFile, parts []Piece) []Piece {
	rows := guessRows(file)
	return slices.DeleteFunc(s.shares(file), func(share Piece) bool {
		isWithin := func(p Piece) bool { return shareOf(p.Part, share.Shares, rows) == share.Share }
		return !slices.ContainsFunc(parts, isWithin)
	})
}

// arrange cuts pieces where there are too few, and packs small ones together.
func (s *splitter) arrange(pieces []Piece) []plan.Split {
	var rows, live int64
	for i := range pieces {
		rows += pieces[i].rows()
		live += pieces[i].liveRows()
	}
	wanted := int64(s.req.AtLeast)
	switch {
	case s.table.def.Opaque || rows == 0:
		return pack(pieces, 0)
	case wanted <= 1 && live <= smallSplit:
		return pack(pieces, rows)
	}
	// Cutting has a price, since a page that spans a cut is decompressed twice.
	packed := int64(smallSplit)
	if wanted > 1 {
		packed = min(packed, rows/wanted)
		if int64(len(pieces)) < wanted {
			pieces = cut(pieces, func(n int64) int64 { return min(n, (n*wanted+rows-1)/rows) })
		}
	}
	// Some writers put a whole chunk in one page, so cutting pays only if most processors would be idle.
	// A remote piece may also have to fetch all that comes before it.
	if busy := int64(runtime.GOMAXPROCS(0)); int64(len(pieces)) < busy/2 && !s.table.def.Remote {
		pieces = cut(pieces, func(n int64) int64 { return max(1, min(n/leastCut, n*busy/rows)) })
	}
	return pack(pieces, packed)
}

// pack makes splits of consecutive pieces, up to so many rows in each.
func pack(pieces []Piece, mostRows int64) []plan.Split {
	for i := range pieces {
		pieces[i].trimDeleted()
	}
	var splits []plan.Split
	for len(pieces) > 0 {
		n, rows := 1, pieces[0].rows()
		for n < len(pieces) && (rows+pieces[n].rows() <= mostRows || pieces[n].follows(&pieces[n-1])) {
			rows += pieces[n].rows()
			n++
		}
		splits = append(splits, &Split{Pieces: pieces[:n:n]})
		pieces = pieces[n:]
	}
	return splits
}
