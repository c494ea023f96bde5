package files

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/readahead"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// isRemote reports whether a path is in a store where every request takes time.
func isRemote(path string) bool { return objstore.Scheme(path) != "" }

// storeOptions are the options that say how to reach files, not how to read them.
var storeOptions = []string{"endpoint", "region", "profile", "anonymous", listingOption, objstore.SecretOption}

// IsStoreOption reports whether an option says how to reach a remote location.
func IsStoreOption(name string) bool { return slices.Contains(storeOptions, name) }

func formatOptions(options map[string]string) map[string]string {
	options = maps.Clone(options)
	maps.DeleteFunc(options, func(name, _ string) bool { return IsStoreOption(name) })
	return options
}

// checkOptionName refuses an option that would put a secret in the catalog, and
// one that concerns a store where the location is on the disk.
func checkOptionName(name, location string) error {
	for _, word := range []string{"secret", "access_key", "key_id", "token", "password"} {
		if strings.Contains(name, word) {
			return pgerror.New(pgerror.InvalidParameterValue, "option \"%s\" is refused, since SQL is no place for credentials", name).
				WithHint("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY for the server, or use the option profile.")
		}
	}
	if IsStoreOption(name) && !isRemote(location) {
		return pgerror.New(pgerror.InvalidParameterValue, "option \"%s\" does not apply to local files", name)
	}
	return nil
}

// located returns the spec with a location that is absolute and safe to show.
func (s Spec) located() (_ Spec, err error) {
	location, secret := objstore.CutSecret(s.Location)
	if s.Location, err = objstore.Absolute(location); err != nil {
		return s, err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Options)) {
		if err := checkOptionName(name, s.Location); err != nil {
			return s, err
		}
	}
	if secret != "" {
		options := map[string]string{objstore.SecretOption: secret}
		maps.Copy(options, s.Options)
		s.Options = options
	}
	return s, nil
}

// IsRemote implements [plan.Prefetcher].
func (s *Source) IsRemote() bool { return s.Remote }

// Prefetch implements [plan.Prefetcher].
func (s *Source) Prefetch(ctx context.Context, req plan.PrefetchRequest) error {
	split, ok := req.Split.(*Split)
	if !ok || len(split.Pieces) == 0 || !s.Remote {
		return nil
	}
	f, err := formatNamed(s.Format, s.Options)
	locator, ok := f.(format.Locator)
	if err != nil || !ok {
		return err
	}
	store, err := req.Stores.Resolve(ctx, objstore.ResolveRequest{Location: split.Pieces[0].File.Path, Options: s.Options})
	if err != nil {
		return err
	}
	var ranges []readahead.Range
	for i := range split.Pieces {
		p := &split.Pieces[i]
		if b := p.File; b.admits(p.Part, s.Types, req.Bounds) {
			open := format.OpenRequest{Columns: b.Columns, Part: p.Part, From: p.From, To: p.To, Bounds: b.ownBounds(nil, s.Types, req.Bounds)}
			for _, field := range req.Fields {
				if o := &b.Origins[field]; o.Kind == OriginColumn {
					open.Wanted = append(open.Wanted, o.Column)
				}
			}
			ranges = append(ranges, locator.Ranges(open)...)
		}
		// The pieces of one file may share requests.
		if len(ranges) > 0 && (i+1 == len(split.Pieces) || split.Pieces[i+1].File.Path != p.File.Path) {
			req.Into.Open(store, p.File.object()).Expect(ranges)
			ranges = ranges[:0]
		}
	}
	return nil
}

func (b *Binding) object() objstore.OpenRequest {
	return objstore.OpenRequest{Path: b.Path, Version: b.Version, Size: b.Size}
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
	if r.batch, r.ownsBatch = given, given == nil; !r.ownsBatch {
		return nil
	}
	r.batch = readahead.NewBatch(r.ctx, r.req.Memory)
	return r.source.Prefetch(r.ctx, plan.PrefetchRequest{Split: split, Fields: r.req.Fields, Bounds: r.bounds, Stores: r.req.Stores, Into: r.batch})
}

func (r *reader) closeBatch() {
	if r.closeFile(); r.ownsBatch {
		r.batch.Close()
	}
	r.batch, r.ownsBatch = nil, false
}

// openToDescribe opens a file that may be read from end to end.
func openToDescribe(ctx context.Context, store objstore.Store, o objstore.Object) (objstore.Reader, error) {
	return readahead.OpenAlone(ctx, store, objstore.OpenRequest{Path: o.Path, Version: o.Version, Size: o.Size})
}
