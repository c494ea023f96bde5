package files

import (
	"context"
	"fmt"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// parallelFooters is how many footers are read at once.
const parallelFooters = 16

// file is a listed file with what its footer and its path say.
type file struct {
	objstore.Object
	*format.File
	partitions []partition
}

func (o *Opener) describe(ctx context.Context, l *listing) ([]file, error) {
	files := make([]file, len(l.objects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFooters)
	var options digest
	options.options(l.options)
	for i, object := range l.objects {
		f, key := &files[i], objectKey{l.format, string(options), object.Path, object.Version, object.Size}
		f.Object, f.partitions = object, partitionsOf(l.root, object.Path)
		var cached bool
		if f.File, cached = o.descriptions.get(key); cached {
			continue
		}
		group.Go(guarded(func() (err error) {
			if refusal, ok := o.refusals.get(key); ok {
				return refusal
			}
			if f.File, err = readDescription(ctx, l, object); err == nil {
				if !f.Provisional {
					o.descriptions.put(key, f.File, weigh(f.File))
				}
			} else if code := pgerror.CodeOf(err); code == pgerror.BadCopyFileFormat || code == pgerror.CharacterNotInRepertoire {
				o.refusals.put(key, err, 256+len(err.Error()))
			}
			return err
		}))
	}
	return files, group.Wait()
}

func readDescription(ctx context.Context, l *listing, object objstore.Object) (*format.File, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	f, err := formatNamed(l.format, l.options)
	if err != nil {
		return nil, err
	}
	r, err := openToDescribe(ctx, l.store, object)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	described, err := f.Describe(watched(ctx, r, l.store, object), object.Path)
	if err == nil {
		nameUniquely(described.Columns)
	}
	return described, err
}

// cancellable is a file whose reads fail once a context ends, which those of a
// local file do not. A format may read all of a file to describe it.
type cancellable struct {
	objstore.Reader
	ctx context.Context
}

func (c cancellable) ReadAt(p []byte, offset int64) (int, error) {
	if c.ctx.Err() != nil {
		return 0, context.Cause(c.ctx)
	}
	return c.Reader.ReadAt(p, offset)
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

// weigh returns about how many bytes a description takes.
func weigh(f *format.File) int {
	weight := 256
	if f.Evidence != nil {
		weight += f.Evidence.Weight()
	}
	for _, c := range f.Columns {
		weight += int(unsafe.Sizeof(c)) + len(c.Name) + len(c.Layout)
	}
	for _, part := range f.Parts {
		weight += len(part.Layout)
		for i := range part.Chunks {
			c := &part.Chunks[i]
			weight += int(unsafe.Sizeof(*c)) + len(c.Layout) + len(c.Min.S) + len(c.Max.S)
		}
	}
	return weight
}
