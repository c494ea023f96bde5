package table

import (
	"context"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/readahead"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// parallelFooters is how many footers are read at once.
const parallelFooters = 16

// Footers describes the files of one format, through a node's cache. A text
// file has no footer, so its description comes from a survey of all of it.
type Footers struct {
	cache   *Cache
	stores  *objstore.Resolver
	name    string
	format  format.Format
	options map[string]string
	// reading stands for the format and its options.
	reading cache.Fingerprint
}

// footerKey names one version of a file, as one format sees it.
type footerKey struct {
	reading       cache.Fingerprint
	path, version string
	size          int64
}

// cachedFooter is a description, or else why a text file was found malformed,
// which takes as long to find out again.
type cachedFooter struct {
	footer  *format.File
	refusal error
}

// Footers returns what describes files of a format, which it finds through stores.
func (c *Cache) Footers(stores *objstore.Resolver, formatName string, options map[string]string) (*Footers, error) {
	f, err := FileFormat(formatName, options)
	if err != nil {
		return nil, err
	}
	var d cache.Digest
	d.Strings(formatName)
	DigestOptions(&d, options)
	return &Footers{cache: c, stores: stores, name: formatName, format: f, options: options, reading: d.Sum()}, nil
}

func (f *Footers) key(o objstore.Object) footerKey {
	return footerKey{reading: f.reading, path: o.Path, version: o.Version, size: o.Size}
}

func (f *Footers) store(ctx context.Context, path string) (objstore.Store, error) {
	return f.stores.Resolve(ctx, objstore.ResolveRequest{Location: path, Options: f.options})
}

// stat returns a header with the size and the version that its file has now.
func (f *Footers) stat(ctx context.Context, file FileHeader) (*FileHeader, error) {
	store, err := f.store(ctx, file.Path)
	if err != nil {
		return nil, err
	}
	object, err := store.Stat(ctx, objstore.StatRequest{Path: file.Path})
	file.Version, file.Size = object.Version, object.Size
	return &file, err
}

// Cached returns a file's description, if the node has it already.
func (f *Footers) Cached(object objstore.Object) (*format.File, bool) {
	cached, _ := f.cache.footers.Lookup(f.key(object))
	return cached.footer, cached.footer != nil && !cached.footer.Provisional
}

// Get returns the description of a file whose size is known.
func (f *Footers) Get(ctx context.Context, object objstore.Object) (*format.File, error) {
	return f.get(ctx, object, func(ctx context.Context) (*format.File, error) {
		store, err := f.store(ctx, object.Path)
		if err != nil {
			return nil, err
		}
		file, err := readahead.OpenAlone(ctx, store, requestFor(object))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return f.describe(watched(f.toDescribe(ctx, file), store, object), object.Path)
	})
}

// GetAll is Get for many files, several of which it reads at once.
func (f *Footers) GetAll(ctx context.Context, objects []objstore.Object) ([]*format.File, error) {
	footers := make([]*format.File, len(objects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFooters)
	for i, object := range objects {
		var cached bool
		if footers[i], cached = f.Cached(object); cached {
			continue
		}
		group.Go(guarded(func() (err error) {
			footers[i], err = f.Get(ctx, object)
			return err
		}))
	}
	return footers, group.Wait()
}

func (f *Footers) get(
	ctx context.Context, object objstore.Object, read func(context.Context) (*format.File, error),
) (*format.File, error) {
	cached, err := f.cache.footers.Get(ctx, f.key(object), func(ctx context.Context) (cachedFooter, error) {
		footer, err := read(ctx)
		if code := pgerror.CodeOf(err); code == pgerror.BadCopyFileFormat || code == pgerror.CharacterNotInRepertoire {
			return cachedFooter{refusal: err}, nil
		}
		return cachedFooter{footer: footer}, err
	})
	if err != nil {
		return nil, err
	}
	if cached.footer != nil && cached.footer.Provisional {
		f.cache.footers.Forget(f.key(object))
	}
	return cached.footer, cached.refusal
}

func (f *Footers) describe(file objstore.Reader, path string) (*format.File, error) {
	footer, err := f.format.Describe(file, path)
	if err != nil {
		return nil, explainFailure(file, path, f.name, err)
	}
	nameUniquely(footer.Columns)
	return footer, nil
}

// withFooters returns the files, with a footer for each of those that are wanted.
func (t *Table) withFooters(ctx context.Context, files []*DataFile, wanted func(*DataFile) bool) ([]*DataFile, error) {
	var positions []int
	var objects []objstore.Object
	for i, file := range files {
		if file.Footer == nil && file.Object.Size > 0 && wanted(file) {
			positions, objects = append(positions, i), append(objects, file.Object)
		}
	}
	if len(objects) == 0 {
		return files, nil
	}
	reader, err := t.source.cache.Footers(t.def.Stores, t.def.Format, t.def.Options)
	if err != nil {
		return nil, err
	}
	footers, err := reader.GetAll(ctx, objects)
	if err != nil {
		return nil, err
	}
	files = slices.Clone(files)
	for i, position := range positions {
		described := *files[position]
		described.Footer = footers[i]
		files[position] = &described
	}
	return files, nil
}

// describedFile is a [format.MeteredFile] whose reads fail once a context ends,
// which those of a local file do not. A format may read all of it.
type describedFile struct {
	objstore.Reader
	ctx   context.Context
	slots Slots
}

func (f *Footers) toDescribe(ctx context.Context, file objstore.Reader) describedFile {
	return describedFile{Reader: file, ctx: ctx, slots: f.cache.slots}
}

func (f describedFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.ctx.Err() != nil {
		return 0, context.Cause(f.ctx)
	}
	return f.Reader.ReadAt(p, offset)
}

func (f describedFile) Compute(work func() error) error {
	if err := f.slots.Acquire(f.ctx); err != nil {
		return err
	}
	defer f.slots.Release()
	return work()
}

// guarded makes a panic in work, which has a goroutine of its own, fail the
// statement and not the node.
func guarded(work func() error) func() error {
	return func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = pgerror.Internal("internal error: %v", cause)
			}
		}()
		return work()
	}
}

// nameUniquely numbers the columns whose names are empty or taken.
func nameUniquely(columns []format.Column) {
	uses := make(map[string]int, len(columns))
	for i := range columns {
		c := &columns[i]
		if c.Name == "" {
			c.Name = fmt.Sprintf("column%d", i+1)
		}
		for base := c.Name; uses[c.Name] > 0; uses[base]++ {
			c.Name = fmt.Sprintf("%s_%d", base, uses[base])
		}
		uses[c.Name]++
	}
}

func (c cachedFooter) weight() int {
	if c.refusal != nil {
		return 256 + len(c.refusal.Error())
	}
	return WeighFooter(c.footer)
}

// WeighFooter returns about how many bytes a description takes.
func WeighFooter(f *format.File) int {
	weight := 256
	if f.Evidence != nil {
		weight += f.Evidence.Weight()
	}
	for _, c := range f.Columns {
		weight += int(unsafe.Sizeof(c)) + len(c.Name) + len(c.Layout) + 4*len(c.MemberIDs)
	}
	for _, part := range f.Parts {
		weight += len(part.Layout)
		for i := range part.Chunks {
			c := &part.Chunks[i]
			weight += int(unsafe.Sizeof(*c)) + len(c.Layout) + len(c.Min.S) + len(c.Max.S)
			for j := range c.Leaves {
				leaf := &c.Leaves[j]
				weight += int(unsafe.Sizeof(*leaf)) + len(leaf.Min.S) + len(leaf.Max.S)
			}
		}
	}
	return weight
}
