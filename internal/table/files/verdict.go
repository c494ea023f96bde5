package files

import (
	"context"
	"maps"
	"slices"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/evolve"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/internal/types"
)

// describeTable describes a listing's files as parts of one table. Where their
// format guesses, they get one verdict on their header, dialect and types.
func (s surveyor) describeTable(ctx context.Context, l *listing.Listing, spec table.Spec) ([]file, error) {
	files, err := s.describe(ctx, l)
	if err != nil {
		return nil, err
	}
	f, err := table.FileFormat(l.Format, l.Options)
	if err != nil {
		return nil, err
	}
	var stored []types.Field
	if !spec.Declared {
		stored = spec.Columns
	}
	guesser, ok := f.(format.Guesser)
	if !ok {
		return files, nil
	}
	if err := s.agree(ctx, guesser, l, files, fieldNames(spec.Columns)); err != nil {
		return nil, err
	}
	for i, settled := range guesser.Settle(descriptionsOf(files), tableColumns(files, stored)) {
		files[i].File = settled
	}
	return files, nil
}

// agree describes files again until they are all read alike. Each round gives
// some file an option that it lacked, so there are few.
func (s surveyor) agree(ctx context.Context, guesser format.Guesser, l *listing.Listing, files []file, names []string) error {
	added := make([]map[string]string, len(files))
	for {
		more, err := guesser.Agree(descriptionsOf(files), names)
		if err != nil {
			return err
		}
		// Files that take the same options are described together, in parallel.
		groups := map[cache.Fingerprint][]int{}
		for i, options := range more {
			if len(options) == 0 {
				continue
			}
			maps.Copy(options, added[i])
			maps.Copy(options, l.Options)
			added[i] = options
			var d cache.Digest
			d.Map(options)
			groups[d.Sum()] = append(groups[d.Sum()], i)
		}
		if len(groups) == 0 {
			return nil
		}
		for _, group := range groups {
			some := *l
			some.Options, some.Objects = added[group[0]], nil
			for _, i := range group {
				some.Objects = append(some.Objects, files[i].Object)
			}
			again, err := s.describe(ctx, &some)
			if err != nil {
				return err
			}
			for j, i := range group {
				files[i] = again[j]
			}
		}
	}
}

func descriptionsOf(files []file) []*format.File {
	descriptions := make([]*format.File, len(files))
	for i := range files {
		descriptions[i] = files[i].File
	}
	return descriptions
}

func fieldNames(fields []types.Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}

// tableColumns matches the files' columns with each other and with the stored ones.
func tableColumns(files []file, stored []types.Field) []format.TableColumn {
	var in inference
	var columns []format.TableColumn
	place := func(names []string) []int {
		positions := in.place(names)
		for len(columns) < len(in.names) {
			columns = append(columns, format.TableColumn{Positions: slices.Repeat([]int{-1}, len(files)), Stored: types.Unknown})
		}
		return positions
	}
	storedNames := fieldNames(stored)
	for i, at := range place(storedNames) {
		columns[at].Stored = stored[i].Type
	}
	for i := range files {
		names := files[i].names()
		if files[i].Unnamed && !slices.ContainsFunc(evolve.MatchNames(storedNames, names), func(at int) bool { return at >= 0 }) {
			copy(names, storedNames) // they are taken by position
		}
		for position, at := range place(names) {
			columns[at].Positions[i] = position
		}
	}
	return columns
}
