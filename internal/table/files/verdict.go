package files

import (
	"context"
	"maps"
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// describeTable describes a listing's files as parts of one table. Where their
// format guesses, they get one verdict on their header, dialect and types.
func (o *Opener) describeTable(ctx context.Context, l *listing, spec Spec) ([]file, error) {
	files, err := o.describe(ctx, l)
	if err != nil {
		return nil, err
	}
	f, err := formatNamed(l.format, l.options)
	if err != nil {
		return nil, err
	}
	var stored []types.Field
	if !spec.Declared {
		stored = spec.Columns
	}
	guesser, ok := f.(format.Guesser)
	if !ok {
		return files, checkStored(files, stored)
	}
	if err := o.agree(ctx, guesser, l, files, fieldNames(spec.Columns)); err != nil {
		return nil, err
	}
	for i, settled := range guesser.Settle(descriptionsOf(files), tableColumns(files, stored)) {
		files[i].File = settled
	}
	return files, nil
}

// agree describes files again until they are all read alike. Each round gives
// some file an option that it lacked, so there are few.
func (o *Opener) agree(ctx context.Context, guesser format.Guesser, l *listing, files []file, names []string) error {
	added := make([]map[string]string, len(files))
	for {
		more, err := guesser.Agree(descriptionsOf(files), names)
		if err != nil {
			return err
		}
		// Files that take the same options are described together, in parallel.
		groups := map[string][]int{}
		for i, options := range more {
			if len(options) == 0 {
				continue
			}
			maps.Copy(options, added[i])
			maps.Copy(options, l.options)
			added[i] = options
			var key digest
			key.options(options)
			groups[string(key)] = append(groups[string(key)], i)
		}
		if len(groups) == 0 {
			return nil
		}
		for _, group := range groups {
			some := *l
			some.options, some.objects = added[group[0]], nil
			for _, i := range group {
				some.objects = append(some.objects, files[i].Object)
			}
			again, err := o.describe(ctx, &some)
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
		if files[i].Unnamed && !slices.ContainsFunc(matchNames(storedNames, names), func(at int) bool { return at >= 0 }) {
			copy(names, storedNames) // they are taken by position
		}
		for position, at := range place(names) {
			columns[at].Positions[i] = position
		}
	}
	return columns
}

// checkStored refuses a file whose values a stored type would silently alter.
func checkStored(files []file, stored []types.Field) error {
	names := fieldNames(stored)
	for i := 0; i < len(files) && len(stored) > 0; i++ {
		f := &files[i]
		for j, column := range matchNames(names, f.names()) {
			if column >= 0 && alters(f.Columns[column].Type, stored[j].Type) && !f.isEmpty(column) {
				return pgerror.New(pgerror.DatatypeMismatch, "column \"%s\" is of type %s, but file \"%s\" holds it as %s; %s",
					names[j], types.FormatType(stored[j].Type), f.Path, types.FormatType(f.Columns[column].Type), format.RefreshAdvice)
			}
		}
	}
	return nil
}

// alters reports whether a cast can round or cut a value without an error.
func alters(from, to types.Type) bool {
	switch {
	case from.Array && to.Array:
		return alters(from.Element(), to.Element())
	case from.Category() == types.CategoryString:
		return to.Category() != types.CategoryString && !to.Is(types.KindBytea) && !to.Is(types.KindJSONB)
	case to.Is(types.KindDate):
		return isDay(from) && !from.Is(types.KindDate)
	case to.Is(types.KindFloat4):
		return from.Category() == types.CategoryNumeric && !from.Is(types.KindFloat4) && !from.Is(types.KindInt2)
	case to.Is(types.KindNumeric) && from.Category() == types.CategoryNumeric:
		_, scale, limited := types.NumericPrecision(to.Typmod())
		fixed, isFixed := types.AsFixed(from)
		if _, own, ok := types.NumericPrecision(from.Typmod()); ok && from.Is(types.KindNumeric) {
			return limited && own > scale
		}
		return limited && (!isFixed || int(fixed.Scale) > scale)
	}
	return false
}
