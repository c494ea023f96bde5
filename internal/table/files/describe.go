package files

import (
	"context"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/files/layout"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/objstore"
)

// file is a listed file with what its path says, and its footer if that has been read.
type file struct {
	objstore.Object
	*format.File
	partitions []layout.Partition
}

func filesOf(l *listing.Listing) []file {
	files := make([]file, len(l.Objects))
	for i, object := range l.Objects {
		files[i] = file{Object: object, partitions: layout.PartitionsOf(l.Root, object.Path)}
	}
	return files
}

// surveyor describes the files of listings.
type surveyor struct {
	cache  *table.Cache
	stores *objstore.Resolver
}

// describe describes each file on its own.
func (s surveyor) describe(ctx context.Context, l *listing.Listing) ([]file, error) {
	reader, err := s.cache.Footers(s.stores, l.Format, l.Options)
	if err != nil {
		return nil, err
	}
	footers, err := reader.GetAll(ctx, l.Objects)
	if err != nil {
		return nil, err
	}
	files := filesOf(l)
	for i := range files {
		files[i].File = footers[i]
	}
	return files, nil
}
