package table

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/readahead"
	"github.com/dfd-sql/dfd/objstore"
)

// Of a remote file whose footer has not been read, the end is fetched ahead. A
// small one is fetched whole, which saves its reader a second wait.
const (
	tailBytes      = 64 << 10
	smallFileBytes = 1 << 20
)

// IsRemote reports whether a path is in a store where every request takes time.
func IsRemote(path string) bool { return objstore.Scheme(path) != "" }

// UsualSpelling returns a path without Hadoop's names for the disk and for S3.
func UsualSpelling(location string) string {
	switch scheme, rest, _ := strings.Cut(location, ":"); scheme {
	case "file":
		path := strings.TrimPrefix(rest, "//")
		if drive := strings.TrimPrefix(path, "/"); filepath.VolumeName(drive) != "" {
			return drive // Windows takes no slash before C:.
		}
		return path
	case "s3a", "s3n":
		return "s3:" + rest
	}
	return location
}

// Affinity names the remote data that the split starts with, so that it can go to
// the node that has cached it. It is empty for a split of local files.
func (s *Split) Affinity() string {
	if len(s.Pieces) == 0 || s.Pieces[0].File == nil || !IsRemote(s.Pieces[0].File.Path) {
		return ""
	}
	piece := &s.Pieces[0]
	position := piece.Share
	if piece.Part != nil {
		position = piece.Part.First
	}
	return piece.File.Path + "#" + strconv.FormatInt(position, 10)
}

// IsRemote implements [plan.Prefetcher].
func (s *Source) IsRemote() bool { return s.Remote }

// Prefetch implements [plan.Prefetcher].
func (s *Source) Prefetch(ctx context.Context, req plan.PrefetchRequest) error {
	split, ok := req.Split.(*Split)
	if !ok {
		return nil
	}
	footers, err := s.cache.Footers(req.Stores, s.Format, s.Options)
	if err != nil {
		return err
	}
	locator, ok := footers.format.(format.Locator)
	if !ok {
		return nil
	}
	if s.Unnests {
		req.Fields = append(slices.Clip(req.Fields), len(s.Fields)-1)
	}
	p := prefetcher{req: req, footers: footers, locator: locator, matcher: NewMatcher(s.Fields, s.ByName)}
	var ranges []readahead.Range
	for i, piece := range split.Pieces {
		if piece.File == nil || piece.File.Size == 0 || !IsRemote(piece.File.Path) {
			continue
		}
		ranges = p.appendRanges(ranges, &piece)
		// The pieces of one file may share requests.
		rest := split.Pieces[i+1:]
		if len(ranges) == 0 || len(rest) > 0 && rest[0].File != nil && rest[0].File.Path == piece.File.Path {
			continue
		}
		store, err := footers.store(ctx, piece.File.Path)
		if err != nil {
			return err
		}
		req.Into.Open(store, piece.File.openRequest()).Expect(ranges)
		ranges = ranges[:0]
	}
	return nil
}

// prefetcher finds the bytes that a reader will start with.
type prefetcher struct {
	req     plan.PrefetchRequest
	footers *Footers
	locator format.Locator
	matcher *Matcher
}

func (p *prefetcher) appendRanges(ranges []readahead.Range, piece *Piece) []readahead.Range {
	// A file that does not fit the table is reported by its reader.
	b, err := p.matcher.bind(piece.File)
	if err != nil || !b.admits(piece.Part, p.req.Bounds) {
		return ranges
	}
	if piece.Part != nil {
		return append(ranges, p.locator.Ranges(format.OpenRequest{
			Columns: b.columns(), Wanted: b.wanted(nil, p.req.Fields),
			Part: b.withMembers(piece.Part), From: piece.From, To: piece.To, Bounds: b.ownBounds(nil, p.req.Bounds),
		})...)
	}
	if footer, ok := p.footers.Cached(piece.File.object()); ok {
		for _, part := range piece.appendParts(nil, footer) {
			ranges = p.appendRanges(ranges, &part)
		}
		return ranges
	}
	length := piece.File.Size
	if length > smallFileBytes {
		length = tailBytes
	}
	return append(ranges, readahead.Range{Offset: piece.File.Size - length, Length: length})
}

func (r *reader) isRemote(file *FileHeader) bool { return r.source.Remote && IsRemote(file.Path) }

func (r *reader) prefetchRequest(split *Split) plan.PrefetchRequest {
	return plan.PrefetchRequest{Split: split, Fields: r.req.Fields, Bounds: r.bounds, Stores: r.req.Stores, Into: r.batch}
}

// fetchFor makes batch the one in which a split's remote files are found: the
// scan's, or else one of the reader's own.
func (r *reader) fetchFor(split *Split) error {
	if !r.source.Remote {
		return nil
	}
	var given *readahead.Batch
	if r.req.Fetched != nil {
		given = r.req.Fetched()
	}
	if given != nil && given == r.batch {
		return nil
	}
	r.closeBatch()
	r.batch, r.ownsBatch = given, given == nil
	if !r.ownsBatch {
		return nil
	}
	r.batch = readahead.NewBatch(r.ctx, r.req.Memory)
	r.batch.Wait = r.req.Wait
	return r.source.Prefetch(r.ctx, r.prefetchRequest(split))
}

// readFooter uses what has been fetched of a file. The thread must hold no slot.
func (r *reader) readFooter(file *FileHeader) (*format.File, error) {
	if !r.isRemote(file) {
		return r.footers.Get(r.ctx, file.object())
	}
	store, err := r.footers.store(r.ctx, file.Path)
	if err != nil {
		return nil, err
	}
	wait := r.batch.Wait
	r.batch.Wait = nil
	defer func() { r.batch.Wait = wait }()
	return r.footers.get(r.ctx, file.object(), func(ctx context.Context) (*format.File, error) {
		return r.footers.describe(r.footers.toDescribe(ctx, r.batch.Open(store, file.openRequest())), file.Path)
	})
}

func (r *reader) closeBatch() {
	r.closeFile()
	if r.ownsBatch {
		r.batch.Close()
	}
	r.batch, r.ownsBatch = nil, false
}
