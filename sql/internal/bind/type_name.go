package bind

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	maxStringLength  = 10 << 20
	maxTimePrecision = 6
	// lengthHeader is what the modifier of a string type adds to its length.
	lengthHeader = 4
	// An interval's modifier is a mask of fields above a precision. These say "any".
	anyIntervalFields    = 0x7FFF
	anyIntervalPrecision = 0xFFFF
)

// TypeName returns the type that name spells.
func TypeName(name *pg.TypeName, user types.UserTypes) (types.Type, error) {
	names, at := stringsOf(name.Names), int(name.Location)
	schema, last := splitName(names)
	t, ok := types.ByName(last)
	if schema != "pg_catalog" && (!ok || schema != "") {
		var err error
		if t, ok, err = user.LookupType(schema, last); err != nil {
			return t, pgerror.From(err).At(at)
		}
	}
	switch {
	case name.Setof || name.PctType:
		return t, pgerror.Unsupported("SETOF or %%TYPE").At(at)
	case !ok && listed(missingTypes, last):
		return t, pgerror.Unsupported("type %s", last).At(at)
	case !ok:
		return t, pgerror.New(pgerror.UndefinedObject, "type \"%s\" does not exist", strings.Join(names, ".")).At(at)
	}
	if len(name.Typmods) > 0 {
		typmod, err := typeModifier(t, name.Typmods)
		if err != nil {
			return t, pgerror.From(err).At(at)
		}
		t = t.WithTypmod(typmod)
	}
	if len(name.ArrayBounds) > 0 {
		if t = types.ArrayOf(t); t.OID() == 0 {
			return t, pgerror.New(pgerror.UndefinedObject, "type \"%s[]\" does not exist", last).At(at)
		}
	}
	return t, nil
}

func typeModifier(t types.Type, nodes []*pg.Node) (int32, error) {
	args := make([]int, len(nodes))
	for i, node := range nodes {
		c := node.GetAConst()
		if args[i] = int(c.GetIval().GetIval()); c.GetIval() != nil {
			continue
		}
		word := cmp.Or(c.GetSval().GetSval(), c.GetFval().GetFval(), lastString(node.GetColumnRef().GetFields()))
		if word == "" {
			return 0, pgerror.New(pgerror.SyntaxError, "type modifiers must be simple constants or identifiers")
		}
		value, err := types.Parse(types.Int4, word, &types.Settings{})
		if err != nil {
			return 0, err
		}
		args[i] = int(value.N)
	}
	kind := t.Element().Kind
	if t.UserOID() != 0 {
		kind = types.KindUnknown
	}
	switch kind {
	case types.KindBit, types.KindVarbit:
		if len(args) == 1 && args[0] >= 1 && args[0] <= 8*maxStringLength {
			return int32(args[0]), nil
		}
	case types.KindNumeric:
		if len(args) <= 2 {
			return types.NumericTypmod(args[0], append(args, 0)[1])
		}
	case types.KindVarchar, types.KindBpchar:
		if args[0] < 1 || args[0] > maxStringLength {
			return 0, pgerror.New(pgerror.InvalidParameterValue, "length for type %s must be between 1 and %d", t.Element(), maxStringLength)
		}
		if len(args) == 1 {
			return int32(args[0] + lengthHeader), nil
		}
	case types.KindTime, types.KindTimeTZ, types.KindTimestamp, types.KindTimestampTZ:
		if len(args) == 1 && args[0] >= 0 {
			return int32(min(args[0], maxTimePrecision)), nil
		}
	case types.KindInterval:
		switch fields := args[0]; {
		case fields < 1 || fields > anyIntervalFields:
		case len(args) == 1 && fields == anyIntervalFields:
			return -1, nil
		case len(args) == 1:
			return int32(fields<<16 | anyIntervalPrecision), nil
		case len(args) == 2 && args[1] >= 0:
			return int32(fields<<16 | min(args[1], maxTimePrecision)), nil
		}
	default:
		return 0, pgerror.New(pgerror.SyntaxError, "type modifier is not allowed for type \"%s\"", t.Name())
	}
	return 0, pgerror.New(pgerror.InvalidParameterValue, "invalid type modifier for type %s", t.Element())
}

// typeName is TypeName, but also knows the rows of the relations that are not in the catalog.
func (b *binder) typeName(name *pg.TypeName) types.Type {
	t, err := TypeName(name, b.env.Settings.UserTypes())
	if pgerror.CodeOf(err) == pgerror.UndefinedObject && b.catalog != nil && len(name.Typmods) == 0 {
		if row, ok := b.rowType(stringsOf(name.Names)); ok {
			if len(name.ArrayBounds) > 0 {
				return types.ArrayOf(row)
			}
			return row
		}
	}
	if err != nil {
		b.report(err, nowhere)
		return types.Text
	}
	return t
}

func (b *binder) rowType(names []string) (types.Type, bool) {
	name := &pg.RangeVar{Relname: names[len(names)-1], Location: nowhere}
	if len(names) > 1 {
		name.Schemaname = names[len(names)-2]
	}
	if found, err := b.catalog.Target(b.ctx, name.Schemaname, name.Relname); found == nil || err != nil {
		return types.Unknown, false
	}
	var rel relation
	switch found := b.lookup(name, b.catalog.Target); {
	case found == nil:
	case found.Table == nil:
		rel = b.view(found)
	default:
		rel = b.scan(found)
	}
	return types.RecordOf(mapSlice(rel.columns, func(c column) types.Field { return types.Field{Name: c.name, Type: c.T} })...), true
}
