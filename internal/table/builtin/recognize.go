package builtin

import (
	"context"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/pgerror"
)

// unnamed is the format of a location that comes without one: that of the table
// whose folder it is, or else plain files.
//
// The listing of plain files notices a table's folder, so those cost no further request.
type unnamed struct {
	table.Format
	formats table.Formats
	// recognized has the formats of the folders that were tables. In a bucket, it
	// saves listing all their files again.
	recognized *cache.Cache[string, string]
}

func newUnnamed(plain table.Format, formats table.Formats) unnamed {
	return unnamed{plain, formats, cache.New[string](1<<20, func(string) int { return 512 })}
}

// Open implements [table.Format].
func (u unnamed) Open(ctx context.Context, spec table.Spec) (plan.Table, error) {
	located, err := listing.Locate(spec)
	if err != nil {
		return nil, err
	}
	as := func(format string) (plan.Table, error) {
		named := spec
		named.Format = format
		return u.formats.Open(ctx, named)
	}
	if format, ok := u.recognized.Lookup(located.Location); ok {
		if opened, err := as(format); pgerror.CodeOf(err) != pgerror.UndefinedFile {
			return opened, err
		}
		u.recognized.Forget(located.Location)
	}
	opened, err := u.Format.Open(ctx, spec)
	format := listing.TableFormatIn(err, located.Location)
	if format == "" {
		return opened, err
	}
	u.recognized.Put(located.Location, format)
	return as(format)
}
